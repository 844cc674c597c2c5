package access

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A pathSet holds files, and folders with all that is in them.
type pathSet map[string]bool

func (s pathSet) covers(path string) bool {
	for ; !s[path]; path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// A policy is what some requests come to, on the disk as it is.
type policy struct {
	root      string
	language  *drivers.Language
	signature *regexp.Regexp // nil if the language has none
	places

	system, read, hide pathSet // real paths
	aliases            pathSet

	visited  map[request]bool
	searched map[string]int         // by folder: how deeply its links have been followed
	watched  map[string]fs.FileInfo // what it rests on; nil for what is absent
	layouts  map[string]string      // by folder that is readable in part: the names in it
}

// newPolicy returns what the machine and the user grant.
func newPolicy(root workspace.Root, language *drivers.Language, shown []string) *policy {
	p := &policy{
		root: string(root), language: language, places: findPlaces(shown),
		system: pathSet{}, read: pathSet{}, hide: pathSet{}, aliases: pathSet{},
		visited: map[request]bool{}, searched: map[string]int{}, watched: map[string]fs.FileInfo{}, layouts: map[string]string{},
	}
	if language.Signature != "" {
		p.signature, _ = regexp.Compile(language.Signature) // a bad one recognises nothing
	}
	for _, path := range sandbox.System() {
		p.system[resolved(path)] = true
		p.allow(path)
	}
	p.read[p.root] = true
	for _, path := range shown {
		p.allow(path)
		p.watch(path)
	}
	p.trustMachine()
	return p
}

func (p *policy) clone() *policy {
	c := *p
	c.read, c.hide, c.aliases = maps.Clone(p.read), maps.Clone(p.hide), maps.Clone(p.aliases)
	c.visited, c.searched = maps.Clone(p.visited), maps.Clone(p.searched)
	c.watched, c.layouts = maps.Clone(p.watched), maps.Clone(p.layouts)
	return &c
}

func (p *policy) grant(r request) {
	if p.visited[r] {
		return
	}
	p.visited[r] = true
	switch r.origin {
	case fromDriver:
		p.trust(r.path)
	case fromProject:
		p.name(r.path)
	case toRun:
		p.trustProgram(r.path)
	case toRunWhole:
		p.trustProgram(r.path)
		p.trustFolderOf(r.path)
	}
}

// allow makes a path readable as it leads now. A link that is later turned elsewhere gains nothing.
func (p *policy) allow(path string) {
	target := resolved(path)
	if !p.read.covers(target) {
		p.read[target] = true
	}
	p.alias(path, target)
}

// alias keeps the links on the way to a target, unless a grant shows them already.
func (p *policy) alias(path, target string) {
	if path == target {
		return
	}
	links := map[string]string{}
	sandbox.LinksOn(path, links)
	for link := range links {
		if !p.read.covers(link) {
			p.aliases[link] = true
		}
	}
}

func (p *policy) allows(target string) bool {
	return p.read.covers(target) && !p.hide.covers(target) && !p.isSecret(target)
}

func (p *policy) inProject(path string) bool { return workspace.Within(p.root, path) }

func (p *policy) size() int { return len(p.read) + len(p.hide) + len(p.aliases) }

// watch notes that the policy rests on a file's identity, or on the entries of a folder.
func (p *policy) watch(path string) {
	p.watched[path], _ = os.Stat(path)
}

func (p *policy) isStale() bool {
	for path, was := range p.watched {
		now, _ := os.Stat(path)
		if !sameFile(was, now) || now != nil && now.IsDir() && !now.ModTime().Equal(was.ModTime()) {
			return true
		}
	}
	return false
}

func sameFile(a, b fs.FileInfo) bool { return a == nil && b == nil || os.SameFile(a, b) }

// equal reports whether a sandbox that was made for another policy still does for this one.
// A mount holds a file and not its name, so one that was replaced counts as a difference.
func (p *policy) equal(other *policy) bool {
	for path, now := range p.watched {
		if was, known := other.watched[path]; known && !sameFile(was, now) {
			return false
		}
	}
	return maps.Equal(p.read, other.read) && maps.Equal(p.hide, other.hide) && maps.Equal(p.aliases, other.aliases) && maps.Equal(p.layouts, other.layouts)
}

// resolved returns a path with no link in it, or else as it is.
func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Within(dir, path) })
}

// ancestors returns the folders above a path, the nearest first.
func ancestors(path string) (dirs []string) {
	for path != filepath.Dir(path) {
		path = filepath.Dir(path)
		dirs = append(dirs, path)
	}
	return dirs
}
