package python_test

import (
	"maps"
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

var mutations = map[string]testrig.Mutation{
	"change a signature":   testrig.Replace(`(?m)^(def [a-z]\w*\(|    def [a-z]\w*\(self, )(\w+[:,)])`, "${1}extra: int, $2"),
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

	// These attack the pruning of dependents.
	"add an export":        testrig.Replace(`\n\n\n(def|class) `, "\n\n\ndef spare() -> int:\n    return 1\n\n\n$1 "),
	"add a method":         testrig.Replace(`\n\n(    def \w+\(self)`, "\n\n    def tally(self) -> int:\n        return 1\n\n$1"),
	"add a special method": testrig.Replace(`\n\n(    def \w+\(self)`, "\n\n    def __new__(cls, extra: bytes):\n        return super().__new__(cls)\n\n$1"),
	"infer a return type":  testrig.Replace(`(?m)^(def \w+\(.*\))(?: -> .*)?:\n`, "$1:\n    if input():\n        return None\n"),
	"drop a re-export":     testrig.Replace(`(?m)^from \.\w+ import (\w+) as \w+\n`, ""),
	"override a method": func(random *rand.Rand, rel, content string) map[string]string {
		methods := regexp.MustCompile(`\.([a-z]\w+)\(`).FindAllStringSubmatch(content, -1)
		if len(methods) == 0 {
			return nil
		}
		method := "    def " + methods[random.IntN(len(methods))][1] + "(self, *, extra: bytes) -> None: ...\n"
		return testrig.Replace(`(?m)^class \w+\(.*\):\n`, "$0"+method)(random, rel, content)
	},
}

var declaration = regexp.MustCompile(`(?m)^(?:def|class|    def) ([A-Za-z]\w{3,})\b`)

func sourcesIn(folders ...string) func(rel string) bool {
	return regexp.MustCompile(`^(` + strings.Join(folders, "|") + `)/.*\.py$`).MatchString
}

var otherSystems = []string{"its code for systems other than"}

// pip's own code is its _internal package. The rest is vendored, and is there to be imported.
var pip = testrig.Corpus{
	Name: "python, pip", Driver: driver, Untyped: true, LeftOut: otherSystems, Judge: judge, Source: sourcesIn("pip/_internal"), Mutations: mutations, Declaration: declaration,
	Install: func(t testing.TB, to string) {
		copyFolders(t, installed(t, "pip==25.2"), to, "pip")
		writeFile(t, to, "pyrightconfig.json", `{"include": ["pip/_internal"], "exclude": ["pip/_vendor", "pip/__*.py"]}`)
	},
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, pip) }

// reconfigure replaces a text in pyproject.toml.
func reconfigure(old, replacement string) func(*rand.Rand, string) map[string]string {
	return func(_ *rand.Rand, root string) map[string]string {
		content, _ := os.ReadFile(filepath.Join(root, "pyproject.toml"))
		return map[string]string{"pyproject.toml": strings.Replace(string(content), old, replacement, 1)}
	}
}

func layClick(version string) func(testing.TB, string) {
	return func(t testing.TB, to string) {
		release := sourceRelease(t, "click", version)
		copyFolders(t, release, to, "src", "tests")
		writeFile(t, to, "pyproject.toml", testrig.Read(t, filepath.Join(release, "pyproject.toml")))
		layEnvironment(t, to, installed(t, "iniconfig==2.1.0", "pytest==8.4.2", "pluggy==1.6.0", "packaging==25.0", "pygments==2.19.2", "typing_extensions==4.15.0"))
	}
}

// pytest returns how many tests pass.
func pytest(_ testing.TB, root string) int {
	cmd := exec.Command(filepath.Join(root, ".venv", "bin", "python"), "-B", "-m", "pytest", "-q", "-rp", "-p", "no:cacheprovider", "--continue-on-collection-errors",
		"-k", "not test_echo_via_pager") // click's, which fail by chance
	cmd.Dir, cmd.Env = root, append(os.Environ(), "PYTHONPATH="+filepath.Join(root, "src"))
	out, _ := cmd.CombinedOutput()
	return strings.Count(string(out), "\nPASSED ")
}

// click has a src layout, and tests that its configuration does not include.
var click = testrig.Corpus{
	Name: "python, click and its tests", Driver: driver, Untyped: true, LeftOut: otherSystems, Install: layClick("8.2.1"), Upgrade: layClick("8.3.0"), Judge: judgeWithTests,
	Source: sourcesIn("src"), Mutations: mutations, Declaration: declaration, Tests: pytest,
	Movable: func(rel string) bool { return filepath.Base(rel) != "__init__.py" },
	Reconfigurations: map[string]func(*rand.Rand, string) map[string]string{
		"describe the project": reconfigure(`description = "`, `description = "A `),
		"turn a rule on":       reconfigure("[tool.pyright]\n", "[tool.pyright]\nreportPrivateUsage = true\n"),
	},
}

func TestAccuracyClick(t *testing.T) { testrig.Accuracy(t, click) }

// withTy returns a corpus as a project that configures ty.
func withTy(t testing.TB, c testrig.Corpus, configuration string) testrig.Corpus {
	install := c.Install
	c.Name, c.Judge = c.Name+", with ty", judgeWithTy
	c.QuickOnly = true // the judge is ty alone, and the project's own checks are mypy and pyright
	c.Env = []string{"PATH=" + filepath.Dir(installTy(t)) + string(filepath.ListSeparator) + os.Getenv("PATH")}
	c.Install = func(t testing.TB, to string) {
		install(t, to)
		writeFile(t, to, "ty.toml", configuration)
	}
	return c
}

func TestAccuracyTy(t *testing.T) {
	c := withTy(t, click, "")
	c.Reconfigurations = map[string]func(*rand.Rand, string) map[string]string{
		"turn a rule on": func(*rand.Rand, string) map[string]string {
			return map[string]string{"ty.toml": "[rules]\npossibly-unresolved-reference = \"error\"\n"}
		},
	}
	testrig.Accuracy(t, c)
}

// TestAccuracyMypy is a command-line application whose CI runs mypy, and no other checker.
func TestAccuracyMypy(t *testing.T) {
	testrig.Accuracy(t, testrig.Corpus{
		Name: "python, build with mypy", Driver: driver, Untyped: true, LeftOut: otherSystems, Judge: judgeWithMypy,
		Source: sourcesIn("build"), Mutations: mutations, Declaration: declaration,
		IsSyntaxError: func(p drivertest.Place) bool { return strings.HasSuffix(p.Message, "[syntax]") },
		Install: func(t testing.TB, to string) {
			copyFolders(t, installed(t, "build==1.2.2.post1"), to, "build")
			writeFile(t, to, "mypy.ini", "[mypy]\nfiles = build\nstrict = True\nignore_missing_imports = True\n")
			layEnvironment(t, to, installed(t, "pyproject_hooks==1.2.0", "packaging==25.0"))
		},
	})
}

// The package of django-taggit holds an application and a site that uses it.
func TestAccuracyDjango(t *testing.T) {
	idioms := map[string]testrig.Mutation{
		"add a model's field":    testrig.Replace(`(?m)^class \w+\(models\.Model\):\n`, "$0    shown = models.BooleanField(default=True)\n"),
		"remove a model's field": testrig.Replace(`(?m)^    (\w+ = models\.\w+Field\()`, "    hidden_$1"),
		"query a model":          testrig.Replace(`(?m)^class (\w+)\(models\.Model\):\n`, "def first():\n    return $1.objects.get().id\n\n\n$0"),
		"misspell an import":     testrig.Replace(`(?m)^(from django\.[\w.]+ import \w+)$`, "${1}x"),
	}
	maps.Copy(idioms, mutations)
	testrig.Accuracy(t, testrig.Corpus{
		Name: "python, Django", Driver: driver, Untyped: true, Judge: judgeDjango, Source: sourcesIn("taggit", "sample_taggit"), Mutations: idioms, Declaration: declaration,
		Install: func(t testing.TB, to string) {
			copyFolders(t, installed(t, "django-taggit==6.1.0"), to, "taggit", "sample_taggit")
			layEnvironment(t, to, installDjango(t))
		},
	})
}
