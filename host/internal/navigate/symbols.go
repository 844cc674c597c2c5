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
)

func (n *Navigator) workspaceSymbols(ctx context.Context, p *pool.Project, args Arguments) (*Result, error) {
	result := &Result{}
	queries, err := n.symbolQueries(ctx, p, args, result)
	if err != nil {
		return nil, err
	}
	answers, errs := make([][]wireSymbol, len(queries)), make([]error, len(queries))
	var wg sync.WaitGroup
	for i, q := range queries {
		wg.Go(func() {
			errs[i] = q.use(ctx, methodSymbols, func(ctx context.Context, t turn) error {
				return t.call(ctx, methodSymbols, object{"query": args.Query}, &answers[i])
			})
		})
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
		result.Incomplete = append(result.Incomplete, q.Incomplete...)
		result.Notices = append(result.Notices, q.Notices...)
		for _, s := range answers[i] {
			r := row{spot: spot{Position: s.Location.start()}, name: s.Name, label: s.kind() + " " + s.Name}
			if s.ContainerName != "" {
				r.label += " in " + s.ContainerName
			}
			t.add(s.Location.URI, r)
		}
	}
	t.rows = bestMatches(t.rows, args.Query)
	result.Text, result.Locations = t.render("symbol", maxRows)
	return result, nil
}

// bestMatches puts exact matches first. Servers match fuzzily too, and those rows stay only if there are no others.
func bestMatches(rows []row, query string) []row {
	const fuzzy = 3
	wanted := splitName(query)
	distance := func(r row) int {
		parts := splitName(r.name)
		name, last := parts[len(parts)-1], wanted[len(wanted)-1]
		contains := strings.Contains(strings.ToLower(r.name), strings.ToLower(query))
		return slices.Index([]bool{name == last, strings.EqualFold(name, last), contains, true}, true)
	}
	distances := map[string]int{}
	for _, r := range rows {
		distances[r.name] = distance(r)
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(distances[a.name]-distances[b.name], compareSpots(a.spot, b.spot), strings.Compare(a.label, b.label))
	})
	if first := slices.IndexFunc(rows, func(r row) bool { return distances[r.name] == fuzzy }); first > 0 {
		rows = rows[:first]
	}
	return slices.Compact(rows)
}

// symbolQueries returns one query for the named file's server, or else for each server of the project.
func (n *Navigator) symbolQueries(ctx context.Context, p *pool.Project, args Arguments, result *Result) ([]*query, error) {
	if args.Path != "" {
		q, err := n.newQuery(ctx, p, args)
		return []*query{q}, err
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	var samples []string
	for _, l := range p.Config().Catalog().Languages {
		if !l.Checker {
			samples = append(samples, p.Samples(l)...)
		}
	}
	groups, err := n.byServer(ctx, p, args, samples, result)
	var queries []*query
	for _, g := range groups {
		queries = append(queries, g.query)
	}
	return queries, err
}

// A group is some files of one server, and a query on the first.
type group struct {
	*query
	paths []string
}

// byServer fails only if no file has a server. It notes in the result the servers that are broken.
func (n *Navigator) byServer(ctx context.Context, p *pool.Project, args Arguments, paths []string, result *Result) (groups []*group, err error) {
	cause := fault.New(fault.Unavailable, "the project has no file that a server covers; search the text instead")
	failed := map[string]bool{}
	for _, path := range paths {
		l := p.LanguageFor(ctx, path)
		if l == nil || failed[l.ID] {
			continue
		}
		target, err := p.Find(ctx, l, path)
		if err != nil {
			cause = unavailable(p, err)
			if _, skipped := errors.AsType[*pool.Skip](err); !skipped {
				result.Incomplete = append(result.Incomplete, cause.Error())
				failed[l.ID] = true
			}
			continue
		}
		i := slices.IndexFunc(groups, func(g *group) bool { return g.target.Same(target) })
		if i < 0 {
			i = len(groups)
			groups = append(groups, &group{query: &query{navigator: n, project: p, args: args, target: target, at: spot{path: path}}})
		}
		groups[i].paths = append(groups[i].paths, path)
	}
	if len(groups) == 0 {
		return nil, cause
	}
	return groups, nil
}
