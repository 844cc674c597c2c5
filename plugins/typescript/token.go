package typescript

import (
	"slices"
	"sort"
	"strings"
)

type tokenKind int

const (
	punctuation tokenKind = iota
	word                  // a name, keyword or number
	literal               // a string, a regular expression, or the text of a template
	comment
)

type token struct {
	kind    tokenKind
	text    string
	start   int  // in the source
	first   bool // on its line
	indent  int  // of its line
	partner int  // for a bracket, the index of the other
}

func (t token) end() int { return t.start + len(t.text) }

// is reports whether the token has one of some texts.
func (t token) is(texts ...string) bool { return slices.Contains(texts, t.text) }

// A lexer splits a source into tokens. It does not know JSX, and guesses at
// regular expressions, so what is built on it must survive a misreading.
type lexer struct {
	source     string
	tokens     []token // all but comments
	comments   []token
	open       []int // the brackets that are not yet closed
	unbalanced bool
}

func lex(source string) *lexer {
	l := &lexer{source: source, tokens: make([]token, 0, len(source)/8)}
	first, indent, lineStart := true, 0, 0
	for at := 0; at < len(source); {
		switch source[at] {
		case '\n', '\r':
			first, lineStart = true, at+1
			fallthrough
		case ' ', '\t':
			at++
			continue
		}
		if first {
			indent = at - lineStart
		}
		kind, size := l.next(source[at:])
		t := token{kind: kind, text: source[at : at+size], start: at, first: first, indent: indent}
		at += size
		if kind == comment {
			l.comments = append(l.comments, t)
			continue
		}
		l.add(t)
		first = false
	}
	l.unbalanced = l.unbalanced || len(l.open) > 0
	return l
}

func (l *lexer) next(rest string) (tokenKind, int) {
	switch c := rest[0]; {
	case isWordByte(c):
		return word, wordLength(rest)
	case strings.HasPrefix(rest, "//"):
		return comment, lineLength(rest)
	case strings.HasPrefix(rest, "/*"):
		if end := strings.Index(rest[2:], "*/"); end >= 0 {
			return comment, end + 4
		}
		l.unbalanced = true
		return comment, lineLength(rest)
	case c == '`' || c == '}' && len(l.open) > 0 && l.tokens[l.open[len(l.open)-1]].kind == literal:
		return literal, l.templateLength(rest)
	case c == '"' || c == '\'' || c == '/' && l.expectsOperand() && !strings.HasPrefix(rest, "/>"):
		if size := quotedLength(rest); size > 0 {
			return literal, size
		}
	case strings.HasPrefix(rest, "=>"):
		return punctuation, 2
	}
	return punctuation, 1
}

// add pairs brackets. A piece of a template closes a substitution, opens one, or both.
func (l *lexer) add(t token) {
	i, first, last := len(l.tokens), t.text[0], t.text[len(t.text)-1]
	if closer := strings.IndexByte(")]}", first); closer >= 0 {
		if len(l.open) == 0 {
			l.unbalanced = true
		} else {
			t.partner, l.open = l.open[len(l.open)-1], l.open[:len(l.open)-1]
			opener := &l.tokens[t.partner]
			opener.partner = i
			l.unbalanced = l.unbalanced || opener.text[len(opener.text)-1] != "([{"[closer]
		}
	}
	if last == '(' || last == '[' || last == '{' {
		l.open = append(l.open, i)
	}
	l.tokens = append(l.tokens, t)
}

func (l *lexer) templateLength(rest string) int {
	for i := 1; i < len(rest); i++ {
		switch {
		case rest[i] == '\\':
			i++
		case rest[i] == '`':
			return i + 1
		case strings.HasPrefix(rest[i:], "${"):
			return i + 2
		}
	}
	l.unbalanced = true
	return 1
}

// expectsOperand tells a regular expression from a division or a closing tag.
func (l *lexer) expectsOperand() bool {
	switch previous := l.at(len(l.tokens) - 1); previous.kind {
	case word:
		return slices.Contains([]string{"return", "typeof", "case", "of", "in", "else", "yield", "await", "default"}, previous.text)
	case literal:
		return strings.HasSuffix(previous.text, "${")
	default:
		return len(previous.text) != 1 || !strings.ContainsAny(previous.text, ")]}<")
	}
}

// at returns a token, or an empty one beyond either end.
func (l *lexer) at(i int) token {
	if i < 0 || i >= len(l.tokens) {
		return token{}
	}
	return l.tokens[i]
}

// after returns the index that follows a token or, if it opens a bracket, its partner.
func (l *lexer) after(i int) int {
	for l.at(i).partner > i {
		i = l.at(i).partner
	}
	return i + 1
}

// isMember reports whether a token follows a dot that is not part of a spread.
func (l *lexer) isMember(i int) bool { return l.at(i-1).is(".") && !l.at(i-2).is(".") }

// isKey reports whether a token is the name of a property or parameter that is being declared.
func (l *lexer) isKey(i int) bool {
	return l.at(i-1).is("{", ",", ";", "(") && (l.at(i+1).is(":") || l.at(i+1).is("?") && l.at(i+2).is(":"))
}

// isAssigned reports whether a plain = follows a token.
func (l *lexer) isAssigned(i int) bool { return l.at(i+1).is("=") && !l.at(i+2).is("=") }

// indexAt returns the index of the token that holds a byte offset, or -1.
func indexAt(tokens []token, offset int) int {
	i := sort.Search(len(tokens), func(i int) bool { return tokens[i].end() > offset })
	if i == len(tokens) || tokens[i].start > offset {
		return -1
	}
	return i
}

// quotedLength measures a string or regular expression, or returns 0 if it does not end on its line.
func quotedLength(rest string) int {
	inClass := false
	for i := 1; i < len(rest) && rest[i] != '\n'; i++ {
		switch c := rest[i]; {
		case c == '\\':
			i++
		case rest[0] == '/' && (c == '[' || c == ']'):
			inClass = c == '['
		case c == rest[0] && !inClass:
			return i + 1
		}
	}
	return 0
}

func lineLength(rest string) int {
	if end := strings.IndexAny(rest, "\r\n"); end >= 0 {
		return end
	}
	return len(rest)
}

func wordLength(rest string) (n int) {
	for n < len(rest) && isWordByte(rest[n]) {
		n++
	}
	return n
}

func isWordByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '$' || c >= 0x80
}
