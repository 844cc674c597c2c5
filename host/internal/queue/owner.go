package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	// maxShares bounds the unfinished checks of one server.
	maxShares = 256

	// A step that nobody waits for is asked this often to give way.
	yieldInterval = time.Second

	// A look that was left for later begins after this lull, since the next call interrupts it.
	lull = 200 * time.Millisecond
)

var errStopped = errors.New("the server was stopped during the call; try again")

// A server is what an owner owns. [pool.Server] documents the methods.
type server interface {
	check.Server
	Retarget(t *pool.Target)
	SetBusy(busy bool, owed int)
	LoadingSince(then time.Time) bool
}

// An owner does one step at a time, and chooses anew after each.
type owner struct {
	// For the owner's goroutine alone.
	server  server
	checker *check.Checker
	passes  []*pass // oldest first

	wake chan struct{}

	mu        sync.Mutex // taken before a job's
	queries   []*query
	fresh     []*share // those that are in no pass yet
	shares    int      // fresh or in a pass
	stopped   bool
	lastCall  time.Time
	interrupt context.CancelFunc // ends the step in hand, if that is a look left for later
}

// A pass is the work for some shares.
type pass struct {
	work   *check.Pass
	shares []*share
}

func newOwner(index *workspace.Index, s server) *owner {
	return &owner{server: s, checker: check.NewChecker(index, s), wake: make(chan struct{}, 1)}
}

// enqueue calls add under the lock, unless the owner has stopped.
func (o *owner) enqueue(add func()) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.stopped {
		return errStopped
	}
	add()
	o.lastCall = time.Now()
	if o.interrupt != nil {
		o.interrupt()
	}
	select {
	case o.wake <- struct{}{}:
	default:
	}
	return nil
}

func (o *owner) submit(job *Job, t *pool.Target, request check.Request) {
	s := job.add(o, t, request)
	err := o.enqueue(func() {
		if o.shares == maxShares {
			s.fail(fmt.Errorf("%d checks are waiting for %s already, which is the limit; try again when it has caught up", maxShares, t.Server.Name))
			return
		}
		o.shares++
		o.fresh = append(o.fresh, s)
	})
	if err != nil {
		s.fail(err)
	}
}

// run works until ctx ends, and then turns away whoever is left.
func (o *owner) run(ctx context.Context) {
	defer o.stop()
	for ctx.Err() == nil {
		if step := o.choose(); step != nil {
			o.server.SetBusy(true, o.owed())
			step(ctx)
			continue
		}
		o.server.SetBusy(false, 0)
		select {
		case <-o.wake:
		case <-ctx.Done():
		}
	}
}

func (o *owner) stop() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stopped = true
	for _, q := range o.queries {
		q.result <- errStopped
	}
	o.queries = nil
	for _, p := range o.passes {
		o.fresh = append(o.fresh, p.shares...)
	}
	for _, s := range o.fresh {
		s.fail(errStopped)
	}
	o.server.SetBusy(false, 0)
}

func (o *owner) owed() (files int) {
	for _, p := range o.passes {
		files = max(files, p.work.Owed()) // passes share most of their files
	}
	return files
}

// choose returns the most urgent step, or nil.
func (o *owner) choose() func(context.Context) {
	if q := o.nextQuery(); q != nil {
		return func(ctx context.Context) { o.answer(ctx, q) }
	}
	o.dropCancelled()
	for _, attended := range []bool{true, false} {
		passes := slices.DeleteFunc(slices.Clone(o.passes), func(p *pass) bool { return hasWaiter(p.shares) != attended })
		if i := slices.IndexFunc(passes, func(p *pass) bool { return !p.work.EditsJudged() }); i >= 0 {
			return func(ctx context.Context) { o.advance(ctx, passes[i]) }
		}
		if shares := o.takeFresh(attended); len(shares) > 0 {
			return func(ctx context.Context) { o.begin(ctx, shares) }
		}
		if attended {
			slices.Reverse(passes) // the latest caller has the shortest wait
		}
		if i := slices.IndexFunc(passes, func(p *pass) bool { return attended || !p.work.OnlyLater() }); i >= 0 {
			return func(ctx context.Context) { o.advance(ctx, passes[i]) }
		}
	}
	if len(o.passes) > 0 {
		return func(ctx context.Context) { o.deepen(ctx, o.passes[0]) }
	}
	return nil
}

// deepen takes a step that gives way to any call at once.
func (o *owner) deepen(life context.Context, p *pass) {
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	o.mu.Lock()
	o.interrupt = cancel
	called := len(o.queries)+len(o.fresh) > 0
	pause := lull - time.Since(o.lastCall)
	o.mu.Unlock()
	if called {
		return
	}
	select {
	case <-time.After(pause):
		o.advance(ctx, p)
	case <-ctx.Done():
	}
}

func hasWaiter(shares []*share) bool { return slices.ContainsFunc(shares, (*share).hasWaiter) }

func (o *owner) dropCancelled() {
	for _, p := range slices.Clone(o.passes) {
		if !slices.ContainsFunc(p.shares, (*share).isWanted) {
			o.finish(p)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.shares -= len(o.fresh)
	o.fresh = slices.DeleteFunc(o.fresh, (*share).isCancelled)
	o.shares += len(o.fresh)
}

// takeFresh takes the oldest share. If callers are waiting, it adds theirs that can be in one pass with it.
func (o *owner) takeFresh(attended bool) (taken []*share) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.fresh = slices.DeleteFunc(o.fresh, func(s *share) bool {
		if attended && !s.hasWaiter() {
			return false
		}
		if len(taken) > 0 && (!attended || slices.ContainsFunc(taken, s.conflicts)) {
			return false
		}
		taken = append(taken, s)
		return true
	})
	return taken
}

func (s *share) conflicts(other *share) bool {
	if s.request.Mode != check.Live || other.request.Mode != check.Live {
		return true
	}
	paths := map[string]bool{}
	for _, edit := range slices.Concat(s.request.Edits, other.request.Edits) {
		if edit.Unknown || paths[edit.Path] {
			return true
		}
		paths[edit.Path] = true
	}
	return false
}

// begin gets the first verdict of a pass.
func (o *owner) begin(life context.Context, shares []*share) {
	ctx, stop := o.yielding(life, shares)
	defer stop()
	var requests []check.Request
	for _, s := range shares {
		requests = append(requests, s.request)
		o.server.Retarget(s.target)
	}
	p := &pass{shares: shares}
	err := guarded(func() (err error) {
		p.work, err = o.checker.Begin(ctx, requests)
		return err
	})
	switch {
	case err == nil:
		o.passes = append(o.passes, p)
		o.publish(p)
	case ctx.Err() != nil:
		o.mu.Lock()
		defer o.mu.Unlock()
		o.fresh = append(o.fresh, shares...)
	default:
		o.fail(p, err)
	}
}

// advance takes the next step of a pass, which may serve others too.
func (o *owner) advance(life context.Context, p *pass) {
	ctx, stop := o.yielding(life, p.shares)
	defer stop()
	var all []*check.Pass
	for _, other := range o.passes {
		all = append(all, other.work)
	}
	err := guarded(func() error {
		p.work.Advance(ctx, all)
		return nil
	})
	if err != nil {
		o.fail(p, err)
	}
	for _, other := range slices.Clone(o.passes) {
		o.publish(other)
	}
}

func (o *owner) publish(p *pass) {
	for i, s := range p.shares {
		s.publish(p.work.Take(i), p.work.Progress(i))
	}
	if p.work.Owed() == 0 {
		o.finish(p)
	}
}

func (o *owner) fail(p *pass, err error) {
	for _, s := range p.shares {
		s.fail(err)
	}
	o.finish(p)
}

func (o *owner) finish(p *pass) {
	o.passes = slices.DeleteFunc(o.passes, func(other *pass) bool { return other == p })
	o.mu.Lock()
	defer o.mu.Unlock()
	o.shares -= len(p.shares)
}

// yielding returns the context of a step. It ends a long one that nobody wants, or that has no waiter and holds up a caller.
func (o *owner) yielding(life context.Context, shares []*share) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(life)
	go func() {
		ticks := time.Tick(yieldInterval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			if !slices.ContainsFunc(shares, (*share).isWanted) || !hasWaiter(shares) && o.holdsUpCaller() {
				cancel()
			}
		}
	}()
	return ctx, cancel
}

func (o *owner) holdsUpCaller() bool {
	loading := o.server.LoadingSince(time.Now())
	o.mu.Lock()
	defer o.mu.Unlock()
	if slices.ContainsFunc(o.queries, func(q *query) bool { return q.target != nil }) {
		return true
	}
	return hasWaiter(o.fresh) && !loading // a check would only begin the same loading again
}

// guarded turns a panic into the failure of one step.
func guarded(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("houston-lsp has a bug: %v", cause)
		}
	}()
	return step()
}
