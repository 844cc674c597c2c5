package check

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// An Outcome is what a check found, and what it could not find out. The zero value is empty.
type Outcome struct {
	Found    Files
	Late     Files // found for earlier edits, after their reports
	Verdicts bool  // some server gave one

	Unchecked []Failure         // edited files
	Unreached map[string]string // other files that got no verdict, each with the reason
	Pending   int               // files that still wait for theirs
	Uncovered map[string]string // files that nothing here can check, each with the reason
	Deepening bool              // a look that nobody waits for may yet find errors
	Failed    bool              // a server failed, so another try may do better

	Masked  bool     // some problem may hide errors
	Hidden  []string // the files in which an older problem may hide this edit's errors
	Garbled []string // the files whose own errors may hide others

	Skips   []string // why some files had no server
	Notices []string // true of the project, so worth saying once
	Caveats []string // true of this check
}

// A Failure is why some files went unchecked.
type Failure struct {
	Paths []string
	Cause string
}

// Add merges another outcome into this one.
func (o *Outcome) Add(other *Outcome) {
	o.Found = o.Found.With(other.Found).withoutRepeats()
	o.Late = o.Late.With(other.Late)
	o.Verdicts = o.Verdicts || other.Verdicts
	for _, failure := range other.Unchecked {
		o.Fail(failure.Cause, failure.Paths...)
	}
	for path, reason := range other.Unreached {
		o.Miss(path, reason)
	}
	for path, reason := range other.Uncovered {
		o.Uncover(path, reason)
	}
	o.Deepening = o.Deepening || other.Deepening
	o.Pending += other.Pending
	o.Failed = o.Failed || other.Failed
	o.Masked = o.Masked || other.Masked
	o.Hidden = append(o.Hidden, other.Hidden...)
	o.Garbled = append(o.Garbled, other.Garbled...)
	o.Skips = append(o.Skips, other.Skips...)
	o.Notices = appendNew(o.Notices, other.Notices...)
	o.Caveats = appendNew(o.Caveats, other.Caveats...)
}

// Fail notes that some edited files went unchecked.
func (o *Outcome) Fail(cause string, paths ...string) {
	i := slices.IndexFunc(o.Unchecked, func(f Failure) bool { return f.Cause == cause })
	if i < 0 {
		i = len(o.Unchecked)
		o.Unchecked = append(o.Unchecked, Failure{Cause: cause})
	}
	o.Unchecked[i].Paths = appendNew(o.Unchecked[i].Paths, paths...)
}

// Miss notes that a file which may be affected will get no verdict.
func (o *Outcome) Miss(path, reason string) {
	if o.Unreached == nil {
		o.Unreached = map[string]string{}
	}
	o.Unreached[path] = reason
}

// Uncover notes that nothing here can check a file.
func (o *Outcome) Uncover(path, reason string) {
	if o.Uncovered == nil {
		o.Uncovered = map[string]string{}
	}
	o.Uncovered[path] = reason
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

func sorted[V any](byPath map[string]V) []string { return slices.Sorted(maps.Keys(byPath)) }

func names(root workspace.Root, paths []string) string {
	var rels []string
	for _, path := range paths {
		rels = append(rels, root.Rel(path))
	}
	return text.List(rels, 3)
}

func aside(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}
