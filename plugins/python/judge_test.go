package python_test

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// judge starts pyright anew each time, because its watch mode can be an edit behind.
func judge(t testing.TB, root string) (errs []drivertest.Place) {
	out, _ := exec.Command(drivertest.Need(t, "pyright", "run `make test`"), "--project", root, "--outputjson").Output()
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
