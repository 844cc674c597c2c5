package rust

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A use is a place where a name stands in code, not in a comment, literal or attribute.
type use struct {
	sdk.Position

	// guarded means under a cfg or in a macro's definition, where rust-analyzer may not look.
	guarded bool
}

var (
	rawStringStart = regexp.MustCompile(`^[bc]?r(#*)"`)
	charLiteral    = regexp.MustCompile(`^'(\\.[^'\n]*|[^'\\])'`)
	cfgAttribute   = regexp.MustCompile(`^#(!?)\s*\[\s*cfg\s*\(\s*(test\s*\))?`)
)

// usesIn finds the names in Rust source. It errs towards calling them guarded.
func usesIn(source string) map[string][]use {
	const none = -1
	uses := map[string][]use{}
	var at sdk.Position
	depth, guard, attribute := 0, none, none // the depths at which the last two end
	wholeFile := false
	for len(source) > 0 {
		token := source[:tokenLength(source)]
		switch first, _ := utf8.DecodeRuneInString(token); {
		case token == "#" && attribute == none && strings.HasPrefix(strings.TrimLeft(source[1:], "! "), "["):
			attribute = depth
			if m := cfgAttribute.FindStringSubmatch(source); m != nil && m[2] == "" && guard == none {
				guard = depth - len(m[1]) // an inner attribute guards the block that it is in
				wholeFile = wholeFile || guard == none
			}
		case strings.ContainsRune("([{", first):
			depth++
		case strings.ContainsRune(")]}", first):
			depth = max(0, depth-1)
			if depth <= attribute {
				attribute = none
			} else if depth < guard || depth == guard && token == "}" && !strings.HasPrefix(strings.TrimSpace(source[1:]), "else") {
				guard = none
			}
		case token == ";" && depth == guard:
			guard = none
		case attribute == none && (unicode.IsLetter(first) || first == '_') && !strings.Contains(token, `"`):
			uses[token] = append(uses[token], use{at, wholeFile || guard != none})
			if guard == none && (token == "macro_rules" || strings.HasPrefix(token, "cfg_") && strings.HasPrefix(source[len(token):], "!")) {
				guard = depth
			}
		}
		for _, r := range token {
			if at.Character += utf16.RuneLen(r); r == '\n' {
				at = sdk.Position{Line: at.Line + 1}
			}
		}
		source = source[len(token):]
	}
	return uses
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
	case first != '\'' && first != '$' && !inName(first): // those begin a lifetime and a macro's parameter
		return size
	}
	if end := strings.IndexFunc(text[size:], func(r rune) bool { return !inName(r) }); end >= 0 {
		if text[size+end-1] == 'r' {
			if m := rawStringStart.FindStringSubmatch(text); m != nil {
				return through(len(m[0]), `"`+m[1])
			}
		}
		return size + end
	}
	return len(text)
}

func inName(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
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
