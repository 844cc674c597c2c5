// Package text owns encodings, positions and line maps. No other package of
// the host does column arithmetic. It never touches a file.
//
// There are three coordinate systems:
//   - a byte offset into a decoded text, which is UTF-8 with no byte order mark;
//   - an LSP position, which counts lines and UTF-16 units from 0;
//   - a line and column as shown to users, which is an LSP position plus one.
package text

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// BOM is the byte order mark in UTF-8.
const BOM = "\uFEFF"

// Decode returns a file's bytes as UTF-8 with no byte order mark. It loses
// whatever is invalid, so its result must not be written back.
func Decode(raw string) string {
	decoded, _, _ := transform.String(encodings.BOMOverride(encodings.UTF8.NewDecoder()), raw)
	return strings.ToValidUTF8(decoded, "\uFFFD")
}

// Binary reports whether a decoded text is no text at all. Like git, it looks
// only at the start: real sources can hold a NUL in a string.
func Binary(s string) bool {
	return strings.Contains(s[:min(len(s), 8000)], "\x00")
}

// A Hash identifies a text. The zero Hash is that of no text.
type Hash [sha256.Size]byte

// Sum returns the hash of a text.
func Sum(s string) Hash { return sha256.Sum256([]byte(s)) }

// Printable replaces the characters that could drive a terminal or reorder its
// display, and keeps line feeds and tabs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, strings.ReplaceAll(s, "\r\n", "\n"))
}

// OneLine makes a text one printable line of at most limit characters.
func OneLine(s string, limit int) string {
	return Cut(Printable(strings.Join(strings.Fields(s), " ")), limit)
}

// Cut shortens a text to at most limit characters, and marks the cut.
func Cut(s string, limit int) string {
	count, last := 0, 0
	for i := range s {
		if count++; count > limit {
			return s[:last] + "…"
		}
		last = i
	}
	return s
}

// Count returns "1 file" or "2 files".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// List joins the first few names, and counts the others.
func List(names []string, limit int) string {
	if len(names) <= limit {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}

// Depth returns how deeply a JSON text is nested, so that it can be refused
// before a recursive parser sees it.
func Depth[T string | []byte](source T) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case c == '\n':
			quoted = false // a quote in a comment
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth = max(0, depth-1)
		}
	}
	return deepest
}

// Same reports whether two files have the same text, or are both absent.
func Same(a, b *string) bool {
	if a == nil || b == nil {
		return a == b
	}
	return *a == *b
}
