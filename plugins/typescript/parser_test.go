package typescript

import (
	"os/exec"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// It prints the names and stated types of what is exported, in the sources and declaration files of installed packages.
const visiblePlaces = `
const modules = process.argv[1], ts = require(modules + '/typescript'), places = {};
for (const path of ts.sys.readDirectory(modules, ['.ts', '.tsx'], [], ['*/src/**/*', '*/lib/**/*'])) {
  const text = ts.sys.readFile(path), found = [];
  if (Buffer.byteLength(text) !== text.length || text.length > 40000) continue;
  const visit = (node) => {
    if (ts.isBlock(node) || ts.isExpression(node) || ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Private) return;
    for (const part of [node.name, node.type]) if (part) found.push([part.getStart(), part.end]);
    ts.forEachChild(node, visit);
  };
  for (const statement of ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true).statements) {
    if (statement.modifiers?.some((m) => m.kind === ts.SyntaxKind.ExportKeyword)) visit(statement);
  }
  places[path] = found;
}
console.log(JSON.stringify(places));
`

func TestOutlinesAgainstTypeScriptsParser(t *testing.T) {
	t.Parallel()
	drivertest.Need(t, "typescript-language-server", "make servers")
	parser := exec.CommandContext(t.Context(), "node", "-e", visiblePlaces, testrig.Tools("npm/node_modules"))
	testrig.HoldToParser(t, outliner, parser)
}
