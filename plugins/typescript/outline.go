package typescript

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A source is a text that is read without asking a server.
type source struct {
	*lexer
	path       string
	javaScript bool
	markup     string // of a Vue component: its whole text
}

func parse(path, text string) source {
	if isVue(path) {
		return parseVue(path, text)
	}
	if isComponent(path) {
		text = strings.Join(importStatement.FindAllString(text, -1), ";\n")
	}
	return source{lexer: lex(text), path: path, javaScript: isJavaScript(path)}
}

var importStatement = regexp.MustCompile(`\bimport\b[\w\s,{}*$]*["'][^"'\n]+["']|\bimport\(["'][^"'\n]+["']\)`)

// outliner compares texts. Its declarations hold the import statements, so it needs no imports.
var outliner = reach.Language{Declarations: func(path, text string) ([]reach.Declaration, bool) {
	src := parse(path, text)
	return src.declarations(), !src.unbalanced
}}

// An outline is the work of listing a source's declarations.
type outline struct {
	source
	bodies    map[int]bool      // the braces of those that no other file depends on
	variables map[string]string // the top-level names that statements can bear on, each with its keyword
	exported  map[string]bool   // by a list
	allPublic bool
	list      []reach.Declaration
}

func (src source) declarations() []reach.Declaration {
	o := &outline{source: src, bodies: map[int]bool{}, variables: map[string]string{}, exported: map[string]bool{}}
	o.allPublic = src.isScript() || isDeclarationFile(src.path)
	if !src.unbalanced && !src.javaScript {
		o.findBodies(0, len(o.tokens), o.bodies)
	}
	o.addImports()
	statements := o.statements()
	for _, s := range statements {
		o.noteNames(s)
	}
	for _, s := range statements {
		o.addStatement(s)
	}
	o.addComments()
	if isVue(src.path) {
		o.add(src.typedPart(), true, "default")
	}
	if src.isScript() {
		o.list = append(o.list, reach.Declaration{Names: []string{reach.All}, Text: "a script", Inert: true})
	}
	return o.list
}

func (o *outline) add(text string, public bool, names ...string) {
	if len(names) > 0 {
		public = public || slices.ContainsFunc(names, func(name string) bool { return o.exported[name] })
		o.list = append(o.list, reach.Declaration{Names: names, Text: text, Private: !public})
	}
}

func (o *outline) addImports() {
	for _, b := range o.bindings() {
		if b.local == "" || b.call {
			continue
		}
		if !b.exported {
			o.variables[b.local] = "import"
		}
		o.list = append(o.list, reach.Declaration{Names: []string{b.local}, Text: b.clause + " " + b.module, Private: !b.exported, Inert: true})
	}
}

func (o *outline) noteNames(s statement) {
	names, keywords := o.declared(s)
	for i, name := range names {
		o.variables[name] = keywords[i]
		o.exported[name] = o.exported[name] || o.tokens[s.from].is("export")
	}
	for _, item := range o.exportList(s.from) {
		o.exported[o.aliasIn(item).name] = true
	}
}

// exportList returns the items of an `export { ... }` at i that has no `from`.
func (src source) exportList(i int) []statement {
	if !src.at(i).is("export") {
		return nil
	}
	if src.at(i + 1).is("type") {
		i++
	}
	if !src.at(i+1).is("{") || src.at(src.after(i+1)).is("from") {
		return nil
	}
	return src.items(i + 1)
}

func (o *outline) addStatement(s statement) {
	text := o.text(s)
	names, keywords := o.declared(s)
	public := o.allPublic
	for i := s.from; i < s.to; i = o.after(i) {
		public = public || o.tokens[i].is("export")
		switch {
		case o.augmentsAt(i), o.tokens[i].is("export") && o.at(i+1).is("="):
			o.add(text, true, reach.All)
		case o.tokens[i].is("export") && o.at(i+1).is("default"):
			names = append(names, "default")
		}
		for _, item := range o.exportList(i) {
			o.add(o.at(i+1).text+" "+o.text(item), true, o.aliasIn(item).as) // with the word type, if the list has it
		}
	}
	// A global interface or namespace may merge with one whose users never spell it.
	merges := func(keyword string) bool {
		return keyword == "interface" || keyword == "namespace" || keyword == "module"
	}
	if slices.ContainsFunc(keywords, merges) && o.allPublic && o.isScript() {
		names = append(names, reach.All)
	}
	o.add(text, public, names...)
	if o.javaScript && o.addCommonJS(s, text) {
		return
	}
	if len(names) > 0 || !o.tokens[s.from].is("import", "export") {
		o.add(text, o.allPublic, o.borneOn(s, names)...)
	}
}

// borneOn returns the names declared elsewhere whose types a statement may
// change: by narrowing a variable, or by giving it or a function a new member.
func (o *outline) borneOn(s statement, own []string) (names []string) {
	functionEnd := 0
	for i := s.from; i < s.to; i++ {
		t := o.tokens[i]
		if i >= functionEnd && o.opensFunction(i) {
			functionEnd = t.partner
		}
		keyword, known := o.variables[t.text]
		runsNow := len(own) == 0 && i >= functionEnd
		bears := keyword == "let" || runsNow && (known && !o.at(i+1).is("(") || o.at(i-1).is("var"))
		if bears && !o.isMember(i) && !slices.Contains(own, t.text) && !slices.Contains(names, t.text) {
			names = append(names, t.text)
		}
	}
	return names
}

// text returns what other files can depend on in some tokens.
func (o *outline) text(s statement) string {
	// In JavaScript, comments hold types and any body can declare a member.
	if o.javaScript {
		return strings.TrimSpace(o.source.source[o.at(s.from-1).end():o.tokens[s.to-1].end()])
	}
	// An assignment to a variable, wherever it is, stops its type from being narrowed in closures.
	isVariable := func(t token) bool { return o.variables[t.text] == "let" }
	var text strings.Builder
	for i := s.from; i < s.to; i++ {
		t := o.tokens[i]
		if t.first && i > s.from { // a line break can end a member
			text.WriteByte('\n')
		}
		text.WriteString(t.text)
		text.WriteByte(' ')
		if o.bodies[i] && !slices.ContainsFunc(o.tokens[i:t.partner], isVariable) {
			i = t.partner - 1
		}
	}
	return text.String()
}

var (
	directive = regexp.MustCompile(`^///\s*<reference\s+(path|types|lib)\s*=\s*["']([^"']+)`)
	docType   = regexp.MustCompile(`@(typedef|callback|import|enum)\b`)
)

// addComments takes in those that mean something to the compiler.
func (o *outline) addComments() {
	for _, c := range o.comments {
		pragma := directive.MatchString(c.text) || strings.Contains(c.text, "@jsx")
		if pragma || o.javaScript && docType.MatchString(c.text) || o.mayBeMarkup(c) {
			o.add(c.text, true, reach.All)
		}
	}
}

// mayBeMarkup reports whether what looks like a comment may be the text of a JSX element, and so hide code.
func (src source) mayBeMarkup(c token) bool {
	if c.first || !mayHaveJSX(src.path) {
		return false
	}
	before := src.source[c.start-1]
	return before != '{' && (strings.Contains(c.text, "</") || !strings.ContainsRune(" \t(,;", rune(before)))
}

// augmentsAt reports whether a declaration for the global scope or for another module begins at i.
func (l *lexer) augmentsAt(i int) bool {
	t, next := l.tokens[i], l.at(i+1)
	return t.is("global") && next.is("{") || t.is("module") && next.kind == literal || t.is("as") && next.is("namespace")
}

// isScript reports whether the source is no module, so that all its names are global.
func (src source) isScript() bool {
	if len(src.tokens) == 0 || isComponent(src.path) || alwaysModule.MatchString(src.path) && !isDeclarationFile(src.path) {
		return false
	}
	return !src.isESModule() && !src.isCommonJS()
}

var alwaysModule = regexp.MustCompile(`\.[cm][jt]s$`)

func (l *lexer) isESModule() bool {
	for i := 0; i < len(l.tokens); i = l.after(i) {
		t := l.tokens[i]
		isAlias := l.at(i+2).is("=") && !l.at(i+3).is("require")
		if !l.isMember(i) && (t.is("export") || t.is("import") && !l.at(i+1).is("(", ".") && !isAlias) {
			return true
		}
	}
	return false
}

// isGlobal reports whether the source may declare things that are used with no import.
func (src source) isGlobal() bool {
	for i := 0; i < len(src.tokens); i = src.after(i) {
		if src.augmentsAt(i) {
			return true
		}
	}
	return src.isScript() || isJSXRuntime(src.path)
}

// JSX imports its runtime unseen.
func isJSXRuntime(path string) bool { return strings.HasSuffix(stem(path), "jsx-runtime") }

// linkage returns all that a source's plain JavaScript users can be held to: the names that it has and imports.
func linkage(path, text string) string {
	src := parse(path, text)
	if src.unbalanced {
		return text
	}
	var names []string
	isCommonJS := src.isCommonJS()
	for _, d := range src.declarations() {
		if !d.Private {
			names = append(names, d.Names...)
		}
		if slices.Contains(d.Names, reach.All) && !isCommonJS {
			names = append(names, d.Text)
		}
	}
	if isCommonJS && slices.Contains(names, reach.All) {
		names = append(names, src.possibleExports()...)
	}
	for _, b := range src.bindings() {
		names = append(names, b.module+" "+cmp.Or(b.name, b.local))
	}
	slices.Sort(names)
	return strings.Join(names, "\n")
}
