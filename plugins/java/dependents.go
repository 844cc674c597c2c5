package java

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A Java file can use any type without an import, so the word search stands in for a graph.

var language = reach.Language{Declarations: func(path, text string) ([]reach.Declaration, bool) {
	o := outlineOf(path, text)
	return o.declarations, o.certain
}}

// dependents returns the files that some changes can affect, nearest first.
func dependents(ctx context.Context, s *sdk.Session, outlines *reach.Cache[outline], changes []reach.Change) ([]string, error) {
	var names, types []string
	for _, c := range changes {
		if c.Empty() {
			continue
		}
		o := outlines.Get(s, c.Path)
		names = append(names, changedNames(c, o)...)
		types = append(types, madeFrom(o.headers, []string{reach.All})...)
	}
	users, err := spread(ctx, s, names, func(path string, words []string) ([]string, bool) {
		o := outlines.Get(s, path)
		if !o.certain {
			words = []string{reach.All}
		}
		return madeFrom(o.declarations, words), true
	})
	if err != nil {
		return nil, err
	}
	// A class may owe an interface a method that it inherits, and so never spells.
	heirs, err := spread(ctx, s, types, func(path string, words []string) ([]string, bool) {
		found := madeFrom(outlines.Get(s, path).headers, words)
		return found, len(found) > 0
	})
	return append(users, heirs...), err
}

// changedNames returns those of an edited file that may mean something else to other files.
func changedNames(c reach.Change, now outline) []string {
	return slices.Concat(c.Changed, madeFrom(now.declarations, slices.Concat(c.Changed, c.Private)))
}

// spread follows names from file to file. Visit says whether a file that has some is affected, and which of its own change in turn.
func spread(ctx context.Context, s *sdk.Session, names []string, visit func(path string, words []string) ([]string, bool)) (affected []string, err error) {
	sought := map[string]bool{reach.All: true}
	for len(names) > 0 {
		var wave []string
		for _, name := range names {
			if !sought[name] {
				sought[name], wave = true, append(wave, name)
			}
		}
		users, err := s.Search(ctx, wave)
		if err != nil {
			return nil, err
		}
		names = nil
		for _, path := range slices.Sorted(maps.Keys(users)) {
			if changed, isAffected := visit(path, users[path]); isAffected {
				names, affected = append(names, changed...), append(affected, path)
			}
		}
	}
	return affected, nil
}

// madeFrom returns the names that other files can see of the declarations that rest on some words, however indirectly.
func madeFrom(declarations []reach.Declaration, words []string) (visible []string) {
	changed := map[string]bool{}
	for _, word := range words {
		changed[word] = true
	}
	mentions := func(d reach.Declaration) bool {
		for word := range reach.Words(d.Text) {
			// A declaration spells its own name, which says nothing of what it is made from.
			if changed[word] && word != d.Names[0] {
				return true
			}
		}
		return false
	}
	done := make([]bool, len(declarations))
	for grown := true; grown; {
		grown = false
		for i, d := range declarations {
			if done[i] || len(d.Names) == 0 || d.Inert || !changed[reach.All] && !mentions(d) {
				continue
			}
			done[i], grown = true, true
			for _, name := range d.Names {
				changed[name] = true
			}
			if !d.Private {
				visible = append(visible, d.Names...)
			}
		}
	}
	return visible
}
