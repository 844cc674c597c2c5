package text

import (
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// A LineMap relates the lines of an old text to those of a new one. Line ends
// are ignored. Lines count from 0.
type LineMap struct {
	Old, New Lines
	kept     []int // by old line: its new line, or -1
	oldHunk  []int // by line: the number of its changed hunk, or 0
	newHunk  []int
}

// Compare maps the lines of one text to those of another.
func Compare(before, after string) LineMap {
	m := LineMap{Old: Split(before), New: Split(after)}
	m.kept, m.oldHunk, m.newHunk = make([]int, m.Old.Len()), make([]int, m.Old.Len()), make([]int, m.New.Len())
	oldLine, newLine := 0, 0
	keepUntil := func(end int) {
		for ; oldLine < end; oldLine, newLine = oldLine+1, newLine+1 {
			m.kept[oldLine] = newLine
		}
	}
	for i, hunk := range lcs.DiffLines(m.Old.all(), m.New.all()) {
		keepUntil(hunk.Start)
		for ; oldLine < hunk.End; oldLine++ {
			m.kept[oldLine], m.oldHunk[oldLine] = -1, i+1
		}
		for ; newLine < hunk.ReplEnd; newLine++ {
			m.newHunk[newLine] = i + 1
		}
	}
	keepUntil(m.Old.Len())
	return m
}

func (l Lines) all() []string {
	lines := make([]string, l.Len())
	for n := range lines {
		lines[n] = l.Line(n)
	}
	return lines
}

// Kept returns the new number of an old line that the edit left as it was.
func (m LineMap) Kept(oldLine int) (newLine int, ok bool) {
	newLine = at(m.kept, oldLine)
	return newLine, newLine >= 0
}

// OldHunk returns the number of the change that removed an old line, or 0.
func (m LineMap) OldHunk(line int) int { return at(m.oldHunk, line) }

// NewHunk returns the number of the change that added a new line, or 0.
func (m LineMap) NewHunk(line int) int { return at(m.newHunk, line) }

// Changed returns the lines that were removed, and then those that were added.
func (m LineMap) Changed() string {
	var changed []string
	for line, hunk := range m.oldHunk {
		if hunk > 0 {
			changed = append(changed, m.Old.Line(line))
		}
	}
	for line, hunk := range m.newHunk {
		if hunk > 0 {
			changed = append(changed, m.New.Line(line))
		}
	}
	return strings.Join(changed, "\n")
}

// at clamps, because servers place some problems just past the end.
func at(byLine []int, line int) int { return byLine[max(0, min(line, len(byLine)-1))] }
