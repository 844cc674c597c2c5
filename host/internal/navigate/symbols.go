package navigate

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A symbol is an LSP DocumentSymbol, SymbolInformation or WorkspaceSymbol.
type symbol struct {
	Name, ContainerName string
	Kind                int
	SelectionRange      *looseRange
	Location            place
	Children            []symbol
}

var kinds = strings.Fields(`symbol file module namespace package class method property field constructor enum
	interface function variable constant string number boolean array object key null member struct event operator type`)

func (s symbol) start() sdk.Position { return cmp.Or(s.SelectionRange, s.Location.Range).start() }

func (s symbol) row(depth int) row {
	kind := kinds[0]
	if s.Kind > 0 && s.Kind < len(kinds) {
		kind = kinds[s.Kind]
	}
	r := row{position: s.start(), name: s.Name, label: strings.Repeat("  ", depth) + kind + " " + s.Name}
	if s.ContainerName != "" {
		r.label += " in " + s.ContainerName
	}
	return r
}

func (q *query) outline(ctx context.Context) error {
	var symbols []symbol
	if err := q.ask(ctx, "textDocument/documentSymbol", map[string]any{}, &symbols); err != nil {
		return err
	}
	t := newTable(q.Index)
	var add func(symbols []symbol, depth int)
	add = func(symbols []symbol, depth int) {
		slices.SortStableFunc(symbols, func(a, b symbol) int { return a.start().Line - b.start().Line })
		for _, s := range symbols {
			t.add(cmp.Or(s.Location.URI, sdk.URI(q.path)), s.row(depth))
			add(s.Children, depth+1)
		}
	}
	add(symbols, 0)
	q.Text, q.Locations = t.render("symbol", 200)
	return nil
}

func workspaceSymbols(ctx context.Context, queues *queue.Queues, p *pool.Project, args Arguments) (*Result, error) {
	result := &Result{}
	queries, err := symbolQueries(ctx, queues, p, args, result)
	if err != nil {
		return nil, err
	}
	answers, errs := make([][]symbol, len(queries)), make([]error, len(queries))
	var wg sync.WaitGroup
	for i, q := range queries {
		wg.Go(func() { errs[i] = q.ask(ctx, "workspace/symbol", map[string]any{"query": args.Query}, &answers[i]) })
	}
	wg.Wait()
	if !slices.Contains(errs, nil) {
		return nil, errors.Join(errs...)
	}

	t := newTable(p.Index)
	for i, q := range queries {
		if errs[i] != nil {
			result.Incomplete = append(result.Incomplete, errs[i].Error())
		}
		result.Incomplete, result.Notices = append(result.Incomplete, q.Incomplete...), append(result.Notices, q.Notices...)
		for _, s := range answers[i] {
			t.add(s.Location.URI, s.row(0))
		}
	}
	// Servers match fuzzily, so what was asked for must not fall past the limit.
	distance := func(r row) int {
		name, query := strings.ToLower(r.name), strings.ToLower(args.Query)
		return slices.Index([]bool{r.name == args.Query, name == query, strings.Contains(name, query), true}, true)
	}
	slices.SortFunc(t.rows, func(a, b row) int {
		return cmp.Or(distance(a)-distance(b), strings.Compare(a.path, b.path), a.position.Line-b.position.Line, strings.Compare(a.label, b.label))
	})
	t.rows = slices.Compact(t.rows)
	result.Text, result.Locations = t.render("symbol", 100)
	return result, nil
}

// symbolQueries returns one query for the named file's server, or else for each server of the project.
func symbolQueries(ctx context.Context, queues *queue.Queues, p *pool.Project, args Arguments, result *Result) ([]*query, error) {
	if args.Path != "" {
		q, err := newQuery(ctx, queues, p, args, false)
		return []*query{q}, err
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	var queries []*query
	cause := fault.New(fault.Unavailable, "the project has no file that a server covers; search the text instead")
	for _, l := range p.Config().Catalog().Languages {
		if l.Checker {
			continue
		}
		for _, path := range p.Samples(l) {
			target, err := p.Find(ctx, l, path)
			if err != nil {
				cause = unavailable(p, err)
				if _, skipped := errors.AsType[*pool.Skip](err); !skipped {
					result.Incomplete = append(result.Incomplete, cause.Error())
					break
				}
			} else if !slices.ContainsFunc(queries, func(q *query) bool { return q.target.Same(target) }) {
				queries = append(queries, &query{Project: p, queues: queues, args: args, target: target, path: path})
			}
		}
	}
	if len(queries) == 0 {
		return nil, cause
	}
	return queries, nil
}
