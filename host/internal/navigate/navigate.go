// Package navigate answers the tools that ask a server about symbols. It turns
// a rename into new texts, but writes nothing.
package navigate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Result is a tool's answer.
type Result struct {
	Text       string
	Locations  []Location
	Incomplete []string // why it may lack something
	Notices    []string
}

// A Location is a place in the project, as users count.
type Location struct {
	Path         string
	Line, Column int
}

// Query runs one of the read-only tools. An error is for the agent to read.
func Query(ctx context.Context, queues *queue.Queues, p *pool.Project, tool string, args Arguments) (*Result, error) {
	if tool == WorkspaceSymbols {
		return workspaceSymbols(ctx, queues, p, args)
	}
	q, err := newQuery(ctx, queues, p, args, tool != DocumentSymbols)
	if err != nil {
		return nil, err
	}
	run := map[string]func(context.Context) error{
		Definition: q.definition, References: q.references, Hover: q.hover, DocumentSymbols: q.outline,
	}[tool]
	return &q.Result, run(ctx)
}

// A query is a question about one file, and its answer so far.
type query struct {
	*pool.Project
	Result
	queues   *queue.Queues
	args     Arguments
	target   *pool.Target
	path     string
	source   string
	position sdk.Position
}

func newQuery(ctx context.Context, queues *queue.Queues, p *pool.Project, args Arguments, atSymbol bool) (*query, error) {
	path, err := p.Resolve(args.Path)
	if err != nil {
		return nil, err
	}
	q := &query{Project: p, queues: queues, args: args, path: path}
	if p.Credential(path) {
		return nil, fmt.Errorf("%s is a credential file, which is never read", p.Rel(path))
	}
	if q.source, err = p.Read(path); err != nil {
		return nil, err
	} else if text.Binary(q.source) {
		return nil, fault.New(fault.BinaryFile, "%s is a binary file; name a source file", p.Rel(path))
	}
	if atSymbol {
		if err := q.locate(); err != nil {
			return nil, err
		}
	}
	language := p.Config().Catalog().Source(path, false)
	if language == nil {
		return nil, fault.New(fault.Unavailable, "%s; search the text instead", p.Config().Uncovered(p.Rel(path)))
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	if q.target, err = p.Find(ctx, language, path); err != nil {
		return nil, unavailable(p, err)
	}
	return q, nil
}

func (q *query) locate() error {
	lines, n := text.Split(q.source), q.args.Line-1
	q.args.Symbol = strings.TrimSpace(q.args.Symbol)
	found, _ := lines.Find(n, q.args.Symbol)
	if len(found) >= q.args.Occurrence {
		q.position = found[q.args.Occurrence-1]
		return nil
	}
	symbol, where := text.Cut(q.args.Symbol, 100), fmt.Sprintf("%s:%d", q.Rel(q.path), q.args.Line)
	if len(found) > 0 {
		return fmt.Errorf("%s has %s of %q, so occurrence can't be %d: %s", where, text.Count(len(found), "occurrence"), symbol, q.args.Occurrence, quote(lines, n))
	}
	problem := fmt.Sprintf("%q is not on %s: %s", symbol, where, quote(lines, n))
	if count := text.Split(strings.TrimSuffix(q.source, "\n")).Len(); n >= count {
		problem = fmt.Sprintf("%s has only %s", q.Rel(q.path), text.Count(count, "line"))
	}
	var having []int
	for i := range lines.Len() {
		if _, whole := lines.Find(i, q.args.Symbol); whole {
			having = append(having, i)
		}
	}
	if len(having) == 0 {
		return fmt.Errorf("%s\nNo line of the file has %q; check the spelling, or try %s", problem, symbol, WorkspaceSymbols)
	}
	slices.SortStableFunc(having, func(a, b int) int { return max(a-n, n-a) - max(b-n, n-b) })
	var nearest []string
	for _, i := range having[:min(5, len(having))] {
		nearest = append(nearest, strconv.Itoa(i+1))
	}
	return fmt.Errorf("%s\nThe nearest lines that have %q: %s", problem, symbol, strings.Join(nearest, ", "))
}

func quote(lines text.Lines, n int) string {
	return text.Cut(text.Printable(strings.TrimSpace(lines.Line(n))), maxRow)
}

var providers = map[string]string{
	"textDocument/definition": "definitionProvider", "textDocument/references": "referencesProvider",
	"textDocument/hover": "hoverProvider", "textDocument/documentSymbol": "documentSymbolProvider",
	"workspace/symbol": "workspaceSymbolProvider", "textDocument/rename": "renameProvider",
}

// An unsupported error says that a server lacks an operation.
type unsupported struct{ server, method string }

func (u unsupported) Error() string {
	return fmt.Sprintf("%s does not support %s; search the text instead", u.server, u.method)
}

// use runs do on a server that is ready to answer a method in full, or has said why it is not.
func (q *query) use(ctx context.Context, method string, do func(context.Context, queue.Turn) error) error {
	name := q.target.Server.Name
	var own error // as opposed to a failure of the server
	err := q.queues.Ask(ctx, q.Project, q.target, func(ctx context.Context, turn queue.Turn) error {
		incomplete, err := q.prepare(ctx, turn, method)
		if err != nil {
			return err
		}
		q.Notices = turn.Server.Notices()
		if incomplete != "" {
			q.Incomplete = append(q.Incomplete, text.OneLine(q.Scrub(incomplete, ""), 500))
		}
		if !turn.Server.Offers(providers[method], method) {
			return unsupported{name, method}
		}
		own = do(ctx, turn)
		return own
	})
	kind := fault.Unavailable
	if own != nil && errors.Is(err, own) && fault.KindOf(err) != fault.Unavailable {
		kind = fault.Refused
	}
	if response, ok := errors.AsType[*sdk.ResponseError](err); ok {
		if response.Code == int(jsonrpc2.MethodNotFound) {
			return unsupported{name, method}
		}
		err = fmt.Errorf("%s answered: %w", name, err)
	}
	if _, ok := errors.AsType[unsupported](err); ok || err == nil || ctx.Err() != nil {
		return err
	}
	return fault.New(kind, "%s", text.OneLine(q.Scrub(err.Error(), q.source), 1000))
}

func (q *query) prepare(ctx context.Context, turn queue.Turn, method string) (incomplete string, err error) {
	return turn.Server.Prepare(ctx, sdk.PrepareRequest{Method: method, Path: q.path, Position: q.position, Symbol: q.args.Symbol + q.args.Query})
}

func unavailable(p *pool.Project, err error) error {
	return fault.New(fault.Unavailable, "%s", p.Scrub(err.Error(), ""))
}

// ask sends one request, with the file and position among its params.
func (q *query) ask(ctx context.Context, method string, params map[string]any, answer any) error {
	if method != "workspace/symbol" {
		params["textDocument"] = map[string]string{"uri": sdk.URI(q.path)}
	}
	body, err := json.Marshal(params)
	if err != nil {
		return err
	}
	return q.use(ctx, method, func(ctx context.Context, turn queue.Turn) error {
		result, err := turn.Server.Call(ctx, method, body)
		// A symbol is its own reference. None is what a server says if a helper of its own has just died.
		if err == nil && method == "textDocument/references" && (string(result) == "[]" || string(result) == "null") {
			if _, err = q.prepare(ctx, turn, method); err == nil {
				result, err = turn.Server.Call(ctx, method, body)
			}
		}
		if err == nil && json.Unmarshal(result, answer) != nil {
			err = fmt.Errorf("%s gave a malformed answer to %s", q.target.Server.Name, method)
		}
		return err
	})
}

// oneOrMany reads the answers that LSP allows as a single value or a list.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && data[0] != 'n' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

func (q *query) definition(ctx context.Context) error {
	var found oneOrMany[place]
	if err := q.ask(ctx, "textDocument/definition", map[string]any{"position": q.position}, &found); err != nil {
		return err
	}
	t := newTable(q.Index)
	t.addPlaces(found, q.args.Symbol)
	q.Text, q.Locations = t.render("definition", 100)
	if t.outside > 0 {
		q.Text += fmt.Sprintf("\nUse %s for its signature and documentation.", Hover)
	}
	return nil
}

func (q *query) references(ctx context.Context) error {
	var found oneOrMany[place]
	params := map[string]any{"position": q.position, "context": map[string]bool{"includeDeclaration": q.args.IncludeDeclaration}}
	if err := q.ask(ctx, "textDocument/references", params, &found); err != nil {
		return err
	}
	t := newTable(q.Index)
	t.addPlaces(found, q.args.Symbol)
	q.Text, q.Locations = t.render("reference", 100)
	return nil
}

// A markup is a string, a MarkedString or a MarkupContent.
type markup string

func (m *markup) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(m))
	}
	var content struct{ Language, Value string }
	err := json.Unmarshal(data, &content)
	if *m = markup(content.Value); content.Language != "" {
		*m = markup("```" + content.Language + "\n" + content.Value + "\n```")
	}
	return err
}

func (q *query) hover(ctx context.Context) error {
	const limit = 4000
	var answer struct{ Contents oneOrMany[markup] }
	if err := q.ask(ctx, "textDocument/hover", map[string]any{"position": q.position}, &answer); err != nil {
		return err
	}
	var parts []string
	for _, part := range answer.Contents {
		parts = append(parts, strings.TrimSpace(string(part)))
	}
	words := text.Cut(strings.TrimSpace(strings.Join(parts, "\n\n")), 4*limit)
	if q.Text = text.Cut(text.Printable(q.Scrub(words, q.source)), limit); q.Text == "" {
		q.Text = fmt.Sprintf("No information on %q there.", q.args.Symbol)
	}
	return nil
}

// Offered reports whether the project uses a language whose server is installed
// and allowed. It starts no server, and stops walking at the first such file.
func Offered(ctx context.Context, p *pool.Project) (offered bool) {
	if p.Config().Off() != "" {
		return false
	}
	catalog, tried := p.Config().Catalog(), map[[2]string]bool{}
	p.Walk(catalog.Rules(), func(path string) bool {
		l := catalog.Source(path, false)
		if l == nil {
			return true
		}
		// A server may be installed in just one package of a monorepo, two levels down.
		parts := strings.Split(p.Rel(path), "/")
		if area := [2]string{l.ID, strings.Join(parts[:min(2, len(parts)-1)], "/")}; !tried[area] && p.Config().Forbids(l) == nil {
			tried[area], offered = true, p.Installed(ctx, l, path)
		}
		return !offered && ctx.Err() == nil
	})
	return offered
}
