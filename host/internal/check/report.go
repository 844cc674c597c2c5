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
	Reason           string
}

// A Problem is one row of a report.
type Problem struct {
	Path                            string
	Line, Column                    int
	Severity, Code, Source, Message string
}

// Wording says how a report speaks of its problems.
type Wording struct {
	Adjective string // such as "new "
	Occasion  string // such as " after this edit"

	// Unsaid reports whether a notice is new to the reader. If nil, all are.
	Unsaid func(notice string) bool
}

// Report words an outcome. The files in first come before all others.
func (o *Outcome) Report(x *workspace.Index, first []string, w Wording) Report {
	r := Report{Notices: []string{}, Unchecked: []string{}, Unreached: len(o.Unreached)}
	r.list(x, o.Found, first)
	r.Complete = len(o.Unchecked) == 0 && len(o.Unreached) == 0 && (!o.Masked || r.Errors > 0)
	clean := func(s string) string { return text.OneLine(x.Scrub(s, ""), 1000) }

	var lines []string
	if len(r.Problems) > 0 {
		lines = r.rows(w)
	}
	var failures []string
	for _, f := range o.Unchecked {
		failures = append(failures, fmt.Sprintf("%s not checked: %s", names(x.Root, f.Paths), clean(f.Cause)))
		for _, path := range f.Paths {
			r.Unchecked = append(r.Unchecked, x.Rel(path))
		}
	}
	remarks := slices.Clone(o.Caveats)
	if len(o.Unreached) > 0 {
		reason := cmp.Or(slices.Max(slices.Collect(maps.Values(o.Unreached))), "out of time; raise dependentsTimeout to reach them")
		remarks = append(remarks, fmt.Sprintf("%s that may be affected not reached: %s", text.Count(len(o.Unreached), "other file"), reason))
	}
	for _, notice := range slices.Concat(o.Notices, o.Caveats) {
		if notice = clean(notice); !slices.Contains(r.Notices, notice) {
			r.Notices = append(r.Notices, notice)
		}
	}
	for _, notice := range o.Notices {
		if unsaid := w.Unsaid == nil || w.Unsaid(notice); (unsaid || r.Errors > 0 || len(failures) > 0) && !slices.Contains(remarks, notice) {
			remarks = append(remarks, notice)
		}
	}
	for i := range remarks {
		remarks[i] = clean(remarks[i])
	}

	switch {
	case len(r.Problems) > 0:
		r.Status = "problems"
		for _, remark := range slices.Concat(failures, remarks) {
			lines = append(lines, bracket(remark))
		}
	case len(failures) > 0:
		r.Status, lines = "unchecked", []string{bracket(strings.Join(slices.Concat(failures, remarks), "; "))}
	case o.Verdicts:
		r.Status = "clean"
		for _, remark := range remarks {
			lines = append(lines, bracket(remark))
		}
	default:
		r.Status, r.Reason = "skipped", clean(text.List(slices.Compact(o.Skips), 3))
	}
	r.Text = strings.Join(lines, "\n")
	return r
}

func bracket(remark string) string { return "[diagnostics: " + text.Printable(remark) + "]" }

func (r *Report) list(x *workspace.Index, found Files, first []string) {
	for _, file := range found {
		for _, d := range file.Diagnostics {
			if d.Severity == sdk.Error {
				r.Errors++
			} else {
				r.Warnings++
			}
		}
	}
	// A flood of one kind must not crowd out the other.
	room := map[sdk.Severity]int{sdk.Error: min(r.Errors, maxProblems-min(r.Warnings, listedWarnings))}
	room[sdk.Warning] = maxProblems - room[sdk.Error]

	leading := workspace.View{}
	for _, path := range first {
		leading[path] = nil
	}
	r.Problems = []Problem{}
	for _, path := range slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(rank(leading, a)-rank(leading, b), strings.Compare(a, b))
	}) {
		file := found[path]
		for _, d := range slices.SortedStableFunc(slices.Values(file.Diagnostics), func(a, b sdk.Diagnostic) int {
			return cmp.Or(a.Start.Line-b.Start.Line, a.Start.Character-b.Start.Character)
		}) {
			if room[d.Severity]--; room[d.Severity] < 0 {
				continue
			}
			clean := func(s string, limit int) string {
				return text.Cut(text.Printable(x.Scrub(text.Cut(s, 4*maxMessage), file.Text)), limit)
			}
			p := Problem{Path: x.Rel(path), Severity: "error", Code: clean(d.Code, 100), Source: clean(d.Source, 100), Message: clean(d.Message, maxMessage)}
			if p.Line, p.Column = text.Shown(d.Start); d.Severity == sdk.Warning {
				p.Severity = "warning"
			}
			r.Problems = append(r.Problems, p)
		}
	}
}

func (r *Report) rows(w Wording) []string {
	lines := []string{bracket(tally(r.Errors, r.Warnings, w.Adjective) + w.Occasion)}
	room := map[string]int{"error": listedErrors, "warning": listedWarnings}
	for _, p := range r.Problems {
		if room[p.Severity]--; room[p.Severity] >= 0 {
			row := fmt.Sprintf("%s:%d:%d %s: %s", p.Path, p.Line, p.Column, strings.TrimSpace(p.Severity+" "+p.Code), strings.Join(strings.Fields(p.Message), " "))
			lines = append(lines, text.Cut(text.Printable(strings.ReplaceAll(row, "\n", " ")), maxLine))
		}
	}
	if rest := tally(r.Errors-listedErrors, r.Warnings-listedWarnings, "more "); rest != "" {
		lines = append(lines, "… and "+rest)
	}
	return lines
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
