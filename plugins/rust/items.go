package rust

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file finds the names that an edit changed. Cargo decides what to compile
// again, so they serve only to find the code that its build leaves out.

var (
	qualifiers     = strings.Fields("pub unsafe safe async default extern auto")
	endInSemicolon = strings.Fields("use let const static type")
	haveBodies     = strings.Fields("fn impl trait struct enum union mod")

	// After a brace, these carry on an expression or a match arm.
	continuations = strings.Fields("else . ? = |")
)

// cutAttribute splits off a leading #[...] or #![...]. The attribute is nil if there is none.
func (s stream) cutAttribute() (attribute, content, rest stream) {
	bracket := 1
	if s.at(1) == "!" {
		bracket = 2
	}
	if s.at(0) != "#" || s.at(bracket) != "[" {
		return nil, nil, s
	}
	_, rest = s[bracket:].cut()
	return s[:len(s)-len(rest)], s.inside(bracket), rest
}

// fromKeyword drops the attributes and qualifiers of an item.
func (s stream) fromKeyword() stream {
	for {
		attribute, _, rest := s.cutAttribute()
		switch {
		case attribute != nil:
			s = rest
		case s.at(0) == "pub" && s.at(1) == "(", s.at(0) == "extern" && unquote(s.at(1)) != "":
			_, s = s[1:].cut()
		case slices.Contains(qualifiers, s.at(0)), s.at(0) == "const" && (s.at(1) == "fn" || slices.Contains(qualifiers, s.at(1))):
			s = s[1:]
		default:
			return s
		}
	}
}

// cutItem splits off what an attribute would apply to: an item, statement, field or match arm.
func (s stream) cutItem() (item, rest stream) {
	rest = s.fromKeyword()
	keyword := rest.at(0)
	needsSemicolon, hasBody := slices.Contains(endInSemicolon, keyword), slices.Contains(haveBodies, keyword)
	angles, previous := 0, ""
	for done := false; !done && len(rest) > 0; {
		text := rest.at(0)
		_, rest = rest.cut()
		switch text {
		case "<":
			angles++
		case ">":
			if previous != "-" && previous != "=" {
				angles--
			}
		case ";":
			done = true
		case ",":
			done = angles <= 0 && !needsSemicolon && !hasBody
		case "{":
			done = !needsSemicolon && !slices.Contains(continuations, rest.at(0))
		}
		previous = text
	}
	return s[:len(s)-len(rest)], rest
}

// cutBody splits an item at its first brace.
func (s stream) cutBody() (head, body stream) {
	rest := s
	for len(rest) > 0 && rest.at(0) != "{" {
		_, rest = rest.cut()
	}
	return s[:len(s)-len(rest)], rest.inside(0)
}

// declarations lists the items of a block, and those of the blocks that they have.
// The members of a trait and the variants of an enum are public without saying so.
func declarations(items stream, public bool) (all []reach.Declaration) {
	for len(items) > 0 {
		var item stream
		item, items = items.cutItem()
		all = append(all, declarationsOf(item, public)...)
	}
	return all
}

func declarationsOf(item stream, public bool) []reach.Declaration {
	head, body := item.cutBody()
	bare := item.fromKeyword()
	public = public || item[:len(item)-len(bare)].has("pub")
	named := func(name string, text stream) []reach.Declaration {
		if !isName(name) || name == "_" {
			return nil
		}
		return []reach.Declaration{{Names: []string{strings.Clone(name)}, Text: text.String(), Private: !public}}
	}
	switch keyword := bare.at(0); keyword {
	case "use":
		return imported(bare, !public)
	case "fn":
		return named(bare.at(1), head)
	case "const", "static", "type":
		if bare.at(1) == "mut" {
			bare = bare[1:]
		}
		return named(bare.at(1), item)
	case "macro_rules":
		public = true // it is seen by all that follows it in the crate
		return named(bare.at(2), item)
	case "mod":
		return append(named(bare.at(1), head), declarations(body, false)...)
	case "impl":
		if !head.has("for") {
			return declarations(body, false)
		}
		// The trait decides the methods, so only the type's own name can change its meaning.
		public = true
		return named(implemented(head.fromKeyword()), slices.Concat(head, associatedTypes(body)))
	case "trait", "enum", "struct", "union":
		return append(named(bare.at(1), item), declarations(body, keyword == "trait" || keyword == "enum")...)
	case "{": // an extern block
		return declarations(body, false)
	}
	if bare.at(1) == "!" { // what a macro declares is unknown, but it often wraps plain items
		return declarations(body, false)
	}
	if item.at(len(item)-1) == "," {
		item = item[:len(item)-1]
	}
	return named(bare.at(0), item) // a field or a variant
}

func associatedTypes(items stream) (types stream) {
	for len(items) > 0 {
		var item stream
		item, items = items.cutItem()
		if item.fromKeyword().at(0) == "type" {
			types = append(types, item...)
		}
	}
	return types
}

// imported returns a declaration for each name that a use brings in.
func imported(use stream, private bool) (all []reach.Declaration) {
	for i, t := range use {
		if isName(t.text) && t.text != "self" && slices.Contains([]string{",", "}", ";"}, use.at(i+1)) {
			all = append(all, reach.Declaration{Names: []string{strings.Clone(t.text)}, Text: use.at(1), Private: private})
		}
	}
	return all
}

// implemented returns the type that an impl is for.
func implemented(head stream) (name string) {
	angles := 0
	for i, t := range head {
		switch {
		case t.text == "where":
			return name
		case t.text == "<":
			angles++
		case t.text == ">" && head.at(i-1) != "-":
			angles--
		case angles == 0 && isName(t.text):
			name = t.text
		}
	}
	return name
}

var language = reach.Language{Declarations: func(_, text string) ([]reach.Declaration, bool) {
	tokens, _ := scan(text)
	return declarations(tokens, false), true
}}

// changesOf compares the edited sources with their old texts.
func changesOf(s *sdk.Session, edits []sdk.Edit) (changes []reach.Change) {
	for _, edit := range edits {
		if isSource(edit.Path) {
			after, _ := reach.Read(s, successor(s, edit, edits))
			changes = append(changes, language.Compare(edit.Path, string(edit.Before), after))
		}
	}
	return changes
}

// successor returns the file that holds an edited one's items now. A module that is renamed
// within its folder loses none: only its own name changes, where it is declared.
func successor(s *sdk.Session, edit sdk.Edit, all []sdk.Edit) string {
	for _, other := range all {
		if !edit.Deleted || !other.Created || filepath.Dir(other.Path) != filepath.Dir(edit.Path) {
			continue
		}
		if text, _ := reach.Read(s, other.Path); text == string(edit.Before) {
			return other.Path
		}
	}
	return edit.Path
}
