package clangd_test

import (
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// gcc only warns of what clang holds to be errors.
const strictC = "-Werror=implicit-function-declaration -Werror=implicit-int -Werror=int-conversion -Werror=incompatible-pointer-types -Werror=return-type"

var libuv = &project{
	release:  release{"libuv1", "1.44.2", "bookworm"},
	keep:     regexp.MustCompile(`^(include|src|test)/.*\.[ch]$`),
	drop:     regexp.MustCompile(`win|aix|bsd|darwin|sunos|os390|ibmi|haiku|hurd|qnx|kqueue|fsevents|posix|no-|android|sysinfo|atomicops|stdint-msvc|random-getentropy|^test/(benchmark|test-[q-z]).*\.c`),
	compiler: strings.Fields("gcc -std=gnu11 -D_GNU_SOURCE -Iinclude -Isrc " + strictC),
	links:    true,
}

var ninja = &project{
	release:  release{"ninja-build", "1.11.1", "bookworm"},
	keep:     regexp.MustCompile(`^src/.*\.(cc|h)$`),
	drop:     regexp.MustCompile(`win32|getopt|\.in\.cc|browse\.cc|includes_normalize_test|msvc_helper_test`),
	compiler: strings.Fields("g++ -std=c++11 -Isrc"),
}

func (p *project) corpus() testrig.Corpus {
	c := corpusOf(p.release)
	c.Install, c.Judge, c.Source = p.install, p.judge, p.keep.MatchString
	return c
}

// cmark is a CMake project with no database, and with generated headers and included tables.
func cmark() testrig.Corpus {
	r := release{"cmark", "0.30.2", "bookworm"}
	c := corpusOf(r)
	c.Install = func(t testing.TB, to string) {
		drivertest.Need(t, "cmake", "apt install cmake")
		r.unpack(t, to)
	}
	c.Source = regexp.MustCompile(`^src/.*\.[ch]$`).MatchString
	c.Judge = func(t testing.TB, root string) []drivertest.Place { return judgeByCMake(t, root, "-DCMARK_SHARED=OFF") }
	// A new source would be in no target.
	delete(c.Mutations, "add a file")
	reconfigure := func(rel, pattern, template string) func(*rand.Rand, string) map[string]string {
		return func(random *rand.Rand, root string) map[string]string {
			content, _ := os.ReadFile(filepath.Join(root, rel))
			return testrig.Replace(pattern, template)(random, rel, string(content))
		}
	}
	c.Reconfigurations = map[string]func(*rand.Rand, string) map[string]string{
		"drop a source from the build": reconfigure("src/CMakeLists.txt", `(?m)^  (?:utf8|buffer|references|iterator)\.c\n`, ""),
		"add a definition":             reconfigure("CMakeLists.txt", `(?m)^add_subdirectory\(src\)`, "add_definitions(-DSPARE=1)\n$0"),
		"define a name in use":         reconfigure("CMakeLists.txt", `(?m)^add_subdirectory\(src\)`, "add_definitions(-Dopener=1)\n$0"),
		"edit a generated header":      reconfigure("src/config.h.in", `define CMARK_INLINE inline`, "define CMARK_INLINED inline"),
		"edit an included table":       reconfigure("src/entities.inc", `define CMARK_NUM_ENTITIES`, "define CMARK_ENTITY_COUNT"),
	}
	return c
}

// inih is a Meson project with no database.
func inih() testrig.Corpus {
	r := release{"libinih", "59", "trixie"}
	c := corpusOf(r)
	c.Install = func(t testing.TB, to string) {
		drivertest.Need(t, "meson", "pip install meson")
		r.unpack(t, to)
		for _, unbuilt := range []string{"examples", "tests", "fuzzing"} {
			testrig.Must(t, os.RemoveAll(filepath.Join(to, unbuilt)))
		}
		for _, subdir := range []string{"examples", "tests"} { // its build file enters these
			testrig.Must(t, os.Mkdir(filepath.Join(to, subdir), 0o755))
			testrig.Must(t, os.WriteFile(filepath.Join(to, subdir, "meson.build"), nil, 0o644))
		}
	}
	c.Source, c.Judge = regexp.MustCompile(`\.(c|cpp|h)$`).MatchString, judgeByMeson
	c.Mutations = map[string]testrig.Mutation{
		"change a signature": testrig.Replace(`(?m)^((?:INI_API )?int ini_\w+\()`, "${1}int extra, "),
		"rename a macro":     c.Mutations["rename a macro"], "add a syntax error": c.Mutations["add a syntax error"], "change a comment": c.Mutations["change a comment"],
	}
	return c
}

func corpusOf(r release) testrig.Corpus {
	return testrig.Corpus{
		Name: r.String(), Driver: driver, LeftOut: []string{"which the flags leave out"},
		Movable: func(rel string) bool { return strings.HasSuffix(rel, ".h") },
		Mutations: map[string]testrig.Mutation{
			// These attack the pruning of dependents.
			"add a prototype":        inHeader(testrig.Replace(`(?m)^(?:UV_EXTERN )?(?:int|void|bool) \w+\(.*\);\n`, "${0}int unheard_of(void);\n")),
			"add a method":           inHeader(testrig.Replace(`(?m)^  (?:int|void|bool) \w+\(.*\)(?: const)?;\n`, "${0}  int UnheardOf();\n")),
			"add a clashing macro":   inHeader(testrig.Replace(`(?m)^(?:UV_EXTERN )?(?:int|void|bool) \w+\(.*\);\n`, "${0}#define matched 1\n#define nread 1\n")),
			"clash with the library": inHeader(testrig.Replace(`(?m)^(?:UV_EXTERN )?(?:int|void|bool) \w+\(.*\);\n`, "${0}extern int ferror;\n")),
			"rename a macro":         inHeader(testrig.Replace(`(?m)^(#\s*define )(\w+[ (].)`, "${1}X_$2")),
			"rename an enumerator":   inHeader(testrig.Replace(`(?m)^(  )([A-Z]+_[A-Z_]+( = \w+)?,)$`, "${1}X_$2")),
			"make a field a pointer": inHeader(testrig.Replace(`(?m)^(  (?:uv|cmark)_\w+) (\w+;)$`, "$1 *$2")),
			"rename a definition":    testrig.Replace(`(?m)^((?:int|void) )((?:uv_|cmark_)_?\w+\(.*\) \{)$`, "${1}lost_$2"),
			"change a signature":     testrig.Replace(`(?m)^( {0,2}(?:UV_EXTERN |static )?(?:int|void|bool) [\w:]+\()((?:const )?\w+[*& ]+\w)`, "${1}int extra, $2"),
			"remove an export":       inHeader(testrig.Replace(`(?m)^((?:UV_EXTERN )?(?:int|void|bool) )(\w+\()`, "${1}hidden_$2")),
			"remove a field":         inHeader(testrig.Replace(`(?m)^  (?:int|bool|unsigned int|size_t|std::string) \w+;\n`, "")),
			"change a return type":   testrig.Replace(`(?m)^(static )?(?:int|bool) ([\w:]+\(.*\) \{)$`, "${1}void $2"),
			"add a syntax error":     testrig.Replace(`(?m)^( +return .*\w\));$`, "$1);"),
			"move a block":           testrig.MoveToEnd(`(?m)^\w.*\) \{\n(?:(?: .*)?\n)+?\}\n`),
			"change a comment":       testrig.Replace(`(?m)^( *)(//+|/\*) ([A-Z].*)$`, "$1$2 Reworded. $3"),
			"add a file": func(random *rand.Rand, rel, content string) map[string]string {
				if path.Ext(rel) == ".h" {
					return nil
				}
				body := []string{"return 0;", "return undeclared;"}[random.IntN(2)]
				return map[string]string{path.Join(path.Dir(rel), "zz_added"+path.Ext(rel)): content + "\nint added(void) { " + body + " }\n"}
			},
		},
		Declaration: regexp.MustCompile(`(?m)^(?:static |UV_EXTERN )?(?:int|void|bool) (?:\w+::)?([A-Za-z]\w{4,})\(`),
	}
}

func inHeader(mutate testrig.Mutation) testrig.Mutation {
	return func(random *rand.Rand, rel, content string) map[string]string {
		if path.Ext(rel) != ".h" {
			return nil
		}
		return mutate(random, rel, content)
	}
}

func TestAccuracy(t *testing.T) {
	t.Run("C", func(t *testing.T) {
		c := libuv.corpus()
		c.Upgrade = func(t testing.TB, to string) { libuv.installRelease(t, release{"libuv1", "1.50.0", "trixie"}, to) }
		testrig.Accuracy(t, c)
	})
	t.Run("CMake", func(t *testing.T) { testrig.Accuracy(t, cmark()) })
	t.Run("Meson", func(t *testing.T) { testrig.Accuracy(t, inih()) })
	t.Run("C++", func(t *testing.T) { testrig.Accuracy(t, ninja.corpus()) })
}
