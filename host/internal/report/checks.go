package report

import (
	"fmt"
	"slices"
	"strings"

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
	var unfinished, commands []string
	for _, c := range w.Checks {
		switch {
		case !w.findings.AwaitsChecks || !c.IsOpen() || len(sentences)+len(commands) == 2*namedCauses:
		case c.Reason != "":
			sentences = append(sentences, fmt.Sprintf("%s is unavailable, so these edits are unverified (%s)", c.ID, c.Reason)+settledBy(c.Command))
		default:
			unfinished, commands = append(unfinished, c.ID), append(commands, c.Command)
		}
	}
	if unfinished = slices.Compact(unfinished); len(unfinished) == 0 {
		return sentences
	}
	verb := " has"
	if len(unfinished) > 1 {
		verb = " have"
	}
	return append(sentences, strings.Join(unfinished, ", ")+verb+" not finished, so these edits are unverified"+settledBy(commands...))
}

func settledBy(commands ...string) string {
	commands = slices.DeleteFunc(commands, func(command string) bool { return command == "" })
	switch len(commands) {
	case 0:
		return ""
	case 1:
		return "; `" + commands[0] + "` settles it"
	}
	return "; `" + strings.Join(commands, "`, `") + "` settle it"
}
