// Package access decides what a language's programs and its driver may read
// outside a project. Nothing is readable until it is granted.
//
// A grant is trusted if it comes from the user or the machine: see toolchains.go.
// One that comes from the project, such as an include path or a link, opens only
// sources and dependencies: see named.go. places.go lists what no grant opens.
package access

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A sandbox needs a mount for each path, and has room for only so many.
const mostPaths = 2000

// Grants are those of one server. Its methods may be called concurrently.
type Grants struct {
	root     workspace.Root
	language *drivers.Language
	shown    []string // the setting sandboxRead
	base     *base

	mu       sync.Mutex
	requests []request // all that were made, so that the policy can be worked out again
	made     map[request]bool
	policy   *policy // nil until it is needed
	version  int
}

// A request is a path, and who asked for it.
type request struct {
	path   string
	origin origin
}

type origin int

const (
	fromDriver  origin = iota // a toolchain or a cache
	fromProject               // the project's own files name it
	toRun                     // a program
	toRunWhole                // a program whose driver does not say what it reads
)

// New returns the grants that need no server: the system, the user's toolchains, and the paths that the user shows.
func New(root workspace.Root, language *drivers.Language, shown []string) *Grants {
	g := &Grants{root: root, language: language, shown: shown, base: &base{}, made: map[request]bool{}}
	go g.basePolicy() // while the driver starts
	return g
}

// Sibling returns the grants for another server of the same language and project.
func (g *Grants) Sibling() *Grants {
	return &Grants{root: g.root, language: g.language, shown: g.shown, base: g.base, made: map[request]bool{}}
}

// A base is the part of the policy that siblings share. It takes a look at all of PATH.
type base struct {
	mu     sync.Mutex
	policy *policy
}

func (g *Grants) basePolicy() *policy {
	g.base.mu.Lock()
	defer g.base.mu.Unlock()
	if g.base.policy == nil || g.base.policy.isStale() {
		g.base.policy = newPolicy(g.root, g.language, g.shown)
	}
	return g.base.policy
}

// Trust grants what a driver has found on the machine.
func (g *Grants) Trust(paths ...string) { g.ask(fromDriver, paths) }

// Name grants the sources and dependencies among some paths that the project names.
func (g *Grants) Name(paths ...string) { g.ask(fromProject, paths) }

// Program grants a program and its installation.
func (g *Grants) Program(path string) { g.ask(toRun, []string{path}) }

// WholeProgram is [Grants.Program], and also grants the whole folder that the program came in.
func (g *Grants) WholeProgram(path string) { g.ask(toRunWhole, []string{path}) }

// Inherit grants all that others have been asked for.
func (g *Grants) Inherit(others *Grants) {
	others.mu.Lock()
	requests := slices.Clone(others.requests)
	others.mu.Unlock()
	for _, r := range requests {
		g.ask(r.origin, []string{r.path})
	}
}

func (g *Grants) ask(from origin, paths []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, path := range paths {
		r := request{filepath.Clean(path), from}
		if !filepath.IsAbs(path) || g.made[r] {
			continue
		}
		g.made[r] = true
		g.requests = append(g.requests, r)
		if g.policy == nil {
			continue
		}
		size := g.policy.size()
		g.policy.grant(r)
		if g.policy.size() != size {
			g.version++
		}
	}
}

// current needs the lock.
func (g *Grants) current() *policy {
	if g.policy == nil {
		g.policy = g.basePolicy().clone()
		g.policy.nameSurroundings()
		// Trusted grants first, since they spare the others a look into their folders.
		for _, r := range g.requests {
			if r.origin != fromProject {
				g.policy.grant(r)
			}
		}
		for _, r := range g.requests {
			if r.origin == fromProject {
				g.policy.grant(r)
			}
		}
	}
	return g.policy
}

// Refresh works out the policy again if any file or folder that it rests on has changed.
func (g *Grants) Refresh() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.policy != nil && g.policy.isStale() {
		g.rebuild()
	}
}

// Reset is [Grants.Refresh] for changes that are not watched, such as an install.
func (g *Grants) Reset() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.policy != nil {
		g.rebuild()
	}
}

func (g *Grants) rebuild() {
	old := g.policy
	g.policy = nil
	if !g.current().equal(old) {
		g.version++
	}
}

// Version changes when a program that is running would need a new sandbox.
func (g *Grants) Version() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.version
}

// Allows reports whether a path leads to something that is readable.
func (g *Grants) Allows(path string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	target, err := filepath.EvalSymlinks(path)
	return err == nil && g.current().allows(target)
}

// Shows reports whether the user has named a file itself in sandboxRead, which uncovers even a credential file.
func (g *Grants) Shows(file string) bool {
	return slices.ContainsFunc(g.shown, func(path string) bool { return path == file || resolved(path) == file })
}

// DriverMayRead is [Grants.Allows], but for a file that the driver's description
// names: it may need a setting from one that holds passwords too.
func (g *Grants) DriverMayRead(path string) bool {
	return g.Allows(path) || slices.Contains(expand(g.language.Toolchains), path)
}

// Paths are the grants in the form of a sandbox's policy.
type Paths struct {
	Read, Hide []string
	Aliases    []string // links on the way to what is readable
}

// Paths returns what is granted now.
func (g *Grants) Paths() (Paths, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.current()
	if count := len(p.read) + len(p.hide); count > mostPaths {
		return Paths{}, fmt.Errorf("the build names %d separate places outside the project, and a sandbox has room for %d; add their folder to the setting sandboxRead", count, mostPaths)
	}
	return Paths{Read: sorted(p.read), Hide: slices.Concat(sorted(p.hide), p.secrets), Aliases: sorted(p.aliases)}, nil
}

// Readable lists what is granted besides the system's folders and the project.
func (g *Grants) Readable() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.current()
	return slices.DeleteFunc(sorted(p.read), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || p.system.covers(path) || path == string(g.root) || p.read.covers(filepath.Dir(path))
	})
}

func sorted(paths pathSet) []string { return slices.Sorted(maps.Keys(paths)) }
