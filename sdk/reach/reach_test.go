package reach

import (
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// toy has a statement on each line:
//
//	take|pass MODULE NAME   an import; NAME may be * or, for the whole, .
//	def|private NAME TEXT   a declaration
//	member NAME MEMBER      an additive one
//	???                     what can't be outlined
var toy = Language{
	Imports: func(_, text string) (imports []Import) {
		for line := range strings.Lines(text) {
			if f := strings.Fields(line); f[0] == "take" || f[0] == "pass" {
				i := Import{Module: f[1], Name: f[2], As: f[2], PassesOn: f[0] == "pass"}
				if i.Name == "." {
					i.Name, i.As = Whole, i.Module
				}
				imports = append(imports, i)
			}
		}
		return imports
	},
	Declarations: func(_, text string) (declarations []Declaration, certain bool) {
		for line := range strings.Lines(text) {
			switch f := strings.Fields(line); f[0] {
			case "def", "private":
				declarations = append(declarations, Declaration{Names: f[1:2], Text: strings.Join(f[2:], " "), Private: f[0] == "private"})
			case "member":
				declarations = append(declarations, Declaration{Names: f[1:2], Members: f[2:3], Text: strings.Join(f[2:], " "), Additive: true})
			}
		}
		return declarations, !strings.Contains(text, "???")
	},
	Keys:    func(path string) []string { return []string{path} },
	Resolve: func(_, module string) []string { return []string{module} },
}

func TestDependents(t *testing.T) {
	const core = "private base int\ndef one base\ndef two int\nmember two open"
	others := map[string]string{
		"byName":   "take core one\ndef three one",
		"flowsOn":  "take byName three",
		"barrel":   "pass core *",
		"viaStar":  "take barrel *\nbody two",
		"viaName":  "take barrel one",
		"whole":    "take core .",
		"subclass": "take core two\nbody close",
		"inferrer": "take core two\ndef four shut",
		"inferred": "take inferrer four",
		"stranger": "body one two close",
	}
	for name, c := range map[string]struct{ after, want string }{
		"a body":          {core + "\nbody more", ""},
		"a new name":      {core + "\ndef spare int", "whole"},
		"a changed name":  {strings.Replace(core, "two int", "two text", 1), "inferrer subclass viaStar whole"},
		"a private one":   {strings.Replace(core, "base int", "base text", 1), "byName flowsOn viaName whole"},
		"an unused one":   {core + "\nprivate spare int", ""},
		"a new member":    {core + "\nmember two close", "subclass"},
		"one that flows":  {core + "\nmember two shut", "inferred inferrer"},
		"an unseen one":   {core + "\nmember two tally", ""},
		"an overload":     {core + "\nmember two open int", "inferrer subclass viaStar whole"},
		"an unknown text": {core + "\n???", "barrel byName flowsOn inferrer subclass viaName viaStar whole"},
	} {
		read := func(path string) string {
			if path == "core" {
				return c.after
			}
			return others[path]
		}
		g := NewGraph(toy)
		g.importers, g.linked = map[string]map[string][]Import{}, map[string][]string{}
		for path, text := range others {
			g.link(path, toy.Imports(path, text))
		}
		search := func(words []string) (map[string][]string, error) {
			found := map[string][]string{}
			for path, text := range others {
				found[path] = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return Occurrences(text, word) == nil })
			}
			return found, nil
		}
		got, err := g.dependents([]Change{toy.Compare("core", core, c.after)}, read, search)
		if slices.Sort(got); err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, got, err, c.want)
		}
	}
}

func TestNamesThatAreNotImportedOrSpelled(t *testing.T) {
	texts := map[string]string{
		"core":     "def one text",
		"beside":   "def two one",
		"apart":    "def three one",
		"unit":     "take core *\ntake beside *\nbody two",
		"pasting":  "take core *\nbody glue",
		"stranger": "take core *\nbody three",
	}
	language := toy
	language.Sees = func(path string) bool { return path == "beside" }
	language.Aliases = func(name string) []string { return map[string][]string{"one": {"glue"}}[name] }
	got := language.DependentsAmong(texts, toy.Compare("core", "def one int", texts["core"]))
	slices.Sort(got)
	if want := []string{"beside", "pasting", "unit"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestPositions(t *testing.T) {
	const text = "a\r\n😀é b\n"
	at, p := strings.Index(text, "b"), sdk.Position{Line: 1, Character: 4}
	if Position(text, at) != p || Offset(text, p) != at {
		t.Errorf("got %v and %d", Position(text, at), Offset(text, p))
	}
}
