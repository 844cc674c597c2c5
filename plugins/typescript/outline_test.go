package typescript

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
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

// versions replaces the last @ of a source by 1, and by 2.
func versions(source string) (before, after string) {
	at := strings.LastIndexByte(source, '@')
	return source[:at] + "1" + source[at+1:], source[:at] + "2" + source[at+1:]
}

func TestBodies(t *testing.T) {
	for _, edit := range edits {
		before, after := versions(edit.source)
		if hidden := outliner.Compare(edit.name, before, after).Empty(); hidden != edit.hidden {
			t.Errorf("hidden is %t in\n%s", hidden, edit.source)
		}
	}
}

func TestChangedNames(t *testing.T) {
	for _, edit := range []struct{ name, source, want string }{
		{"a.ts", "export const a = 1\nexport const b = @\nexport const c = 1", "b"},
		{"a.ts", "export const a: Map<string, number> = f(), { b, c: [d = e] } = @;", "a b d"},
		{"a.ts", "export const a =\nf(@)\nexport type B = C<D>\nconst e = 1", "a"},
		{"a.ts", "export type A =\n  | 0\n  | @\nexport {}", "A"},
		{"a.ts", "export const a = 1;\n@Tag({ b: @ })\nexport class C {}", "C"},
		{"a.ts", "export default function () { return @ }\nexport const a = 1", "default"},
		{"a.ts", "const a = @;\nexport { a as b };", "a"},
		{"a.ts", "export function f() {}\nexport function g() {}\nf.limit = @;", "f"},
		{"a.ts", "export const a = f();\nassertIs@(a);", "a"},
		{"a.ts", "export const a = 1;\ntest('a', () => { a + @ });", ""},
		{"a.ts", "export function* a() { yield @ }", "a"},
		{"a.ts", "import { a@ as b } from './c';\nexport const d = 1;", "b"},
		{"a.ts", "export { a@ as b, c } from './d';", "b"},
		{"a.ts", "export * from './a@';", "*"},
		{"a.ts", "export = @;", "*"},
		{"a.ts", "export {};\ndeclare global { const a: @ }", "*"},
		{"a.ts", "declare const a: @;\ndeclare const b: 1;", "a"},
		{"a.ts", "interface Array<T> { a: @ }", "* Array"},
		{"a.js", "exports.a = () => exports.b + @;\nexports.b = 1;", "a default.*"},
		{"a.js", "module.exports = { a: 1, async b() { return @ } };", "b default.*"},
		{"a.js", "module.exports = { ...a@ };", "*"},
		{"a.js", "if (a) { module.exports = @ }", "*"},
	} {
		before, after := versions(edit.source)
		c := outliner.Compare(edit.name, before, after)
		if got := strings.Join(sorted(setOf(slices.Concat(c.Changed, c.Private)...)), " "); got != edit.want {
			t.Errorf("got %q, want %q in\n%s", got, edit.want, edit.source)
		}
	}
}

func TestImports(t *testing.T) {
	// Each is name>as, with + if it is passed on.
	for _, file := range []struct{ name, source, want string }{
		{"a.ts", "import d, { a, type B as C } from 'm'; a(); d.e();", "B>C a>a default>d e>e"},
		{"a.ts", "import * as ns from 'm'; ns.a(); f(ns.b.c);", "->ns a>a b>b c.*>c c>c"},
		{"a.ts", "import * as ns from 'm'; f({ ...ns });", "->ns >ns"},
		{"a.ts", "import * as ns from 'm'; export { ns as a };", "*>+ ->ns >a.*+"},
		{"a.ts", "export * as a from 'm';", "*>+ >a.*+"},
		{"a.ts", "export { a as b } from 'm';", "a.*>b+ a>b+"},
		{"a.ts", "export { a } from 'm';", "*>a+ a.*>a.*+ a>a+"},
		{"a.ts", "import ns = require('m'); ns.a();", "->ns a>a"},
		{"a.ts", "export const a = import('m');", "->import >import"},
		{"a.tsx", "import * as ns from 'm';\nconst a = <p>it's {ns.b}, isn't it</p>;", "->ns >ns"},
		{"a.js", "const { a } = require('m')\na()", "a>a"},
		{"a.js", "require('m').a();", "a>a"},
		{"a.js", "module.exports = require('m');", "*>+"},
		{"a.js", "/** @type {import('m').B} */\nexport let a;", ">import"},
		{"a.vue", "<script>import { a } from 'm'</script><p>it's</p>", "a.*>a a>a"},
	} {
		var got []string
		for _, i := range importsOf(file.name, file.source) {
			got = append(got, i.Name+">"+i.As+map[bool]string{true: "+"}[i.PassesOn])
		}
		slices.Sort(got)
		if got := strings.Join(got, " "); got != file.want {
			t.Errorf("got %q, want %q in\n%s", got, file.want, file.source)
		}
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
		if got := parse("a.ts", source).isGlobal(); got != want {
			t.Errorf("global is %t for %s", got, source)
		}
	}
}

func TestSelection(t *testing.T) {
	s := selection{files: []string{"/p/.env.ts"}, include: []string{"/p/src", "/p/*.config.ts", "/p/lib/**/*.d.ts"}, exclude: []string{"/p/**/*.test.ts", "/p/src/old"}}
	s.complete("/p", nil)
	for path, want := range map[string]bool{
		"/p/.env.ts": true, "/p/src/a/b.ts": true, "/p/vite.config.ts": true, "/p/lib/a.d.ts": true, "/p/src/older.ts": true,
		"/p/src/.cache/a.ts": false, "/p/src/a.test.ts": false, "/p/src/old/a.ts": false, "/p/a/vite.config.ts": false, "/p/srcs/a.ts": false,
	} {
		if got := s.selects(path); got != want {
			t.Errorf("selects is %t for %s", got, path)
		}
	}
}

func TestLockFiles(t *testing.T) {
	for name, text := range map[string]string{
		"package-lock.json": "\"node_modules/@fleet/roads\": {\r\n  \"version\": \"1.2.3\",\r\n",
		"pnpm-lock.yaml":    "packages:\n  '@fleet/roads@1.2.3':\n",
		"yarn.lock":         "\"@fleet/roads@^1.0.0\":\n  resolved \"https://example.com/@fleet/roads/-/roads-1.2.3.tgz#0\"\n",
		"bun.lock":          `"@fleet/roads": ["@fleet/roads@1.2.3", "", {}],`,
	} {
		if got := wanted(name, []byte(text)); got["@fleet/roads"] != " 1.2.3" {
			t.Errorf("got %q from %s", got, name)
		}
	}
}

func FuzzOutline(f *testing.F) {
	for _, edit := range edits {
		f.Add(edit.source)
	}
	f.Add("import a, * as b from 'c'; export { a as d, b }; export * as e from 'f'; b.g.h;")
	f.Add("const { a, b: c } = require('d'); module.exports = { a, get e() {} }; exports.f = require('g').h;")
	f.Fuzz(func(t *testing.T, source string) {
		for _, name := range []string{"a.ts", "a.js", "a.vue"} {
			src := parse(name, source)
			importsOf(name, source)
			linkage(name, source)
			src.hidesExport("a")
			src.memberHeads()
			src.bindingAt(len(src.tokens) / 2)
		}
		for _, name := range []string{"a.ts", "a.js"} {
			c := outliner.Compare(name, source, "export const added_ = 1;\n"+source)
			if !slices.Contains(c.Changed, "added_") && !slices.Contains(c.Changed, reach.All) {
				t.Errorf("a new export is hidden in %s", name)
			}
		}
	})
}

func FuzzReports(f *testing.F) {
	f.Add(`[{"messages": [{"ruleId": "no-undef", "severity": 2, "line": 0, "column": -1, "message": "a"}]}]`)
	f.Add("tsconfig.json(2,1): error TS5025: Unknown compiler option.\nerror TS5083: Cannot read file.\n")
	f.Fuzz(func(t *testing.T, output string) {
		file, _ := parseESLint(output)
		for _, d := range slices.Concat(file.Diagnostics, parseErrors(output)["tsconfig.json"], jsonErrors([]byte(output))) {
			if d.Start.Line < 0 || d.Start.Character < 0 || d.Severity == 0 {
				t.Errorf("got %+v", d)
			}
		}
	})
}
