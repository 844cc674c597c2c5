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
	Doubted     int // the same, but the report said that the errors may be old
	Noisy       int // harmless edits that got any text
	Warned      int // those of them that got a warning, which the judge has no view on
	Slow        int // those of them that were only told that the check goes on

	Unchecked  int // edits whose report said so
	Incomplete int // edits whose answer still lacked something at the end

	Files, Named int // files with new errors: the judge's, and those of them that we named
	OnLine       int // those named on a line that the judge names too
	SilentMisses int // those not named, in an answer that was complete

	Renames, Moves, Refused int
	Flagged, BrokeUnsaid    int // plans offered with errors or doubts; offered as sound, and broke the build or the tests

	Faults []string
}

func (s Score) String() string {
	return fmt.Sprintf("%d edits, %d breaking: %d silent, %d told (%d late); false alarms %d (and %d said to be maybe old); "+
		"harmless with text %d (%d warnings, %d only slow); unchecked %d; incomplete %d; files named %d of %d (%d on the line), silent misses %d; "+
		"%d renames, %d moves, %d refused, %d flagged, %d broke unsaid",
		s.Edits, s.Breaking, s.Silent, s.Told, s.Late, s.FalseAlarms, s.Doubted, s.Noisy, s.Warned, s.Slow, s.Unchecked, s.Incomplete,
		s.Named, s.Files, s.OnLine, s.SilentMisses, s.Renames, s.Moves, s.Refused, s.Flagged, s.BrokeUnsaid)
}

// In a run of fewer edits, how many were slow says more of the machine than of the product.
const shortRun = 50

// missedTargets keeps a product that never commits itself from passing. A short run may have one of each.
func (s Score) missedTargets() (missed []string) {
	limit := func(what string, count, of, percent int) {
		if count > max(1, of*percent/100) {
			missed = append(missed, fmt.Sprintf("%d of %d %s, and the limit is %d%%", count, of, what, percent))
		}
	}
	limit("breaking edits got no error", s.Breaking-s.Told, s.Breaking, 3)
	noisy := s.Noisy - s.Warned
	if s.Edits < shortRun {
		noisy -= s.Slow
	}
	limit("harmless edits got a text with no warning in it", noisy, s.Edits-s.Breaking, 2)
	limit("edits were unchecked", s.Unchecked, s.Edits, 3)
	limit("answers were incomplete", s.Incomplete, s.Edits, 10)
	limit("files were named on other lines than the judge's", s.Named-s.OnLine, s.Named, 10)
	limit("plans were refused or flagged", s.Refused+s.Flagged, s.Renames+s.Moves, 50)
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
	report   drivertest.Report
	text     string
	complete bool
	lines    map[string][]int // of the errors, by file
	warned   map[string]bool
}

func (r *run) answer(changes []drivertest.Change) answer {
	// A conversation of its own, so that all that is outstanding is this edit's.
	session := fmt.Sprint("edit ", r.Edits)
	var a answer
	var left drivertest.Report
	Must(r.t, r.project.Call("edits/check", map[string]any{"session": session, "changes": changes}, &a.report))
	Must(r.t, r.project.Call("edits/outstanding", map[string]any{"session": session}, &left))
	a.text = a.report.Text
	if len(left.Problems) > len(a.report.Problems) {
		a.text += "\n" + left.Text
	}
	a.complete = left.Complete && len(left.Problems) < 1000
	for _, gap := range a.report.Uncovered {
		a.complete = a.complete && slices.ContainsFunc(r.LeftOut, func(part string) bool { return strings.Contains(gap.Reason, part) })
	}
	a.lines, a.warned = map[string][]int{}, map[string]bool{}
	for _, p := range slices.Concat(a.report.Problems, left.Problems) {
		if p.Severity == "error" {
			a.lines[p.Path] = append(a.lines[p.Path], p.Line)
		} else {
			a.warned[p.Path] = true
		}
	}
	return a
}

// beyondNotices returns the lines of a text, less those that a real conversation would have heard only once.
func (r *run) beyondNotices(report drivertest.Report) []string {
	once := slices.Clone(report.Notices)
	for _, gap := range report.Uncovered {
		once = append(once, gap.Path+" may be affected")
	}
	lines := slices.DeleteFunc(strings.Split(report.Text, "\n"), func(line string) bool {
		return line == "" || slices.ContainsFunc(once, func(notice string) bool { return r.said[notice] && strings.Contains(line, notice) })
	})
	for _, notice := range once {
		r.said[notice] = true
	}
	return lines
}

func (r *run) score(kind string, changes []drivertest.Change, now []drivertest.Place) {
	r.Edits++
	a, broken := r.answer(changes), worse(r.errors, now)
	hid := r.StopsEarly != nil && r.StopsEarly(r.errors)
	r.errors = now
	fault := func(format string, args ...any) {
		r.Faults = append(r.Faults, fmt.Sprintf("edit %d, %s in %s: %s\n%s", r.Edits, kind, changes[0].Path, fmt.Sprintf(format, args...), a.text))
	}
	if hid { // what the judge could not see before may be old
		maps.DeleteFunc(broken, func(path, _ string) bool { return a.lines[path] == nil })
	}
	if a.report.Status == "unchecked" {
		r.Unchecked++
	}
	blocked := r.ErrorsBlock && len(now) > 0
	if !a.complete && !blocked {
		r.Incomplete++
		r.t.Logf("edit %d, %s in %s, broke %d files and %d were named: %s",
			r.Edits, kind, changes[0].Path, len(broken), len(a.lines), a.text[strings.LastIndexByte(a.text, '\n')+1:])
	}
	noise := r.beyondNotices(a.report)
	if len(broken) > 0 {
		r.scoreBreaking(a, broken, fault)
	} else if len(noise) > 0 && !blocked {
		r.Noisy++
		r.Warned += min(1, len(a.report.Problems))
		if len(noise) == 1 && strings.Contains(noise[0], "still being checked") {
			r.Slow++
		}
		r.t.Logf("edit %d, %s in %s, is harmless: %s", r.Edits, kind, changes[0].Path, a.report.Text)
	}
	r.scoreAlarms(a, len(broken) == 0, fault)
}

func (r *run) scoreBreaking(a answer, broken map[string]string, fault func(string, ...any)) {
	r.Breaking++
	switch {
	case a.text == "":
		r.Silent++
		fault("it broke the build, and got no text")
	case len(a.lines) > 0:
		r.Told++
		if !slices.ContainsFunc(a.report.Problems, func(p drivertest.Place) bool { return p.Severity == "error" }) {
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
		case a.warned[path]: // it is no silence, though it counts as a file that was not named
		case a.complete:
			r.SilentMisses++
			fault("missed %s: %s", path, broken[path])
		}
	}
}

func (r *run) scoreAlarms(a answer, harmless bool, fault func(string, ...any)) {
	if r.StopsEarly != nil && r.StopsEarly(r.errors) {
		return
	}
	for _, path := range slices.Sorted(maps.Keys(a.lines)) {
		if !harmless && slices.ContainsFunc(r.errors, func(p drivertest.Place) bool { return p.Path == path }) {
			continue
		}
		if strings.Contains(a.text, "may be old") {
			r.Doubted++
		} else {
			r.FalseAlarms++
			fault("the judge has no new error in %s", path)
		}
		return
	}
}
