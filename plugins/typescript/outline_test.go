package typescript

import (
	"maps"
	"strings"
	"testing"
)

// In each source, the @ is replaced by 1 and then by 2.
var edits = []struct {
	name, source string
	hidden       bool // no other file can tell
}{
	{"a.ts", "export function f(): number { return @ }", true},
	{"a.ts", "export async function f<T>(a: T): Promise<{ a: T }[] | undefined> {\n  g(`${ {b: '}'} }`, /[}/]/, @);\n}", true},
	{"a.ts", "export const f = (a: A): a is B => { return a == @ }", true},
	{"a.ts", "export const f = async <T,>(a: T): Promise<T> => { return g(@) }", true},
	{"a.ts", "export function f(): (a: A) => { b: B } { return g(@) }", true},
	{"a.ts", "export class C<T extends { a: A }> extends D<T> {\n  get n(): number {\n    return @;\n  }\n}", true},
	{"a.tsx", "export function F(): Element {\n  return <a b={@}><c /></a>;\n}", true},
	{"a.ts", "/** Takes @. */\nexport const a = 1;", true},

	{"a.ts", "export function f() { return @ as const }", false},
	{"a.ts", "export function f(a = @): void {}", false},
	{"a.ts", "export function f(): { a: @ } { return g() }", false},
	{"a.ts", "export declare function f(): () => { a: @ };", false},
	{"a.ts", "export function f<T>(): T extends A ? { a: @ } : B { return g() }", false},
	{"a.ts", "export function f(a: A): a is { b: @ } { return g() }", false},
	{"a.ts", "export const a = b ? c(d) : { e: @ };", false},
	{"a.ts", "export const a = b ? (c) : d => { return @ };", false},
	{"a.ts", "export const a = b ? c(d) : class { e = @ };", false},
	{"a.ts", "export class C { a; constructor() { this.a = @ } }", false},
	{"a.ts", "let a: A = b;\nfunction f(): void { a = @ }\nexport const g = () => a;", false},
	{"a.ts", "function f(): void { {\n}\nconst a = @;\nfunction g(): void {\n} }\nexport { a };", false},
	{"a.tsx", "export const A = () => <a>src/*</a>;\nexport const b = @; /* */", false},
	{"a.tsx", "/** @jsxImportSource lib@ */\nexport const a = <a />;", false},
	{"a.js", "/** Type {@} */\nexport let a;", false},
}

func TestSurface(t *testing.T) {
	for _, edit := range edits {
		at := strings.LastIndexByte(edit.source, '@')
		with := func(digit string) *outline {
			return outlineOf(edit.name, []byte(edit.source[:at]+digit+edit.source[at+1:]))
		}
		if hidden := with("1").surface == with("2").surface; hidden != edit.hidden {
			t.Errorf("hidden is %t in\n%s", hidden, edit.source)
		}
	}
}

func TestImports(t *testing.T) {
	got := outlineOf("a.ts", []byte(`/// <reference path="types.d.ts" />
		/** import { a } from 'example'; */
		import { a, type B as C } from './body';
		import type D from './signature';
		import * as e from './inferred';
		import { f } from './exported';
		import g = require('./required');
		import './effect';
		export * from './all';
		export { h } from './some';
		export { f };
		export const i = e.j, k = import(/* lazy */ './lazy');
		export function l(d: D): void { a(d as C); }`)).imports
	want := map[string]bool{
		"./types.d.ts": true, "./body": false, "./signature": true, "./inferred": true, "./exported": true,
		"./required": true, "./effect": true, "./all": true, "./some": true, "./lazy": true,
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	got = outlineOf("a.js", []byte("/** @import { A } from './a' */\n/** @type {import('./b').B} */")).imports
	if !got["./a"] || !got["./b"] {
		t.Errorf("got %v from the comments of JavaScript", got)
	}
}

func TestGlobal(t *testing.T) {
	for source, want := range map[string]bool{
		"const a = 1;":                                  true,
		"namespace N { export const a = 1 }":            true,
		"type A = import('./a').A; import B = N.B;":     true,
		"export {}; declare global { var a: 1 }":        true,
		"import './a'; declare module './a' { }":        true,
		"export const a: 1; export as namespace Fleet;": true,
		"export const a = 1;":                           false,
		"import a from 'a';":                            false,
	} {
		if got := outlineOf("a.ts", []byte(source)).global; got != want {
			t.Errorf("global is %t for %s", got, source)
		}
	}
}

func FuzzOutline(f *testing.F) {
	for _, edit := range edits {
		f.Add(edit.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		o := outlineOf("a.ts", []byte(source))
		if o.surface == outlineOf("a.ts", []byte("export type A = 1;\n"+source)).surface {
			t.Error("a new export is hidden")
		}
		if name := source[:wordLength(source)]; !o.mentions(name) {
			t.Errorf("%q is not mentioned", name)
		}
	})
}

func FuzzReports(f *testing.F) {
	f.Add(`[{"messages": [{"ruleId": "no-undef", "severity": 2, "line": 0, "column": -1, "message": "a"}]}]`)
	f.Add("tsconfig.json(2,1): error TS5025: Unknown compiler option.\nerror TS5083: Cannot read file.\n")
	f.Fuzz(func(t *testing.T, output string) {
		file, _ := parseESLint(output)
		for _, d := range append(append(file.Diagnostics, parseConfigErrors(output, "tsconfig.json")...), jsonErrors([]byte(output))...) {
			if d.Start.Line < 0 || d.Start.Character < 0 || d.Severity == 0 {
				t.Errorf("got %+v", d)
			}
		}
	})
}

func TestRank(t *testing.T) {
	g := &graph{outlines: map[string]*outline{}}
	files := []string{"a.ts", "b.ts", "c.ts", "d.ts"}
	for i, source := range []string{"export {}", "export { tank }", "export { range }", "export {}"} {
		g.outlines[files[i]] = outlineOf(files[i], []byte(source))
	}
	g.rank(files, changedWords("export let tank;\nexport let range;\n", "export let tank;\nlet range;\n"))
	if got := strings.Join(files, " "); got != "c.ts a.ts b.ts d.ts" {
		t.Errorf("got %s", got)
	}
}
