package clangd

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file decides which other files the edits can break.

// An edit is one of a source, a header or another included file.
type edit struct {
	reach.Change
	before, after string
	included      bool
}

func (d *diagnosis) readEdits() {
	for _, e := range d.req.Edits {
		if e.Deleted {
			d.deleted[filepath.Base(e.Path)] = true
		}
		if isManifest(e.Path) && !d.isIncluded(e.Path) {
			continue
		}
		d.edits = append(d.edits, edit{d.Change(d.s, e), string(e.Before), textOf(d.s, e.Path), d.isIncluded(e.Path)})
	}
}

// includers returns the files that the edits can break through an #include, the likeliest first.
func (d *diagnosis) includers(ctx context.Context) ([]string, error) {
	var edits []edit
	var paths []string
	for _, e := range d.edits {
		if e.included && (!e.Empty() || e.changesCode()) {
			edits, paths = append(edits, e), append(paths, e.Path)
		}
	}
	if len(edits) == 0 {
		return nil, nil
	}
	defined, err := d.macros.All(ctx, d.s)
	if err != nil {
		return nil, err
	}
	above := set{}
	for _, path := range slices.Concat(paths, d.Above(paths...)) {
		above[path] = true
	}
	// A header sees an edited one if some unit includes both.
	units := map[string]string{}
	sharedUnit := func(header string) string {
		if _, known := units[header]; !known {
			units[header] = d.unitAbove(header, func(unit string) bool { return above[unit] })
		}
		return units[header]
	}
	d.sees = func(path string) bool { return sharedUnit(path) != "" }
	d.aliases = pasters(defined)

	var changes []reach.Change
	for _, e := range edits {
		change, err := d.widened(ctx, e.Change, defined)
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	files, err := d.Dependents(ctx, d.s, changes)
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		files = append(files, d.otherContexts(e, defined)...)
	}
	// A header is only truly judged in a unit. One that does not include the edited file can't even be judged alone.
	var dependents []string
	for _, path := range files {
		if above[path] {
			dependents = append(dependents, path)
		}
	}
	for _, path := range files {
		chosen := func(unit string) bool { return slices.Contains(dependents, unit) && d.isUnit(unit) }
		if !d.isUnit(path) && d.sees(path) && d.nearestAbove(path, chosen) == "" {
			dependents = append(dependents, sharedUnit(path))
		}
	}
	return dependents, nil
}

func (e edit) changesCode() bool { return spell(tokensOf(e.before)) != spell(tokensOf(e.after)) }

// widened makes a change reach every includer, if a name of it may be used where no file of the project spells it.
func (d *diagnosis) widened(ctx context.Context, c reach.Change, defined map[string]macros) (reach.Change, error) {
	// What looks like a function may be a macro that declares other names.
	isMacro := func(name string) bool {
		for _, m := range defined {
			if m.takesArguments[name] {
				return true
			}
		}
		return false
	}
	inLibrary := func(name string) bool { return d.outside.mentions(d.s, name) }
	if slices.Contains(c.Changed, reach.All) || slices.ContainsFunc(c.Lost, isMacro) || slices.ContainsFunc(c.Changed, inLibrary) {
		c.Changed = everything
	}
	// A template can call a new method without naming its class.
	users, err := d.s.Search(ctx, c.NewMembers, graphGlobs...)
	delete(users, c.Path)
	if slices.ContainsFunc(c.NewMembers, inLibrary) || slices.ContainsFunc(slices.Collect(maps.Keys(users)), d.isIncluded) {
		c.Changed = slices.Concat(c.Changed, c.Extended)
	}
	return c, err
}

// pasters returns a function that lists the macros which can make a name with ##.
func pasters(defined map[string]macros) func(name string) []string {
	var pastes []paste
	for _, m := range defined {
		pastes = append(pastes, m.pastes...)
	}
	return func(name string) (macros []string) {
		for _, p := range pastes {
			if p.makes(name) {
				macros = append(macros, p.macro)
			}
		}
		return macros
	}
}

// otherContexts returns the files that can make the new text of a header mean
// something else than it does alone: by their language, or by a macro that it now mentions.
func (d *diagnosis) otherContexts(e edit, defined map[string]macros) (files []string) {
	inC := d.unitAbove(e.Path, isC)
	inCPP := d.unitAbove(e.Path, func(unit string) bool { return !isC(unit) })
	if inC != "" && inCPP != "" {
		files = append(files, inC, inCPP)
	}
	old := set{}
	for word := range reach.Words(spell(tokensOf(e.before))) {
		old[word] = true
	}
	words := slices.DeleteFunc(slices.Collect(reach.Words(spell(tokensOf(e.after)))), func(word string) bool { return old[word] })
	for _, b := range d.editedBlocks(e) {
		words = append(words, b.tested()...)
	}
	for _, path := range slices.Sorted(maps.Keys(defined)) {
		isEdited := func(includer string) bool { return includer == e.Path }
		if path != e.Path && slices.ContainsFunc(words, defined[path].defines) && d.nearestAbove(path, isEdited) == "" {
			files = append(files, path)
		}
	}
	return files
}

// listDependents adds them to a verdict, each once.
func (d *diagnosis) listDependents(verdict *sdk.Verdict, paths []string) {
	listed := set{}
	for _, file := range verdict.Files {
		listed[file.Path] = true
	}
	for _, path := range paths {
		if !listed[path] && fspath.Within(d.s.Project, path) && (isSource(path) || isHeader(path)) {
			listed[path] = true
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path})
		}
	}
}
