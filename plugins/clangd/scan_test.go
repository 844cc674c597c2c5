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
#include CHOSEN
#endif
`

func TestScan(t *testing.T) {
	o := scan(sample)
	if want := []include{{"fuel.h", true}, {"sys/types.h", false}, {}}; !slices.Equal(o.includes, want) {
		t.Errorf("the includes are %v, want %v", o.includes, want)
	}
	if !strings.HasSuffix(o.preamble, "<sys/types.h>\n") {
		t.Errorf("the preamble is %q", o.preamble)
	}
	if len(o.conditional) != 1 || !slices.Equal(mentions(o.conditional[0], "level"), []sdk.Position{{Line: 10, Character: 17}}) {
		t.Errorf("the conditional code is %v", o.conditional)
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
	{"int a;\n", "int a;\n/* open", false},
}

func TestSameCode(t *testing.T) {
	for _, pair := range codePairs {
		if sameCode(pair.a, pair.b) != pair.same {
			t.Errorf("sameCode(%q, %q) is not %t", pair.a, pair.b, pair.same)
		}
	}
}

func FuzzScan(f *testing.F) {
	f.Add(sample)
	for _, pair := range codePairs {
		f.Add(pair.a)
		f.Add(pair.b)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if blank := blankComments(text); len(blank) != len(text) || strings.Count(blank, "\n") != strings.Count(text, "\n") {
			t.Errorf("blanking moved the code: %q", blank)
		}
		if !strings.HasPrefix(text, scan(text).preamble) {
			t.Error("the preamble does not lead the text")
		}
		if !sameCode(text, "// A comment.\n"+text) {
			t.Error("a comment changed the code")
		}
	})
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
