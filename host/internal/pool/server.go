package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Server is the server of one language and root, through all its runs. Each
// operation starts it if need be, and words any failure for the user.
//
// One goroutine owns it. Others may call only LoadingSince.
type Server struct {
	project *Project
	target  *Target
	run     *run // nil before the first operation
	crashes crashLog

	newCall bool // the user may have fetched dependencies, or moved files outside, since the last operation

	// Guarded by the pool's lock.
	busy     bool
	pending  int
	used     time.Time
	loading  bool
	loadedAt time.Time
}

// NewServer returns a server that has not started.
func (p *Project) NewServer(t *Target) *Server {
	return &Server{project: p, target: t}
}

// Target returns what the server is run from.
func (s *Server) Target() *Target { return s.target }

// Retarget takes the discovery of a new call. If it differs, the next operation restarts the server.
func (s *Server) Retarget(t *Target) {
	s.target = t
	s.newCall = true
	s.project.PollInputs(t.Language.ID)
}

// SetBusy says whether the owner has work, and how many files lack a
// verdict. A busy server is not stopped to make room for another.
func (s *Server) SetBusy(busy bool, pending int) {
	pool := s.project.pool
	pool.mu.Lock()
	defer pool.mu.Unlock()
	if s.busy && !busy {
		s.used = time.Now()
		pool.signalFreed()
	}
	s.busy, s.pending = busy, pending
}

// LoadingSince reports whether the server has been starting, or loading a project, at any time since then.
func (s *Server) LoadingSince(then time.Time) bool {
	s.project.pool.mu.Lock()
	defer s.project.pool.mu.Unlock()
	return s.loading || s.loadedAt.After(then)
}

func (s *Server) setLoading(loading bool) {
	s.project.pool.mu.Lock()
	defer s.project.pool.mu.Unlock()
	if s.loading && !loading {
		s.loadedAt = time.Now()
	}
	s.loading = loading
}

// Run identifies this life of the server. It is zero if there is none.
func (s *Server) Run() uint64 {
	if s.run == nil || s.run.isRetired() {
		return 0
	}
	return s.run.id
}

// IsCurrent reports whether the next operation would go to this same run, so that its earlier answers still hold.
func (s *Server) IsCurrent(ctx context.Context) bool {
	if s.run == nil || s.target.config != s.project.Config() {
		return false
	}
	if !s.runIsGood(ctx) {
		s.run.stop(true)
		return false
	}
	return true
}

// Notices returns what the user should know of the server's last answer on the disk.
func (s *Server) Notices() []string {
	switch {
	case s.run == nil:
		return nil
	case len(s.run.missing.Names) == 0:
		return slices.Clone(s.run.notices)
	}
	return append([]string{s.project.Notice(s.target, s.run.missing)}, s.run.notices...)
}

// NeedsCopy reports whether a view can be shown only to a second server, on a private copy.
func (s *Server) NeedsCopy(view workspace.View) bool {
	_, ok := s.project.overlays(s.target, view)
	return !ok && !s.target.Server.Standalone
}

// Diagnose gets a verdict on a view.
func (s *Server) Diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (verdict sdk.Verdict, err error) {
	if s.NeedsCopy(view) {
		return s.DiagnoseCopy(ctx, view, req)
	}
	err = s.operate(ctx, func(ctx context.Context, r *run) error {
		s.setLoading(!r.diagnosed)
		session, err := r.session(ctx, view, !r.target.Server.Standalone)
		if err != nil {
			return err
		}
		verdict, err = r.driver.Diagnose(ctx, session, req)
		complaints := complaintsIn(verdict, err)
		if r.site.grantMissed(complaints) {
			return errGranted
		}
		hidden := r.site.explainHidden(complaints)
		if err != nil && len(hidden) > 0 {
			return fmt.Errorf("%w; %s", err, hidden[0])
		} else if err != nil {
			return err
		}
		r.diagnosed = true
		r.answered(view, verdict.Missing)
		if len(view) == 0 {
			r.notices = slices.Concat(verdict.Notices, hidden, s.project.unreadNotices(r.target.Language))
		}
		return nil
	})
	return s.withUncovered(ctx, view, req, verdict), err
}

// withUncovered adds the files that use a changed name, and that no server checks.
func (s *Server) withUncovered(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest, verdict sdk.Verdict) sdk.Verdict {
	if req.Purpose == sdk.ForEdits {
		verdict.Files = append(verdict.Files, s.project.behindLinks(s.target.Language, view, req.Edits, verdict.Names)...)
		verdict.Files = append(verdict.Files, s.project.uncovered(ctx, s.target.Language, view, verdict.Names)...)
	}
	return verdict
}

// DiagnoseCopy gets a verdict from a second server, on a private copy that shows the view.
func (s *Server) DiagnoseCopy(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (verdict sdk.Verdict, err error) {
	err = s.operate(ctx, func(ctx context.Context, r *run) error {
		s.setLoading(true)
		verdict, err = r.diagnoseOnCopy(ctx, view, req)
		return err
	})
	return s.withUncovered(ctx, view, req, verdict), err
}

// operate runs an operation on a good run. If the server won't start, it tries the next candidate.
func (s *Server) operate(ctx context.Context, op func(context.Context, *run) error) error {
	defer s.setLoading(false)
	if err := s.ensureRun(ctx); err != nil {
		return err
	}
	failure := s.attempt(ctx, op)
	for attempt := 1; attempt < mostAttempts && ctx.Err() == nil && s.mustRestart(failure, attempt); attempt++ {
		s.run.stop(false)
		if err := s.ensureRun(ctx); err != nil {
			return err
		}
		failure = s.attempt(ctx, op)
	}
	if _, neverStarted := errors.AsType[startError](failure); !neverStarted || !s.project.distrust(s.target.Language) {
		return failure
	}
	s.setLoading(true)
	next, err := s.project.Find(ctx, s.target.Language, s.target.path)
	if err != nil {
		return err
	}
	if next.identity == s.target.identity {
		return failure
	}
	s.target = next
	return s.operate(ctx, op)
}

// Each attempt may find more sources outside the project, which only a new sandbox can show.
const mostAttempts = 8

var errGranted = errors.New("the build names more and more files outside the project; add their folder to the setting sandboxRead")

// mustRestart reports whether an operation's answer is void, because of what its server could or could not read.
func (s *Server) mustRestart(failure error, attempt int) bool {
	driverAsked := errors.Is(failure, sdk.ErrRestart) && attempt == 1
	return driverAsked || errors.Is(failure, errGranted) || s.run.lacksGrant() || s.run.seesCredential()
}

// attempt runs an operation on the present run, and stops a server that died or got stuck in it.
func (s *Server) attempt(ctx context.Context, op func(context.Context, *run) error) error {
	r, name := s.run, s.target.Server.Name
	watched, stopWatching := r.watch(ctx)
	err := op(watched, r)
	stuck := stopWatching()

	process := r.running()
	_, neverStarted := errors.AsType[startError](err)
	switch {
	case err == nil:
		return nil
	case r.isRetired():
		return errStopped
	case stuck > 0:
		r.stop(false)
		return fault.New(fault.Unavailable, "%s gave no answer within %s; the next call restarts it", name, stuck)
	case neverStarted:
		s.crashed(err)
		return err
	case process != nil && process.dead():
		err = fmt.Errorf("%s stopped: %w", name, process.cause(err))
		s.crashed(err)
		return fault.New(fault.Unavailable, "%w; the next call restarts it", err)
	}
	return err
}

func (s *Server) crashed(cause error) {
	s.crashes.add(s.run.target, cause)
	s.run.stop(false)
}

// ensureRun keeps the present run if it is still good, and else begins another.
func (s *Server) ensureRun(ctx context.Context) error {
	if err := s.followSettings(ctx); err != nil {
		return err
	}
	if s.run != nil && s.runIsGood(ctx) {
		s.run.trim()
		return nil
	}
	if s.run != nil {
		s.run.stop(true)
	}
	if err := s.crashes.backoff(s.target); err != nil {
		return err
	}
	s.setLoading(true)
	r, err := s.newRun(ctx)
	if err != nil {
		return err
	}
	s.run, s.newCall = r, false
	return nil
}

// followSettings keeps queued work from starting a server under settings that have been replaced.
func (s *Server) followSettings(ctx context.Context) error {
	config := s.project.Config()
	if s.target.config == config {
		return nil
	}
	languages := config.Catalog().Languages
	i := slices.IndexFunc(languages, func(l *drivers.Language) bool { return l.ID == s.target.Language.ID })
	if i < 0 {
		return fmt.Errorf("the settings no longer have a %s server", s.target.Language.ID)
	}
	t, err := s.project.Find(ctx, languages[i], s.target.path)
	if err == nil {
		s.target = t
	}
	return err
}

func (s *Server) runIsGood(ctx context.Context) bool {
	r := s.run
	if r.isRetired() || r.target.identity != s.target.identity || !r.driver.Alive() || r.cacheMissing() {
		return false
	}
	if process := r.running(); process != nil && process.dead() {
		s.crashed(fmt.Errorf("%s stopped: %w", process.name, process.cause(lsp.ErrClosed)))
		return false
	}
	recheck := s.newCall
	s.newCall = false
	if recheck {
		r.site.grants.Name(s.project.Links()...)
		r.site.grants.Refresh()
	}
	if r.lacksGrant() || r.seesCredential() {
		return false
	}
	if !recheck || len(r.missing.Names) == 0 {
		return true
	}
	now, err := s.project.Dependencies(ctx, s.target)
	fetched := func(name string) bool { return !slices.Contains(now.Missing.Names, name) }
	return err != nil || !slices.ContainsFunc(r.missing.Names, fetched)
}
