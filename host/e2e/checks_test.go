//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// verify finds the word bad in *.plan, which no server covers.
const verify = "#!/bin/sh\n! grep -Hn bad *.plan | sed 's/:bad/:1: error: bad/' | grep .\n"

func planWorld(t *testing.T, script string) *world {
	w := newWorld(t, map[string]string{"verify": script, "old.plan": "bad already\n", "trip.plan": "fine\n"})
	must(t, os.Chmod(w.path("verify"), 0o755))
	w.settings["checkCommands"] = []object{{"id": "plans", "command": "./verify", "extensions": []string{"plan"}}}
	w.commit()
	return w
}

func states(report drivertest.Report) string {
	var words []string
	for _, c := range report.Checks {
		words = append(words, c.ID+" "+c.State)
	}
	return strings.Join(words, ", ")
}

func TestACheckTellsOnlyWhatIsNewUntilItIsMended(t *testing.T) {
	t.Parallel()
	p := planWorld(t, verify).serve()
	first := edit(p, "trip.plan", "fine\nbad turn\n")
	if states(first) != "plans pending" || first.Text != "" || !first.Complete {
		t.Errorf("with the edit: %+v", first)
	}
	for range 2 {
		last := p.Outstanding()
		wantReport(t, last, "problems", "1 error", "trip.plan:2", "!old.plan")
		wantText(t, states(last), "plans failed")
	}
	edit(p, "trip.plan", "fine\nleft turn\n")
	wantText(t, states(p.Outstanding()), "plans passed")
	if last := p.Outstanding(); len(last.Checks) > 0 || !last.Complete {
		t.Errorf("after a turn with no edit: %+v", last)
	}
}

func TestACheckThatGivesNoAnswerIsNeverClean(t *testing.T) {
	t.Parallel()
	for want, script := range map[string]string{
		"no licence file":    "echo no licence file >&2; exit 3",
		"status 137":         "echo trip.plan:1:1: error: half; kill -9 $$",
		"over the limit":     "yes",
		"did not end within": "echo waiting for a lock; exec tail -f /dev/null",
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			w := planWorld(t, "#!/bin/sh\n"+script+"\n")
			if strings.Contains(script, "tail") {
				w.settings["checkTimeout"] = "50ms"
			}
			p := w.serve()
			edit(p, "trip.plan", "bad turn\n")
			last := p.Outstanding()
			wantReport(t, last, "unchecked", want, "`./verify` settles it")
			if last.Complete || states(last) != "plans unavailable" {
				t.Errorf("got %+v", last)
			}
		})
	}
}

func TestWhatACheckWritesIsNeitherInTheProjectNorInItsNextRun(t *testing.T) {
	t.Parallel()
	w := planWorld(t, "#!/bin/sh\ntest -e made.plan && echo 'made.plan:1:1: error: stale'\necho bad > made.plan\necho bad >> old.plan\ngrep -c bad old.plan | grep -q 2\n")
	p := w.serve()
	for n := range 2 {
		edit(p, "trip.plan", fmt.Sprintln(n))
		wantReport(t, p.Outstanding(), "clean")
	}
	if _, err := os.Stat(w.path("made.plan")); err == nil || w.read("old.plan") != "bad already\n" {
		t.Error("the check wrote into the project")
	}
}

func TestAProjectCommitsItsChecks(t *testing.T) {
	t.Parallel()
	w := planWorld(t, verify)
	delete(w.settings, "checkCommands")
	w.write(map[string]string{"../outside": "#!/bin/sh\n", ".houston-lsp.json": "\ufeff{\r\n\"CheckCommands\": [\r\n" +
		`{"id": "plans", "command": "./verify", "extensions": [".PLAN"]}, {"id": "half", "extensions": ["plan"]},` +
		`{"id": "away", "command": "../outside", "extensions": ["plan"]},]}`})
	p := w.serve()
	edit(p, "trip.plan", "bad turn\n")
	last := p.Outstanding()
	wantReport(t, last, "problems", "trip.plan:1", `("half").command is missing`, "must lie in the project")
	wantText(t, states(last), "plans failed", "half unavailable", "away unavailable")
}

func TestChecksCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	for name, off := range map[string]object{
		"everywhere": {"projectChecks": false}, "by project": {"projects": object{"**/my*": object{"projectChecks": false}}},
		"with diagnostics": {"diagnosticsOnSave": "off"}, "with servers": {"lspEnabled": "never"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := planWorld(t, verify)
			maps.Copy(w.settings, off)
			p := w.serve()
			edit(p, "trip.plan", "bad turn\n")
			if last := p.Outstanding(); len(last.Checks)+len(last.Problems) > 0 {
				t.Errorf("got %+v", last)
			}
		})
	}
}

func TestChecksThroughTheHookAndTheCommandLine(t *testing.T) {
	t.Parallel()
	w := planWorld(t, verify)
	wantText(t, w.around(editOf("trip.plan"), w.writing("trip.plan", "bad turn\n")), "!diagnostics")
	wantText(t, w.hook("Stop", object{}), "sent back", "trip.plan:1", "!old.plan")
	wantText(t, w.expect(1, "trip.plan:1:1 error", "check", "--explain").stdout, "project check plans (./verify): failed")
	w.expect(0, "", "check", "--quick")
	wantText(t, w.expect(0, "PROJECT CHECK", "doctor").stdout, "./verify")
}

// lateCheckWorld has ended a turn that broke a.s1, and only then lets its check finish. It passes if b.s1 says so.
func lateCheckWorld(t *testing.T) *world {
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n", "b.s1": "fine\n"})
	w.settings["checkTimeout"] = "3s"
	script := `until test -e "$0/open"; do sleep 0.05; done; grep -q allowed b.s1 || ! grep -Hn bad a.s1 | sed 's/:bad/:1: error: bad/' | grep .`
	w.settings["checkCommands"] = []object{{"id": "gated", "command": "sh", "args": []string{"-c", script, w.dir + "/gate"}, "extensions": []string{"s1"}}}
	w.settings["sandboxRead"] = []string{w.dir + "/gate"}
	w.write(map[string]string{"../gate/closed": ""})
	w.commit()
	w.around(editOf("a.s1"), w.writing("a.s1", "bad\n"))
	wantText(t, w.hook("Stop", object{}), "!sent back", "gated has not finished")
	w.write(map[string]string{"../gate/open": ""})
	return w
}

func TestWhatACheckFindsAfterTheStopIsNotToldOnceItIsMended(t *testing.T) {
	t.Parallel()
	w := lateCheckWorld(t)
	w.expect(1, "a.s1:1", "check") // the late result is in by now
	wantText(t, w.around(editOf("b.s1"), w.writing("b.s1", "allowed\n")), "!a.s1")
	wantText(t, w.hook("Stop", object{}), "!a.s1")
}

func TestWhatACheckFindsAfterTheStopComesWithTheNextTurn(t *testing.T) {
	t.Parallel()
	w := lateCheckWorld(t)
	var said string
	w.eventually("it is told", func() bool {
		said = w.around(aCommand, func() {})
		return said != ""
	})
	wantText(t, said, "from earlier edits", "a.s1:1")
}
