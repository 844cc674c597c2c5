package check

import (
	"context"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Plan returns the errors that writing a view to disk would introduce. Reword
// turns an old message into what the same problem would say in the view.
// Dependents are checked until some time, and at least for their timeout.
func (c *Checker) Plan(ctx context.Context, view workspace.View, reword func(string) string, until time.Time, timeout time.Duration) (*Outcome, error) {
	timeLeft := func() time.Duration { return max(timeout, time.Until(until)) }
	request := Request{Mode: Past, DependentsTimeout: timeLeft()}
	for _, path := range sorted(view) {
		request.Edits = append(request.Edits, Edit{Path: path, Before: c.read(nil, path)})
	}
	p := c.newPass([]Request{request})
	p.view, p.reword = view, reword
	if err := p.begin(ctx); err != nil {
		return nil, err
	}
	limited, cancel := context.WithTimeout(ctx, timeLeft())
	defer cancel()
	for p.Owed() > 0 && ctx.Err() == nil {
		p.beginLater()
		switch {
		case p.mustJudge():
			p.judge(ctx)
		case limited.Err() == nil:
			p.sweep(limited, nil)
		default:
			p.giveUp(p.pending.first(p.pending.len()), outOfTime)
		}
	}
	return p.Take(0), context.Cause(ctx)
}
