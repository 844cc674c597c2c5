package navigate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const maxCalls = 200 // rows

// A callItem is an LSP CallHierarchyItem, which must go back to the server as it came.
type callItem struct {
	raw json.RawMessage
	callFields
}

type callFields struct {
	Name, URI      string
	SelectionRange *looseRange
}

func (item *callItem) UnmarshalJSON(data []byte) error {
	item.raw = slices.Clone(data)
	return json.Unmarshal(data, &item.callFields)
}

// A callTree is the callers or callees that have been found, a row for each.
type callTree struct {
	turn
	rows     *table
	expanded map[spot]bool
}

func (q *query) calls(ctx context.Context) error {
	return q.use(ctx, methodCalls, func(ctx context.Context, t turn) error {
		var items []callItem
		if err := t.call(ctx, methodCalls, q.at.params(), &items); err != nil {
			return err
		}
		if len(items) == 0 {
			return fmt.Errorf("%s is no function or method that %s knows; try %s", q.args.Symbol, q.target.Server.Name, References)
		}
		tree := callTree{t, newTable(q.project.Index), map[spot]bool{q.at: true}}
		err := tree.expand(ctx, items[0], 0)
		q.Text, q.Locations = tree.rows.render(map[string]string{"in": "caller", "out": "callee"}[q.args.Direction], maxCalls)
		return err
	})
}

// expand adds a row for each caller, at its first call; or for each callee, at its declaration.
func (tree callTree) expand(ctx context.Context, item callItem, depth int) error {
	var calls []struct {
		From, To   callItem
		FromRanges []*looseRange
	}
	method := map[string]string{"in": "callHierarchy/incomingCalls", "out": "callHierarchy/outgoingCalls"}[tree.args.Direction]
	if err := tree.call(ctx, method, object{"item": item.raw}, &calls); err != nil {
		return err
	}
	type edge struct {
		item     callItem
		declared spot
		shown    sdk.Position
	}
	var edges []edge
	for _, call := range calls {
		e := edge{item: call.To}
		if tree.args.Direction == "in" {
			e.item = call.From
		}
		e.declared.path, _ = tree.project.Resolve(sdk.Path(e.item.URI))
		e.declared.Position = e.item.SelectionRange.start()
		e.shown = e.declared.Position
		if tree.args.Direction == "in" && len(call.FromRanges) > 0 {
			e.shown = call.FromRanges[0].start()
		}
		edges = append(edges, e)
	}
	slices.SortFunc(edges, func(a, b edge) int { return compareSpots(a.declared, b.declared) })

	for _, e := range edges {
		name := tree.qualified(ctx, e.declared, e.item.Name)
		tree.rows.add(e.item.URI, row{spot: spot{Position: e.shown}, label: strings.Repeat("  ", depth) + name})
		if e.declared.path == "" || depth+1 == tree.args.Depth || tree.expanded[e.declared] || len(tree.rows.rows) > maxCalls {
			continue
		}
		tree.expanded[e.declared] = true
		if tree.args.Direction == "in" && tree.target.Language.IsSource(e.declared.path) {
			parts := splitName(e.item.Name)
			if err := tree.prepare(ctx, methodCalls, e.declared, parts[len(parts)-1]); err != nil {
				return err
			}
		}
		if err := tree.expand(ctx, e.item, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// qualified adds a function's containers to its name.
func (tree callTree) qualified(ctx context.Context, at spot, name string) string {
	if at.path != "" && tree.target.Language.IsSource(at.path) {
		symbols, _ := tree.symbolsOf(ctx, at.path)
		if s := around(symbols, at.Position); s != nil && s.at.Line == at.Line {
			return strings.Join(s.chain, ".")
		}
	}
	return name
}
