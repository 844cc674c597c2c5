package typescript

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about the declarations that reach other files with no import.

// reachedGlobals returns the global files among some, each with the words that may mean something else there.
func (im *impact) reachedGlobals(reached []string) (changes []reach.Change) {
	imports := im.importsFrom(reached, keep(reached, im.index.isGlobal))
	for _, path := range sorted(imports) {
		c := reach.Change{Path: path}
		for _, i := range imports[path] {
			c.Private = append(c.Private, cmp.Or(i.As, reach.All))
		}
		changes = append(changes, c)
	}
	return changes
}

// usersOfGlobals returns the files that a change to a global file affects, each with the words that it has changed there.
func (im *impact) usersOfGlobals(ctx context.Context, c reach.Change) (users []reach.Change, err error) {
	text, _ := reach.Read(im.Session, c.Path)
	names := madeFrom(parse(c.Path, text), slices.Concat(c.Changed, c.Private))
	if slices.Contains(c.Changed, reach.All) || isJSXRuntime(c.Path) {
		names = []string{reach.All}
	}
	if len(names) == 0 {
		return nil, nil
	}
	audience := keep(im.plan.compiledWith(c.Path), func(path string) bool { return !im.settled[path] && path != c.Path })
	anyName := slices.Contains(names, reach.All)
	var mentions map[string][]string
	if !anyName {
		mentions, err = im.Search(ctx, distinct(names))
	}
	for _, path := range audience {
		words := slices.Sorted(slices.Values(mentions[path]))
		if anyName {
			words, im.settled[path] = []string{reach.All}, true
		}
		if len(words) > 0 {
			users = append(users, reach.Change{Path: path, Private: words})
			im.certain = append(im.certain, path)
		}
	}
	return users, err
}

// madeFrom returns the global names of a source that some changed words bear on.
func madeFrom(src source, words []string) []string {
	declarations := slices.DeleteFunc(src.declarations(), func(d reach.Declaration) bool { return d.Inert })
	mentions := make([]set, len(declarations))
	for i, d := range declarations {
		mentions[i] = setOf(slices.Collect(reach.Words(d.Text))...)
	}
	var global []string
	isScript := src.isScript()
	if isScript {
		global = slices.DeleteFunc(slices.Clone(words), func(word string) bool { return word == reach.All })
	}
	closure(words, func(word string) (names []string) {
		for i, d := range declarations {
			if word == reach.All || mentions[i][word] {
				names = append(names, d.Names...)
			}
		}
		global = append(global, keep(names, func(name string) bool { return isScript || name == reach.All })...)
		return names
	})
	return global
}

// addMovedImports takes in the modules that a file has begun or ceased to
// import. They may bring files and global declarations into its program, or take them out.
func (im *impact) addMovedImports(path string, before []reach.Import) {
	x, was := im.index, set{}
	forEffect := set{}
	for _, i := range slices.Concat(before, x.graph.Imports(path)) {
		forEffect[i.Module] = forEffect[i.Module] || i.Name == noName && i.As == ""
	}
	for _, i := range before {
		was[i.Module] = true
	}
	for _, specifier := range sorted(forEffect) {
		if isMark(specifier) || was[specifier] == slices.Contains(x.modulesOf(path), specifier) {
			continue
		}
		sources := x.imported(path, specifier)
		for _, entry := range x.unbuiltEntries(path, specifier) {
			sources = append(sources, x.preferred(entry)...)
		}
		sources = closure(sources, func(path string) []string { return x.edges[path] })
		// Any of these may come or go with the import.
		sources = keep(sources, func(source string) bool {
			return !im.inAllPrograms(path, func(p *program) bool { return p.guessed || p.hasRoot(source) })
		})
		if !was[specifier] {
			im.certain = append(im.certain, sources...)
		}
		typings := im.hasTypings(path, specifier) && !im.inAllPrograms(path, func(p *program) bool { return im.importsElsewhere(p, path, specifier) })
		switch {
		case slices.ContainsFunc(sources, x.isGlobal) || typings && forEffect[specifier]:
			im.relinked = true
			im.certain = append(im.certain, im.plan.compiledWith(path)...)
		case typings:
			im.doubtful = append(im.doubtful, im.plan.compiledWith(path)...)
		}
	}
}

// hasTypings reports whether an import leads to declarations that the graph does not hold.
func (im *impact) hasTypings(path, specifier string) bool {
	dir, name := filepath.Dir(path), packageName(specifier)
	switch extension := filepath.Ext(specifier[len(name):]); {
	case isRelative(specifier), slices.Contains(assetExtensions, extension):
		return false
	case strings.HasPrefix(specifier, libPrefix):
		return true
	}
	described := strings.Replace(strings.TrimPrefix(name, "@"), "/", "__", 1)
	return installed(dir, name) != "" || installed(dir, "@types/"+described) != ""
}

var assetExtensions = strings.Fields(".css .scss .sass .less .json .svg .png")

// inAllPrograms reports whether something holds for each program of a file.
func (im *impact) inAllPrograms(path string, holds func(*program) bool) bool {
	holders := im.plan.holders[path]
	if len(holders) == 0 { // it is deleted
		holders = keep(im.plan.programs, func(p *program) bool { return im.plan.sees(p, []string{path}) })
	}
	return !slices.ContainsFunc(holders, func(p *program) bool { return !holds(p) })
}

func (im *impact) importsElsewhere(p *program, path, specifier string) bool {
	for other := range p.members {
		if other != path && slices.Contains(im.index.modulesOf(other), specifier) {
			return true
		}
	}
	return false
}
