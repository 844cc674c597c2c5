package projectcheck

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is where a check's problem is judged new, and where a check overrules a server.

// A State is how a check stands on some edits.
type State string

// The states.
const (
	Passed      State = "passed" // it has no new error
	Failed      State = "failed"
	Pending     State = "pending"
	Unavailable State = "unavailable"
)

// An Outcome is what a check makes of some edits.
type Outcome struct {
	Check
	State  State
	Reason string // why it is unavailable

	New    match.Files
	Doubts []check.Doubt

	now      *verdict // nil if there is none
	revision revision // which that is on
}

// IsCurrent reports whether the check's inputs are as they were for this outcome.
func (o Outcome) IsCurrent(p *pool.Project) bool {
	return p.Refresh() == nil && o.revision == revisionOf(p, o.Check, nil)
}

// Unasked returns the outcome of a check that has not been run.
func Unasked(c Check) Outcome {
	if c.Unavailable != "" {
		return Outcome{Check: c, State: Unavailable, Reason: c.Unavailable}
	}
	return Outcome{Check: c, State: Pending}
}

func (o Outcome) failedBy(ctx context.Context, err error) Outcome {
	if ctx.Err() == nil && !errors.Is(err, errOvertaken) {
		o.State, o.Reason = Unavailable, err.Error()
	}
	return o
}

// Ask returns a check's verdict on the disk, and compares it with nothing. It stays pending if it has errors.
func (r *Runner) Ask(ctx context.Context, p *pool.Project, c Check, urgency Urgency) Outcome {
	o, _ := r.ask(ctx, p, c, nil, urgency)
	return o
}

// ask also returns the revision that a view had at that same moment.
func (r *Runner) ask(ctx context.Context, p *pool.Project, c Check, before workspace.View, urgency Urgency) (o Outcome, baseline revision) {
	o = Unasked(c)
	if o.State == Unavailable || c.Role == sdk.ByServer {
		return o, ""
	}
	if len(c.Steps) == 0 || slices.ContainsFunc(c.Steps, func(step sdk.Step) bool { return len(step.Args) == 0 }) {
		return o.failedBy(ctx, errors.New("its driver gave it no command")), ""
	}
	const tries = 3 // for a caller who waits, while someone else writes
	for try := 1; ; try++ {
		err := p.Refresh()
		if err == nil {
			baseline = revisionOf(p, c, before)
			o.revision = revisionOf(p, c, nil)
			o.now, err = r.verdictOn(ctx, p, c, nil, o.revision, urgency)
		}
		if err == nil {
			break
		}
		if !errors.Is(err, errOvertaken) || urgency == Background || try == tries {
			return o.failedBy(ctx, err), ""
		}
	}
	if o.now.Problems.Errors() == 0 {
		o.State = Passed
	}
	return o, baseline
}

// Judge compares a check's verdict on the disk with that on the revision before some edits.
func (r *Runner) Judge(ctx context.Context, p *pool.Project, c Check, edits []check.Edit, urgency Urgency) Outcome {
	before := workspace.View{}
	var unknown []string
	for _, edit := range edits {
		if edit.Unknown {
			unknown = append(unknown, edit.Path)
		} else {
			before[edit.Path] = edit.Before
		}
	}
	o, baseline := r.ask(ctx, p, c, before, urgency)
	if o.now == nil || len(o.now.Problems) == 0 {
		return o
	}
	old, err := r.verdictOn(ctx, p, c, before, baseline, urgency)
	switch {
	case ctx.Err() != nil || errors.Is(err, errOvertaken):
		return o
	case err != nil:
		o.New = o.now.Problems
		o.doubt(check.NoBaseline, c.ID+": "+err.Error())
	default:
		o.compare(p, old, before)
	}
	// An edit with no old text is in the baseline too, and would excuse its own errors.
	if unknown = slices.DeleteFunc(unknown, func(path string) bool { return o.now.Problems[path].Errors() == 0 }); len(unknown) > 0 {
		o.New = o.New.With(o.now.Problems.Filter(func(path string, _ sdk.Diagnostic) bool { return slices.Contains(unknown, path) }))
		o.Doubts = append(o.Doubts, check.Doubt{Kind: check.NoOldText, Paths: unknown})
	}
	ignored := p.Config().Language(string(p.Root), c.language.ID).Ignore
	o.New = o.New.Filter(func(_ string, d sdk.Diagnostic) bool {
		return !slices.ContainsFunc(ignored, func(code string) bool { return strings.EqualFold(code, d.Code) })
	})
	if o.New.Errors() > 0 {
		o.State, o.Reason = Failed, ""
	} else if o.State == Pending {
		o.State = Passed
	}
	return o
}

func (o *Outcome) compare(p *pool.Project, old *verdict, before workspace.View) {
	now := maps.Clone(o.now.Problems)
	for path := range before { // a problem may have moved between the edited files
		if _, listed := now[path]; !listed {
			content, _ := p.Read(path)
			now[path] = match.Known{Text: content}
		}
	}
	o.New = match.Subtract(now, old.Problems)

	oldMasks := old.masks(o.Check)
	standing := match.Intersect(now, oldMasks)
	isLifted := standing.Errors() < oldMasks.Errors()
	switch {
	case isLifted && o.Role == sdk.Confirms: // the server has judged what came to light
		o.New = nil
	case isLifted && o.New.Errors() > 0:
		o.doubt(check.MaskedBefore, "")
	case standing.Errors() > 0 && o.Role != sdk.Confirms:
		first := slices.Min(slices.Collect(maps.Keys(standing)))
		o.State = Unavailable
		o.Reason = fmt.Sprintf("an older error in %s may hide new ones from it: %s", p.Rel(first), text.OneLine(standing[first].Diagnostics[0].Message, 200))
	}
}

func (o *Outcome) doubt(kind check.DoubtKind, cause string) {
	o.Doubts = append(o.Doubts, check.Doubt{Kind: kind, Paths: slices.Sorted(maps.Keys(o.New)), Cause: cause})
}

// Overruled returns those errors of a server that the project's own compilers do not share.
// One must have passed the file, with nothing hidden from it, and none may object to it or be yet to answer.
func Overruled(outcomes []Outcome, found match.Files) match.Files {
	var judges []Outcome
	for _, o := range outcomes {
		if o.MayOverrule() && o.now == nil && o.State == Pending {
			return nil
		}
		if o.MayOverrule() && o.now != nil {
			judges = append(judges, o)
		}
	}
	hasPassed := map[string]bool{}
	for _, o := range judges {
		if len(o.now.masks(o.Check)) > 0 {
			continue
		}
		for path := range found {
			_, covered := slices.BinarySearch(o.now.Covered, path)
			hasPassed[path] = hasPassed[path] || covered
		}
	}
	return found.Filter(func(path string, d sdk.Diagnostic) bool {
		objects := func(o Outcome) bool { return o.mayShare(path, d) }
		return d.Severity == sdk.Error && d.Source != sdk.OwnFinding && hasPassed[path] && !slices.ContainsFunc(judges, objects)
	})
}

// mayShare reports whether the check may be objecting to the same thing as a server's error.
// An error that it had before the edits, elsewhere in the file, is another matter.
func (o Outcome) mayShare(path string, d sdk.Diagnostic) bool {
	isCompared := o.State == Passed || o.State == Failed
	if !isCompared || o.New[path].Errors() > 0 {
		return o.now.Problems[path].Errors() > 0
	}
	return slices.ContainsFunc(o.now.Problems[path].Diagnostics, func(own sdk.Diagnostic) bool {
		return own.Severity == sdk.Error && own.Start.Line == d.Start.Line
	})
}

// MayOverrule reports whether the check is a compiler or a type checker, and can say which files it has seen.
func (c Check) MayOverrule() bool { return strings.Contains(c.Listing, "<file>") || len(c.Covers) > 0 }

// NewProblems puts together those of some checks. What several variants of one
// check find is told once, and what only another than the plain one finds is marked.
func NewProblems(outcomes []Outcome) (all check.Problems) {
	for _, o := range outcomes {
		source := check.OfCheck(o.ID)
		found := o.New.Filter(func(path string, d sdk.Diagnostic) bool {
			isTold := func(told sdk.Diagnostic) bool {
				return told.Start == d.Start && strings.HasPrefix(told.Message, d.Message)
			}
			return !slices.ContainsFunc(all[source][path].Diagnostics, isTold)
		})
		isPlain := func(other Outcome) bool { return other.ID == o.ID && other.Dir == o.Dir && other.Variant == "" }
		if o.Variant != "" && slices.ContainsFunc(outcomes, isPlain) {
			found = found.Reworded(func(message string) string { return message + " [" + o.Variant + "]" })
		}
		all = all.With(source, found)
	}
	return all
}
