package mention

import (
	"path"
	"slices"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

func TestKinds(t *testing.T) {
	for _, c := range []struct {
		file, content string
		want          Kind
	}{
		{"a.py", "x = 1 // app.total()", Code},
		{"a.py", "x = 1  # the total", Prose},
		{"a.py", `patch("shop.price.total")`, Text},
		{"a.py", `parametrize("net, total", [])`, Text},
		{"a.py", `print("the total is wrong")`, Text},
		{"a.py", `print(f"it is {app.total} now")`, Code},
		{"a.py", "\"\"\"Adds.\n\n>>> total(1)\n\"\"\"", Text},
		{"a.py", "\"\"\"Adds the\ntotal of all.\n\"\"\"", Prose},
		{"a.ts", "/*\n * total\n */", Prose},
		{"a.ts", "const page = { template: `<h1>{{ total }}</h1>` };", Text},
		{"a.ts", `const url = "http://x"; total();`, Code},
		{"a.go", `t.Fatalf("total(%d) failed", 1)`, Text},
		{"a.go", "//go:linkname total x.y", Text},
		{"a.rs", "/// ```\n/// total(1);\n/// ```", Text},
		{"a.rs", "fn f<'a>(x: &'a u8) { total(x) }", Code},
		{"page.html", "<h1>{{ total }}</h1>", Text},
		{"page.html", `<p (click)="total()">`, Text},
		{"page.html", "<p>The total is due</p>", Prose},
		{"a.vue", "<script>let a = {</script><p a='>'>total is {{ a }}</p>", Prose},
		{"a.vue", "<p>It is {{ total }}</p>", Code},
		{"a.vue", `<p :a="b > 1" :c="total">`, Text},
		{"a.svelte", "<p>a</p><script>if (a > b) total()</script>", Code},
		{"pyproject.toml", `shop = "shop.price:total"`, Text},
		{"pyproject.toml", `groups = ["gha-total"]`, Prose},
		{"a.ts", "throw new Error(`The total of ${name} is wrong`)", Text},
		{"package.json", `  "total": 1`, Prose},
		{"docs/a.mdx", "Call `total` now.", Prose},
		{"docs/a.rst", "  >>> total(1)", Text},
	} {
		isSource := slices.Contains([]string{".py", ".ts", ".go", ".rs", ".vue", ".svelte"}, path.Ext(c.file))
		if found := Find(c.file, c.content, "total", isSource); len(found) != 1 || found[0].Kind != c.want {
			t.Errorf("%s %q: got %+v, want kind %d", c.file, c.content, found, c.want)
		}
	}
}

func TestWhatNamesAFile(t *testing.T) {
	for line, want := range map[string]bool{
		`"../shop/price.js"`: true, `"./price"`: false, `shop.price.total`: true, `src/shop/price.ts`: true, `the price`: false, `other.price`: false,
		`"style": "src/shop/price.css"`: false,
	} {
		lines := text.Split(line)
		found, _ := lines.Find(0, "price")
		if NamesFile(lines, found[0], "src/app/main.ts", "src/shop/price.ts", func(rel string) bool { return rel == "src/shop/price.css" }) != want {
			t.Errorf("%s: want %t", line, want)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("'''a\r\n/* total `${\"\\", ".rs")
	f.Fuzz(func(t *testing.T, content, extension string) {
		content = text.Decode(content)
		for _, match := range Find("a"+extension, content, "total", true) {
			if offset, ok := text.Split(content).Offset(match.Position); !ok || content[offset:offset+5] != "total" {
				t.Fatalf("got %+v", match)
			}
		}
	})
}
