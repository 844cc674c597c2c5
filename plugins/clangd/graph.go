package clangd

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A graph knows which files may include which. It ignores conditions and the
// order of search paths, so it has every true edge and a few false ones.
type graph struct {
	*reach.Graph
	db      *database
	byName  map[string][]string // the files that exist, by the last element of their path
	linked  map[string][]string // by included name: the files that the project's list lacks or spells otherwise
	outside *outside

	// For the walk in hand.
	sees    func(path string) bool
	aliases func(name string) []string
}

// A name that a macro supplies may lead to any header.
const anyHeader = "."

func newGraph(db *database) *graph {
	g := &graph{db: db}
	g.Graph = reach.NewGraph(reach.Language{
		Imports: g.imports, Declarations: declarationsOf, Globs: graphGlobs,
		Keys:    func(path string) []string { return []string{filepath.Base(path), anyHeader} },
		Resolve: g.resolve,
		LeadsTo: func(from string, i reach.Import, path string) bool { return g.leadsTo(from, includeOf(i.Module), path) },
		Sees:    func(path string) bool { return g.sees(path) },
		Aliases: func(name string) []string { return g.aliases(name) },
	})
	return g
}

// module spells an include for [reach.Import], by its opening delimiter and its name.
func (in include) module() string {
	if in.quoted {
		return `"` + in.name
	}
	return "<" + in.name
}

func includeOf(module string) include { return include{name: module[1:], quoted: module[0] == '"'} }

func (g *graph) imports(path, text string) (imports []reach.Import) {
	var includes []include
	if isSource(path) {
		for _, name := range g.db.forcedHeaders(path) {
			includes = append(includes, include{name: name})
		}
	}
	for _, in := range append(includes, includesOf(text)...) {
		i := reach.Import{Module: in.module(), Name: reach.All, PassesOn: true}
		if in.nested { // it becomes a part of some declaration
			i.Name, i.As = reach.Whole, reach.All
		}
		imports = append(imports, i)
	}
	return imports
}

func (g *graph) resolve(_, module string) []string {
	name := includeOf(module).name
	keys := []string{filepath.Base(name)}
	for _, path := range g.linked[name] {
		keys = append(keys, filepath.Base(path))
	}
	return keys
}

// leadsTo reports whether an #include in one file may name another, which need not exist.
func (g *graph) leadsTo(from string, in include, path string) bool {
	if in.name == "" {
		return !isSource(path)
	}
	if beside := fspath.Resolve(filepath.Dir(from), in.name); in.quoted && beside != from && (beside == path || g.has(beside)) {
		return beside == path
	}
	return endsIn(path, in.name) || slices.Contains(g.linked[in.name], path)
}

func endsIn(path, name string) bool {
	const separator = string(filepath.Separator)
	name = filepath.Clean(name)
	for strings.HasPrefix(name, ".."+separator) {
		name = name[3:]
	}
	return path == name || strings.HasSuffix(path, separator+name)
}

func (g *graph) has(path string) bool { return slices.Contains(g.byName[filepath.Base(path)], path) }

func (g *graph) files() []string {
	return slices.DeleteFunc(g.Files(), func(path string) bool { return !g.has(path) })
}

// updateGraph takes in a session's changes.
func (g *graph) updateGraph(ctx context.Context, s *sdk.Session) error {
	g.Update(s)
	var edited []string
	afresh := g.outside == nil
	for _, change := range s.Changes {
		edited = append(edited, change.Path)
		afresh = afresh || change.Kind != sdk.Changed || g.outside.files[change.Path]
	}
	if !afresh {
		return g.follow(ctx, s, edited)
	}
	files, err := s.Files(ctx, graphGlobs...)
	if err != nil {
		return err
	}
	g.byName, g.linked, g.outside = map[string][]string{}, map[string][]string{}, newOutside(s, g.db, files)
	for _, path := range files {
		g.byName[filepath.Base(path)] = append(g.byName[filepath.Base(path)], path)
	}
	for path := range g.db.built {
		if !g.has(path) && textOf(s, path) != "" {
			g.adopt(s, path)
			files = append(files, path)
		}
	}
	return g.follow(ctx, s, files)
}

func (g *graph) adopt(s *sdk.Session, path string) {
	g.byName[filepath.Base(path)] = append(g.byName[filepath.Base(path)], path)
	g.Add(s, path)
}

// follow finds what some files include besides the project's listed files: headers that are generated
// or behind a link, files of other kinds, and libraries. The host is asked to track them all.
func (g *graph) follow(ctx context.Context, s *sdk.Session, queue []string) error {
	if err := g.Load(ctx, s); err != nil {
		return err
	}
	var inputs []string
	for ; len(queue) > 0; queue = queue[1:] {
		for _, i := range g.Imports(queue[0]) {
			in := includeOf(i.Module)
			listed := slices.ContainsFunc(g.byName[filepath.Base(in.name)], func(path string) bool { return endsIn(path, in.name) })
			for _, path := range g.outside.locate(queue[0], in, listed) {
				if !fspath.Within(s.Project, path) && !fspath.Within(s.Home, path) {
					inputs = append(inputs, g.outside.enter(s, path)...)
					continue
				}
				g.linked[in.name] = append(g.linked[in.name], path)
				if !g.has(path) {
					g.adopt(s, path)
					queue, inputs = append(queue, path), append(inputs, path)
				}
				if filepath.Base(path) != filepath.Base(in.name) {
					g.Relink()
				}
			}
		}
	}
	if _, err := s.Track(ctx, inputs...); err != nil {
		return err
	}
	return g.Load(ctx, s)
}

func (g *graph) isIncluded(path string) bool { return len(g.Importers(path)) > 0 }

// isUnit reports whether a file is compiled by itself.
func (g *graph) isUnit(path string) bool {
	return isSource(path) && (g.db.isBuilt(path) || !g.isIncluded(path))
}

// nearestAbove returns the nearest file that includes one, however indirectly, and is accepted; or "".
func (g *graph) nearestAbove(path string, accept func(string) bool) string {
	seen := set{path: true}
	for queue := []string{path}; len(queue) > 0; queue = queue[1:] {
		for _, includer := range slices.Sorted(maps.Keys(g.Importers(queue[0]))) {
			if seen[includer] {
				continue
			}
			if accept(includer) {
				return includer
			}
			seen[includer] = true
			queue = append(queue, includer)
		}
	}
	return ""
}

// unitAbove returns the nearest accepted unit that includes a file, from the build if it has one; or "".
func (g *graph) unitAbove(path string, accept func(string) bool) string {
	if unit := g.nearestAbove(path, func(unit string) bool { return isSource(unit) && g.db.isBuilt(unit) && accept(unit) }); unit != "" {
		return unit
	}
	return g.nearestAbove(path, func(unit string) bool { return g.isUnit(unit) && accept(unit) })
}

// unitOf returns a unit that includes a file. It returns "" for a unit, and for a file that none includes.
func (g *graph) unitOf(path string) string {
	if g.isUnit(path) {
		return ""
	}
	return g.unitAbove(path, func(string) bool { return true })
}

// Trace implements [sdk.Tracer].
func (Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	readers := map[string][]string{}
	for _, path := range paths {
		words := slices.Compact(slices.Sorted(reach.Words(filepath.Base(path))))
		found, err := s.Search(ctx, words, graphGlobs...)
		if err != nil {
			return nil, err
		}
		names := func(in include) bool { return in.name != "" && endsIn(path, in.name) }
		for _, file := range slices.Sorted(maps.Keys(found)) {
			if len(found[file]) == len(words) && slices.ContainsFunc(includesOf(textOf(s, file)), names) {
				readers[path] = append(readers[path], file)
			}
		}
	}
	return readers, nil
}

// textOf returns a file's text in the view, or "".
func textOf(s *sdk.Session, path string) string {
	text, _ := reach.Read(s, path)
	return text
}
