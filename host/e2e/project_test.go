//go:build linux

package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const checkout = "../.."

func tool(t testing.TB, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%q: %v\n%s", args, err, out)
	}
	return string(out)
}

func contentOf(t testing.TB, rel string) string {
	content, err := os.ReadFile(filepath.Join(checkout, rel))
	must(t, err)
	return string(content)
}

func TestImportRules(t *testing.T) {
	t.Parallel()
	listing := tool(t, checkout, nil, "go", "list", "-f", `{{.ImportPath}} {{.Imports}} {{.TestImports}} {{.XTestImports}}`, "./...")
	for line := range strings.Lines(listing) {
		name, imports, _ := strings.Cut(strings.TrimPrefix(line, module+"/"), " ")
		top, _, _ := strings.Cut(name, "/")
		for _, forbidden := range map[string][]string{"sdk": {"host", "plugins"}, "plugins": {"host"}, "host": {"plugins"}}[top] {
			if strings.Contains(imports, module+"/"+forbidden) {
				t.Errorf("%s imports %s", name, forbidden)
			}
		}
	}
	if drivers := tool(t, checkout, nil, "go", "list", "-deps", "./plugins/.../cmd/..."); strings.Contains(drivers, module+"/plugins/internal") {
		t.Error("a built-in driver imports what a third party's can't")
	}
	for _, api := range []string{"./host", "./sdk", "./sdk/drivertest", "./sdk/reach"} {
		declarations := regexp.MustCompile(`(?m)^    .*|//.*`).ReplaceAllString(tool(t, checkout, nil, "go", "doc", "-all", api), "")
		if wire := regexp.MustCompile(`\b(driverpb|grpc|protocol|jsonrpc2|uri|mcp|plugin)\.[A-Z]\w*`).FindString(declarations); wire != "" {
			t.Errorf("the API of %s has %s", api, wire)
		}
	}
}

func TestTheHostKnowsNoLanguage(t *testing.T) {
	t.Parallel()
	language := regexp.MustCompile(`(?i)"[^"\n]*(\b(gopls|pyright|tsserver|typescript|python|rust|cargo check|clangd|node_modules|go\.mod)\b|\.(go|py|rs|ts|js|c|h)")`)
	files := strings.Fields(tool(t, checkout, nil, "go", "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}} {{end}}`, "./host/..."))
	for _, file := range files {
		if strings.HasSuffix(file, "/mention/habits.go") { // it says why
			continue
		}
		content, _ := os.ReadFile(file)
		content = bytes.ReplaceAll(content, []byte("houston-lsp.ts"), nil) // the name of our plugin for opencode
		for line := range strings.Lines(string(content)) {
			if code, _, _ := strings.Cut(line, "// "); language.MatchString(code) {
				t.Errorf("%s: %s", file, line)
			}
		}
	}
	if len(files) < 20 {
		t.Errorf("only %d files were read", len(files))
	}
}

// outsideModule returns the files of an example driver, as a module of its own beside the project.
func outsideModule(t *testing.T, example, name string) map[string]string {
	clone, err := filepath.Abs(checkout)
	must(t, err)
	dir := "../houston-lsp-driver-" + name + "/"
	return map[string]string{
		dir + "main.go": contentOf(t, example+"/main.go"), dir + "main_test.go": contentOf(t, example+"/main_test.go"),
		dir + "go.sum": contentOf(t, "go.sum"),
		// Our own requirements stand in for `go mod tidy`, which would need the network.
		dir + "go.mod": strings.Replace(contentOf(t, "go.mod"), module, "example.com/driver", 1) +
			"\nrequire " + module + " v0.0.0\n\nreplace " + module + ` => "` + clone + "\"\n",
	}
}

func TestADriverWithPruningAndACheck(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "lua-language-server", "run `make test`")
	if !strings.Contains(contentOf(t, "docs/writing-a-driver.md"), contentOf(t, "testdata/example-lua/main.go")) {
		t.Error("the manual's example differs from testdata/example-lua")
	}
	w := newWorld(t, outsideModule(t, "testdata/example-lua", "lua"))
	wantText(t, tool(t, w.path("../houston-lsp-driver-lua"), nil, "go", "test", "-v", "."), "--- PASS: TestDriver")
}

func TestAThirdPartyDriver(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "yaml-language-server", "run `make test`")
	source, test := contentOf(t, "testdata/example-driver/main.go"), contentOf(t, "testdata/example-driver/main_test.go")
	_, testBody, _ := strings.Cut(test, "\n)\n\n")
	if manual := contentOf(t, "docs/writing-a-driver.md"); !strings.Contains(manual, source) || !strings.Contains(manual, testBody) {
		t.Error("the manual's example differs from testdata/example-driver")
	}
	w := newWorld(t, outsideModule(t, "testdata/example-driver", "yaml"))
	w.write(map[string]string{"a.yaml": "name: a\nname: b\n", "a.go": "package a\n"})
	dir, plugins := w.path("../houston-lsp-driver-yaml"), filepath.Join(w.dir, "config/houston-lsp/plugins")
	wantText(t, tool(t, dir, nil, "go", "test", "-v", "."), "--- PASS: TestDriver/break_and_fix")
	tool(t, dir, nil, "go", "build", "-o", plugins+"/houston-lsp-driver-yaml", ".")
	w.expect(1, "a.yaml:2:1 error", "check", "a.yaml", "--before", os.DevNull)

	w.replace("../houston-lsp-driver-yaml/main.go", `"yaml",`, `"go",`)
	tool(t, dir, nil, "go", "build", "-o", plugins+"/houston-lsp-driver-yaml", ".")
	w.expect(1, "a.yaml:2:1 error", "check", "a.yaml", "--before", os.DevNull)
	w.expect(3, "no server covers a.go", "diagnostics", "a.go")
	w.expect(0, "go is served by "+plugins+"/houston-lsp-driver-yaml, which shadows", "doctor")

	// pluginDirs come before the user's plugin folder.
	w.settings["pluginDirs"] = []string{filepath.Dir(drivertest.Build(t, driverPackage("go")))}
	w.expect(3, "no server covers a.yaml", "diagnostics", "a.yaml")
}

func TestTheTypeScriptClients(t *testing.T) {
	t.Parallel()
	const client = checkout + "/host/client/typescript"
	drivertest.Need(t, client+"/node_modules/.bin/tsc", "run `make test`")
	w := goWorld(t)
	path := "PATH=" + filepath.Dir(program(t)) + string(filepath.ListSeparator) + os.Getenv("PATH")
	out := tool(t, client, append(slices.Clone(w.env), path), "npm", "test")
	wantText(t, out, "a whole turn", "the official MCP client", "pass 11", "fail 0")
}
