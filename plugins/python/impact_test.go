package python

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const library = `"""Fuel."""
import os
from typing import Final

LIMIT = 5
DOUBLE = LIMIT * 2

def reach(litres: int) -> int:
    return litres * 14

def octane():
    return _grade()

def _grade():
    return 95

def fill() -> None:
    global LIMIT
    LIMIT = 6

async def drops() -> Drops:
    print(f"{os.environ["#("]:#x}")

class Tank:
    size: int

    def __init__(self, size) -> None:
        self.size = size + 1
        self.tag: str = "a"
        start = 0
        if size: self.level, self.cap = start, None
        print("made")

    def seal(this) -> None:
        this.seal_id: Final = 1

if os.name == "nt":
    class Pipe: ...
else:
    WIDTH = 3  # type: int
`

var users = map[string]string{
	"pkg/front.py": "from .fuel import reach as far\n",
	"far.py":       "from pkg.front import (\n    far,\n)\n",
	"double.py":    "from pkg.fuel import DOUBLE\n",
	"octane.py":    "def grade():\n    from pkg.fuel import octane\n    return octane()\n",
	"grade.py":     "from octane import grade\n",
	"drops.py":     "from pkg.fuel import drops\n",
	"tank.py":      "from pkg.fuel import Tank\ndef spare() -> 'Tank': ...\ndef count() -> int: return Tank(1).size\n",
	"spare.py":     "from tank import spare\n",
	"count.py":     "from tank import count\n",
	"width.py":     "from pkg.fuel import WIDTH\n",
	"stranger.py":  "from other import reach\n",
}

func affected(files map[string]string, edited, before string) []string {
	root := filepath.FromSlash("/project")
	g, texts := &graph{map[string][]link{}, map[string]set{}, map[string]set{}}, map[string]string{}
	for name, text := range files {
		texts[filepath.Join(root, name)] = text
		g.add(filepath.Join(root, name), text)
	}
	m := newImpact(func(path string) string { return texts[path] })
	m.edit(filepath.Join(root, edited), before, false)
	var names []string
	for _, path := range m.spread(g.linksTo) {
		names = append(names, filepath.Base(moduleOf(path)))
	}
	return names
}

func TestImpact(t *testing.T) {
	const all = "double drops far front grade octane spare tank width"
	for name, c := range map[string]struct{ old, new, want string }{
		"an annotated body":           {"litres * 14", "litres * 15", ""},
		"a docstring and a comment":   {`"""Fuel."""`, "'''Petrol.'''  # type: ignore", ""},
		"layout":                      {"(litres: int)", "(\n    litres: int\n)", ""},
		"a new import and function":   {"LIMIT = 5", "import sys\ndef added(): return sys\nLIMIT = 5", ""},
		"a signature":                 {"litres: int", "litres: str", "far front"},
		"a decorator":                 {"def reach", "@cache\ndef reach", "far front"},
		"a constant":                  {"LIMIT = 5", "LIMIT = ''", "double"},
		"a global":                    {"LIMIT = 6", "LIMIT = None", "double"},
		"an order":                    {"LIMIT = 5\nDOUBLE = LIMIT * 2", "DOUBLE = LIMIT * 2\nLIMIT = 5", "double"},
		"an inferred return":          {"return 95", "return None", "grade octane"},
		"a new yield":                 {"    print(f", "    yield\n    print(f", "drops"},
		"an inferred attribute":       {"start = 0", "start = None", "spare tank"},
		"a bare Final":                {"Final = 1", "Final = 2", "spare tank"},
		"what follows the attributes": {`"made"`, `"built"`, ""},
		"a new attribute":             {`print("made")`, "with x as self.lid: pass", "spare tank"},
		"a condition":                 {`"nt"`, `"posix"`, "width"},
		"a type comment":              {"# type: int", "# type: float", "width"},
		"__all__":                     {"LIMIT = 5", "__all__ = []\nLIMIT = 5", all},
		"an open bracket":             {"litres * 14", "(litres", all},
		"a stray indent":              {"litres * 14", "litres\n  pass", all},
	} {
		t.Run(name, func(t *testing.T) {
			files := map[string]string{"pkg/fuel.py": strings.Replace(library, c.old, c.new, 1)}
			if files["pkg/fuel.py"] == library {
				t.Fatalf("the library lacks %q", c.old)
			}
			maps.Copy(files, users)
			if got := slices.Sorted(slices.Values(affected(files, "pkg/fuel.py", library))); !slices.Equal(got, strings.Fields(c.want)) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestFilesThatMentionTheEditComeFirst(t *testing.T) {
	got := affected(map[string]string{
		"tank.py":   "class Tank:\n    def drain(self, litres: int) -> None: ...\n",
		"a.py":      "from tank import Tank\nspare = Tank()\n",
		"b.py":      "from a import spare\n",
		"caller.py": "from b import spare\nspare.drain()\n",
	}, "tank.py", "class Tank:\n    def drain(self) -> None: ...\n")
	if want := []string{"caller", "a", "b"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestPackageExposesTheModulesThatItImportsFrom(t *testing.T) {
	got := affected(map[string]string{
		"pkg/__init__.py": "from .fuel import reach\n",
		"pkg/fuel.py":     "reach = 1\n",
		"user.py":         "import pkg\npkg.fuel.octane\n",
		"bystander.py":    "from pkg import reach\n",
	}, "pkg/fuel.py", "reach = 1\noctane = 95\n")
	if want := []string{"user", "pkg"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzSource(f *testing.F) {
	for _, seed := range []string{library, "class A[T](b.C[T], metaclass=M): x = 1", "f'{a!r:>{w}}' '\\", "from . import (a as, *)\n\tasync", "class (:\n del"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		src := parse(text)
		classes("/a.py", src, "x")
		linksOf("/a.py", src)
		if facts := differing(outline(src), outline(parse(strings.ReplaceAll(src.text, "\n", "\r\n")))); len(facts) > 0 {
			t.Errorf("line ends changed %+v", facts)
		}
		affected(map[string]string{"a.py": text, "b.py": text + "\nfrom a import *\n"}, "a.py", library)
	})
}
