package clangd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An outline is what a text declares, as far as that can be told without
// preprocessing it. A declaration whose names can't be told bears on them all.
type outline struct {
	tokens       []token
	declarations []reach.Declaration
	entities     []entity
	certain      bool

	closer   []int // by the index of an opening bracket, that of its partner
	reported int   // the directives before this index are among the declarations
}

// An entity is a function or variable, and its tokens.
type entity struct {
	class, name    string // class is empty unless it is a member
	from, body, to int    // body is the index of a function's brace, or zero

	function bool
	defined  bool
	private  bool // the linker will not find it for another file
}

// A scope is where a statement stands.
type scope struct {
	class   string
	names   []string // of the enclosing classes; what changes in them changes those
	generic bool     // in a template
	private bool     // in a namespace with no name
}

var everything = []string{reach.All}

// Brackets that nest deeper than this would cost more than they can tell.
const deepestNesting = 256

func outlineOf(text string) *outline {
	o := &outline{tokens: tokensOf(text)}
	o.certain = o.pairBrackets()
	if o.certain {
		o.statements(0, len(o.tokens), scope{})
	}
	return o
}

// declarationsOf is the outliner for [reach.Language]. Nothing is known of where a fragment stands.
func declarationsOf(path, text string) ([]reach.Declaration, bool) {
	if !isSource(path) && !isHeader(path) {
		return nil, false
	}
	o := outlineOf(text)
	return o.declarations, o.certain
}

var bracketPairs = setOf("() [] {}")

// pairBrackets reports whether they all match, which the branches of an #if can prevent.
func (o *outline) pairBrackets() bool {
	o.closer = make([]int, len(o.tokens))
	var open []int
	for i, t := range o.tokens {
		switch t.text {
		case "(", "[", "{":
			open = append(open, i)
		case ")", "]", "}":
			last := len(open) - 1
			if last < 0 || !bracketPairs[o.tokens[open[last]].text+t.text] {
				return false
			}
			o.closer[open[last]] = i
			open = open[:last]
		case `\`: // it may join two tokens
			return false
		}
		if len(open) > deepestNesting || strings.HasPrefix(t.text, "/*") {
			return false
		}
	}
	return len(open) == 0
}

func (o *outline) add(d reach.Declaration) { o.declarations = append(o.declarations, d) }

// addFixed adds text that affects every name if it is edited, and that no other edit can change.
func (o *outline) addFixed(text string) {
	o.add(reach.Declaration{Names: everything, Text: text, Inert: true})
}

// directives adds those before an index, wherever they stand.
func (o *outline) directives(before int) {
	for ; o.reported < before; o.reported++ {
		t := o.tokens[o.reported]
		switch name, rest := t.directive(); {
		case !t.isDirective():
		case name == "define" || name == "undef":
			o.add(reach.Declaration{Names: []string{firstWord(rest)}, Text: t.text})
		case isInclude(name) && includeIn(rest).name != "":
			o.addFixed(t.text)
		default:
			o.add(reach.Declaration{Names: everything, Text: t.text})
		}
	}
}

func (o *outline) statements(from, to int, in scope) {
	for from < to {
		if o.tokens[from].isDirective() || o.tokens[from].text == ";" {
			from++
		} else {
			from = o.statement(from, to, in)
		}
		o.directives(from)
	}
}

var accessLabels = setOf("public protected private signals Q_SIGNALS")

// statement outlines the one that begins at an index, and returns the index after it.
func (o *outline) statement(from, to int, in scope) int {
	h := &head{outline: o}
	for i := from; i < to; {
		switch t := o.tokens[i]; {
		case t.isDirective():
			i++
			continue
		case t.text == ";":
			o.declare(h, from, 0, i+1, in)
			return i + 1
		case t.text == ":" && h.hasAny(accessLabels) && !h.hasAny(classKeys), h.isMacroCall() && h.endsBefore(t):
			o.add(reach.Declaration{Names: in.namesOrAll(), Text: spell(o.tokens[from:i])})
			if t.text == ":" {
				i++
			}
			return i
		case t.text == "{" && h.opensNamespace():
			o.addFixed(spell(o.tokens[from:i]))
			in.private = in.private || h.text(len(h.items)-1) == "namespace"
			o.statements(i+1, o.closer[i], in)
			o.addFixed("}")
			return o.closer[i] + 1
		case t.text == "{" && h.opensBody():
			o.declare(h, from, i, o.closer[i]+1, in)
			return o.closer[i] + 1
		}
		i = h.take(i, to)
	}
	o.add(reach.Declaration{Names: in.namesOrAll(), Text: spell(o.tokens[from:to])})
	return to
}

func (in scope) namesOrAll() []string {
	if len(in.names) > 0 {
		return in.names
	}
	return everything
}

var (
	// These make a method matter to code that never calls it.
	bindingWords = setOf("virtual override final friend ~")

	// The language itself calls these.
	implicitNames = setOf("begin end get await_ready await_suspend await_resume")

	// These keep a definition from the linker.
	privateWords = setOf("static inline __inline __inline__ template constexpr consteval")

	// These make a statement define no variable.
	declaringWords = setOf("extern typedef using const")
)

// declare adds a statement that ends in a semicolon, or in a function's body.
func (o *outline) declare(h *head, from, body, to int, in scope) {
	if h.record > 0 && body == 0 {
		o.declareRecord(h, from, to, in)
		return
	}
	names, function := h.declarators(0, false)
	d := reach.Declaration{Names: names, Text: spell(o.tokens[from:to])}
	byMacro := len(names) == 0 && len(in.names) == 0 && !h.has("operator") // it may make a template of the body
	if body > 0 && !in.generic && !h.exposesBody() && !byMacro && !beginsWithMacro(o.tokens[from:body]) {
		d.Text = spell(o.tokens[from:body]) + "{}"
	}
	class := in.class
	switch {
	case len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return implicitNames[name] }):
		d.Names = everything
		if !h.has("friend") {
			d.Names = in.namesOrAll()
		}
	case h.has("friend"):
		d.Names = slices.Concat(in.names, names)
	case len(in.names) > 0:
		d.Names, d.Members = in.names, names
		d.Additive = function && !h.hasAny(bindingWords) && !slices.Contains(in.names, names[0])
	case h.qualifier != "":
		class = h.qualifier
		d.Names, d.Members = []string{class, names[0]}, names
	}
	o.add(d)
	if h.has("typedef") || h.has("using") || !function && len(in.names) > 0 {
		return
	}
	for _, name := range names {
		o.entities = append(o.entities, entity{
			class: class, name: name, from: from, body: body, to: to, function: function,
			defined: body > 0 || function && h.has("=") || !function && !h.hasAny(declaringWords) && !h.isForward(),
			private: in.private || in.generic || h.hasAny(privateWords) && (in.class == "" || body > 0),
		})
	}
}

var macroName = regexp.MustCompile(`^_*[A-Z][A-Z\d]*_[A-Z\d_]+$|^[A-Z]{5,}$`)

// beginsWithMacro reports whether a function's head has a word before its name that may stand for constexpr.
func beginsWithMacro(head []token) bool {
	end := slices.IndexFunc(head, func(t token) bool { return t.text == "(" })
	return slices.ContainsFunc(head[:max(0, end-1)], func(t token) bool { return macroName.MatchString(t.text) })
}

// declareRecord adds a class, union or enumeration, and a declaration for each of its members.
func (o *outline) declareRecord(h *head, from, to int, in scope) {
	open := h.items[h.record]
	end := o.closer[open]
	tags := h.tags()
	instances, _ := h.declarators(h.record+1, true)
	own := slices.Concat(tags, instances)
	inner := scope{names: slices.Concat(in.names, own), generic: in.generic || h.has("template"), private: in.private}
	if len(tags) > 0 {
		inner.class = tags[len(tags)-1]
	}
	var enumerators [][]token
	if h.has("enum") {
		enumerators = o.splitAtCommas(open+1, end)
	}
	// One enumerator's value follows from the others, and a switch may have to handle them all.
	for _, tokens := range enumerators {
		inner.names = append(inner.names, enumeratorNames(tokens)...)
	}
	if len(inner.names) == 0 || h.text(h.record-1) == "(" {
		inner.names = append(inner.names, reach.All)
	}
	around := spell(o.tokens[from:open]) + spell(o.tokens[end:to])
	o.add(reach.Declaration{Names: inner.names, Members: own, Text: around})
	for _, tokens := range enumerators {
		numbered := len(tokens) == 3 && tokens[1].text == "=" && tokens[2].isNumber()
		o.add(reach.Declaration{Names: inner.names, Members: enumeratorNames(tokens), Text: spell(tokens), Inert: numbered})
	}
	if !h.has("enum") {
		o.statements(open+1, end, inner)
	}
}

func (o *outline) splitAtCommas(from, to int) (parts [][]token) {
	for i := from; i <= to; i = max(i, o.closer[i]) + 1 {
		if i == to || o.tokens[i].text == "," {
			if i > from {
				parts = append(parts, o.tokens[from:i])
			}
			from = i + 1
		}
	}
	return parts
}

// enumeratorNames returns the name of one, or all names if a macro or an #include makes it.
func enumeratorNames(tokens []token) (names []string) {
	for _, t := range tokens {
		directive, _ := t.directive()
		switch {
		case t.text == "=":
			return names
		case t.text == "(" || isInclude(directive):
			return everything
		case t.isWord():
			names = append(names, t.text)
		}
	}
	return names
}
