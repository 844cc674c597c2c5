package java_test

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const (
	driver      = "./cmd/houston-lsp-driver-java"
	installHint = "conda install -c conda-forge jdtls"
)

func TestConformance(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "jdtls", installHint)
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Files: map[string]string{
			"src/fleet/Fuel.java":  "package fleet;\n\npublic class Fuel {\n    public static int range(int litres) {\n        return litres * 14;\n    }\n}\n",
			"src/fleet/Route.java": "package fleet;\n\npublic class Route {\n    String longest() {\n        return Fuel.range(40) + \" km\";\n    }\n}\n",
		}},
		Language: "java", File: "src/fleet/Route.java", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
		Dependent: drivertest.Breakage{File: "src/fleet/Fuel.java", Old: "int litres", New: "int litres, int load", Broken: "src/fleet/Route.java"},
	})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testrig.Scripts(t, "java", driver)
}
