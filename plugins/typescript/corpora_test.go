package typescript_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func inProject(extensions ...string) func(rel string) bool {
	return func(rel string) bool {
		return slices.Contains(extensions, filepath.Ext(rel)) && !strings.Contains(rel, "node_modules/") && !strings.Contains(rel, "dist/")
	}
}

// What the app has besides Vite's template: data, an alias, a barrel, and a file that the bundler's configuration shares.
var viteApp = map[string]string{
	"package.json": `{"private": true, "type": "module", "devDependencies": {
		"@types/node": "22.15.3", "@types/react": "19.1.13", "@types/react-dom": "19.1.9", "vite": "6.3.5"}}`,
	"vite.config.ts":  "import { defineConfig } from 'vite'\nimport { port } from './src/port.ts'\n\nexport default defineConfig({ server: { port: port(0) } })\n",
	"src/port.ts":     "export function port(offset: number): number {\n  return Math.abs(3000 + offset)\n}\n",
	"src/limits.json": `{"seats": 9}`,
	"src/fleet/van.ts": `import limits from '../limits.json'

export interface Van {
  name: string
  seats: number
}

/**
 * Returns an empty van.
 */
export function newVan(name: string): Van {
  return { name, seats: Math.abs(limits.seats) }
}
`,
	"src/fleet/depot.ts": `import { newVan } from './van'

export class Depot {
  vans = [newVan('first')]
  count() {
    return this.vans.length
  }
}
`,
	"src/fleet/index.ts": "export * from './van'\nexport { Depot } from './depot'\n",
	"src/Fleet.tsx": `import * as fleet from '@/fleet'

const spare: fleet.Van = { name: 'spare', seats: 2 }
const mock: fleet.Depot = { vans: [spare], count: () => 1 }

export function Fleet(props: { title: string }) {
  return <p>It's {props.title}: {new fleet.Depot().vans[0].seats * mock.count()}, isn't it?</p>
}
`,
	"src/Page.tsx": "import App from './App.tsx'\nimport { Fleet } from './Fleet'\n\nexport const page = <><App /><Fleet title=\"vans\" /></>\n",
}

func TestAccuracyViteApp(t *testing.T) {
	measure(t, "a Vite app", testrig.Corpus{
		Driver: driver, Source: inProject(".ts", ".tsx"), Mutations: mutations, Declaration: declaration, IsSyntaxError: isSyntaxError,
		Install: func(t testing.TB, to string) {
			testrig.Must(t, os.CopyFS(to, os.DirFS(filepath.Join(release(t, "create-vite", "7.1.2"), "template-react-ts"))))
			write(t, to, viteApp)
			write(t, to, rewrite("tsconfig.app.json", `"strict"`, `"paths": {"@/*": ["./src/*"]}, "strict"`)(nil, to))
			npm(t, to, "install", "--ignore-scripts", "--no-audit", "--omit=optional")
		},
		Judge: func(t testing.TB, root string) []drivertest.Place { return compile(t, root, "--build", "--force") },
		Reconfigurations: map[string]reconfiguration{
			"edit imported data":  rewrite("src/limits.json", "seats", "places"),
			"change an alias":     rewrite("tsconfig.app.json", `"@/*"`, `"~/*"`),
			"drop a library":      rewrite("tsconfig.app.json", `, "DOM", "DOM.Iterable"`, ""),
			"use the page's port": rewrite("src/port.ts", "3000", "Number(window.location.port)"),
		},
	})
}

// Three packages of TanStack Query, each built on those before it.
var queryPackages = []string{"query-core", "query-persist-client-core", "query-sync-storage-persister"}

func layQuery(version string) func(testing.TB, string) {
	return func(t testing.TB, to string) {
		write(t, to, map[string]string{
			"package.json": `{"private": true}`, "pnpm-workspace.yaml": "packages: [packages/*]\n",
			"config/base.json": `{"compilerOptions": {"strict": true, "declaration": true, "types": [],
				"target": "es2022", "module": "preserve", "lib": ["es2022", "dom"]}}`,
			"config/process.d.ts": "declare const process: { env: Record<string, string> };\n",
		})
		var dependencies []string
		for _, name := range queryPackages {
			dir := filepath.Join(to, "packages", name)
			testrig.Must(t, os.CopyFS(filepath.Join(dir, "src"), os.DirFS(filepath.Join(release(t, "@tanstack/"+name, version), "src"))))
			testrig.Must(t, os.RemoveAll(filepath.Join(dir, "src", "__tests__")))
			write(t, dir, map[string]string{
				"package.json": fmt.Sprintf(`{"name": "@tanstack/%s", "version": "1.0.0", "exports": {".": {"types": "./dist/index.d.ts", "default": "./dist/index.js"}},
					"dependencies": {%s}}`, name, strings.Join(dependencies, ", ")),
				"tsconfig.json": `{"extends": "../../config/base.json", "compilerOptions": {"rootDir": "src", "outDir": "dist"}, "include": ["src", "../../config"]}`,
			})
			dependencies = append(dependencies, fmt.Sprintf(`"@tanstack/%s": "workspace:*"`, name))
		}
	}
}

func TestAccuracyWorkspace(t *testing.T) {
	isSource := inProject(".ts")
	measure(t, "a pnpm workspace", testrig.Corpus{
		Driver: driver, Mutations: mutations, Declaration: declaration, IsSyntaxError: isSyntaxError, Upgrade: layQuery("5.80.7"),
		Source: func(rel string) bool { return isSource(rel) && strings.HasPrefix(rel, "packages/") },
		Install: func(t testing.TB, to string) {
			layQuery("5.62.0")(t, to)
			judge(t, to, "node", filepath.Join(release(t, "pnpm", "9.15.9"), "bin", "pnpm.cjs"), "install", "--offline", "--store-dir", t.TempDir())
		},
		// It builds the packages in order, and leaves them unbuilt for the driver.
		Judge: func(t testing.TB, root string) (found []drivertest.Place) {
			for _, name := range queryPackages {
				defer os.RemoveAll(filepath.Join(root, "packages", name, "dist"))
				found = append(found, compile(t, root, "--project", "packages/"+name, "--skipLibCheck")...)
			}
			return found
		},
		Reconfigurations: map[string]reconfiguration{
			"tighten the base":   rewrite("config/base.json", `"strict": true`, `"strict": true, "noPropertyAccessFromIndexSignature": true`),
			"move an entry":      rewrite("packages/query-core/package.json", `{".":`, `{"./core":`),
			"release a package":  rewrite("packages/query-core/package.json", "1.0.0", "1.0.1"),
			"change a signature": rewrite("packages/query-core/src/hydration.ts", "export function hydrate(", "export function hydrate(extra: symbol,"),
		},
	})
}

func TestAccuracyCommonJS(t *testing.T) {
	lay := func(version string) func(testing.TB, string) {
		return func(t testing.TB, to string) { testrig.Must(t, os.CopyFS(to, os.DirFS(release(t, "semver", version)))) }
	}
	edits := map[string]testrig.Mutation{
		"remove an export":   testrig.Replace(`(?m)^(module\.exports = \{\n(?:  \w+,\n)*?)  \w+,\n`, "$1"),
		"rename an export":   testrig.Replace(`(?m)^const (\w+) = exports\.\w+`, "const $1 = exports.renamed"),
		"add an export":      testrig.Replace(`(?m)^module\.exports = \{\n`, "$0  added: 1,\n"),
		"misspell a module":  testrig.Replace(`require\('(\.[\w./-]*/)`, "require('${1}no"),
		"remove an import":   testrig.Replace(`(?m)^const \w+ = require\(.*\n`, ""),
		"misspell a name":    testrig.Replace(`(?m)^( +return )([a-z]\w+\()`, "${1}no$2"),
		"change a type":      testrig.Replace(`(?m)^( +)let (\w+) = (?:0|true|false|null)$`, "$0\n$1$2 = 'text'"),
		"change a signature": testrig.Replace(`(?m)^(const \w+ = \()(\w)`, "${1}extra, $2"),
		"add a syntax error": mutations["add a syntax error"],
	}
	script, err := filepath.Abs(filepath.Join("..", "..", "testdata", "typescript", "load.cjs"))
	testrig.Must(t, err)
	measure(t, "a CommonJS package", testrig.Corpus{
		Driver: driver, Install: lay("7.6.1"), Upgrade: lay("7.7.2"), Source: inProject(".js"), Mutations: edits,
		Declaration: regexp.MustCompile(`(?m)^(?:const|class) ([A-Za-z]\w{3,})\b`),
		Judge: func(t testing.TB, root string) []drivertest.Place {
			return judge(t, root, "node", script, testrig.Tools("npm/node_modules/eslint"))
		},
		// A module that does not load has no exports to look at.
		IsSyntaxError: func(p drivertest.Place) bool { return strings.HasPrefix(p.Message, "Parsing error") },
		Untyped:       true,
	})
}
