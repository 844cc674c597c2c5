package typescript

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file joins imports to files in the graph. A key is a path with no
// extension, or a package's folder with a final slash for all that is in it.

func (x *index) keyOf(target string) string {
	key := stem(target)
	for link, end := range x.links {
		if fspath.Within(stem(link), key) {
			return stem(end) + key[len(stem(link)):]
		}
	}
	return key
}

func (x *index) keysOf(path string) []string {
	if !filepath.IsAbs(path) {
		return []string{strings.TrimPrefix(path, dataKey(""))}
	}
	keys := []string{stem(path)}
	for _, c := range x.configsNear(path) {
		for _, suffix := range c.suffixes {
			if plain := strings.TrimSuffix(keys[0], suffix); !slices.Contains(keys, plain) {
				keys = append(keys, plain)
			}
		}
	}
	if keys[0] == path { // require() and bundlers add its extension
		keys = append(keys, strings.TrimSuffix(path, filepath.Ext(path)))
	}
	if slices.Contains(keys, filepath.Join(filepath.Dir(path), "index")) {
		keys = append(keys, filepath.Dir(path))
	}
	for dir := nearest(x.packages, path); dir != ""; dir = nearest(x.packages, dir) {
		keys = append(keys, dir+"/")
	}
	return append(append(keys, anyFile), nameKeysOf(path)...)
}

// resolve returns the keys of all that an import may mean.
func (x *index) resolve(path, specifier string) (keys []string) {
	if isMark(specifier) {
		return nil
	}
	if !isRelative(specifier) {
		keys = append(keys, installedKey(packageName(specifier)))
		for _, dir := range x.byName[packageName(specifier)] {
			keys = append(keys, dir+"/")
		}
	}
	if x.doubted[[2]string{path, specifier}] {
		keys = append(keys, x.doubtKey(specifier))
	}
	for _, target := range x.targets(path, withoutQuery(specifier)) {
		keys = append(keys, x.keyOf(target))
		if x.packages[target] != nil {
			keys = append(keys, target+"/")
		}
	}
	return keys
}

// leadsTo narrows what the keys have matched.
func (x *index) leadsTo(importer string, i reach.Import, path string) bool {
	mayBeExportsObject := i.As == "default" && isJavaScript(path)
	if i.Name == reach.All && i.As != "" && !x.isNamespace(i.As) && !mayBeExportsObject {
		return false
	}
	if isRelative(i.Module) || !x.graph.Has(path) {
		return true
	}
	name := packageName(i.Module)
	for _, dir := range x.byName[name] {
		if entries := x.entryFilesOf(dir, "."+i.Module[len(name):]); len(entries) > 0 && fspath.Within(dir, path) {
			return slices.Contains(entries, path) || slices.Contains(x.imported(importer, i.Module), path)
		}
	}
	return true
}

func (x *index) isNamespace(name string) bool {
	if x.namespaces == nil {
		x.namespaces = set{}
		for path := range x.edges {
			for _, i := range x.graph.Imports(path) {
				if i.Name == reach.Whole && i.PassesOn {
					x.namespaces[i.As] = true
				}
			}
		}
	}
	return x.namespaces[membersOf(name)]
}

// entryFilesOf returns the sources through which a subpath of a package is imported, or nil if those are not known.
func (x *index) entryFilesOf(dir, subpath string) []string {
	key, p := [2]string{dir, subpath}, x.packages[dir]
	files, known := x.entryFiles[key]
	if known || p.TypesVersions != nil {
		return files
	}
	all := []map[string][]string{p.entries(""), x.sourcePathsOf(dir, nil)}
	for _, c := range x.configs {
		all = append(all, x.sourcePathsOf(dir, c))
	}
	for _, entries := range all {
		for pattern, substitutes := range entries {
			for _, target := range expand(subpath, pattern, substitutes) {
				files = append(files, x.files[x.keyOf(fspath.Resolve(dir, target))]...)
			}
		}
	}
	// They may be built from sources that could not be found.
	if !slices.ContainsFunc(files, isImplementation) && slices.ContainsFunc(x.files[dir+"/"], isImplementation) {
		files = nil
	}
	files = distinct(files)
	x.entryFiles[key] = files
	return files
}

// The graph takes these in place of a changed file's path.

// dataKey stands for a file that changed only for those who import it by its path.
func dataKey(path string) string { return "data:" + path }

// installedKey stands for a package of some name, wherever it is installed.
func installedKey(name string) string { return "node_modules/" + name + "/" }
