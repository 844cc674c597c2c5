package typescript

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file finds the sources behind the built entry points of the project's own packages.

func isImplementation(path string) bool { return isTypeScript(path) && !isDeclarationFile(path) }

// isBuilt reports whether the package is imported through other files than its TypeScript.
func (p *npmPackage) isBuilt() bool {
	for _, files := range p.entries("") {
		if slices.ContainsFunc(files, func(file string) bool {
			return isDeclarationFile(file) || isJavaScript(file) || filepath.Ext(file) == ""
		}) {
			return true
		}
	}
	return false
}

// unbuiltEntries returns the targets of an import of a package whose entry points are its sources.
func (l *layout) unbuiltEntries(path, specifier string) (targets []string) {
	name := packageName(specifier)
	for _, dir := range l.byName[name] {
		if name == "" || l.packages[dir].isBuilt() || !l.isLinked(filepath.Dir(path), name, dir) {
			continue
		}
		for subpath, files := range l.packages[dir].entries("") {
			for _, file := range expand("."+specifier[len(name):], subpath, files) {
				targets = append(targets, filepath.Join(dir, file))
			}
		}
	}
	return targets
}

// sourcePaths returns, as for the option `paths`, where a built package's specifiers would lead if it were rebuilt now.
func (x *index) sourcePaths(dir string, matched conditions) map[string][]string {
	p, paths := x.packages[dir], map[string][]string{}
	if !p.isBuilt() {
		return nil
	}
	tree := sourceTree{dir: dir, files: keep(x.files[dir+"/"], isImplementation)}
	for _, c := range x.configs {
		if c.dir() == dir && c.rootDir != "" {
			tree.roots = append(tree.roots, c.rootDir)
		}
	}
	tree.roots = append(tree.roots, filepath.Join(dir, "src"), filepath.Join(dir, "source"), filepath.Join(dir, "lib"))
	for subpath, files := range p.entries(matched) {
		sources, output := tree.sourcesOf(subpath, files)
		if len(files) == 0 && p.hasExports() { // null blocks it, so no wider pattern may lead to its source
			paths[subpath] = []string{filepath.Join(dir, "not-exported")}
		}
		if sources == nil {
			continue
		}
		paths[subpath] = sources
		// With no `exports`, the files beside the entry can be imported too.
		if !p.hasExports() && output != "" {
			paths["./"+filepath.ToSlash(filepath.Dir(output))+"/*"] = []string{filepath.Join(filepath.Dir(sources[0]), "*")}
		}
	}
	return paths
}

// A sourceTree is the TypeScript of one package.
type sourceTree struct {
	dir   string
	roots []string // the folders that its build may start from
	files []string
}

// sourcesOf returns what an entry is built from and, if its files keep their names, one of those.
//
// Build tools differ, but most put a source under some folders of output and change its extension.
func (t sourceTree) sourcesOf(subpath string, files []string) (sources []string, output string) {
	if i := slices.IndexFunc(files, isImplementation); i >= 0 {
		return []string{filepath.Join(t.dir, files[i])}, ""
	}
	files = keep(files, func(file string) bool { return isSource(file) || filepath.Ext(file) == "" })
	for _, file := range files {
		parts := strings.Split(filepath.ToSlash(stem(filepath.Clean(file))), "/")
		for dropped := 1; dropped < len(parts); dropped++ {
			if sources := t.find(append(t.roots, t.dir), filepath.Join(parts[dropped:]...)); sources != nil {
				return sources, filepath.Clean(file)
			}
		}
	}
	if len(files) == 0 {
		return nil, ""
	}
	return t.find(t.roots, subpath), "" // a bundle may have any name
}

// find looks in some folders for a name with no extension, which may have a star.
func (t sourceTree) find(roots []string, name string) []string {
	for _, root := range roots {
		var places []string
		for _, ending := range []string{".ts", ".tsx", ".mts", ".cts", "/index.ts", "/index.tsx"} {
			places = append(places, filepath.Join(root, name+ending))
		}
		for _, place := range places {
			switch {
			case !slices.ContainsFunc(t.files, func(file string) bool { return expand(file, place, places) != nil }):
			case strings.Contains(name, "*"):
				return append(places, filepath.Join(root, name))
			default:
				return []string{place}
			}
		}
	}
	return nil
}

// isLinked reports whether a package's name leads to its folder, from another folder.
func (l *layout) isLinked(from, name, dir string) bool {
	if nearest(l.packages, filepath.Join(from, "package.json")) == dir && l.packages[dir].hasExports() {
		return true
	}
	links := inModules(ancestors(from), name)
	i := slices.IndexFunc(links, fspath.Exists)
	return i >= 0 && resolved(links[i]) == dir
}

// A bridge is what a configuration needs so as to import the project's packages from their sources.
type bridge struct {
	paths      map[string][]string
	references []string // so that those sources are read with their own options
	packages   set      // their folders
}

// bridge returns that for some package names, as they are imported from a folder under a configuration, which may be nil.
func (x *index) bridge(from string, c *config, names set) bridge {
	b := bridge{paths: map[string][]string{}, packages: set{}}
	for _, name := range sorted(names) {
		for _, dir := range x.byName[name] {
			if c != nil && c.claims(name) || !x.isLinked(from, name, dir) {
				continue
			}
			for subpath, sources := range x.sourcePathsOf(dir, c) {
				b.paths[name+subpath[1:]] = sources
				b.packages[dir] = true
			}
			if own := x.builderOf(dir); own != nil && b.packages[dir] && !fspath.Within(own.dir(), from) && !slices.Contains(b.references, own.path) {
				b.references = append(b.references, own.path)
			}
		}
	}
	return b
}

func (c *config) claims(specifier string) bool {
	_, claimed := c.aliases(specifier)
	return claimed
}

// sourcePathsOf is sourcePaths for an importer with some configuration, or none.
func (x *index) sourcePathsOf(dir string, c *config) map[string][]string {
	matched := x.conditionsOf(c)
	key := [2]string{dir, string(matched)}
	if _, known := x.entryPoints[key]; !known {
		x.entryPoints[key] = x.sourcePaths(dir, matched)
	}
	return x.entryPoints[key]
}

// builderOf returns the configuration that compiles the sources of a built package, or nil.
func (x *index) builderOf(dir string) *config {
	paths := x.sourcePathsOf(dir, nil)
	for _, subpath := range sorted(paths) {
		for _, c := range x.findable(paths[subpath][0]) {
			if c.failure == "" && c.includes(paths[subpath][0]) {
				return c
			}
		}
	}
	return nil
}

// unbridged returns the specifier by which a file imports the built output of a package, if its sources can't stand in.
func (x *index) unbridged(path, dir string) string {
	if fspath.Within(dir, path) || !slices.ContainsFunc(x.files[dir+"/"], isImplementation) {
		return ""
	}
	for _, specifier := range x.modulesOf(path) {
		name := packageName(specifier)
		if !slices.Contains(x.byName[name], dir) || slices.ContainsFunc(x.configsNear(path), func(c *config) bool { return c.claims(specifier) }) {
			continue
		}
		if !x.isLinked(filepath.Dir(path), name, dir) || x.packages[dir].isBuilt() && len(x.sourcePathsOf(dir, nil)) == 0 {
			return specifier
		}
	}
	return ""
}
