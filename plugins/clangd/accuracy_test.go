package clangd_test

import (
	"math/rand/v2"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
)

var libuv = &project{
	name: "libuv1", version: "1.44.2",
	keep: regexp.MustCompile(`^(include|src|test)/.*\.[ch]$`),
	drop: regexp.MustCompile(`win|aix|bsd|darwin|sunos|os390|ibmi|haiku|hurd|qnx|kqueue|fsevents|posix|no-|android|sysinfo|atomicops|stdint-msvc|random-getentropy|^test/(benchmark|test-[q-z]).*\.c`),
	// gcc only warns of what clang holds to be errors.
	compiler: strings.Fields("gcc -std=gnu11 -D_GNU_SOURCE -Iinclude -Isrc " +
		"-Werror=implicit-function-declaration -Werror=implicit-int -Werror=int-conversion -Werror=incompatible-pointer-types -Werror=return-type"),
}

var ninja = &project{
	name: "ninja-build", version: "1.11.1",
	keep:     regexp.MustCompile(`^src/.*\.(cc|h)$`),
	drop:     regexp.MustCompile(`win32|getopt|\.in\.cc|browse\.cc|includes_normalize_test|msvc_helper_test`),
	compiler: strings.Fields("g++ -std=c++11 -Isrc"),
}

func (p *project) corpus() testrig.Corpus {
	return testrig.Corpus{
		Name: p.String(), Driver: driver, Install: p.install, Judge: p.judge, Source: p.keep.MatchString,
		Mutations: map[string]testrig.Mutation{
			"change a signature":   testrig.Replace(`(?m)^( {0,2}(?:UV_EXTERN |static )?(?:int|void|bool) [\w:]+\()((?:const )?\w+[*& ]+\w)`, "${1}int extra, $2"),
			"remove an export":     inHeader(testrig.Replace(`(?m)^((?:UV_EXTERN )?(?:int|void|bool) )(\w+\()`, "${1}hidden_$2")),
			"remove a field":       inHeader(testrig.Replace(`(?m)^  (?:int|bool|unsigned int|size_t|std::string) \w+;\n`, "")),
			"change a return type": testrig.Replace(`(?m)^(static )?(?:int|bool) ([\w:]+\(.*\) \{)$`, "${1}void $2"),
			"add a syntax error":   testrig.Replace(`(?m)^( +return .*\w\));$`, "$1);"),
			"move a block":         testrig.MoveToEnd(`(?m)^\w.*\) \{\n(?:(?: .*)?\n)+?\}\n`),
			"change a comment":     testrig.Replace(`(?m)^( *)(//+|/\*) ([A-Z].*)$`, "$1$2 Reworded. $3"),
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
	t.Run("C", func(t *testing.T) { testrig.Accuracy(t, libuv.corpus()) })
	t.Run("C++", func(t *testing.T) { testrig.Accuracy(t, ninja.corpus()) })
}
