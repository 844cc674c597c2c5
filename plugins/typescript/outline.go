package typescript

import (
	"crypto/sha256"
	"regexp"
	"strings"
)

// An outline is what the driver knows of a source without asking a server.
type outline struct {
	// imports maps each module specifier to whether this file's own exports may depend on it.
	imports map[string]bool

	surface [sha256.Size]byte // the same for two texts that no other file can tell apart
	global  bool              // it may declare things that are used with no import
	words   string            // each once, between spaces
}

// libPrefix marks, among imports, one of TypeScript's own libraries.
const libPrefix = "lib:"

var (
	directive = regexp.MustCompile(`^///\s*<reference\s+(path|types|lib)\s*=\s*["']([^"']+)`)
	docImport = regexp.MustCompile(`(?:import\s*\(|@import\b[^"']*)\s*["']([^"']+)`)
)

func outlineOf(path string, content []byte) *outline {
	l, javaScript := lex(string(content)), strings.HasPrefix(languageOf(path), "javascript")
	o := &outline{imports: map[string]bool{}, words: wordsOf(l.source), global: l.isGlobal(javaScript)}
	// JSX imports its runtime unseen.
	o.global = o.global || strings.HasSuffix(stem(path), "jsx-runtime")

	hash, uses := sha256.New(), map[string]int{}
	var text []byte
	for _, i := range l.surface() {
		t := l.tokens[i]
		if uses[t.text]++; t.first { // a line break can end a statement
			text = append(text, '\n')
		}
		text = append(append(text, t.text...), ' ')
	}
	for i, t := range l.tokens {
		if l.isSpecifier(i) {
			specifier := strings.Clone(t.text[1 : len(t.text)-1])
			o.imports[specifier] = o.imports[specifier] || javaScript || l.passesOn(i, uses)
		}
	}
	for _, c := range l.comments {
		// What looks like a comment after code may be the text of a JSX element.
		if o.readComment(c.text, javaScript) || !c.first {
			text = append(text, c.text...)
		}
	}
	// In JavaScript, comments hold types and any statement can declare a member.
	if javaScript || l.unbalanced {
		text = content
	}
	hash.Write(text)
	hash.Sum(o.surface[:0])
	return o
}

// readComment takes in a comment's imports, and reports whether it means something to the compiler.
func (o *outline) readComment(text string, javaScript bool) bool {
	if javaScript && strings.Contains(text, "import") {
		for _, m := range docImport.FindAllStringSubmatch(text, -1) {
			o.imports[strings.Clone(m[1])] = true
		}
	}
	m := directive.FindStringSubmatch(text)
	if m != nil {
		o.imports[map[string]string{"path": "./", "lib": libPrefix}[m[1]]+strings.Clone(m[2])] = true
	}
	return m != nil || strings.Contains(text, "@jsx") || strings.Contains(text, "@internal")
}

func (l *lexer) isSpecifier(i int) bool {
	t, before := l.tokens[i], l.at(i-1).text
	if t.kind != literal || len(t.text) < 3 || t.text[0] == '/' || t.text[0] != t.text[len(t.text)-1] {
		return false
	}
	if before == "(" {
		return l.at(i-2).text == "import" || l.at(i-2).text == "require"
	}
	return before == "from" || before == "import" || before == "module"
}

// passesOn reports whether the specifier at i can affect the surface, given how
// often each word is used there. An import whose names only bodies use can't.
func (l *lexer) passesOn(i int, uses map[string]int) bool {
	if l.at(i-1).text != "from" {
		return true
	}
	for i -= 2; l.at(i).text != "import"; i-- {
		switch t := l.at(i); {
		case t.text == "{" || t.text == "}" || t.text == "," || t.text == "*":
		case (t.text == "as" || t.text == "type") && l.at(i+1).text != "," && l.at(i+1).text != "}" && l.at(i+1).text != "from":
		case t.kind != word || t.text == "export" || uses[t.text] > 1:
			return true
		}
	}
	return l.unbalanced
}

// isGlobal reports whether the file is a script, or augments the global scope or another module.
func (l *lexer) isGlobal(javaScript bool) bool {
	module := false
	for i, t := range l.tokens {
		next := l.at(i + 1)
		if t.text == "global" && next.text == "{" || t.text == "module" && next.kind == literal ||
			t.text == "as" && next.text == "namespace" {
			return true
		}
		module = module || javaScript && (t.text == "require" && next.text == "(" || t.text == "exports" && (next.text == "." || next.text == "="))
	}
	for i := 0; i < len(l.tokens) && !module; i = l.after(i) {
		text, next := l.tokens[i].text, l.at(i+1).text
		module = l.at(i-1).text != "." && (text == "export" ||
			text == "import" && next != "(" && next != "." && (l.at(i+2).text != "=" || l.at(i+3).text == "require"))
	}
	return !module && len(l.tokens) > 0
}

func wordsOf(source string) string {
	words, seen := []byte{' '}, map[string]bool{}
	for source != "" {
		n := wordLength(source)
		if n > 0 && !seen[source[:n]] {
			seen[source[:n]], words = true, append(append(words, source[:n]...), ' ')
		}
		source = source[max(1, n):]
	}
	return string(words)
}

// mentions reports whether the text has each word of a name.
func (o *outline) mentions(name string) bool {
	for w := range strings.FieldsFuncSeq(name, func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) }) {
		if !strings.Contains(o.words, " "+w+" ") {
			return false
		}
	}
	return true
}

// stem cuts the extension from the path of a source.
func stem(path string) string {
	if !isSource(path) {
		return path
	}
	return strings.TrimSuffix(path[:strings.LastIndexByte(path, '.')], ".d")
}
