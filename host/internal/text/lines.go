package text

import (
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/width"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Lines indexes a text. As in LSP, a line ends at LF, CRLF or a lone CR, and
// there is a last line, perhaps empty, after the last of those.
type Lines struct {
	text   string
	starts []int
}

// Split indexes a text.
func Split(s string) Lines {
	// With each end made an LF in its last byte, one fast search finds them all.
	plain := strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", " \n"), "\r", "\n")
	starts, offset := make([]int, 0, strings.Count(plain, "\n")+1), 0
	for line := range strings.SplitAfterSeq(plain, "\n") {
		starts, offset = append(starts, offset), offset+len(line)
	}
	return Lines{s, starts}
}

// Len returns the number of lines.
func (l Lines) Len() int { return len(l.starts) }

// Line returns line n, counted from 0, without its end; or "" if there is none.
func (l Lines) Line(n int) string {
	if n < 0 || n >= len(l.starts) {
		return ""
	}
	end := len(l.text)
	if n+1 < len(l.starts) {
		end = l.starts[n+1]
	}
	return strings.TrimRight(l.text[l.starts[n]:end], "\r\n")
}

// Text returns the whole text.
func (l Lines) Text() string { return l.text }

// From returns the text from a position to the end of a line.
func (l Lines) From(p sdk.Position, lastLine int) string {
	start, ok := l.Offset(p)
	lastLine = min(lastLine, l.Len()-1)
	if !ok || lastLine < p.Line {
		return ""
	}
	return l.text[start : l.starts[lastLine]+len(l.Line(lastLine))]
}

// WordEnd returns the end of the word that begins at a position.
func (l Lines) WordEnd(p sdk.Position) sdk.Position {
	for _, r := range l.From(p, p.Line) {
		if !InWord(r) {
			break
		}
		p.Character += utf16.RuneLen(r)
	}
	return p
}

// ReplaceWord replaces each whole occurrence of a word.
func ReplaceWord(s, word, replacement string) string {
	if word == "" {
		return s
	}
	parts := strings.Split(s, word)
	out := parts[0]
	for _, part := range parts[1:] {
		before, _ := utf8.DecodeLastRuneInString(out)
		after, _ := utf8.DecodeRuneInString(part)
		if InWord(before) || InWord(after) {
			out += word + part
		} else {
			out += replacement + part
		}
	}
	return out
}

// Offset converts a position. One past the end of a line is that end, as LSP has it.
// It fails past the end of the text, and inside a character.
func (l Lines) Offset(p sdk.Position) (int, bool) {
	if p.Line == len(l.starts) && p.Character == 0 {
		return len(l.text), true // how servers write the end of a text with no final newline
	}
	if p.Line < 0 || p.Line >= len(l.starts) {
		return 0, false
	}
	line, units := l.Line(p.Line), 0
	for i, r := range line {
		if units == p.Character {
			return l.starts[p.Line] + i, true
		}
		units += utf16.RuneLen(r)
	}
	return l.starts[p.Line] + len(line), p.Character >= units
}

// Find returns where a name is on line n: its whole-word matches or, if there
// are none, its matches as a substring. whole says which.
func (l Lines) Find(n int, name string) (found []sdk.Position, whole bool) {
	var words, substrings []sdk.Position
	line, units, counted := l.Line(n), 0, 0
	for from := 0; name != ""; {
		i := strings.Index(line[from:], name)
		if i < 0 {
			break
		}
		start := from + i
		from = start + len(name)
		for _, r := range line[counted:start] {
			units += utf16.RuneLen(r)
		}
		counted = start
		substrings = append(substrings, sdk.Position{Line: n, Character: units})
		before, _ := utf8.DecodeLastRuneInString(line[:start])
		after, _ := utf8.DecodeRuneInString(line[from:])
		if !InWord(before) && !InWord(after) {
			words = append(words, substrings[len(substrings)-1])
		}
	}
	if len(words) > 0 {
		return words, true
	}
	return substrings, false
}

// InWord reports whether a character can be part of a name.
func InWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// Align corrects a position on the first line that is one to the right of a
// name, as it is from a server that counts a byte order mark.
func (l Lines) Align(p sdk.Position, name string) sdk.Position {
	at := func(p sdk.Position) bool {
		offset, ok := l.Offset(p)
		return ok && strings.HasPrefix(l.text[offset:], name)
	}
	if left := (sdk.Position{Character: p.Character - 1}); p.Line == 0 && !at(p) && at(left) {
		return left
	}
	return p
}

// Shown returns a position as users count it.
func Shown(p sdk.Position) (line, column int) { return p.Line + 1, p.Character + 1 }

// Excerpt returns a printable part of the line around a place as users count
// it, and how many terminal cells come before the place.
func (l Lines) Excerpt(line, column int) (excerpt string, lead int) {
	const side = 80
	start, _ := l.Offset(sdk.Position{Line: line - 1})
	at, ok := l.Offset(sdk.Position{Line: line - 1, Character: column - 1})
	whole := l.Line(line - 1)
	if !ok || at-start > len(whole) {
		at = start
	}
	plain := func(s string) string { return Printable(strings.ReplaceAll(s, "\t", " ")) }
	before := []rune(strings.TrimLeft(plain(whole[:at-start]), " "))
	before = before[max(0, len(before)-side):]
	for _, r := range before {
		if lead++; width.LookupRune(r).Kind() == width.EastAsianWide || width.LookupRune(r).Kind() == width.EastAsianFullwidth {
			lead++
		}
	}
	return string(before) + Cut(plain(whole[at-start:]), side), lead
}

// End returns the position at the end of a text. It is not certain if the text
// has a character that only some servers take for the end of a line.
func End(s string) (end sdk.Position, certain bool) {
	last := s[strings.LastIndexByte(s, '\n')+1:]
	end = sdk.Position{Line: strings.Count(s, "\n"), Character: len(utf16.Encode([]rune(last)))}
	return end, strings.Count(s, "\r") == strings.Count(s, "\r\n") && !strings.Contains(s, "\u2028") && !strings.Contains(s, "\u2029")
}
