package python

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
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
	"tank.py":      "from pkg.fuel import Tank\ndef spare() -> 'Tank': ...\ndef count() -> int: return Tank(1).weigh()\n",
	"spare.py":     "from tank import spare\n",
	"count.py":     "from tank import count\n",
	"width.py":     "from pkg.fuel import WIDTH\n",
	"stranger.py":  "from other import reach\n",
}

func affected(files map[string]string, edited, before string) []string {
	root := filepath.FromSlash("/project")
	texts := map[string]string{}
	for name, text := range files {
		texts[filepath.Join(root, name)] = text
	}
	var m impact
	m.add(sdk.Edit{Path: filepath.Join(root, edited), Before: []byte(before)}, files[edited])
	byName := language(nil, func(_ string, i reach.Import, path string) bool { return mayBe(i.Module, path) })
	var names []string
	for _, path := range byName.DependentsAmong(texts, m.changes...) {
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
		"a new method":                {"    def seal", "    def tally(self) -> int: ...\n    def seal", ""},
		"a new method that is used":   {"    def seal", "    def weigh(self) -> int: ...\n    def seal", "tank"},
		"a new special method":        {"    def seal", "    def __eq__(self, other) -> bool: ...\n    def seal", "spare tank"},
		"a new abstract method":       {"    def seal", "    @abstractmethod\n    def tally(self): ...\n    def seal", "spare tank"},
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

func TestUsesOfModules(t *testing.T) {
	files := map[string]string{
		"pkg/__init__.py": "from .fuel import reach\n",
		"dotted.py":       "import pkg.fuel\npkg.fuel.octane\n",
		"implied.py":      "import pkg\npkg.fuel.octane\n",
		"aliased.py":      "import pkg.fuel as f\nx: 'f.octane'\n",
		"taken.py":        "from pkg import fuel\nprint(f'{fuel.octane}')\n",
		"starred.py":      "from pkg.fuel import *\noctane\n",
		"whole.py":        "from pkg import fuel\nserve(fuel)\n",
		"parent.py":       "import pkg\nserve(pkg)\n",
		"relay.py":        "import pkg.fuel as petrol\n",
		"relayed.py":      "from relay import petrol\n",
		"bystander.py":    "import pkg.fuel\nfrom pkg import fuel, reach\nfrom pkg.fuel import *\nfuel.reach, pkg.fuel.reach\n",
	}
	const before = "__all__ = ['reach', 'octane']\nreach = 1\noctane = 95\n"
	for after, want := range map[string]string{
		strings.Replace(before, "95", "''", 1):                        "aliased dotted implied parent relayed starred taken whole",
		strings.Replace(before, ", 'octane'", "", 1):                  "aliased dotted implied parent relayed starred taken whole",
		strings.Replace(before, "]", ", 'spare']", 1) + "spare = 1\n": "parent relayed whole",
	} {
		files["pkg/fuel.py"] = after
		if got := slices.Sorted(slices.Values(affected(files, "pkg/fuel.py", before))); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q: got %q, want %q", after, got, want)
		}
	}
}

func TestOnlyElsewhere(t *testing.T) {
	after := strings.Replace(library, `"made"`, `"built"`, 1)
	lineOf := func(text string) []sdk.Diagnostic {
		return []sdk.Diagnostic{{Start: reach.Position(after, strings.Index(after, text))}}
	}
	if !onlyElsewhere(library, after, lineOf("litres * 14")) {
		t.Error("a problem in another function is not old")
	}
	if onlyElsewhere(library, after, lineOf("start = 0")) {
		t.Error("a problem in the edited function is old")
	}
	if onlyElsewhere("# type: ignore\n"+library, after, lineOf("litres * 14")) {
		t.Error("a problem is old although the edit reaches outside the function")
	}
}

func FuzzSource(f *testing.F) {
	for _, seed := range []string{
		library, "class A[T](b.C[T], metaclass=M): x = 1", "f'{a!r:>{w}}' '\\", "from . import (a as, *)\n\tasync", "class (:\n del",
		"import a.b as c\n__all__ += ['c']\nc.d.", "setup(install_requires=['a>=1; b'])",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		src := parse(text)
		classes("/a.py", src, "x")
		src.lineage()
		src.asksFor([]string{"x"})
		onlyElsewhere(library, text, nil)
		changedMembers("/a.py", library, text)
		calleeAround(text, reach.Position(text, len(text)))
		for _, manifest := range []string{"setup.py", "setup.cfg", "requirements.txt", pyproject} {
			requirementsIn(manifest, text)
		}
		change := reach.Language{Declarations: declarations}.Compare("/a.py", text, strings.ReplaceAll(src.text, "\n", "\r\n"))
		if !src.malformed && !change.Empty() {
			t.Errorf("line ends changed %+v", change)
		}
		affected(map[string]string{"a/__init__.py": text, "b.py": text + "\nfrom a import *\n"}, "a/__init__.py", library)
	})
}
