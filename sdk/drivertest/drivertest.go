// Package drivertest holds a driver to what the host and its users rely on.
//
// It builds the driver and houston-lsp with the go command and runs both, so
// every call crosses real gRPC, the real sandbox and the real language server.
// [Run] is the conformance suite, and [Start] serves for tests of your own.
package drivertest

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A Suite is a small project with no problems, and a way to break it.
type Suite struct {
	Setup           // its Files are the project
	Language string // the ID that the driver describes

	// Replacing Old by New in File must cause an error on that line, and none
	// elsewhere. Both lie within one line.
	File, Old, New string

	// Dependent, if set, is an edit that breaks another file.
	Dependent Breakage

	// Symbol, if set, is a name on that line that the project declares once. It
	// adds the tests of navigation, and with NewName those of rename.
	Symbol, NewName string
}

// A Breakage says that replacing Old by New in File causes an error in Broken.
type Breakage struct{ File, Old, New, Broken string }

// Run runs the conformance suite.
func Run(t *testing.T, suite Suite) {
	p := Start(t, suite.Setup)
	r := run{Suite: suite, Project: p, clean: suite.Files[suite.File]}
	above, _, found := strings.Cut(r.clean, suite.Old)
	if !found {
		t.Fatalf("%s does not contain %q", suite.File, suite.Old)
	}
	r.broken, r.line = strings.Replace(r.clean, suite.Old, suite.New, 1), strings.Count(above, "\n")+1
	before := contents(t, p.Root)

	steps := []struct {
		name   string
		wanted bool
		test   func(*testing.T)
	}{
		{"discovery", true, r.discovery},
		{"navigation as the first call", suite.Symbol != "", r.navigation},
		{"break and fix", true, r.breakAndFix},
		{"an error in a second file", suite.Dependent.File != "", r.dependent},
		{"an old error is not new", true, r.oldError},
		{"a change behind the host's back", true, r.unseenChange},
		{"rename", suite.NewName != "", r.rename},
	}
	for _, step := range steps {
		if step.wanted && !t.Run(step.name, func(t *testing.T) {
			defer func(outer testing.TB) { p.t = outer }(p.t)
			p.t = t
			step.test(t)
		}) {
			return
		}
	}
	if after := contents(t, p.Root); !maps.Equal(before, after) {
		t.Errorf("the project was written to; it now has %q", slices.Sorted(maps.Keys(after)))
	}
}

type run struct {
	Suite
	*Project
	clean, broken string
	line          int
}

func (r run) edit(content string) Report { return r.Check(r.Write(map[string]string{r.File: content})) }

func (r run) discovery(t *testing.T) {
	var health struct {
		Servers, Checkers []struct{ ID, Status, Problem string }
		Faults            []struct{ Severity, Problem string }
	}
	must(t, r.Call("doctor", struct{}{}, &health))
	for _, server := range append(health.Servers, health.Checkers...) {
		if server.ID == r.Language && server.Status == "found" {
			return
		}
	}
	t.Fatalf("doctor did not find a server for %s: %+v", r.Language, health)
}

func (r run) wantClean(t *testing.T, report Report) {
	t.Helper()
	if report.Status != "clean" || report.Text != "" {
		t.Fatalf("got %s, want clean and silent: %s%s", report.Status, report.Text, report.Reason)
	}
}

func (r run) wantBroken(t *testing.T, report Report) {
	t.Helper()
	errs := slices.DeleteFunc(report.Problems, func(p Place) bool { return p.Severity != "error" })
	if len(errs) == 0 || slices.ContainsFunc(errs, func(p Place) bool { return p.Path != r.File || p.Line != r.line }) {
		t.Fatalf("got %s, want errors at %s:%d alone: %s%s", report.Status, r.File, r.line, report.Text, report.Reason)
	}
}

// breakAndFix goes round more than once, since a verdict that is one edit late passes the first.
func (r run) breakAndFix(t *testing.T) {
	for range 3 {
		r.wantBroken(t, r.edit(r.broken))
		r.wantClean(t, r.edit(r.clean))
	}
}

// dependent takes an error in the edit's report, or one that is found later.
func (r run) dependent(t *testing.T) {
	b := r.Dependent
	clean := r.Files[b.File]
	if !strings.Contains(clean, b.Old) {
		t.Fatalf("%s does not contain %q", b.File, b.Old)
	}
	inBroken := func(p Place) bool { return p.Path == b.Broken && p.Severity == "error" }
	for range 2 {
		report := r.Check(r.Write(map[string]string{b.File: strings.Replace(clean, b.Old, b.New, 1)}))
		if report.Complete && !slices.ContainsFunc(report.Problems, inBroken) {
			t.Fatalf("the report is complete, and has no error in %s: %s", b.Broken, report.Text)
		}
		if left := r.Outstanding(); !slices.ContainsFunc(left.Problems, inBroken) {
			t.Fatalf("no error in %s is outstanding: %s", b.Broken, left.Text)
		}
		r.wantClean(t, r.Check(r.Write(map[string]string{b.File: clean})))
		r.wantClean(t, r.Outstanding())
	}
}

func (r run) oldError(t *testing.T) {
	r.Write(map[string]string{r.File: r.broken})
	shifted := slices.Insert(strings.Split(r.broken, "\n"), r.line-1, "", "")
	r.wantClean(t, r.edit(strings.Join(shifted, "\n")))
	r.wantClean(t, r.edit(r.clean))
}

func (r run) unseenChange(t *testing.T) {
	r.wantBroken(t, r.edit(r.broken))
	r.Write(map[string]string{r.File: r.clean})
	var report Report
	must(t, r.Call("files/diagnostics", map[string]any{"paths": []string{r.File}}, &report))
	r.wantClean(t, report)
}

func (r run) at() map[string]any {
	return map[string]any{"path": r.File, "line": r.line, "symbol": r.Symbol}
}

func (r run) navigation(t *testing.T) {
	first := r.Tool("lsp_references", r.at())
	// Possible uses are the host's find, and no fault of the driver.
	vouched := first.Complete || strings.Contains(first.Text, "Possible uses") && !strings.Contains(first.Text, "may be incomplete")
	if !vouched || !slices.ContainsFunc(first.Locations, func(p Place) bool { return p.Path == r.File && p.Line == r.line }) {
		t.Fatalf("the references are incomplete, or lack the use that was asked about: %s", first.Text)
	}
	if definition := r.Tool("lsp_definition", r.at()); len(definition.Locations) == 0 {
		t.Fatalf("no definition: %s", definition.Text)
	}
	r.wantClean(t, r.edit(r.clean))
	if warm := r.Tool("lsp_references", r.at()); !slices.Equal(first.Locations, warm.Locations) {
		t.Fatalf("the first answer was\n%s\nbut a later one is\n%s", first.Text, warm.Text)
	}
}

func (r run) rename(t *testing.T) {
	arguments := r.at()
	arguments["new_name"] = r.NewName
	result := r.Tool("lsp_rename", arguments)
	if result.Plan == nil {
		t.Fatalf("no plan: %s", result.Text)
	}
	r.wantClean(t, result.Plan.Check)
	must(t, r.Call("patch/apply", map[string]string{"id": result.Plan.ID}, nil))
	var report Report
	must(t, r.Call("files/diagnostics", map[string]any{"paths": slices.Collect(maps.Keys(r.Files))}, &report))
	r.wantClean(t, report)
	must(t, r.Call("patch/revert", map[string]string{"id": result.Plan.ID}, nil))
}

func contents(t *testing.T, root string) map[string]string {
	files := map[string]string{}
	must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, root)] = string(content)
		return err
	}))
	return files
}
