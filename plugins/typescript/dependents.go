package typescript

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A revision is a source before and after an edit. A missing file has an empty outline.
type revision struct {
	path          string
	before, after *outline
}

// dependents returns the files that some edits can affect, likeliest and nearest
// first. Garbled files have had syntax errors, so the compiler may read them otherwise than we do.
func (v *server) dependents(ctx context.Context, edits []sdk.Edit, garbled map[string]bool) ([]string, error) {
	var revisions []revision
	var changedManifests, names []string
	for _, edit := range edits {
		content, _ := v.ReadFile(edit.Path)
		if !isSource(edit.Path) {
			if filepath.Base(edit.Path) != "package.json" || !samePackage(edit.Before, content) {
				changedManifests = append(changedManifests, edit.Path)
			}
			continue
		}
		r := revision{edit.Path, outlineOf(edit.Path, edit.Before), outlineOf(edit.Path, content)}
		if edit.Created || edit.Deleted || garbled[edit.Path] || r.before.surface != r.after.surface || len(r.changedImports()) > 0 {
			revisions, names = append(revisions, r), append(names, changedWords(string(edit.Before), string(content))...)
		}
	}
	if len(revisions)+len(changedManifests) == 0 {
		return nil, nil
	}
	g, err := v.graph(ctx)
	if err != nil {
		return nil, err
	}

	var changed, global []string
	for _, r := range revisions {
		if changed = append(changed, r.path); r.before.global || r.after.global || g.movesGlobals(r) {
			global = append(global, r.path)
		}
	}
	for _, manifest := range changedManifests {
		changed = append(changed, g.governedBy(manifest)...)
	}
	reached := g.spreadFrom(changed, false)
	for _, path := range reached.files {
		if o := g.outlines[path]; o != nil && o.global && reached.carried[path] {
			global = append(global, path)
		}
	}
	files := reached.files
	if global = slices.DeleteFunc(global, func(path string) bool { return v.leftOut(g, path) }); len(global) > 0 {
		files = append(files, g.spreadFrom(g.compiledWith(global), false).files...)
	}
	seen := map[string]bool{}
	files = slices.DeleteFunc(files, func(path string) bool {
		repeated := seen[path]
		seen[path] = true
		return repeated || g.outlines[path] == nil
	})
	g.rank(files, names)
	return files, nil
}

// leftOut reports whether a file is in none of the configured programs, as build scripts often are.
func (v *server) leftOut(g *graph, path string) bool {
	p, dir := v.homes[path], nearest(g.byFolder, path)
	return p != nil && p.config == "" && dir != "" && len(g.importersOf(g.keysOf(path))) == 0 &&
		!slices.ContainsFunc(g.configs, func(c *config) bool { return c.reaches(path) && filepath.Dir(c.path) != dir })
}

func samePackage(before, after []byte) bool {
	var a, b npmPackage
	return json.Unmarshal(before, &a) == nil && json.Unmarshal(after, &b) == nil && reflect.DeepEqual(a, b)
}

func (r revision) changedImports() (specifiers []string) {
	for _, pair := range [][2]*outline{{r.before, r.after}, {r.after, r.before}} {
		for specifier := range pair[0].imports {
			if _, both := pair[1].imports[specifier]; !both {
				specifiers = append(specifiers, specifier)
			}
		}
	}
	return specifiers
}

// movesGlobals reports whether an added or removed import may have brought
// global declarations into the program, or taken them out.
func (g *graph) movesGlobals(r revision) bool {
	var queue []string
	for _, specifier := range r.changedImports() {
		keys := g.resolve(r.path, specifier)
		inProject := slices.ContainsFunc(keys, func(key string) bool { return len(g.files[key]) > 0 })
		if queue = append(queue, keys...); !inProject && !g.importedBeside(r.path, specifier) {
			return true
		}
	}
	for seen := map[string]bool{}; len(queue) > 0; queue = queue[1:] {
		if key := queue[0]; !seen[key] {
			seen[key] = true
			for _, path := range g.files[key] {
				if queue = append(queue, g.linked[path]...); g.outlines[path].global {
					return true
				}
			}
		}
	}
	return false
}

// importedBeside reports whether a package stays in a file's program through another file.
func (g *graph) importedBeside(path, specifier string) bool {
	dir := nearest(g.byFolder, path)
	for other, o := range g.outlines {
		// A file beside the tsconfig.json is often one that it leaves out.
		if _, has := o.imports[specifier]; has && other != path && nearest(g.byFolder, other) == dir &&
			(filepath.Dir(other) != dir || filepath.Dir(path) == dir) && languageOf(other)[0] == languageOf(path)[0] {
			return !isRelative(specifier)
		}
	}
	return false
}

// compiledWith returns the files that may be in one program with some of the given.
func (g *graph) compiledWith(paths []string) []string {
	users := g.spreadFrom(paths, true).files
	configs := slices.DeleteFunc(slices.Clone(g.configs), func(c *config) bool { return !slices.ContainsFunc(users, c.reaches) })
	loose := slices.ContainsFunc(users, func(path string) bool { return nearest(g.byFolder, path) == "" })
	files := g.matching(func(path string) bool {
		return loose && nearest(g.byFolder, path) == "" || slices.ContainsFunc(configs, func(c *config) bool { return c.reaches(path) })
	})
	home := nearest(g.byFolder, paths[0])
	near := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return nearest(g.byFolder, path) != home })
	return append(near, files...)
}

// governedBy returns the files whose meaning a manifest decides.
func (g *graph) governedBy(manifest string) []string {
	configs := slices.DeleteFunc(slices.Clone(g.configs), func(c *config) bool { return !slices.Contains(c.files, manifest) })
	return g.matching(func(path string) bool {
		return fspath.Within(filepath.Dir(manifest), path) || slices.ContainsFunc(configs, func(c *config) bool { return c.reaches(path) })
	})
}

func (g *graph) matching(match func(path string) bool) []string {
	files := slices.DeleteFunc(slices.Collect(maps.Keys(g.outlines)), func(path string) bool { return !match(path) })
	slices.Sort(files)
	return files
}
