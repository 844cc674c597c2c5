package typescript

import (
	"cmp"
	"slices"
	"strings"
)

// An edit that changes more words than this points at nothing in particular.
const mostChangedWords = 100

// changedWords returns the words on the lines that only one of two texts has.
func changedWords(before, after string) []string {
	if before == "" || after == "" {
		return nil
	}
	balance := map[string]int{}
	for line := range strings.Lines(before) {
		balance[line]--
	}
	for line := range strings.Lines(after) {
		balance[line]++
	}
	var changed strings.Builder
	for line, n := range balance {
		if n != 0 {
			changed.WriteString(line + "\n")
		}
	}
	return strings.Fields(wordsOf(changed.String()))
}

// rank moves forward the files that have the rarest of an edit's words, so that
// a sweep which runs out of time has seen those most likely to break.
func (g *graph) rank(files, words []string) {
	slices.Sort(words)
	if words = slices.Compact(words); len(words) > mostChangedWords {
		return
	}
	rarity := map[string]int{}
	for _, w := range words {
		having := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !g.outlines[path].mentions(w) })
		if 2*len(having) > len(files) {
			continue
		}
		for _, path := range having {
			rarity[path] = max(rarity[path], len(files)-len(having))
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(rarity[b], rarity[a]) })
}
