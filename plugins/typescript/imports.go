package typescript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/reach"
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

const (
	// noName is taken by an import that needs only that the module is there.
	noName = "-"

	// Marks stand as modules among a source's imports, so that the graph keeps them.
	markPrefix      = "\x00"
	declaresGlobals = markPrefix + "globals"
	asksForTypes    = markPrefix + "@ts-check"

	// libPrefix marks one of TypeScript's own libraries.
	libPrefix = "lib:"
)

func isMark(module string) bool { return strings.HasPrefix(module, markPrefix) }

// membersOf returns the name under which an exported namespace changes when any of its members does.
// Those who use it only as ns.x take x instead, which passes through as if by `export *`.
func membersOf(name string) string { return name + ".*" }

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
			found = []binding{{name: reach.Whole, local: reach.All, call: true}}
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

var docImport = regexp.MustCompile(`(?:import\s*\(|@import\b[^"']*)\s*["']([^"']+)`)

// importsOf lists what a text takes from other modules, name by name.
func importsOf(path, text string) (imports []reach.Import) {
	src, seen := parse(path, text), map[reach.Import]bool{}
	add := func(i reach.Import) {
		if !seen[i] {
			seen[i] = true
			i.Module, i.Name, i.As = strings.Clone(i.Module), strings.Clone(i.Name), strings.Clone(i.As)
			imports = append(imports, i)
		}
	}
	bindings := src.bindings()
	uses := src.usesOf(bindings)
	for _, b := range bindings {
		src.follow(b, uses[b.local], add)
	}
	for _, c := range src.comments {
		if m := directive.FindStringSubmatch(c.text); m != nil {
			add(reach.Import{Module: map[string]string{"path": "./", "lib": libPrefix}[m[1]] + m[2], Name: noName})
		}
		if src.javaScript && strings.HasPrefix(strings.TrimLeft(c.text, "/ \t"), "@ts-check") {
			add(reach.Import{Module: asksForTypes})
		}
		if src.javaScript && strings.Contains(c.text, "import") {
			for _, m := range docImport.FindAllStringSubmatch(c.text, -1) {
				add(reach.Import{Module: m[1], Name: reach.Whole, As: "import"})
			}
		}
	}
	if src.isGlobal() {
		add(reach.Import{Module: declaresGlobals})
	}
	return imports
}

// unseenUse stands for a use that is in no token.
const unseenUse = -1

// usesOf returns the indexes at which each binding's word is used.
func (src source) usesOf(bindings []binding) map[string][]int {
	uses, declaring := map[string][]int{}, map[int]bool{}
	for _, b := range bindings {
		uses[b.local] = nil
		if isComponent(src.path) || src.unbalanced || b.call && b.tokens.to == 0 {
			uses[b.local] = []int{unseenUse}
		}
		for i := b.tokens.from; i < b.tokens.to; i++ {
			declaring[i] = true
		}
	}
	hides := func(t token) {
		for word := range reach.Words(t.text) {
			if _, bound := uses[word]; bound {
				uses[word] = append(uses[word], unseenUse)
			}
		}
	}
	for i, t := range src.tokens {
		if _, bound := uses[t.text]; bound && t.kind == word && !declaring[i] && !src.isMember(i) {
			uses[t.text] = append(uses[t.text], i)
		}
		// Two apostrophes in the text of JSX look like a string.
		if t.kind == literal && mayHaveJSX(src.path) && t.text[0] != '`' && strings.ContainsAny(t.text, "<{") {
			hides(t)
		}
	}
	for _, c := range src.comments {
		if src.mayBeMarkup(c) || strings.Contains(c.text, "@jsx") || src.javaScript && strings.Contains(c.text, "{") {
			hides(c)
		}
	}
	return uses
}

// follow turns a binding into imports, according to how it is used.
func (src source) follow(b binding, uses []int, add func(reach.Import)) {
	take := func(name, as string) { add(reach.Import{Module: b.module, Name: name, As: as, PassesOn: b.exported}) }
	exportNamespace := func(as string) {
		add(reach.Import{Module: b.module, Name: reach.Whole, As: membersOf(as), PassesOn: true})
		add(reach.Import{Module: b.module, Name: reach.All, PassesOn: true})
	}
	switch {
	case b.name == reach.All:
		add(reach.Import{Module: b.module, Name: reach.All, PassesOn: true, Clashes: !b.call})
		return
	case b.name == reach.Whole && b.exported:
		exportNamespace(b.local)
		return
	case b.name == reach.Whole:
		take(noName, b.local)
	default:
		take(b.name, b.local)
	}
	if b.call && b.tokens.to > 0 && src.isMember(b.tokens.from) { // require("m").x
		uses = []int{b.tokens.from}
	}
	if b.exported {
		uses = []int{unseenUse}
	}
	for _, i := range uses {
		if as := src.exportedAs(i); as != "" && b.name == reach.Whole {
			exportNamespace(as)
			continue
		}
		name, as := b.name, b.local
		for i != unseenUse && src.at(i+1).is(".") && src.at(i+2).kind == word {
			i += 2
			name, as = src.tokens[i].text, src.tokens[i].text
			take(name, as)
		}
		switch {
		case i != unseenUse && src.at(i+1).is("("): // what is called is no namespace
		case name == reach.Whole:
			take(reach.Whole, as)
		case name != noName:
			take(membersOf(name), as)
		}
	}
}

// exportedAs returns the name under which the word at i is exported, if that is all that happens to it there.
func (src source) exportedAs(i int) string {
	if src.at(i-1).is("default") && src.at(i-2).is("export") && src.at(i+1).is(";", "") {
		return "default"
	}
	open := i - 1
	for src.at(open).kind == word || src.at(open).is(",") {
		open--
	}
	items := src.exportList(open - 1)
	if at := slices.IndexFunc(items, func(item statement) bool { return item.from == i }); at >= 0 {
		return src.aliasIn(items[at]).as
	}
	return ""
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
