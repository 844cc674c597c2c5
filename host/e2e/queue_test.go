//go:build linux

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// gatedUser holds up its verdict until the gate opens.
var gatedUser = map[string]string{"a.s1": "gives x\n", "b.s1": "needs x @gate\n", "c.s1": "fine\n"}

func (w *world) awaitEmptyQueue(p *drivertest.Project) {
	w.t.Helper()
	w.eventually("the queue is empty", func() bool {
		var list struct{ Servers []host.Server }
		must(w.t, p.Call("servers/list", nil, &list))
		return list.Servers[0].State == "idle"
	})
}

func TestALateErrorIsToldOnceAndItsCureIsCounted(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, gatedUser)
	w.settings["dependentsTimeout"] = "50ms"
	p := w.serve()
	check := func(rel, content string) (report host.Report) {
		must(t, p.Call("edits/check", object{"changes": p.Write(map[string]string{rel: content}), "waitAll": true}, &report))
		return report
	}
	first := edit(p, "a.s1", "nothing\n")
	wantReport(t, first, "clean", "2 other files", "still being checked")
	w.openGate()
	w.awaitEmptyQueue(p)
	w.update(p, "dependentsTimeout", "2m")

	second := check("c.s1", "still fine\n")
	wantText(t, second.Text, "1 new error from earlier edits", "b.s1:1")
	third := check("c.s1", "fine again\n")
	repair := check("a.s1", "gives x\n")
	if first.Complete || !second.Problems[0].Late || third.Text != "" || third.Remaining != 1 {
		t.Errorf("got %+v\nthen %+v\nthen %+v", first, second, third)
	}
	if repair.Text != "" || repair.Fixed != 1 || repair.Remaining != 0 || !strings.Contains(repair.Progress, "1 error fixed") {
		t.Errorf("the repair got %+v", repair)
	}
}

func TestALateErrorThatIsGoneIsNotTold(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, gatedUser)
	w.settings["dependentsTimeout"] = "50ms"
	p := w.serve()
	edit(p, "a.s1", "nothing\n")
	w.openGate()
	w.awaitEmptyQueue(p)
	w.write(map[string]string{"d.s1": "gives x\n"})
	wantText(t, edit(p, "c.s1", "still fine\n").Text, "!b.s1")
	wantReport(t, p.Outstanding(), "clean")
}

func TestADebtOutlivesWhatIsKilled(t *testing.T) {
	t.Parallel()
	for _, victim := range []string{"server", genericDriver, "__daemon"} {
		t.Run(victim, func(t *testing.T) {
			t.Parallel()
			w := scriptedWorld(t, gatedUser)
			w.settings["dependentsTimeout"] = "50ms"
			call := object{"tool_name": "Edit", "tool_input": object{"file_path": "a.s1"}}
			w.silentHook("PreToolUse", call)
			w.write(map[string]string{"a.s1": "nothing\n"})
			wantText(t, w.hook("PostToolUse", call), "still being checked")
			w.awaitGate()
			w.signal(victim, syscall.SIGKILL)
			w.openGate()
			wantText(t, w.hook("Stop", object{}), "b.s1:1", "!may be old")
		})
	}
}

func TestAnErrorThatAnUncheckedEditBringsBackIsOutstanding(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n"})
	p := w.serve()
	wantReport(t, edit(p, "a.s1", "nothing\n"), "problems", "b.s1:1")
	wantReport(t, edit(p, "a.s1", "gives x\n@refuse\n"), "unchecked", "no project")
	wantText(t, p.Outstanding().Text, "!b.s1:1")
	wantReport(t, edit(p, "a.s1", "nothing\n@refuse\n"), "unchecked", "no project")
	w.write(map[string]string{"a.s1": "nothing\n"}) // the text from before the first unchecked edit
	wantReport(t, p.Outstanding(), "problems", "b.s1:1")
}

func TestBackgroundWorkEndsWhenItsConversationIsIdle(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, gatedUser)
	w.settings["dependentsTimeout"], w.settings["idleTimeout"] = "50ms", "1s"
	p := w.serve()
	edit(p, "a.s1", "nothing\n")
	w.eventually("only the host is left", func() bool { return len(w.processes("")) == 1 })
	w.openGate()
	wantReport(t, p.Outstanding(), "problems", "b.s1:1")
}

func TestAMaskedDependentStaysOwed(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	p := w.serve()
	as := func(session, method string, files map[string]string) (report drivertest.Report) {
		must(t, p.Call(method, object{"session": session, "changes": p.Write(files)}, &report))
		return report
	}
	as("one", "edits/check", map[string]string{"route/route.go": strings.Replace(goProject["route/route.go"], "var", "func (\nvar", 1)})
	as("other", "edits/check", map[string]string{"fuel/fuel.go": strings.Replace(goProject["fuel/fuel.go"], "litres int", "litres, load int", 1)})
	if as("other", "edits/outstanding", nil).Complete {
		t.Error("it is complete while the caller is masked")
	}
	as("one", "edits/check", map[string]string{"route/route.go": goProject["route/route.go"]})
	wantReport(t, as("other", "edits/outstanding", nil), "problems", "route/route.go:5")
}

func TestTheCommandLineWaitsForEveryDependent(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x @gate\n", "other/c.s1": "fine\n"})
	delete(w.settings, "dependentsTimeout")
	w.commit()
	w.write(map[string]string{"a.s1": "nothing\n"})
	w.expect(0, "", "check", "other")
	w.expect(3, "out of time", "check", "--timeout", "5s")
	w.openGate()
	w.expect(1, "b.s1:1", "check", ".")
	w.expect(1, "b.s1:1", "diagnostics")
	w.expect(0, "", "diagnostics", "other")
}

func TestAPlanIsOfferedThoughADependentOutlastsItsTime(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n", "b.s1": "fine @gate\n"})
	w.settings["dependentsTimeout"] = "100ms"
	result := w.serve().Tool("lsp_rename", object{"path": "a.s1", "line": 1, "symbol": "name", "new_name": "other"})
	if result.Plan == nil || result.Plan.Check.Complete {
		t.Errorf("want a plan whose check is incomplete, got %s", result.Text)
	}
	wantText(t, result.Text, "out of time")
}

func TestAUsersOwnServerGetsDependents(t *testing.T) {
	t.Parallel()
	for _, traits := range []string{"push", "push unversioned", "push quiet-when-clean", "late-pull"} {
		t.Run(traits, func(t *testing.T) {
			t.Parallel()
			p := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n"}, strings.Fields(traits)...).serve()
			wantReport(t, edit(p, "a.s1", "gives x\ngives y\n"), "clean")
			wantReport(t, edit(p, "a.s1", "gives y\n"), "problems", "1 new error", "b.s1:1")
			wantReport(t, edit(p, "a.s1", "gives x\n"), "clean")
			wantReport(t, p.Check(p.Delete("a.s1")), "problems", "1 new error", "b.s1:1")
		})
	}
}

// wide is a project in which an edit has 60 dependents, and each takes 50 ms.
func wide(b *testing.B) *drivertest.Project {
	files := map[string]string{"a.s1": "name\ngives x\n"}
	for n := range 60 {
		files[fmt.Sprint("user", n, ".s1")] = "needs x @slow\n"
	}
	return scriptedWorld(b, files).serve()
}

func BenchmarkHoverDuringAWideCheck(b *testing.B) {
	busy, idle := wide(b), wide(b)
	var checks sync.WaitGroup
	defer checks.Wait()
	drivertest.Compare(b,
		drivertest.Runner{Name: "during a check", Run: func(int) { busy.Tool("lsp_hover", atName) }, Before: func(round int) {
			checks.Wait()
			checks.Go(func() { edit(busy, "a.s1", []string{"name\ngives y\n", "name\ngives x\n"}[round%2]) })
		}},
		drivertest.Runner{Name: "idle", Run: func(int) { idle.Tool("lsp_hover", atName) }},
		drivertest.Runner{Name: "one file's verdict", Run: func(int) {
			must(b, idle.Call("files/diagnostics", object{"paths": []string{"user0.s1"}}, nil))
		}},
	)
}

// The server is serial, so eight edits can save only on the dependents that they share.
func BenchmarkEightEditsAtOnce(b *testing.B) {
	edits := func(count int) func(int) {
		files := map[string]string{}
		for n := range 8 {
			files[fmt.Sprint("lib", n, ".s1")] = "gives x\n"
		}
		for n := range 20 {
			files[fmt.Sprint("user", n, ".s1")] = "needs x @slow\n"
		}
		p := scriptedWorld(b, files).serve()
		return func(round int) {
			var checks sync.WaitGroup
			for n := range count {
				changes := p.Write(map[string]string{fmt.Sprint("lib", n, ".s1"): fmt.Sprintf("gives x @slow\ngives tool%d\n", round)})
				checks.Go(func() {
					if report := p.Check(changes); report.Status != "clean" {
						b.Error(report.Text)
					}
				})
			}
			checks.Wait()
			p.Outstanding()
		}
	}
	drivertest.Compare(b, drivertest.Runner{Name: "eight", Run: edits(8)}, drivertest.Runner{Name: "one", Run: edits(1)})
}
