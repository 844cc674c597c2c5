// Package report words what checks have found, and decides whether that is complete.
// Every message that leaves it has been scrubbed.
package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Findings are all that one report tells.
type Findings struct {
	check.Result
	Backlog queue.Backlog
	Edited  []string // these files are listed first

	// What has come in for the conversation since its last report.
	Late        check.Problems // from its earlier edits
	Outside     check.Problems // from changes that it did not make
	EarlierGaps []check.Gap

	Checks       []projectcheck.Outcome
	AwaitsChecks bool // one that has not answered makes the report incomplete

	Remarks    []string // sentences that are true of this check
	Failures   []string // those that make it unchecked
	Unfinished bool     // the conversation has changes that still lack a verdict
	Fixed      int
	Remaining  int
	Silenced   []Silenced
}

// A Silenced is an error of the conversation's that was hidden, and not fixed.
type Silenced struct {
	Path string
	Line int
	How  string
}

// An Occasion is why a report is made, and so how it speaks of its problems.
type Occasion struct {
	adjective, phrase string
	continues         bool // what is still pending will be checked, and the reader told
}

// The occasions that need no more words.
var (
	AfterEdit    = Occasion{"new ", " after this edit", true}
	AfterOutside = Occasion{"new ", outsidePhrase, true}
	AtStop       = Occasion{"", " left by this session's edits", true}
	Listing      = Occasion{}
)

const (
	outsidePhrase = " from changes made outside this conversation's edits"
	latePhrase    = " from earlier edits, found after their reports"
)

// Since is the occasion of a comparison with a git revision or, given "", with old texts.
func Since(revision string) Occasion {
	if revision == "" {
		return Occasion{adjective: "new ", phrase: AfterEdit.phrase}
	}
	return Occasion{adjective: "new ", phrase: " since " + text.OneLine(revision, 60)}
}

// IfApplied is the occasion of a plan, such as a "rename".
func IfApplied(noun string) Occasion {
	return Occasion{adjective: "new ", phrase: " if this " + noun + " is applied"}
}

// A Memory reports whether something is new to the reader, and takes it as said. To a nil one, all is new.
type Memory func(key string) bool

func (m Memory) isNew(key string) bool { return m == nil || m(key) }

// A Report is findings as callers see them. Package host documents the fields.
type Report struct {
	Status           string
	Text             string
	Complete         bool
	Notices          []string
	Problems         []Problem
	Errors, Warnings int
	Unchecked        []string
	Unreached        int
	Uncovered        []FileReason
	Explained        []FileReason
	Checks           []Check
	Reason           string
	Fixed, Remaining int
	Progress         string
	Silenced         []Silenced
	Failures         []string // of the conversation's own record
}

// A FileReason is a file, and why it was checked or can't be.
type FileReason struct{ Path, Reason string }

// A writer makes one report.
type writer struct {
	Report
	index    *workspace.Index
	findings *Findings
	occasion Occasion
	memory   Memory
}

// Write words some findings.
func Write(x *workspace.Index, f *Findings, occasion Occasion, memory Memory) Report {
	w := &writer{index: x, findings: f, occasion: occasion, memory: memory}
	w.Notices, w.Unchecked, w.Problems = []string{}, []string{}, []Problem{}

	lines := w.list(f.Problems, f.Edited, occasion.phrase)
	own, ownErrors := len(w.Problems), w.Errors
	lines = append(lines, w.list(f.Late, nil, latePhrase)...)
	lines = append(lines, w.list(f.Outside, nil, outsidePhrase)...)
	for i := own; i < len(w.Problems); i++ {
		w.Problems[i].Late = true
	}
	w.Failures = f.Failures
	w.addGaps()
	w.addChecks()
	w.Complete = w.isComplete(ownErrors)
	w.Status = w.status()

	remarks := w.remarks(ownErrors)
	if w.Status == "unchecked" {
		remarks = []string{strings.Join(remarks, "; ")}
	}
	for _, remark := range append(remarks, w.silenced()...) {
		lines = append(lines, bracket(remark))
	}
	w.Text = strings.Join(lines, "\n")
	w.addProgress()
	return w.Report
}

// addGaps fills in the fields about files with no verdict.
func (w *writer) addGaps() {
	f, x := w.findings, w.index
	for _, gap := range w.unchecked() {
		w.Unchecked = append(w.Unchecked, x.Rel(gap.Path))
	}
	w.Unreached = len(check.GapsOf(f.Gaps, check.Unreached)) + f.Backlog.Dependents
	uncovered := sortedByPath(check.GapsOf(slices.Concat(f.Gaps, f.EarlierGaps), check.Uncovered))
	for _, gap := range uncovered[:min(len(uncovered), maxProblems)] {
		w.Uncovered = append(w.Uncovered, FileReason{x.Rel(gap.Path), w.clean(gap.Cause)})
	}
	for _, path := range sorted(f.Reasons) {
		w.Explained = append(w.Explained, FileReason{x.Rel(path), w.clean(f.Reasons[path])})
	}
}

// isComplete reports whether silence about a file means that it is clean.
func (w *writer) isComplete(ownErrors int) bool {
	f := w.findings
	hasGaps := len(w.Unchecked)+len(w.Uncovered)+w.Unreached+len(f.Failures) > 0 || w.lacksCheck()
	isMasked := len(check.GapsOf(f.Gaps, check.Masked))+len(check.GapsOf(f.Gaps, check.Hidden)) > 0
	// Beside errors a mask misleads nobody: the next check lifts it.
	return !hasGaps && !f.Backlog.DeferredErrors && !f.Unfinished && (!isMasked || ownErrors > 0)
}

func (w *writer) status() string {
	f := w.findings
	switch {
	case len(w.Problems) > 0:
		return "problems"
	case len(w.Unchecked)+len(f.Failures) > 0 || w.lacksCheck():
		return "unchecked"
	case f.Checked:
		return "clean"
	}
	reasons := slices.Clone(f.Skips)
	for _, gap := range w.Uncovered {
		reasons = append(reasons, gap.Reason)
	}
	w.Reason = w.clean(text.List(slices.Compact(reasons), 3))
	return "skipped"
}

func (w *writer) addProgress() {
	w.Fixed, w.Remaining = w.findings.Fixed, w.findings.Remaining
	// With files still to be checked, "0 remaining" would be an all-clear.
	if w.Fixed > 0 && w.Remaining == 0 && w.Unreached+len(w.Unchecked) > 0 {
		w.Progress = bracket(text.Count(w.Fixed, "error") + " fixed; not all files have been checked yet")
	} else if w.Fixed > 0 {
		w.Progress = bracket(text.Count(w.Fixed, "error") + " fixed, " + strconv.Itoa(w.Remaining) + " remaining")
	}
}

func (w *writer) clean(s string) string { return text.OneLine(w.index.Scrub(s, ""), 1000) }

func bracket(remark string) string { return "[diagnostics: " + text.Printable(remark) + "]" }

// Failure words an error that kept a check from being made at all.
func Failure(err error) string {
	return bracket("not checked: " + text.OneLine(userdir.NameFolders(err.Error()), 500))
}
