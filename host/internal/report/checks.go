package report

import (
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
)

// This file words how the project's own checks stand.

// A Check is one of them.
type Check struct {
	ID, Command, State, Reason string
	OnlyJudge                  bool
}

// IsOpen reports whether the check has given no answer.
func (c Check) IsOpen() bool {
	return c.State == string(projectcheck.Pending) || c.State == string(projectcheck.Unavailable)
}

// HasOpenCheck reports whether any has not.
func (r Report) HasOpenCheck() bool { return slices.ContainsFunc(r.Checks, Check.IsOpen) }

func (w *writer) lacksCheck() bool { return w.findings.AwaitsChecks && w.HasOpenCheck() }

func (w *writer) addChecks() {
	for _, o := range w.findings.Checks {
		command := o.Command
		if o.Dir != string(w.index.Root) && command != "" {
			command = "cd " + w.index.Rel(o.Dir) + " && " + command
		}
		w.Checks = append(w.Checks, Check{w.clean(o.ID), w.clean(command), string(o.State), w.clean(o.Reason), o.OnlyJudge})
	}
}

func (w *writer) openChecks() (sentences []string) {
	for _, c := range w.Checks {
		if !w.findings.AwaitsChecks || !c.IsOpen() || len(sentences) == 2*namedCauses {
			continue
		}
		sentence := c.ID + " has not finished, so these edits are unverified"
		if c.Reason != "" {
			sentence = fmt.Sprintf("%s is unavailable, so these edits are unverified (%s)", c.ID, c.Reason)
		}
		if c.Command != "" {
			sentence += "; `" + c.Command + "` settles it"
		}
		sentences = append(sentences, sentence)
	}
	return sentences
}
