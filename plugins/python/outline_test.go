package python

import (
	"os/exec"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// It prints the parameters, annotations, bases and assigned names of the standard library's modules and classes.
const visiblePlaces = `
import ast, itertools, json, pathlib

def visible(node):
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        yield from (n for n in ast.walk(node.args) if isinstance(n, ast.arg))
        yield from filter(None, [node.returns, *node.decorator_list])
    elif isinstance(node, ast.Assign):
        yield from (n for n in node.targets if isinstance(n, ast.Name))
    elif isinstance(node, ast.AnnAssign):
        yield node.annotation
    else:
        yield from getattr(node, "bases", [])
        for child in ast.iter_child_nodes(node):
            yield from visible(child)

places = {}
library = pathlib.Path(ast.__file__).parent
for path in [*library.glob("*.py"), *library.glob("[a-r]*/*.py")]:
    text = path.read_bytes()
    if text.isascii() and len(text) < 40_000:
        starts = [0, 0, *itertools.accumulate(map(len, text.splitlines(True)))]
        places[str(path)] = [
            (starts[n.lineno] + n.col_offset, starts[n.end_lineno] + n.end_col_offset) for n in visible(ast.parse(text))
        ]
print(json.dumps(places))
`

func TestOutlinesAgainstPythonsParser(t *testing.T) {
	t.Parallel()
	python := drivertest.Need(t, "python3", "install Python 3")
	parser := exec.CommandContext(t.Context(), python, "-c", visiblePlaces)
	testrig.HoldToParser(t, reach.Language{Declarations: declarations}, parser)
}
