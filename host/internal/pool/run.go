package pool

import (
	"context"
	"errors"
	"os"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A run is one life of a server, from the first operation to the stop. A
// standalone server may go through it without ever having a process.
type run struct {
	id      uint64
	project *Project
	slot    *slot
	target  *Target
	at      *place
	driver  *drivers.Process
	home    *os.File // held open, so that no new folder can be taken for it

	// Guarded by the pool's lock.
	admitted bool // it counts towards maxServers
	retired  bool // it is stopping, and must not be used
	loading  bool
	stalls   int // calls in a row that timed out

	// Guarded by the slot's turn.
	forServer, forDriver tracker
	untold               map[string]sdk.ChangeKind // what the driver has yet to take in
	missing              sdk.Missing
	diagnosed, prepared  bool

	readsDisk bool // guarded by having the slot alone

	mu       sync.Mutex
	server   *server
	stopping sync.Once
}

// A startError is the failure of a server that never finished its handshake.
type startError struct{ error }

func (p *Project) newRun(ctx context.Context, s *slot, t *Target) (*run, error) {
	at := p.home(t.Language)
	if err := at.furnish(t.Server); err != nil {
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
		project: p, slot: s, target: t, at: at, driver: driver, home: home, untold: map[string]sdk.ChangeKind{},
		forServer: tracker{feed: p.Follow(t.Language.Uses)}, forDriver: tracker{feed: p.Follow(t.Language.Uses)},
	}
	p.pool.mu.Lock()
	p.pool.lastRun++
	r.id = p.pool.lastRun
	closed := p.closed
	p.pool.runs[r.id] = r
	p.pool.mu.Unlock()
	if closed {
		r.stop(false)
		return nil, errClosed
	}
	return r, nil
}

// homeless reports whether the user has deleted the cache under the server.
func (r *run) homeless() bool {
	was, _ := r.home.Stat()
	now, _ := os.Stat(r.at.home)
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

func (r *run) setLoading(loading bool) {
	r.project.pool.mu.Lock()
	defer r.project.pool.mu.Unlock()
	r.loading = loading
}

// stop returns once the server is gone, whoever began to stop it.
func (r *run) stop(polite bool) {
	pool := r.project.pool
	r.stopping.Do(func() {
		pool.mu.Lock()
		r.retire()
		pool.mu.Unlock()
		if s := r.running(); s != nil {
			pool.options.Log.Debug("stopping", "server", s.name, "root", r.target.Root)
			s.stop(polite)
		}
		r.forServer.feed.Close()
		r.forDriver.feed.Close()
		r.at.close()
		r.home.Close()
		r.target.Language.Driver.Release()
		pool.mu.Lock()
		defer pool.mu.Unlock()
		delete(pool.runs, r.id)
		pool.signalFreed()
	})
}

func (r *run) running() *server {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.server
}

// connect starts the server if need be, and waits for its handshake. If the
// caller gives up, the start goes on for the next.
func (r *run) connect(ctx context.Context) (*server, error) {
	if r.running() == nil {
		if err := r.project.pool.admit(ctx, r); err != nil {
			return nil, err
		}
		if err := r.start(); err != nil {
			return nil, err
		}
	}
	s := r.running()
	return s, s.ready(ctx)
}

func (r *run) start() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.isRetired() {
		return errStopped
	}
	r.forServer.feed.Take()
	var err error
	r.server, err = r.at.start(r.target.Root, r.target.Server)
	return err
}

var errStopped = errors.New("the server was stopped during the call; try again")

// trim closes the documents that have long been unused, unless another query may be relying on them.
func (r *run) trim(access Access) {
	r.project.pool.mu.Lock()
	alone := access == Alone || r.slot.users == 1
	r.project.pool.mu.Unlock()
	if s := r.running(); s != nil && alone {
		s.conn.Trim()
	}
}
