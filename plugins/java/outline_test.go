package java

import (
	"slices"
	"strings"
	"testing"
)

// Each edit is given with the names that it changes for other files.
var editCases = []struct{ before, after, want string }{
	{`class A { int f() { return 1; } }`, "/** } */ class A {\r\n int f() { return \"}\" + '}'; } }", ``},
	{`class A { int f(int a) {} void g() {} }`, `class A { int f(long a) {} void g() {} }`, `f`},
	{`class A { void f() {} }`, `class A { void f() throws E {} }`, `f`},
	{`class A { private int f() {} private int x; }`, `class A { private long f() {} }`, ``},
	{`class A {}`, `class A { private A() {} }`, `A`},
	{`interface A { void f(); }`, `interface A { void f(); void g(); }`, `A g`},
	{`abstract class A { void f() {} }`, `abstract class A { abstract void f(); }`, `A f`},
	{`class A extends B { B f() {} }`, `class A { B f() {} }`, `A`},
	{`enum A { X(1) { }, @Old Y; }`, `enum A { X(1) { }, @Old Y, Z; }`, `A Z`},
	{`sealed interface A {}`, `sealed interface A { record B() implements A {} }`, `A B`},
	{`record A(int x) {}`, `record A(long x) {}`, `A`},
	{`class A { @B.C(d = {1}) Map<K, V> x = f(1), y; }`, `class A { }`, `x y`},
	{`class A { String[] x; int y[]; }`, `class A { }`, `x y`},
	{`class A { private static final int X = 1; static final int Y = X; }`, `class A { private static final int X = 2; static final int Y = X; }`, `Y`},
	{`import a.L; class A { L f() {} void g() {} }`, `import b.L; class A { L f() {} void g() {} }`, `f`},
	{`import a.*; class A { L f() {} }`, `import b.*; class A { L f() {} }`, `A f`},
	{`import a.L; class A { void f() {} }`, `class A { void f() {} }`, ``},
	{`package a; class A {}`, `package b; class A {}`, `A`},
	{`class A { class B { void f() {} } }`, `class A { class B { } void f() {} }`, `f`},
	{`import lombok.Data; @Data class A { private int x; }`, `import lombok.Data; @Data class A { }`, `A x`},
	{`class A { void f() {} void g() {} }`, `class A { void f() { void g() {} }`, `* A f g`},
}

func TestChangedNames(t *testing.T) {
	for _, edit := range editCases {
		names := changedNames(language.Compare("", edit.before, edit.after), outlineOf("", edit.after))
		slices.Sort(names)
		if got := strings.Join(slices.Compact(names), " "); got != edit.want {
			t.Errorf("from %s to %s: got %q, want %q", edit.before, edit.after, got, edit.want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	for _, edit := range editCases {
		f.Add(edit.before)
	}
	f.Fuzz(func(t *testing.T, text string) {
		change := language.Compare("", text, text)
		if o := outlineOf("", text); o.certain && len(changedNames(change, o)) > 0 {
			t.Errorf("a text differs from itself: %v", change)
		}
	})
}

func TestParseTrees(t *testing.T) {
	const log = "[DEBUG] Project:       a:app:1\n[DEBUG] a:app:jar:1\r\n[DEBUG]    a:core:jar:tests:1:test\n" +
		"[DEBUG]       b.c:lib:jar:2.0:compile (version managed from 1.0)\n[DEBUG] d:plugin:jar:3\n[DEBUG]    e:f:jar:4:compile\n"
	want := []artifact{{"a", "core", "jar", "tests", "1", "test"}, {"b.c", "lib", "jar", "", "2.0", "compile"}}
	if got := parseTrees(log)["a:app"]; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
