package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file chooses and words the problems.

const (
	listedErrors   = 20
	listedWarnings = 5
	maxProblems    = 1000
	maxLine        = 300
	maxMessage     = 2000
)

// A Problem is one row of a report.
type Problem struct {
	Path                            string
	Line, Column                    int
	Severity, Code, Source, Message string
	Excerpt                         string
	Late                            bool
}

// An entry is a diagnostic on its way into a report.
type entry struct {
	sdk.Diagnostic
	path   string
	place  int // in the order of files and lines
	number int // among those of its file and severity
}

// list adds some problems to the report, and returns their heading and rows.
func (w *writer) list(problems check.Problems, first []string, phrase string) []string {
	found := merge(problems)
	entries := entriesOf(found, first)
	if len(entries) == 0 {
		return nil
	}
	errors := found.Errors()
	warnings := len(entries) - errors
	w.Errors += errors
	w.Warnings += warnings

	// A flood of one kind must not crowd out the other.
	listed := len(w.Problems)
	room := maxProblems - listed
	errorRoom := max(0, min(errors, room-min(warnings, listedWarnings)))
	sources := map[string]*text.Lines{}
	for _, e := range choose(entries, errorRoom, room-errorRoom) {
		if sources[e.path] == nil {
			sources[e.path] = new(text.Split(found[e.path].Text))
		}
		w.Problems = append(w.Problems, w.problem(e, sources[e.path]))
	}

	lines := []string{bracket(tally(errors, warnings, w.occasion.adjective) + phrase)}
	return append(lines, byCauses(w.Problems[listed:], errors, warnings)...)
}

func entriesOf(found match.Files, first []string) (entries []entry) {
	var paths []string
	isFirst := map[string]bool{}
	for _, path := range slices.Sorted(slices.Values(first)) {
		if !isFirst[path] {
			isFirst[path], paths = true, append(paths, path)
		}
	}
	paths = append(paths, slices.DeleteFunc(sorted(found), func(path string) bool { return isFirst[path] })...)
	byPosition := func(a, b sdk.Diagnostic) int {
		return cmp.Or(a.Start.Line-b.Start.Line, a.Start.Character-b.Start.Character)
	}
	for _, path := range paths {
		numbers := map[sdk.Severity]int{}
		for _, d := range slices.SortedStableFunc(slices.Values(found[path].Diagnostics), byPosition) {
			entries = append(entries, entry{d, path, len(entries), numbers[d.Severity]})
			numbers[d.Severity]++
		}
	}
	return entries
}

// choose keeps so many errors and warnings, the first of each file before a second of any.
func choose(entries []entry, errors, warnings int) (chosen []entry) {
	room := map[sdk.Severity]int{sdk.Error: errors, sdk.Warning: warnings}
	for _, e := range slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int { return a.number - b.number }) {
		if room[e.Severity] > 0 {
			room[e.Severity]--
			chosen = append(chosen, e)
		}
	}
	slices.SortFunc(chosen, func(a, b entry) int { return a.place - b.place })
	return chosen
}

func (w *writer) problem(e entry, source *text.Lines) Problem {
	clean := func(s string, limit int) string {
		return text.Cut(text.Printable(w.index.Scrub(text.Cut(s, 4*maxMessage), source.Text())), limit)
	}
	p := Problem{Path: w.index.Rel(e.path), Severity: "error", Code: clean(e.Code, 100), Source: clean(e.Source, 100), Message: clean(e.Message, maxMessage)}
	p.Line, p.Column = text.Shown(e.Start)
	if !w.index.Credential(e.path) && e.Start.Line < source.Len() {
		excerpt, _ := source.Excerpt(p.Line, p.Column)
		p.Excerpt = clean(strings.TrimSpace(excerpt), maxLine)
	}
	if e.Severity == sdk.Warning {
		p.Severity = "warning"
	}
	return p
}

func tally(errors, warnings int, adjective string) string {
	var parts []string
	if errors > 0 {
		parts = append(parts, text.Count(errors, adjective+"error"))
	}
	if warnings > 0 {
		parts = append(parts, text.Count(warnings, adjective+"warning"))
	}
	return strings.Join(parts, " and ")
}
