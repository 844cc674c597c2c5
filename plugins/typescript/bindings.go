package typescript

import (
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A binding is one thing that a source takes from a module.
type binding struct {
	module   string
	name     string // an export, reach.Whole for the namespace, reach.All or noName
	local    string // the word that stands for it, or under which it is exported
	exported bool   // straight away, by `export ... from`
	call     bool   // it is a require() or an import(), not a statement
	clause   string // as it is written
	tokens   statement
}

func (src source) bindings() (all []binding) {
	for i, t := range src.tokens {
		if !src.isSpecifier(i) {
			continue
		}
		var found []binding
		switch src.at(i - 1).text {
		case "from":
			found = src.clauseBefore(i - 1)
		case "import":
			found = []binding{{name: noName}}
		case "module":
			found = []binding{{name: reach.All, local: reach.All, call: true}}
		default:
			found = src.takenByCall(i - 2)
		}
		if len(found) == 0 {
			found = []binding{{name: noName}}
		}
		for _, b := range found {
			b.module = t.text[1 : len(t.text)-1]
			all = append(all, b)
		}
	}
	return all
}

func (l *lexer) isSpecifier(i int) bool {
	t, before := l.tokens[i], l.at(i-1)
	if t.kind != literal || len(t.text) < 3 || t.text[0] == '/' || t.text[0] != t.text[len(t.text)-1] {
		return false
	}
	if before.is("(") {
		return l.at(i-2).is("import", "require") && l.at(i+1).is(")", ",")
	}
	return before.is("from", "import", "module")
}

// clauseBefore reads the import or export that ends in the `from` at an index.
func (src source) clauseBefore(from int) (found []binding) {
	start := from - 1
	for ; !src.at(start).is("import", "export"); start-- {
		switch t := src.at(start); {
		case t.is("}") && t.partner < start:
			start = t.partner
		case t.kind != word && !t.is(",", "*"):
			return []binding{{name: reach.Whole, local: reach.All, call: true}}
		}
	}
	typeOnly := src.at(start+1).is("type") && start+2 < from && !src.at(start+2).is(",")
	add := func(s statement, name, local string) {
		clause := src.source[src.tokens[s.from].start:src.tokens[s.to-1].end()]
		if typeOnly {
			clause = "type " + clause
		}
		found = append(found, binding{name: name, local: local, exported: src.at(start).is("export"), clause: clause, tokens: s})
	}
	for i := start + 1; i < from; i = src.after(i) {
		switch t := src.tokens[i]; {
		case t.is("{"):
			for _, item := range src.items(i) {
				alias := src.aliasIn(item)
				add(item, alias.name, alias.as)
			}
		case t.is("*") && src.at(i+1).is("as") && i+2 < from:
			add(statement{i, i + 3}, reach.Whole, src.at(i+2).text)
			i += 2
		case t.is("*"):
			add(statement{i, i + 1}, reach.All, reach.All)
		case t.kind == word && (i > start+1 || !typeOnly):
			add(statement{i, i + 1}, "default", t.text)
		}
	}
	return found
}

type alias struct{ name, as string }

// aliasIn reads an item such as `a`, `type a` or `a as b`.
func (l *lexer) aliasIn(item statement) alias {
	first := item.to - 1
	if item.to-item.from >= 3 {
		first = item.to - 3
	}
	return alias{strings.Trim(l.tokens[first].text, `"'`), strings.Trim(l.tokens[item.to-1].text, `"'`)}
}

// takenByCall reads how the result of the require() or import() at an index is used.
func (src source) takenByCall(call int) (found []binding) {
	end := src.after(call + 1)
	whole := []binding{{name: reach.Whole, local: src.at(call).text, call: true}}
	start := call
	if src.at(call - 1).is("await") {
		start--
	} else if src.at(call).is("import") { // a promise, or a type
		return whole
	}
	next, target := src.at(end), src.at(start-2)
	ends := next.is(";", ",", "}", "") || next.first && next.kind == word && !next.is(continuers...)
	switch {
	case next.is(".") && start == call:
		return []binding{{name: src.at(end + 1).text, local: src.at(end + 1).text, call: true, tokens: statement{end + 1, end + 2}}}
	case !ends:
	case src.at(start-1).is(";", "") || src.at(start).first && src.at(start-1).is(")", "}"):
		return nil
	case !src.at(start - 1).is("="):
	case target.is("exports") && src.isExports(start-2):
		return []binding{{name: reach.All, local: reach.All, exported: true, call: true}}
	case target.kind == word && (src.at(start-3).is(binders...) || src.at(start-3).is(",", "import")) && !src.at(start-4).is("export"):
		return []binding{{name: reach.Whole, local: target.text, call: true, tokens: statement{start - 2, start - 1}}}
	case target.is("}") && src.at(target.partner-1).is(binders...):
		for _, item := range src.items(target.partner) {
			key := src.tokens[item.from]
			if key.kind != word {
				return whole
			}
			// As the key, since the declaration has that word, and all that it binds is made from it.
			found = append(found, binding{name: key.text, local: key.text, call: true, tokens: statement{item.from, item.from + 1}})
			if item.to > item.from+1 {
				found = append(found, binding{name: membersOf(key.text), local: key.text, call: true})
			}
		}
		return found
	}
	return whole
}

// bindingAt returns the binding through which the token at i names a module or one of its exports.
func (src source) bindingAt(i int) (binding, bool) {
	for _, b := range src.bindings() {
		isMember := src.isMember(i) && src.at(i-2).is(b.local) && !src.isMember(i-2) && (b.name == reach.Whole || b.name == "default")
		isModule := src.isSpecifier(i) && strings.Trim(src.tokens[i].text, "\"'`") == b.module && b.name != noName
		if b.tokens.from <= i && i < b.tokens.to || isMember || isModule {
			return b, true
		}
	}
	return binding{}, false
}
