package typescript

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A graph knows which files may import which.
//
// An import leads to keys, and a file answers to keys, so that an edge can exist
// before its file is created and after it is deleted. A key is a path with no
// extension, a package's folder with a final slash for all that is in it, or anything.
type graph struct {
	*layout
	outlines  map[string]*outline
	files     map[string][]string        // by key
	importers map[string]map[string]bool // by key: each file, and whether it passes the import on
	linked    map[string][]string        // by file: the keys that it imports
}

// anything is the key of an import that leads somewhere in the project, but not
// to a known file. It may be generated code, which can import any other.
const anything = "*"

// What is larger is a bundle, or a video with the extension .ts.
const largestSource = 8 << 20

func readGraph(ctx context.Context, s *sdk.Session, l *layout) (*graph, error) {
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	g := &graph{outlines: map[string]*outline{}}
	for _, path := range files {
		g.read(s, path)
	}
	g.linkAll(l)
	return g, nil
}

func (g *graph) read(s *sdk.Session, path string) {
	delete(g.outlines, path)
	if info, err := os.Stat(path); err == nil && info.Size() > largestSource {
		return
	}
	if content, err := s.ReadFile(path); err == nil {
		g.outlines[path] = outlineOf(path, content)
	}
}

// update reads some sources again.
func (g *graph) update(s *sdk.Session, l *layout, paths map[string]bool) {
	relink := g.layout != l
	for path := range paths {
		existed := g.outlines[path] != nil
		g.read(s, path)
		if relink = relink || existed != (g.outlines[path] != nil); existed && !relink {
			g.link(path)
		}
	}
	if relink {
		g.linkAll(l)
	}
}

func (g *graph) linkAll(l *layout) {
	g.layout, g.files, g.importers, g.linked = l, map[string][]string{}, map[string]map[string]bool{}, map[string][]string{}
	for path := range g.outlines {
		for _, key := range g.keysOf(path) {
			g.files[key] = append(g.files[key], path)
		}
	}
	for path := range g.outlines {
		g.link(path)
	}
}

func (g *graph) link(path string) {
	for _, key := range g.linked[path] {
		delete(g.importers[key], path)
	}
	g.linked[path] = nil
	for specifier, passesOn := range g.outlines[path].imports {
		for _, key := range g.resolve(path, specifier) {
			if g.importers[key] == nil {
				g.importers[key] = map[string]bool{}
			}
			g.importers[key][path] = g.importers[key][path] || passesOn
			g.linked[path] = append(g.linked[path], key)
		}
	}
}

func (g *graph) keysOf(path string) []string {
	keys := []string{stem(path)}
	for _, c := range g.configs {
		for _, suffix := range c.suffixes {
			if plain := strings.TrimSuffix(keys[0], suffix); !slices.Contains(keys, plain) {
				keys = append(keys, plain)
			}
		}
	}
	if slices.Contains(keys, filepath.Join(filepath.Dir(path), "index")) {
		keys = append(keys, filepath.Dir(path))
	}
	for dir := nearest(g.packages, path); dir != ""; dir = nearest(g.packages, dir) {
		keys = append(keys, dir+"/")
	}
	return keys
}

// resolve returns the keys of all that an import may mean, under any configuration.
func (g *graph) resolve(path, specifier string) (keys []string) {
	var targets, packages []string
	local := true
	switch {
	case isRelative(specifier):
		targets = []string{filepath.Join(filepath.Dir(path), specifier)}
	case filepath.IsAbs(specifier):
		targets = []string{filepath.Clean(specifier)}
	default:
		local, packages = strings.HasPrefix(specifier, "#"), g.byName[packageName(specifier)]
		if local {
			targets = g.subpathImports(path, specifier)
		}
		for _, c := range g.configs {
			aliases, claimed := c.aliases(specifier)
			targets, local = append(targets, aliases...), local || claimed
		}
	}
	known := len(packages) > 0
	for _, dir := range packages {
		keys = append(keys, dir+"/")
	}
	for _, target := range targets {
		if keys = append(keys, stem(target)); g.packages[target] != nil {
			keys, known = append(keys, target+"/"), true
		}
		known = known || len(g.files[stem(target)]) > 0
	}
	if local && !known && !slices.ContainsFunc(targets, isAsset) {
		keys = append(keys, anything)
	}
	return keys
}

func isAsset(path string) bool {
	path, _, _ = strings.Cut(path, "?") // a bundler's query
	return !isSource(path) && isFile(path)
}

// importersOf returns the files that import some keys, and whether each passes that on.
func (g *graph) importersOf(keys []string) map[string]bool {
	found := map[string]bool{}
	for _, key := range keys {
		for importer, passesOn := range g.importers[key] {
			found[importer] = found[importer] || passesOn
		}
	}
	return found
}

// A spread is the files that a change has reached, nearest first.
type spread struct {
	files   []string
	carried map[string]bool // for each, whether its own importers are reached too
}

// spreadFrom follows imports backwards: all of them, or those that are passed on.
func (g *graph) spreadFrom(paths []string, all bool) spread {
	r, queue := spread{slices.Clone(paths), map[string]bool{}}, slices.Clone(paths)
	for _, path := range paths {
		r.carried[path] = true
	}
	follow := func(keys ...string) {
		importers := g.importersOf(keys)
		for _, importer := range slices.Sorted(maps.Keys(importers)) {
			carried, seen := r.carried[importer]
			if !seen {
				r.files = append(r.files, importer)
			}
			if r.carried[importer] = carried || all || importers[importer]; r.carried[importer] && !carried {
				queue = append(queue, importer)
			}
		}
	}
	followed := map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		keys := slices.DeleteFunc(g.keysOf(queue[0]), func(key string) bool { return followed[key] })
		for _, key := range keys {
			followed[key] = true
		}
		if follow(keys...); len(queue) == 1 && !followed[anything] {
			followed[anything] = true
			follow(anything)
		}
	}
	return r
}
