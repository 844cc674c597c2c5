package clangd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/reach"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file finds the uses of a definition that an edit took away. Only a linker would, and clangd is none.

// Files of these kinds can define a symbol too.
var otherDefiners = slices.Concat(otherUsers, []string{"*.rs", "*.go", "*.zig", "*.f", "*.f90", "*.ld", "*.lds"})

// definitions returns what the linker finds in a text.
func definitions(o *outline) map[symbol]bool {
	defined := map[symbol]bool{}
	for _, e := range o.entities {
		if e.defined && !e.private {
			defined[e.symbol] = true
		}
	}
	return defined
}

// lostDefinitions remembers those that the edits took away, with the sources that they
// took out of the build. It returns the files that use these, or those that are back.
func (d *diagnosis) lostDefinitions(ctx context.Context, dropped []string) (users []string, err error) {
	var concerned []symbol
	lose := func(path string, before, after *outline) {
		was, is := definitions(before), definitions(after)
		for s := range is {
			if _, lost := d.lost[s]; lost && !was[s] {
				concerned = append(concerned, s)
			}
		}
		for s := range was {
			if !is[s] && after.certain && !after.hasNewMacroCall(before) {
				d.lost[s] = isC(path)
				concerned = append(concerned, s)
			}
		}
	}
	for _, e := range d.edits {
		if isSource(e.Path) && !e.Empty() {
			lose(e.Path, outlineOf(e.before), outlineOf(e.after))
		}
	}
	for _, path := range dropped {
		lose(path, outlineOf(textOf(d.s, path)), outlineOf(""))
	}
	l, err := d.link(ctx, concerned)
	if err != nil {
		return nil, err
	}
	for _, s := range concerned {
		uses := l.uses(s)
		if len(uses) == 0 {
			delete(d.lost, s)
		}
		if _, wasLost := d.reported[s]; wasLost || !l.isDefined(s) {
			users = append(users, slices.Collect(maps.Keys(uses))...)
		}
	}
	slices.Sort(users)
	return users, nil
}

// hasNewMacroCall reports whether a text has gained a statement that may define anything.
func (o *outline) hasNewMacroCall(before *outline) bool {
	return slices.ContainsFunc(o.declarations, func(d reach.Declaration) bool {
		same := func(old reach.Declaration) bool { return old.Text == d.Text }
		return slices.Contains(d.Names, reach.All) && !d.Inert && d.Text[0] != '#' && !slices.ContainsFunc(before.declarations, same)
	})
}

// linkProblems adds to a verdict the uses of lost definitions that are still lost in the view.
func (d *diagnosis) linkProblems(ctx context.Context, files []sdk.FileVerdict) error {
	symbols := slices.SortedFunc(maps.Keys(d.lost), compareSymbols)
	l, err := d.link(ctx, symbols)
	if err != nil {
		return err
	}
	for _, s := range symbols {
		if l.isDefined(s) {
			continue
		}
		uses := l.uses(s)
		for i := range files {
			u, used := uses[files[i].Path]
			if !used || files[i].State == sdk.Unreached {
				continue
			}
			problem := sdk.Diagnostic{
				Start: reach.Position(textOf(d.s, files[i].Path), u.offset), Severity: sdk.Error, Code: "undefined_reference", Source: "houston-lsp",
				Message: fmt.Sprintf("'%s' is no longer defined in the project, so linking will fail", s),
			}
			// C++ has overloads and namespaces, and a library may have the same function.
			if !u.certain || !d.lost[s] || l.elsewhere[s.name] || d.outside.mentions(d.s, s.name) {
				problem.Severity = sdk.Warning
				problem.Message = fmt.Sprintf("'%s' is no longer defined in the project, so linking may fail", s)
			}
			files[i].Diagnostics = append(files[i].Diagnostics, problem)
			d.reported[s] = true
		}
	}
	return nil
}

func (s symbol) String() string {
	if s.class == "" {
		return s.name
	}
	return s.class + "::" + s.name
}

func compareSymbols(a, b symbol) int { return strings.Compare(a.String(), b.String()) }

// A linkage holds the files of the build that mention some symbols.
type linkage struct {
	files     map[string][]string // by name
	outlines  map[string]*outline
	elsewhere set // the names that files of other languages mention
}

func (d *diagnosis) link(ctx context.Context, symbols []symbol) (*linkage, error) {
	var names []string
	for _, s := range symbols {
		names = append(names, s.name)
	}
	l := &linkage{files: map[string][]string{}, outlines: map[string]*outline{}, elsewhere: set{}}
	found, err := d.s.Search(ctx, names, slices.Concat(graphGlobs, otherDefiners)...)
	for path, has := range found {
		if d.has(path) && !d.mayBeLinked(path) {
			continue
		}
		if d.has(path) {
			l.outlines[path] = outlineOf(textOf(d.s, path))
		}
		for _, name := range has {
			if d.has(path) {
				l.files[name] = append(l.files[name], path)
			} else {
				l.elsewhere[name] = true
			}
		}
	}
	return l, err
}

// mayBeLinked also takes a source that is newer than the database, which can't list it yet.
func (d *diagnosis) mayBeLinked(path string) bool {
	isOlder := func(database string) bool { return modified(database) < modified(path) }
	return d.isInBuild(path) || slices.ContainsFunc(d.db.used, isOlder)
}

func (l *linkage) isDefined(s symbol) bool {
	return slices.ContainsFunc(l.files[s.name], func(path string) bool {
		o := l.outlines[path]
		// What a header keeps private, its includers have too.
		defines := func(e entity) bool {
			sameClass := e.class == s.class || s.class == "" || e.class == "" // a qualifier may be a namespace
			return e.name == s.name && sameClass && e.defined && (!e.private || !isSource(path) || s.class != "")
		}
		isMacro := func(t token) bool {
			directive, rest := t.directive()
			return directive == "define" && firstWord(rest) == s.name
		}
		return !o.certain && isSource(path) && o.mayDefine(s.name) || slices.ContainsFunc(o.entities, defines) || slices.ContainsFunc(o.tokens, isMacro)
	})
}

// mayDefine is for a text that has no outline: a definition follows a type.
func (o *outline) mayDefine(name string) bool {
	for i, t := range o.tokens {
		if t.text == name && i > 0 && (o.tokens[i-1].isWord() && o.tokens[i-1].text != "return" || o.tokens[i-1].text == "*") {
			return true
		}
	}
	return false
}

// A use is the first place in a file that needs a symbol.
type use struct {
	offset  int
	certain bool // it is a call, and no #if is around it
}

// uses returns them by file. The calls of a method can't be told from its namesakes', so its declaration stands for them.
func (l *linkage) uses(s symbol) map[string]use {
	uses := map[string]use{}
	for _, path := range l.files[s.name] {
		o := l.outlines[path]
		u, used := o.useOf(s.name)
		if used && s.class == "" {
			uses[path] = u
		}
		for _, e := range o.entities {
			if e.symbol == s && s.class != "" && !e.defined {
				uses[path] = use{offset: o.tokens[e.from].offset}
			}
		}
	}
	return uses
}

func (o *outline) useOf(name string) (u use, used bool) {
	declared := map[int]bool{}
	for _, e := range o.entities {
		switch {
		case e.name == name && e.defined && e.class == "":
			return use{}, false // it has its own
		case !e.defined:
			for i := e.from; i < e.to; i++ {
				declared[i] = true
			}
		}
	}
	conditional := map[int]bool{}
	for _, b := range blocksOf(o.tokens) {
		for _, t := range b.tokens {
			conditional[t.offset] = true
		}
	}
	for i := 1; i+1 < len(o.tokens); i++ {
		before, t := o.tokens[i-1], o.tokens[i]
		called := o.tokens[i+1].text == "("
		switch {
		case t.text != name || declared[i] || before.text == "." || before.text == "->":
		case before.isWord() && !plainKeywords[before.text] || before.text == "*" && !called:
			return u, used // a local name, or a field, hides it
		case called && !conditional[t.offset]:
			return use{t.offset, true}, true
		case !used:
			u, used = use{offset: t.offset}, true
		}
	}
	return u, used
}
