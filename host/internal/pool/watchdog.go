package pool

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

const (
	watchTick = 250 * time.Millisecond

	// A short checkTimeout says that the user won't wait, not that the server is fast.
	leastPatience = 20 * time.Second

	// A build, or work that the server has announced, can be silent for this long.
	workPatience = 30 * time.Minute
)

// A watchdog tells a slow server from a stuck one.
type watchdog struct {
	heard   atomic.Bool  // there has been an answer or progress since the last tick
	excuses atomic.Int32 // running commands, and waits for room under maxServers

	// The time in operations since anything was heard. It adds up over cancelled
	// ones, so that a stuck server is found out even if no caller waits for long.
	silence time.Duration
}

func (w *watchdog) hear() { w.heard.Store(true) }

// excuse allows silence until the returned function is called.
func (w *watchdog) excuse() (end func()) {
	w.excuses.Add(1)
	return func() {
		w.hear()
		w.excuses.Add(-1)
	}
}

// watch returns a context that ends if the run stays silent for too long. If
// it did, stop returns for how long.
func (r *run) watch(ctx context.Context) (watched context.Context, stop func() time.Duration) {
	watched, cancel := context.WithCancel(ctx)
	w := &r.watchdog
	var stuck time.Duration
	var watching sync.WaitGroup
	watching.Go(func() {
		defer cancel()
		ticks := time.Tick(watchTick)
		for stuck == 0 {
			select {
			case <-watched.Done():
				return
			case <-ticks:
			}
			w.silence += watchTick
			if w.heard.Swap(false) {
				w.silence = 0
			}
			if limit := r.patience(); w.silence >= limit {
				stuck = limit
			}
		}
	})
	return watched, func() time.Duration {
		cancel()
		watching.Wait()
		return stuck
	}
}

func (r *run) patience() time.Duration {
	limit := 4 * r.project.Config().CheckTimeout
	if r.server.LoadingSince(time.Now()) {
		limit = 4 * r.project.Config().StartTimeout
	}
	process := r.running()
	if r.watchdog.excuses.Load() > 0 || process != nil && len(process.conn.Status().Working) > 0 {
		return max(limit, workPatience)
	}
	return max(limit, leastPatience)
}
