package host

import (
	"context"
	"errors"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/session"
)

// This file is how a call waits for the queues, and what becomes of the work after it.

// lateFiles is how many files one report looks at again, for their late problems.
const lateFiles = 32

func (c call) limits(waitAll bool) queue.Limits {
	s := c.Config().Settings
	limits := queue.LimitsOf(s)
	if waitAll && !s.CheckTimeoutSet {
		limits.Edits, limits.Start = 0, 0
	}
	if waitAll && !s.DependentsTimeoutSet {
		limits.Dependents = 0
	}
	return limits
}

// submit goes on past a deadline, which ends only the wait.
func (c call) submit(ctx context.Context, request check.Request) (*queue.Job, error) {
	finding, cancel := context.WithCancel(c.host.life)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if cancelled(ctx) != nil {
			cancel()
		}
	})()
	request.DependentsTimeout = c.Config().DependentsTimeout
	return c.host.queues.Submit(finding, c.Project, request)
}

// cancelled returns the error of a caller who wants no report. One whose deadline has passed still does.
func cancelled(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil
	}
	return ctx.Err()
}

// early returns a context that ends once some part of the time to a deadline has passed.
func early(ctx context.Context, part float64) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithTimeout(ctx, time.Duration(part*float64(time.Until(deadline))))
	}
	return context.WithCancel(ctx)
}

// wait returns what a job finds within the limits. Advice completes the cause of a file that is overdue.
func wait(ctx context.Context, job *queue.Job, limits queue.Limits, advice string) (found, overdue *check.Outcome) {
	ctx, cancel := early(ctx, 0.98)
	defer cancel()
	found, failures := job.Wait(ctx, limits)
	overdue = &check.Outcome{Failed: len(failures) > 0}
	for _, failure := range failures {
		overdue.Fail(failure.Cause+"; "+advice, failure.Paths...)
	}
	return found, overdue
}

// runOnce runs a request that ends with its wait.
func (c call) runOnce(ctx context.Context, request check.Request, limits queue.Limits) (*check.Outcome, error) {
	job, err := c.submit(ctx, request)
	if err != nil {
		return nil, err
	}
	defer job.Cancel()
	outcome, overdue := wait(ctx, job, limits, queue.TryAgain)
	outcome.Add(overdue)
	return outcome, cancelled(ctx)
}

// listing returns the request for all the problems of some files. A session, if given, learns from it.
func listing(paths []string, s *session.Session) check.Request {
	request := check.Request{Mode: check.List, Edits: convert(paths, func(path string) check.Edit { return check.Edit{Path: path} })}
	if s != nil {
		request.Observe = func(now *check.Snapshot) { s.Observe(now, nil) }
	}
	return request
}

// pursue starts the work on a debt. What is found within the limits goes to record and is returned; the rest is kept for later.
func (c call) pursue(ctx context.Context, debt *session.Debt, limits queue.Limits, record func(*check.Outcome)) (*check.Outcome, error) {
	job, err := c.submit(ctx, debt.Request())
	if err != nil {
		debt.Settle(false)
		return nil, err
	}
	debt.SetJob(job)
	outcome, overdue := wait(ctx, job, limits, "it is still being checked, and a later report will have any new errors")
	err = cancelled(ctx)
	if err != nil {
		record = debt.Keep
	}
	record(outcome)
	outcome.Add(overdue)
	if job.Owed() == 0 {
		c.follow(debt) // at once, so that the debt is off the ledger before the report is out
	} else {
		c.host.calls.Go(func() { c.follow(debt) })
	}
	return outcome, err
}

// follow keeps what a debt's job finds, until it is done, the session falls idle or the host closes.
func (c call) follow(debt *session.Debt) {
	job := debt.Job()
	defer job.Cancel()
	for {
		outcome, done, more := job.Next()
		debt.Keep(outcome)
		idleIn := c.Config().IdleTimeout - c.session.Idle()
		if done || idleIn <= 0 || c.host.life.Err() != nil {
			debt.Settle(done)
			return
		}
		select {
		case <-more:
		case <-time.After(idleIn):
		case <-c.host.life.Done():
		}
	}
}

// addLate adds to a report what has been found for earlier edits and is still there.
func (c call) addLate(ctx context.Context, outcome *check.Outcome) {
	brief := c.Config().DependentsTimeout
	for _, debt := range c.session.Resume(false) {
		_, _ = c.pursue(ctx, debt, queue.Limits{Edits: brief, Start: brief, Dependents: brief}, debt.Keep)
	}
	var current check.Files
	if paths := c.session.Late(); len(paths) > 0 {
		first := paths[:min(len(paths), lateFiles)]
		now, err := c.runOnce(ctx, listing(first, c.session), c.limits(false))
		if err != nil {
			return
		}
		current = now.Found
		outcome.Pending += len(paths) - len(first)
	}
	late, remarks := c.session.TellLate(current)
	outcome.Add(&check.Outcome{Late: late, Caveats: remarks})
}

// finishDebts does all that the session is owed, and returns what is left open. The problems go to the ledger.
func (c call) finishDebts(ctx context.Context) (*check.Outcome, error) {
	ctx, cancel := early(ctx, 0.7) // the rest is for looking at the problems again
	defer cancel()
	open := &check.Outcome{}
	for _, debt := range c.session.Debts() {
		open.Pending += attend(ctx, debt)
	}
	for _, debt := range c.session.Resume(true) {
		if outcome, err := c.pursue(ctx, debt, queue.Limits{}, debt.Keep); err == nil {
			open.Add(outcome)
		} else if cancelled(ctx) == nil {
			open.Fail(err.Error(), check.Paths(debt.Request().Edits)...)
		}
	}
	open.Found, open.Caveats = nil, c.session.TakeCaveats()
	return open, cancelled(ctx)
}

// attend waits for a debt that is under way, and counts the files that it still owes.
func attend(ctx context.Context, debt *session.Debt) int {
	job := debt.Job()
	if job != nil {
		defer job.Attend()()
	}
	select {
	case <-debt.Settled():
		return 0
	case <-ctx.Done():
	}
	if job == nil {
		return 1
	}
	return max(1, job.Owed())
}
