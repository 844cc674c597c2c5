package clangd

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// In each text, [[old|new]] is the edit.
var headerEdits = map[string]string{
	"int total(int net);[[| int spare(void);]]":                         "spare",
	"API tank_t *make(tank_t *t[[|, int n]]) WARN(1);":                  "make",
	"API(tank_t *) make([[|int n]]);":                                   "make",
	"extern const char *names[[[2|3]]], *last UNUSED;":                  "UNUSED last names",
	"typedef result (*callback)(int[[|, int]]);":                        "callback",
	"typedef struct tank_s [[|*]]tank_t;":                               "tank_t",
	"typedef struct tank_s { int level;[[| int spare;]] } tank_t;":      "tank_s tank_t",
	"struct tank { enum { LOW[[|, HIGH]] } mark; };":                    "HIGH LOW mark tank",
	"enum { A, [[|B, ]]C };":                                            "A B C",
	"static inline int twice(int n) { return [[2|3]] * n; }":            "",
	"int a; /* [[one|two]] */":                                          "",
	"#define RATE [[2|3]]\n":                                            "RATE",
	"#if [[A|B]]\nint a;\n#endif\n":                                     "*",
	"#if A\nint a;\n[[#endif\nint b;|int b;\n#endif]]\n":                "* b",
	"DECLARE_LIST([[tank|van]])\nint a;":                                "*",
	"int PREFIX([[a|b]])(void);":                                        "*",
	"#if A\nvoid f() {\n#else\nvoid f(int) {\n#endif\n[[|g();]] }":      "*",
	"namespace [[a|b]] { int f(); }":                                    "*",
	"namespace a { std::map<int, int> f([[|int]]); }":                   "f",
	"class API Tank : public Van { public: int a();[[| int b() {}]] };": "b",
	"class Tank { int a() { return [[1|2]]; } };":                       "",
	"class Tank { Tank() : a{1}, b(2) { [[|f();]] } };":                 "",
	"class Tank { int a();[[| int a(int);]] };":                         "Tank",
	"class Tank { int a();[[| virtual int b() = 0;]] };":                "Tank",
	"class Tank { int a();[[| explicit Tank(int);]] };":                 "Tank",
	"class Tank { [[public|private]]: int a(); };":                      "Tank",
	"class Tank { [[|friend bool operator==(Tank, Van);]] };":           "*",
	"template <class T = int> int weigh(T t) { return t.[[a|b]]; }":     "weigh",
	"template <class T> struct Box { int f() { return [[1|2]]; } };":    "Box",
	"template <class T> int Box<T>::f() { return [[1|2]]; }":            "Box f",
	"inline auto size() { return [[1|2.0]]; }":                          "size",
	"LIB_CONSTEXPR int size() { return [[1|2]]; }":                      "size",
	"[[|bool operator<(Tank, Tank);]]":                                  "*",
	"using Litres = [[int|long]];":                                      "Litres",
	"typedef [[signed|unsigned]] __int32 int32_t;":                      "*",
	"GENERIC(weigh) { return [[1|2]]; }":                                "*",
	"[[|using namespace std;]]":                                         "*",
}

func versions(text string) (before, after string) {
	left, right, _ := strings.Cut(text, "|")
	start := strings.LastIndex(left, "[[")
	replacement, tail, _ := strings.Cut(right, "]]")
	return left[:start] + left[start+2:] + tail, left[:start] + replacement + tail
}

func TestChangedNames(t *testing.T) {
	for text, want := range headerEdits {
		before, after := versions(text)
		c := reach.Language{Declarations: declarationsOf}.Compare("a.h", before, after)
		if got := strings.Join(slices.Concat(c.Changed, c.NewMembers), " "); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

var bodyEdits = map[string]bool{
	"int f() { return g(1); }[[| int h(int n) { return n * 2; }]]":         false,
	"int f(Van v) { int n = 1; n [[+|*]]= 2; g(v); return n; }":            false,
	"int f(Van v, int n) { g(v); [[|if (n > 1) { int m = n; n += m; }]] }": false,
	"void f() { g([[1|2]], \"a\"); }":                                      false,
	"void f() { g(); }[[| Van make(const Van &v);]]":                       false,
	"void f() { g([[1|0]]); }":                                             true,
	"void f() { g<[[1|2]]>(); }":                                           true,
	"void f() { const int a = [[1|2]]; const int b = a; g<b>(); }":         true,
	"void f() { [[int|double]] n = 1; g(n); }":                             true,
	"void f(Van a, Van b) { [[|a = b;]] }":                                 true,
	"void f(int a) { { Van a; [[|a = a;]] } }":                             true,
	"Van f(int n) { g(); return [[n|&n]]; }":                               true,
	"void f(int n) { g([=](int) { return [[n|&n]]; }); }":                  true,
	"int h([[int|long]] n) { return 1; } void f() { g(h); }":               true,
	"void f();[[| Box<Van> spare(litres);]]":                               true,
}

func TestWhatCanInstantiate(t *testing.T) {
	for text, want := range bodyEdits {
		before, after := versions(text)
		if got := templateUses(before) != templateUses(after); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func FuzzOutline(f *testing.F) {
	f.Add(sample)
	for text := range headerEdits {
		_, after := versions(text)
		f.Add(after)
	}
	for text := range bodyEdits {
		_, after := versions(text)
		f.Add(after)
	}
	language := reach.Language{Declarations: declarationsOf}
	f.Fuzz(func(t *testing.T, text string) {
		includesOf(text)
		macrosOf("", text)
		blocksOf(tokensOf(text))
		commandsInDryRun("/", text, func(string) (string, bool) { return "", false })
		o := outlineOf(text)
		o.firstUse("f", nil)
		commented := "// A comment.\n" + text
		if templateUses(text) != templateUses(commented) {
			t.Error("a comment can instantiate a template")
		}
		if c := language.Compare("a.h", text, commented); c.Empty() != o.certain {
			t.Errorf("a comment changed %v", c)
		}
		c := language.Compare("a.h", text, "int zzz(void);\n"+text)
		if !slices.Contains(c.Changed, "zzz") && !slices.Contains(c.Changed, reach.All) {
			t.Errorf("a new prototype changed %v", c)
		}
	})
}
