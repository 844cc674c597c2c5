package sdk

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// This file guesses the dependents of an edit in a language of which nothing is known.

// So few other files are checked at once, to make the report complete.
const fewOthers = 16

// addDependents lists the files that mention what the edits changed, the likeliest
// first. Any other file may be affected too, so those are left for later.
func (s *Session) addDependents(ctx context.Context, edits []Edit, verdict *Verdict) error {
	var names []string
	for _, edit := range edits {
		names = append(names, s.changedNames(ctx, edit)...)
	}
	slices.Sort(names)
	verdict.Names = slices.Compact(names)
	mentions, err := s.Search(ctx, verdict.Names)
	if err != nil {
		return err
	}
	files, err := s.Files(ctx)
	if err != nil {
		return err
	}
	listed := map[string]bool{}
	for _, file := range verdict.Files {
		listed[file.Path] = true
	}
	files = slices.DeleteFunc(files, func(path string) bool { return listed[path] || !slices.Contains(s.Parents(path), s.Root) })

	users := map[string]int{}
	for _, words := range mentions {
		for _, word := range words {
			users[word]++
		}
	}
	rarest := map[string]int{}
	var likely, others []string
	for _, path := range files {
		if len(mentions[path]) == 0 {
			others = append(others, path)
			continue
		}
		likely = append(likely, path)
		rarest[path] = users[slices.MinFunc(mentions[path], func(a, b string) int { return users[a] - users[b] })]
	}
	slices.SortStableFunc(likely, func(a, b string) int { return cmp.Compare(rarest[a], rarest[b]) })
	for _, path := range likely {
		verdict.Files = append(verdict.Files, FileVerdict{Path: path})
	}
	if len(others) > fewOthers {
		verdict.RestUnknown, verdict.Later = false, Later{Files: others, Errors: true}
	}
	return nil
}

// changedNames returns the words that an edit added or removed, and the symbols around the lines that it changed.
func (s *Session) changedNames(ctx context.Context, edit Edit) []string {
	content, _ := s.ReadFile(edit.Path)
	before, after := string(edit.Before), string(content)
	balance := map[string]int{}
	for _, word := range words(before) {
		balance[word]--
	}
	for _, word := range words(after) {
		balance[word]++
	}
	maps.DeleteFunc(balance, func(_ string, surplus int) bool { return surplus == 0 })
	names := slices.Collect(maps.Keys(balance))
	if edit.Created || edit.Deleted {
		return append(names, words(strings.TrimSuffix(filepath.Base(edit.Path), filepath.Ext(edit.Path)))...)
	}

	var symbols []documentSymbol
	if offered(s.capability("documentSymbolProvider")) {
		_ = s.Call(ctx, "textDocument/documentSymbol", documentParams(edit.Path), &symbols) // only the order depends on it
	}
	first, last := changedLines(before, after)
	for len(symbols) > 0 {
		symbol := symbols[0]
		symbols = symbols[1:]
		span := cmp.Or(symbol.Range, symbol.Location.Range)
		if span.Start.Line <= last && span.End.Line >= first {
			names = append(names, words(symbol.Name)...)
			symbols = append(symbols, symbol.Children...)
		}
	}
	return names
}

// A documentSymbol is an LSP DocumentSymbol or SymbolInformation.
type documentSymbol struct {
	Name     string
	Range    struct{ Start, End Position }
	Location struct{ Range struct{ Start, End Position } }
	Children []documentSymbol
}

// changedLines returns the first and last line of a new text between which it differs from an old one.
func changedLines(before, after string) (first, last int) {
	was, is := strings.Split(before, "\n"), strings.Split(after, "\n")
	for first < min(len(was), len(is))-1 && was[first] == is[first] {
		first++
	}
	last = len(is) - 1
	for old := len(was) - 1; min(old, last) > first && was[old] == is[last]; old-- {
		last--
	}
	return first, last
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool {
		return r != '_' && r != '$' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
	})
}
