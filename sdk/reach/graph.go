// Package reach works out which files an edit can affect, from the declared
// names that it changed. A driver brings an outliner and the resolution of
// imports; the graph, its walk, the ranking and the caches are here.
//
// Everything errs towards more: when in doubt, a file is a dependent.
package reach

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// The names that an [Import] can take besides a declared one.
const (
	// Whole is the module as one value, so that any change affects the importer.
	// For a module that is only used as ns.x, give an import of each x instead.
	Whole = ""

	// All is every name under its own spelling: a star import, an #include, a
	// file of the same package. As a changed name, it means that any may have changed.
	All = "*"
)

// An Import is one name that a file takes from a module, which need not exist.
type Import struct {
	Module string // as Resolve takes it
	Name   string // a declared name, Whole or All
	As     string // the word by which the importer's declarations mention it; not for All

	PassesOn bool // the importer's own importers can take it in turn

	// Relayed says of a Whole import that the importer's own uses are listed apart.
	// It only passes a change on, unless any name may have changed.
	Relayed bool

	// Clashes says that, with All, even a new name can be an error in a file that
	// never spells it, as when two re-exported modules both have it.
	Clashes bool
}

// A Language is what a graph must know of one.
//
// An import leads to keys, and a file answers to keys, so that an edge can exist
// before its file is created and after it is deleted. Keys are any strings.
type Language struct {
	// Imports lists a text's imports. It runs once for each text of each file.
	Imports func(path, text string) []Import

	// Declarations outlines a text. It runs only for the files that a change
	// reaches. If it is not certain, all of the file's names count as changed.
	Declarations func(path, text string) (declarations []Declaration, certain bool)

	Keys    func(path string) []string
	Resolve func(importer, module string) (keys []string)

	// LeadsTo, if set, narrows the matches of keys.
	LeadsTo func(importer string, i Import, path string) bool

	// Sees, if set, reports whether a file can use the changed names without importing
	// them, as a C header uses what its includer has declared before it.
	Sees func(path string) bool

	// Aliases, if set, returns the words through which a file can use a name without
	// spelling it, such as a macro that pastes it together.
	Aliases func(name string) []string

	// Globs selects the files, as for [sdk.Session.Files].
	Globs []string
}

// A Graph knows which files may import which. It reads the project when it is
// first asked, and after that only what changes.
type Graph struct {
	language Language
	imports  Cache[[]Import]
	added    set
	hops     map[string]hop // by dependent, for Explain

	// Nil until needed.
	importers map[string]map[string][]Import // by key, then file
	linked    map[string][]string            // by file: the keys that it imports
}

// NewGraph returns an empty graph. Keep it in [sdk.Memory].
func NewGraph(language Language) *Graph {
	return &Graph{language: language, added: set{}, hops: map[string]hop{}, imports: Cache[[]Import]{Parse: language.Imports, Globs: language.Globs}}
}

// Update takes in a session's changes. Call it at the start of every operation.
func (g *Graph) Update(s *sdk.Session) {
	g.imports.Update(s)
	clear(g.hops)
	for _, change := range s.Changes {
		if change.Kind != sdk.Changed {
			g.Relink() // imports may lead elsewhere now
		}
	}
	if g.importers == nil {
		return
	}
	for _, change := range s.Changes {
		if _, known := g.linked[change.Path]; known {
			g.link(change.Path, g.imports.Get(s, change.Path))
		}
	}
}

// Relink makes the graph resolve every import again, as it must when a configuration has changed.
func (g *Graph) Relink() { g.importers, g.linked = nil, nil }

// Add takes in files that [sdk.Session.Files] does not list, such as generated ones.
func (g *Graph) Add(s *sdk.Session, paths ...string) {
	for _, path := range paths {
		g.added[path] = true
		imports := g.imports.Get(s, path)
		if g.importers != nil {
			g.link(path, imports)
		}
	}
}

// Load reads and links the project, unless that is done. The methods that take no context need it first.
func (g *Graph) Load(ctx context.Context, s *sdk.Session) error {
	if g.importers != nil {
		return nil
	}
	all, err := g.imports.All(ctx, s)
	if err != nil {
		return err
	}
	g.importers, g.linked = map[string]map[string][]Import{}, map[string][]string{}
	for path, imports := range all {
		g.link(path, imports)
	}
	return nil
}

func (g *Graph) link(path string, imports []Import) {
	for _, key := range g.linked[path] {
		delete(g.importers[key], path)
	}
	g.linked[path] = nil
	resolved := map[string][]string{}
	for _, i := range imports {
		if _, known := resolved[i.Module]; !known {
			resolved[i.Module] = g.language.Resolve(path, i.Module)
			g.linked[path] = append(g.linked[path], resolved[i.Module]...)
		}
		for _, key := range resolved[i.Module] {
			if g.importers[key] == nil {
				g.importers[key] = map[string][]Import{}
			}
			g.importers[key][path] = append(g.importers[key][path], i)
		}
	}
}

// Files returns those of the graph, sorted.
func (g *Graph) Files() []string { return slices.Sorted(maps.Keys(g.linked)) }

// Has reports whether a file is in the graph.
func (g *Graph) Has(path string) bool {
	_, ok := g.linked[path]
	return ok
}

// Imports returns those of a file in the graph.
func (g *Graph) Imports(path string) []Import { return g.imports.values[path] }

// Importers returns the imports that may lead to a file, by the file that has them.
func (g *Graph) Importers(path string) map[string][]Import {
	found := map[string][]Import{}
	for _, key := range g.language.Keys(path) {
		for importer, imports := range g.importers[key] {
			for _, i := range imports {
				if importer != path && (g.language.LeadsTo == nil || g.language.LeadsTo(importer, i, path)) {
					found[importer] = append(found[importer], i)
				}
			}
		}
	}
	return found
}

// Above returns the other files that import any of some, however indirectly, nearest first.
func (g *Graph) Above(paths ...string) []string {
	queue, seen := slices.Clone(paths), setOf(paths...)
	for i := 0; i < len(queue); i++ {
		for _, importer := range slices.Sorted(maps.Keys(g.Importers(queue[i]))) {
			if !seen[importer] {
				seen[importer] = true
				queue = append(queue, importer)
			}
		}
	}
	return queue[len(paths):]
}

type set map[string]bool

func setOf(items ...string) set {
	s := set{}
	for _, item := range items {
		s[item] = true
	}
	return s
}

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }
