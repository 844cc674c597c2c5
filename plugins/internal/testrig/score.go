package testrig

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

// A Score is what an accuracy run counted. An edit's answer is its report, and
// then what is outstanding once the queue is empty.
type Score struct {
	Edits, Breaking int
	Silent          int // breaking edits that got no text
	Told            int // breaking edits that got an error
	Late            int // those of them that got it only after their report

	FalseAlarms int // edits that got an error in a file where the judge has none, or harmless ones that got any
	Noisy       int // harmless edits that got any text
	Warned      int // those of them that got a warning, which the judge has no view on
	Slow        int // those of them that were only told that the check goes on

	Unchecked  int // edits whose report said so
	Incomplete int // edits whose answer still lacked something at the end, but for the next two kinds
	Blocked    int // it lacked what an error keeps the build from
	LeftOut    int // it only named code that the judge does not build either

	Files, Named int // files with new errors: the judge's, and those of them that we named
	OnLine       int // those named on a line that the judge names too
	SilentMisses int // those not named, in an answer that was complete
	Forgotten    int // edits after which a complete answer left out a file that an earlier one broke

	Renames, Moves, Refused int
	Flagged, BrokeUnsaid    int // plans offered with errors or doubts; offered as sound, and broke the build or the tests

	Faults []string
}

func (s Score) String() string {
	return fmt.Sprintf("%d edits, %d breaking: %d silent, %d told (%d late); false alarms %d; "+
		"harmless with text %d (%d warnings, %d only slow); unchecked %d; incomplete %d, blocked %d, left out %d; "+
		"files named %d of %d (%d on the line), silent misses %d, forgotten %d; "+
		"%d renames, %d moves, %d refused, %d flagged, %d broke unsaid",
		s.Edits, s.Breaking, s.Silent, s.Told, s.Late, s.FalseAlarms, s.Noisy, s.Warned, s.Slow, s.Unchecked, s.Incomplete, s.Blocked, s.LeftOut,
		s.Named, s.Files, s.OnLine, s.SilentMisses, s.Forgotten, s.Renames, s.Moves, s.Refused, s.Flagged, s.BrokeUnsaid)
}

// missedTargets keeps a product that never commits itself from passing. A short run may have one of each.
func (s Score) missedTargets(c Corpus) (missed []string) {
	limit := func(what string, count, of, percent int) {
		if count > max(1, of*percent/100) {
			missed = append(missed, fmt.Sprintf("%d of %d %s, and the limit is %d%%", count, of, what, percent))
		}
	}
	limit("breaking edits got no error", s.Breaking-s.Told, s.Breaking, 3)
	limit("harmless edits got a text with no warning in it", s.Noisy-s.Warned, s.Edits-s.Breaking, 2)
	limit("edits were unchecked", s.Unchecked, s.Edits, 3)
	limit("answers were incomplete", s.Incomplete, s.Edits, 10)
	limit("files were named on other lines than the judge's", s.Named-s.OnLine, s.Named, 10)
	if c.Untyped {
		limit("plans were refused", s.Refused, s.Renames+s.Moves, 10)
	} else {
		limit("plans were refused or flagged", s.Refused+s.Flagged, s.Renames+s.Moves, 10)
	}
	return missed
}

var placeInMessage = regexp.MustCompile(`:\d+(:\d+)?`)

// worse returns the files in which some message is more frequent after than
// before. It counts, and so shares nothing with the host's matching of lines.
func worse(before, after []drivertest.Place) map[string]string {
	counts, files := map[[2]string]int{}, map[string]string{}
	for _, p := range before {
		counts[[2]string{unmoved(p.Path), placeInMessage.ReplaceAllString(p.Message, "")}]--
	}
	for _, p := range after {
		key := [2]string{unmoved(p.Path), placeInMessage.ReplaceAllString(p.Message, "")}
		counts[key]++
		if counts[key] > 0 {
			files[p.Path] = p.Message
		}
	}
	return files
}

// An answer is all that an edit was told.
type answer struct {
	report, left drivertest.Report
	text         string
	lines        map[string][]int // of the errors, by file

	complete bool // but for code that the judge leaves out too
	leftOut  bool
}

func isError(p drivertest.Place) bool { return p.Severity == "error" }

func hasFile(places []drivertest.Place, path string) bool {
	return slices.ContainsFunc(places, func(p drivertest.Place) bool { return p.Path == path })
}

// answer asks within one conversation for the whole run, so that its record is tested too.
func (r *run) answer(changes []drivertest.Change) answer {
	a := answer{report: r.project.Check(changes), left: r.project.Outstanding(), lines: map[string][]int{}}
	outstanding := slices.DeleteFunc(slices.Clone(a.left.Problems), func(p drivertest.Place) bool { return !isError(p) })
	grown := worse(r.outstanding, outstanding)
	r.outstanding = outstanding

	a.text = a.report.Text
	for _, p := range a.report.Problems {
		if isError(p) {
			a.lines[p.Path] = append(a.lines[p.Path], p.Line)
		}
	}
	late := slices.DeleteFunc(slices.Clone(outstanding), func(p drivertest.Place) bool { return grown[p.Path] == "" || a.lines[p.Path] != nil })
	for _, p := range late {
		a.lines[p.Path] = append(a.lines[p.Path], p.Line)
	}
	if len(late) > 0 {
		a.text += "\n" + a.left.Text
	}

	// Uncovered files alone make a report incomplete, and those are weighed below.
	isOpen := func(c struct{ ID, Command, State, Reason string }) bool {
		return c.State == "pending" || c.State == "unavailable"
	}
	onlyUncovered := len(a.left.Uncovered) > 0 && a.left.Unreached == 0 && a.left.Status != "unchecked" && !slices.ContainsFunc(a.left.Checks, isOpen)
	a.complete = (a.left.Complete || onlyUncovered) && len(a.left.Problems) < 1000
	for _, gap := range slices.Concat(a.report.Uncovered, a.left.Uncovered) {
		a.leftOut = true
		a.complete = a.complete && slices.ContainsFunc(r.Corpus.LeftOut, func(part string) bool { return strings.Contains(gap.Reason, part) })
	}
	return a
}

func (r *run) score(kind string, changes []drivertest.Change, now []drivertest.Place) {
	r.Edits++
	a, broken := r.answer(changes), worse(r.errors, now)
	r.errors = now
	what := fmt.Sprintf("edit %d, %s in %s", r.Edits, kind, changes[0].Path)
	fault := func(format string, args ...any) {
		r.Faults = append(r.Faults, fmt.Sprintf("%s: %s\n%s", what, fmt.Sprintf(format, args...), a.text))
	}
	if a.report.Status == "unchecked" {
		r.Unchecked++
	}
	blocked := r.ErrorsBlock && len(now) > 0 && !a.complete
	switch {
	case blocked:
		r.Blocked++
	case !a.complete:
		r.Incomplete++
		r.t.Logf("%s, broke %d files and %d were named: %s", what, len(broken), len(a.lines), a.left.Text[strings.LastIndexByte(a.left.Text, '\n')+1:])
	case a.leftOut:
		r.Score.LeftOut++
	}
	if len(broken) > 0 {
		r.scoreBreaking(a, broken, fault)
	} else if a.report.Text != "" && !blocked {
		r.scoreNoise(a.report)
		r.t.Logf("%s, is harmless: %s", what, a.report.Text)
	}
	r.scoreAlarms(a, len(broken) == 0, fault)
	r.scoreRecord(a, broken, fault)
}

func (r *run) scoreNoise(report drivertest.Report) {
	r.Noisy++
	if len(report.Problems) > 0 && !slices.ContainsFunc(report.Problems, isError) {
		r.Warned++
	}
	if !strings.Contains(report.Text, "\n") && strings.Contains(report.Text, "still being checked") {
		r.Slow++
	}
}

// scoreRecord wants what earlier edits broke to be outstanding still, and what has been mended to be so no more.
func (r *run) scoreRecord(a answer, justBroken map[string]string, fault func(string, ...any)) {
	for path, message := range worse(r.original, r.errors) {
		if a.complete && justBroken[path] == "" && !hasFile(r.outstanding, path) {
			r.Forgotten++
			fault("%s is no longer outstanding: %s", path, message)
			break
		}
	}
	for _, p := range r.outstanding {
		if a.lines[p.Path] == nil && !hasFile(r.errors, p.Path) {
			r.FalseAlarms++
			fault("%s is still outstanding, and the judge has no error there: %s", p.Path, p.Message)
			break
		}
	}
}

func (r *run) scoreBreaking(a answer, broken map[string]string, fault func(string, ...any)) {
	r.Breaking++
	switch {
	case a.text == "":
		r.Silent++
		fault("it broke the build, and got no text")
	case len(a.lines) > 0:
		r.Told++
		if !slices.ContainsFunc(a.report.Problems, isError) {
			r.Late++
		}
	}
	for _, path := range slices.Sorted(maps.Keys(broken)) {
		r.Files++
		switch {
		case a.lines[path] != nil:
			r.Named++
			if slices.ContainsFunc(r.errors, func(p drivertest.Place) bool { return p.Path == path && slices.Contains(a.lines[path], p.Line) }) {
				r.OnLine++
			}
		case a.complete:
			r.SilentMisses++
			fault("missed %s: %s", path, broken[path])
		}
	}
}

func (r *run) scoreAlarms(a answer, harmless bool, fault func(string, ...any)) {
	for _, path := range slices.Sorted(maps.Keys(a.lines)) {
		if harmless || !hasFile(r.errors, path) {
			r.FalseAlarms++
			fault("the judge has no new error in %s", path)
			return
		}
	}
}
