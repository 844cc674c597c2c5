package golang_test

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const driver = "./cmd/houston-lsp-driver-go"

func TestConformance(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "gopls", "run `make test`")
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Files: map[string]string{
			"go.mod":         "module example.com/fleet\n\ngo 1.22\n",
			"fuel/fuel.go":   "package fuel\n\nfunc Range(litres int) int { return litres * 14 }\n",
			"route/route.go": "package route\n\nimport \"example.com/fleet/fuel\"\n\nvar Longest = fuel.Range(40)\n",
		}},
		Language: "go", File: "route/route.go", Old: "Range(40)", New: "Range(true)", Symbol: "Range", NewName: "Reach",
		Dependent: drivertest.Breakage{File: "fuel/fuel.go", Old: "litres int", New: "litres, load int", Broken: "route/route.go"},
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testrig.Scripts(t, "go", driver)
}
