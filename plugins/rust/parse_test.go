package rust

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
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

func TestUses(t *testing.T) {
	for source, want := range useCases {
		var got []bool
		o := outlineOf("", source)
		for _, offset := range o.uses(source, "x") {
			got = append(got, o.guards(offset))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", source, got, want)
		}
	}
}

// Each source is given with the condition of the innermost region that holds its x.
var conditionCases = map[string]string{
	`#[cfg(feature = "a")] mod m { #[cfg(not(unix))] fn f() { x } }`:                   `all(feature="a", not(unix))`,
	`#[cfg(a)] const C: S = S { y }.f(x);`:                                             `a`,
	`struct S { #[cfg(a)] f: Map<K, x>, g: u8 }`:                                       `a`,
	`struct S { #[cfg(a)] f: fn() -> u8, x: u8 }`:                                      ``,
	`match e { #[cfg(a)] E { f } => { x } _ => {} }`:                                   `a`,
	`#[derive(x)] #[cfg(a)] pub(crate) struct S;`:                                      `a`,
	`#[cfg_attr(feature = "s", derive(S))] struct T { x: u8 }`:                         `feature="s"`,
	`#[cfg_attr(docsrs, doc(cfg(a)))] struct T { x: u8 }`:                              ``,
	`cfg_if! { if #[cfg(a)] {} else if #[cfg(any(b, c))] { x } else {} }`:              `all(not(a), any(b, c))`,
	`cfg_if! { if #[cfg(a)] {} else { x } }`:                                           `not(a)`,
	"\ufeff#![cfg(a)]\r\nfn f() {}\r\nx":                                               `a`,
	`#[cfg(test)] mod tests { #[cfg(a)] #[test] pub const unsafe fn f<A, B>() { x } }`: `all(test, a)`,
}

func TestConditions(t *testing.T) {
	for source, want := range conditionCases {
		var got string
		for _, r := range outlineOf("", source).regions {
			if r.holds(reach.Occurrences(source, "x")[0]) {
				got = r.when.String()
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
}

func TestChangedNames(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`pub fn f() { 1 }`, `/** Doc. */ pub fn f() { 2 } pub fn g() {}`, ``},
		{`pub fn f(a: u8) {}`, `fn f(a: u8) {}`, `f`},
		{`pub struct S { pub a: u8, pub b: u8, c: u8 }`, `pub struct S { pub a: u8 }`, `S b`},
		{`#[derive(Clone)] pub enum E { A, B }`, `pub enum E { A }`, `B E`},
		{`impl<T> a::S<T> { pub fn f() {} pub fn g() {} }`, `impl<T> a::S<T> { pub fn f(a: u8) {} pub fn g() {} }`, `f`},
		{`impl<T: Fn() -> u8> X for S<T> where T: Copy { fn f() {} }`, ``, `S`},
		{`impl X for S { type Y = u8; }`, `impl X for S { type Y = u16; }`, `S`},
		{`pub use a::{b, c as d}; use e::f;`, `pub use a::b;`, `d`},
		{`macro_rules! m { () => { 1 } }`, `macro_rules! m { () => { 2 } }`, `m`},
		{`mod m { pub static mut N: u8 = 1; }`, `mod m { pub static mut N: u16 = 1; }`, `N`},
	} {
		if got := strings.Join(language.Compare("", c.before, c.after).Lost, " "); got != c.want {
			t.Errorf("from %s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	for source := range useCases {
		f.Add("\"🚚\" é\n" + source)
	}
	for source := range conditionCases {
		f.Add(source)
	}
	f.Add(`#[cfg_attr(a, path = "b.rs")] mod m; impl<T> X for Y { const A: &str = include_str!("a"); } pub use a::{b};`)
	f.Fuzz(func(t *testing.T, source string) {
		for _, r := range outlineOf("", source).regions {
			if r.start >= r.end || r.end > len(source) {
				t.Errorf("a region is at %v", r.extent)
			}
			if absurd := r.when.and(r.when.not()); (platform{}).satisfies(absurd, r.when.features()) {
				t.Errorf("%s holds", absurd)
			}
		}
		if change := language.Compare("", source, source); !change.Empty() {
			t.Errorf("a text differs from itself: %v", change)
		}
		if slices.Contains(includedBy(source), "") {
			t.Error("an included file has no name")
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
		b := build{session: &sdk.Session{}}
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
