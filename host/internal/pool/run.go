package pool

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A run is one life of a server, from the first operation to the stop. A
// standalone server may go through it without ever having a process.
type run struct {
	id       uint64
	began    time.Time
	project  *Project
	server   *Server
	target   *Target
	site     *site
	driver   *drivers.Process
	home     *os.File // held open, so that no new folder can be taken for it
	watchdog watchdog

	// For the server's owner alone.
	forServer, forDriver tracker
	unsentChanges        map[string]sdk.ChangeKind // what the driver has yet to take in
	missing              sdk.Missing
	notices              []string
	credentialClock      string // when its sandbox was last known to cover them all
	diagnosed, prepared  bool

	// Guarded by the pool's lock, since the pool may stop a run at any time.
	admitted bool     // it counts towards maxServers
	retired  bool     // it is stopping, and must not be used
	process  *process // nil until it is started

	stopping sync.Once
}

// A startError is the failure of a server that never finished its handshake.
type startError struct{ error }

func (s *Server) newRun(ctx context.Context) (*run, error) {
	p, t := s.project, s.target
	p.grantsAt(t.Language, t.Root).Reset() // a restart may be for an install
	at := p.newSite(t.Language, p.grantsFor(t))
	if err := at.prepareHome(t.Server); err != nil {
		return nil, err
	}
	home, err := os.Open(at.home)
	if err != nil {
		return nil, err
	}
	driver, err := t.Language.Driver.Hold(ctx)
	if err != nil {
		home.Close()
		return nil, err
	}
	r := &run{
		began: time.Now(), project: p, server: s, target: t, site: at, driver: driver, home: home, unsentChanges: map[string]sdk.ChangeKind{},
		forServer: tracker{feed: p.FollowAs(t.Language.ID, t.Language.Uses)}, forDriver: tracker{feed: p.FollowAs(t.Language.ID, t.Language.Uses)},
	}
	p.pool.mu.Lock()
	p.pool.lastRun++
	r.id = p.pool.lastRun
	p.pool.runs[r.id] = r
	p.pool.mu.Unlock()
	return r, nil
}

// cacheMissing reports whether the user has deleted the cache under the server.
func (r *run) cacheMissing() bool {
	was, _ := r.home.Stat()
	now, _ := os.Stat(r.site.home)
	return !os.SameFile(was, now)
}

// retire needs the pool's lock.
func (r *run) retire() *run {
	r.retired = true
	return r
}

func (r *run) isRetired() bool {
	r.project.pool.mu.Lock()
	defer r.project.pool.mu.Unlock()
	return r.retired
}

// stop returns once the server is gone, whoever began to stop it.
func (r *run) stop(polite bool) {
	pool := r.project.pool
	r.stopping.Do(func() {
		pool.mu.Lock()
		r.retire()
		pool.mu.Unlock()
		if process := r.running(); process != nil {
			pool.options.Log.Debug("stopping", "server", process.name, "root", r.target.Root)
			process.stop(polite)
		}
		r.forServer.feed.Close()
		r.forDriver.feed.Close()
		r.site.close()
		r.home.Close()
		r.target.Language.Driver.Release()
		pool.mu.Lock()
		defer pool.mu.Unlock()
		delete(pool.runs, r.id)
		pool.signalFreed()
	})
}

func (r *run) running() *process {
	r.project.pool.mu.Lock()
	defer r.project.pool.mu.Unlock()
	return r.process
}

// connect starts the server if need be, and waits for its handshake. If the
// caller gives up, the start goes on for the next.
func (r *run) connect(ctx context.Context) (*process, error) {
	if r.running() == nil {
		if err := r.start(ctx); err != nil {
			return nil, err
		}
	}
	process := r.running()
	return process, process.ready(ctx)
}

var errStopped = errors.New("the server was stopped during the call; try again")

func (r *run) start(ctx context.Context) error {
	pool := r.project.pool
	endExcuse := r.watchdog.excuse()
	err := pool.admit(ctx, r)
	endExcuse()
	if err != nil {
		return err
	}
	r.forServer.feed.Take()
	process, err := r.site.start(r.target.Root, r.target.Server, r.watchdog.hear)
	if err != nil {
		return err
	}
	pool.mu.Lock()
	retired := r.retired
	if !retired {
		r.process = process
	}
	pool.mu.Unlock()
	if retired {
		process.stop(false)
		return errStopped
	}
	return nil
}

// answered notes that the driver has taken in all changes, and what it found missing.
func (r *run) answered(view workspace.View, missing sdk.Missing) {
	clear(r.unsentChanges)
	// A driver that names its inputs knows better than a server, which may ask for everything.
	l := r.target.Language
	if process := r.running(); process != nil && len(l.Inputs)+len(l.Reads) == 0 {
		r.project.AddGlobs(l.ID, process.conn.Watchers())
	}
	if len(view) == 0 {
		r.missing = missing
	}
}

// trim closes the documents that have long been unused.
func (r *run) trim() {
	if process := r.running(); process != nil {
		process.conn.Trim()
	}
}
