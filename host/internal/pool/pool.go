// Package pool starts, restarts and stops servers: one for each language
// and root of a project. It makes sure that a server has been told the truth
// before it is asked anything, and has no opinion on the answers.
package pool

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const sweepInterval = 500 * time.Millisecond

var errClosed = fault.New(fault.Cancelled, "houston-lsp is shutting down")

// Options are those of a pool that never change.
type Options struct {
	Log     hclog.Logger
	Root    workspace.Root  // whose folders on PATH are not trusted with the sandbox
	Wrapper sandbox.Wrapper // the embedder's sandbox, or nil
}

// A Pool holds the servers of any number of projects.
type Pool struct {
	options  Options
	registry drivers.Registry
	quit     chan struct{}
	chores   sync.WaitGroup
	pruning  sync.Once
	weighed  time.Time // when the servers' memory was last added up; for the sweep alone

	configuring sync.Mutex

	mu       sync.Mutex // also guards the fields of projects, servers and runs that say so; taken last
	config   *Config
	projects map[workspace.Root]*Project
	runs     map[uint64]*run
	lastRun  uint64
	freed    chan struct{} // closed and replaced when a server may have become idle or stopped
}

// A Config is one version of the settings, and what follows from it. Its parts
// are found on first use.
type Config struct {
	*settings.Settings
	Catalog func() *drivers.Catalog
	Sandbox func() *sandbox.Sandbox
}

// New returns a pool. It starts no process.
func New(options Options, s *settings.Settings) *Pool {
	p := &Pool{
		options: options, registry: drivers.Registry{Log: options.Log}, quit: make(chan struct{}),
		projects: map[workspace.Root]*Project{}, runs: map[uint64]*run{}, freed: make(chan struct{}),
	}
	p.config = p.configure(s, false)
	p.chores.Go(p.sweepUntilClosed)
	return p
}

func (p *Pool) configure(s *settings.Settings, fresh bool) *Config {
	c := &Config{Settings: s}
	c.Catalog = sync.OnceValue(func() *drivers.Catalog { return p.registry.Catalog(s, fresh) })
	c.Sandbox = sync.OnceValue(func() *sandbox.Sandbox {
		config := sandbox.Config{Supervisor: drivers.Supervisor(s), Wrapper: p.options.Wrapper, LookPath: p.options.Root.LookPath, Scratch: userdir.Scratch()}
		config.State, _ = userdir.Memory() // the backend that needs it says so
		if config.Wrapper == nil && len(s.SandboxCommand) > 0 {
			config.Wrapper = func(args []string, _ sandbox.Policy) ([]string, error) {
				return slices.Concat(s.SandboxCommand, args), nil
			}
		}
		return sandbox.Detect(context.Background(), config)
	})
	return c
}

// Config returns the current configuration.
func (p *Pool) Config() *Config {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.config
}

// Configure applies settings, looks for drivers and a sandbox anew, and stops
// the servers that would not be started in the same way now.
func (p *Pool) Configure(s *settings.Settings) {
	p.configuring.Lock()
	defer p.configuring.Unlock()
	p.adopt(p.configure(s, false))
}

// Reexamine is Configure with the same settings, and trusts nothing that drivers said before.
func (p *Pool) Reexamine() {
	p.configuring.Lock()
	defer p.configuring.Unlock()
	p.adopt(p.configure(p.Config().Settings, true))
}

func (p *Pool) adopt(c *Config) {
	p.mu.Lock()
	p.config = c
	projects, runs := slices.Collect(maps.Values(p.projects)), slices.Collect(maps.Values(p.runs))
	p.mu.Unlock()
	for _, project := range projects {
		project.reconfigure(c)
	}
	for _, r := range runs {
		old := r.target
		kept := slices.ContainsFunc(c.Catalog().Languages, func(l *drivers.Language) bool {
			return l.ID == old.Language.ID && l.Driver == old.Language.Driver && reflect.DeepEqual(l.Entry, old.Language.Entry)
		})
		if !kept || c.Forbids(old.Language) != nil || c.confinement() != old.config.confinement() {
			r.stop(true)
		}
	}
}

func (c *Config) confinement() string { return fmt.Sprint(c.Sandbox().Backend, c.SandboxCommand) }

// A Skip says why nothing is installed and allowed for a file. It is not a failure.
type Skip struct{ Reason string }

func (s *Skip) Error() string { return s.Reason }

// Forbids returns why a language's programs may not run, or nil.
func (c *Config) Forbids(l *drivers.Language) error {
	if reason := c.Off(); reason != "" && !l.Checker {
		return &Skip{reason}
	}
	box := c.Sandbox()
	if box.Confines || c.Enabled == settings.Always {
		return nil
	}
	if box.Untried {
		return fmt.Errorf("no sandbox could be tried: %s; %s", strings.Join(box.Faults, "; "), box.Fix)
	}
	return &Skip{fmt.Sprintf(`no sandbox works here (%s); %s, or set lspEnabled to "always" to run servers unconfined`,
		strings.Join(box.Faults, "; "), box.Fix)}
}

// Open returns a project, which stays until the caller releases it and it falls idle.
func (p *Pool) Open(root workspace.Root) (*Project, error) {
	config := p.Config()
	rules := config.Catalog().Rules()
	for {
		p.mu.Lock()
		if p.projects == nil {
			p.mu.Unlock()
			return nil, errClosed
		}
		project, known := p.projects[root]
		if !known {
			project = newProject(p, root, rules)
			p.projects[root] = project
		}
		project.users++
		p.mu.Unlock()
		if !known || !project.Detached() {
			return project, nil
		}
		project.Release()
		p.drop(project)
	}
}

func (p *Pool) drop(project *Project) {
	p.mu.Lock()
	if p.projects[project.Root] == project {
		delete(p.projects, project.Root)
	}
	project.end()
	p.mu.Unlock()
	project.owners.Wait()

	p.mu.Lock()
	var runs []*run
	for _, r := range p.runs {
		if r.project == project {
			runs = append(runs, r)
		}
	}
	p.mu.Unlock()
	var stops sync.WaitGroup
	for _, r := range runs {
		stops.Go(func() { r.stop(true) })
	}
	stops.Wait()
	project.Close()
}

// Stop ends the servers and checks of a project, and what they were doing.
func (p *Pool) Stop(root workspace.Root) {
	p.mu.Lock()
	project := p.projects[root]
	p.mu.Unlock()
	if project != nil {
		p.drop(project)
	}
}

// Close stops every server and driver.
func (p *Pool) Close() {
	p.mu.Lock()
	projects := p.projects
	p.projects = nil
	p.mu.Unlock()
	if projects == nil {
		return
	}
	close(p.quit)
	for _, project := range projects {
		p.chores.Go(func() { p.drop(project) })
	}
	p.chores.Wait()
	p.registry.StopUnused(0)
}

func (p *Pool) sweepUntilClosed() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.quit:
			return
		case <-ticker.C:
			p.sweep()
		}
	}
}

// sweep ends what has fallen idle, and the projects whose folders are gone.
func (p *Pool) sweep() {
	p.mu.Lock()
	idle := p.config.IdleTimeout
	var runs []*run
	for _, r := range p.runs {
		if !r.server.busy && time.Since(r.server.used) >= idle {
			runs = append(runs, r.retire())
		}
	}
	projects := slices.Collect(maps.Values(p.projects))
	for _, project := range projects {
		if project.users == 0 && time.Since(project.used) >= idle {
			project.end()
			delete(p.projects, project.Root)
		}
	}
	p.mu.Unlock()

	for _, r := range append(runs, p.overBudget()...) {
		r.stop(true)
	}
	for _, project := range projects {
		if project.Detached() || project.life.Err() != nil {
			p.drop(project)
			removeIfOrphaned(privateDir(project.Root))
		}
	}
	p.registry.StopUnused(sweepInterval)
}

// admit waits until a run may start its server without passing maxServers,
// stopping the one that has been idle longest if need be.
func (p *Pool) admit(ctx context.Context, r *run) error {
	for {
		p.mu.Lock()
		var idlest *run
		serving := 0
		for _, other := range p.runs {
			if !other.admitted {
				continue
			}
			serving++
			if !other.server.busy && !other.retired && (idlest == nil || other.server.used.Before(idlest.server.used)) {
				idlest = other
			}
		}
		freed, limit := p.freed, p.config.MaxServers
		r.admitted = serving < limit
		if !r.admitted && idlest != nil {
			idlest.retire()
		}
		p.mu.Unlock()

		if serving < limit {
			return nil
		} else if idlest != nil {
			idlest.stop(true)
			continue
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return fmt.Errorf("all %d servers were busy; try again, or raise maxServers", limit)
		}
	}
}

// signalFreed needs the lock.
func (p *Pool) signalFreed() {
	close(p.freed)
	p.freed = make(chan struct{})
}

// A Running server is a row of the status command.
type Running struct {
	Project  workspace.Root
	Language string
	Name     string
	Root     string
	Loading  bool
	Busy     bool
	Owed     int // files that wait for a verdict
	Idle     time.Duration
}

// Running lists the servers, and the commands that stand in for one while they are at work.
func (p *Pool) Running() []Running {
	p.mu.Lock()
	defer p.mu.Unlock()
	var list []Running
	for _, id := range slices.Sorted(maps.Keys(p.runs)) {
		r := p.runs[id]
		row := Running{
			Project: r.project.Root, Language: r.target.Language.ID, Name: r.target.Server.Name, Root: r.target.Root,
			Loading: r.server.loading, Busy: r.server.busy, Owed: r.server.pending,
		}
		if !row.Busy {
			row.Idle = time.Since(r.server.used)
		}
		if r.admitted || row.Loading || row.Owed > 0 {
			list = append(list, row)
		}
	}
	return list
}

// Uncovered says that no language claims a file, and why that may be.
func (c *Config) Uncovered(rel string) string {
	reason := "no server covers " + rel
	if blind := c.Catalog().Blind(); blind != "" {
		return reason + ", because " + blind
	}
	for _, d := range c.Catalog().Drivers {
		if d.Failure != "" {
			reason += "; " + d.Failure
		}
	}
	return reason
}
