package navigate

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A server that must parse each file gets this long to say what holds the rows. Its answers are kept.
const holdersTime = 3 * time.Second

func withDeclaration(include bool) object {
	return object{"context": object{"includeDeclaration": include}}
}

func (q *query) references(ctx context.Context) error {
	return q.use(ctx, methodReferences, func(ctx context.Context, t turn) error {
		spots, outside, err := t.places(ctx, methodReferences, q.at, withDeclaration(q.args.IncludeDeclaration))
		// A symbol is its own reference. None is what a server says if a helper of its own has just died.
		if err == nil && len(spots)+outside == 0 {
			err = t.prepare(ctx, methodReferences, q.at, q.args.Symbol)
			if err == nil {
				spots, outside, err = t.places(ctx, methodReferences, q.at, withDeclaration(q.args.IncludeDeclaration))
			}
		}
		if err != nil {
			return err
		}
		rows := newTable(q.project.Index)
		rows.offset, rows.context = q.args.Offset, q.args.Context
		rows.addSpots(spots, outside, q.args.Symbol)
		t.noteHolders(ctx, rows.page(maxRows))
		q.Text, q.Locations = rows.render("reference", maxRows)
		if next := q.args.Offset + maxRows; next < len(spots) {
			q.Text += fmt.Sprintf("\nFor the next page, give offset %d.", next)
		}

		known := spots
		if !q.args.IncludeDeclaration {
			known, _, _ = t.places(ctx, methodReferences, q.at, withDeclaration(true))
		}
		left := t.leftovers(ctx, append(slices.Clone(known), q.at))
		q.Doubtful = len(left.possible) > 0
		if q.args.Offset == 0 {
			q.Text += left.possibleText(q.project.Index) + left.proseText(q.project.Index, 5)
		}
		return ctx.Err()
	})
}

// noteHolders names the symbol around each row.
func (t turn) noteHolders(caller context.Context, rows []row) {
	if !t.Server.Offers(providers[methodOutline], methodOutline) {
		return
	}
	ctx, cancel := context.WithTimeout(caller, holdersTime)
	defer cancel()
	var symbols []*symbol
	for i, r := range rows {
		if i == 0 || r.path != rows[i-1].path {
			symbols = nil
			if t.target.Language.IsSource(r.path) {
				symbols, _ = t.symbolsOf(ctx, r.path)
			}
		}
		holder := around(symbols, r.Position)
		if holder == nil {
			continue
		}
		chain := holder.chain
		if holder.at == r.Position { // the declaration itself
			chain = chain[:len(chain)-1]
		}
		if len(chain) > 0 {
			rows[i].note = "in " + t.project.Scrub(strings.Join(chain, "."), "")
		}
	}
}
