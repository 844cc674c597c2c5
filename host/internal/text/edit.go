package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Range is an LSP range.
type Range struct{ Start, End sdk.Position }

// An Edit is an LSP TextEdit.
type Edit struct {
	Range   Range
	NewText string
}

type span struct {
	start, end int
	text       string
}

// Apply applies edits to a file's bytes, and leaves every other byte as it is. It
// refuses a file that is not UTF-8, and edits that overlap or lie outside the text.
// Given the name of a renamed symbol, it also refuses those that are not on it.
func Apply(raw, name string, edits []Edit) (string, error) {
	if !utf8.ValidString(raw) || Binary(raw) {
		return "", errors.New("it is not UTF-8; convert it first")
	}
	body, marked := strings.CutPrefix(raw, BOM)
	lines := Split(body)
	crlf := strings.Contains(body, "\r\n") && strings.Count(body, "\r\n") == strings.Count(body, "\n")

	spans := make([]span, 0, len(edits))
	for _, edit := range edits {
		r := edit.Range
		if marked && lines.Align(r.Start, name) != r.Start {
			r.Start.Character--
			if r.End.Line == 0 {
				r.End.Character--
			}
		}
		start, startOK := lines.Offset(r.Start)
		end, endOK := lines.Offset(r.End)
		if !startOK || !endOK || end < start {
			return "", fmt.Errorf("the server's edit at line %d is out of range", r.Start.Line+1)
		}
		if !touches(body, start, end, name) {
			return "", fmt.Errorf("the server's edit at line %d is not on %q", r.Start.Line+1, name)
		}
		if crlf {
			edit.NewText = strings.ReplaceAll(strings.ReplaceAll(edit.NewText, "\r\n", "\n"), "\n", "\r\n")
		}
		spans = append(spans, span{start, end, edit.NewText})
	}
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, a.end-b.end) })

	var out strings.Builder
	out.WriteString(raw[:len(raw)-len(body)])
	done := 0
	// A server may repeat an edit for each project that has the file. Only a rename can't mean an insertion twice.
	isRepeat := func(a, b span) bool { return a == b && (a.start < a.end || name != "") }
	for _, s := range slices.CompactFunc(spans, isRepeat) {
		if s.start < done {
			return "", fmt.Errorf("the server's edits overlap at line %d", Split(body[:s.start]).Len())
		}
		out.WriteString(body[done:s.start])
		out.WriteString(s.text)
		done = s.end
	}
	out.WriteString(body[done:])
	return out.String(), nil
}

// touches reports whether a span holds the name, is a part of it, or is an
// insertion on a line that has it, as when a shorthand is spelled out.
func touches(body string, start, end int, name string) bool {
	// Case is ignored, since a field's accessors are renamed with it: getSize with size.
	hasName := func(text string) bool { return strings.Contains(strings.ToLower(text), strings.ToLower(name)) }
	if start == end {
		before := body[strings.LastIndexAny(body[:start], "\r\n")+1:]
		line, _, _ := strings.Cut(before, "\n")
		return hasName(line)
	}
	if hasName(body[start:end]) {
		return true
	}
	return end-start < len(name) && hasName(body[max(0, end-len(name)):min(len(body), start+len(name))])
}
