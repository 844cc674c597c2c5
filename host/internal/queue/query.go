package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
)

var errTimeout = errors.New("timeout")

// A query is a function for the owner to run. Unlike a check, it ends with its caller's wait.
type query struct {
	target *pool.Target // nil for a prefetch, which interrupts nothing
	do     func(context.Context) error

	ctx    context.Context
	result chan error
}

// ask queues a query, and waits for its result.
func (o *owner) ask(caller context.Context, limits Limits, q *query) error {
	began := time.Now()
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	defer time.AfterFunc(limits.Start, func() { cancel(errTimeout) }).Stop()
	defer time.AfterFunc(limits.Edits, func() {
		if !o.server.LoadingSince(began) {
			cancel(errTimeout)
		}
	}).Stop()

	q.ctx, q.result = ctx, make(chan error, 1)
	if err := o.enqueue(func() { o.queries = append(o.queries, q) }); err != nil {
		return err
	}
	var err error
	started := true
	select {
	case err = <-q.result:
	case <-ctx.Done():
		started = !o.withdraw(q)
		err = context.Cause(ctx)
		if started {
			err = <-q.result
		}
	}

	timedOut := errors.Is(context.Cause(ctx), errTimeout) && (errors.Is(err, errTimeout) || errors.Is(err, context.Canceled))
	switch {
	case err != nil && caller.Err() != nil:
		return caller.Err()
	case !timedOut || q.target == nil:
		return err
	case !started:
		return fmt.Errorf("%s was busy with other calls for %s; try again, or raise checkTimeout", q.target.Server.Name, waited(began))
	}
	return fmt.Errorf("%s; %s", noAnswer(q.target, began), TryAgain)
}

// TryAgain is the advice to a caller who ran out of time.
const TryAgain = "try again. For a large project, raise checkTimeout"

// withdraw reports whether the query was still queued.
func (o *owner) withdraw(q *query) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.Index(o.queries, q)
	if i >= 0 {
		o.queries = slices.Delete(o.queries, i, i+1)
	}
	return i >= 0
}

func (o *owner) nextQuery() *query {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queries) == 0 {
		return nil
	}
	q := o.queries[0]
	o.queries = o.queries[1:]
	return q
}

func (o *owner) answer(life context.Context, q *query) {
	ctx, cancel := context.WithCancel(q.ctx)
	defer cancel()
	defer context.AfterFunc(life, cancel)()
	if q.target != nil {
		o.server.Retarget(q.target)
	}
	q.result <- guarded(func() error { return q.do(ctx) })
}
