package clangd

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const sample = `// A notice.
#ifndef TANK_H
#define TANK_H \
  1
/* #include "old.h" */
 # include /* why */ "fuel.h"
#include <sys/types.h>

int level; // of fuel
#if WIDE
long /* level */ level;
#endif
extern "C" {
#include CHOSEN
enum grade {
#include "grades.def"
};
}
#endif
`

func TestScan(t *testing.T) {
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n")} {
		want := []include{{name: "fuel.h", quoted: true}, {name: "sys/types.h"}, {}, {"grades.def", true, true}}
		if got := includesOf(text); !slices.Equal(got, want) {
			t.Errorf("the includes are %v, want %v", got, want)
		}
		if preamble := preambleOf(text); !strings.HasSuffix(strings.TrimSpace(preamble), "<sys/types.h>") {
			t.Errorf("the preamble is %q", preamble)
		}
		if blocks := blocksOf(tokensOf(text)); len(blocks) != 1 || blocks[0].key() != "#if WIDE\nlong level ; " || blocks[0].tokens[0].line != 10 {
			t.Errorf("the blocks are %v", blocks)
		}
	}
}

var codePairs = []struct {
	a, b string
	same bool
}{
	{"int a; // one\n", "/* two\n */\n\n  int a;\n", true},
	{"int a = 1'0; // it's\n", "int a = 1'0; // it is\n", true},
	{`f("//a");`, `f("//b");`, false},
	{`f('"', "//a");`, `f('"', "//b");`, false},
	{`R"x(")" //a)x"`, `R"x(")" //b)x"`, false},
	{"// a\nint b;\n", "// a \\\nint b;\n", false},
	{"#define A \\\n\nint b;\n", "#define A \\\nint b;\n", false},
	{"#define A /*\n*/ b\n", "#define A\n b\n", false},
	{"#define A(b)\n", "#define A/**/(b)\n", false},
	{"#define A b\n;\n", "#define A b ;\n", false},
	{"a - -b", "a--b", false},
	{"int a;\n", "int a;\n/* open", false},
}

func TestSameCode(t *testing.T) {
	for _, pair := range codePairs {
		if (edit{before: pair.a, after: pair.b}).changesCode() == pair.same {
			t.Errorf("that %q and %q are the same is not %t", pair.a, pair.b, pair.same)
		}
	}
}

func TestDryRun(t *testing.T) {
	const output = "make: Entering directory '/p'\n" +
		"echo gcc a.c; ccache gcc -DA=\\\"1\\\" \\\n -MF a.d -c -o a.o a.c && mv a.d b.d\n" +
		"make[1]: Entering directory '/p/lib'\n" +
		"cd sub && g++ `pkg-config --cflags z` b.cc c.cc d.o -lm -o app\n" +
		"make[1]: Leaving directory '/p/lib'\n" +
		"cc -MM e.c > e.d\n" +
		"cc $(./flags) f.c\n"
	var got []string
	for _, c := range commandsInDryRun("/p", output, func(call string) (string, bool) { return "-Iz", strings.Contains(call, "pkg-config") }) {
		got = append(got, c.File+": "+strings.Join(c.Arguments, " ")+strings.Repeat("?", min(1, len(c.doubt))))
	}
	want := []string{`/p/a.c: gcc -DA="1" -c a.c`, "/p/lib/sub/b.cc: g++ -Iz b.cc", "/p/lib/sub/c.cc: g++ -Iz c.cc", "/p/f.c: cc f.c?"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzInterpret(f *testing.F) {
	f.Add("In included file: unknown type name 'x' (fix available)\n\n../a.h:3:1:\nnote: error occurred here")
	f.Add("In included file: \n\nC:\\a.h:0:99999999999999999999: note: error occurred here")
	f.Fuzz(func(t *testing.T, message string) {
		r := interpret([]sdk.Diagnostic{{Severity: sdk.Error, Message: message}})
		if len(r.own)+len(r.included) != 1 || r.verdict("a.c").State == sdk.Final {
			t.Errorf("the error was lost: %+v", r)
		}
	})
}
