package clangd

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A graph knows which files may include which. It ignores conditions and the
// order of search paths, so it has every true edge and a few false ones.
type graph struct {
	db      *database
	files   map[string]outline
	users   map[string]map[string]bool // by the last element of an included name, "." for a macro
	linked  map[string][]string        // by included name: the files that only a search path leads to
	byName  map[string][]string        // by the last element of their path
	pending []string                   // included names that have not been looked for
}

func newGraph(ctx context.Context, s *sdk.Session) (*graph, error) {
	db, err := loadDatabase(ctx, s)
	if err != nil {
		return nil, err
	}
	g := &graph{db: db, files: map[string]outline{}, users: map[string]map[string]bool{}, byName: map[string][]string{}}
	return g, g.addNewFiles(ctx, s)
}

func (g *graph) addNewFiles(ctx context.Context, s *sdk.Session) error {
	sources, err := s.Files(ctx)
	if err != nil {
		return err
	}
	fragments, err := s.Files(ctx, fragmentGlobs...)
	for _, path := range slices.Concat(sources, fragments, slices.Collect(maps.Keys(g.db.built))) {
		if !g.has(path) {
			g.read(s, path)
		}
	}
	g.linked, g.pending = map[string][]string{}, nil
	for _, o := range g.files {
		g.note(o)
	}
	g.followSearchPaths(s)
	return err
}

func (g *graph) has(path string) bool {
	_, ok := g.files[path]
	return ok
}

// read brings one file up to date, and forgets it if it is gone.
func (g *graph) read(s *sdk.Session, path string) {
	for _, in := range g.files[path].includes {
		delete(g.users[filepath.Base(in.name)], path)
	}
	name := filepath.Base(path)
	g.byName[name] = slices.DeleteFunc(g.byName[name], func(other string) bool { return other == path })
	delete(g.files, path)
	content, err := s.ReadFile(path)
	if err != nil {
		return
	}
	o := scan(string(content))
	for _, forced := range slices.Backward(g.db.built[path].values("-include", "-imacros")) {
		o.includes = slices.Insert(o.includes, 0, include{name: forced})
	}
	for _, in := range o.includes {
		key := filepath.Base(in.name)
		if g.users[key] == nil {
			g.users[key] = map[string]bool{}
		}
		g.users[key][path] = true
	}
	g.files[path], g.byName[name] = o, append(g.byName[name], path)
	g.note(o)
}

func (g *graph) note(o outline) {
	for _, in := range o.includes {
		if _, known := g.linked[in.name]; !known && in.name != "" {
			g.pending = append(g.pending, in.name)
		}
	}
}

// followSearchPaths finds the headers that the project's list lacks or spells
// otherwise: those generated in an ignored folder, and those behind a link.
func (g *graph) followSearchPaths(s *sdk.Session) {
	if len(g.pending) == 0 {
		return
	}
	dirs := slices.DeleteFunc(g.db.includeDirs(), func(dir string) bool { return !fspath.Within(s.Project, dir) })
	dirs = append(dirs, s.Project) // a forced include needs no search path
	for len(g.pending) > 0 {
		name := g.pending[0]
		g.pending = g.pending[1:]
		if _, known := g.linked[name]; known {
			continue
		}
		g.linked[name] = nil
		if slices.ContainsFunc(g.byName[filepath.Base(name)], func(path string) bool { return endsIn(path, name) }) {
			continue
		}
		for _, dir := range dirs {
			if modified(fspath.Resolve(dir, name)) == 0 {
				continue
			}
			if path, err := filepath.EvalSymlinks(fspath.Resolve(dir, name)); err == nil && fspath.Within(s.Project, path) {
				if g.linked[name] = append(g.linked[name], path); !g.has(path) {
					g.read(s, path)
				}
			}
		}
	}
}

func endsIn(path, name string) bool {
	const separator = string(filepath.Separator)
	name = filepath.Clean(name)
	for strings.HasPrefix(name, ".."+separator) {
		name = name[3:]
	}
	return path == name || strings.HasSuffix(path, separator+name)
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

func (g *graph) includers(path string) []string {
	var found []string
	for _, key := range []string{filepath.Base(path), "."} {
		for _, user := range slices.Sorted(maps.Keys(g.users[key])) {
			if user != path && slices.ContainsFunc(g.files[user].includes, func(in include) bool { return g.leadsTo(user, in, path) }) {
				found = append(found, user)
			}
		}
	}
	return found
}

// dependents returns the files that include any of paths, however indirectly, the nearest first.
func (g *graph) dependents(paths ...string) []string {
	queue, seen := slices.Clone(paths), map[string]bool{}
	for _, path := range paths {
		seen[path] = true
	}
	for i := 0; i < len(queue); i++ {
		for _, user := range g.includers(queue[i]) {
			if !seen[user] {
				seen[user], queue = true, append(queue, user)
			}
		}
	}
	return queue[len(paths):]
}

// isUnit reports whether a file is compiled by itself.
func (g *graph) isUnit(path string) bool {
	_, built := g.db.built[path]
	return isSource(path) && (built || len(g.includers(path)) == 0)
}

// unitOf returns the nearest unit that includes a file, from the build if it
// has one. It returns "" for a unit, and for a file that none includes.
func (g *graph) unitOf(path string) string {
	if g.isUnit(path) {
		return ""
	}
	var unbuilt string
	for _, user := range g.dependents(path) {
		if _, built := g.db.built[user]; built && isSource(user) {
			return user
		} else if unbuilt == "" && g.isUnit(user) {
			unbuilt = user
		}
	}
	return unbuilt
}
