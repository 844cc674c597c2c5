package python_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// pyright starts anew each time, because its watch mode can be an edit behind.
func pyright(t testing.TB, root, pythonPath string, args ...string) (errs []drivertest.Place) {
	cmd := exec.Command(drivertest.Need(t, "pyright", "run `make test`"), append([]string{"--outputjson"}, args...)...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "PYTHONPATH="+pythonPath)
	out, _ := cmd.Output()
	var report struct {
		GeneralDiagnostics []struct {
			File, Severity, Message string
			Range                   struct{ Start sdk.Position }
		}
	}
	testrig.Must(t, json.Unmarshal(out, &report))
	for _, d := range report.GeneralDiagnostics {
		if rel, _ := filepath.Rel(root, d.File); d.Severity == "error" {
			errs = append(errs, drivertest.Place{Path: filepath.ToSlash(rel), Line: d.Range.Start.Line + 1, Message: d.Message})
		}
	}
	return errs
}

func judge(t testing.TB, root string) []drivertest.Place { return pyright(t, root, "") }

func judgeWithTests(t testing.TB, root string) []drivertest.Place {
	return pyright(t, root, "", "--pythonpath", ".venv/bin/python", "src", "tests")
}

// judgeDjango counts the errors that can be found without Django's stubs, and that the stubs bear out.
func judgeDjango(t testing.TB, root string) []drivertest.Place {
	stubs := installed(t, "django-stubs==5.2.5", "django-stubs-ext==5.2.5")
	proven := pyright(t, root, stubs, "--pythonpath", ".venv/bin/python")
	return slices.DeleteFunc(pyright(t, root, "", "--pythonpath", ".venv/bin/python"), func(p drivertest.Place) bool {
		return !slices.ContainsFunc(proven, func(q drivertest.Place) bool {
			return p.Path == q.Path && p.Line == q.Line && subjectOf(p) == subjectOf(q)
		})
	})
}

func judgeWithTy(t testing.TB, root string) (errs []drivertest.Place) {
	cmd := exec.Command(installTy(t), "check", "--output-format", "gitlab")
	cmd.Dir = root
	out, _ := cmd.Output()
	var report []struct {
		Description, Severity string
		Location              struct {
			Path      string
			Positions struct{ Begin struct{ Line int } }
		}
	}
	testrig.Must(t, json.Unmarshal(out, &report))
	for _, d := range report {
		if d.Severity != "minor" && d.Severity != "info" {
			errs = append(errs, drivertest.Place{Path: d.Location.Path, Line: d.Location.Positions.Begin.Line, Message: d.Description})
		}
	}
	return errs
}

var mypyError = regexp.MustCompile(`(?m)^(\S+):(\d+): error: (.*)`)

func judgeWithMypy(t testing.TB, root string) (errs []drivertest.Place) {
	cmd := exec.Command(drivertest.Need(t, "mypy", "run `make test`"), "--python-executable=.venv/bin/python", "--cache-dir="+root+"-mypy")
	cmd.Dir = root
	out, err := cmd.CombinedOutput()
	for _, m := range mypyError.FindAllStringSubmatch(string(out), -1) {
		line, _ := strconv.Atoi(m[2])
		errs = append(errs, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
	}
	if err != nil && len(errs) == 0 {
		t.Fatalf("%v: %s", err, out)
	}
	return errs
}

// subjectOf returns a message up to the end of its first quotation.
func subjectOf(p drivertest.Place) string {
	parts := strings.SplitN(p.Message, `"`, 3)
	return strings.Join(parts[:min(2, len(parts))], `"`)
}
