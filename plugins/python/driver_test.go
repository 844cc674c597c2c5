package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const driver = "./cmd/houston-lsp-driver-python"

var fleet = map[string]string{
	"fleet/__init__.py": "from .fuel import reach as reach\n",
	"fleet/fuel.py":     "def reach(litres: int) -> int:\n    return litres * 14\n",
	"route.py":          "from fleet import reach\n\nlongest = reach(40)\n",
}

// only returns a PATH that has one of the driver's programs, and what it takes to run it.
func only(t *testing.T, program string) string {
	dir := t.TempDir()
	for _, name := range []string{program, "node", "sh"} {
		if err := os.Symlink(drivertest.Need(t, name, "run `make test`"), filepath.Join(dir, filepath.Base(name))); err != nil {
			t.Fatal(err)
		}
	}
	return "PATH=" + dir
}

func TestConformance(t *testing.T) {
	t.Parallel()
	for name, program := range map[string]string{
		"pyright": "pyright-langserver", "basedpyright": testrig.Tools("basedpyright/node_modules/.bin/basedpyright-langserver"),
		"ty": installTy(t),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			drivertest.Run(t, drivertest.Suite{
				Setup:    drivertest.Setup{Drivers: []string{driver}, Files: fleet, Env: []string{only(t, program)}},
				Language: "python", File: "route.py", Old: "reach(40)", New: "reach(None)", Symbol: "reach", NewName: "span",
				Dependent: drivertest.Breakage{File: "fleet/fuel.py", Old: "litres: int", New: "litres: int, load: int", Broken: "route.py"},
			})
		})
	}
}

func TestCheckerConformance(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"ruff", "pyflakes"} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			drivertest.Run(t, drivertest.Suite{
				Setup: drivertest.Setup{
					Drivers: []string{driver}, Env: []string{only(t, program)}, Settings: map[string]any{"diagnosticsOnSave": "server-or-checker"},
					Files: map[string]string{"route.py": "longest = abs(40)\n"},
				},
				Language: "ruff", File: "route.py", Old: "40", New: "litres",
			})
		})
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err == nil {
		installDjango(t)
		installTy(t)
		installed(t, "pyright==1.1.414", "typing_extensions==4.15.0")
	}
	testrig.Scripts(t, "python", driver)
}
