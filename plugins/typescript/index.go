package typescript

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An index knows what each source imports, and where that leads.
type index struct {
	*layout
	graph *reach.Graph
	links map[string]string // from a link on the way to an imported file, to where it leads

	doubted map[[2]string]bool // the imports that lead to no file of ours, by file and specifier

	vueGap string // why the server can't read Vue components, if so

	// These last until a file appears or goes, or the layout changes.
	files       map[string][]string               // by key
	modules     map[string][]string               // by file: its specifiers
	edges       map[string][]string               // by file: the sources that it brings into its program
	entryPoints map[[2]string]map[string][]string // by package folder and conditions
	entryFiles  map[[2]string][]string            // by package folder and subpath

	knownPackages map[[2]string]bool // by the importer's package and name

	namespaces set // the names under which any is exported; nil until needed
}

func newIndex() *index {
	x := &index{links: map[string]string{}, doubted: map[[2]string]bool{}}
	x.graph = reach.NewGraph(reach.Language{
		Imports: importsOf, Declarations: outliner.Declarations, Keys: x.keysOf, Resolve: x.resolve, LeadsTo: x.leadsTo,
		Globs: graphGlobs(),
	})
	return x
}

// update takes in a session's changes, and reports whether any file may now be in other programs.
func (x *index) update(ctx context.Context, s *sdk.Session, l *layout) (moved bool, err error) {
	reshaped := x.layout != l || x.files == nil || slices.ContainsFunc(s.Changes, func(c sdk.Change) bool { return c.Kind != sdk.Changed })
	if x.layout != l {
		x.layout = l
		x.graph.Relink()
	}
	x.graph.Update(s)
	if err := x.graph.Load(ctx, s); err != nil {
		x.files = nil
		return false, err
	}
	var unread []string
	if reshaped {
		x.files, x.modules, x.edges = map[string][]string{}, map[string][]string{}, map[string][]string{}
		x.entryPoints, x.entryFiles = map[[2]string]map[string][]string{}, map[[2]string][]string{}
		if err := x.addNamedFiles(ctx, s); err != nil {
			return false, err
		}
		unread = x.graph.Files()
		for _, path := range unread {
			x.enter(path)
		}
		x.knownPackages = map[[2]string]bool{}
		clear(x.doubted) // what they may mean depends on which files there are
	}
	for _, change := range s.Changes {
		x.namespaces = nil
		if was, known := x.modules[change.Path]; known {
			delete(x.modules, change.Path)
			if !slices.Equal(was, x.modulesOf(change.Path)) {
				unread = append(unread, change.Path)
			}
		}
	}
	return reshaped || len(unread) > 0, x.followImports(ctx, s, unread)
}

// addNamedFiles takes in the sources that a configuration names and git ignores, as a framework's generated types.
func (x *index) addNamedFiles(ctx context.Context, s *sdk.Session) error {
	var named []string
	for _, c := range x.configs {
		named = append(named, keep(slices.Concat(c.files, c.include), func(path string) bool {
			return isSource(path) && fspath.Within(s.Project, path) && !x.graph.Has(path) && !isInstalled(path) && !s.Overridden(path) && isFile(path) && resolved(path) == path
		})...)
	}
	x.graph.Add(s, named...)
	_, err := s.Track(ctx, named...)
	return err
}

func (x *index) enter(path string) {
	delete(x.modules, path)
	for _, key := range x.keysOf(path) {
		x.files[key] = append(x.files[key], path)
	}
}

// modulesOf returns the specifiers that a file imports, and its marks.
func (x *index) modulesOf(path string) []string {
	modules, known := x.modules[path]
	if !known {
		for _, i := range x.graph.Imports(path) {
			modules = append(modules, i.Module)
		}
		slices.Sort(modules)
		modules = slices.Clone(slices.Compact(modules))
		x.modules[path] = modules
	}
	return modules
}

func (x *index) isGlobal(path string) bool {
	return slices.Contains(x.modulesOf(path), declaresGlobals)
}

// isUntyped reports whether a file is JavaScript that does not itself ask to be held to types.
func (x *index) isUntyped(path string) bool {
	return (isJavaScript(path) || isVue(path)) && !slices.Contains(x.modulesOf(path), asksForTypes)
}

// followImports finds the edges of some files. It takes in what they lead to and
// the host does not list: files behind links, and generated ones that git ignores.
func (x *index) followImports(ctx context.Context, s *sdk.Session, paths []string) error {
	knownLinks, absent := len(x.links), set{}
	var unlisted []string
	hasNewDoubts := false
	for ; len(paths) > 0; paths = paths[1:] {
		path := paths[0]
		x.edges[path] = nil
		for _, specifier := range x.modulesOf(path) {
			knownEdges := len(x.edges[path])
			for _, target := range append(x.targets(path, specifier), x.unbuiltEntries(path, specifier)...) {
				if len(x.files[x.keyOf(target)]) == 0 && !absent[target] {
					found := x.locate(target)
					absent[target] = found == ""
					if found != "" && !x.graph.Has(found) {
						x.graph.Add(s, found)
						x.enter(found)
						paths, unlisted = append(paths, found), append(unlisted, found)
					}
				}
				x.edges[path] = append(x.edges[path], x.preferred(target)...)
			}
			if len(x.edges[path]) == knownEdges && x.noteDoubt(s, path, specifier) {
				hasNewDoubts = true
			}
		}
	}
	for _, path := range keep(unlisted, func(path string) bool { return !fspath.Within(s.Project, path) }) {
		if err := npm.GrantAbove(ctx, s, filepath.Dir(path)); err != nil {
			return err
		}
	}
	if _, err := s.Track(ctx, unlisted...); err != nil {
		return err
	}
	if len(x.links) > knownLinks || hasNewDoubts {
		x.graph.Relink()
	}
	return x.graph.Load(ctx, s)
}

// imported returns the sources that an import by path or alias may lead to.
func (x *index) imported(path, specifier string) (files []string) {
	for _, target := range x.targets(path, specifier) {
		files = append(files, x.preferred(target)...)
	}
	return files
}

// preferred returns the files that the compiler takes for a target: not the JavaScript that a declaration file describes.
func (x *index) preferred(target string) []string {
	files := x.files[x.keyOf(target)]
	if slices.ContainsFunc(files, isTypeScript) {
		return keep(files, isTypeScript)
	}
	return files
}

var sourceEndings = []string{".ts", ".tsx", ".d.ts", ".mts", ".cts", ".d.mts", ".d.cts", ".js", ".jsx", ".mjs", ".cjs"}

// onDisk returns the source that a target means, or "".
func onDisk(target string) string {
	if !fspath.Exists(filepath.Dir(target)) {
		return ""
	}
	for _, base := range []string{stem(target), filepath.Join(target, "index")} {
		for _, ending := range sourceEndings {
			if isFile(base + ending) {
				return base + ending
			}
		}
	}
	return ""
}

// locate returns the real path of the source that a target means, and notes any link on the way.
func (x *index) locate(target string) string {
	found := onDisk(target)
	actual := resolved(found)
	if found == "" || isInstalled(found) || isInstalled(actual) {
		return ""
	}
	if link, end := found, actual; link != end {
		for filepath.Base(link) == filepath.Base(end) && filepath.Dir(link) != filepath.Dir(end) && resolved(filepath.Dir(link)) == filepath.Dir(end) {
			link, end = filepath.Dir(link), filepath.Dir(end)
		}
		x.links[link] = end
	}
	return actual
}

// aliasesOf returns the other paths under which the compiler knows a file, since it keeps links in the paths of imports.
func (x *index) aliasesOf(path string) (aliases []string) {
	for _, link := range sorted(x.links) {
		if end := x.links[link]; fspath.Within(end, path) {
			aliases = append(aliases, link+path[len(end):])
		}
	}
	return aliases
}
