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

var cargoHome, _ = filepath.Abs(filepath.Join(testrig.Tools("corpus"), "cargo"))

// rayon comes with a lock file, which pins its dependencies.
var rayon = testrig.Corpus{
	Name: "rust, rayon", Driver: driver, Install: release("rayon", "1.11.0"), Judge: judge(""), Env: []string{"CARGO_HOME=" + cargoHome},
	Source: isSource, Movable: isMovable, Declaration: declaration, ErrorsBlock: true,
	LeftOut: []string{"not built on this machine", "cargo test --doc"},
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
}

// semver is small, and has code for std, for its absence and for serde.
var semver = testrig.Corpus{
	Name: "rust, semver with features", Driver: driver, Env: rayon.Env, Source: isSource, Declaration: declaration, ErrorsBlock: true,
	LeftOut: rayon.LeftOut,
	Install: installSemver, Upgrade: release("semver", "1.0.28"), Movable: isMovable, Tests: cargoTest,
	Judge: judge("", "--no-default-features", "--features=serde", "--no-default-features --features=serde"),
	Mutations: map[string]testrig.Mutation{
		"change a signature":       testrig.Replace(`(?m)^( *pub(?:\(\w+\))? (?:const )?fn \w+\()(\w+: )`, "${1}_extra: u8, $2"),
		"remove an export":         testrig.Replace(`(?m)^pub\(crate\) (struct|fn|enum) `, "$1 "),
		"remove an impl":           testrig.Replace(`(?m)^impl (Display|FromStr) for \w+ \{\n(?:(?: .*)?\n)+?\}\n`, ""),
		"remove an import":         testrig.Replace(`(?m)^use (core|alloc)::.*;\n`, ""),
		"use std":                  testrig.Replace(`(?m)^use (?:core|alloc)::`, "use std::"),
		"break code for a feature": testrig.Replace(`serializer.collect_str\(self\)|Result<Self::Value, E>`, "u8"),
		"gate a function":          testrig.Replace(`(?m)^( *)(pub(?:\(crate\))? fn )`, "$1#[cfg(feature = \"std\")]\n$1$2"),
		"change a body":            testrig.Replace(`(?m)^( +)(let \w+ = .*;)$`, "$1$2\n${1}let _ = 1;"),
		"change a comment":         testrig.Replace(`(?m)^( *//.*)$`, "$1 Reworded."),
	},
	Reconfigurations: map[string]func(*rand.Rand, string) map[string]string{
		"add a default feature":  inManifest(`default = \["std"\]`, `default = ["std", "serde"]`),
		"change the edition":     inManifest(`edition = "2018"`, `edition = "2021"`),
		"drop a default feature": inManifest(`default = \["std"\]`, `default = []`),
	},
}

var declaration = regexp.MustCompile(`(?m)^ *(?:pub(?:\(\w+\))? fn|(?:pub\S* )?(?:struct|trait|enum)) ([A-Za-z]\w{3,})\b`)

func isSource(rel string) bool {
	return strings.HasPrefix(rel, "src/") && strings.HasSuffix(rel, ".rs")
}

func isMovable(rel string) bool { return path.Base(rel) != "mod.rs" && path.Base(rel) != "lib.rs" }

// cargoTest counts doctests too.
func cargoTest(_ testing.TB, root string) int {
	out, _ := cargo(root, "test", "--offline", "--no-fail-fast")
	return strings.Count(out, " ... ok\n")
}

func inManifest(pattern, template string) func(*rand.Rand, string) map[string]string {
	return func(random *rand.Rand, root string) map[string]string {
		content, _ := os.ReadFile(filepath.Join(root, "Cargo.toml"))
		return testrig.Replace(pattern, template)(random, "Cargo.toml", string(content))
	}
}

// installSemver empties the benchmarks, which need a nightly compiler, and the tests that can call Node.js.
func installSemver(t testing.TB, to string) {
	release("semver", "1.0.27")(t, to)
	for _, rel := range []string{"benches/parse.rs", "tests/node/mod.rs", "tests/test_version_req.rs"} {
		testrig.Must(t, os.WriteFile(filepath.Join(to, rel), nil, 0o644))
	}
}

func cargo(dir string, args ...string) (string, error) {
	cmd := exec.Command("cargo", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CARGO_HOME="+cargoHome)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// release returns the Install of a published crate.
func release(name, version string) func(testing.TB, string) {
	return func(t testing.TB, to string) {
		drivertest.Need(t, "rust-analyzer", installHint)
		unpacked := filepath.Join(cargoHome, "registry", "src", "*", name+"-"+version)
		found, _ := filepath.Glob(unpacked)
		if len(found) == 0 {
			out, err := cargo(to, "info", name+"@"+version)
			if found, _ = filepath.Glob(unpacked); len(found) == 0 {
				t.Fatal(out, err)
			}
		}
		testrig.Must(t, os.CopyFS(to, os.DirFS(found[0])))
		if out, err := cargo(to, "fetch"); err != nil {
			t.Fatal(out, err)
		}
	}
}

var shortError = regexp.MustCompile(`(?m)^(\S+\.rs):(\d+):\d+: error(.*)`)

// judge returns the errors of a build with each of some flags, or "" for none. It
// reads the text that cargo prints for people, so it shares no parser with the driver.
func judge(builds ...string) func(testing.TB, string) []drivertest.Place {
	return func(t testing.TB, root string) (found []drivertest.Place) {
		seen := map[string]bool{}
		for _, flags := range builds {
			out, err := cargo(root, strings.Fields("check --offline --all-targets --keep-going --message-format=short "+flags)...)
			for _, m := range shortError.FindAllStringSubmatch(out, -1) {
				line, _ := strconv.Atoi(m[2])
				if !seen[m[0]] && filepath.IsLocal(m[1]) {
					seen[m[0]], found = true, append(found, drivertest.Place{Path: m[1], Line: line, Message: m[3]})
				}
			}
			if err != nil && len(found) == 0 {
				t.Fatal(out, err)
			}
		}
		return found
	}
}

func TestAccuracy(t *testing.T)         { testrig.Accuracy(t, rayon) }
func TestAccuracyFeatures(t *testing.T) { testrig.Accuracy(t, semver) }
