package navigate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const maxRow = 200

// A place is an LSP Location or LocationLink.
type place struct {
	URI, TargetURI              string
	Range, TargetSelectionRange *looseRange
}

// A looseRange takes numbers such as 1.0, which some servers write.
type looseRange struct {
	Start struct{ Line, Character float64 }
}

func (r *looseRange) start() sdk.Position {
	if r == nil {
		return sdk.Position{}
	}
	return sdk.Position{Line: max(0, int(r.Start.Line)), Character: max(0, int(r.Start.Character))}
}

// A table collects rows of places. What is outside the project is only counted,
// and a credential file is never quoted.
type table struct {
	index    *workspace.Index
	rows     []row
	outside  int
	resolved map[string]string // by URI; "" if it is outside
	lines    map[string]*text.Lines
}

type row struct {
	path     string
	position sdk.Position
	name     string // what stands there
	label    string // shown in place of the source line
}

func newTable(x *workspace.Index) *table {
	return &table{index: x, resolved: map[string]string{}, lines: map[string]*text.Lines{}}
}

func (t *table) add(uri string, r row) {
	path, known := t.resolved[uri]
	if !known {
		path, _ = t.index.Resolve(sdk.Path(uri))
		t.resolved[uri] = path
	}
	if r.path = path; path == "" {
		t.outside++
		return
	}
	t.rows = append(t.rows, r)
}

func (t *table) addPlaces(places []place, name string) {
	for _, p := range places {
		t.add(cmp.Or(p.URI, p.TargetURI), row{position: cmp.Or(p.Range, p.TargetSelectionRange).start(), name: name})
	}
	slices.SortFunc(t.rows, func(a, b row) int {
		return cmp.Or(strings.Compare(a.path, b.path), a.position.Line-b.position.Line, a.position.Character-b.position.Character)
	})
	t.rows = slices.Compact(t.rows)
}

// source returns nil for a file that can't be quoted.
func (t *table) source(path string) *text.Lines {
	if _, known := t.lines[path]; !known {
		t.lines[path] = nil
		if content, err := t.index.Root.Read(path); err == nil && !text.Binary(content) {
			t.lines[path] = new(text.Split(content))
		}
	}
	return t.lines[path]
}

func (t *table) render(noun string, limit int) (string, []Location) {
	var out []string
	var locations []Location
	for _, r := range t.rows[:min(limit, len(t.rows))] {
		shown := "(unreadable)"
		if t.index.Credential(r.path) {
			shown = "(credential file)"
		} else if lines := t.source(r.path); lines != nil {
			r.position, shown = lines.Align(r.position, r.name), quote(*lines, r.position.Line)
			if r.label != "" {
				shown = t.index.Scrub(text.Cut(r.label, 4*maxRow), lines.Line(r.position.Line))
			}
		}
		l := Location{Path: t.index.Rel(r.path)}
		l.Line, l.Column = text.Shown(r.position)
		locations = append(locations, l)
		line := fmt.Sprintf("%s:%d:%d  %s", l.Path, l.Line, l.Column, shown)
		out = append(out, text.Cut(text.Printable(strings.ReplaceAll(line, "\n", " ")), maxRow))
	}
	if len(t.rows) > limit {
		out = append(out, fmt.Sprintf("… and %s", text.Count(len(t.rows)-limit, "more "+noun)))
	}
	if t.outside > 0 {
		out = append(out, fmt.Sprintf("%s outside the project, not shown.", text.Count(t.outside, noun)))
	}
	if len(out) == 0 {
		out = []string{fmt.Sprintf("No %ss found.", noun)}
	}
	return strings.Join(out, "\n"), locations
}
