// Package host gives a coding agent what an editor gives a person: after each
// edit, the errors that the edit introduced; type-aware navigation; and a safe
// rename. It runs the user's own language servers in a sandbox, through one
// driver program for each language.
//
// A [Host] has the methods of `houston-lsp serve`, and its types marshal to the
// JSON of that protocol. It needs the houston-lsp program and the drivers in a
// plugin folder; see [Options].
//
// Paths in requests are absolute or relative to the project's root. Paths in
// results are relative to it, with forward slashes. Lines and columns count
// from 1, columns in UTF-16 units.
//
// This package and those below it know no language, and never import a driver.
package host

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host/internal/conversation"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Options configure a [Host]. The zero value serves the current project with the user's settings.
type Options struct {
	// Root is the project of requests that name none. It defaults to the git work
	// tree around the current folder, or else that folder.
	Root string

	// Settings is the JSON of the settings. If it is nil they are read from
	// SettingsFile, which defaults to the user's own. Relative pluginDirs start at
	// that file's folder.
	//
	// Unless houston-lsp and its drivers lie beside the running program or in the
	// user's plugin folder, pluginDirs must name their folder.
	Settings     []byte
	SettingsFile string

	// Sandbox, if set, takes the place of the built-in ones.
	Sandbox Sandbox

	// SessionDir, if set, is a folder in which named sessions keep what they have
	// introduced, so that [Host.Outstanding] works across processes.
	SessionDir string

	// ReadOnly makes a host that never writes to a project: Apply and Revert fail.
	ReadOnly bool

	Logger hclog.Logger // defaults to none
}

// A Sandbox confines the servers and commands that a host runs. A probe decides
// whether it really does.
type Sandbox interface {
	// Wrap returns a command line that runs args under the policy, with its
	// standard streams, folder and environment passed through.
	Wrap(args []string, policy Policy) ([]string, error)
}

// A Policy says what a sandboxed program may touch. It must have no network.
type Policy struct {
	Read  []string `json:"read"`  // must be readable, and nothing else should be; it has the system's folders too
	Write []string `json:"write"` // must be writable, and nothing else may be
	Hide  []string `json:"hide"`  // files and folders that should be unreadable
	Blank []string `json:"blank"` // the project's credential files, which should appear empty
}

// A Scope says which project and conversation a request belongs to.
type Scope struct {
	Root    string `json:"root,omitempty"`    // defaults to [Options.Root]
	Session string `json:"session,omitempty"` // any name; the empty one is a session too

	// Roots are more project folders. An absolute path in one of them is served there, and comes back absolute.
	Roots []string `json:"roots,omitempty"`
}

// An Error is the type of every error that this package returns.
type Error struct {
	// Kind is stable, and is the data.kind of the protocol: "invalid_params",
	// "invalid_settings", "invalid_root", "outside_project", "not_a_file",
	// "not_found", "binary_file", "too_large", "git", "stale", "refused",
	// "write_failed", "cancelled" or "internal". More may be added.
	Kind    string
	Message string // the cause, and what to do

	cause error
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the underlying error, such as [context.Canceled].
func (e *Error) Unwrap() error { return e.cause }

func public(err error) error {
	if _, ok := errors.AsType[*Error](err); ok || err == nil {
		return err
	}
	return &Error{string(fault.KindOf(err)), text.Cut(text.Printable(err.Error()), 2000), err}
}

// A Host serves any number of projects and sessions. Its methods may be called concurrently.
type Host struct {
	root          workspace.Root
	readOnly      bool
	log           hclog.Logger
	pool          *pool.Pool
	queues        queue.Queues
	checks        projectcheck.Runner
	navigator     *navigate.Navigator
	conversations *conversation.Service

	life  context.Context // ends at Close
	end   context.CancelFunc
	mu    sync.Mutex     // orders the start of a call against Close
	calls sync.WaitGroup // and the work that they leave behind
}

// New returns a host. It starts no process until one is needed.
func New(options Options) (*Host, error) {
	root, err := workspace.NewRoot(options.Root)
	if err != nil {
		return nil, public(err)
	}
	var s *settings.Settings
	if options.Settings != nil {
		dir := ""
		if options.SettingsFile != "" {
			dir, _ = filepath.Abs(filepath.Dir(options.SettingsFile))
		}
		s, err = settings.Parse(options.Settings, dir)
	} else {
		s, err = settings.Load(options.SettingsFile)
	}
	if err != nil {
		return nil, public(err)
	}
	h := &Host{root: root, readOnly: options.ReadOnly, log: options.Logger}
	if h.log == nil {
		h.log = hclog.NewNullLogger()
	}
	poolOptions := pool.Options{Log: h.log, Root: root}
	if options.Sandbox != nil {
		poolOptions.Wrapper = func(args []string, policy sandbox.Policy) ([]string, error) {
			return options.Sandbox.Wrap(args, Policy(policy))
		}
	}
	h.life, h.end = context.WithCancel(context.Background())
	h.pool = pool.New(poolOptions, s)
	h.conversations = conversation.NewService(h.life, conversation.Options{
		Pool: h.pool, Queues: &h.queues, Checks: &h.checks, Dir: options.SessionDir, Go: h.inBackground,
	})
	h.navigator = navigate.New(&h.queues)
	h.recoverPatch(h.life, root)
	return h, nil
}

// Close cancels the calls in progress, and stops every server and driver.
func (h *Host) Close() error {
	h.mu.Lock()
	h.end()
	h.mu.Unlock()
	h.calls.Wait()
	h.pool.Close()
	return nil
}

// UpdateSettings replaces all the settings, and stops only the servers that
// they affect. After an error, the old settings stand.
func (h *Host) UpdateSettings(ctx context.Context, json []byte) error {
	return h.guard(ctx, func(context.Context) error {
		s, err := settings.Parse(json, "")
		if err == nil {
			h.pool.Configure(s)
		}
		return err
	})
}

func (h *Host) enter() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() != nil {
		return fault.New(fault.Cancelled, "the host is closed")
	}
	h.calls.Add(1)
	return nil
}

// guard runs one call: Close cancels it and waits for it, and a panic ends it alone.
func (h *Host) guard(ctx context.Context, do func(context.Context) error) (err error) {
	if err := h.enter(); err != nil {
		return public(err)
	}
	defer h.calls.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.life, cancel)()
	defer func() {
		if cause := recover(); cause != nil {
			h.log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("houston-lsp has a bug: %v", cause)
		}
		err = public(err)
	}()
	if err := ctx.Err(); err != nil {
		return err
	}
	return do(ctx)
}

// inBackground runs work that outlives its call. Close waits for it, and a panic ends it alone.
func (h *Host) inBackground(work func()) {
	h.calls.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				h.log.Error("panic", "cause", cause, "stack", string(debug.Stack()))
			}
		}()
		work()
	})
}

func (h *Host) rootOf(scope Scope) (workspace.Root, error) {
	if scope.Root == "" {
		return workspace.NewRoot(string(h.root))
	}
	return workspace.NewRoot(scope.Root)
}

// A call is a request's project and session.
type call struct {
	*conversation.Session
	host *Host
}

func in[T any](ctx context.Context, h *Host, scope Scope, do func(context.Context, call) (T, error)) (result T, err error) {
	err = h.guard(ctx, func(ctx context.Context) error {
		root, err := h.rootOf(scope)
		if err != nil {
			return err
		}
		h.recoverPatch(ctx, root)
		session, err := h.conversations.Open(root, scope.Session)
		if err != nil {
			return err
		}
		defer session.Close()
		result, err = do(ctx, call{session, h})
		return err
	})
	return result, err
}

func (h *Host) recoverPatch(ctx context.Context, root workspace.Root) {
	if !h.readOnly {
		patch.Recover(ctx, root, h.log)
	}
}

// convert also turns nil into an empty list, which the protocol promises.
func convert[From, To any](list []From, one func(From) To) []To {
	out := make([]To, len(list))
	for i, item := range list {
		out[i] = one(item)
	}
	return out
}
