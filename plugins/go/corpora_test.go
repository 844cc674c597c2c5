package golang_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// grpc is our own dependency, so it is in the module cache.
var grpc = corpus(testrig.Corpus{
	Name: "go, grpc-go", Install: installGRPC, Judge: compile,
	Source: func(rel string) bool { return isSource(rel) && !notForGRPC.MatchString(rel) },
})

var notForGRPC = regexp.MustCompile(`testdata|\.pb\.go$|_(test|windows|unix|nonunix|linux|nonlinux|other)\.go$`)

// fsnotify has files for each system, and is judged for all that it has files for.
var fsnotify = corpus(testrig.Corpus{
	Name: "go, fsnotify for each system", Source: isSource,
	Install: func(t testing.TB, to string) {
		installDebian(t, to, "golang-github-fsnotify-fsnotify-dev", "github.com/fsnotify/fsnotify")
		removeFiles(t, to, `_test\.go$|^internal/|^cmd/`) // its command does not build for aix
		requireOurs(t, to, "github.com/fsnotify/fsnotify", "golang.org/x/sys")
	},
	Judge: func(t testing.TB, root string) (found []drivertest.Place) {
		for _, port := range []string{"linux/amd64", "darwin/arm64", "windows/amd64", "freebsd/amd64", "solaris/amd64", "aix/ppc64"} {
			system, arch, _ := strings.Cut(port, "/")
			for _, place := range compileSome(t, root, []string{"GOOS=" + system, "GOARCH=" + arch}, "./...") {
				if !slices.Contains(found, place) {
					found = append(found, place)
				}
			}
		}
		return found
	},
})

// xmod goes from Debian's release of golang.org/x/mod to the one that we depend on.
var xmod = corpus(testrig.Corpus{
	Name: "go, x/mod and its upgrade", Source: isSource, Judge: compile, Tests: goTest,
	Install: func(t testing.TB, to string) {
		installDebian(t, to, "golang-golang-x-mod-dev", "golang.org/x/mod")
		removeFiles(t, to, needsTools)
		requireOurs(t, to, "golang.org/x/mod")
	},
	Upgrade: func(t testing.TB, to string) {
		installOurs(t, to, "golang.org/x/mod")
		removeFiles(t, to, needsTools)
	},
})

// goTest returns how many tests pass.
func goTest(_ testing.TB, root string) int {
	cmd := exec.Command("go", "test", "-v", "-short", "-vet=off", "./...")
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOPROXY=off")
	out, _ := cmd.CombinedOutput()
	return strings.Count(string(out), "--- PASS")
}

const needsTools = `^zip/zip_test\.go$`

func isSource(rel string) bool { return path.Ext(rel) == ".go" }

// corpus adds what all Go corpora share.
func corpus(c testrig.Corpus) testrig.Corpus {
	c.Driver, c.Mutations, c.Reconfigurations = driver, mutations, reconfigurations
	c.Declaration = regexp.MustCompile(`(?m)^(?:func|type) ([A-Za-z]\w{3,})\b`)
	c.IsSyntaxError = func(p drivertest.Place) bool { return strings.HasPrefix(p.Message, "syntax error") }
	return c
}

var mutations = map[string]testrig.Mutation{
	"change a signature":   testrig.Replace(`(?m)^(func [A-Z]\w*\()(\w+ )`, "${1}extra int, $2"),
	"change a method":      testrig.Replace(`(?m)^(func \(\w+ \*?\w+\) \w+\()(\)|\w+ )`, "${1}extra int, $2"),
	"remove an export":     testrig.Replace(`(?m)^(func|type) ([A-Z]\w*)`, "$1 hidden$2"),
	"remove a field":       testrig.Replace(`(?m)^\t[A-Z]\w* +[\w.*\[\]]+\n`, ""),
	"add a field":          testrig.Replace(`(?m)^type \w+ struct \{\n`, "$0\tadded []int\n"),
	"widen an interface":   testrig.Replace(`(?m)^type \w+ interface \{\n`, "$0\tAdded()\n"),
	"add a method":         testrig.Replace(`(?m)^type (\w+) struct \{\n(?:(?:\t.*)?\n)*?\}\n`, "$0\nfunc ($1) Close(int) {}\n"),
	"add an export":        testrig.Replace(`(?m)^\}\n\z`, "$0\nfunc Added() {}\n"),
	"change a return type": testrig.Replace(`(?m)^(func .*\)) (?:error|string|bool) \{$`, "$1 []int {"),
	"change an inferred type": testrig.Replace(
		`(?m)^((?:var |\t)\w+ += )(?:errors\.New|regexp\.MustCompile|fmt\.Errorf)\(.*\)$`, "${1}1"),
	"edit a body":        testrig.Replace(`(?m)^func .*\{\n`, "$0\t_ = 1\n"),
	"break a body":       testrig.Replace(`(?m)^func .*\{\n`, "$0\t_ = missing\n"),
	"add a syntax error": testrig.Replace(`(?m)^(\t+return .*\w\))$`, "$1)"),
	"move a block":       testrig.MoveToEnd(`(?m)^func .*\{\n(?:(?:\t.*)?\n)+?\}\n`),
	"change a comment":   testrig.Replace(`(?m)^// ([A-Z]\w+ [a-z].*)\n(func|type) `, "// $1\n// Reworded.\n$2 "),
	"add a file": func(random *rand.Rand, rel, content string) map[string]string {
		name := "added"
		if declared := regexp.MustCompile(`(?m)^func ([A-Z]\w*)`).FindStringSubmatch(content); declared != nil && random.IntN(2) == 0 {
			name = declared[1]
		}
		clause := regexp.MustCompile(`(?m)^package \w+`).FindString(content)
		return map[string]string{path.Join(path.Dir(rel), "zz_added.go"): clause + "\n\nfunc " + name + "() {}\n"}
	},
}

var reconfigurations = map[string]func(*rand.Rand, string) map[string]string{
	"comment go.mod":    editGoMod(testrig.Replace(`\A`, "// A remark.\n")),
	"rename the module": editGoMod(testrig.Replace(`(?m)^module \S+`, "${0}2")),
}

func editGoMod(mutate testrig.Mutation) func(*rand.Rand, string) map[string]string {
	return func(random *rand.Rand, root string) map[string]string {
		content, _ := os.ReadFile(filepath.Join(root, "go.mod"))
		return mutate(random, "go.mod", string(content))
	}
}

func goCommand(t testing.TB, dir string, env []string, args ...string) string {
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

func installOurs(t testing.TB, to, module string) {
	drivertest.Need(t, "gopls", "run `make test`")
	testrig.Must(t, os.CopyFS(to, os.DirFS(goCommand(t, "", nil, "list", "-m", "-f", "{{.Dir}}", module))))
}

func installGRPC(t testing.TB, to string) {
	installOurs(t, to, "google.golang.org/grpc")
	goCommand(t, to, nil, "mod", "download")
}

func installDebian(t testing.TB, to, debianPackage, module string) {
	drivertest.Need(t, "gopls", "run `make test`")
	if err := os.CopyFS(to, os.DirFS(filepath.Join("/usr/share/gocode/src", module))); err != nil {
		t.Fatalf("%v; run apt-get install %s", err, debianPackage)
	}
}

func removeFiles(t testing.TB, root, pattern string) {
	unwanted := regexp.MustCompile(pattern)
	testrig.Must(t, fs.WalkDir(os.DirFS(root), ".", func(rel string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && unwanted.MatchString(rel) {
			return os.Remove(filepath.Join(root, rel))
		}
		return err
	}))
}

// requireOurs gives a module a go.mod with the versions that we depend on, which are in the module cache.
func requireOurs(t testing.TB, root, module string, dependencies ...string) {
	goMod := fmt.Sprintf("module %s\n\ngo %s\n", module, goCommand(t, "", nil, "list", "-m", "-f", "{{.GoVersion}}"))
	for _, dependency := range dependencies {
		goMod += "\nrequire " + goCommand(t, "", nil, "list", "-m", dependency) + "\n"
	}
	testrig.Must(t, os.WriteFile(filepath.Join(root, "go.mod"), []byte(goMod), 0o644))
	testrig.Must(t, os.WriteFile(filepath.Join(root, "go.sum"), []byte(testrig.Read(t, "../../go.sum")), 0o644))
}

// compile compiles every package and its tests, and links nothing.
func compile(t testing.TB, root string) []drivertest.Place { return compileSome(t, root, nil, "./...") }

// compileSome lists every error. The compiler leaves out the users of a package that fails, so go/types is asked for those.
func compileSome(t testing.TB, root string, env []string, patterns ...string) []drivertest.Place {
	compiled := runCompiler(t, root, env, patterns...)
	if len(compiled) == 0 || slices.ContainsFunc(compiled, func(p drivertest.Place) bool { return strings.HasPrefix(p.Message, "syntax error") }) {
		return compiled
	}
	typed := checkTypes(t, root, env, patterns...)
	compiled = slices.DeleteFunc(compiled, func(c drivertest.Place) bool {
		return slices.ContainsFunc(typed, func(p drivertest.Place) bool { return p.Path == c.Path })
	})
	return append(typed, compiled...)
}

func checkTypes(t testing.TB, root string, env []string, patterns ...string) (found []drivertest.Place) {
	config := &packages.Config{Mode: packages.LoadSyntax, Dir: root, Tests: true, Env: slices.Concat(os.Environ(), env, []string{"GOPROXY=off"})}
	loaded, err := packages.Load(config, patterns...)
	testrig.Must(t, err)
	for _, pkg := range loaded {
		for _, e := range pkg.TypeErrors {
			at := e.Fset.Position(e.Pos)
			place := drivertest.Place{Path: strings.TrimPrefix(at.Filename, root+"/"), Line: at.Line, Column: at.Column, Message: e.Msg}
			if !strings.HasPrefix(e.Msg, "\t") && !slices.Contains(found, place) { // a tab marks a note on the error before
				found = append(found, place)
			}
		}
	}
	return found
}

func runCompiler(t testing.TB, root string, env []string, patterns ...string) []drivertest.Place {
	const format = `{{with .Error}}{{.Pos}}: {{.Err}}{{end}}{{range .DepsErrors}}{{if .Pos}}` + "\n" + `{{.Pos}}: {{.Err}}{{end}}{{end}}
{{if and (eq .Name "main") .Match (not .ForTest) .GoFiles}}program {{.Dir}} {{join .GoFiles " "}}{{end}}`
	flags := []string{"list", "-e", "-export", "-test", "-trimpath", "-gcflags=-e -N -l", "-f", format}
	out := goCommand(t, root, append(env, "GOPROXY=off"), append(flags, patterns...)...)
	var found []drivertest.Place
	seen := map[string]bool{}
	for _, m := range regexp.MustCompile(`(?m)^(?:\./)?(\S+\.go):(\d+):\d+: (.*)`).FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2])
		if !seen[m[0]] {
			seen[m[0]], found = true, append(found, drivertest.Place{Path: strings.TrimPrefix(m[1], root+"/"), Line: line, Message: m[3]})
		}
	}
	// The import of a package that has only tests left fails with no place, so find its importers.
	for _, m := range regexp.MustCompile(`no non-test Go files in (\S+)`).FindAllStringSubmatch(out, -1) {
		importPath := goCommand(t, root, nil, "list", "-m") + strings.TrimPrefix(m[1], root)
		for _, rel := range (testrig.Corpus{Source: isSource}).Sources(root) {
			if strings.Contains(testrig.Read(t, path.Join(root, rel)), strconv.Quote(importPath)+"\n") {
				found = append(found, drivertest.Place{Path: rel, Message: m[0]})
			}
		}
	}
	// This is what the linker would add.
	for _, m := range regexp.MustCompile(`(?m)^program (\S+) (.*)`).FindAllStringSubmatch(out, -1) {
		files := strings.Fields(m[2])
		hasMain := func(name string) bool {
			return strings.Contains(testrig.Read(t, path.Join(m[1], name)), "\nfunc main(")
		}
		if !slices.ContainsFunc(files, hasMain) {
			found = append(found, drivertest.Place{Path: strings.TrimPrefix(path.Join(m[1], files[0]), root+"/"), Message: "no main"})
		}
	}
	return found
}
