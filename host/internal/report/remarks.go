package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// This file words what the reader must know besides the problems.

func (w *writer) remarks(ownErrors int) (remarks []string) {
	f := w.findings
	caveats := slices.Concat(w.doubts(), f.Remarks, w.earlierGaps())
	notices := slices.Clone(f.Notices)
	if ownErrors == 0 {
		notices = append(notices, w.hidden()...)
	}
	for _, notice := range slices.Concat(notices, caveats) {
		w.Notices = appendNew(w.Notices, w.clean(notice))
	}

	sentences := slices.Concat(f.Failures, w.notChecked(w.unchecked(), "%s not checked: %s"), caveats, w.waiting(), notReached(f.Gaps), w.openChecks())
	// A notice is said once, and again beside trouble that it may explain.
	hasTrouble := w.Errors > 0 || len(w.Unchecked) > 0
	for _, notice := range notices {
		if w.memory.isNew(notice) || hasTrouble {
			sentences = append(sentences, notice)
		}
	}
	for _, sentence := range append(sentences, w.uncovered(f.Gaps)...) {
		remarks = appendNew(remarks, w.clean(sentence))
	}
	return remarks
}

// unchecked returns the named files that have no verdict, those that only ran out of time last.
func (w *writer) unchecked() []check.Gap {
	advice := queue.TryAgain
	if w.occasion.continues {
		advice = "it is still being checked, and a later report will have any new errors"
	}
	gaps := slices.Clone(w.findings.Gaps)
	for _, gap := range w.findings.Backlog.Overdue {
		gap.Cause += "; " + advice
		gaps = append(gaps, gap)
	}
	return check.GapsOf(gaps, check.Unchecked)
}

// byCause returns the files of some gaps for each cause, and the causes in their first order.
func byCause(gaps []check.Gap) (paths map[string][]string, causes []string) {
	paths = map[string][]string{}
	for _, gap := range gaps {
		if paths[gap.Cause] == nil {
			causes = append(causes, gap.Cause)
		}
		paths[gap.Cause] = append(paths[gap.Cause], gap.Path)
	}
	return paths, causes
}

// Each kind of gap gets a sentence for at most this many causes.
const namedCauses = 5

func (w *writer) notChecked(gaps []check.Gap, format string) (sentences []string) {
	paths, causes := byCause(gaps)
	for _, cause := range causes[:min(len(causes), 2*namedCauses)] {
		sentences = append(sentences, fmt.Sprintf(format, w.names(paths[cause], 3), cause))
	}
	return sentences
}

func (w *writer) waiting() []string {
	count := w.findings.Backlog.Dependents
	// Said of every edit, it would teach a model to skip our words. The stop waits for them all the same.
	isRoutine := (w.occasion == AfterEdit || w.occasion == AfterOutside) && !w.findings.Backlog.Likely && w.Errors == 0
	if count == 0 || isRoutine {
		return nil
	}
	fate := "not reached: out of time; raise dependentsTimeout to reach them"
	if w.occasion.continues {
		fate = "still being checked; a later report will have any new errors"
	}
	return []string{text.Count(count, "other file") + " that may be affected " + fate}
}

func notReached(gaps []check.Gap) (sentences []string) {
	paths, causes := byCause(check.GapsOf(gaps, check.Unreached))
	for _, cause := range causes[:min(len(causes), namedCauses)] {
		sentences = append(sentences, fmt.Sprintf("%s that may be affected not reached: %s", text.Count(len(paths[cause]), "other file"), cause))
	}
	return sentences
}

// uncovered names a file once for each name that may break it, and again at the end of a turn.
func (w *writer) uncovered(gaps []check.Gap) (sentences []string) {
	var unsaid []check.Gap
	var causes []string
	for _, gap := range sortedByPath(gaps) {
		hasRoom := slices.Contains(causes, gap.Cause) || len(causes) < namedCauses
		if gap.Kind == check.Uncovered && hasRoom && (w.isNewGap(gap) || w.occasion == AtStop) {
			unsaid, causes = append(unsaid, gap), appendNew(causes, gap.Cause)
		}
	}
	paths, _ := byCause(check.GapsOf(unsaid, check.Uncovered))
	for _, cause := range sorted(paths) {
		sentences = append(sentences, fmt.Sprintf("%s may be affected, and can't be checked here: %s", w.names(paths[cause], 10), cause))
	}
	return sentences
}

func (w *writer) isNewGap(gap check.Gap) bool {
	key := "uncovered " + w.index.Rel(gap.Path)
	if len(gap.Names) > 0 {
		key += " " + userdir.Key(slices.Sorted(slices.Values(gap.Names))...)
	}
	return w.memory.isNew(key)
}

func (w *writer) silenced() (sentences []string) {
	places := map[string][]string{}
	for _, s := range w.findings.Silenced {
		s.Path, s.How = w.index.Rel(s.Path), w.clean(s.How)
		w.Silenced = append(w.Silenced, s)
		places[s.How] = appendNew(places[s.How], fmt.Sprintf("%s:%d", s.Path, s.Line))
	}
	for _, how := range sorted(places) {
		sentences = append(sentences, fmt.Sprintf("silenced by %s, and not fixed: %s", how, text.List(places[how], 10)))
	}
	return sentences
}

func (w *writer) earlierGaps() []string {
	gaps := w.findings.EarlierGaps
	sentences := w.notChecked(check.GapsOf(gaps, check.Unchecked), "an earlier edit of %s was not checked: %s")
	for _, sentence := range slices.Concat(notReached(gaps), w.uncovered(gaps)) {
		sentences = append(sentences, "after an earlier edit, "+sentence)
	}
	return sentences
}

func (w *writer) hidden() (notices []string) {
	paths, causes := byCause(check.GapsOf(w.findings.Gaps, check.Hidden))
	for _, cause := range causes[:min(len(causes), namedCauses)] {
		notices = append(notices, fmt.Sprintf("errors in %s may be hidden by an older problem%s", w.names(paths[cause], 3), aside(cause)))
	}
	return notices
}

func (w *writer) doubts() (sentences []string) {
	for _, doubt := range w.findings.Doubts {
		if len(sentences) < namedCauses {
			sentences = appendNew(sentences, w.doubt(doubt))
		}
	}
	return sentences
}

func (w *writer) doubt(d check.Doubt) string {
	files := w.names(d.Paths, 3)
	var cause string
	switch d.Kind {
	case check.NoOldText:
		return fmt.Sprintf("could not compare with the old text of %s, so all problems are listed and some may be old", files)
	case check.NoBaseline:
		cause = "the old text got no verdict"
	case check.NewPackages:
		cause = "a package that they use was replaced or removed, so there is nothing to compare with"
	case check.MaskedBefore:
		cause = "an earlier problem hid them"
	}
	return fmt.Sprintf("the problems in %s may be old: %s%s", files, cause, aside(d.Cause))
}

func (w *writer) names(paths []string, limit int) string {
	rels := make([]string, len(paths))
	for i, path := range paths {
		rels[i] = w.index.Rel(path)
	}
	return text.List(rels, limit)
}

func aside(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

func sortedByPath(gaps []check.Gap) []check.Gap {
	return slices.SortedStableFunc(slices.Values(gaps), func(a, b check.Gap) int { return cmp.Compare(a.Path, b.Path) })
}

func sorted[V any](byPath map[string]V) []string { return slices.Sorted(maps.Keys(byPath)) }

func appendNew(list []string, item string) []string {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
