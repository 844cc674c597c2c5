package typescript

import (
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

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
	if isVue(src.path) && !src.javaScript {
		add(reach.Import{Module: asksForTypes})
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
		if _, bound := uses[t.text]; bound && t.kind == word && !declaring[i] && !src.isMember(i) && !src.isKey(i) {
			uses[t.text] = append(uses[t.text], i)
		}
		// Two apostrophes or backticks in the text of JSX look like a string.
		if t.kind == literal && mayHaveJSX(src.path) && strings.ContainsAny(t.text, "<{") {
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
	// A name that is exported as it was imported may be a namespace. The graph follows this import only if it is.
	relay := func() {
		add(reach.Import{Module: b.module, Name: membersOf(b.name), As: membersOf(b.name), PassesOn: true})
		add(reach.Import{Module: b.module, Name: reach.All, As: b.name, PassesOn: true})
	}
	switch {
	case b.name == reach.All:
		add(reach.Import{Module: b.module, Name: reach.All, PassesOn: b.exported, Clashes: !b.call})
		return
	case b.name == reach.Whole && b.exported:
		exportNamespace(b.local)
		return
	case b.name == reach.Whole:
		take(noName, b.local)
	default:
		take(b.name, b.local)
	}
	if b.exported && b.name == b.local {
		relay()
		return
	}
	if b.call && b.tokens.to > 0 && src.isMember(b.tokens.from) { // require("m").x
		uses = []int{b.tokens.from}
	}
	if b.exported {
		uses = []int{unseenUse}
	}
	for _, i := range uses {
		switch as := src.exportedAs(i); {
		case as == "":
		case b.name == reach.Whole:
			exportNamespace(as)
			continue
		case b.name == as:
			relay()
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
