package golang

import (
	"slices"
	"strings"
	"testing"
)

const sample = `package p

import (
	"errors"
	tpl "text/template"
)

const (
	A = iota
	B
)

var Err = errors.New("one")

var Table = map[string]func(){"a": func() { println(1) }}

var Sized = [...]int{1, 2}

var Hook = func(n int) int { return n }

type T struct {
	X int // remark
	Y *tpl.Template
}

func (T) M() {}

func F(n int) int { return n + 1 }
`

func TestWhatAnEditChanges(t *testing.T) {
	for _, c := range []struct{ old, new, changed, lost string }{
		{"n + 1", "n + 2", "", ""},
		{"return n }", "return 2 * n }", "", ""},
		{"println(1)", "println(2)", "", ""},
		{"// remark", "// other words", "", ""},
		{"\n", "\r\n", "", ""},
		{"func (T) M() {}\n\nfunc F(n int) int { return n + 1 }", "func F(n int) int { return n + 1 }\n\nfunc (T) M() {}", "", ""},
		{"func F(", "func init() {}\nvar _ = 1\nfunc F(", "", ""},
		{"func F(", "func G() {}\nfunc F(", "G", ""},
		{"F(n int)", "F(n uint)", "F", "F"},
		{"{1, 2}", "{1, 2, 3}", "Sized", "Sized"},
		{"\tB\n", "\tZ\n\tB\n", "B Z", "B"},
		{"M()", "M(int)", "T", "M"},
		{"\tX int", "\tW bool\n\tX int", "T", ""},
		{"\tX int // remark\n\tY *tpl.Template", "\tY *tpl.Template\n\tX int", "T", "X Y"},
		{"text/template", "html/template", "T", "Y"},
	} {
		change := compare("p.go", outlineOf("", sample), outlineOf("", strings.ReplaceAll(sample, c.old, c.new)))
		if changed, lost := strings.Join(change.Changed, " "), strings.Join(change.Lost, " "); changed != c.changed || lost != c.lost {
			t.Errorf("%q to %q changed %q and lost %q, want %q and %q", c.old, c.new, changed, lost, c.changed, c.lost)
		}
	}
}

func TestTheNearestTargetOfAFile(t *testing.T) {
	main := target{"linux", "amd64", true, "fast"}
	for _, c := range []struct{ name, constraint, want string }{
		{"a_windows_test.go", "", "GOOS=windows"},
		{"a_arm.go", "", "GOARCH=arm"},
		{"a.go", "//go:build !linux", "GOOS=darwin GOARCH=arm64"},
		{"a.go", "// +build freebsd netbsd", "GOOS=freebsd"},
		{"a.go", "//go:build !cgo", "CGO_ENABLED=0"},
		{"a.go", "//go:build !fast", "-tags="},
		{"a.go", "//go:build windows && e2e_test", "GOOS=windows -tags=e2e_test,fast"},
		{"a.go", "//go:build ignore", "none"},
		{"a.go", "//go:build !go1.4", "none"},
	} {
		got := "none"
		if nearest, found := main.nearestTaking("/p/"+c.name, parseHeader("", c.constraint+"\r\n\r\npackage p\r\n")); found {
			got = nearest.beside(main)
		}
		if got != c.want {
			t.Errorf("%s with %q: got %s, want %s", c.name, c.constraint, got, c.want)
		}
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(sample)
	f.Add("//go:build a\n\npackage p\n\n// #include <a.h>\nimport \"C\"\n\n//go:embed a \"b c\" `d`\nvar S = C.x\n")
	f.Add("package p\ntype A[T any] = B[T]\ntype I interface{ ~int | E; M(...int) }\nfunc (a *A[T]) M() { _ = `\r\n` }\nconst R = `a\r\nb`")
	f.Fuzz(func(t *testing.T, text string) {
		importedNames(text)
		o := outlineOf("", text)
		if !o.parses {
			if change := compare("p.go", o, o); change.Empty() {
				t.Error("a text that does not parse affects nothing")
			}
			return
		}
		if change := compare("p.go", o, outlineOf("", "// A remark.\n"+strings.TrimPrefix(text, "\ufeff"))); !change.Empty() {
			t.Errorf("a comment changed %+v", change)
		}
		longer := outlineOf("", text+"\n\nfunc FuzzAdded() {}\n")
		if change := compare("p.go", o, longer); longer.parses && !slices.Equal(change.Changed, []string{"FuzzAdded"}) {
			t.Errorf("a new function changed %+v", change)
		}
	})
}
