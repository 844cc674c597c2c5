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
	// maxTasks bounds the unfinished checks of one server.
	maxTasks = 256

	// A step that nobody waits for is asked this often to give way.
	yieldInterval = time.Second

	// Deferred files are begun only this long after the last call, since the next one interrupts them.
	backgroundDelay = 200 * time.Millisecond
)

var errStopped = errors.New("the server was stopped during the call; try again")

// A server is what an owner owns. [pool.Server] documents the methods.
type server interface {
	check.Server
	Retarget(t *pool.Target)
	SetBusy(busy bool, pending int)
	LoadingSince(then time.Time) bool
}

// An owner does one step at a time, and chooses anew after each.
type owner struct {
	// For the owner's goroutine alone.
	server  server
	checker *check.Checker
	begun   []*task // oldest first

	wake chan struct{}

	mu        sync.Mutex // taken before a job's
	queries   []*query
	fresh     []*task // those that have not begun, oldest first
	tasks     int     // fresh or begun
	stopped   bool
	lastCall  time.Time
	interrupt context.CancelFunc // ends the step in hand, if that is for deferred files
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

func (o *owner) submit(job *Job, target *pool.Target, request check.Request) {
	t := job.add(o, target, request)
	err := o.enqueue(func() {
		if o.tasks == maxTasks {
			t.fail(fmt.Errorf("%d checks are waiting for %s already, which is the limit; try again when it has caught up", maxTasks, target.Server.Name))
			return
		}
		o.tasks++
		o.fresh = append(o.fresh, t)
	})
	if err != nil {
		t.fail(err)
	}
}

// run works until ctx ends, and then turns away whoever is left.
func (o *owner) run(ctx context.Context) {
	defer o.stop()
	for ctx.Err() == nil {
		if step := o.choose(); step != nil {
			o.server.SetBusy(true, o.pendingFiles())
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
	for _, t := range slices.Concat(o.fresh, o.begun) {
		t.fail(errStopped)
	}
	o.server.SetBusy(false, 0)
}

func (o *owner) pendingFiles() (files int) {
	for _, t := range o.begun {
		files = max(files, t.pending.Progress().Files()) // changes share most of their files
	}
	return files
}

// begin gets the first verdict for some tasks.
func (o *owner) begin(life context.Context, tasks []*task) {
	ctx, stop := o.yielding(life, tasks)
	defer stop()
	var changes []*check.Pending
	for _, t := range tasks {
		changes = append(changes, t.pending)
		o.server.Retarget(t.target)
	}
	err := guarded(func() error { return o.checker.Begin(ctx, changes) })
	switch {
	case err != nil && ctx.Err() == nil:
		for _, t := range tasks {
			o.fail(t, err)
		}
	case err != nil, !changes[0].Begun():
		o.mu.Lock()
		defer o.mu.Unlock()
		o.fresh = slices.Concat(tasks, o.fresh)
	default:
		o.begun = append(o.begun, tasks...)
		o.publish()
	}
}

// advance takes the next step of a task, which may serve others too.
func (o *owner) advance(life context.Context, t *task) {
	ctx, stop := o.yielding(life, []*task{t})
	defer stop()
	err := guarded(func() error {
		o.checker.Advance(ctx, t.pending)
		return nil
	})
	if err != nil {
		o.fail(t, err)
	}
	o.publish()
}

// advanceInBackground takes a step that gives way to any call at once.
func (o *owner) advanceInBackground(life context.Context, t *task) {
	ctx, cancel := context.WithCancel(life)
	defer cancel()
	o.mu.Lock()
	o.interrupt = cancel
	called := len(o.queries)+len(o.fresh) > 0
	pause := backgroundDelay - time.Since(o.lastCall)
	o.mu.Unlock()
	if called {
		return
	}
	select {
	case <-time.After(pause):
		o.advance(ctx, t)
	case <-ctx.Done():
	}
}

// publish delivers what the last step found. The oldest go first, so that a caller's report has all that came before.
func (o *owner) publish() {
	for _, t := range slices.Clone(o.begun) {
		t.publish(t.pending.Take(), t.pending.Progress())
		if t.pending.Done() {
			o.finish(t)
		}
	}
}

func (o *owner) fail(t *task, err error) {
	t.fail(err)
	o.finish(t)
}

func (o *owner) finish(t *task) {
	o.checker.Drop(t.pending)
	o.begun = slices.DeleteFunc(o.begun, func(other *task) bool { return other == t })
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tasks--
}

// yielding returns the context of a step. It ends a long one that nobody wants, or that has no waiter and holds up a caller.
func (o *owner) yielding(life context.Context, tasks []*task) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(life)
	go func() {
		ticks := time.Tick(yieldInterval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
			isWanted, isAwaited := slices.ContainsFunc(tasks, (*task).isWanted), slices.ContainsFunc(tasks, (*task).hasWaiter)
			if !isWanted || !isAwaited && o.holdsUpCaller() {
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
	return slices.ContainsFunc(o.fresh, (*task).hasWaiter) && !loading // a check would only begin the same loading again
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
