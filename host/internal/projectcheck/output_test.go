package projectcheck

import (
	"fmt"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestTheUsualFormsAreRead(t *testing.T) {
	for printed, want := range map[string]string{
		"a.c:3:7: error: no such name\n    3 | x\na.c:1:1: note: declared here\n": "a.c 2:6 [] no such name",
		"a.c:3:10: fatal error: b.h: No such file\r\n":                            "a.c 2:9 [] b.h: No such file",
		"/p/A.java:4: error: cannot find symbol\n":                                "/p/A.java 3:0 [] cannot find symbol",
		"app/(shop)/page.tsx(2,5): error TS2304: Cannot find name\n":              "app/(shop)/page.tsx 1:4 [TS2304] Cannot find name",
		"  A b.cs(2,5,2,9): error CS0103: no name\n":                              "A b.cs 1:4 [CS0103] no name",
		"\x1b[96ma.html\x1b[0m:1:9 - \x1b[91merror\x1b[0m NG8002: can't bind\n":   "a.html 0:8 [NG8002] can't bind",
		"a.py:1:2: error[unresolved-import] Cannot resolve\n":                     "a.py 0:1 [unresolved-import] Cannot resolve",
		"a.rs:1:2: error[E0308]: mismatched types\n":                              "a.rs 0:1 [E0308] mismatched types",
		"error TS18003: No inputs were found\n":                                   " 0:0 [TS18003] No inputs were found",
		"a.plan:2: too long\n":                                                    "a.plan 1:0 [] too long",
	} {
		r, _ := newReader(sdk.Check{})
		found, _, err := r.read(sdk.Output{Stdout: []byte(printed), ExitCode: 1})
		if err != nil || len(found) != 1 {
			t.Errorf("%q: %v, %v", printed, found, err)
			continue
		}
		f := found[0]
		if got := fmt.Sprintf("%s %d:%d [%s] %s", f.file, f.Start.Line, f.Start.Character, f.Code, f.Message); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFilesAreFoundFromAnyFolderOfTheBuild(t *testing.T) {
	files := newLocator("/p", []string{"/p/main.c", "/p/lib/main.c", "/p/lib/tax.c", "/p/stdio.h"})
	for name, want := range map[string]string{
		"main.c": "/p/main.c", "./lib/main.c": "/p/lib/main.c", "tax.c": "/p/lib/tax.c", "../../copy/tree/p/lib/main.c": "/p/lib/main.c",
		"/usr/include/stdio.h": "", "gone.c": "",
	} {
		if got := files.find(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestOnlyACompilerThatHasPassedAFileOverrulesAServer(t *testing.T) {
	errorIn := func(path, source string) match.Files {
		return match.Files{path: {Diagnostics: []sdk.Diagnostic{{Severity: sdk.Error, Source: source, Message: "syntax"}}}}
	}
	compiler := Check{Check: sdk.Check{Covers: []string{"*"}, Hides: "syntax"}}
	passed := Outcome{Check: compiler, State: Passed, now: &verdict{Covered: []string{"a"}}}
	withOldError := func(line int) []Outcome {
		old := sdk.Diagnostic{Severity: sdk.Error, Start: sdk.Position{Line: line}, Message: "no stubs"}
		now := &verdict{Problems: match.Files{"a": {Diagnostics: []sdk.Diagnostic{old}}}, Covered: []string{"a"}}
		return []Outcome{{Check: compiler, State: Passed, now: now}}
	}
	for name, c := range map[string]struct {
		outcomes []Outcome
		found    match.Files
		want     int
	}{
		"passed":               {[]Outcome{passed}, errorIn("a", ""), 1},
		"not among its files":  {[]Outcome{passed}, errorIn("b", ""), 0},
		"our own finding":      {[]Outcome{passed}, errorIn("a", sdk.OwnFinding), 0},
		"old error elsewhere":  {withOldError(7), errorIn("a", ""), 1},
		"old error there":      {withOldError(0), errorIn("a", ""), 0},
		"a linter":             {[]Outcome{{State: Passed, now: passed.now}}, errorIn("a", ""), 0},
		"another is pending":   {[]Outcome{passed, Unasked(compiler)}, errorIn("a", ""), 0},
		"another objects":      {[]Outcome{passed, {Check: compiler, now: &verdict{Problems: errorIn("a", "")}}}, errorIn("a", ""), 0},
		"it stopped elsewhere": {[]Outcome{{Check: compiler, now: &verdict{Problems: errorIn("b", ""), Covered: []string{"a"}}}}, errorIn("a", ""), 0},
	} {
		if got := Overruled(c.outcomes, c.found).Errors(); got != c.want {
			t.Errorf("%s: %d are overruled", name, got)
		}
	}
}
