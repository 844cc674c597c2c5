package python_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const pipVersion = "25.2"

// pip's own code is its _internal package. The rest is vendored, and is there to be imported.
var pip = testrig.Corpus{
	Name: "python, pip", Driver: driver, Install: installPip, Judge: judge, Source: isInternal,
	Mutations: map[string]testrig.Mutation{
		"change a signature":   testrig.Replace(`(?m)^(def [a-z]\w*\(|    def [a-z]\w*\(self, )(\w+: )`, "${1}extra: int, $2"),
		"remove an export":     testrig.Replace(`(?m)^(def|class) ([A-Za-z]\w*)`, "$1 hidden_$2"),
		"remove a field":       testrig.Replace(`(?m)^        self\.[a-z]\w* = \w+$`, "        pass"),
		"change a field":       testrig.Replace(`(?m)^(        self\.[a-z]\w* = )(\w+)$`, "$1[$2]"),
		"change a return type": testrig.Replace(`(?m)\) -> (?:str|bool|int|[A-Z]\w+):$`, ") -> list[bytes]:"),
		"add a syntax error":   testrig.Replace(`(?m)^( +return .*\w\))$`, "$1)"),
		"move a block":         testrig.MoveToEnd(`(?m)^def .*:\n(?:\n*    .*\n)+\n\n`),
		"change a comment":     testrig.Replace(`(?m)^( *# [A-Z]\w+ [a-z].*)$`, "$1 Reworded."),
		"add a file": func(random *rand.Rand, rel, content string) map[string]string {
			declared := regexp.MustCompile(`(?m)^def (\w+)`).FindStringSubmatch(content)
			if declared == nil || path.Base(rel) == "__init__.py" {
				return nil
			}
			name := declared[1] + []string{"", "_absent"}[random.IntN(2)]
			return map[string]string{path.Join(path.Dir(rel), "zz_added.py"): "from ." + strings.TrimSuffix(path.Base(rel), ".py") + " import " + name + "\n"}
		},
	},
	Declaration: regexp.MustCompile(`(?m)^(?:def|class|    def) ([A-Za-z]\w{3,})\b`),
}

func isInternal(rel string) bool {
	return strings.HasPrefix(rel, "pip/_internal/") && strings.HasSuffix(rel, ".py")
}

func installPip(t testing.TB, to string) {
	drivertest.Need(t, "pyright-langserver", "run `make test`")
	kept := testrig.Tools(filepath.Join("corpus", "pip-"+pipVersion))
	if _, err := os.Stat(kept); err != nil {
		python := drivertest.Need(t, "python3", "install Python")
		install := exec.Command(python, "-m", "pip", "install", "--no-deps", "--no-compile", "--upgrade", "--target", kept+".new", "pip=="+pipVersion)
		if out, err := install.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		testrig.Must(t, os.Rename(kept+".new", kept))
	}
	testrig.Must(t, os.CopyFS(filepath.Join(to, "pip"), os.DirFS(filepath.Join(kept, "pip"))))
	testrig.Must(t, os.WriteFile(filepath.Join(to, "pyrightconfig.json"), []byte(`{"include": ["pip/_internal"]}`), 0o644))
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, pip) }
