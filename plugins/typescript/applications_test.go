package typescript_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// This file has small applications whose own check sees more than the server does.

// application returns the corpus in testdata/applications/NAME.txtar, once its packages are installed and a generator, if any, has run.
func application(name string, generator ...string) testrig.Corpus {
	return testrig.Corpus{
		Name: "typescript, " + name, Driver: driver, Declaration: declaration, IsSyntaxError: isSyntaxError,
		Install: func(t testing.TB, to string) {
			archive, err := txtar.ParseFile(filepath.Join("..", "..", "testdata", "applications", name+".txtar"))
			testrig.Must(t, err)
			files, err := txtar.FS(archive)
			testrig.Must(t, err)
			testrig.Must(t, os.CopyFS(to, files))
			npm(t, to, "install", "--ignore-scripts", "--no-audit", "--legacy-peer-deps", "--prefer-offline")
			judge(t, to, "git", "init", "--quiet") // so that its .gitignore counts
			if generator != nil {
				own(t, to, generator...)
			}
		},
		Mutations: map[string]testrig.Mutation{
			"change a signature": mutations["change a signature"], "remove an export": mutations["remove an export"],
			"add an export": testrig.Replace(`(?m)^export function `, "export const added = 1;\n$0"),
		},
	}
}

var ownError = regexp.MustCompile(`(?m)^(\S+?)[(:](\d+)[,:]\d+(?:\):| -) error (.*)`)

// own runs one of a project's own programs, and returns the errors that it prints.
func own(t testing.TB, root string, args ...string) (found []drivertest.Place) {
	command := exec.Command(filepath.Join(root, "node_modules", ".bin", args[0]), args[1:]...)
	command.Dir, command.Env = root, append(os.Environ(), "NEXT_TELEMETRY_DISABLED=1", "NUXT_TELEMETRY_DISABLED=1")
	out, err := command.CombinedOutput()
	for _, m := range ownError.FindAllStringSubmatch(regexp.MustCompile(`\x1b\[\d+m`).ReplaceAllString(string(out), ""), -1) {
		line, _ := strconv.Atoi(m[2])
		found = append(found, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
	}
	if err != nil && len(found) == 0 {
		t.Fatalf("%v: %s", err, out)
	}
	return found
}

// onCopy runs a generator and a checker on a copy, so that the project keeps the stale output that a user's would have.
func onCopy(generator, checker []string) func(testing.TB, string) []drivertest.Place {
	return func(t testing.TB, root string) []drivertest.Place {
		dir := t.TempDir()
		entries, err := os.ReadDir(root)
		testrig.Must(t, err)
		for _, entry := range entries {
			switch from := filepath.Join(root, entry.Name()); {
			case strings.HasPrefix(entry.Name(), "."):
			case entry.Name() == "node_modules":
				testrig.Must(t, os.Symlink(from, filepath.Join(dir, entry.Name())))
			case entry.IsDir():
				testrig.Must(t, os.CopyFS(filepath.Join(dir, entry.Name()), os.DirFS(from)))
			default:
				write(t, dir, map[string]string{entry.Name(): testrig.Read(t, from)})
			}
		}
		own(t, dir, generator...)
		return own(t, dir, checker...)
	}
}

func below(folder string, extensions ...string) func(string) bool {
	return func(rel string) bool {
		return strings.HasPrefix(rel, folder+"/") && slices.Contains(extensions, filepath.Ext(rel))
	}
}

func TestAccuracyAngular(t *testing.T) {
	c := application("Angular")
	c.Source, c.ErrorsBlock = below("src", ".ts"), true
	c.Judge = func(t testing.TB, root string) []drivertest.Place {
		return own(t, root, "ngc", "-p", "tsconfig.json", "--noEmit")
	}
	c.Mutations["rename a member"] = testrig.Replace(`(?m)^  (seats|vans|title)\b`, "  old$1")
	c.Reconfigurations = map[string]reconfiguration{
		"misspell a binding": rewrite("src/depot.html", "van.name", "van.nmae"),
		"style a template":   rewrite("src/depot.html", "<h1>", `<h1 class="wide">`),
	}
	testrig.Accuracy(t, c)
}

func TestAccuracyNext(t *testing.T) {
	generator := []string{"next", "typegen"}
	c := application("Next", generator...)
	c.Source, c.Judge = below("lib", ".ts"), onCopy(generator, []string{"tsc", "--noEmit", "--pretty", "false"})
	c.Reconfigurations = map[string]reconfiguration{
		"misname a route":     rewrite("app/vans/[plate]/page.tsx", "/vans/[plate]", "/vans/[id]"),
		"misname a parameter": rewrite("app/vans/[plate]/page.tsx", "{ plate }", "{ id: plate }"),
		"reword a page":       rewrite("app/page.tsx", "Vans", "All vans"),
	}
	testrig.Accuracy(t, c)
}

func TestAccuracyNuxt(t *testing.T) {
	generator := []string{"nuxt", "prepare"}
	c := application("Nuxt", generator...)
	c.Source, c.Judge = below("composables", ".ts"), onCopy(generator, []string{"vue-tsc", "--noEmit", "--pretty", "false"})
	c.Mutations["rename a composable"] = testrig.Replace(`function use`, "function take")
	c.Reconfigurations = map[string]reconfiguration{
		"misspell a binding": rewrite("app.vue", "van.name", "van.nmae"),
		"reword a page":      rewrite("app.vue", "Vans", "All vans"),
	}
	testrig.Accuracy(t, c)
}
