package clangd

import (
	"regexp"
	"strings"
	"unicode/utf16"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// An include is the name in an #include. It is empty if a macro supplies it.
type include struct {
	name   string
	quoted bool
}

// An outline is what can be told of a file without preprocessing it.
type outline struct {
	includes    []include
	preamble    string     // the leading text up to the first token outside a directive
	conditional []codeLine // the code in an #if other than the file's guard
}

type codeLine struct {
	number int // from 0
	text   string
}

var directivePattern = regexp.MustCompile(`^\s*#\s*(\w*)\s*(?:"([^"]*)"|<([^>]*)>)?`)

func scan(text string) outline {
	var o outline
	var offset, preambleEnd, directives, depth, guards int
	var sawCode, inDirective bool
	for number, line := range strings.SplitAfter(blankComments(text), "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case inDirective || trimmed == "":
		case trimmed[0] != '#':
			if sawCode = true; depth > guards {
				o.conditional = append(o.conditional, codeLine{number, strings.Clone(line)})
			}
		default:
			match := append(directivePattern.FindStringSubmatch(strings.Clone(trimmed)), "", "", "", "")
			switch directives, inDirective = directives+1, true; match[1] {
			case "include", "include_next", "import":
				o.includes = append(o.includes, include{match[2] + match[3], match[2] != ""})
			case "if", "ifdef", "ifndef":
				depth++
			case "define":
				if directives == 2 && !sawCode {
					guards = depth
				}
			case "else", "elif":
				guards = min(guards, max(0, depth-1))
			case "endif":
				depth = max(0, depth-1)
				guards = min(guards, depth)
			}
		}
		if offset += len(line); !sawCode && trimmed != "" {
			preambleEnd = offset
		}
		inDirective = inDirective && strings.HasSuffix(trimmed, `\`)
	}
	o.preamble = strings.Clone(text[:preambleEnd])
	return o
}

// sameCode reports whether two texts differ only in comments, indentation and blank lines.
func sameCode(a, b string) bool { return code(a) == code(b) }

var splices = strings.NewReplacer("\\\r\n", "", "\\\n", "")

func code(text string) string {
	var kept strings.Builder
	// A comment of several lines does not end a directive, so it must not leave a line end.
	for line := range strings.Lines(replaceComments(splices.Replace(text), func(string) string { return " " })) {
		if line = strings.TrimSpace(line); line != "" {
			kept.WriteString(line + "\n")
		}
	}
	return kept.String()
}

// blankComments turns comments into spaces, and keeps every offset and line.
func blankComments(text string) string {
	return replaceComments(text, func(comment string) string {
		blank := []byte(comment)
		for i, c := range blank {
			if c != '\n' {
				blank[i] = ' '
			}
		}
		return string(blank)
	})
}

func replaceComments(text string, replace func(comment string) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		n, comment := nextToken(text)
		if comment {
			out.WriteString(replace(text[:n]))
		} else {
			out.WriteString(text[:n])
		}
		text = text[n:]
	}
	return out.String()
}

// nextToken measures the comment, literal, word or other byte that text begins with.
func nextToken(text string) (length int, comment bool) {
	through := func(from int, end string) int {
		if i := strings.Index(text[from:], end); i >= 0 {
			return from + i + len(end)
		}
		return len(text)
	}
	switch first := text[0]; {
	case strings.HasPrefix(text, "/*"):
		return through(2, "*/"), strings.Contains(text[2:], "*/") // one that never ends is an error
	case strings.HasPrefix(text, "//"):
		n := through(2, "\n")
		for n < len(text) && strings.HasSuffix(strings.TrimSuffix(text[:n-1], "\r"), `\`) {
			n = through(n, "\n")
		}
		return len(strings.TrimSuffix(text[:n], "\n")), true
	case first == '"' || first == '\'':
		for n := 1; n < len(text); n++ {
			switch text[n] {
			case '\\':
				n++
			case first, '\n':
				return n + 1, false
			}
		}
		return len(text), false
	case isWordByte(first):
		n := 1
		for n < len(text) && (isWordByte(text[n]) || text[n] == '\'' && '0' <= first && first <= '9') {
			n++
		}
		if rest, raw := strings.CutPrefix(text[n-1:], `R"`); raw && n <= len("u8R") {
			if delimiter, _, ok := strings.Cut(rest[:min(len(rest), 17)], "("); ok {
				return through(n, ")"+delimiter+`"`), false
			}
		}
		return n, false
	}
	return 1, false
}

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// mentions returns the places where a name is a token of some code that begins a line.
func mentions(c codeLine, name string) []sdk.Position {
	if !strings.Contains(c.text, name) {
		return nil
	}
	var places []sdk.Position
	for offset := 0; offset < len(c.text); {
		n, _ := nextToken(c.text[offset:])
		if above := c.text[:offset]; c.text[offset:offset+n] == name {
			column := len(utf16.Encode([]rune(above[strings.LastIndex(above, "\n")+1:])))
			places = append(places, sdk.Position{Line: c.number + strings.Count(above, "\n"), Character: column})
		}
		offset += n
	}
	return places
}
