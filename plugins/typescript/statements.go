package typescript

import (
	"slices"
	"strings"
)

// A statement is a range of tokens at the top level. Where an end is in doubt,
// it holds several of the language's statements.
type statement struct{ from, to int }

var (
	declarers = strings.Fields("function class interface enum type namespace module")
	binders   = strings.Fields("const let var")
	modifiers = strings.Fields("export import declare abstract async @")

	// The words that no statement begins with, and those that none ends with.
	continuers = strings.Fields("as satisfies extends implements in instanceof of is from with assert else catch finally while")
	leaders    = slices.Concat(declarers, binders, modifiers, continuers,
		strings.Fields("default new typeof keyof readonly unique infer asserts await yield delete do throw"))
)

func (l *lexer) statements() (all []statement) {
	from, decorating := 0, false
	for i := 0; i < len(l.tokens); i = l.after(i) {
		if i > from && !decorating && l.beginsStatement(i) {
			all = append(all, statement{from, i})
			from = i
		}
		decorating = l.tokens[i].is("@") || decorating && !l.tokens[i].is("class")
	}
	if from < len(l.tokens) {
		all = append(all, statement{from, len(l.tokens)})
	}
	return all
}

func (l *lexer) beginsStatement(i int) bool {
	t, previous := l.tokens[i], l.at(i-1)
	switch {
	case previous.is(";"):
		return !t.is(continuers...)
	case t.is("export"):
		return !previous.is(".")
	case !t.first || t.indent > 0 || t.kind != word && !t.is("@") || t.is(continuers...):
		return false
	case previous.is(">"): // of type arguments, or a comparison
		return t.is(binders...) || t.is(declarers...) || t.is(modifiers...)
	case previous.kind == punctuation:
		return previous.is(")", "]", "}")
	}
	return !previous.is(leaders...) || l.at(i-2).is(".") || previous.is("const") && l.at(i-2).is("as")
}

// declared returns the names that a statement declares, by the keyword that declares each.
func (l *lexer) declared(s statement) (names, keywords []string) {
	var binder string
	add := func(keyword string, declared ...string) {
		for _, name := range declared {
			names, keywords = append(names, name), append(keywords, keyword)
		}
	}
	for i := s.from; i < s.to; i = l.after(i) {
		t, next := l.tokens[i], l.at(i+1)
		switch {
		case l.isMember(i):
		case t.is("function") && next.is("*") && l.at(i+2).kind == word:
			add(t.text, l.at(i+2).text)
		case t.is(declarers...) && next.kind == word && !next.is("extends", "implements"):
			add(t.text, next.text)
		case t.is("import") && next.kind == word && l.at(i+2).is("="):
			add(t.text, next.text)
		case t.is(binders...) && !next.is("enum") && !l.at(i-1).is("as"):
			binder = t.text
			add(binder, l.bound(i+1)...)
		case t.is(",") && binder != "":
			add(binder, l.bound(i+1)...)
		case t.is("<") && (l.at(i-1).end() == t.start || l.at(i-1).is("=", "async")):
			i = max(i, l.afterTypeArguments(i)-1) // their commas part no variables
		}
	}
	return names, keywords
}

// bound returns the names in the variable or pattern at i.
func (l *lexer) bound(i int) (names []string) {
	for j := i; j < min(l.after(i), len(l.tokens)); j++ {
		if l.tokens[j].kind == word && (j == i || !l.at(j+1).is(":") && !l.at(j-1).is("=")) {
			names = append(names, l.tokens[j].text)
		}
	}
	return names
}

// opensFunction reports whether the token at i is the brace of a function's body, or of an arrow's.
func (l *lexer) opensFunction(i int) bool {
	if !l.at(i).is("{") {
		return false
	}
	previous := l.at(i - 1)
	return previous.is("=>") || previous.is(")") && (l.at(previous.partner-1).is("function") || l.at(previous.partner-2).is("function"))
}

// items returns the parts between commas of the bracket at i.
func (l *lexer) items(open int) (items []statement) {
	from, end := open+1, l.at(open).partner
	for i := from; i < end; i = l.after(i) {
		if l.tokens[i].is(",") {
			items = append(items, statement{from, i})
			from = i + 1
		}
	}
	items = append(items, statement{from, end})
	return slices.DeleteFunc(items, func(item statement) bool { return item.from >= item.to })
}
