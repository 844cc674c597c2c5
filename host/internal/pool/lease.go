package pool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A server that crashes this often is left alone for a while.
const (
	crashLimit   = 3
	crashWindow  = 5 * time.Minute
	crashBackoff = 30 * time.Second

	// How many calls may time out on a server that says it is still at work.
	stallLimit = 3
)

// An Access is how much of a server a lease takes.
type Access int64

// Queries share a server. Whatever shows it another view has it alone.
const (
	Shared Access = 1
	Alone  Access = 1 << 20
)

type slotKey struct{ language, root string }

// A slot outlives the runs of its server.
type slot struct {
	access *semaphore.Weighted
	turn   *semaphore.Weighted // taken in addition for each operation of the driver

	// Guarded by the pool's lock.
	users int
	used  time.Time
	run   *run

	// Guarded by the turn.
	crashes   []time.Time
	lastCrash error
	crashed   *Target

	memo any // guarded by having the slot alone
}

// A Lease is the use of a server for one call.
type Lease struct {
	*Project
	Target *Target

	access  Access
	slot    *slot
	run     *run
	began   time.Time
	limit   time.Duration
	timer   *time.Timer
	missing sdk.Missing
}

var errTimeout = errors.New("timeout")

// Use lends a server to do, within checkTimeout. An error says what went wrong and what to do.
func (p *Project) Use(ctx context.Context, t *Target, access Access, do func(context.Context, *Lease) error) error {
	began := time.Now()
	err := p.use(ctx, t, access, began, do)
	if _, failed := errors.AsType[startError](err); !failed || !p.distrust(t.Language) {
		return err
	}
	next, findErr := p.Find(ctx, t.Language, t.path)
	if findErr != nil {
		return findErr
	} else if next.identity == t.identity {
		return err
	}
	return p.use(ctx, next, access, began, do)
}

func (p *Project) enter(t *Target) (s *slot, loading bool) {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	if s = p.slots[t.key()]; s == nil {
		s = &slot{access: semaphore.NewWeighted(int64(Alone)), turn: semaphore.NewWeighted(1)}
		p.slots[t.key()] = s
	}
	s.users++
	return s, s.run == nil || s.run.retired || s.run.loading
}

func (p *Project) leave(s *slot) {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	s.users--
	s.used = time.Now()
	p.pool.signalFreed()
}

func (p *Project) use(caller context.Context, t *Target, access Access, began time.Time, do func(context.Context, *Lease) error) error {
	s, loading := p.enter(t)
	defer p.leave(s)
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	l := &Lease{Project: p, Target: t, access: access, slot: s, began: began, limit: t.config.CheckTimeout}
	l.timer = time.AfterFunc(l.limit-time.Since(began), func() { cancel(errTimeout) })
	defer l.timer.Stop()
	if loading {
		l.allowForStart()
	}

	err := s.access.Acquire(ctx, int64(access))
	if err == nil {
		defer s.access.Release(int64(access))
		if err = l.slot.inTurn(ctx, l.ensureRun); err == nil {
			err = do(ctx, l)
		}
	}
	switch {
	case caller.Err() != nil && err != nil:
		return caller.Err()
	case l.run == nil && errors.Is(err, context.Canceled):
		return fmt.Errorf("%s was busy with other calls for %s; try again, or raise checkTimeout", t.Server.Name, l.limit)
	case l.run == nil:
		return err
	}
	return l.settle(err, errors.Is(context.Cause(ctx), errTimeout))
}

func (l *Lease) allowForStart() {
	if l.timer.Stop() {
		l.limit = l.Target.config.StartTimeout
		l.timer.Reset(l.limit - time.Since(l.began))
	}
}

func (s *slot) inTurn(ctx context.Context, do func(context.Context) error) error {
	if err := s.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.turn.Release(1)
	return do(ctx)
}

// ensureRun takes the slot's run if it is still good, and else begins another.
func (l *Lease) ensureRun(ctx context.Context) error {
	s, t := l.slot, l.Target
	l.pool.mu.Lock()
	r := s.run
	l.pool.mu.Unlock()
	if r != nil {
		if l.stillGood(ctx, r) {
			l.run = r
			r.trim(l.access)
			return nil
		}
		r.stop(true)
	}
	if err := l.backoff(); err != nil {
		return err
	}
	l.allowForStart()
	r, err := l.newRun(ctx, s, t)
	if err != nil {
		return err
	}
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	s.run, l.run = r, r
	return nil
}

func (l *Lease) stillGood(ctx context.Context, r *run) bool {
	if r.isRetired() || r.target.identity != l.Target.identity || !r.driver.Alive() || r.homeless() {
		return false
	}
	if s := r.running(); s != nil && s.dead() {
		l.recordCrash(r, fmt.Errorf("%s stopped: %w", s.name, s.cause(lsp.ErrClosed)))
		return false
	}
	if len(r.missing.Names) > 0 {
		now, err := l.Missing(ctx, l.Target)
		return err != nil || !slices.ContainsFunc(r.missing.Names, func(name string) bool { return !slices.Contains(now.Names, name) })
	}
	return true
}

// recordCrash needs the turn.
func (l *Lease) recordCrash(r *run, cause error) {
	if s := l.slot; !r.isRetired() {
		if s.crashed != nil && s.crashed.identity != r.target.identity {
			s.crashes = nil
		}
		s.crashes, s.lastCrash, s.crashed = append(s.crashes, time.Now()), cause, r.target
		r.stop(false)
	}
}

func (l *Lease) backoff() error {
	s := l.slot
	s.crashes = slices.DeleteFunc(s.crashes, func(at time.Time) bool { return time.Since(at) > crashWindow })
	if len(s.crashes) < crashLimit || s.crashed.identity != l.Target.identity {
		return nil
	}
	if wait := crashBackoff - time.Since(s.crashes[len(s.crashes)-1]); wait > 0 {
		return fmt.Errorf("%s crashed %d times in 5 minutes, so it is not restarted for another %s (backing off). Last: %s",
			l.Target.Server.Name, len(s.crashes), wait.Round(time.Second), s.lastCrash.Error())
	}
	return nil
}

// settle deals with a server that failed a call, and words the error.
func (l *Lease) settle(err error, timedOut bool) error {
	r, s, name := l.run, l.run.running(), l.Target.Server.Name
	_, neverStarted := errors.AsType[startError](err)
	switch {
	case err == nil && !timedOut:
		return nil
	case r.isRetired() && err != nil:
		return errStopped
	case neverStarted || err != nil && s != nil && s.dead():
		if !neverStarted {
			err = fmt.Errorf("%s stopped: %w", name, s.cause(err))
		}
		_ = l.slot.inTurn(context.Background(), func(context.Context) error {
			l.recordCrash(r, err)
			return nil
		})
		if !neverStarted {
			err = fmt.Errorf("%w; the next call restarts it", err)
		}
		return err
	case !timedOut:
		return err
	}

	l.pool.mu.Lock()
	r.stalls++
	patient := r.stalls < stallLimit
	l.pool.mu.Unlock()
	advice := "try again"
	switch {
	case s == nil:
	case patient && len(s.conn.Status().Working) > 0:
		advice = "it is still at work, so try again"
	default:
		advice = "the next call restarts it"
		r.stop(false)
	}
	if err == nil || s == nil && !errors.Is(err, errTimeout) && !errors.Is(err, context.Canceled) {
		return err
	}
	return fmt.Errorf("%s gave no answer within %s; %s. For a large project, raise checkTimeout", name, l.limit, advice)
}

// operate runs one operation of the driver. The first of its kind may have to wait for the project to load.
func (l *Lease) operate(ctx context.Context, done *bool, view workspace.View, connected bool, op func(*drivers.Session) (sdk.Missing, error)) error {
	r := l.run
	return l.slot.inTurn(ctx, func(ctx context.Context) error {
		if !*done {
			l.allowForStart()
			r.setLoading(true)
			defer r.setLoading(false)
		}
		session, err := r.session(ctx, view, connected)
		if err != nil {
			return err
		}
		missing, err := op(session)
		if err != nil {
			return err
		}
		*done = true
		clear(r.untold)
		if len(view) == 0 {
			r.missing, l.missing = missing, missing
		}
		l.pool.mu.Lock()
		defer l.pool.mu.Unlock()
		r.stalls = 0
		return nil
	})
}

// Diagnose gets a verdict on a view. The lease must have the server alone.
func (l *Lease) Diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (verdict sdk.Verdict, err error) {
	r, standalone := l.run, l.Target.Server.Standalone
	if _, ok := r.overlays(view); !ok && !standalone {
		l.allowForStart()
		return r.diagnoseOnCopy(ctx, view, req)
	}
	err = l.operate(ctx, &r.diagnosed, view, !standalone, func(s *drivers.Session) (sdk.Missing, error) {
		verdict, err = r.driver.Diagnose(ctx, s, req)
		return verdict.Missing, err
	})
	return verdict, err
}

// ShowCopies makes this run of the server see every view as a private copy. The lease must have the server alone.
func (l *Lease) ShowCopies() { l.run.readsDisk = true }

// Prepare opens the request's file, and waits until a query will be complete or says why it won't.
func (l *Lease) Prepare(ctx context.Context, req sdk.PrepareRequest) (incomplete string, err error) {
	err = l.operate(ctx, &l.run.prepared, nil, true, func(s *drivers.Session) (sdk.Missing, error) {
		if _, err := s.Conn.Open(req.Path, lsp.Keep, nil); err != nil {
			return sdk.Missing{}, err
		}
		readiness, err := l.run.driver.Prepare(ctx, s, req)
		incomplete = readiness.Incomplete
		return readiness.Missing, err
	})
	return incomplete, err
}

// Conn returns the connection, after a Prepare.
func (l *Lease) Conn() *lsp.Conn { return l.run.running().conn }

// Rename returns the driver's WorkspaceEdit, after a Prepare. The lease must have the server alone.
func (l *Lease) Rename(ctx context.Context, req sdk.RenameRequest) (json.RawMessage, error) {
	session, err := l.run.session(ctx, nil, true)
	if err != nil {
		return nil, err
	}
	return l.run.driver.Rename(ctx, session, req)
}

// Notices returns what the user should know of the server's last answer.
func (l *Lease) Notices() []string {
	if notice := l.Notice(l.Target, l.missing); notice != "" {
		return []string{notice}
	}
	return nil
}

// Run identifies this life of the server.
func (l *Lease) Run() uint64 { return l.run.id }

// Memo returns a value that is kept with the server across its restarts, made on
// first use. The lease must have the server alone.
func Memo[T any](l *Lease, create func() *T) *T {
	if l.slot.memo == nil {
		l.slot.memo = create()
	}
	return l.slot.memo.(*T)
}

// Warm opens a file in its language's server if that is running. It never starts one.
func (p *Project) Warm(ctx context.Context, l *drivers.Language, path string) {
	p.pool.mu.Lock()
	var r *run
	for _, candidate := range p.pool.runs {
		t := candidate.target
		if candidate.project == p && candidate.admitted && !candidate.retired && t.Language.ID == l.ID &&
			workspace.Within(t.Root, path) && (r == nil || len(t.Root) > len(r.target.Root)) {
			r = candidate
		}
	}
	p.pool.mu.Unlock()
	if r == nil {
		return
	}
	s, _ := p.enter(r.target)
	defer p.leave(s)
	ctx, cancel := context.WithTimeout(ctx, r.target.config.CheckTimeout)
	defer cancel()
	if s.access.Acquire(ctx, int64(Shared)) != nil {
		return
	}
	defer s.access.Release(int64(Shared))
	_ = s.inTurn(ctx, func(ctx context.Context) error {
		if r.running() == nil {
			return nil
		}
		r.trim(Shared)
		session, err := r.session(ctx, nil, true)
		if err == nil {
			_, err = session.Conn.Open(path, lsp.Keep, nil)
		}
		return err
	})
}
