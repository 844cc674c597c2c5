//go:build linux

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each way of losing an event, or of confusing blame, must still end in a stop that holds the agent.
func TestNoBreakIsLostBeforeTheStop(t *testing.T) {
	t.Parallel()
	for name, play := range map[string]func(w *world){
		"the second hook never runs": func(w *world) {
			w.silentHook("PreToolUse", aCommand)
			w.writing("a.s1", "none\n")()
		},
		"the daemon ends between the hooks": func(w *world) {
			w.around(editOf("a.s1"), func() {
				w.run("", "stop")
				w.writing("a.s1", "none\n")()
			}, "--batch")
			w.run("", "stop")
		},
		"another conversation's edit was refused": func(w *world) {
			w.silentHook("PreToolUse", with(editOf("a.s1"), "session_id", "other"))
			w.around(aCommand, w.writing("a.s1", "none\n"))
		},
		"its own commit is dated back": func(w *world) {
			w.around(aCommand, func() {
				w.writing("a.s1", "none\n")()
				w.env = append(w.env, "GIT_COMMITTER_DATE=2020-01-01T00:00:00", "GIT_AUTHOR_DATE=2020-01-01T00:00:00")
				w.git("commit", "-am", "break")
			})
		},
		"an old stash lacks the file too": func(w *world) {
			must(w.t, os.Remove(w.path("a.s1")))
			w.git("stash")
			w.around(aCommand, func() { must(w.t, os.Remove(w.path("a.s1"))) })
		},
		"its command runs in the background": func(w *world) {
			w.around(with(aCommand, "tool_input", object{"command": "./script", "run_in_background": true}), func() {})
			w.writing("a.s1", "none\n")()
		},
		"a formatter's text is stashed and popped": func(w *world) {
			w.around(editOf("a.s1"), w.writing("a.s1", "none\n"))
			w.writing("a.s1", "none, formatted\n")()
			w.around(aCommand, func() { w.git("stash") })
			w.around(aCommand, func() { w.git("stash", "pop") })
		},
		"git assumes the file unchanged": func(w *world) {
			w.git("update-index", "--assume-unchanged", "a.s1")
			w.around(aCommand, w.writing("a.s1", "none\n"))
		},
		"its command ends in another repository": func(w *world) {
			w.git("init", "../other")
			w.silentHook("PreToolUse", aCommand)
			w.writing("a.s1", "none\n")()
			w.hook("PostToolUse", with(aCommand, "cwd", w.dir+"/other"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := linkedWorld(t)
			play(w)
			wantText(t, w.hook("Stop", object{}), "sent back", "b.s1:1")
		})
	}
}

func TestACommandsEditOfAnIgnoredSourceIsItsOwn(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{".gitignore": "local.s1\n", "local.s1": "fine\n", "a.s1": "fine\n"})
	w.commit()
	wantText(t, w.around(aCommand, w.writing("local.s1", "ERR\n")), "local.s1:1")
	wantText(t, w.hook("Stop", object{}), "sent back", "local.s1:1")
}

func TestThePersonsEditAfterAnInterruptedCommandIsNotTheAgents(t *testing.T) {
	t.Parallel()
	w := linkedWorld(t)
	w.silentHook("PreToolUse", aCommand)
	w.writing("a.s1", "none\n")()
	w.silentHook("UserPromptSubmit", object{})
	wantText(t, w.around(editOf("c.s1"), w.writing("c.s1", "still fine\n")), "outside this conversation's edits", "b.s1:1")
	w.silentHook("Stop", object{})
}

func TestTheStopNamesAFileThatWasRefused(t *testing.T) {
	t.Parallel()
	w := linkedWorld(t)
	wantText(t, w.around(editOf("c.s1"), w.writing("c.s1", "\x00\x00\x00")), "c.s1", "binary")
	wantText(t, w.hook("Stop", object{}), "c.s1", "binary")
}

// stateFiles returns the sizes of those that hold conversations.
func (w *world) stateFiles() map[string]int64 {
	sizes := map[string]int64{}
	_ = filepath.WalkDir(filepath.Join(w.dir, "state"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.Contains(path, "sessions") {
			return nil //nolint:nilerr // a file may go away meanwhile
		}
		if info, err := entry.Info(); err == nil {
			sizes[path] = info.Size()
		}
		return nil
	})
	return sizes
}

func TestADamagedRecordIsNeverClean(t *testing.T) {
	t.Parallel()
	w := linkedWorld(t)
	w.around(editOf("a.s1"), w.writing("a.s1", "none\n"))
	w.run("", "stop")
	for path := range w.stateFiles() {
		must(t, os.WriteFile(path, []byte("{"), 0o600))
	}
	wantText(t, w.hook("Stop", object{}), "sent back", "damaged")
}

func TestALargeFileThatNoCheckReadsIsNotKept(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n", "film.txt": strings.Repeat("frame\n", 1<<20)})
	w.commit()
	wantText(t, w.around(aCommand, func() {
		must(t, os.Remove(w.path("film.txt")))
		w.writing("a.s1", "none\n")()
	}), "b.s1:1")
	sizes := w.stateFiles()
	for path, size := range sizes {
		if size > 100<<10 {
			t.Errorf("%s has %d bytes", path, size)
		}
	}
	if len(sizes) == 0 {
		t.Error("nothing was stored")
	}
}

func TestAPathWithMoreFoldersSharesTheServer(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.commit()
	w.breakGo()
	w.expect(1, "route/route.go:5", "check")
	w.write(map[string]string{"../more/tool": ""})
	w.env = append(w.env, "PATH="+w.dir+"/more:"+os.Getenv("PATH"))
	w.expect(1, "route/route.go:5", "check")
	if drivers := w.processes("houston-lsp-driver-go"); len(drivers) != 1 {
		t.Errorf("%d drivers run", len(drivers))
	}
}

func TestExplainFollowsANameToEachFile(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.commit()
	w.breakGo()
	w.expect(1, "it uses Range of fuel/fuel.go", "check", "--explain")
}
