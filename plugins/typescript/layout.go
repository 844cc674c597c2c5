package typescript

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A layout is what the project's manifests say.
type layout struct {
	configs  []*config
	byFolder map[string]*config     // those that servers look for
	packages map[string]*npmPackage // by folder
	byName   map[string][]string    // the folders of packages
}

// An npmPackage holds the members of a package.json that bear on imports.
type npmPackage struct {
	Name, Type                                            string
	Main, Types, Typings, Exports, Imports, TypesVersions any
}

func readLayout(ctx context.Context, s *sdk.Session) (*layout, error) {
	files, err := s.Files(ctx, manifests...)
	if err != nil {
		return nil, err
	}
	l := &layout{byFolder: map[string]*config{}, packages: map[string]*npmPackage{}, byName: map[string][]string{}}
	for _, path := range files {
		dir, name := filepath.Dir(path), filepath.Base(path)
		if name == "package.json" {
			p := &npmPackage{}
			_ = readJSON(s, path, p)
			l.packages[dir], l.byName[p.Name] = p, append(l.byName[p.Name], dir)
			continue
		}
		c := readConfig(s, path)
		if l.configs = append(l.configs, c); name == "tsconfig.json" || name == "jsconfig.json" {
			l.byFolder[dir] = c
		}
	}
	for dir := range l.packages {
		l.addLinks(dir)
	}
	for _, c := range l.configs {
		for _, name := range c.types {
			c.reach = append(c.reach, l.byName[packageName(name)]...)
		}
	}
	return l, nil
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
	return slices.ContainsFunc(manifests, func(glob string) bool {
		matched, _ := filepath.Match(glob, filepath.Base(path))
		return matched
	}) || slices.ContainsFunc(l.configs, func(c *config) bool { return slices.Contains(c.files, path) })
}

// nearest returns the closest folder above a file that has an entry in a map, or "".
func nearest[T any](byFolder map[string]*T, path string) string {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if byFolder[dir] != nil {
			return dir
		}
	}
	return ""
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

// failure says why the project of a file does not load, or returns "". Servers
// go on with default options, and so can call the file clean when it is not.
func (l *layout) failure(path, project string) string {
	own := l.byFolder[nearest(l.byFolder, path)]
	for _, c := range l.configs {
		if (c == own || c.path == project) && c.failure != "" {
			return "the TypeScript project does not load: " + c.failure + "; fix that, or install the project's dependencies"
		}
	}
	return ""
}

// seesSources reports whether a file that imports one of the project's packages
// by name is compiled against its sources, rather than its built output or nothing.
func (l *layout) seesSources(path, specifier, dir string) bool {
	referenced := false
	for _, c := range l.configs {
		if _, claimed := c.aliases(specifier); c.reaches(path) && claimed {
			return true
		}
		referenced = referenced || c.reaches(path) && slices.ContainsFunc(c.references, func(target string) bool { return fspath.Within(dir, target) })
	}
	p := l.packages[dir]
	entries := stringsIn([]any{p.Main, p.Types, p.Typings, p.Exports})
	built := len(entries) > 0 && !slices.ContainsFunc(entries, func(entry string) bool {
		return strings.HasPrefix(languageOf(entry), "typescript") && !strings.Contains(entry, ".d.")
	})
	linked := slices.ContainsFunc(inModules(ancestors(filepath.Dir(path)), packageName(specifier)), func(link string) bool { return resolved(link) == dir })
	return fspath.Within(dir, path) || linked && (referenced || !built)
}
