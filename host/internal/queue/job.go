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
	began time.Time

	mu        sync.Mutex // guards the progress of its shares too
	shares    []*share
	outcome   *check.Outcome // since it was last taken
	changed   chan struct{}  // closed and replaced at each step
	answered  bool           // its first caller has stopped waiting
	waiters   int            // besides that one
	cancelled bool
}

// A share is the part of a job that one server has.
type share struct {
	job     *Job
	owner   *owner
	target  *pool.Target
	request check.Request

	check.Progress
}

// reported says that nothing is left for a caller to wait for.
func (s *share) reported() bool { return len(s.Unjudged)+s.Owed == 0 }

func (s *share) done() bool { return s.reported() && s.Later == 0 }

func newJob() *Job {
	return &Job{began: time.Now(), outcome: &check.Outcome{}, changed: make(chan struct{})}
}

func (j *Job) add(o *owner, t *pool.Target, request check.Request) *share {
	j.mu.Lock()
	defer j.mu.Unlock()
	s := &share{j, o, t, request, check.Progress{Unjudged: check.Paths(request.Edits)}}
	j.shares = append(j.shares, s)
	return s
}

// publish is how an owner tells of a step.
func (s *share) publish(learned *check.Outcome, now check.Progress) {
	j := s.job
	j.mu.Lock()
	defer j.mu.Unlock()
	j.outcome.Add(learned)
	s.Progress = now
	close(j.changed)
	j.changed = make(chan struct{})
}

// fail ends a share for a cause that another try may not meet.
func (s *share) fail(err error) {
	failure := &check.Outcome{Failed: true}
	failure.Fail(err.Error(), check.Paths(s.request.Edits)...)
	s.publish(failure, check.Progress{})
}

// hasWaiter does not count a first caller who has all that it waits for, and has only yet to wake.
func (s *share) hasWaiter() bool {
	s.job.mu.Lock()
	defer s.job.mu.Unlock()
	return s.job.waiters > 0 || !s.job.answered && !s.reported()
}

func (s *share) isCancelled() bool {
	s.job.mu.Lock()
	defer s.job.mu.Unlock()
	return s.job.cancelled
}

func (s *share) isWanted() bool { return !s.isCancelled() }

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

// Wait is the wait of the job's first caller. It returns what has been found by
// then, and the named files that are still without a result.
func (j *Job) Wait(ctx context.Context, limits Limits) (outcome *check.Outcome, overdue []check.Failure) {
	judged := func(s *share) bool { return len(s.Unjudged) == 0 }
	loading := func(s *share) bool { return s.owner.server.LoadingSince(j.began) }
	inTime := j.await(ctx, j.began, limits.Edits, judged)
	if !inTime && slices.ContainsFunc(j.shares, loading) {
		inTime = j.await(ctx, j.began, limits.Start, judged)
	}
	if inTime {
		j.await(ctx, time.Now(), limits.Dependents, (*share).reported)
	}

	j.mu.Lock()
	defer j.mu.Unlock()
	j.answered = true
	outcome = j.take()
	for _, s := range j.shares {
		outcome.Pending += s.Owed
		outcome.Deepening = outcome.Deepening || s.Later > 0 && s.LaterErrors
		if !judged(s) {
			overdue = append(overdue, check.Failure{Paths: s.Unjudged, Cause: noAnswer(s.target, j.began)})
		}
	}
	return outcome, overdue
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

// await reports whether every share reached a state in time.
func (j *Job) await(ctx context.Context, from time.Time, limit time.Duration, reached func(*share) bool) bool {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, from.Add(limit))
		defer cancel()
	}
	for {
		j.mu.Lock()
		all, changed := j.all(reached), j.changed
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

func (j *Job) all(reached func(*share) bool) bool {
	return !slices.ContainsFunc(j.shares, func(s *share) bool { return !reached(s) })
}

func (j *Job) take() *check.Outcome {
	outcome := j.outcome
	j.outcome = &check.Outcome{}
	return outcome
}

// Next returns what has been found since the last call or Wait. Unless the job
// is done, the channel closes when there may be more.
func (j *Job) Next() (outcome *check.Outcome, done bool, more <-chan struct{}) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.take(), j.all((*share).done), j.changed
}

// Owed counts the files that the job has yet to finish.
func (j *Job) Owed() (files int) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, s := range j.shares {
		files += len(s.Unjudged) + s.Owed + s.Later
	}
	return files
}
