//go:build linux

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func TestOnlyTheVerdictOnTheCurrentTextCounts(t *testing.T) {
	t.Parallel()
	for _, traits := range []string{"push stale", "push stale unversioned", "push twice", "demanding noisy"} {
		t.Run(traits, func(t *testing.T) {
			t.Parallel()
			p := scriptedWorld(t, map[string]string{"a.s1": "fine\n"}, strings.Fields(traits)...).serve()
			wantReport(t, edit(p, "a.s1", "fine\nERR one\n"), "problems", "[diagnostics: 1 new error after this edit]\na.s1:2:1 error 7: ERR one")
			wantReport(t, edit(p, "a.s1", "fine again\n"), "clean")
		})
	}
}

func TestOnlyTheEditIsBlamed(t *testing.T) {
	t.Parallel()
	p := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n", "c.s1": "fine\n"}).serve()
	wantReport(t, edit(p, "a.s1", "nothing\n"), "problems", "b.s1:1")
	wantReport(t, edit(p, "c.s1", "still fine\n"), "clean")

	// As by sed, a formatter or git checkout, also in the very file that is edited next.
	p.Write(map[string]string{"new.s1": "ERR theirs\n", "c.s1": "ERR theirs\n", "a.s1": "gives x\n"})
	wantReport(t, edit(p, "c.s1", "ERR theirs\nERR mine\n"), "problems", "1 new error", "c.s1:2")
	p.Delete("a.s1")
	wantReport(t, edit(p, "c.s1", "ERR theirs\n"), "clean")

	wantReport(t, edit(p, "a.s1", "gives x\n"), "clean")
	p.Write(map[string]string{"c.s1": "fine\n"}) // so that the baseline needs a private copy
	wantReport(t, p.Check(p.Delete("a.s1")), "problems", "1 new error", "b.s1:1")
}

func TestOverlappingEditsReportWhatEitherWouldCause(t *testing.T) {
	t.Parallel()
	for _, concurrent := range []bool{false, true} {
		p := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "gives y\n", "c.s1": "needs x needs y\n"}).serve()
		var reports [2]drivertest.Report
		var checks sync.WaitGroup
		for i, change := range p.Write(map[string]string{"a.s1": "none\n", "b.s1": "none\n"}) {
			if checks.Go(func() { reports[i] = p.Check([]drivertest.Change{change}) }); !concurrent {
				checks.Wait()
			}
		}
		checks.Wait()
		if all := reports[0].Text + reports[1].Text; strings.Count(all, "c.s1:1") != 1 {
			t.Errorf("concurrent %t: want the error once in %q", concurrent, all)
		}
	}
}

func TestAChangeDuringTheVerdictIsAskedAgain(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n"})
	p := w.serve()
	reports := make(chan drivertest.Report)
	go func() { reports <- edit(p, "a.s1", "@gate\n") }()
	w.awaitGate()
	w.write(map[string]string{"a.s1": "ERR later\n"})
	w.openGate()
	wantReport(t, <-reports, "problems", "ERR later")
}

func TestWhereTheOldTextComesFrom(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR committed\n"}, "alone")
	p := w.serve()
	check := func(session string) (report drivertest.Report) {
		must(t, p.Call("edits/check", object{"session": session, "changes": []object{{"path": "a.s1"}}}, &report))
		return report
	}
	wantReport(t, check("no git"), "problems", "ERR committed", "could not compare")
	w.commit()
	w.write(map[string]string{"a.s1": "ERR committed\nERR read\n"})
	must(t, p.Call("files/read", object{"session": "reader", "path": "a.s1"}, nil))
	w.write(map[string]string{"a.s1": "ERR committed\nERR read\nERR last\n"})
	wantReport(t, check("other"), "problems", "2 new errors", "!ERR committed")
	wantReport(t, check("reader"), "problems", "1 new error", "ERR last")
	wantReport(t, check("reader"), "clean")
}

func TestOutstanding(t *testing.T) {
	t.Parallel()
	p := scriptedWorld(t, map[string]string{"a.s1": "ERR old\n", "b.s1": "fine\n"}, "alone").serve()
	as := func(session, method string, changes []drivertest.Change) (report drivertest.Report) {
		must(t, p.Call(method, object{"session": session, "changes": changes}, &report))
		return report
	}
	wantReport(t, as("mine", "edits/outstanding", nil), "clean")
	as("mine", "edits/check", p.Write(map[string]string{"a.s1": "ERR old\nERR kept\nERR fixed\n"}))
	as("theirs", "edits/check", p.Write(map[string]string{"a.s1": "ERR theirs\nERR old\nERR kept\n"}))
	wantReport(t, as("mine", "edits/check", p.Write(map[string]string{"b.s1": "@refuse\nERR unseen\n"})), "unchecked", "no project")
	p.Write(map[string]string{"b.s1": "ERR unseen\n"})
	wantReport(t, as("mine", "edits/outstanding", nil), "problems", "2 errors left", "a.s1:3:1 error 7: ERR kept", "ERR unseen")
	p.Write(map[string]string{"a.s1": "ERR theirs\nERR old\n"})
	p.Delete("b.s1")
	wantReport(t, as("mine", "edits/outstanding", nil), "clean")
}

func TestAMovedErrorIsStillOutstanding(t *testing.T) {
	t.Parallel()
	p := scriptedWorld(t, map[string]string{"a.s1": "ERR old\n"}, "alone").serve()
	edit(p, "a.s1", "ERR old\nERR mine\n")
	wantReport(t, p.Check(append(p.Delete("a.s1"), p.Write(map[string]string{"b.s1": "ERR old\nERR mine\n"})...)), "clean")
	var report drivertest.Report
	must(t, p.Call("edits/outstanding", nil, &report))
	wantReport(t, report, "problems", "1 error left", "b.s1:2:1")
}

func TestServersThatLintOnSaveOrFromTheDisk(t *testing.T) {
	t.Parallel()
	for _, traits := range [][]string{{"from-disk"}, {"push", "unversioned", "on-save"}} {
		p := scriptedWorld(t, map[string]string{"a.s1": "ERR old\n"}, traits...).serve()
		wantReport(t, edit(p, "a.s1", "ERR old\nERR new\n"), "problems", "1 new error", "a.s1:2:1", "!may be old")
		wantReport(t, edit(p, "a.s1", "ERR old\nERR new\nfine\n"), "clean")
	}
}

func TestFloods(t *testing.T) {
	t.Parallel()
	var many strings.Builder
	for n := range 5000 {
		fmt.Fprintf(&many, "ERR %d\n", n)
	}
	p := scriptedWorld(t, map[string]string{"a.s1": many.String()}, "alone").serve()
	wantReport(t, edit(p, "a.s1", "ERR new\n"+many.String()), "problems", "1 new error", "a.s1:1:1", "!more")

	report := edit(p, "b.s1", many.String()+strings.Repeat("WARN\n", 9))
	wantReport(t, report, "problems", "5000 new errors and 9 new warnings", "… and 4980 more errors and 4 more warnings")
	if lines := strings.Count(report.Text, "\n") + 1; lines != 1+20+5+1 || len(report.Problems) != 1000 || !report.Complete {
		t.Errorf("%d lines, %d problems, complete %t", lines, len(report.Problems), report.Complete)
	}

	report = edit(p, "c.s1", "ERR \x1b[2J"+strings.Repeat("x", 1<<20)+"\n")
	if wantReport(t, report, "problems", "x…", "!\x1b"); len(report.Text) > 400 {
		t.Errorf("the text has %d bytes", len(report.Text))
	}
	wantReport(t, edit(p, "d.s1", "HINT\nINFO\n"), "clean")
}

func TestBadInputAndServingGoesOn(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "fine\n", "dir/x": "", "binary.s1": "\x00\x01", "../outside.s1": "", "huge.s1": ""})
	must(t, errors.Join(os.Symlink("../outside.s1", w.path("out.s1")), os.Symlink("loop.s1", w.path("loop.s1")), os.Symlink("nothing", w.path("dangling.s1")),
		os.Truncate(w.path("huge.s1"), 1<<40)))
	p := w.serve()
	one := func(path string) object { return object{"changes": []object{{"path": path}}} }
	for want, params := range map[string]any{
		"outside_project: ../outside.s1":        one("../outside.s1"),
		"outside_project: out.s1":               one("out.s1"),
		"not_a_file: dir is a folder":           one("dir"),
		"not_a_file: loop.s1":                   one("loop.s1"),
		"not_a_file: dangling.s1":               one("dangling.s1"),
		"binary_file: binary.s1":                one("binary.s1"),
		"not_found: nothing.s1":                 one("nothing.s1"),
		"too_large: huge.s1 is over the limit":  one("huge.s1"),
		"too_large: 5001 changes":               object{"changes": make([]object, 5001)},
		"invalid_params: changes must list":     object{},
		"invalid_params: params.changes can't":  object{"changes": 3},
		"invalid_params: before must be":        object{"changes": []object{{"path": "a.s1", "before": 3}}},
		"invalid_root: the project root /no/wh": with(one("a.s1"), "root", "/no/where"),
		"git: the project is not in a git":      object{"since": "HEAD"},
	} {
		if err := p.Call("edits/check", params, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantText(t, fmt.Sprint(p.Call("edits/nope", nil, nil)), "unknown_method", "edits/check")
	wantText(t, fmt.Sprint(p.Call("settings/update", object{"settings": object{"maxServers": "many"}}, nil)), "invalid_settings", "maxServers")
	wantReport(t, edit(p, "notes.txt", "ERR\n"), "skipped")
	must(t, os.Remove(w.path("huge.s1")))
	wantReport(t, edit(p, "a.s1", "ERR\n"), "problems", "a.s1:1")
}

func TestWorkTreesKeepApart(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.commit()
	w.git("worktree", "add", ".worktrees/x")
	w.git("worktree", "add", "visible")
	must(t, os.Symlink(w.root, filepath.Join(w.dir, "alias")))
	p := w.serve()
	check := func(root string, changes []drivertest.Change) (report drivertest.Report) {
		changes[0].Path = "fuel/fuel.go"
		must(t, p.Call("edits/check", object{"root": root, "changes": changes}, &report))
		return report
	}
	broken := strings.Replace(goProject["fuel/fuel.go"], "litres int", "litres, load int", 1)
	wantReport(t, check(w.path(".worktrees/x"), p.Write(map[string]string{".worktrees/x/fuel/fuel.go": broken})), "problems", "\nroute/route.go:5")
	wantReport(t, check(filepath.Join(w.dir, "alias"), p.Write(map[string]string{"fuel/fuel.go": goProject["fuel/fuel.go"] + "\n"})), "clean")
	wantText(t, p.Tool("lsp_workspace_symbols", object{"query": "Range"}).Text, "fuel/fuel.go", "!worktrees", "!visible")
	wantText(t, fmt.Sprint(p.Call("files/read", object{"path": ".worktrees/x/go.mod"}, nil)), "outside_project", "another git work tree")
}
