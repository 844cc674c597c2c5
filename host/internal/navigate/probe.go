package navigate

import (
	"context"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
)

// Probe reports whether a file's server finds an error that is planted in its text, as a plan would be checked.
func (n *Navigator) Probe(ctx context.Context, p *pool.Project, path string) (reported bool, err error) {
	const nonsense = "\n) ] } { = ( {#\n"
	q, err := n.newQuery(ctx, p, Arguments{Path: path})
	if err != nil {
		return false, err
	}
	plan := &Plan{Files: []patch.File{{Path: p.Rel(path), Before: q.source, After: q.source + nonsense}}}
	if err := q.check(ctx, plan, time.Now()); err != nil {
		return false, err
	}
	return plan.Check.Problems[check.Servers].Errors() > 0, nil
}
