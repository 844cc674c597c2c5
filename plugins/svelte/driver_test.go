package svelte_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const (
	driver           = "./cmd/houston-lsp-driver-svelte"
	typescriptDriver = "../typescript/cmd/houston-lsp-driver-typescript"
	hint             = "run `make test`"
)

// modules holds Svelte, SvelteKit, Vite, the server and svelte-check.
var modules = testrig.Tools("svelte/node_modules")

func need(t testing.TB, program string) string {
	return drivertest.Need(t, filepath.Join(modules, ".bin", program), hint)
}

func TestConformance(t *testing.T) {
	need(t, "svelteserver")
	above, err := filepath.EvalSymlinks(t.TempDir())
	testrig.Must(t, err)
	root := filepath.Join(above, "a project+é")
	testrig.Must(t, os.Mkdir(root, 0o755))
	testrig.Must(t, os.Symlink(modules, filepath.Join(above, "node_modules")))
	drivertest.Run(t, drivertest.Suite{
		Setup: drivertest.Setup{Drivers: []string{driver}, Root: root, Files: map[string]string{
			"tsconfig.json": `{"compilerOptions": {"strict": true, "module": "preserve", "target": "es2022", "types": []}}`,
			"Fuel.svelte":   "<script lang=\"ts\" module>\nexport function range(litres: number) { return litres * 14; }\n</script>\n",
			"Route.svelte":  "<script lang=\"ts\">\nimport { range } from './Fuel.svelte';\n</script>\n\n<p>{range(40)} km</p>\n",
		}},
		Language: "svelte", File: "Route.svelte", Old: "range(40)", New: "range(true)", Symbol: "range", NewName: "reach",
		Dependent: drivertest.Breakage{File: "Fuel.svelte", Old: "(litres: number", New: "(litres: number, load: number", Broken: "Route.svelte"},
	})
}

func TestScripts(t *testing.T) {
	need(t, "svelteserver")
	testrig.Scripts(t, "svelte", driver, typescriptDriver)
}
