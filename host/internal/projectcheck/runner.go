package projectcheck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file decides when a check runs, and keeps its verdicts.

// The limits on disk, for each project.
const (
	keptVerdicts = 16 // of one check
	keptCopies   = 32
)

var errOvertaken = errors.New("its files changed before it could run")

// A Runner runs the checks of any number of projects. The zero value is ready.
type Runner struct {
	mu      sync.Mutex
	slots   map[string]*slot // by the check's private folder
	awaited chan struct{}    // a token for each run that somebody waits for
}

// A slot is one check of one project.
type slot struct {
	project *pool.Project
	id      string
	turn    chan struct{} // a token for the run that has the bench
	bench   pool.Bench
	runs    map[revision]*run // guarded by the runner's lock
}

// A run is the getting of one verdict. Its callers may come and go.
type run struct {
	cancel  context.CancelFunc
	waiters int           // guarded by the runner's lock
	wanted  chan struct{} // closed when somebody first waits
	done    chan struct{}

	verdict *verdict
	err     error
}

func (r *run) isWanted() bool {
	select {
	case <-r.wanted:
		return true
	default:
		return false
	}
}

// An Urgency says whether a person or an agent waits for a verdict.
type Urgency int

// The urgencies.
const (
	Background Urgency = iota
	Awaited
)

func verdictFile(p *pool.Project, c Check, at revision) string {
	return filepath.Join(p.CheckDir(c.Check), "verdicts", string(at)+".json")
}

// verdictOn returns a check's verdict on the revision that a view has now. If the context ends first, the run goes on.
func (r *Runner) verdictOn(ctx context.Context, p *pool.Project, c Check, view workspace.View, at revision, urgency Urgency) (*verdict, error) {
	stored, file := &verdict{}, verdictFile(p, c, at)
	if userdir.Load(file, stored) == nil && stored.Problems != nil {
		_ = os.Chtimes(file, time.Time{}, time.Now())
		return stored, nil
	}
	joined := r.join(p, c, view, at, urgency)
	if urgency == Awaited {
		defer func() {
			r.mu.Lock()
			defer r.mu.Unlock()
			joined.waiters--
		}()
	}
	select {
	case <-joined.done:
		return joined.verdict, joined.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// join returns the run for a revision, and starts it if need be.
func (r *Runner) join(p *pool.Project, c Check, view workspace.View, at revision, urgency Urgency) *run {
	isWarm := LastDuration(p, c) > 0
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.slotOf(p, c)
	joined := s.runs[at]
	if joined == nil {
		for old, other := range s.runs {
			if other.waiters == 0 && isWarm && len(view) == 0 { // a cold run fills the cache, whatever its text
				other.cancel()
				delete(s.runs, old)
			}
		}
		ctx, cancel := context.WithCancel(context.Background())
		joined = &run{cancel: cancel, wanted: make(chan struct{}), done: make(chan struct{})}
		s.runs[at] = joined
		p.Go(func(life context.Context) {
			defer context.AfterFunc(life, cancel)()
			joined.verdict, joined.err = r.perform(ctx, s, joined, c, view, at)
			r.finish(s, joined)
		})
	}
	if urgency == Awaited {
		joined.waiters++
		if !joined.isWanted() {
			close(joined.wanted)
		}
	}
	return joined
}

func (r *Runner) finish(s *slot, finished *run) {
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(s.runs, func(_ revision, other *run) bool { return other == finished })
	finished.cancel()
	close(finished.done)
}

// slotOf needs the lock.
func (r *Runner) slotOf(p *pool.Project, c Check) *slot {
	if r.slots == nil {
		r.slots, r.awaited = map[string]*slot{}, make(chan struct{}, runtime.NumCPU())
	}
	dir := p.CheckDir(c.Check)
	if s := r.slots[dir]; s != nil && s.project == p {
		return s
	}
	s := &slot{project: p, id: c.ID, turn: make(chan struct{}, 1), runs: map[revision]*run{}}
	r.slots[dir] = s
	p.Go(func(life context.Context) {
		<-life.Done()
		s.turn <- struct{}{}
		s.bench.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		maps.DeleteFunc(r.slots, func(_ string, other *slot) bool { return other == s })
	})
	return s
}

// perform returns errOvertaken for a run that was given up.
func (r *Runner) perform(ctx context.Context, s *slot, this *run, c Check, view workspace.View, at revision) (v *verdict, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("houston-lsp has a bug: %v", cause)
		}
		if ctx.Err() != nil {
			v, err = nil, errOvertaken
		}
	}()
	defer r.admit(ctx, this)()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p := s.project
	if err := s.bench.Take(ctx, p, c.language, c.Check); err != nil {
		return nil, fmt.Errorf("can't make a copy of the project: %w", err)
	}
	defer s.bench.Leave()
	isCurrent := func() bool { return p.Refresh() == nil && revisionOf(p, c, view) == at }
	if !isCurrent() {
		return nil, errOvertaken
	}
	isPrepared, err := s.bench.Show(view)
	if err != nil {
		return nil, fmt.Errorf("can't make a copy of the project: %w", err)
	}
	if !isCurrent() {
		s.bench.Distrust()
		return nil, errOvertaken
	}

	began := time.Now()
	v, err = execution{p, c, &s.bench, inputsOf(p, c, view), isPrepared, func() bool { return !this.isWanted() }}.run(ctx)
	if err != nil {
		s.bench.Distrust()
		return nil, err
	}
	keep(p, c, at, v, time.Since(began))
	return v, nil
}

// admit waits for a run's turn. Those that nobody waits for go one at a time, on the whole machine.
func (r *Runner) admit(ctx context.Context, this *run) (leave func()) {
	_ = os.MkdirAll(userdir.Cache(), 0o700)
	lock := flock.New(filepath.Join(userdir.Cache(), "checks.lock"))
	for !this.isWanted() {
		if free, err := lock.TryLock(); free || err != nil {
			return func() { _ = lock.Close() }
		}
		select {
		case <-this.wanted:
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return func() {}
		}
	}
	select {
	case r.awaited <- struct{}{}:
		return func() { <-r.awaited }
	case <-ctx.Done():
		return func() {}
	}
}

func durationFile(p *pool.Project, c Check) string {
	return filepath.Join(p.CheckDir(c.Check), "duration.json")
}

// LastDuration returns how long a check last took, or zero if it has never run to its end.
func LastDuration(p *pool.Project, c Check) (took time.Duration) {
	_ = userdir.Load(durationFile(p, c), &took)
	return took
}

// keep may fail, which only costs another run.
func keep(p *pool.Project, c Check, at revision, v *verdict, took time.Duration) {
	file := verdictFile(p, c, at)
	_ = userdir.Keep(file, v)
	_ = userdir.Keep(durationFile(p, c), took)
	keepNewest(filepath.Dir(file), keptVerdicts)
	keepNewest(filepath.Dir(p.CheckDir(c.Check)), keptCopies)
}

func keepNewest(dir string, most int) {
	entries, _ := os.ReadDir(dir)
	if len(entries) <= most {
		return
	}
	used := map[string]time.Time{}
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			used[filepath.Join(dir, entry.Name())] = info.ModTime()
		}
	}
	paths := slices.SortedFunc(maps.Keys(used), func(a, b string) int { return used[b].Compare(used[a]) })
	for _, path := range paths[min(most, len(paths)):] {
		if lock := flock.New(filepath.Join(path, "lock")); !isHeld(lock) {
			_ = os.RemoveAll(path)
			_ = lock.Close()
		}
	}
}

func isHeld(lock *flock.Flock) bool {
	free, err := lock.TryLock()
	return err == nil && !free
}

// A Running is a check that has yet to end.
type Running struct {
	Project workspace.Root
	ID      string
}

// Running lists them.
func (r *Runner) Running() (list []Running) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, dir := range slices.Sorted(maps.Keys(r.slots)) {
		if s := r.slots[dir]; len(s.runs) > 0 {
			list = append(list, Running{s.project.Root, s.id})
		}
	}
	return list
}
