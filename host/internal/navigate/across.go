package navigate

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
)

// This file is about symbols that two languages share, as a script does with the components that import it.

// mostTried bounds the files in which another server is asked about a name.
const mostTried = 8

// widest returns the query as put to the server that sees most of the symbol's uses.
func (q *query) widest(ctx context.Context) *query {
	abroad := q.mentionsAbroad()
	if len(abroad) == 0 {
		return q
	}
	own := q.uses(ctx)
	for _, at := range abroad {
		other, err := q.navigator.onFile(q.project, q.args, at.path)
		if len(own) == 0 || err != nil || other.findServer(ctx) != nil {
			return q
		}
		other.at = at
		theirs := other.uses(ctx)
		missed := func(use spot) bool { return !slices.Contains(theirs, use) }
		if !slices.ContainsFunc(own, missed) && len(other.Incomplete) == 0 {
			other.Incomplete = q.Incomplete
			return other
		}
	}
	return q
}

// mentionsAbroad returns the first mention of the name in each of some files that another language's server has.
func (q *query) mentionsAbroad() (spots []spot) {
	p, own := q.project, q.target.Language
	if len(own.UsedIn) == 0 {
		return nil
	}
	catalog := p.Config().Catalog()
	isAbroad := func(rel string) bool {
		return drivers.Match(own.UsedIn, rel) && !own.IsSource(rel) && catalog.Source(rel, false) != nil
	}
	for _, path := range slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(q.args.Symbol)}, isAbroad))) {
		content, _ := p.Read(path)
		matches := mention.Find(p.Rel(path), content, q.args.Symbol, true)
		i := slices.IndexFunc(matches, func(m mention.Match) bool { return m.Kind != mention.Prose && !m.InPath })
		if i >= 0 && len(spots) < mostTried {
			spots = append(spots, spot{path, matches[i].Position})
		}
	}
	return spots
}

// uses returns those that the server finds, or none if it fails.
func (q *query) uses(ctx context.Context) (spots []spot) {
	_ = q.use(ctx, methodReferences, func(ctx context.Context, t turn) (err error) {
		spots, _, err = t.places(ctx, methodReferences, q.at, withDeclaration(true))
		return err
	})
	return spots
}
