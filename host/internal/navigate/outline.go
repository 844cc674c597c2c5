package navigate

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const maxOutline = 400 // rows

// A wireSymbol is an LSP DocumentSymbol, SymbolInformation or WorkspaceSymbol.
type wireSymbol struct {
	Name, ContainerName   string
	Kind                  int
	Range, SelectionRange *looseRange
	Location              place
	Children              []wireSymbol
}

var kinds = strings.Fields(`symbol file module namespace package class method property field constructor enum
	interface function variable constant string number boolean array object key null member struct event operator type`)

func (s wireSymbol) kind() string {
	if s.Kind > 0 && s.Kind < len(kinds) {
		return kinds[s.Kind]
	}
	return kinds[0]
}

// A symbol is a declaration of a file. What is declared in a function's body is none.
type symbol struct {
	label      string   // as the server gives it
	chain      []string // its containers' names, and its own
	kind       string
	at         sdk.Position // of its name
	start, end sdk.Position
	depth      int
}

func (s *symbol) name() string { return s.chain[len(s.chain)-1] }

func (s *symbol) holds(p sdk.Position) bool {
	return comparePositions(s.start, p) <= 0 && comparePositions(p, s.end) <= 0
}

func (s *symbol) hasBody() bool {
	return slices.Contains([]string{"function", "method", "constructor", "operator"}, s.kind)
}

// hidesChildren reports whether what a symbol holds is local, or the inside of a value.
func (s *symbol) hidesChildren() bool {
	return s.hasBody() || slices.Contains([]string{"variable", "constant", "property"}, s.kind)
}

var (
	typeArguments = regexp.MustCompile(`<[^<>]*>|\[[^\[\]]*\]`)
	parameters    = regexp.MustCompile(`(\w)\(.*$`)
	separator     = regexp.MustCompile(`\.|::|->`)
)

// splitName returns the parts of a qualified name, as people and servers write them:
// a.b, a::b, (*T[K]).m, `impl Trait for T`, m(int).
func splitName(name string) (parts []string) {
	for range 4 {
		name = typeArguments.ReplaceAllString(name, "")
	}
	for _, part := range separator.Split(parameters.ReplaceAllString(name, "$1"), -1) {
		words := strings.FieldsFunc(part, func(r rune) bool { return !text.InWord(r) && r != '#' && r != '-' })
		if len(words) > 0 {
			parts = append(parts, words[len(words)-1])
		}
	}
	if len(parts) == 0 {
		return []string{name}
	}
	return parts
}

type outlineKey struct {
	path, server string
	text         text.Hash
}

// symbolsOf returns the declarations of a file, in order.
func (t turn) symbolsOf(ctx context.Context, path string) ([]*symbol, error) {
	source, err := t.project.Read(path)
	if err != nil || t.project.Credential(path) {
		return nil, err
	}
	key := outlineKey{path, t.target.Server.Name, text.Sum(source)}
	if known, ok := t.navigator.outlines.Get(key); ok {
		return known, nil
	}
	var answer []wireSymbol
	if err := t.callOn(ctx, path, methodOutline, object{"textDocument": object{"uri": sdk.URI(path)}}, &answer); err != nil {
		return nil, err
	}
	symbols := nest(flatten(answer, text.Split(source)))
	if len(symbols) > 0 {
		t.navigator.outlines.Add(key, symbols)
	}
	return symbols, nil
}

func flatten(answer []wireSymbol, lines text.Lines) (symbols []*symbol) {
	for _, w := range answer {
		whole := cmp.Or(w.Range, w.Location.Range, &looseRange{})
		s := &symbol{label: w.Name, chain: splitName(w.Name), kind: w.kind(), start: whole.start(), end: whole.End.exact()}
		s.at = nameAfter(lines, cmp.Or(w.SelectionRange, whole).start(), s.name())
		symbols = append(append(symbols, s), flatten(w.Children, lines)...)
	}
	return symbols
}

// nameAfter finds a name near a position, since some servers point at the start of its declaration.
func nameAfter(lines text.Lines, from sdk.Position, name string) sdk.Position {
	from = lines.Align(from, name)
	for n := from.Line; n < from.Line+10; n++ {
		found, whole := lines.Find(n, name)
		if i := slices.IndexFunc(found, func(p sdk.Position) bool { return comparePositions(p, from) >= 0 }); whole && i >= 0 {
			return found[i]
		}
	}
	return from
}

// nest goes by the ranges, since some servers give a flat list.
func nest(flat []*symbol) (symbols []*symbol) {
	slices.SortStableFunc(flat, func(a, b *symbol) int {
		return cmp.Or(comparePositions(a.start, b.start), comparePositions(b.end, a.end))
	})
	var above []*symbol
	for _, s := range flat {
		above = slices.DeleteFunc(above, func(outer *symbol) bool {
			return !outer.holds(s.end) || outer.start == s.start && outer.end == s.end
		})
		if len(above) > 0 {
			parent := above[len(above)-1]
			if parent.hidesChildren() {
				continue
			}
			s.chain, s.depth = slices.Concat(parent.chain, s.chain), len(above)
		}
		symbols, above = append(symbols, s), append(above, s)
	}
	return symbols
}

// around returns the innermost symbol that holds a position, or nil.
func around(symbols []*symbol, p sdk.Position) *symbol {
	for _, s := range slices.Backward(symbols) {
		if s.holds(p) {
			return s
		}
	}
	return nil
}

func (q *query) outline(ctx context.Context) error {
	return q.use(ctx, methodOutline, func(ctx context.Context, t turn) error {
		symbols, err := t.symbolsOf(ctx, q.at.path)
		rows := newTable(q.project.Index)
		for _, s := range symbols {
			label := strings.Repeat("  ", s.depth) + s.kind + " " + s.label
			rows.rows = append(rows.rows, row{spot: spot{q.at.path, s.at}, name: s.name(), label: label})
		}
		q.Text, q.Locations = rows.render("symbol", maxOutline)
		if !q.args.Rows && len(symbols) > 0 {
			q.Text = compactOutline(symbols, text.Split(q.source))
		}
		return err
	})
}

func compactOutline(symbols []*symbol, lines text.Lines) string {
	var out []string
	for _, s := range symbols[:min(len(symbols), maxOutline)] {
		extent := fmt.Sprint(s.start.Line + 1)
		if s.end.Line > s.start.Line {
			extent += fmt.Sprint("-", s.end.Line+1)
		}
		out = append(out, strings.Repeat(" ", s.depth)+extent+" "+text.OneLine(s.signature(lines), 120))
	}
	if len(symbols) > maxOutline {
		out = append(out, "… and "+text.Count(len(symbols)-maxOutline, "more symbol"))
	}
	return strings.Join(out, "\n")
}

// signature returns a declaration from its name up to its body or value.
func (s *symbol) signature(lines text.Lines) string {
	if slices.Contains([]string{"class", "struct", "interface", "enum", "namespace", "module", "object"}, s.kind) {
		return strings.TrimPrefix(s.kind+" ", "object ") + s.label
	}
	header := lines.From(s.at, min(s.end.Line, s.at.Line+12))
	rest, spelled := strings.CutPrefix(header, s.name())
	if !spelled {
		return s.label
	}
	rest = rest[:headerLength(rest, s.hasBody())]
	return strings.Join(s.chain[max(0, len(s.chain)-len(splitName(s.label))):], ".") + strings.TrimRight(rest, " \t\r\n:;,")
}

func headerLength(rest string, hasBody bool) int {
	depth := 0
	for i, r := range rest {
		switch {
		case depth == 0 && strings.HasPrefix(rest[i:], " {"), depth == 0 && strings.HasPrefix(rest[i:], " /"):
			return i
		case depth == 0 && (r == '\n' || r == '#' || r == '`' || r == '=' && !hasBody):
			return i
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r):
			depth--
		}
		if depth < 0 {
			return i
		}
	}
	return len(rest)
}
