package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	listedErrors   = 20
	listedWarnings = 5
	maxProblems    = 1000
	maxLine        = 300
	maxMessage     = 2000
)

// A Report is an outcome as callers see it. Package host documents the fields.
type Report struct {
	Status           string
	Text             string
	Complete         bool
	Notices          []string
	Problems         []Problem
	Errors, Warnings int
	Unchecked        []string
	Unreached        int
	Uncovered        []Gap
	Reason           string
}

// A Gap is a file that nothing can check.
type Gap struct{ Path, Reason string }

// A Problem is one row of a report.
type Problem struct {
	Path                            string
	Line, Column                    int
	Severity, Code, Source, Message string
	Late                            bool
}

// Wording says how a report speaks of its problems.
type Wording struct {
	Adjective string // such as "new "
	Occasion  string // such as " after this edit"

	Continues bool // pending files will be checked, and the reader told

	// Unsaid reports whether a notice is new to the reader. If nil, all are.
	Unsaid func(notice string) bool
}

// Report words an outcome. The files in first come before all others.
func (o *Outcome) Report(x *workspace.Index, first []string, w Wording) Report {
	r := Report{Notices: []string{}, Unchecked: []string{}, Problems: []Problem{}, Unreached: len(o.Unreached) + o.Pending}
	r.Complete = len(o.Unchecked)+len(o.Uncovered)+r.Unreached == 0 && !o.Deepening && (!o.Masked || o.Found.Errors() > 0)
	clean := func(s string) string { return text.OneLine(x.Scrub(s, ""), 1000) }

	lines := r.list(x, o.Found, first, w.Adjective, w.Occasion)
	own := len(r.Problems)
	lines = append(lines, r.list(x, o.Late, nil, w.Adjective, " from earlier edits, found after their reports")...)
	for i := own; i < len(r.Problems); i++ {
		r.Problems[i].Late = true
	}

	var remarks []string
	for _, f := range o.Unchecked {
		remarks = append(remarks, fmt.Sprintf("%s not checked: %s", names(x.Root, f.Paths), clean(f.Cause)))
		for _, path := range f.Paths {
			r.Unchecked = append(r.Unchecked, x.Rel(path))
		}
	}
	for _, remark := range o.remarks(w, r.Errors > 0 || len(o.Unchecked) > 0) {
		remarks = append(remarks, clean(remark))
	}
	for _, path := range sorted(o.Uncovered)[:min(len(o.Uncovered), maxProblems)] {
		r.Uncovered = append(r.Uncovered, Gap{x.Rel(path), clean(o.Uncovered[path])})
	}
	for _, sentence := range o.Gaps(x.Root, w.Unsaid) {
		remarks = append(remarks, clean(sentence))
	}
	for _, notice := range slices.Concat(o.Notices, o.Caveats) {
		r.Notices = appendNew(r.Notices, clean(notice))
	}

	switch {
	case len(r.Problems) > 0:
		r.Status = "problems"
	case len(o.Unchecked) > 0:
		r.Status = "unchecked"
		remarks = []string{strings.Join(remarks, "; ")}
	case o.Verdicts:
		r.Status = "clean"
	default:
		r.Status = "skipped"
		reasons := slices.Concat(o.Skips, slices.Sorted(maps.Values(o.Uncovered)))
		r.Reason = clean(text.List(slices.Compact(reasons), 3))
	}
	for _, remark := range remarks {
		lines = append(lines, bracket(remark))
	}
	r.Text = strings.Join(lines, "\n")
	return r
}

// remarks returns what the reader must know besides the problems. A notice is
// said once, and again beside trouble that it may explain.
func (o *Outcome) remarks(w Wording, trouble bool) []string {
	remarks := slices.Clone(o.Caveats)
	if o.Pending > 0 {
		fate := "not reached: " + outOfTime
		if w.Continues {
			fate = "still being checked; a later report will have any new errors"
		}
		remarks = append(remarks, text.Count(o.Pending, "other file")+" that may be affected "+fate)
	}
	remarks = append(remarks, o.Misses()...)
	for _, notice := range o.Notices {
		if w.Unsaid == nil || w.Unsaid(notice) || trouble {
			remarks = appendNew(remarks, notice)
		}
	}
	return remarks
}

// Misses says why files will not be reached, with a sentence for each of the first few reasons.
func (o *Outcome) Misses() (sentences []string) {
	counts := map[string]int{}
	for _, reason := range o.Unreached {
		counts[reason]++
	}
	for _, reason := range sorted(counts)[:min(3, len(counts))] {
		sentences = append(sentences, fmt.Sprintf("%s that may be affected not reached: %s", text.Count(counts[reason], "other file"), reason))
	}
	return sentences
}

// Gaps names the uncovered files that are new to the reader, with a sentence for each of the first few reasons.
func (o *Outcome) Gaps(root workspace.Root, unsaid func(string) bool) (sentences []string) {
	const namedFiles, namedReasons = 10, 5
	byReason := map[string][]string{}
	for _, path := range sorted(o.Uncovered) {
		reason := o.Uncovered[path]
		room := byReason[reason] != nil || len(byReason) < namedReasons
		if room && (unsaid == nil || unsaid("uncovered "+root.Rel(path))) {
			byReason[reason] = append(byReason[reason], root.Rel(path))
		}
	}
	for _, reason := range sorted(byReason) {
		sentences = append(sentences, fmt.Sprintf("%s may be affected, and can't be checked here: %s", text.List(byReason[reason], namedFiles), reason))
	}
	return sentences
}

func bracket(remark string) string { return "[diagnostics: " + text.Printable(remark) + "]" }

// An entry is a diagnostic on its way into a report.
type entry struct {
	sdk.Diagnostic
	path   string
	place  int // in the order of files and lines
	number int // among those of its file and severity
}

// list adds some problems to the report, and returns their heading and rows.
func (r *Report) list(x *workspace.Index, found Files, first []string, adjective, occasion string) []string {
	entries := entriesOf(found, first)
	if len(entries) == 0 {
		return nil
	}
	errors := found.Errors()
	warnings := len(entries) - errors
	r.Errors += errors
	r.Warnings += warnings

	// A flood of one kind must not crowd out the other.
	room := maxProblems - len(r.Problems)
	errorRoom := max(0, min(errors, room-min(warnings, listedWarnings)))
	for _, e := range choose(entries, errorRoom, room-errorRoom) {
		r.Problems = append(r.Problems, e.problem(x, found[e.path].Text))
	}

	lines := []string{bracket(tally(errors, warnings, adjective) + occasion)}
	for _, e := range choose(entries, listedErrors, listedWarnings) {
		p := e.problem(x, found[e.path].Text)
		row := fmt.Sprintf("%s:%d:%d %s: %s", p.Path, p.Line, p.Column, strings.TrimSpace(p.Severity+" "+p.Code), strings.Join(strings.Fields(p.Message), " "))
		lines = append(lines, text.Cut(text.Printable(strings.ReplaceAll(row, "\n", " ")), maxLine))
	}
	if rest := tally(errors-listedErrors, warnings-listedWarnings, "more "); rest != "" {
		lines = append(lines, "… and "+rest)
	}
	return lines
}

func entriesOf(found Files, first []string) (entries []entry) {
	leading := workspace.View{}
	for _, path := range first {
		leading[path] = nil
	}
	paths := sorted(found)
	slices.SortStableFunc(paths, func(a, b string) int { return rank(leading, a) - rank(leading, b) })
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

func (e entry) problem(x *workspace.Index, source string) Problem {
	clean := func(s string, limit int) string {
		return text.Cut(text.Printable(x.Scrub(text.Cut(s, 4*maxMessage), source)), limit)
	}
	p := Problem{Path: x.Rel(e.path), Severity: "error", Code: clean(e.Code, 100), Source: clean(strings.TrimPrefix(e.Source, linterMark), 100), Message: clean(e.Message, maxMessage)}
	p.Line, p.Column = text.Shown(e.Start)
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
