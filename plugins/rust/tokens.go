package rust

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Brackets that nest deeper are left unpaired, which bounds recursion.
const deepest = 200

var (
	rawStringStart = regexp.MustCompile(`^[bc]?r(#*)"`)
	charLiteral    = regexp.MustCompile(`^'(\\.[^'\n]*|[^'\\])'`)
)

// A token is a word, a literal or one character of punctuation.
type token struct {
	text   string
	offset int
	width  int // in tokens: more than 1 for a bracket, which takes in all up to its partner
}

// A stream is a run of tokens in which brackets pair up.
type stream []token

// An extent is a range of byte offsets.
type extent struct{ start, end int }

// scan splits a source. It also returns where the comments and literals are.
func scan(source string) (tokens stream, prose []extent) {
	var open []int
	for offset := 0; offset < len(source); {
		text := source[offset : offset+tokenLength(source[offset:])]
		first, size := utf8.DecodeRuneInString(text)
		isComment := first == '/' && len(text) > size
		if isComment || strings.ContainsAny(text, `"'`) {
			prose = append(prose, extent{offset, offset + len(text)})
		}
		switch {
		case strings.ContainsRune("([{", first) && len(open) < deepest:
			open = append(open, len(tokens))
		case strings.ContainsRune(")]}", first) && len(open) > 0:
			last := open[len(open)-1]
			tokens[last].width = len(tokens) + 1 - last
			open = open[:len(open)-1]
		}
		if !isComment && !unicode.IsSpace(first) {
			tokens = append(tokens, token{text, offset, 1})
		}
		offset += len(text)
	}
	return tokens, prose
}

// at returns the text of a token, or "" past the end.
func (s stream) at(i int) string {
	if i >= len(s) {
		return ""
	}
	return s[i].text
}

func (s stream) has(text string) bool {
	return slices.ContainsFunc(s, func(t token) bool { return t.text == text })
}

// cut splits off the first token, or the first pair of brackets with all between them.
func (s stream) cut() (first, rest stream) {
	if len(s) == 0 {
		return nil, nil
	}
	n := min(s[0].width, len(s))
	return s[:n], s[n:]
}

// inside returns what lies in the brackets that open at a token, if any do.
func (s stream) inside(i int) stream {
	if i >= len(s) {
		return nil
	}
	group, _ := s[i:].cut()
	return group[1:max(1, len(group)-1)]
}

// list splits at the commas that are in no brackets.
func (s stream) list() (parts []stream) {
	for len(s) > 0 {
		rest := s
		for len(rest) > 0 && rest.at(0) != "," {
			_, rest = rest.cut()
		}
		parts = append(parts, s[:len(s)-len(rest)])
		_, s = rest.cut()
	}
	return parts
}

func (s stream) extent() extent {
	last := s[len(s)-1]
	return extent{s[0].offset, last.offset + len(last.text)}
}

// String is the same for texts that differ only in spacing and comments.
func (s stream) String() string {
	var b strings.Builder
	for _, t := range s {
		b.WriteString(t.text)
		b.WriteByte(' ')
	}
	return b.String()
}

func isName(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	return (first == '_' || unicode.IsLetter(first)) && !strings.Contains(text, `"`)
}

// unquote returns the content of a string literal, or "" for any other token.
func unquote(text string) string {
	first, last := strings.IndexByte(text, '"'), strings.LastIndexByte(text, '"')
	if first == last {
		return ""
	}
	return text[first+1 : last]
}

// tokenLength measures the comment, literal, word or single character at the start of a text.
func tokenLength(text string) int {
	through := func(from int, end string) int {
		if i := strings.Index(text[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(text)
	}
	first, size := utf8.DecodeRuneInString(text)
	switch {
	case strings.HasPrefix(text, "//"):
		return through(2, "\n")
	case strings.HasPrefix(text, "/*"):
		return commentLength(text)
	case first == '"':
		for i := 1; i < len(text); i++ {
			switch text[i] {
			case '\\':
				i++
			case '"':
				return i + 1
			}
		}
		return len(text)
	case first == '\'' && charLiteral.MatchString(text):
		return len(charLiteral.FindString(text))
	case first != '\'' && !reach.InWord(first): // a quote begins a lifetime
		return size
	}
	if end := strings.IndexFunc(text[size:], func(r rune) bool { return !reach.InWord(r) }); end >= 0 {
		if text[size+end-1] == 'r' {
			if m := rawStringStart.FindStringSubmatch(text); m != nil {
				return through(len(m[0]), `"`+m[1])
			}
		}
		return size + end
	}
	return len(text)
}

// commentLength measures a block comment, which may hold others.
func commentLength(text string) int {
	depth := 0
	for i := 0; i+1 < len(text); i++ {
		switch text[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(text)
}
