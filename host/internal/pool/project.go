package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/access"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Project is an open workspace and its servers.
type Project struct {
	*workspace.Index
	pool *Pool

	life   context.Context // ends when the project is dropped
	end    context.CancelFunc
	owners sync.WaitGroup

	// Guarded by the pool's lock.
	users int
	used  time.Time

	lasting sync.Map // the commands that outlast their operations

	mu        sync.Mutex
	languages map[string]*discoveries
	census    census
	grants    map[Key]*access.Grants
	unread    map[unreadFile]refusal
}

// discoveries are those of one language, by folder, since its markers last changed.
type discoveries struct {
	mu       sync.Mutex // held while discovering, so that callers share one
	markers  *workspace.Feed
	byFolder map[string]*Target
	verify   bool // a server failed to start, so prove each candidate
}

func newProject(p *Pool, root workspace.Root, rules workspace.Rules) *Project {
	life, end := context.WithCancel(context.Background())
	return &Project{
		Index: workspace.NewIndex(root, rules), pool: p, life: life, end: end,
		languages: map[string]*discoveries{}, grants: map[Key]*access.Grants{}, unread: map[unreadFile]refusal{},
	}
}

// Go runs the owner of a server. Its context ends when the project is dropped, and the drop waits for it.
func (p *Project) Go(own func(context.Context)) {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	if p.life.Err() != nil {
		go own(p.life) // only to turn its callers away
		return
	}
	p.owners.Go(func() { own(p.life) })
}

// Release undoes [Pool.Open].
func (p *Project) Release() {
	p.pool.mu.Lock()
	defer p.pool.mu.Unlock()
	p.users--
	p.used = time.Now()
}

// Config returns the pool's current configuration.
func (p *Project) Config() *Config { return p.pool.Config() }

func (p *Project) reconfigure(c *Config) {
	p.SetRules(c.Catalog().Rules())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.census = census{}
	clear(p.grants)
	for id, d := range p.languages {
		d.markers.Close()
		delete(p.languages, id)
	}
}

// A Target is a server that can be used for some files.
type Target struct {
	Language   *drivers.Language
	Root       string
	Server     sdk.Server
	Configured bool     // as in [sdk.Discovery]
	Ignore     []string // the codes of diagnostics that the user does not want

	path     string // the file that it was discovered for
	config   *Config
	stamps   []string // of Server.Watch and Server.Markers
	identity text.Hash
}

// A Key tells apart the servers of a project.
type Key struct{ Language, Root string }

// Key returns that of the target's server.
func (t *Target) Key() Key { return Key{t.Language.ID, t.Root} }

// Same reports whether two targets are served by one server.
func (t *Target) Same(other *Target) bool { return t.Key() == other.Key() }

func stamps(paths ...[]string) []string {
	var list []string
	for _, path := range slices.Concat(paths...) {
		list = append(list, workspace.Stamp(path))
	}
	return list
}

func (p *Project) discoveries(l *drivers.Language) *discoveries {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.languages[l.ID] == nil {
		p.languages[l.ID] = &discoveries{markers: p.Follow(l.AffectsDiscovery), byFolder: map[string]*Target{}}
	}
	return p.languages[l.ID]
}

// Find returns the server for a file, as of the last refresh. The error is a
// [Skip] if none is installed and allowed.
func (p *Project) Find(ctx context.Context, l *drivers.Language, path string) (*Target, error) {
	config := p.Config()
	if err := config.Forbids(l); err != nil {
		return nil, err
	}
	known := p.discoveries(l)
	known.mu.Lock()
	defer known.mu.Unlock()
	if len(known.markers.Take()) > 0 {
		clear(known.byFolder)
	}
	if t := known.byFolder[filepath.Dir(path)]; t != nil && t.config == config && slices.Equal(t.stamps, stamps(t.Server.Watch, t.Server.Markers)) {
		return t, nil
	}
	d, err := p.Discover(ctx, l, path, known.verify)
	if err != nil {
		return nil, err
	}
	t, err := p.Target(l, path, d)
	if err == nil {
		// Older answers for this root must not take turns with this one at restarting the server.
		maps.DeleteFunc(known.byFolder, func(_ string, old *Target) bool { return old.Same(t) && old.identity != t.identity })
		known.byFolder[filepath.Dir(path)] = t
	}
	return t, err
}

// LanguageFor returns the one that answers queries about a file: the first of its own that has a server, or else the first; or nil.
func (p *Project) LanguageFor(ctx context.Context, path string) *drivers.Language {
	catalog := p.Config().Catalog()
	first := catalog.Source(path, false)
	for _, l := range catalog.Languages {
		if l == first || !l.Beside || !l.IsSource(path) {
			continue
		}
		if _, err := p.Find(ctx, first, path); err != nil && errors.As(err, new(*Skip)) {
			return l
		}
	}
	return first
}

// distrust makes later discoveries prove their servers, and reports whether that is news.
func (p *Project) distrust(l *drivers.Language) bool {
	known := p.discoveries(l)
	known.mu.Lock()
	defer known.mu.Unlock()
	clear(known.byFolder)
	news := !known.verify
	known.verify = true
	return news
}

// Target turns a discovery into a target, or into the reason why there is none.
func (p *Project) Target(l *drivers.Language, path string, d sdk.Discovery) (*Target, error) {
	switch {
	case d.Server == nil && d.Broken != "":
		for _, place := range d.Searched { // the agent is shown no path from outside
			d.Broken = strings.ReplaceAll(d.Broken, place, filepath.Base(place))
		}
		return nil, fmt.Errorf("the %s server is broken: %s; %s", l.ID, d.Broken, cmp.Or(d.Fix, l.InstallHint, "see houston-lsp doctor"))
	case d.Server == nil:
		return nil, &Skip{fmt.Sprintf("no %s server is installed; %s", l.ID, cmp.Or(l.InstallHint, "see houston-lsp doctor"))}
	case len(d.Server.Command) == 0 || l.Checker && !d.Server.Standalone:
		return nil, fmt.Errorf("the %s driver described a server that can't be run", l.ID)
	}
	t := &Target{Language: l, Root: filepath.Clean(d.Root), Server: *d.Server, path: path, config: p.Config(), stamps: stamps(d.Server.Watch, d.Server.Markers)}
	if !workspace.Within(string(p.Root), t.Root) {
		t.Root = string(p.Root)
	}
	t.Server.Name = cmp.Or(t.Server.Name, filepath.Base(t.Server.Command[0]))
	chosen := t.config.Language(string(p.Root), l.ID)
	t.Ignore, t.Configured = chosen.Ignore, d.Configured
	launch := t.Server
	launch.Version = ""
	watched := t.stamps[:len(launch.Watch)]
	description, err := json.Marshal([]any{launch, watched, l.Driver.Path, chosen, t.config.SandboxRead(string(p.Root))})
	if err != nil {
		return nil, fmt.Errorf("the %s driver gave options that are not JSON: %w", l.ID, err)
	}
	t.identity = text.Sum(string(description))
	return t, nil
}

// Discover asks a driver for a file's server, and remembers nothing.
func (p *Project) Discover(ctx context.Context, l *drivers.Language, path string, verify bool) (sdk.Discovery, error) {
	at := p.newSite(l, p.grantsAt(l, ""))
	defer at.close()
	return p.discoverAt(ctx, at, nil, path, verify)
}

// Installed reports whether a file has a server. Drivers list the project to find a
// root, which does not matter here, so it first tries without that walk.
func (p *Project) Installed(ctx context.Context, l *drivers.Language, path string) bool {
	at := p.newSite(l, p.grantsAt(l, ""))
	defer at.close()
	found := func() bool {
		d, err := p.discoverAt(ctx, at, nil, path, false)
		return err == nil && d.Server != nil
	}
	at.unlisted = true
	if found() {
		return true
	}
	at.unlisted = false
	return found()
}

func (p *Project) discoverAt(ctx context.Context, at *site, view workspace.View, path string, verify bool) (sdk.Discovery, error) {
	l, limit := at.language, at.config.CheckTimeout
	if verify {
		limit = at.config.StartTimeout
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("the %s driver found no server within %s; try again", l.ID, limit))
	defer cancel()
	driver, err := l.Driver.Hold(ctx)
	if err != nil {
		return sdk.Discovery{}, err
	}
	defer l.Driver.Release()
	at.grants.Refresh()
	if verify {
		at.grants.Name(p.Links()...) // a probe may run the project's own server
	}
	for attempt := 1; ; attempt++ {
		d, err := driver.Discover(ctx, at.session("", sdk.Server{}, view), sdk.DiscoverRequest{Path: path, Verify: verify, Entry: l.Entry})
		if d.Server != nil && err == nil || attempt == mostAttempts || !at.grantMissed(complaintsIn(sdk.Verdict{Notices: []string{d.Broken}}, err)) {
			return d, err
		}
	}
}
