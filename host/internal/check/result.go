package check

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
)

// A Result is what a check found, and what it could not find out. The zero value is empty.
type Result struct {
	Problems Problems   // the new ones or, for a listing, all
	Verdicts []*Verdict // on the disk, in order. They show which earlier problems are fixed
	Checked  bool       // some source gave a verdict on the files that were named

	Gaps   []Gap
	Doubts []Doubt

	Skips   []string          // why some files had no server
	Notices []string          // true of the project, so worth saying once
	Reasons map[string]string // why each file was checked, if the request asks
}

// Problems are kept apart by who found them.
type Problems map[Source]match.Files

// With adds newer ones, as append does.
func (p Problems) With(source Source, newer match.Files) Problems {
	if len(newer) == 0 {
		return p
	}
	if p == nil {
		p = Problems{}
	}
	p[source] = p[source].With(newer)
	return p
}

// A Gap is a file whose verdict is missing, or not whole.
type Gap struct {
	Kind  GapKind
	Path  string
	Cause string   `json:",omitempty"` // in the words of whoever failed
	Names []string `json:",omitempty"` // for an uncovered file, those that the change altered

	// Transient says that the next try may do better, as after a crash.
	Transient bool `json:",omitempty"`
}

// A GapKind says what is missing.
type GapKind string

// The kinds of gap. They are stored, so their values stay.
const (
	Unchecked GapKind = "unchecked" // a file that was named got no verdict
	Unreached GapKind = "unreached" // nor did a dependent
	Uncovered GapKind = "uncovered" // nothing here can check it
	Masked    GapKind = "masked"    // some problem may hide its errors
	Garbled   GapKind = "garbled"   // it is masked by errors of its own
	Hidden    GapKind = "hidden"    // it is masked by a problem that is older than the change
)

// A Doubt says that the problems in some files may be older than the change.
type Doubt struct {
	Kind  DoubtKind
	Paths []string
	Cause string `json:",omitempty"`
}

// A DoubtKind says why there was nothing to compare with.
type DoubtKind string

// The kinds of doubt. They are stored, so their values stay.
const (
	NoOldText    DoubtKind = "no old text" // Paths are the edited files
	NoBaseline   DoubtKind = "no baseline"
	NewPackages  DoubtKind = "new packages"
	MaskedBefore DoubtKind = "masked before"
)

// Add merges a later result into this one.
func (r *Result) Add(later *Result) {
	for source, files := range later.Problems {
		r.Problems = r.Problems.With(source, files)
	}
	r.Verdicts = append(r.Verdicts, later.Verdicts...)
	r.Checked = r.Checked || later.Checked
	r.Gaps = append(r.Gaps, later.Gaps...)
	r.Doubts = append(r.Doubts, later.Doubts...)
	r.Skips = append(r.Skips, later.Skips...)
	r.Notify(later.Notices...)
	if r.Reasons == nil {
		r.Reasons = map[string]string{}
	}
	maps.Copy(r.Reasons, later.Reasons)
}

// Notify adds the notices that it does not have yet.
func (r *Result) Notify(notices ...string) {
	for _, notice := range notices {
		if !slices.Contains(r.Notices, notice) {
			r.Notices = append(r.Notices, notice)
		}
	}
}

// Fail notes that some files which were named got no verdict, and that another try would do no better.
func (r *Result) Fail(cause string, paths ...string) {
	for _, path := range paths {
		r.Gaps = append(r.Gaps, Gap{Kind: Unchecked, Path: path, Cause: cause})
	}
}

// Failure returns the result for some files whose server has failed, and may work at the next try.
func Failure(cause string, paths ...string) *Result {
	r := &Result{}
	for _, path := range paths {
		r.Gaps = append(r.Gaps, Gap{Kind: Unchecked, Path: path, Cause: cause, Transient: true})
	}
	return r
}

// GapsOf returns those of one kind, once for each file.
func GapsOf(gaps []Gap, kind GapKind) (found []Gap) {
	seen := map[string]bool{}
	for _, gap := range gaps {
		if gap.Kind == kind && !seen[gap.Path] {
			seen[gap.Path] = true
			found = append(found, gap)
		}
	}
	return found
}
