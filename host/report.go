package host

import "github.com/houstonlsp/houston-lsp/host/internal/report"

// A Status is the gist of a [Report].
type Status string

// With several files, the first status that applies wins.
const (
	Problems  Status = "problems"  // there are errors or warnings to report
	Unchecked Status = "unchecked" // a server covers a file, but is broken or gave no verdict
	Clean     Status = "clean"     // there was a verdict, and nothing to report
	Skipped   Status = "skipped"   // nothing is installed and allowed for the files, or checks are off
)

// A Report is the result of a check.
type Report struct {
	Status Status `json:"status"`

	// Text is for the agent, and empty when there is nothing to tell it. It gives up to 20 causes
	// of errors and 5 of warnings, each once with its places, those in edited files first. It names
	// the other files as far as agents' limits allow. Late problems follow under their own heading.
	Text string `json:"text"`

	// Complete is false if a file went unchecked, unreached or uncovered, or if an old
	// problem may hide new errors. At the end of a turn, also if a project check has given no answer.
	// It is not about truncation.
	Complete bool `json:"complete"`

	// Notices name such things as missing dependencies. Text carries each once a
	// session, and again beside errors that it may explain.
	Notices []string `json:"notices"`

	Problems []Problem `json:"problems"` // up to 1,000
	Errors   int       `json:"errors"`   // the counts before any truncation
	Warnings int       `json:"warnings"`

	Unchecked []string `json:"unchecked"`        // the files that got no verdict
	Unreached int      `json:"unreached"`        // how many dependents have no verdict yet
	Reason    string   `json:"reason,omitempty"` // why the status is Skipped

	// Uncovered lists the files that may be affected, and that nothing here can check. Text names each
	// once for each set of changed names, and again at the end of a turn.
	Uncovered []Gap `json:"uncovered"`

	// Of the errors that the session has been told of, how many this edit cured, and how many stand.
	Fixed     int `json:"fixed"`
	Remaining int `json:"remaining"`

	// Progress gives those two numbers in one line, if this edit cured any. It is not in Text.
	Progress string `json:"progress,omitempty"`

	// Silenced lists the session's errors that a suppression, a cast or a loosened configuration has hidden. They are not Fixed.
	Silenced []Silenced `json:"silenced"`

	// Checks lists the project's own checks that the edits concern.
	Checks []ProjectCheck `json:"checks"`

	// Explained lists the files that were checked, if the request asks.
	Explained []Explanation `json:"explained,omitempty"`
}

// A Silenced is where an error was, and what hides it.
type Silenced struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	How  string `json:"how"`
}

// A ProjectCheck is a program that the project's CI would run, and how it stands.
type ProjectCheck struct {
	ID      string `json:"id"`
	Command string `json:"command"`          // what a person would type
	State   string `json:"state"`            // "passed" (nothing new), "failed", "pending" or "unavailable"
	Reason  string `json:"reason,omitempty"` // why it is unavailable
}

// An Explanation says why a file was checked: which changed name reaches it, and by what way.
type Explanation struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A Gap is a file that nothing can check, and why.
type Gap struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// A Problem is an error or a warning.
type Problem struct {
	Path     string `json:"path"`
	Line     int    `json:"line"`
	Column   int    `json:"column"`
	Severity string `json:"severity"` // "error" or "warning"
	Code     string `json:"code"`
	Source   string `json:"source"`
	Message  string `json:"message"`
	Excerpt  string `json:"excerpt,omitempty"` // the source line
	Late     bool   `json:"late,omitempty"`    // an earlier edit introduced it
}

// publish gives a report the types of this package.
func publish(r report.Report, err error) (Report, error) {
	if err != nil {
		return Report{}, err
	}
	return Report{
		Status: Status(r.Status), Text: r.Text, Complete: r.Complete, Notices: r.Notices,
		Problems:  convert(r.Problems, func(p report.Problem) Problem { return Problem(p) }),
		Uncovered: convert(r.Uncovered, func(f report.FileReason) Gap { return Gap(f) }),
		Checks:    convert(r.Checks, func(c report.Check) ProjectCheck { return ProjectCheck{c.ID, c.Command, c.State, c.Reason} }),
		Silenced:  convert(r.Silenced, func(s report.Silenced) Silenced { return Silenced(s) }),
		Explained: convert(r.Explained, func(f report.FileReason) Explanation { return Explanation(f) }),
		Errors:    r.Errors, Warnings: r.Warnings, Unchecked: r.Unchecked, Unreached: r.Unreached, Reason: r.Reason,
		Fixed: r.Fixed, Remaining: r.Remaining, Progress: r.Progress,
	}, nil
}
