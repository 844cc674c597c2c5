package clangd

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Far more than can be parsed in the time for dependents.
const mostRanked = 1000

// rank moves to the front the files that are most likely to be broken: those
// that use the rarest of the words on the edited lines.
func rank(s *sdk.Session, edits []sdk.Edit, paths []string) {
	paths = paths[:min(len(paths), mostRanked)]
	if len(paths) < 2 {
		return
	}
	users := map[string][]string{}
	for _, edit := range edits {
		after, _ := s.ReadFile(edit.Path)
		for _, line := range differingLines(code(string(edit.Before)), code(string(after))) {
			for word := range words(line) {
				users[word] = nil
			}
		}
	}
	for _, path := range paths {
		content, _ := s.ReadFile(path)
		for word := range words(string(content)) {
			if known, edited := users[word]; edited && (len(known) == 0 || known[len(known)-1] != path) {
				users[word] = append(known, path)
			}
		}
	}
	score := map[string]float64{}
	for _, files := range users {
		for _, path := range files {
			score[path] = max(score[path], 1/float64(len(files)))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(score[b], score[a]) })
}

func differingLines(a, b string) []string {
	surplus := map[string]int{}
	for line := range strings.Lines(a) {
		surplus[line]++
	}
	for line := range strings.Lines(b) {
		surplus[line]--
	}
	var lines []string
	for line, n := range surplus {
		if n != 0 {
			lines = append(lines, line)
		}
	}
	return lines
}

func words(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := text; rest != ""; {
			n, _ := nextToken(rest)
			if isWordByte(rest[0]) && !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
