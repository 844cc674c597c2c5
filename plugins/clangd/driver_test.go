package clangd_test

import (
	"os/exec"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const driver = "./cmd/houston-lsp-driver-clangd"

func needClangd(t testing.TB) string {
	if path, err := exec.LookPath("clangd"); err == nil {
		return path
	}
	return drivertest.Need(t, "clangd-19", "apt install clangd-19")
}

func TestConformance(t *testing.T) {
	t.Parallel()
	needClangd(t)
	for name, suite := range map[string]drivertest.Suite{
		"C with no database": {
			File: "route/route.c", Old: "reach(40)", New: "reach(40, 2)", Symbol: "reach", NewName: "span",
			Dependent: drivertest.Breakage{File: "include/fuel.h", Old: "int litres", New: "int litres, int load", Broken: "route/route.c"},
			Setup: drivertest.Setup{Files: map[string]string{
				"include/fuel.h": "int reach(int litres);\n",
				"fuel/fuel.c":    "#include <fuel.h>\n\nint reach(int litres) { return litres * 14; }\n",
				"route/route.c":  "#include \"fuel.h\"\n\nint longest(void) { return reach(40); }\n",
			}},
		},
		"C++ with a database": {
			File: "route.cpp", Old: "reach(40)", New: "reach(\"far\")", Symbol: "reach", NewName: "span",
			Dependent: drivertest.Breakage{File: "api/tank.hpp", Old: "struct Tank", New: "class Tank", Broken: "route.cpp"},
			Setup: drivertest.Setup{Files: map[string]string{
				"api/tank.hpp": "#pragma once\nstruct Tank {\n  int reach(int litres) const;\n};\n",
				"tank.cpp":     "#include <tank.hpp>\n\nint Tank::reach(int litres) const { return litres * 14; }\n",
				"route.cpp":    "#include <tank.hpp>\n\nint longest(Tank t) { return t.reach(40); }\n",
				"build/compile_commands.json": `[{"directory": ".", "file": "../tank.cpp", "command": "c++ -I../api -c ../tank.cpp"},
					{"directory": ".", "file": "../route.cpp", "arguments": ["c++", "-I", "../api", "-c", "../route.cpp"]}]`,
			}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			suite.Language, suite.Drivers = "clangd", []string{driver}
			drivertest.Run(t, suite)
		})
	}
}

func TestScripts(t *testing.T) {
	t.Parallel()
	needClangd(t)
	testrig.Scripts(t, "clangd", driver)
}
