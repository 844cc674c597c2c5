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
