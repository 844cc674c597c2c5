package navigate

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

const (
	maxSource       = 60 // lines
	shownDefinition = 3  // how many get their source
)

func (q *query) definition(ctx context.Context) error {
	return q.use(ctx, methodDefinition, func(ctx context.Context, t turn) (err error) {
		spots, outside := q.named, 0
		if spots == nil {
			spots, outside, err = t.places(ctx, methodDefinition, q.at, nil)
		}
		rows := newTable(q.project.Index)
		rows.addSpots(spots, outside, q.args.Symbol)
		q.Text, q.Locations = rows.render("definition", maxRows)
		if outside > 0 {
			q.Text += fmt.Sprintf("\nUse %s for its signature and documentation.", Hover)
		}
		for _, s := range spots[:min(len(spots), shownDefinition)] {
			if lines := rows.source(s.path); lines != nil && !q.args.Rows {
				q.Text += t.declaration(ctx, s, *lines)
			}
		}
		return err
	})
}

// Comments, decorators and attributes, which stand above a declaration and belong to it.
var preamble = regexp.MustCompile(`^\s*(//|/\*|\*|#[ \[!]|#$|--|@\w)`)

// declaration returns the source of what is declared at a spot, with its documentation.
func (t turn) declaration(ctx context.Context, at spot, lines text.Lines) string {
	first, last := at.Line, at.Line
	symbols, _ := t.symbolsOf(ctx, at.path)
	for _, s := range symbols {
		if s.at.Line == at.Line && s.holds(at.Position) {
			first, last = s.start.Line, s.end.Line
		}
	}
	start := first
	for first > 0 && preamble.MatchString(lines.Line(first-1)) {
		first--
	}
	if first == last {
		return "" // its row has it all
	}
	shownFrom := max(first, start-maxSource/2)
	shownTo := min(last, shownFrom+maxSource-1)
	out := fmt.Sprintf("\n\n%s, lines %d-%d", text.Printable(t.project.Rel(at.path)), first+1, last+1)
	if shownFrom > first || shownTo < last {
		out += fmt.Sprintf(", of which %d-%d", shownFrom+1, shownTo+1)
	}
	rows := []string{out + ":"}
	for n := shownFrom; n <= shownTo; n++ {
		rows = append(rows, text.Cut(text.Printable(lines.Line(n)), 2*maxRow))
	}
	return strings.Join(rows, "\n")
}

func (q *query) implementations(ctx context.Context) error {
	return q.use(ctx, methodImplementation, func(ctx context.Context, t turn) error {
		spots, outside, err := t.places(ctx, methodImplementation, q.at, nil)
		rows := newTable(q.project.Index)
		rows.addSpots(spots, outside, q.args.Symbol)
		t.noteHolders(ctx, rows.page(maxRows))
		q.Text, q.Locations = rows.render("implementation", maxRows)
		return err
	})
}

// A markup is a string, a MarkedString or a MarkupContent.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(m))
	}
	var content struct{ Language, Value string }
	err := json.Unmarshal(data, &content)
	*m = markup(content.Value)
	if content.Language != "" {
		*m = markup("```" + content.Language + "\n" + content.Value + "\n```")
	}
	return err
}

func (q *query) hover(ctx context.Context) error {
	const limit = 4000
	var answer struct{ Contents oneOrMany[markup] }
	err := q.use(ctx, methodHover, func(ctx context.Context, t turn) error { return t.call(ctx, methodHover, q.at.params(), &answer) })
	var parts []string
	for _, part := range answer.Contents {
		parts = append(parts, strings.TrimSpace(string(part)))
	}
	words := text.Cut(strings.TrimSpace(strings.Join(parts, "\n\n")), 4*limit)
	q.Text = text.Cut(text.Printable(q.project.Scrub(words, q.source)), limit)
	if q.Text == "" {
		q.Text = fmt.Sprintf("No information on %q there.", q.args.Symbol)
	}
	return err
}
