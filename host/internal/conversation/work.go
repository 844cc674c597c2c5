package conversation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file is how a call waits for the queues, and what becomes of the work after it.

// A work is this process's check of one pending change.
type work struct {
	id      string
	root    workspace.Root
	mode    check.Mode
	edits   []check.Edit
	outside bool
	isValid bool // its caller has made sure that the files can be checked

	toldBefore map[string][]match.Known // as it was taken up

	isTooLarge bool // some were refused for their number

	job     atomic.Pointer[queue.Job]
	settled chan struct{}

	// Guarded by the conversation's lock.
	gaps  []check.Gap
	fixed int // told errors that its verdicts have shown to be fixed
}

// A delivery is a result that has yet to be entered. Results come from the servers'
// owners, which must not wait for the store, and are entered in order at the next update.
// Nothing is lost if the process dies first, since their change is still pending.
type delivery struct {
	work   *work
	result *check.Result
	isLate bool // its caller has stopped waiting
}

func (c *conversation) deliver(d delivery) {
	c.inboxMu.Lock()
	defer c.inboxMu.Unlock()
	c.inbox = append(c.inbox, d)
}

// emptyInbox needs the lock.
func (c *conversation) emptyInbox() {
	c.inboxMu.Lock()
	deliveries := c.inbox
	c.inbox = nil
	c.inboxMu.Unlock()
	for _, d := range deliveries {
		b, w := c.book(d.work.root), d.work
		for _, v := range d.result.Verdicts {
			w.fixed += b.observe(v, check.Paths(w.edits))
		}
		w.gaps = append(w.gaps, d.result.Gaps...)
		if d.isLate {
			b.keep(d.result, w.outside)
		}
	}
}

// take marks a change as this process's to check. It needs the lock.
func (s *Session) take(b book, c *change, mode check.Mode, edits []check.Edit) *work {
	c.Waits, c.MaskedBy = nextReport, nil // which is what it waits for, should this process die
	if !c.Outside && mode == check.Live {
		b.noteUnproven(c.Edits)
	}
	if edits == nil {
		edits = b.editsOf(c)
	}
	w := &work{id: c.ID, root: s.Root, mode: mode, edits: edits, outside: c.Outside, isTooLarge: c.TooLarge, settled: make(chan struct{})}
	if !c.Outside && mode == check.Live {
		w.toldBefore = b.toldErrors()
	}
	s.conversation.running[c.ID] = w
	return w
}

// resume takes up the changes that nothing is working on and that a filter accepts.
func (s *Session) resume(accept func(*change) bool) (works []*work) {
	s.update(func(b book) {
		for _, kind := range []struct {
			outside bool
			mode    check.Mode
		}{{false, check.Past}, {false, check.Unmask}, {true, check.Past}, {true, check.Unmask}} {
			merged := b.merge(func(c *change) bool {
				isOfKind := c.Outside == kind.outside && (c.Waits == unmasking) == (kind.mode == check.Unmask)
				return isOfKind && s.conversation.running[c.ID] == nil && c.Waits != endOfCall && accept(c)
			})
			if merged != nil {
				works = append(works, s.take(b, merged, kind.mode, nil))
			}
		}
		if len(works) > 0 {
			b.recheckFixed()
		}
	})
	return works
}

// An approach says how a caller waits for some work.
type approach struct {
	limits  queue.Limits
	quick   bool // as in [check.Request]
	explain bool

	// keepsQuiet leaves all that is found for a later report.
	keepsQuiet bool
}

// pursue does some work, and returns what it finds within the limits. The rest goes on in the background.
func (s *Session) pursue(ctx context.Context, w *work, how approach) (*check.Result, queue.Backlog, error) {
	found, isLate := &check.Result{}, how.keepsQuiet
	deliver := func(r *check.Result) {
		found.Add(r)
		s.conversation.deliver(delivery{w, r, isLate})
	}
	edits, refused := s.usable(w)
	deliver(refused)
	request := check.Request{Mode: w.mode, Edits: edits, Author: fmt.Sprint(s.conversation.name, w.outside), Quick: how.quick, Explain: how.explain}
	job, err := s.submit(ctx, request, func(r *check.Result) { deliver(r) })
	if err != nil {
		s.update(func(b book) { s.settle(b, w, false) })
		return nil, queue.Backlog{}, err
	}
	w.job.Store(job)
	backlog := s.wait(ctx, job, how.limits, func() {
		deliver = func(r *check.Result) { s.conversation.deliver(delivery{w, r, true}) }
	})

	isDone, err := job.Left() == 0, cancelled(ctx)
	s.update(func(b book) {
		switch {
		case how.keepsQuiet:
		case err != nil:
			b.keep(found, w.outside)
		default:
			b.markTold(found.Problems, w.outside)
			b.noteUncovered(found.Gaps, w.outside)
		}
		if isDone {
			s.settle(b, w, true)
		}
	})
	if !isDone {
		s.service.Go(func() { s.follow(w, job) })
	}
	return found, backlog, err
}

// settle needs the lock.
func (s *Session) settle(b book, w *work, finished bool) {
	b.settle(w, finished)
	delete(s.conversation.running, w.id)
	close(w.settled)
}

// follow settles some work when its job is done, the conversation falls idle or the host closes.
func (s *Session) follow(w *work, job *queue.Job) {
	defer job.Cancel()
	finished := false
	for !finished && s.service.life.Err() == nil {
		idleIn := s.Config().IdleTimeout - s.conversation.idle()
		if idleIn <= 0 {
			break
		}
		ctx, cancel := context.WithTimeout(s.service.life, idleIn)
		finished = job.Finish(ctx)
		cancel()
	}
	s.update(func(b book) { s.settle(b, w, finished) })
}

// attend waits for the work that is under way, and counts the files that it still lacks.
func (s *Session) attend(ctx context.Context) (left int) {
	var works []*work
	s.update(func(book) {
		for _, w := range s.conversation.running {
			works = append(works, w)
		}
	})
	works = slices.DeleteFunc(works, func(w *work) bool { return w.root != s.Root })
	for _, w := range works {
		if job := w.job.Load(); job != nil {
			defer job.Attend()()
		}
	}
	for _, w := range works {
		select {
		case <-w.settled:
		case <-ctx.Done():
			left += w.left()
		}
	}
	return left
}

func (w *work) left() int {
	select {
	case <-w.settled:
		return 0
	default:
	}
	if job := w.job.Load(); job != nil {
		return max(1, job.Left())
	}
	return 1
}

func (s *Session) limits(waitAll bool) queue.Limits {
	settings := s.Config().Settings
	limits := queue.LimitsOf(settings)
	if waitAll && !settings.CheckTimeoutSet {
		limits.Edits, limits.Start = 0, 0
	}
	if waitAll && !settings.DependentsTimeoutSet {
		limits.Dependents = 0
	}
	return limits
}

// submit goes on past a deadline, which ends only the wait.
func (s *Session) submit(ctx context.Context, request check.Request, deliver func(*check.Result)) (*queue.Job, error) {
	routing, cancel := context.WithCancel(s.service.life)
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		if cancelled(ctx) != nil {
			cancel()
		}
	})()
	request.DependentsTimeout = s.Config().DependentsTimeout
	return s.service.Queues.Submit(routing, s.Project, request, deliver)
}

// A wait ends this far into the time to its caller's deadline, so that the report is in time.
const justBefore = 0.98

func (s *Session) wait(ctx context.Context, job *queue.Job, limits queue.Limits, ended func()) queue.Backlog {
	ctx, cancel := early(ctx, justBefore)
	defer cancel()
	return job.Wait(ctx, limits, ended)
}

// runOnce runs a request that ends with its wait.
func (s *Session) runOnce(ctx context.Context, request check.Request, limits queue.Limits) (*check.Result, queue.Backlog, error) {
	waiting, cancel := early(ctx, justBefore)
	defer cancel()
	found, backlog, err := queue.Collect(waiting, limits, func(deliver func(*check.Result)) (*queue.Job, error) {
		return s.submit(ctx, request, deliver)
	})
	if err != nil {
		return nil, backlog, err
	}
	return found, backlog, cancelled(ctx)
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
