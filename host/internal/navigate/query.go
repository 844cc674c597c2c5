// Package navigate answers the tools that ask a server about symbols. It turns
// a rename, a move or a fix into new texts, but writes nothing.
package navigate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"go.lsp.dev/jsonrpc2"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Navigator answers the tools of one host.
type Navigator struct {
	queues   *queue.Queues
	outlines *lru.Cache[outlineKey, []*symbol]
	others   *lru.Cache[othersKey, map[spot]bool]
}

// New returns a navigator.
func New(queues *queue.Queues) *Navigator {
	n := &Navigator{queues: queues}
	n.outlines, _ = lru.New[outlineKey, []*symbol](500)
	n.others, _ = lru.New[othersKey, map[spot]bool](16)
	return n
}

// A Result is a tool's answer.
type Result struct {
	Text       string
	Locations  []Location
	Incomplete []string // why it may lack something
	Doubtful   bool     // Text lists possible uses
	Notices    []string
}

// A Location is a place in the project, as users count.
type Location struct {
	Path         string
	Line, Column int
}

// A spot is a place as servers count.
type spot struct {
	path string
	sdk.Position
}

// A query is a question about one file, and its answer so far.
type query struct {
	Result
	navigator *Navigator
	project   *pool.Project
	args      Arguments

	target *pool.Target
	at     spot
	source string
	folder string // the one that moves. at is then a source in it
	named  []spot // if the symbol was given by name, its declarations

	resolved []string // as in the last [sdk.Readiness]
}

// Query runs one of the read-only tools. An error is for the agent to read.
func (n *Navigator) Query(ctx context.Context, p *pool.Project, args Arguments) (*Result, error) {
	if args.Tool.Name == WorkspaceSymbols {
		return n.workspaceSymbols(ctx, p, args)
	}
	q, err := n.newQuery(ctx, p, args)
	if err != nil {
		return nil, err
	}
	if args.Tool.Name == References {
		q = q.widest(ctx)
	}
	run := map[string]func(context.Context) error{
		Definition: q.definition, References: q.references, Hover: q.hover,
		DocumentSymbols: q.outline, Implementations: q.implementations, Calls: q.calls,
	}[args.Tool.Name]
	return &q.Result, run(ctx)
}

// newQuery finds the file, the server and, if the tool takes one, the symbol.
func (n *Navigator) newQuery(ctx context.Context, p *pool.Project, args Arguments) (*query, error) {
	if args.Tool.Name == Move {
		if q, err := n.onFolder(ctx, p, args); q != nil || err != nil {
			return q, err
		}
	}
	if args.Symbol != "" && args.Line == 0 {
		return n.byName(ctx, p, args)
	}
	q, err := n.onFile(p, args, args.Path)
	if err == nil && args.Symbol != "" {
		err = q.locate()
	}
	if err != nil {
		return nil, err
	}
	return q, q.findServer(ctx)
}

func (n *Navigator) onFile(p *pool.Project, args Arguments, name string) (*query, error) {
	path, err := p.Resolve(name)
	if err != nil {
		return nil, err
	}
	if p.Credential(path) {
		return nil, fmt.Errorf("%s is a credential file, which is never read", p.Rel(path))
	}
	source, err := p.Read(path)
	if err == nil && text.Binary(source) {
		err = fault.New(fault.BinaryFile, "%s is a binary file; name a source file", p.Rel(path))
	}
	return &query{navigator: n, project: p, args: args, at: spot{path: path}, source: source}, err
}

func (q *query) findServer(ctx context.Context) (err error) {
	p := q.project
	language := p.LanguageFor(ctx, q.at.path)
	if language == nil {
		return fault.New(fault.Unavailable, "%s; search the text instead", p.Config().Uncovered(p.Rel(q.at.path)))
	}
	if err := p.Refresh(); err != nil {
		return err
	}
	q.target, err = p.Find(ctx, language, q.at.path)
	if err != nil {
		return unavailable(p, err)
	}
	return nil
}

func (q *query) locate() error {
	lines, n, rel := text.Split(q.source), q.args.Line-1, q.project.Rel(q.at.path)
	found, _ := lines.Find(n, q.args.Symbol)
	if len(found) >= q.args.Occurrence {
		q.at.Position = found[q.args.Occurrence-1]
		return nil
	}
	symbol, where := text.Cut(q.args.Symbol, 100), fmt.Sprintf("%s:%d", rel, q.args.Line)
	if len(found) > 0 {
		return fmt.Errorf("%s has %s of %q, so occurrence can't be %d: %s", where, text.Count(len(found), "occurrence"), symbol, q.args.Occurrence, quote(lines, n))
	}
	problem := fmt.Sprintf("%q is not on %s: %s", symbol, where, quote(lines, n))
	if count := text.Split(strings.TrimSuffix(q.source, "\n")).Len(); n >= count {
		problem = fmt.Sprintf("%s has only %s", rel, text.Count(count, "line"))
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

const (
	methodDefinition     = "textDocument/definition"
	methodReferences     = "textDocument/references"
	methodHover          = "textDocument/hover"
	methodOutline        = "textDocument/documentSymbol"
	methodSymbols        = "workspace/symbol"
	methodImplementation = "textDocument/implementation"
	methodCalls          = "textDocument/prepareCallHierarchy"
	methodRename         = "textDocument/rename"
	methodActions        = "textDocument/codeAction"
	methodMove           = "workspace/willRenameFiles"
)

var providers = map[string]string{
	methodDefinition: "definitionProvider", methodReferences: "referencesProvider", methodHover: "hoverProvider",
	methodOutline: "documentSymbolProvider", methodSymbols: "workspaceSymbolProvider", methodImplementation: "implementationProvider",
	methodCalls: "callHierarchyProvider", methodRename: "renameProvider", methodActions: "codeActionProvider",
}

// An unsupported error says that a server lacks an operation.
type unsupported struct{ server, method string }

func (u unsupported) Error() string {
	return fmt.Sprintf("%s does not support %s; use %s, or search the text instead", u.server, u.method, References)
}

// A turn is a query that has its server.
type turn struct {
	*query
	Server *pool.Server
}

// use runs do on a server that is ready to answer a method in full, or has said why it is not.
func (q *query) use(ctx context.Context, method string, do func(context.Context, turn) error) error {
	name := q.target.Server.Name
	var own error // as opposed to a failure of the server
	err := q.navigator.queues.Ask(ctx, q.project, q.target, q.args.Tool.Plans, func(ctx context.Context, server *pool.Server) error {
		t := turn{q, server}
		if err := t.prepare(ctx, method, q.at, q.args.Symbol+q.args.Query); err != nil {
			return err
		}
		q.Notices = t.Server.Notices()
		if providers[method] != "" && !t.Server.Offers(providers[method], method) {
			return unsupported{name, method}
		}
		own = do(ctx, t)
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
	_, isUnsupported := errors.AsType[unsupported](err)
	_, isWorded := errors.AsType[refusal](err)
	if isUnsupported || isWorded || err == nil || ctx.Err() != nil {
		return err
	}
	return fault.New(kind, "%s", text.OneLine(q.project.Scrub(err.Error(), q.source), 1000))
}

// A refusal is already fit for the agent, and may have several lines.
type refusal string

func (r refusal) Error() string { return string(r) }

func (t turn) prepare(ctx context.Context, method string, at spot, symbol string) error {
	readiness, err := t.Server.Prepare(ctx, sdk.PrepareRequest{Method: method, Path: at.path, Position: at.Position, Symbol: symbol})
	t.resolved = readiness.Resolved
	incomplete := text.OneLine(t.project.Scrub(readiness.Incomplete, ""), 1000)
	if incomplete != "" && !slices.Contains(t.Incomplete, incomplete) {
		t.Incomplete = append(t.Incomplete, incomplete)
	}
	return err
}

func unavailable(p *pool.Project, err error) error {
	return fault.New(fault.Unavailable, "%s", p.Scrub(err.Error(), ""))
}

type object = map[string]any

func (s spot) params() object {
	return object{"textDocument": object{"uri": sdk.URI(s.path)}, "position": s.Position}
}

// call sends a request, and decodes its answer.
func (t turn) call(ctx context.Context, method string, params, answer any) error {
	return t.callOn(ctx, "", method, params, answer)
}

// callOn is call, for a file that need not be open.
func (t turn) callOn(ctx context.Context, path, method string, params, answer any) error {
	body, err := json.Marshal(params)
	if err != nil {
		return err
	}
	result, err := t.Server.Call(ctx, path, method, body)
	if err == nil && json.Unmarshal(result, answer) != nil {
		err = fmt.Errorf("%s gave a malformed answer to %s", t.target.Server.Name, method)
	}
	return err
}

// places asks for locations, and returns those in the project and the number of others.
func (t turn) places(ctx context.Context, method string, at spot, more object) (spots []spot, outside int, err error) {
	params := at.params()
	maps.Copy(params, more)
	var found oneOrMany[place]
	err = t.callOn(ctx, at.path, method, params, &found)
	resolved := map[string]string{}
	for _, p := range found {
		if _, known := resolved[p.uri()]; !known {
			resolved[p.uri()], _ = t.project.Resolve(sdk.Path(p.uri()))
		}
		if resolved[p.uri()] == "" {
			outside++
		} else {
			spots = append(spots, spot{resolved[p.uri()], p.start()})
		}
	}
	slices.SortFunc(spots, compareSpots)
	return slices.Compact(spots), outside, err
}

// oneOrMany reads the answers that LSP allows as a single value or a list.
type oneOrMany[T any] []T

func (list *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if data[0] != '[' && data[0] != 'n' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]T)(list))
}

// Offered reports whether the project uses a language whose server is installed
// and allowed. It starts no server, and stops walking at the first such file.
func Offered(ctx context.Context, p *pool.Project) (offered bool) {
	if p.Config().Off() != "" {
		return false
	}
	catalog, tried := p.Config().Catalog(), map[[2]string]bool{}
	p.Walk(catalog.Rules(), func(path string) bool {
		l := p.LanguageFor(ctx, path)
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
