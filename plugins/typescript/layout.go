package typescript

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A layout is what the project's manifests say.
type layout struct {
	configs  []*config
	byPath   map[string]*config
	byFolder map[string]*config     // those that servers look for
	packages map[string]*npmPackage // by folder
	byName   map[string][]string    // the folders of packages
	deno     set                    // the folders that have its configuration

	near map[string][]*config // a cache for configsNear
}

// An npmPackage holds the members of a package.json that bear on imports.
type npmPackage struct {
	Name, Type                                   string
	Main, Types, Typings, Imports, TypesVersions any
	Exports                                      json.RawMessage
}

func readLayout(ctx context.Context, s *sdk.Session) (*layout, error) {
	files, err := s.Files(ctx, slices.Concat(manifests, denoFiles)...)
	if err != nil {
		return nil, err
	}
	l := &layout{
		byPath: map[string]*config{}, byFolder: map[string]*config{}, near: map[string][]*config{},
		packages: map[string]*npmPackage{}, byName: map[string][]string{}, deno: set{},
	}
	for _, path := range files {
		switch dir := filepath.Dir(path); {
		case nameMatches(path, denoFiles):
			l.deno[dir] = true
		case filepath.Base(path) == "package.json":
			p := &npmPackage{}
			_ = readJSON(s, path, p)
			l.packages[dir] = p
			l.byName[p.Name] = append(l.byName[p.Name], dir)
		default:
			l.addConfig(s, path)
		}
	}
	for dir := range l.packages {
		l.addLinks(dir)
	}
	var named []string
	for _, c := range l.configs {
		named = append(named, keep(c.named(), func(path string) bool { return !fspath.Within(s.Project, path) })...)
	}
	return l, s.Grant(ctx, named...)
}

// addConfig reads a configuration and those that it refers to, which may have any name.
func (l *layout) addConfig(s *sdk.Session, path string) {
	if l.byPath[path] != nil || !isFile(path) {
		return
	}
	c := readConfig(s, path)
	l.configs, l.byPath[path] = append(l.configs, c), c
	if name := filepath.Base(path); name == "tsconfig.json" || name == "jsconfig.json" && l.byFolder[c.dir()] == nil {
		l.byFolder[c.dir()] = c
	}
	for _, reference := range c.references {
		l.addConfig(s, reference)
	}
}

// addLinks takes in the other names under which a package has installed those of the project.
func (l *layout) addLinks(dir string) {
	modules := filepath.Join(dir, "node_modules")
	for scopes := []string{""}; len(scopes) > 0; scopes = scopes[1:] {
		entries, _ := os.ReadDir(filepath.Join(modules, scopes[0]))
		for _, entry := range entries {
			name := scopes[0] + entry.Name()
			if entry.Type()&os.ModeSymlink != 0 {
				if target := resolved(filepath.Join(modules, name)); l.packages[target] != nil && !slices.Contains(l.byName[name], target) {
					l.byName[name] = append(l.byName[name], target)
				}
			} else if scopes[0] == "" && strings.HasPrefix(name, "@") {
				scopes = append(scopes, name+"/")
			}
		}
	}
}

// dependsOn reports whether a change to a file can change the layout.
func (l *layout) dependsOn(path string) bool {
	return nameMatches(path, manifests) && !isInstalled(path) || nameMatches(path, denoFiles) || len(l.readersOf(path)) > 0 ||
		slices.ContainsFunc(l.configs, func(c *config) bool { return slices.Contains(c.references, path) })
}

// readersOf returns the configurations that are a file, or extend it.
func (l *layout) readersOf(path string) []*config {
	return keep(l.configs, func(c *config) bool { return slices.Contains(c.read, path) })
}

// nearest returns the closest folder above a file that has an entry in a map, or "".
func nearest[T comparable](byFolder map[string]T, path string) string {
	var none T
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if byFolder[dir] != none {
			return dir
		}
	}
	return ""
}

// withReferences returns a configuration and all that it refers to, in the order in which servers try them.
func (l *layout) withReferences(c *config) []*config {
	if c == nil {
		return nil
	}
	return closure([]*config{c}, func(c *config) (referred []*config) {
		for _, path := range c.references {
			if l.byPath[path] != nil {
				referred = append(referred, l.byPath[path])
			}
		}
		return referred
	})
}

// findable returns the configurations that a server tries for an open file.
func (l *layout) findable(path string) []*config {
	return l.withReferences(l.byFolder[nearest(l.byFolder, path)])
}

// configsNear returns those whose aliases a file may use.
func (l *layout) configsNear(path string) []*config {
	dir := filepath.Dir(path)
	if _, known := l.near[dir]; !known {
		l.near[dir] = keep(l.configs, func(c *config) bool { return fspath.Within(c.dir(), dir) || c.mayHold(dir) })
		if len(l.near[dir]) == 0 {
			l.near[dir] = l.configs
		}
	}
	return l.near[dir]
}

var forOtherTools = regexp.MustCompile(`(?i)lint|typedoc|base`)

// isBuilt reports whether the compiler is likely to be run on a configuration, which may be only a base for others.
func (l *layout) isBuilt(c *config) bool {
	if l.byFolder[c.dir()] == c || slices.ContainsFunc(l.configs, func(other *config) bool { return slices.Contains(other.references, c.path) }) {
		return true
	}
	isBase := c.byDefault && (len(l.readersOf(c.path)) > 1 || l.byFolder[c.dir()] == nil && l.packages[c.dir()] == nil)
	return !isBase && c.failure == "" && !forOtherTools.MatchString(filepath.Base(c.path))
}

// isDeno reports whether a file belongs to Deno alone, whose globals and imports no server here knows.
func (l *layout) isDeno(path string) bool {
	dir := nearest(l.deno, path)
	return dir != "" && len(nearest(l.byFolder, path)) < len(dir) && len(nearest(l.packages, path)) <= len(dir)
}

// subpathImports returns where the `imports` of a file's package.json may lead a specifier.
func (l *layout) subpathImports(path, specifier string) (targets []string) {
	if dir := nearest(l.packages, path); dir != "" {
		patterns, _ := l.packages[dir].Imports.(object)
		for pattern, substitutes := range patterns {
			for _, target := range expand(specifier, pattern, stringsIn(substitutes)) {
				targets = append(targets, filepath.Join(dir, target))
			}
		}
	}
	return targets
}

// targets returns the paths that an import may mean under any configuration, perhaps with no extension or another.
func (l *layout) targets(path, specifier string) (targets []string) {
	switch {
	case isRelative(specifier) || filepath.IsAbs(specifier):
		return []string{fspath.Resolve(filepath.Dir(path), specifier)}
	case strings.HasPrefix(specifier, "#"):
		targets = l.subpathImports(path, specifier)
	}
	for _, c := range l.configsNear(path) {
		aliases, _ := c.aliases(specifier)
		targets = append(targets, aliases...)
	}
	slices.Sort(targets)
	return slices.Compact(targets)
}

// failure says why the project of a file does not load, or returns "". Servers
// go on with default options, and so can call the file clean when it is not.
func (l *layout) failure(path string, own *config) string {
	for _, c := range []*config{l.byFolder[nearest(l.byFolder, path)], own} {
		if c != nil && c.failure != "" {
			return "the TypeScript project does not load: " + c.failure + "; fix that, or install the project's dependencies"
		}
	}
	return ""
}
