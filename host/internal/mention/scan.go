package mention

import (
	"regexp"
	"strings"
)

// A region is a comment or a string.
type region struct {
	start, end   int
	comment      bool
	directive    bool // a comment that a tool reads
	example      bool // a comment between fences, which a test may compile
	interpolates bool // a string whose braces hold code
}

var (
	directive = regexp.MustCompile(`^(//go:|//export |//line |# type:|/// <reference)`)
	character = regexp.MustCompile(`^'(\\.[^'\n]{0,9}|[^'\\\n])'`)
)

// scan finds the comments and strings of a source. One that is not closed on its line is none, since a quote has other uses.
func scan(source, extension string) (regions []region) {
	h := habitsOf(extension)
	fenced := false
	for i := 0; i < len(source); i++ {
		rest := source[i:]
		r := region{start: i}
		switch {
		case strings.HasPrefix(rest, h.lineComment):
			r.end, r.comment, r.directive = i+through(rest, 0, "\n"), true, directive.MatchString(rest)
			fence := strings.Contains(source[i:r.end], "```")
			r.example = fenced && !fence && h.runsExamples
			fenced = fenced != fence
		case h.lineComment == "//" && strings.HasPrefix(rest, "/*"):
			r.end, r.comment = i+through(rest, 2, "*/"), true
		case strings.HasPrefix(rest, `"""`), strings.HasPrefix(rest, "'''"):
			r.end = i + through(rest, 3, rest[:3])
		case rest[0] == '`' && h.lineComment == "//":
			r.end, r.interpolates = i+through(rest, 1, "`"), strings.Contains(rest[:through(rest, 1, "`")], "${")
		case rest[0] == '\'' && h.loneQuotes:
			r.end = i + len(character.FindString(rest[:min(len(rest), 16)]))
		case rest[0] == '"' || rest[0] == '\'':
			r.end = i + quoted(rest)
		}
		if r.end > i {
			r.interpolates = r.interpolates || !r.comment && (h.formats || i > 0 && source[i-1] == 'f')
			regions, i = append(regions, r), r.end-1
		}
	}
	return regions
}

// through returns the length of a text up to the end of a mark, or all of it.
func through(text string, from int, mark string) int {
	if i := strings.Index(text[from:], mark); i >= 0 {
		return from + i + len(mark)
	}
	return len(text)
}

// quoted returns the length of the string at the start of a text, or 0.
func quoted(text string) int {
	for i := 1; i < len(text) && text[i] != '\n'; i++ {
		switch text[i] {
		case '\\':
			i++
		case text[0]:
			return i + 1
		}
	}
	return 0
}
