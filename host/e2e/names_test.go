//go:build linux

package e2e

import (
	"testing"
)

const engines = `package fuel

type Engine interface{ Burn() int }

type Diesel struct{ Size int }

// Burn is in litres.
func (d Diesel) Burn() int {
	local := d.Size
	return local * 2
}

type Petrol struct{}

func (Petrol) Burn() int { return 3 }

func Trip(d Diesel) int { return d.Burn() }

func Tour() int { return Trip(Diesel{1}) }
`

func TestNavigationByName(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{
		"fuel/engine.go": engines, "page.html": "<p>{{ .Trip }}</p>\n", "README.md": "A Trip is short.\n", ".env": "Trip=1\n",
		"route/other.go": "package route\n\nvar Trip = 1\n",
	})
	p := w.serve()
	ask := func(tool string, arguments object, parts ...string) {
		t.Helper()
		wantText(t, p.Tool(tool, arguments).Text, parts...)
	}
	ask("lsp_definition", object{"symbol": "Diesel.Burn"}, "fuel/engine.go:8:17", "lines 7-11", "in litres", "local * 2", "!Petrol")
	ask("lsp_hover", object{"symbol": "Burn"}, "ambiguous", "\nDiesel.Burn  fuel/engine.go:8", "\nEngine.Burn", "\nPetrol.Burn")
	ask("lsp_hover", object{"symbol": "Deisel"}, "nearest", "Diesel")
	ask("lsp_implementations", object{"symbol": "Engine.Burn"}, "engine.go:8:", "(in Diesel)", "engine.go:15:", "!incomplete")
	ask("lsp_calls", object{"symbol": "Diesel.Burn", "depth": 2}, "  Trip\n", "    Tour")
	ask("lsp_calls", object{"symbol": "Tour", "direction": "out"}, "Trip", "!Burn")
	ask("lsp_document_symbols", object{"path": "fuel/engine.go"}, "8-11 Diesel.Burn() int\n", "\n 5 Size int", "!local")
	ask("lsp_references", object{"symbol": "fuel.Trip", "offset": 1, "context": 1}, "engine.go:19:", "(in Tour)", "    18| ", "!engine.go:17:")

	references := p.Tool("lsp_references", object{"symbol": "fuel.Trip"})
	wantText(t, references.Text, "does not see:\npage.html:1  <p>", "In prose:\nREADME.md:1", "!other.go", "!.env")
	if references.Complete || len(references.Locations) != 2 {
		t.Errorf("got %+v", references)
	}
	w.expect(1, "page.html:1", "rename", "fuel.Trip", "Journey", "--yes", "--if-clean")
	w.expect(0, "Applied", "rename", "route.Trip", "Stop", "--yes")
	w.expect(0, "Applied", "rename", "Tour", "Round", "--yes", "--if-clean")
}

func TestMovesAndFixesArePlans(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{".env": "", "route/stops.go": "package route\n\nvar Stops = strings.Fields(fmt.Sprint(1))\n\nvar Odd int = \"\"\n"})
	w.expect(1, "Go imports folders", "move", "fuel/fuel.go", "fuel/range.go")
	w.expect(1, "exists", "move", "fuel/fuel.go", "route/route.go")
	w.expect(1, "outside the project", "move", "fuel/fuel.go", w.dir+"/fuel.go")
	w.expect(1, "credential", "move", ".env", "a.go")
	w.expect(1, "no errors to fix", "fix", "fuel/fuel.go")
	w.expect(0, "Left unfixed:\nroute/stops.go:", "fix", "route/stops.go", "--yes")
	wantText(t, w.read("route/stops.go"), `"fmt"`, `"strings"`)
	w.expect(0, "Reverted", "revert")
	wantText(t, w.read("route/stops.go"), "!import")
}

func TestAnIncompletePlanAlwaysAsks(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.write(map[string]string{"fuel/tool.go": "//go:build ignore\n\npackage fuel\n\nvar x = Range(1)\n"})
	w.settings["applyPatch"] = object{"allow": []string{"**"}}
	rename := []string{"rename", "fuel/fuel.go", "4", "Range", "Reach"}
	wantText(t, w.expect(1, "could miss some uses", rename...).stderr, "fuel/tool.go:5", "allow_incomplete")
	wantText(t, w.expect(1, "pass --yes", append(rename, "--allow-incomplete")...).stdout, "+func Reach", "may be incomplete")
}
