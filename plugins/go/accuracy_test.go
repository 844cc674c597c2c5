package golang_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/trial"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// grpc is our own dependency, less the packages whose dependencies we lack.
var grpc = trial.Corpus{
	Name: "go, grpc-go", Driver: driver, Install: installGRPC, Judge: compile,
	Source: func(rel string) bool {
		return strings.HasSuffix(rel, ".go") && !strings.HasSuffix(rel, ".pb.go") && !regexp.MustCompile(`testdata|_(test|windows|unix|nonunix|linux|nonlinux|other)\.go$`).MatchString(rel)
	},
	Mutations: map[string]trial.Mutation{
		"change a signature":   trial.Replace(`(?m)^(func [A-Z]\w*\()(\w+ )`, "${1}extra int, $2"),
		"remove an export":     trial.Replace(`(?m)^(func|type) ([A-Z]\w*)`, "$1 hidden$2"),
		"remove a field":       trial.Replace(`(?m)^\t[A-Z]\w* +[\w.*\[\]]+\n`, ""),
		"change a return type": trial.Replace(`(?m)^(func .*\)) (?:error|string|bool) \{$`, "$1 []int {"),
		"add a syntax error":   trial.Replace(`(?m)^(\t+return .*\w\))$`, "$1)"),
		"move a block":         trial.MoveToEnd(`(?m)^func .*\{\n(?:(?:\t.*)?\n)+?\}\n`),
		"change a comment":     trial.Replace(`(?m)^// ([A-Z]\w+ [a-z].*)\n(func|type) `, "// $1\n// Reworded.\n$2 "),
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

// compile type-checks every package and its tests. Unlike `go build`, vet's
// front end needs no code generation, but it stops at one error in each package.
func compile(t testing.TB, root string) []drivertest.Place {
	out, _ := goCommand(root, "list", "-e", "-export", "-test", "-trimpath", "-gcflags=-e -N -l", "-f", "{{with .Error}}{{.Pos}}: {{.Err}}{{end}}", "./...")
	var found []drivertest.Place
	seen := map[string]bool{}
	for _, m := range regexp.MustCompile(`(?m)^(?:\./)?(\S+\.go):(\d+):\d+: (.*)`).FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2])
		if !seen[m[0]] {
			seen[m[0]], found = true, append(found, drivertest.Place{Path: strings.TrimPrefix(m[1], root+"/"), Line: line, Message: m[3]})
		}
	}
	return found
}

func TestAccuracy(t *testing.T) { trial.Accuracy(t, grpc) }
