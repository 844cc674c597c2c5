//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

// The agent edits so many libraries. One more is a colleague's, who breaks it on a branch.
const (
	soakLibraries = 4
	colleagues    = soakLibraries
)

type hookSoak struct {
	soak
	soakLanguage
	random *rand.Rand
	calls  int
	rounds int // of the colleague's work
}

// TestSoakOfHooks plays one long conversation through the real hook, with killed
// hooks, a formatter that rewrites files, and git's stash, checkout and rebase.
func TestSoakOfHooks(t *testing.T) {
	s := &hookSoak{soak: soak{world: goWorld(t)}, soakLanguage: soakLanguages[0], random: rand.New(rand.NewPCG(1, 0))}
	s.settings = object{}               // the default timeouts
	s.settings["projectChecks"] = false // or they would make up for what the record loses
	for n := range soakLibraries + 1 {
		s.write(s.files(n))
	}
	s.commit()
	s.git("branch", "-M", "mine")
	s.git("worktree", "add", "-b", "theirs", "../theirs")
	for range *soakOperations {
		switch roll := s.random.IntN(100); {
		case roll < 70:
			s.edit(s.random.IntN(soakLibraries))
		case roll < 85:
			s.useGit()
		default:
			s.stop()
		}
	}
	s.stop()
	t.Logf("%d right answers, %d honest failures", s.answered.Load(), s.refused.Load())
	if s.refused.Load() > s.answered.Load()/10 {
		t.Error("too few calls were answered to prove anything")
	}
}

// hook keeps a trail, for whoever must explain a wrong answer.
func (s *hookSoak) hook(name string, call object) string {
	said := s.world.hook(name, call)
	s.t.Logf("%s %d: %s", name, s.calls, said)
	return said
}

func (s *hookSoak) isBroken(n int) bool { return strings.Contains(s.read(own(s.lib, n)), s.broken) }

func (s *hookSoak) names(said string, n int) bool { return strings.Contains(said, own(s.user, n)+":3") }

func (s *hookSoak) call(kind object) object {
	s.calls++
	return with(kind, "tool_use_id", fmt.Sprint(s.calls))
}

func (s *hookSoak) edit(n int) {
	library, wasBroken := own(s.lib, n), s.isBroken(n)
	after := strings.TrimSuffix(s.read(library), "\n") + "0\n"
	if toggles := s.random.IntN(3) > 0; toggles && wasBroken {
		after = strings.Replace(after, s.broken, s.whole, 1)
	} else if toggles {
		after = strings.Replace(after, s.whole, s.broken, 1)
	}
	call := s.call([]object{editOf(library), aCommand}[s.random.IntN(2)])
	s.hook("PreToolUse", call)
	s.write(map[string]string{library: after})
	fault := s.random.IntN(10)
	s.t.Logf("%s by %s, fault %d, broken %t", library, call["tool_name"], fault, s.isBroken(n))

	// These pauses are the faults themselves, and nothing waits on them.
	pause := func(most int) { <-time.After(time.Duration(s.random.IntN(most)) * time.Millisecond) }
	var formatter sync.WaitGroup
	switch fault {
	case 0:
		hook := s.command(program(s.t), "hook")
		hook.Stdin = strings.NewReader(toJSON(with(with(with(call, "hook_event_name", "PostToolUse"), "cwd", s.root), "session_id", "one")))
		must(s.t, hook.Start())
		pause(40)
		_ = hook.Process.Kill()
		_ = hook.Wait()
		s.stop()
		return
	case 1:
		formatter.Go(func() {
			pause(30)
			s.write(map[string]string{library: ""})
			pause(100)
			s.write(map[string]string{library: strings.TrimSuffix(after, "\n") + "1\n"})
		})
		s.hook("PostToolUse", call)
		formatter.Wait()
		s.stop()
		return
	}
	said := s.hook("PostToolUse", call)
	breaking := s.isBroken(n) && !wasBroken
	isOpen := strings.Contains(said, "still being checked") || strings.Contains(said, "not checked")
	s.judge(isOpen, s.names(said, n) == breaking, "call %d in %s, breaking %t: %s", s.calls, library, breaking, said)
}

// useGit leaves the agent's libraries as they were, by way of other texts.
func (s *hookSoak) useGit() {
	command := func(args ...string) {
		call := s.call(aCommand)
		s.hook("PreToolUse", call)
		s.t.Log("git", args)
		s.git(args...)
		s.hook("PostToolUse", call)
	}
	switch s.random.IntN(3) {
	case 0:
		s.write(map[string]string{own(s.bystander, 0): s.comment + fmt.Sprintln(s.calls)}) // so that there is something to stash
		command("stash")
		command("stash", "pop")
	case 1:
		command("commit", "--allow-empty", "-am", "mine")
		command("checkout", "--detach", "theirs")
		command("checkout", "mine")
	default:
		s.rounds++
		theirs := s.libText
		if s.rounds%2 == 1 {
			theirs = strings.Replace(theirs, s.whole, s.broken, 1)
		}
		s.write(map[string]string{"../theirs/" + own(s.lib, colleagues): theirs})
		s.git("-C", "../theirs", "commit", "-am", "theirs")
		command("commit", "--allow-empty", "-am", "mine")
		command("reset", "--soft", "theirs~1") // one commit, so that a rebase stays quick
		command("commit", "--allow-empty", "-m", "mine")
		command("rebase", "theirs")
	}
}

// stop wants every library that the agent has left broken to be named as its own, and no other.
func (s *hookSoak) stop() {
	said := s.hook("Stop", object{})
	mine, _, _ := strings.Cut(said, "outside this conversation's edits")
	for n := range soakLibraries + 1 {
		isOwn := s.isBroken(n) && n != colleagues
		s.judge(strings.Contains(said, "not checked"), s.names(mine, n) == isOwn, "the stop after call %d, for library %d, own error %t: %s", s.calls, n, isOwn, said)
	}
	s.hook("UserPromptSubmit", object{})
}
