package navigate

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	maxRow  = 200 // characters
	maxRows = 100
)

// A place is an LSP Location or LocationLink.
type place struct {
	URI, TargetURI              string
	Range, TargetSelectionRange *looseRange
}

func (p place) uri() string         { return cmp.Or(p.URI, p.TargetURI) }
func (p place) start() sdk.Position { return cmp.Or(p.Range, p.TargetSelectionRange).start() }

// A looseRange takes numbers such as 1.0, which some servers write.
type looseRange struct{ Start, End loosePosition }

type loosePosition struct{ Line, Character float64 }

func (p loosePosition) exact() sdk.Position {
	return sdk.Position{Line: max(0, int(p.Line)), Character: max(0, int(p.Character))}
}

func (r *looseRange) start() sdk.Position {
	if r == nil {
		return sdk.Position{}
	}
	return r.Start.exact()
}

func comparePositions(a, b sdk.Position) int { return cmp.Or(a.Line-b.Line, a.Character-b.Character) }

func compareSpots(a, b spot) int {
	return cmp.Or(strings.Compare(a.path, b.path), comparePositions(a.Position, b.Position))
}

// A table collects rows of places. What is outside the project is only counted,
// and a credential file is never quoted.
type table struct {
	index   *workspace.Index
	rows    []row
	outside int
	lines   map[string]*text.Lines

	offset  int // rows to skip
	context int // lines to show around each
}

type row struct {
	spot
	name  string // what stands there
	label string // shown in place of the source line
	note  string // shown after it
}

func newTable(x *workspace.Index) *table { return &table{index: x, lines: map[string]*text.Lines{}} }

func (t *table) addSpots(spots []spot, outside int, name string) {
	t.outside += outside
	for _, s := range spots {
		t.rows = append(t.rows, row{spot: s, name: name})
	}
}

// add takes a row whose path is in a URI.
func (t *table) add(uri string, r row) {
	r.path, _ = t.index.Resolve(sdk.Path(uri))
	if r.path == "" {
		t.outside++
	} else {
		t.rows = append(t.rows, r)
	}
}

// source returns nil for a file that can't be quoted.
func (t *table) source(path string) *text.Lines {
	if _, known := t.lines[path]; !known {
		t.lines[path] = nil
		if content, err := t.index.Root.Read(path); err == nil && !text.Binary(content) && !t.index.Credential(path) {
			t.lines[path] = new(text.Split(content))
		}
	}
	return t.lines[path]
}

// page returns the rows that will be shown.
func (t *table) page(limit int) []row {
	rest := t.rows[min(t.offset, len(t.rows)):]
	return rest[:min(limit, len(rest))]
}

func (t *table) render(noun string, limit int) (string, []Location) {
	var out []string
	var locations []Location
	for _, r := range t.page(limit) {
		line, location := t.line(r)
		out, locations = append(out, line), append(locations, location)
		if lines := t.source(r.path); lines != nil && t.context > 0 {
			out = append(out, numbered(*lines, r.Line-t.context, r.Line+t.context)...)
		}
	}
	if rest := len(t.rows) - t.offset - limit; rest > 0 {
		out = append(out, "… and "+text.Count(rest, "more "+noun))
	}
	if t.outside > 0 {
		out = append(out, text.Count(t.outside, noun)+" outside the project, not shown.")
	}
	switch {
	case len(out) > 0:
	case len(t.rows) > 0:
		out = []string{fmt.Sprintf("The offset is past the last of %s.", text.Count(len(t.rows), noun))}
	default:
		out = []string{fmt.Sprintf("No %ss found.", noun)}
	}
	return strings.Join(out, "\n"), locations
}

func (t *table) line(r row) (string, Location) {
	shown := "(unreadable)"
	if t.index.Credential(r.path) {
		shown = "(credential file)"
	} else if lines := t.source(r.path); lines != nil {
		r.Position, shown = lines.Align(r.Position, r.name), quote(*lines, r.Line)
		if r.label != "" {
			shown = t.index.Scrub(text.Cut(r.label, 4*maxRow), lines.Line(r.Line))
		}
	}
	l := Location{Path: t.index.Rel(r.path)}
	l.Line, l.Column = text.Shown(r.Position)
	line := text.Cut(fmt.Sprintf("%s:%d:%d  %s", l.Path, l.Line, l.Column, shown), maxRow)
	if r.note != "" {
		line += "  (" + text.Cut(r.note, maxRow) + ")"
	}
	return text.Printable(strings.ReplaceAll(line, "\n", " ")), l
}

// numbered returns some lines of a text, each after its number.
func numbered(lines text.Lines, first, last int) (out []string) {
	for n := max(0, first); n <= min(last, lines.Len()-1); n++ {
		out = append(out, fmt.Sprintf("%6d| %s", n+1, text.Cut(text.Printable(lines.Line(n)), maxRow)))
	}
	return out
}
