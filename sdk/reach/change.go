package reach

import (
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Declaration is a piece of a file that decides what other files see. What is
// in none, such as a comment or the body of a function with a stated type, can't affect them.
type Declaration struct {
	Names   []string // the file's top-level names that it bears on, or All
	Members []string // if it is a part of those, such as a method: its own names

	// Text is compared between versions, and its words are the names that it is made from.
	Text string

	Private bool // no other file can take it, though other declarations can be made from it
	Inert   bool // a change to what it mentions does not change it

	// Additive says of a member that adding it can break only a file that mentions it.
	Additive bool
}

// A Change is what an edit did to the names of a file.
type Change struct {
	Path string

	// Changed holds the top-level names that were added, removed or changed, or
	// All. A name that has only gained additive members is in Extended.
	Changed, Extended []string
	Private           []string // those that only the file itself can use
	NewMembers        []string // the additive ones

	// Lost holds the names and members whose old declarations are gone or differ.
	Lost []string

	Relinked bool // its imports differ
}

// Empty reports whether no other file can be affected through a name.
func (c Change) Empty() bool { return len(c.Changed)+len(c.Extended)+len(c.Private) == 0 }

// Change compares the outlines of a source before and after an edit. It does not read the project.
func (g *Graph) Change(s *sdk.Session, edit sdk.Edit) Change {
	after, _ := Read(s, edit.Path)
	c := g.language.Compare(edit.Path, string(edit.Before), after)
	if edit.Created || edit.Deleted {
		c.Changed = append(c.Changed, All)
	}
	return c
}

// Compare returns what differs between two texts of a file.
func (l Language) Compare(path, before, after string) Change {
	was, wasCertain := l.Declarations(path, before)
	is, isCertain := l.Declarations(path, after)
	changed, extended, private, members, lost := set{}, set{}, set{}, set{}, set{}
	if !wasCertain || !isCertain {
		changed[All] = true
	}
	gone, added := differing(was, is)
	for _, d := range gone {
		if !d.Private {
			lost.add(d.spelled()...)
		}
	}
	for i, d := range slices.Concat(gone, added) {
		switch {
		case d.Private:
			private.add(d.Names...)
		case i >= len(gone) && d.Additive && !slices.ContainsFunc(was, d.sameMember):
			extended.add(d.Names...)
			members.add(d.Members...)
		default:
			changed.add(d.Names...)
		}
	}
	var relinked bool
	if l.Imports != nil {
		gone, added := differing(asDeclarations(l.Imports(path, before)), asDeclarations(l.Imports(path, after)))
		for _, d := range slices.Concat(gone, added) {
			relinked = true
			if d.Private {
				private.add(d.Names...)
			} else {
				changed.add(d.Names...)
			}
		}
	}
	delete(lost, All)
	return Change{path, changed.sorted(), extended.sorted(), private.sorted(), members.sorted(), lost.sorted(), relinked}
}

func (s set) add(items ...string) {
	for _, item := range items {
		s[item] = true
	}
}

// spelled returns the words by which other files use a declaration.
func (d Declaration) spelled() []string {
	if len(d.Members) > 0 {
		return d.Members
	}
	return d.Names
}

func (d Declaration) sameMember(other Declaration) bool {
	shared := func(name string) bool { return slices.Contains(other.Members, name) }
	return slices.Equal(d.Names, other.Names) && slices.ContainsFunc(d.Members, shared)
}

func asDeclarations(imports []Import) (declarations []Declaration) {
	for _, i := range imports {
		name := i.As
		if i.Name == All {
			name = All
		}
		declarations = append(declarations, Declaration{Names: []string{name}, Text: fmt.Sprint(i), Private: !i.PassesOn})
	}
	return declarations
}

// differing returns the declarations that only one version has. Those that are in another order count as gone.
func differing(before, after []Declaration) (gone, added []Declaration) {
	keptBefore, gone := matching(before, after)
	keptAfter, added := matching(after, before)
	first, last := 0, len(keptBefore)
	for first < last && keptBefore[first].key() == keptAfter[first].key() {
		first++
	}
	for first < last && keptBefore[last-1].key() == keptAfter[last-1].key() {
		last--
	}
	return append(gone, keptBefore[first:last]...), added
}

type declarationKey struct {
	name, text string
	private    bool
}

func (d Declaration) key() declarationKey {
	key := declarationKey{text: d.Text, private: d.Private}
	if len(d.Names) > 0 {
		key.name = d.Names[0]
	}
	return key
}

func matching(declarations, others []Declaration) (matched, unmatched []Declaration) {
	count := map[declarationKey]int{}
	for _, d := range others {
		count[d.key()]++
	}
	for _, d := range declarations {
		count[d.key()]--
		if count[d.key()] >= 0 {
			matched = append(matched, d)
		} else {
			unmatched = append(unmatched, d)
		}
	}
	return matched, unmatched
}

// Lost returns the names that some changes have removed or altered, for [sdk.Verdict.Names].
func Lost(changes []Change) []string {
	lost := set{}
	for _, c := range changes {
		lost.add(c.Lost...)
	}
	return lost.sorted()
}
