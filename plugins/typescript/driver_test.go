package typescript_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const (
	driver = "./cmd/houston-lsp-driver-typescript"
	hint   = "run `make test`"
)

var servers = []string{"typescript-language-server", "vtsls", "tsc"}

// only leaves one of the servers on PATH, and returns its path.
func only(t testing.TB, server string) string {
	program := server
	if server == "tsc" {
		program = testrig.Tools("ts7/node_modules/.bin/tsc")
	}
	bin := t.TempDir()
	for _, program := range []string{program, "node"} {
		if err := os.Symlink(drivertest.Need(t, program, hint), filepath.Join(bin, filepath.Base(program))); err != nil {
			t.Fatal(err)
		}
	}
	others := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool {
		return slices.ContainsFunc(servers, func(name string) bool {
			_, err := exec.LookPath(filepath.Join(dir, name))
			return err == nil
		})
	})
	t.Setenv("PATH", strings.Join(append([]string{bin}, others...), string(filepath.ListSeparator)))
	return filepath.Join(bin, server)
}

func TestConformance(t *testing.T) {
	for _, server := range servers {
		t.Run(server, func(t *testing.T) {
			only(t, server)
			drivertest.Run(t, drivertest.Suite{
				Setup: drivertest.Setup{Drivers: []string{driver}, Files: map[string]string{
					"tsconfig.json": `{"compilerOptions": {"strict": true, "lib": ["es5"]}}`,
					"fuel.ts":       "export function range(litres: number): number { return litres * 14; }\n",
					"route.ts":      "import { range } from './fuel';\n\nexport const longest = range(40);\n",
				}},
				Language: "typescript", File: "route.ts", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
				Dependent: drivertest.Breakage{File: "fuel.ts", Old: "(litres: number", New: "(litres: number, load: number", Broken: "route.ts"},
			})
		})
	}
}

// withModules returns a project's folder that has the packages of one of the test tools.
func withModules(t *testing.T, tool, program string) string {
	drivertest.Need(t, testrig.Tools(tool+"/node_modules/.bin/"+program), hint)
	root, err := filepath.EvalSymlinks(t.TempDir())
	testrig.Must(t, err)
	testrig.Must(t, os.Symlink(testrig.Tools(tool+"/node_modules"), filepath.Join(root, "node_modules")))
	return root
}

func TestVueConformance(t *testing.T) {
	drivertest.Need(t, servers[0], hint)
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Root: withModules(t, "vue", "vue-tsc"), Files: map[string]string{
			"tsconfig.json": `{"compilerOptions": {"strict": true, "module": "preserve", "target": "es2022", "types": []}, "include": ["*.ts", "*.vue"]}`,
			"fuel.ts":       "export function range(litres: number): number { return litres * 14; }\n",
			"Route.vue":     "<script setup lang=\"ts\">\nimport { range } from './fuel';\n</script>\n\n<template>\n  <p>{{ range(40) }}</p>\n</template>\n",
		}},
		Language: "typescript", File: "Route.vue", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
		Dependent: drivertest.Breakage{File: "fuel.ts", Old: "(litres: number", New: "(litres: number, load: number", Broken: "Route.vue"},
	})
}

func TestDenoConformance(t *testing.T) {
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Root: withModules(t, "deno", "deno"), Files: map[string]string{
			"deno.json": "{}",
			"fuel.ts":   "export function range(litres: number): number { return litres * 14; }\n",
			"route.ts":  "import { range } from './fuel.ts';\n\nexport const longest = range(40) + Deno.pid;\n",
		}},
		Language: "typescript", File: "route.ts", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
		Dependent: drivertest.Breakage{File: "fuel.ts", Old: "(litres: number", New: "(litres: number, load: number", Broken: "route.ts"},
	})
}

func TestEveryServer(t *testing.T) {
	for _, server := range servers {
		t.Run(server, func(t *testing.T) {
			only(t, server)
			testrig.Scripts(t, "typescript/every-server", driver)
		})
	}
}

func TestVue(t *testing.T) {
	for _, server := range servers[:2] {
		t.Run(server, func(t *testing.T) {
			only(t, server)
			testrig.Scripts(t, "typescript/vue", driver)
		})
	}
}

func TestScripts(t *testing.T) { testrig.Scripts(t, "typescript", driver) }
