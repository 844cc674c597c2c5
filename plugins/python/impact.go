package python

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// language keys a module by the last part of its name, which leadsTo narrows.
func language(l links, leadsTo func(importer string, i reach.Import, path string) bool) reach.Language {
	return reach.Language{
		Imports: importsOf, Declarations: declarations, LeadsTo: leadsTo,
		Keys:    l.keys,
		Resolve: func(_, module string) []string { return []string{filepath.Base(module)} },
	}
}

func (v server) leadsTo(importer string, i reach.Import, path string) bool {
	if slices.ContainsFunc(v.links.paths(path)[1:], func(alias string) bool { return mayBe(i.Module, alias) }) {
		return true
	}
	if !fspath.Within(v.Project, path) {
		return mayBe(i.Module, path)
	}
	root := v.rootOf(importer)
	if !mayBe(i.Module, path) {
		// After `from a import *` in b, the modules of a are b's too, though b has no such files.
		spelled := i.Name != reach.Whole && i.Name != reach.All && i.Name != presence
		return spelled && root == v.rootOf(path) && !v.provides(root, i.Module) && v.provides(root, filepath.Dir(i.Module))
	}
	if filepath.IsAbs(i.Module) {
		return true
	}
	searched := filepath.Clean(strings.TrimSuffix(moduleOf(path), i.Module))
	inPackage := fspath.Exists(filepath.Join(searched, "__init__.py"))
	if root != v.rootOf(path) { // another root's module may only share the name
		return !inPackage && !v.provides(root, i.Module)
	}
	// `import logging` does not mean app/logging.py, unless the server may look in that package.
	return !inPackage || fspath.Within(searched, importer) || v.maySearch(searched)
}

// maySearch reports whether a folder may be on the server's search path.
func (v server) maySearch(dir string) bool {
	isDir := func(listed string) bool { return fspath.Resolve(v.Root, listed) == dir }
	listed := slices.Concat(v.config.extraPaths, v.editables, filepath.SplitList(v.Server.Env["PYTHONPATH"]))
	return v.config.ownRoots || filepath.Base(dir) == "src" || slices.ContainsFunc(listed, isDir)
}

// provides reports whether a root has a file that a module can be.
func (v server) provides(root, module string) bool {
	if v.providers == nil {
		v.providers = map[string]set{}
		for _, path := range v.graph.Files() {
			insert(v.providers, filepath.Base(moduleOf(path)), path)
		}
	}
	for path := range v.providers[filepath.Base(module)] {
		if mayBe(module, path) && v.rootOf(path) == root {
			return true
		}
	}
	return false
}

// An impact is what some edits changed.
type impact struct {
	changes    []reach.Change
	lost       []string // the names that went, or are declared differently
	relinked   []string // the files whose imports differ
	everything bool
}

func (m impact) empty() bool {
	return !m.everything && len(m.relinked) == 0 && !slices.ContainsFunc(m.changes, func(c reach.Change) bool { return !c.Empty() })
}

func (v server) impactOf(edits []sdk.Edit) (m impact) {
	for _, edit := range edits {
		switch {
		case isSource(edit.Path):
			m.add(edit, v.read(edit.Path))
		case listsRequirements(edit.Path):
			m.changes = append(m.changes, v.replacedPackages(edit.Path, string(edit.Before), v.read(edit.Path))...)
		}
		m.everything = m.everything || reconfigures(v.Session, edit)
	}
	return m
}

func (m *impact) add(edit sdk.Edit, after string) {
	before := string(edit.Before)
	// The outline has the imports that other files can see, so the others are not compared.
	change := reach.Language{Declarations: declarations}.Compare(edit.Path, before, after)
	if edit.Created || edit.Deleted {
		change.Changed = append(change.Changed, reach.All)
	}
	// The file's own declarations may be made from an inherited member that a new one hides.
	if slices.ContainsFunc(change.NewMembers, func(name string) bool { return reach.Occurrences(before, name) != nil }) {
		change.Changed = append(change.Changed, change.Extended...)
	}
	m.changes = append(m.changes, change)
	if !change.Empty() {
		m.lost = append(m.lost, lostNames(edit, after)...)
	}
	if !slices.Equal(parse(before).imports(), parse(after).imports()) {
		m.relinked = append(m.relinked, edit.Path)
	}
}

// lostNames returns those that an edit removed from a source, or declares differently.
func lostNames(edit sdk.Edit, after string) []string {
	if !isSource(edit.Path) {
		return nil
	}
	wellFormed := true
	outline := func(path, text string) ([]reach.Declaration, bool) {
		list, certain := signatures(path, text)
		wellFormed = wellFormed && (certain || text != after)
		return list, certain
	}
	lost := reach.Language{Declarations: outline}.Compare(edit.Path, string(edit.Before), after).Lost
	if edit.Deleted {
		lost = append(lost, filepath.Base(moduleOf(edit.Path)))
	}
	return choose(wellFormed, lost, nil) // a syntax error only seems to remove what follows it
}

// dependents returns the files that an impact can affect, the likeliest first.
func (v server) dependents(ctx context.Context, m impact) ([]string, error) {
	if m.everything {
		files, err := v.Files(ctx)
		return slices.DeleteFunc(files, v.foreign), err
	}
	mixers, err := v.weighNewMembers(ctx, m.changes)
	if err != nil {
		return nil, err
	}
	files, err := v.graph.Dependents(ctx, v.Session, m.changes)
	files = append(files, mixers...)
	if err != nil || len(m.relinked) == 0 || !v.reportsCycles() {
		return files, err
	}
	// A new cycle is reported in just one of its files, whichever sorts first.
	if err := v.graph.Load(ctx, v.Session); err != nil {
		return nil, err
	}
	return append(files, v.graph.Above(m.relinked...)...), nil
}

// reportsCycles errs towards yes. The rule is on by default in a project that configures basedpyright.
func (v server) reportsCycles() bool {
	return v.config.namesCycles || len(v.config.files) > 0 && strings.HasPrefix(v.Server.Name, "basedpyright")
}

// onlyElsewhere reports whether an edit that changed no declaration lies in one
// function, and all the diagnostics of the new text outside it.
func onlyElsewhere(before, after string, diagnostics []sdk.Diagnostic) bool {
	was, is := parse(before), parse(after)
	shortest := min(len(was.text), len(is.text))
	head, tail := 0, 0
	for head < shortest && was.text[head] == is.text[head] {
		head++
	}
	for head+tail < shortest && was.text[len(was.text)-1-tail] == is.text[len(is.text)-1-tail] {
		tail++
	}
	_, _, wasInside := functionAround(was.body, len(was.text), head, len(was.text)-tail)
	start, end, isInside := functionAround(is.body, len(is.text), head, len(is.text)-tail)
	first, last := reach.Position(is.text, start).Line, reach.Position(is.text, end).Line
	return wasInside && isInside && !slices.ContainsFunc(diagnostics, func(d sdk.Diagnostic) bool {
		return first <= d.Start.Line && d.Start.Line <= last || strings.HasPrefix(d.Code, "reportUnused")
	})
}

// functionAround returns the offsets of the outermost function that holds a span, in a block that runs to a limit.
func functionAround(block []*statement, limit, from, to int) (start, end int, found bool) {
	for i, s := range block {
		end = limit
		if i+1 < len(block) {
			end = block[i+1].offset
		}
		switch {
		case from <= s.offset || to > end:
		case s.keyword() == "def":
			return s.offset, end, true
		default:
			return functionAround(s.body, end, from, to)
		}
	}
	return 0, 0, false
}
