package queue

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
)

// Limits say how long a caller waits. Zero means no limit.
type Limits struct {
	Edits      time.Duration // for the edited files, or a query
	Start      time.Duration // in place of Edits, if a server was loading
	Dependents time.Duration // after that, for the other files
}

// LimitsOf returns the limits of some settings.
func LimitsOf(s *settings.Settings) Limits {
	return Limits{s.CheckTimeout, s.StartTimeout, s.DependentsTimeout}
}

// A Job is one request on its way through the owners of its servers.
type Job struct {
	began   time.Time
	deliver func(*check.Result) // is given each result, one at a time. It must not block

	mu        sync.Mutex // guards the progress of its tasks too
	tasks     []*task
	changed   chan struct{} // closed and replaced at each step
	answered  bool          // its first caller has stopped waiting
	waiters   int           // besides that one
	cancelled bool
}

// A task is the part of a job that one server has.
type task struct {
	job     *Job
	owner   *owner
	target  *pool.Target
	pending *check.Pending // for the owner's goroutine alone

	progress check.Progress
}

func (t *task) namedAreDone() bool { return len(t.progress.Named) == 0 }

func (t *task) awaitedAreDone() bool { return t.namedAreDone() && t.progress.Dependents == 0 }

func (t *task) isDone() bool { return t.awaitedAreDone() && t.progress.Deferred == 0 }

func newJob(deliver func(*check.Result)) *Job {
	return &Job{began: time.Now(), deliver: deliver, changed: make(chan struct{})}
}

func (j *Job) add(o *owner, target *pool.Target, request check.Request) *task {
	j.mu.Lock()
	defer j.mu.Unlock()
	t := &task{job: j, owner: o, target: target, pending: check.NewPending(request)}
	t.progress = t.pending.Progress()
	j.tasks = append(j.tasks, t)
	return t
}

// publish is how an owner tells of a step.
func (t *task) publish(learned *check.Result, now check.Progress) {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	j.deliver(learned)
	t.progress = now
	close(j.changed)
	j.changed = make(chan struct{})
}

// fail ends a task for a cause that another try may not meet.
func (t *task) fail(err error) {
	t.publish(check.Failure(err.Error(), check.Paths(t.pending.Edits)...), check.Progress{})
}

// hasWaiter does not count a first caller who has all that it waits for, and has only yet to wake.
func (t *task) hasWaiter() bool {
	t.job.mu.Lock()
	defer t.job.mu.Unlock()
	return t.job.waiters > 0 || !t.job.answered && !t.awaitedAreDone()
}

func (t *task) isCancelled() bool {
	t.job.mu.Lock()
	defer t.job.mu.Unlock()
	return t.job.cancelled
}

func (t *task) isWanted() bool { return !t.isCancelled() }

// Attend puts a job before background work, until the returned function is called.
func (j *Job) Attend() (leave func()) {
	j.addWaiters(1)
	return func() { j.addWaiters(-1) }
}

func (j *Job) addWaiters(n int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.waiters += n
}

// Cancel drops what is left of a job. A step that has begun gets a second to end.
func (j *Job) Cancel() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.cancelled = true
}

// A Backlog is what a job still had to do when a wait ended.
type Backlog struct {
	Overdue    []check.Gap // the files that were named
	Dependents int

	Likely         bool // as in [check.Progress]
	DeferredErrors bool // a look that nobody waits for may yet find errors
}

// Wait is the wait of the job's first caller. Ended, if set, is called as the wait ends, when no result is being delivered.
func (j *Job) Wait(ctx context.Context, limits Limits, ended func()) Backlog {
	loading := func(t *task) bool { return t.owner.server.LoadingSince(j.began) }
	inTime := j.await(ctx, j.began, limits.Edits, (*task).namedAreDone)
	if !inTime && slices.ContainsFunc(j.tasks, loading) {
		inTime = j.await(ctx, j.began, limits.Start, (*task).namedAreDone)
	}
	if inTime {
		j.await(ctx, time.Now(), limits.Dependents, (*task).awaitedAreDone)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.answered = true
	if ended != nil {
		ended()
	}
	var backlog Backlog
	for _, t := range j.tasks {
		backlog.Dependents += t.progress.Dependents
		backlog.Likely = backlog.Likely || t.progress.Likely
		backlog.DeferredErrors = backlog.DeferredErrors || t.progress.Deferred > 0 && t.progress.DeferredErrors
		if !t.namedAreDone() {
			backlog.Overdue = append(backlog.Overdue, check.Failure(noAnswer(t.target, j.began), t.progress.Named...).Gaps...)
		}
	}
	return backlog
}

// Finish waits until all the job's work is done, and reports whether it is.
func (j *Job) Finish(ctx context.Context) bool { return j.await(ctx, time.Time{}, 0, (*task).isDone) }

// Collect submits a job that ends with its caller's wait, and returns all that it found.
func Collect(ctx context.Context, limits Limits, submit func(deliver func(*check.Result)) (*Job, error)) (*check.Result, Backlog, error) {
	found, waiting := &check.Result{}, true
	job, err := submit(func(r *check.Result) {
		if waiting {
			found.Add(r)
		}
	})
	if err != nil {
		return nil, Backlog{}, err
	}
	defer job.Cancel()
	return found, job.Wait(ctx, limits, func() { waiting = false }), nil
}

func noAnswer(t *pool.Target, since time.Time) string {
	return fmt.Sprintf("%s gave no answer within %s", t.Server.Name, waited(since))
}

func waited(since time.Time) time.Duration {
	if elapsed := time.Since(since); elapsed < time.Second {
		return elapsed.Round(time.Millisecond)
	}
	return time.Since(since).Round(time.Second)
}

// await reports whether every task reached a state in time.
func (j *Job) await(ctx context.Context, from time.Time, limit time.Duration, reached func(*task) bool) bool {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, from.Add(limit))
		defer cancel()
	}
	for {
		j.mu.Lock()
		all := !slices.ContainsFunc(j.tasks, func(t *task) bool { return !reached(t) })
		changed := j.changed
		j.mu.Unlock()
		if all {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// Left counts the files that the job has yet to finish.
func (j *Job) Left() (files int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, t := range j.tasks {
		files += t.progress.Files()
	}
	return files
}
