// Package drivers finds, launches and talks to driver programs. It is the host's
// adapter to the driver protocol, and no wire type leaves it.
package drivers

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// InstallHint says how to get the drivers.
const InstallHint = "run `go install ./...` in a clone of houston-lsp, or unpack the whole archive, so that the houston-lsp-driver-* programs lie beside houston-lsp"

const (
	prefix = "houston-lsp-driver-"

	// How long a driver that can't describe itself is left alone. It may take seconds to fail.
	failureMemory = time.Minute
)

// A Catalog is every driver that is installed, and who serves each language.
type Catalog struct {
	Languages []*Language // the winners, in order of precedence
	Drivers   []Description
}

// A Description is what one driver said of itself.
type Description struct {
	Path      string
	Stamp     string
	Languages []sdk.Language // if it is broken now, those from when it last worked
	Failure   string
	When      time.Time
}

// Folders returns where drivers are looked for, in order. PATH is never among
// them, since package managers put a project's own programs there.
func Folders(s *settings.Settings) []string {
	dirs := append(slices.Clone(s.PluginDirs), filepath.Join(userdir.Config(), "plugins"))
	if self, err := os.Executable(); err == nil {
		if self, err = filepath.EvalSymlinks(self); err == nil {
			dirs = append(dirs, filepath.Dir(self))
		}
	}
	return dirs
}

// Installed lists the drivers' programs in order, with Path and Stamp set.
func Installed(s *settings.Settings) []Description {
	var found []Description
	seen := map[string]bool{}
	for _, dir := range Folders(s) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if !strings.HasPrefix(entry.Name(), prefix) {
				continue
			}
			path := filepath.Join(dir, entry.Name())
			resolved, _ := filepath.EvalSymlinks(path)
			if info, err := os.Stat(path); err != nil || !info.IsDir() && !seen[resolved] {
				seen[resolved], found = true, append(found, Description{Path: path, Stamp: workspace.Stamp(path)})
			}
		}
	}
	return found
}

// Supervisor returns the path of houston-lsp, found as drivers are, or "".
func Supervisor(s *settings.Settings) string {
	// Ours first, if this is houston-lsp: another copy may be of another version.
	for _, dir := range slices.Backward(Folders(s)) {
		if path, err := exec.LookPath(filepath.Join(dir, "houston-lsp")); err == nil {
			return path
		}
	}
	return ""
}

// A Registry holds one [Driver] for each program, across changes to the settings.
type Registry struct {
	Log hclog.Logger

	mu      sync.Mutex
	drivers map[string]*Driver
}

func (r *Registry) driver(path string) *Driver {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.drivers == nil {
		r.drivers = map[string]*Driver{}
	}
	if r.drivers[path] == nil {
		r.drivers[path] = &Driver{Path: path, log: r.Log.Named(filepath.Base(path))}
	}
	return r.drivers[path]
}

// StopUnused stops the drivers that nobody has held for some time.
func (r *Registry) StopUnused(age time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range r.drivers {
		d.stopUnused(age)
	}
}

// Catalog describes the installed drivers. Unless fresh is set, it starts only
// those that have changed since any host last asked them.
func (r *Registry) Catalog(s *settings.Settings, fresh bool) *Catalog {
	c := &Catalog{Drivers: Installed(s)}
	var wg sync.WaitGroup
	for i := range c.Drivers {
		wg.Go(func() { r.describe(&c.Drivers[i], s.Servers, fresh) })
	}
	wg.Wait()

	for _, fromSettings := range []bool{true, false} {
		for _, d := range c.Drivers {
			for _, language := range d.Languages {
				if language.FromSettings == fromSettings {
					c.add(&Language{Language: language, Driver: r.driver(d.Path)}, s.Servers)
				}
			}
		}
	}
	// An entry has won its ID. Of the others, a driver's own language comes first for its files.
	slices.SortStableFunc(c.Languages, func(a, b *Language) int { return a.rank() - b.rank() })
	for i, l := range c.Languages {
		l.Beside = l.FromSettings && slices.ContainsFunc(c.Languages[:i], l.sharesFilesWith)
	}
	return c
}

func (l *Language) rank() int {
	if l.FromSettings && len(l.Shadows) == 0 {
		return 1
	}
	return 0
}

func (l *Language) sharesFilesWith(other *Language) bool {
	for extension := range l.Extensions {
		if !other.Checker && other.IsSource("file"+extension) {
			return true
		}
	}
	return false
}

func (c *Catalog) add(l *Language, entries []sdk.Entry) {
	if i := slices.IndexFunc(c.Languages, func(other *Language) bool { return strings.EqualFold(other.ID, l.ID) }); i >= 0 {
		c.Languages[i].Shadows = append(c.Languages[i].Shadows, l.Driver.Path)
		return
	}
	if i := slices.IndexFunc(entries, func(e sdk.Entry) bool { return e.ID == l.ID }); i >= 0 && l.FromSettings {
		l.Entry = &entries[i]
	}
	c.Languages = append(c.Languages, l)
}

func (r *Registry) describe(d *Description, entries []sdk.Entry, fresh bool) {
	request, _ := json.Marshal(entries)
	memory, _ := userdir.Memory()
	dir := filepath.Join(memory, "drivers")
	file := filepath.Join(dir, userdir.Key(d.Path, string(request))+".json")
	var cached Description
	_ = userdir.Load(file, &cached)
	if !fresh && cached.Stamp == d.Stamp && cached.Path == d.Path && (cached.Failure == "" || time.Since(cached.When) < failureMemory) {
		*d = cached
		return
	}
	d.When = time.Now()
	var err error
	d.Languages, err = r.ask(d.Path, entries)
	if err != nil && time.Since(d.When) < time.Second { // it may have been killed, and another try is cheap
		d.Languages, err = r.ask(d.Path, entries)
	}
	if err != nil {
		d.Failure, d.Languages = err.Error(), cached.Languages
	}
	userdir.Prune(dir, 30*24*time.Hour)
	_ = userdir.Save(file, d)
}

func (r *Registry) ask(path string, entries []sdk.Entry) ([]sdk.Language, error) {
	ctx, cancel := context.WithTimeoutCause(context.Background(), 2*startTimeout, fmt.Errorf("%s did not describe itself in time", filepath.Base(path)))
	defer cancel()
	p, err := launch(ctx, path, r.Log)
	if err != nil {
		return nil, err
	}
	defer p.stop()
	return p.describe(ctx, entries)
}

// Source returns the server's or checker's language of a source file, or nil.
func (c *Catalog) Source(path string, checker bool) *Language {
	for _, l := range c.Languages {
		if l.Checker == checker && l.IsSource(path) {
			return l
		}
	}
	return nil
}

// Covers reports whether any server or checker could check a root-relative path.
func (c *Catalog) Covers(rel string) bool {
	return slices.ContainsFunc(c.Languages, func(l *Language) bool { return l.IsSource(rel) || l.IsManifest(rel) })
}

// Names reports whether some language names a root-relative path's kind as an input, rather than taking any file.
func (c *Catalog) Names(rel string) bool {
	return slices.ContainsFunc(c.Languages, func(l *Language) bool {
		return l.Uses(rel) || Match(l.CheckInputs, rel) || !slices.Contains(l.Reads, "*") && l.MayRead(rel)
	})
}

// Blind says why no driver is known to serve anything, or returns "".
func (c *Catalog) Blind() string {
	if len(c.Drivers) == 0 {
		return "no driver is installed; " + InstallHint
	}
	if len(c.Languages) == 0 {
		return c.Undescribed()
	}
	return ""
}

// Undescribed returns the failure of a driver whose languages are not known, or "".
func (c *Catalog) Undescribed() string {
	for _, d := range c.Drivers {
		if d.Failure != "" && len(d.Languages) == 0 {
			return d.Failure
		}
	}
	return ""
}

// Rules returns what an index must know of the languages.
func (c *Catalog) Rules() workspace.Rules {
	rules := workspace.Rules{Tracks: func(rel string) bool {
		return slices.ContainsFunc(c.Languages, func(l *Language) bool { return l.Uses(rel) })
	}}
	for _, d := range c.Drivers {
		for _, l := range d.Languages {
			rules.SkipDirs = append(rules.SkipDirs, l.SkipDirs...)
			rules.SkipMarkers = append(rules.SkipMarkers, l.SkipMarkers...)
		}
	}
	return rules
}
