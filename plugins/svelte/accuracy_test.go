package svelte_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const tsconfig = `{"extends": "./.svelte-kit/tsconfig.json", "compilerOptions": {"strict": true, "skipLibCheck": true}}`

// What the demo has besides its template: configuration, and components that share a script and pass properties.
var added = map[string]string{
	"package.json":     `{"private": true, "type": "module"}`,
	".gitignore":       "node_modules\n.svelte-kit\n",
	"tsconfig.json":    tsconfig,
	"svelte.config.js": "export default { kit: {} };\n",
	"vite.config.ts":   "import { sveltekit } from '@sveltejs/kit/vite';\n\nexport default { plugins: [sveltekit()] };\n",
	"src/confetti.d.ts": "declare module '@neoconfetti/svelte' {\n" +
		"\texport const confetti: import('svelte/action').Action<HTMLElement, object>;\n}\n",
	"src/lib/score.ts": "export function points(guesses: number) {\n\treturn Math.max(0, 7 - guesses);\n}\n",
	"src/lib/index.ts": "export { points } from './score';\nexport { default as Score } from './Score.svelte';\n",
	"src/lib/Score.svelte": "<script lang=\"ts\">\n\timport { points } from './score';\n\n" +
		"\tlet { guesses }: { guesses: number } = $props();\n</script>\n\n<p>{points(guesses).toFixed(1)}</p>\n",
	"src/routes/scores/+page.svelte": "<script lang=\"ts\">\n\timport { points, Score } from '$lib';\n</script>\n\n<Score guesses={points(3)} />\n",
}

// The demo is the app that `sv create` offers.
var demo = testrig.Corpus{
	Name: "svelte, SvelteKit's demo", Driver: driver, Beside: []string{typescriptDriver}, Install: layDemo, Judge: svelteCheck,
	Source: func(rel string) bool {
		isSource := filepath.Ext(rel) == ".svelte" || filepath.Ext(rel) == ".ts" && !strings.HasSuffix(rel, ".d.ts")
		return isSource && strings.HasPrefix(rel, "src/")
	},
	Mutations: map[string]testrig.Mutation{
		"change a signature":      testrig.Replace(`(?m)^(\t*(?:export )?(?:function \w+|enter|constructor)\()(\w)`, "${1}extra: symbol, $2"),
		"change an inferred type": testrig.Replace(`return (Math\..*);`, "return String($1);"),
		"rename loaded data":      testrig.Replace(`(?m)^(\t\t)(\w+)(: game\.)`, "$1${2}Renamed$3"),
		"require a property":      testrig.Replace(`<script lang="ts">\n((?:\timport .*\n)+\n\t(?:const count|let \{ guesses))`, "<script lang=\"ts\">\n\texport let extra: number;\n$1"),
		"retype a property":       testrig.Replace(`\{ guesses: number \}`, "{ guesses: boolean }"),
		"remove an import":        testrig.Replace(`(?m)^\t*import [\w{].*\n`, ""),
		"misspell in markup":      testrig.Replace(`=\{([a-z]\w+)\}`, "={no$1}"),
		"leave a block open":      testrig.Replace(`\{/(?:if|each)\}`, ""),
		"change markup":           testrig.Replace(`</(?:p|h1)>`, " Reworded.$0"),
		"change a comment":        testrig.Replace(`(?m)^\t*(?://| \*) \w.*`, "$0 Reworded."),
	},
	Reconfigurations: map[string]func(*rand.Rand, string) map[string]string{
		"tighten the options": func(random *rand.Rand, _ string) map[string]string {
			return testrig.Replace(`"strict": true`, `$0, "noUncheckedIndexedAccess": true`)(random, "tsconfig.json", tsconfig)
		},
	},
	Declaration: regexp.MustCompile(`(?m)^\t(?:function|let|const|import \{) ([a-z]\w{3,})\b`),
}

func layDemo(t testing.TB, to string) {
	need(t, "svelteserver")
	template := filepath.Join(modules, "sv", "dist", "templates", "demo")
	testrig.Must(t, os.CopyFS(to, os.DirFS(filepath.Join(template, "assets"))))
	var files []struct{ Name, Contents string }
	testrig.Must(t, json.Unmarshal([]byte(testrig.Read(t, filepath.Join(template, "files.types=typescript.json"))), &files))
	write := func(rel, text string) {
		testrig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(to, rel)), 0o755))
		testrig.Must(t, os.WriteFile(filepath.Join(to, rel), []byte(text), 0o644))
	}
	for _, file := range files {
		write(file.Name, file.Contents)
	}
	for rel, text := range added {
		write(rel, text)
	}
	testrig.Must(t, os.Symlink(modules, filepath.Join(to, "node_modules")))
	if out, err := run(t, to, "svelte-kit", "sync"); err != nil {
		t.Fatal(out, err)
	}
}

func run(t testing.TB, dir, program string, args ...string) (string, error) {
	cmd := exec.Command(need(t, program), args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return string(out), err
}

var checkError = regexp.MustCompile(`(?m)^\d+ ERROR "([^"]+)" (\d+):\d+ (.*)`)

// svelteCheck judges a copy, so that the driver is left with generated files that are out of date, as it is in use.
func svelteCheck(t testing.TB, root string) (found []drivertest.Place) {
	dir := t.TempDir()
	testrig.Must(t, os.CopyFS(dir, os.DirFS(root)))
	if out, err := run(t, dir, "svelte-kit", "sync"); err != nil {
		t.Fatal(out, err)
	}
	out, err := run(t, dir, "svelte-check", "--output", "machine", "--tsconfig", "tsconfig.json")
	for _, m := range checkError.FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2])
		found = append(found, drivertest.Place{Path: filepath.ToSlash(m[1]), Line: line, Message: m[3]})
	}
	if err != nil && len(found) == 0 {
		t.Fatal(out, err)
	}
	return found
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, demo) }
