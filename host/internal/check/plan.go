package check

import (
	"context"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Plan returns the errors that writing a view to disk would introduce. Reword
// turns an old message into what the same problem would say in the view.
func (c *Checker) Plan(ctx context.Context, view workspace.View, reword func(string) string, dependentsTimeout time.Duration) (*Outcome, error) {
	request := Request{Mode: Past, DependentsTimeout: dependentsTimeout}
	for _, path := range sorted(view) {
		request.Edits = append(request.Edits, Edit{Path: path, Before: c.read(nil, path)})
	}
	p := c.newPass([]Request{request})
	p.view, p.reword = view, reword
	if err := p.begin(ctx); err != nil {
		return nil, err
	}
	deadline := time.Now().Add(dependentsTimeout)
	for p.Owed() > 0 && ctx.Err() == nil {
		if time.Now().After(deadline) {
			p.giveUp(p.pending.first(p.pending.len()), outOfTime)
		}
		p.Advance(ctx, nil)
	}
	return p.Take(0), context.Cause(ctx)
}
