package rust

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Each source is given with whether each use of x in it is guarded.
var useCases = map[string][]bool{
	`x /* x /* x */ x */ "x \" x" r#"x " x"# b"x" 'x' '"' 'x $x x // x`: {false, false},
	`#[serde(x)] #[cfg(test)] mod m { x }`:                              {false},
	`#[cfg(unix)] fn f<A, B>(a: [u8; 1]) { x; { x } x } x`:              {true, true, true, false},
	`#[cfg(unix)] #[inline] use x; x`:                                   {true, false},
	`struct S { #[cfg(unix)] x: u8 } x`:                                 {true, false},
	`mod m { #![cfg(unix)] fn f() {} x; x } x`:                          {true, true, false},
	`#![cfg(unix)] fn f() {} x`:                                         {true},
	`macro_rules! m { () => { x }; (x) => {} } x`:                       {true, true, false},
	`cfg_if! { if #[cfg(unix)] {} else { x } } x`:                       {true, false},
	`#[cfg(unix)] if a { x } else { x } x`:                              {true, true, false},
}

func TestUsesIn(t *testing.T) {
	for source, want := range useCases {
		var got []bool
		for _, u := range usesIn(source)["x"] {
			got = append(got, u.guarded)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

func FuzzUsesIn(f *testing.F) {
	for source := range useCases {
		f.Add("\"🚚\" é\n" + source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		uses, lines := usesIn(source), strings.Split(source, "\n")
		if !utf8.ValidString(source) {
			return
		}
		for name, places := range uses {
			for _, u := range places {
				if rest := string(utf16.Decode(utf16.Encode([]rune(lines[u.Line]))[u.Character:])); !strings.HasPrefix(rest, name) {
					t.Errorf("%q is not at %v", name, u.Position)
				}
			}
		}
	})
}

const depInfo = "/t/a-1.d: src/lib.rs src/a\\ b.rs\n\nsrc/lib.rs:\nsrc/a\\ b.rs:\n\n# env-dep:OUT=x:\n"

func TestParseDepInfo(t *testing.T) {
	if got, want := parseDepInfo(depInfo), []string{"src/lib.rs", "src/a b.rs"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzCargoOutput(f *testing.F) {
	f.Add(`{"target":{"name":"a","src_path":"/p/a.rs"},"message":{"level":"error","spans":[{"is_primary":true,"column_start":9,"text":[{"text":"é"}]}]}}`,
		"error: unclosed table\n --> Cargo.toml:7:3\n  |\n7 | [x\n  |   ^\n")
	f.Add(`{"target":{"kind":["custom-build"],"src_path":"b"},"filenames":["/t/a-1/b"]}`+"\n"+`{"reason":"build-finished","success":true}`, depInfo)
	f.Fuzz(func(t *testing.T, stdout, stderr string) {
		var b build
		if b.read(sdk.Output{Stdout: []byte(stdout), Stderr: []byte(stderr), ExitCode: 101}); b.succeeded {
			t.Error("a failure was read as a success")
		}
		for _, c := range b.crates {
			if c.failed() && c.state() == sdk.Final {
				t.Error("a crate with errors is final")
			}
			for _, m := range c.messages {
				if d, _ := m.diagnostic(func(string) bool { return true }); d.Start.Line < 0 || d.Start.Character < 0 {
					t.Errorf("a diagnostic is at %v", d.Start)
				}
			}
		}
		if slices.Contains(parseDepInfo(stderr), "") {
			t.Error("a source has no name")
		}
	})
}
