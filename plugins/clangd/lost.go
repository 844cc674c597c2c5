package clangd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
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
		files := slices.DeleteFunc(slices.Clone(l.files[s.name]), func(path string) bool { return len(l.usesIn(path, s)) == 0 })
		if len(files) == 0 {
			delete(d.lost, s)
		}
		defined := l.isDefined(s)
		if defined && !d.reported[s] {
			continue
		}
		users = append(users, files...)
		for _, path := range files {
			if !defined {
				d.sought[path] = append(d.sought[path], s.name)
			}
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
	symbols = slices.DeleteFunc(symbols, l.isDefined)
	for i, file := range files {
		if file.State == sdk.Unreached || l.outlines[file.Path] == nil {
			continue
		}
		inactive := sync.OnceValues(func() (map[int]bool, error) { return d.inactiveLines(ctx, file.Path) })
		for _, s := range symbols {
			u, used, err := firstRead(l.usesIn(file.Path, s), inactive)
			if err != nil {
				return err
			}
			if !used {
				continue
			}
			// C++ has overloads and namespaces, and a library may have the same function.
			severity, verb := sdk.Error, "will"
			if !u.called || !d.lost[s] || l.elsewhere[s.name] || d.outside.mentions(d.s, s.name) {
				severity, verb = sdk.Warning, "may"
			}
			files[i].Diagnostics = append(files[i].Diagnostics, sdk.Diagnostic{
				Start: reach.Position(textOf(d.s, file.Path), u.offset), Severity: severity, Code: "undefined_reference", Source: "houston-lsp",
				Message: fmt.Sprintf("'%s' is no longer defined in the project, so linking %s fail", s, verb),
			})
			d.reported[s] = true
		}
	}
	return nil
}

// firstRead returns the first call that no #if leaves out, or else the first such use.
func firstRead(uses []use, inactive func() (map[int]bool, error)) (first use, found bool, err error) {
	for _, u := range uses {
		if u.conditional {
			lines, err := inactive()
			if err != nil {
				return use{}, false, err
			}
			if lines[u.line] {
				continue
			}
		}
		if u.called {
			return u, true, nil
		}
		if !found {
			first, found = u, true
		}
	}
	return first, found, nil
}

func (s symbol) String() string {
	if s.class == "" {
		return s.name
	}
	return s.class + "::" + s.name
}

func compareSymbols(a, b symbol) int { return strings.Compare(a.String(), b.String()) }
