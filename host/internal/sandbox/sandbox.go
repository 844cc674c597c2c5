// Package sandbox runs programs under one policy, on whichever backend a probe
// shows to work, and makes sure that they die with the host. It is the only
// package that starts a project's code. It knows nothing of what it runs.
package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// A Policy says what a program may touch. It never has a network.
type Policy struct {
	Read  []string `json:"read"`  // nothing else is readable
	Write []string `json:"write"` // nothing else is writable
	Hide  []string `json:"hide"`  // unreadable, though they may lie in what is readable
	Blank []string `json:"blank"` // files in the project that should appear empty
}

// A Command is a program to run.
type Command struct {
	Args   []string
	Dir    string
	Env    map[string]string // added to the allow-list
	Policy Policy
	Temp   string // a folder that is removed when the program ends

	Aliases []string // more links that lead to what the policy allows

	LowPriority bool
	Loopback    bool // see [Sandbox.HasLoopback]
}

// A Wrapper turns a command line into one that runs it under a policy.
type Wrapper func(args []string, policy Policy) ([]string, error)

// PolicyVariable holds the policy, as JSON, in the environment of a wrapper.
const PolicyVariable = "HOUSTON_LSP_POLICY"

// A backend rewrites a launch so that it runs under the policy.
type backend struct {
	name string
	wrap func(l *launch, p Policy) error
}

// Config says which backends there are to choose from.
type Config struct {
	Supervisor string                            // the path of houston-lsp, or "" if it was not found
	Wrapper    Wrapper                           // the embedder's own, in place of the built-in ones
	LookPath   func(name string) (string, error) // finds a backend's program
	Scratch    string                            // a folder with a short path, for the probe's files
	State      string                            // a hidden folder for lasting files
}

// A Sandbox starts programs.
type Sandbox struct {
	Backend  string // "" if programs run as they are
	Confines bool
	Untried  bool     // the probe could not run, so nothing is known of the backends
	Faults   []string // why each backend before this one failed, and what this one lets through
	Fix      string

	supervisor string
	wrap       func(l *launch, p Policy) error
}

// Detect returns the first backend that confines a probe. Where none does, it
// returns a sandbox that still supervises, for users who accept that.
func Detect(ctx context.Context, c Config) *Sandbox {
	if c.Supervisor == "" {
		return &Sandbox{
			Untried: true,
			Faults:  []string{"the houston-lsp program, which supervises sandboxes, is not in a plugin folder"},
			Fix:     "add the folder that holds houston-lsp and its drivers to pluginDirs",
		}
	}
	candidates, fix := backends(c)
	fallback := &Sandbox{supervisor: c.Supervisor, Fix: fix}
	if len(candidates) == 0 {
		fallback.Faults = []string{"this system has no built-in sandbox"}
	}
	for _, b := range candidates {
		s := &Sandbox{Backend: b.name, supervisor: c.Supervisor, wrap: b.wrap, Faults: fallback.Faults}
		leaks, err := s.probe(ctx, c.Scratch)
		if errors.Is(err, context.DeadlineExceeded) { // a system may vet a new program at its first run
			leaks, err = s.probe(ctx, c.Scratch)
		}
		if _, ours := errors.AsType[setupError](err); ours {
			return &Sandbox{Untried: true, Faults: []string{err.Error()}, Fix: "run houston-lsp outside any other sandbox, or set XDG_RUNTIME_DIR", supervisor: c.Supervisor}
		}
		if err != nil {
			fallback.Faults = append(fallback.Faults, fmt.Sprintf("%s: %v", b.name, err))
			continue
		}
		// An embedder's shell sandbox may not hide files or sockets. That is its choice.
		s.Confines = len(leaks) == 0 || c.Wrapper != nil && !slices.Contains(leaks, leakNetwork) && !slices.Contains(leaks, leakWrite)
		if len(leaks) > 0 {
			s.Faults = append(s.Faults, fmt.Sprintf("%s lets a program %s", b.name, strings.Join(leaks, ", ")))
			s.Fix = fix
		}
		if s.Confines {
			return s
		}
		fallback = s
	}
	return fallback
}

// BlanksFiles reports whether the backend may honour [Policy.Blank].
func (s *Sandbox) BlanksFiles() bool { return s.Backend != "" && s.Backend != "landlock" }

// HasLoopback reports whether a program can be given a network of its own, in which it reaches only itself.
func (s *Sandbox) HasLoopback() bool { return s.Backend == "bubblewrap" || s.Backend == "" }

// backends returns the candidates in order, and what to do if none confines.
func backends(c Config) ([]backend, string) {
	switch {
	case c.Wrapper != nil:
		return []backend{embedded(c.Wrapper)}, "make the sandbox command run, and deny all that its policy does not allow"
	case runtime.GOOS == "linux":
		if _, err := c.LookPath("bwrap"); err == nil {
			return linuxBackends(c), "allow unprivileged user namespaces for bubblewrap, or use Linux 6.2 or later with Landlock on"
		}
		return linuxBackends(c), "install bubblewrap (apt install bubblewrap), or use Linux 6.2 or later with Landlock on"
	case runtime.GOOS == "darwin":
		return []backend{seatbelt()}, "run houston-lsp outside any other sandbox, or set sandboxCommand"
	}
	return nil, "set sandboxCommand to a sandbox of your own"
}

func embedded(wrapper Wrapper) backend {
	return backend{"embedder", func(l *launch, p Policy) (err error) {
		p.Read = append(p.Read, l.readableLinks(p)...)
		for _, list := range []*[]string{&p.Read, &p.Write, &p.Hide, &p.Blank} {
			*list = append([]string{}, *list...) // never null
		}
		l.setPolicy(p)
		if l.Args, err = wrapper(l.Args, p); err == nil && len(l.Args) == 0 {
			err = errors.New("the sandbox returned an empty command")
		}
		return err
	}}
}

// A launch is what the supervisor starts.
type launch struct {
	Args   []string
	Dir    string
	Env    []string
	Temp   string
	Filter []byte // if set, readable on descriptor 3

	LowPriority bool

	loopback bool
	links    map[string]string // those that lead to what is readable, and lie outside it
}

// readableLinks returns the links that are other names for what a policy allows, such as /bin.
func (l *launch) readableLinks(p Policy) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.links)), func(link string) bool {
		target, err := filepath.EvalSymlinks(link)
		return err != nil || !withinAny(p.Read, target)
	})
}

func (l *launch) setPolicy(p Policy) {
	data, _ := json.Marshal(p)
	l.Env = append(l.Env, PolicyVariable+"="+string(data))
}

var allowedVariables = []string{
	"LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME",
	"SYSTEMROOT", "WINDIR", "COMSPEC", "PATHEXT", "SDKROOT", "DEVELOPER_DIR",
}

func (s *Sandbox) plan(c Command) (*launch, error) {
	l := &launch{Args: c.Args, Dir: c.Dir, Temp: c.Temp, LowPriority: c.LowPriority, loopback: c.Loopback}
	env := map[string]string{}
	for _, name := range allowedVariables {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	env["PATH"] = userdir.SearchPath()
	maps.Copy(env, c.Env)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		l.Env = append(l.Env, name+"="+env[name])
	}
	if s.wrap == nil {
		return l, nil
	}
	p := Policy{Read: existing(c.Policy.Read), Write: existing(c.Policy.Write), Hide: existing(c.Policy.Hide), Blank: existing(c.Policy.Blank)}
	l.links = map[string]string{}
	for _, path := range slices.Concat(c.Policy.Read, c.Policy.Write, c.Aliases) {
		LinksOn(path, l.links)
	}
	maps.DeleteFunc(l.links, func(link, _ string) bool { return withinAny(p.Read, link) || withinAny(p.Write, link) })
	return l, s.wrap(l, p)
}

// The hidden commands of houston-lsp.
const (
	superviseCommand = "__supervise"
	confineCommand   = "__confine"
	probeCommand     = "__probe"
)

// RunHidden runs a hidden command and exits, if the arguments name one.
func RunHidden(args []string) {
	if len(args) == 0 {
		return
	}
	var err error
	switch args[0] {
	case superviseCommand:
		err = supervise()
	case confineCommand:
		err = confine(args[1:])
	case probeCommand:
		err = attempt(args[1:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(127)
	}
	syscall.Exit(0) // os.Exit would linger for a second under the race detector
}
