package golang

import (
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestGofmtColumnsBecomeUTF16(t *testing.T) {
	found := parseGofmt("<standard input>:2:16: expected ';'\n", "package a\nvar _ = \"🚀\" 1\n")
	if len(found) != 1 || found[0].Start != (sdk.Position{Line: 1, Character: 13}) || found[0].Message != "expected ';'" {
		t.Errorf("got %+v", found)
	}
}

func FuzzGofmtOutput(f *testing.F) {
	f.Add("<standard input>:1:9: expected 'IDENT'\n<standard input>:0:0: x\n<standard input>:99:99: y", "package\r\n\xff")
	f.Fuzz(func(t *testing.T, stderr, source string) {
		lines := strings.Split(source, "\n")
		for _, d := range parseGofmt(stderr, source) {
			if d.Start.Line < 0 || d.Start.Line >= len(lines) || d.Start.Character > len(lines[d.Start.Line]) {
				t.Errorf("%+v is outside the text", d)
			}
		}
	})
}
