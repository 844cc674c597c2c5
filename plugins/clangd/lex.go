package clangd

import (
	"iter"
	"slices"
	"strings"
)

// A token is a word, a literal, an operator or a whole directive. Comments give none.
type token struct {
	text        string // of a directive: on one line, without comments, and with no space after the #
	offset, end int
	line        int // from 0
}

func (t token) isDirective() bool { return t.text[0] == '#' && len(t.text) > 1 }

func (t token) isWord() bool {
	return isWordByte(t.text[0]) && !t.isNumber() && !t.isString()
}

func (t token) isNumber() bool { return '0' <= t.text[0] && t.text[0] <= '9' }
func (t token) isString() bool { return t.text[0] != '#' && strings.HasSuffix(t.text, `"`) }

// directive splits "#define A 1" into "define" and "A 1". It returns nothing for another token.
func (t token) directive() (name, rest string) {
	if !t.isDirective() {
		return "", ""
	}
	name = firstWord(t.text[1:])
	return name, strings.TrimSpace(t.text[1+len(name):])
}

// firstWord returns the word that a text begins with, or "".
func firstWord(text string) string {
	n := 0
	for n < len(text) && isWordByte(text[n]) {
		n++
	}
	return text[:n]
}

func lex(text string) iter.Seq[token] {
	return func(yield func(token) bool) {
		line, startsLine := 0, true
		for offset := 0; offset < len(text); {
			first := text[offset]
			if isSpace(first) {
				if first == '\n' {
					line, startsLine = line+1, true
				}
				offset++
				continue
			}
			n, comment := nextToken(text[offset:])
			spelling := text[offset : offset+n]
			if first == '#' && startsLine {
				spelling, n = nextDirective(text[offset:])
			}
			if !comment && !yield(token{spelling, offset, offset + n, line}) {
				return
			}
			startsLine = startsLine && comment
			line += strings.Count(text[offset:offset+n], "\n")
			offset += n
		}
	}
}

func tokensOf(text string) []token { return slices.Collect(lex(text)) }

// spell joins tokens, so that two pieces of code compare equal whatever their layout.
func spell(tokens []token) string {
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
		if t.isDirective() {
			text.WriteByte('\n')
		} else {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// nextDirective reads the directive that a text begins with, through any continued lines.
func nextDirective(text string) (spelling string, length int) {
	var kept strings.Builder
	length = len("#")
	for length < len(text) && text[length] != '\n' {
		if n := spliceLength(text[length:]); n > 0 {
			length += n
			continue
		}
		n, comment := nextToken(text[length:])
		if comment {
			kept.WriteByte(' ')
		} else {
			kept.WriteString(text[length : length+n])
		}
		length += n
	}
	return "#" + strings.TrimSpace(kept.String()), length
}

// spliceLength measures the backslash and line end that a text begins with, if it does.
func spliceLength(text string) int {
	for _, splice := range []string{"\\\n", "\\\r\n"} {
		if strings.HasPrefix(text, splice) {
			return len(splice)
		}
	}
	return 0
}

// The operators of two bytes, but for >>, which may close two lists of template arguments.
var pairs = setOf(":: -> ++ -- && || == != <= >= += -= *= /= %= &= |= ^= << ##")

// nextToken measures the comment, literal, word, operator or other byte that a text begins with.
func nextToken(text string) (length int, comment bool) {
	switch first := text[0]; {
	case isWordByte(first):
		return wordLength(text), false
	case strings.HasPrefix(text, "/*"):
		return through(text, 2, "*/"), strings.Contains(text[2:], "*/") // one that never ends is an error
	case strings.HasPrefix(text, "//"):
		n := through(text, 2, "\n")
		for n < len(text) && strings.HasSuffix(strings.TrimSuffix(text[:n-1], "\r"), `\`) {
			n = through(text, n, "\n")
		}
		return len(strings.TrimSuffix(text[:n], "\n")), true
	case first == '"' || first == '\'':
		return literalLength(text), false
	case len(text) > 1 && pairs[text[:2]]:
		return 2, false
	}
	return 1, false
}

// through returns the offset just past the first end from some offset on, or that of the text's end.
func through(text string, from int, end string) int {
	if i := strings.Index(text[from:], end); i >= 0 {
		return from + i + len(end)
	}
	return len(text)
}

func literalLength(text string) int {
	for n := 1; n < len(text); n++ {
		switch text[n] {
		case '\\':
			n += max(1, spliceLength(text[n:])-1)
		case '\n':
			return n
		case text[0]:
			return n + 1
		}
	}
	return len(text)
}

// wordLength also takes a number with digit separators, and a raw string.
func wordLength(text string) int {
	number := '0' <= text[0] && text[0] <= '9'
	n := 1
	for n < len(text) && (isWordByte(text[n]) || number && text[n] == '\'') {
		n++
	}
	if rest, raw := strings.CutPrefix(text[n-1:], `R"`); raw && n <= len("u8R") {
		if delimiter, _, ok := strings.Cut(rest[:min(len(rest), 17)], "("); ok {
			return through(text, n, ")"+delimiter+`"`)
		}
	}
	return n
}

func isWordByte(c byte) bool {
	return c == '_' || c == '$' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func isSpace(c byte) bool { return c == ' ' || '\t' <= c && c <= '\r' }

type set = map[string]bool

func setOf(words string) set {
	s := set{}
	for word := range strings.FieldsSeq(words) {
		s[word] = true
	}
	return s
}
