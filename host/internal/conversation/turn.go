package conversation

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file brings in the project's own checks. They judge all of a conversation's edits
// as one change, which stays in the ledger until every check that it concerns has passed.

// noteUnproven adds the conversation's own edits to that change.
func (b book) noteUnproven(edits map[string]oldFile) {
	if b.Unproven == nil {
		b.Unproven = &change{Edits: map[string]oldFile{}}
	}
	for path, old := range edits {
		b.Unproven.include(path, old)
	}
}

// prove drops some edits from it.
func (b book) prove(paths []string) {
	if b.Unproven == nil {
		return
	}
	for _, path := range paths {
		delete(b.Unproven.Edits, path)
	}
	if len(b.Unproven.Edits) == 0 {
		b.Unproven = nil
	}
}

func (s *Session) unproven() (edits []check.Edit) {
	s.update(func(b book) {
		if b.Unproven != nil {
			edits = b.editsOf(b.Unproven)
		}
	})
	return edits
}

// plan returns the checks that some edits concern, or that may overrule a server's errors.
func (s *Session) plan(ctx context.Context, edited []string, found match.Files) []projectcheck.Check {
	paths := slices.Clone(edited)
	for path, file := range found {
		if file.Errors() > 0 {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return projectcheck.Plan(context.WithoutCancel(ctx), s.Project, slices.Compact(paths))
}

// inParallel returns an outcome for each check.
func inParallel(checks []projectcheck.Check, get func(projectcheck.Check) projectcheck.Outcome) []projectcheck.Outcome {
	outcomes := make([]projectcheck.Outcome, len(checks))
	var all sync.WaitGroup
	for i, c := range checks {
		all.Go(func() { outcomes[i] = get(c) })
	}
	all.Wait()
	return outcomes
}

// secondOpinion puts a server's new errors before the project's type checker, if that is
// another program, so that the agent is not sent to mend what its CI accepts.
func (s *Session) secondOpinion(ctx context.Context, f *report.Findings, checks []projectcheck.Check) {
	found := f.Problems[check.Servers]
	decides := func(c projectcheck.Check) bool { return c.Role == sdk.Decides }
	asks := found.Errors() > 0 && slices.ContainsFunc(checks, decides)
	if asks {
		checks = s.plan(ctx, f.Edited, found)
	}
	limit := s.Config().DependentsTimeout
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	ctx, cancel = early(ctx, justBefore)
	defer cancel()
	f.Checks = inParallel(checks, func(c projectcheck.Check) projectcheck.Outcome {
		// Its last run may have been a cold one, so it gets the benefit of the doubt.
		if !asks || !c.MayOverrule() || projectcheck.LastDuration(s.Project, c) > 5*limit {
			return projectcheck.Unasked(c)
		}
		return s.service.Checks.Ask(ctx, s.Project, c, projectcheck.Awaited)
	})
	settleByServer(s, f)
	if overruled := overrule(f); len(overruled) > 0 {
		s.update(func(b book) { b.shelf(check.Servers, told).remove(overruled) })
	}
}

// overrule turns into warnings the servers' errors that the checks do not share, and returns those errors.
func overrule(f *report.Findings) match.Files {
	found := f.Problems[check.Servers]
	overruled := projectcheck.Overruled(f.Checks, found)
	for path, file := range overruled {
		softened := match.Known{Text: file.Text, Diagnostics: slices.Clone(found[path].Diagnostics)}
		for i, d := range softened.Diagnostics {
			if slices.Contains(file.Diagnostics, d) {
				softened.Diagnostics[i].Severity = sdk.Warning
			}
		}
		found[path] = softened
	}
	return overruled
}

// settleByServer gives its state to each check that a server has run.
func settleByServer(s *Session, f *report.Findings) {
	for i, o := range f.Checks {
		if o.Role != sdk.ByServer || o.State != projectcheck.Pending {
			continue
		}
		isInput := func(path string) bool { return drivers.Match(o.Inputs, s.Rel(path)) }
		concerns := func(gap check.Gap) bool { return gap.Kind == check.Unchecked && isInput(gap.Path) }
		switch gap := slices.IndexFunc(f.Gaps, concerns); {
		case f.Problems[check.Servers].Filter(func(path string, _ sdk.Diagnostic) bool { return isInput(path) }).Errors() > 0:
			f.Checks[i].State = projectcheck.Failed
		case gap >= 0:
			f.Checks[i].State, f.Checks[i].Reason = projectcheck.Unavailable, f.Gaps[gap].Cause
		case f.Backlog.Dependents+len(f.Backlog.Overdue) == 0 && !f.Backlog.DeferredErrors:
			f.Checks[i].State = projectcheck.Passed
		}
	}
}

// lastWord has the project's checks judge some edits, and adds all that they say to some findings.
// A check that is not the only judge of anything gets only so much patience; zero means no limit.
func (s *Session) lastWord(ctx context.Context, f *report.Findings, edits []check.Edit, patience time.Duration) (overruled match.Files) {
	checks := s.plan(ctx, check.Paths(edits), f.Problems[check.Servers])
	ctx, cancel := early(ctx, 0.95)
	defer cancel()
	f.Checks = inParallel(checks, func(c projectcheck.Check) projectcheck.Outcome {
		waiting := ctx
		if patience > 0 && !c.OnlyJudge {
			var cancel context.CancelFunc
			waiting, cancel = context.WithTimeout(ctx, patience)
			defer cancel()
		}
		return s.service.Checks.Judge(waiting, s.Project, c, edits, projectcheck.Awaited)
	})
	f.AwaitsChecks = true
	settleByServer(s, f)
	f.Add(&check.Result{Problems: projectcheck.NewProblems(f.Checks)})
	for _, o := range f.Checks {
		f.Doubts = append(f.Doubts, o.Doubts...)
		f.Checked = f.Checked || o.State == projectcheck.Passed || o.State == projectcheck.Failed
	}
	return overrule(f)
}

// endTurn is lastWord for the conversation's own edits.
func (s *Session) endTurn(ctx context.Context, f *report.Findings, patience time.Duration) {
	s.conversation.postponeChecks(s.Root, nil)
	edits := s.unproven()
	overruled := s.lastWord(ctx, f, edits, patience)
	s.addDangling(f, edits)
	isOpen := func(o projectcheck.Outcome) bool { return o.State != projectcheck.Passed }
	s.update(func(b book) {
		delete(s.conversation.lateChecks, s.Root)
		b.shelf(check.Servers, told).remove(overruled)
		if !slices.ContainsFunc(f.Checks, isOpen) {
			b.prove(check.Paths(edits))
		}
	})
	for _, o := range f.Checks {
		if o.State == projectcheck.Pending {
			s.service.Go(func() { s.awaitLate(o.Check, edits) })
		}
	}
}

// awaitLate keeps for the next report what a check finds after the stop. Should this process end first, the next stop finds it.
func (s *Session) awaitLate(c projectcheck.Check, edits []check.Edit) {
	o := s.service.Checks.Judge(s.service.life, s.Project, c, edits, projectcheck.Background)
	if o.State == projectcheck.Failed && len(o.Doubts) == 0 {
		s.update(func(book) {
			s.conversation.lateChecks[s.Root] = append(s.conversation.lateChecks[s.Root], o)
		})
	}
}

// takeLateChecks returns those findings that no server has told. It needs the lock.
func (s *Session) takeLateChecks(b book) (late check.Problems) {
	for _, o := range s.conversation.lateChecks[s.Root] {
		// An edit since then, of any file that the check reads, may have mended them.
		if !o.IsCurrent(s.Project) {
			s.service.Go(func() { s.awaitLate(o.Check, s.unproven()) })
			continue
		}
		isUntold := func(path string, _ sdk.Diagnostic) bool { return len(b.shelf(check.Servers, told).in(path)) == 0 }
		late = late.With(check.OfCheck(o.ID), o.New.Filter(isUntold))
	}
	delete(s.conversation.lateChecks, s.Root)
	return late
}

const (
	// A model's calls come closer together than this while it is in the midst of a change.
	editPause = time.Second

	cheapCheck = 10 * time.Second
)

// startEarly has the checks that a stop will wait for begin once edits pause.
func (s *Session) startEarly() {
	service, root, name := s.service, s.Root, s.conversation.name
	s.conversation.postponeChecks(root, time.AfterFunc(editPause, func() {
		service.Go(func() {
			if later, err := service.Open(root, name); err == nil {
				defer later.Close()
				later.runEarly()
			}
		})
	}))
}

func (s *Session) runEarly() {
	edits := s.unproven()
	for _, c := range s.plan(s.service.life, check.Paths(edits), nil) {
		// One that has never run has a cache to fill.
		if c.OnlyJudge || projectcheck.LastDuration(s.Project, c) < cheapCheck {
			s.service.Checks.Judge(s.service.life, s.Project, c, edits, projectcheck.Background)
		}
	}
}

// postponeChecks replaces the timer of a project's early checks, by none if it is given nil.
func (c *conversation) postponeChecks(root workspace.Root, timer *time.Timer) {
	c.inboxMu.Lock()
	defer c.inboxMu.Unlock()
	if earlier := c.earlyChecks[root]; earlier != nil {
		earlier.Stop()
	}
	c.earlyChecks[root] = timer
}
