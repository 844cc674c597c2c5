package rust_test

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const rayonVersion = "1.11.0"

var cargoHome, _ = filepath.Abs(filepath.Join(testrig.Tools("corpus"), "cargo"))

// rayon comes with a lock file, which pins its dependencies.
var rayon = testrig.Corpus{
	Name: "rust, rayon", Driver: driver, Install: installRayon, Judge: cargoCheck, Env: []string{"CARGO_HOME=" + cargoHome},
	Source: func(rel string) bool { return strings.HasPrefix(rel, "src/") && strings.HasSuffix(rel, ".rs") },
	Mutations: map[string]testrig.Mutation{
		"change a signature":   testrig.Replace(`(?m)^( *pub(?:\(\w+\))? fn \w+(?:<.*>)?\()(\w+: )`, "${1}_extra: u8, $2"),
		"remove an export":     testrig.Replace(`(?m)^pub(?:\(\w+\))? (struct|fn|trait) `, "$1 "),
		"remove a field":       testrig.Replace(`(?m)^(pub struct .*\{\n)    \w+: .*,\n`, "$1"),
		"change a return type": testrig.Replace(`(?m)^( *(?:pub\S* )?fn .*\)) -> (?:usize|bool|Self) \{$`, "$1 -> Vec<u8> {"),
		"add a syntax error":   testrig.Replace(`(?m)^( +let .*\));$`, "$1);"),
		"use a moved value":    testrig.Replace(`(?m)^( +)(let (\w+) = \w+Consumer.*;)$`, "$1$2\n${1}drop($3);"),
		"move a block":         testrig.MoveToEnd(`(?m)^\nimpl.*\n(?:(?:[ w{].*)?\n)+?\}\n`),
		"change a comment":     testrig.Replace(`(?m)^(/// [A-Z].*)$`, "$1\n/// Reworded."),
		"add a file": func(random *rand.Rand, rel, content string) map[string]string {
			if path.Base(rel) != "mod.rs" {
				return nil
			}
			return map[string]string{
				rel:                                  content + "\nmod added;\n",
				path.Join(path.Dir(rel), "added.rs"): "const _: u8 = " + []string{"1", "true"}[random.IntN(2)] + ";\n",
			}
		},
	},
	Declaration: regexp.MustCompile(`(?m)^ *(?:pub(?:\(\w+\))? fn|(?:pub\S* )?(?:struct|trait|enum)) ([A-Za-z]\w{3,})\b`),
}

func cargo(dir string, args ...string) (string, error) {
	cmd := exec.Command("cargo", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CARGO_HOME="+cargoHome)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func installRayon(t testing.TB, to string) {
	drivertest.Need(t, "rust-analyzer", installHint)
	unpacked := filepath.Join(cargoHome, "registry", "src", "*", "rayon-"+rayonVersion)
	found, _ := filepath.Glob(unpacked)
	if len(found) == 0 {
		out, err := cargo(to, "info", "rayon@"+rayonVersion)
		if found, _ = filepath.Glob(unpacked); len(found) == 0 {
			t.Fatal(out, err)
		}
	}
	if err := os.CopyFS(to, os.DirFS(found[0])); err != nil {
		t.Fatal(err)
	}
	if out, err := cargo(to, "fetch", "--locked"); err != nil {
		t.Fatal(out, err)
	}
}

var shortError = regexp.MustCompile(`(?m)^(\S+\.rs):(\d+):\d+: error(.*)`)

// cargoCheck reads the text that cargo prints for people, so it shares no parser with the driver.
func cargoCheck(t testing.TB, root string) []drivertest.Place {
	out, err := cargo(root, "check", "--offline", "--all-targets", "--keep-going", "--message-format=short")
	var found []drivertest.Place
	seen := map[string]bool{}
	for _, m := range shortError.FindAllStringSubmatch(out, -1) {
		line, _ := strconv.Atoi(m[2])
		if !seen[m[0]] && filepath.IsLocal(m[1]) {
			seen[m[0]], found = true, append(found, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
		}
	}
	if err != nil && len(found) == 0 {
		t.Fatal(out, err)
	}
	return found
}

func TestAccuracy(t *testing.T) { testrig.Accuracy(t, rayon) }
