package python

import (
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
)

func TestPyflakesOutput(t *testing.T) {
	lines := []string{"import os", `x = "😀é" + y`}
	file, _ := parsePyflakes(sdk.Output{Stdout: []byte("<stdin>:1:1: 'os' imported but unused\n<stdin>:2:16: undefined name 'y'\n")}, lines)
	if d := file.Diagnostics; len(d) != 2 || d[0].Severity != sdk.Warning || d[1].Severity != sdk.Error || d[1].Start != (sdk.Position{Line: 1, Character: 12}) {
		t.Errorf("got %+v, want a warning, and an error at y", d)
	}
	file, _ = parsePyflakes(sdk.Output{Stderr: []byte("<stdin>:1:7: invalid syntax\ndef f(:\n      ^\n")}, []string{"def f(:"})
	if d := file.Diagnostics; file.State != sdk.Masked || len(d) != 1 || d[0].Severity != sdk.Error {
		t.Errorf("got %+v, want one error that masks others", file)
	}
}

func FuzzCheckerOutput(f *testing.F) {
	f.Add("<stdin>:9:99: undefined name 'y'\n", "é")
	f.Add(`[{"code":null,"message":"SyntaxError","location":{"row":-1,"column":7}}]`, "a\nb")
	f.Fuzz(func(t *testing.T, output, source string) {
		lines := strings.Split(source, "\n")
		for _, read := range []func(sdk.Output, []string) (sdk.FileVerdict, bool){parseRuff, parsePyflakes} {
			file, _ := read(sdk.Output{Stdout: []byte(output), Stderr: []byte(source)}, lines)
			for _, d := range file.Diagnostics {
				if d.Start.Line < 0 || d.Start.Line >= len(lines) || d.Start.Character > len(lines[d.Start.Line]) {
					t.Errorf("%+v is outside the source", d)
				}
			}
		}
	})
}
