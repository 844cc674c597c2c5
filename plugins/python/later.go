package python

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A changed method can affect every user of its class, but seldom breaks one
// that does not spell it. Nobody need wait for those.

// So few unlikely files are checked at once, to make the report complete.
const fewUnlikely = 8

// unlikely returns the dependents that can be left for later.
func (v server) unlikely(ctx context.Context, edits []sdk.Edit, dependents []string) (set, error) {
	if len(dependents) <= fewUnlikely {
		return nil, nil
	}
	var words []string
	for _, edit := range edits {
		if !isSource(edit.Path) || edit.Created || edit.Deleted {
			return nil, nil
		}
		spelled, plain := changedMembers(edit.Path, string(edit.Before), v.read(edit.Path))
		if !plain {
			return nil, nil
		}
		words = append(words, spelled...)
	}
	if asked, err := v.isAskedFor(ctx, words); asked || err != nil {
		return nil, err
	}
	mentions, err := v.Search(ctx, words)
	files := set{}
	for _, path := range dependents {
		if mentions[path] == nil && !v.faulty[path] { // the cure of an error should not be told late
			files.add(path)
		}
	}
	return choose(len(files) > fewUnlikely, files, nil), err
}

// changedMembers returns the members that an edit changed, and the names in the file
// that are made from them. It reports whether nothing but plain members changed.
func changedMembers(path, before, after string) (words []string, plain bool) {
	const other = "other declarations"
	var latest []reach.Declaration
	byMember := func(path, text string) (list []reach.Declaration, certain bool) {
		latest, certain = declarations(path, text)
		for _, d := range latest {
			list = append(list, reach.Declaration{Names: choose(d.Additive, d.Members, []string{other}), Text: d.Text})
		}
		return list, certain
	}
	changed := set{}
	changed.add(reach.Language{Declarations: byMember}.Compare(path, before, after).Changed...)
	if changed[other] || changed[reach.All] {
		return nil, false
	}
	for size := 0; size < len(changed); {
		size = len(changed)
		for _, d := range latest {
			if (d.Additive || d.Members == nil) && !d.Inert && slices.ContainsFunc(slices.Collect(reach.Words(d.Text)), changed.has) {
				changed.add(choose(d.Additive, d.Members, d.Names)...)
			}
		}
	}
	return changed.sorted(), true
}
