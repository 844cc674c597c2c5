package patch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

const contextLines = 3

// Diff returns the files as a unified diff that `git apply` takes.
func Diff(files []File) string {
	var out strings.Builder
	// After one header of git's own, each file needs one.
	moves := slices.ContainsFunc(files, func(f File) bool { return f.NewPath != "" })
	for _, f := range files {
		bare := func(path string) string { return strings.TrimSuffix(label(path), "\t") }
		if moves {
			fmt.Fprintf(&out, "diff --git %s %s\n", bare("a/"+f.Path), bare("b/"+f.Destination()))
		}
		if f.NewPath != "" {
			fmt.Fprintf(&out, "rename from %s\nrename to %s\n", bare(f.Path), bare(f.NewPath))
		}
		before, after := slices.Collect(strings.Lines(f.Before)), slices.Collect(strings.Lines(f.After))
		var edits []udiff.Edit
		offset, line := 0, 0
		advance := func(to int) int {
			for ; line < to; line++ {
				offset += len(before[line])
			}
			return offset
		}
		for _, c := range changes(before, after) {
			edits = append(edits, udiff.Edit{Start: advance(c.Start), End: advance(c.End), New: strings.Join(after[c.ReplStart:c.ReplEnd], "")})
		}
		oldLabel := label("a/" + f.Path)
		if f.Created {
			oldLabel = "/dev/null"
		}
		diff, _ := udiff.ToUnified(oldLabel, label("b/"+f.Destination()), f.Before, edits, contextLines) // the edits are in order and in range
		out.WriteString(diff)
	}
	return out.String()
}

// changes compares line by line where it can. A rename keeps the lines in place,
// and a general diff gives up on a file with many scattered changes.
func changes(before, after []string) []lcs.Diff {
	if len(before) != len(after) {
		return lcs.DiffLines(before, after)
	}
	var found []lcs.Diff
	for i := range before {
		if last := len(found) - 1; before[i] == after[i] {
			continue
		} else if last >= 0 && found[last].End == i {
			found[last].End, found[last].ReplEnd = i+1, i+1
		} else {
			found = append(found, lcs.Diff{Start: i, End: i + 1, ReplStart: i, ReplEnd: i + 1})
		}
	}
	return found
}

// label writes a path as git does, if it holds anything that would end or escape it.
func label(path string) string {
	if !strings.ContainsFunc(path, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' }) {
		if strings.Contains(path, " ") {
			path += "\t"
		}
		return path
	}
	var quoted strings.Builder
	for _, b := range []byte(path) {
		if b < ' ' || b == '"' || b == '\\' {
			fmt.Fprintf(&quoted, `\%03o`, b)
		} else {
			quoted.WriteByte(b)
		}
	}
	return `"` + quoted.String() + `"`
}

// Envelope returns the files as one apply_patch envelope. Its reader keeps a
// file's BOM and CRLF itself, and finds each hunk as a substring, failing on a
// second match. So each hunk is widened until its old text is unique.
//
// It returns "" if a file is not text, since an envelope can't move that.
func Envelope(files []File) string {
	if slices.ContainsFunc(files, func(f File) bool { return !f.IsText() }) {
		return ""
	}
	var out strings.Builder
	out.WriteString("*** Begin Patch\n")
	for _, f := range files {
		if f.Created {
			fmt.Fprintf(&out, "*** Add File: %s\n+%s\n", f.Path, strings.Join(plainLines(f.After), "\n+"))
			continue
		}
		fmt.Fprintf(&out, "*** Update File: %s\n", f.Path)
		if f.NewPath != "" {
			fmt.Fprintf(&out, "*** Move to: %s\n", f.NewPath)
		}
		before, after := plainLines(f.Before), plainLines(f.After)
		all := hunks(before, after)
		if len(all) == 0 && f.Before != "" { // the reader wants a hunk even for a file that only moves
			all = []hunk{{end: len(before)}}
		}
		for _, h := range all {
			out.WriteString("@@\n")
			write := func(mark string, lines []string) {
				for _, line := range lines {
					out.WriteString(mark + line + "\n")
				}
			}
			next := h.start
			for _, c := range h.changes {
				write(" ", before[next:c.Start])
				write("-", before[c.Start:c.End])
				write("+", after[c.ReplStart:c.ReplEnd])
				next = c.End
			}
			write(" ", before[next:h.end])
		}
	}
	return out.String() + "*** End Patch\n"
}

func plainLines(raw string) []string {
	plain := strings.ReplaceAll(strings.TrimPrefix(raw, text.BOM), "\r\n", "\n")
	return strings.Split(strings.TrimSuffix(plain, "\n"), "\n")
}

// A hunk is the old lines from start to end, and the changes among them.
type hunk struct {
	start, end int
	changes    []lcs.Diff
}

func hunks(before, after []string) []hunk {
	// Each test for uniqueness scans the file, so past this many, one hunk of it all is cheaper.
	const mostScanned = 1 << 28
	all := changes(before, after)
	oldText, newText := strings.Join(before, "\n")+"\n", strings.Join(after, "\n")+"\n"
	if len(all)*len(oldText) > mostScanned {
		return []hunk{{0, len(before), all}}
	}
	var done []hunk
	for len(all) > 0 {
		h := hunk{all[0].Start, all[0].End, all[:1:1]}
		all = all[1:]
		for grow := contextLines; ; grow *= 2 {
			h.start, h.end = max(0, h.start-grow), min(len(before), h.end+grow)
			for len(all) > 0 && all[0].Start <= h.end {
				h.changes, h.end, all = append(h.changes, all[0]), min(len(before), max(h.end, all[0].End+contextLines)), all[1:]
			}
			for len(done) > 0 && done[len(done)-1].end > h.start {
				last := done[len(done)-1]
				h.changes, h.start, h.end = slices.Concat(last.changes, h.changes), min(h.start, last.start), max(h.end, last.end)
				done = done[:len(done)-1]
			}
			if h.start == 0 && h.end == len(before) || h.unique(before, after, oldText, newText) {
				break
			}
		}
		done = append(done, h)
	}
	return done
}

// unique holds both in the old text and in the one that the earlier hunks leave.
func (h hunk) unique(before, after []string, oldText, newText string) bool {
	length := func(lines []string) (n int) {
		for _, line := range lines {
			n += len(line) + 1
		}
		return n
	}
	at, shift := length(before[:h.start]), h.changes[0].ReplStart-h.changes[0].Start
	own := strings.Join(before[h.start:h.end], "\n")
	only := func(s string, at int) bool {
		return strings.Index(s, own) == at && !strings.Contains(s[min(len(s), at+1):], own)
	}
	rewritten := newText[:length(after[:h.start+shift])]
	return only(oldText, at) && only(rewritten+oldText[at:], len(rewritten))
}
