package golang_test

import (
	"fmt"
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

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// grpc is our own dependency, so it is in the module cache.
var grpc = testrig.Corpus{
	Name: "go, grpc-go", Driver: driver, Install: installGRPC, Judge: compile,
	Source: func(rel string) bool {
		return strings.HasSuffix(rel, ".go") && !strings.HasSuffix(rel, ".pb.go") && !regexp.MustCompile(`testdata|_(test|windows|unix|nonunix|linux|nonlinux|other)\.go$`).MatchString(rel)
	},
	Mutations: map[string]testrig.Mutation{
		"change a signature":   testrig.Replace(`(?m)^(func [A-Z]\w*\()(\w+ )`, "${1}extra int, $2"),
		"remove an export":     testrig.Replace(`(?m)^(func|type) ([A-Z]\w*)`, "$1 hidden$2"),
		"remove a field":       testrig.Replace(`(?m)^\t[A-Z]\w* +[\w.*\[\]]+\n`, ""),
		"change a return type": testrig.Replace(`(?m)^(func .*\)) (?:error|string|bool) \{$`, "$1 []int {"),
		"add a syntax error":   testrig.Replace(`(?m)^(\t+return .*\w\))$`, "$1)"),
		"move a block":         testrig.MoveToEnd(`(?m)^func .*\{\n(?:(?:\t.*)?\n)+?\}\n`),
		"change a comment":     testrig.Replace(`(?m)^// ([A-Z]\w+ [a-z].*)\n(func|type) `, "// $1\n// Reworded.\n$2 "),
		"add a file": func(random *rand.Rand, rel, content string) map[string]string {
			name := "added"
			if declared := regexp.MustCompile(`(?m)^func ([A-Z]\w*)`).FindStringSubmatch(content); declared != nil && random.IntN(2) == 0 {
				name = declared[1]
			}
			return map[string]string{path.Join(path.Dir(rel), "zz_added.go"): regexp.MustCompile(`(?m)^package \w+`).FindString(content) + "\n\nfunc " + name + "() {}\n"}
		},
	},
	Declaration: regexp.MustCompile(`(?m)^(?:func|type) ([A-Za-z]\w{3,})\b`),
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

func installGRPC(t testing.TB, to string) {
	drivertest.Need(t, "gopls", "run `make test`")
	from, err := goCommand("", "list", "-m", "-f", "{{.Dir}}", "google.golang.org/grpc")
	if err == nil {
		err = os.CopyFS(to, os.DirFS(from))
	}
	if err != nil {
		t.Fatal(from, err)
	}
	if out, err := goCommand(to, "mod", "download"); err != nil {
		t.Fatal(out, err)
	}
}

// compile compiles every package and its tests, and links nothing.
func compile(t testing.TB, root string) []drivertest.Place { return compileSome(t, root, "./...") }

func compileSome(t testing.TB, root string, packages ...string) []drivertest.Place {
	const problems = "{{with .Error}}{{.Pos}}: {{.Err}}{{end}}{{range .DepsErrors}}{{if .Pos}}\n{{.Pos}}: {{.Err}}{{end}}{{end}}"
	out, err := goCommand(root, append([]string{"list", "-e", "-export", "-test", "-trimpath", "-gcflags=-e -N -l", "-f", problems}, packages...)...)
	if err != nil {
		t.Fatal(out, err)
	}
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
		for _, rel := range (testrig.Corpus{Source: func(rel string) bool { return path.Ext(rel) == ".go" }}).Sources(root) {
			if strings.Contains(testrig.Read(t, path.Join(root, rel)), `"google.golang.org/grpc`+strings.TrimPrefix(m[1], root)+`"`+"\n") {
				found = append(found, drivertest.Place{Path: rel, Message: m[0]})
			}
		}
	}
	return found
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, grpc) }

func TestTheAccuracyRunCatchesADriverThatIgnoresDependents(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "gopls", "run `make test`")
	small := grpc
	small.Install = func(t testing.TB, to string) { testrig.Must(t, os.CopyFS(to, os.DirFS("../../testdata/demo"))) }
	small.Source = func(rel string) bool { return rel == "stock/stock.go" }
	small.Mutations = map[string]testrig.Mutation{"change a signature": grpc.Mutations["change a signature"]}
	if score := testrig.Measure(t, small, 1, 0); score.Breaking != 1 || len(score.Faults) > 0 {
		t.Errorf("the real driver scored %+v", score)
	}
	small.Driver = "./testdata/houston-lsp-driver-shortsighted"
	if score := testrig.Measure(t, small, 1, 0); score.Silent != 1 || score.SilentMisses != 1 || len(score.Faults) == 0 {
		t.Errorf("the faulty driver scored %+v", score)
	}
}

func TestOnGRPCTheBrokenCallersAreTheCompilers(t *testing.T) {
	t.Parallel()
	const rel = "internal/idle/idle.go"
	root := grpc.Lay(t)
	p := drivertest.Start(t, drivertest.Setup{Drivers: []string{driver}, Root: root})
	original := testrig.Read(t, filepath.Join(root, rel))
	if report := p.Check(p.Write(map[string]string{rel: "// A remark.\n\n" + original})); report.Status != "clean" || report.Text != "" {
		t.Errorf("a comment: got %s: %s", report.Status, report.Text)
	}

	report := p.Check(p.Write(map[string]string{rel: strings.Replace(original, "func NewManager(", "func NewManager(_ int, ", 1)}))
	lines := func(places []drivertest.Place) (found []string) {
		for _, place := range places {
			found = append(found, fmt.Sprint(place.Path, ":", place.Line))
		}
		slices.Sort(found)
		return found
	}
	got, want := lines(report.Problems), lines(compileSome(t, root, ".", "./internal/idle"))
	if !slices.Equal(got, want) || !strings.HasPrefix(strings.Join(got, " "), "clientconn.go:") {
		t.Errorf("got %q, and the compiler %q", got, want)
	}
}
