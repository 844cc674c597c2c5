package reach

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// InWord reports whether a character can be part of a name, as [sdk.Session.Search] has it.
func InWord(r rune) bool {
	return r == '_' || r == '$' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// Words returns the words of a text, in order.
func Words(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(r rune) bool { return !InWord(r) })
}

func mentionsAny(text string, words set) bool {
	for word := range Words(text) {
		if words[word] {
			return true
		}
	}
	return false
}

// Occurrences returns the byte offsets at which a text has a whole word.
func Occurrences(text, word string) (offsets []int) {
	start := -1
	for i, r := range text + " " {
		switch {
		case InWord(r) && start < 0:
			start = i
		case !InWord(r) && start >= 0:
			if text[start:i] == word {
				offsets = append(offsets, start)
			}
			start = -1
		}
	}
	return offsets
}

// Units returns the length of a text in UTF-16 units, which LSP counts.
func Units(text string) (n int) {
	for _, r := range text {
		n += utf16.RuneLen(r)
	}
	return n
}

// Position converts a byte offset.
func Position(text string, offset int) sdk.Position {
	above := text[:max(0, min(offset, len(text)))]
	return sdk.Position{Line: strings.Count(above, "\n"), Character: Units(above[strings.LastIndexByte(above, '\n')+1:])}
}

// Offset converts a position to a byte offset. One past the end of its line or of the text stands for that end.
func Offset(text string, p sdk.Position) int {
	start := 0
	for range p.Line {
		end := strings.IndexByte(text[start:], '\n')
		if end < 0 {
			return len(text)
		}
		start += end + 1
	}
	units := 0
	for i, r := range text[start:] {
		if units >= p.Character || r == '\n' {
			return start + i
		}
		units += utf16.RuneLen(r)
	}
	return len(text)
}
