package conversation

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/route"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file has the calls that give a report. Package host documents them.

// A Request names the files of an edit that has been written.
type Request struct {
	Changes   []Change
	Importers []string
	Since     string
	Outside   bool
	WaitAll   bool
	Explain   bool

	ProjectChecks bool
}

// A Change is one file of a request.
type Change struct {
	Path    string
	Before  *string
	Created bool
}

// Check reports the problems that an edit introduced. Only once the old texts are safe does it heed the caller's context.
func (s *Session) Check(ctx, caller context.Context, req Request) (report.Report, error) {
	input, err := s.readRequest(ctx, req)
	if err != nil {
		return report.Report{}, err
	}
	if req.Since == "" {
		for path, content := range input.texts {
			s.service.seen.set(seenKey{s.conversation.name, path}, content)
		}
	}
	if s.Config().Diagnostics == settings.Off {
		off := check.Result{Skips: []string{`checks are turned off by the setting diagnosticsOnSave: "off"`}}
		return report.Write(s.Index, &report.Findings{Result: off}, report.Listing, nil), nil
	}
	checking, cancel := context.WithCancel(caller)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	if req.Since != "" || req.ProjectChecks {
		return s.checkOnce(checking, req, input)
	}

	var w *work
	s.update(func(b book) {
		w = s.take(b, b.add(change{Edits: b.store(input.edits), Outside: req.Outside}), check.Live, input.edits)
	})
	w.isValid = true
	return s.reportOn(checking, w, approach{limits: s.limits(req.WaitAll), quick: !req.WaitAll, explain: req.Explain})
}

// checkOnce is a check with no later report, so nothing of it is stored.
func (s *Session) checkOnce(ctx context.Context, req Request, input *input) (report.Report, error) {
	request := check.Request{Mode: check.Past, Edits: input.edits, Explain: req.Explain}
	found, backlog, err := s.runOnce(ctx, request, s.limits(req.WaitAll))
	if err != nil {
		return report.Report{}, err
	}
	if len(input.edits) == 0 { // nothing differs from the commit
		off := s.Config().Off()
		found.Checked, found.Skips = off == "", []string{off}
	}
	found.Add(&input.refused)
	findings := &report.Findings{Result: *found, Backlog: backlog, Edited: check.Paths(input.edits)}
	s.addDangling(findings, input.edits)
	if req.ProjectChecks {
		s.lastWord(ctx, findings, input.edits, s.limits(req.WaitAll).Edits)
	}
	if err := cancelled(ctx); err != nil {
		return report.Report{}, err
	}
	return report.Write(s.Index, findings, report.Since(req.Since), nil), nil
}

// reportOn checks a change that has just been made, and adds all else that the conversation has yet to hear.
func (s *Session) reportOn(ctx context.Context, w *work, how approach) (report.Report, error) {
	planned := make(chan []projectcheck.Check, 1)
	go func() { planned <- s.plan(ctx, check.Paths(w.edits), nil) }()
	found, backlog, err := s.pursue(ctx, w, how)
	checks := <-planned
	if err != nil {
		return report.Report{}, err
	}
	f := &report.Findings{Result: *found, Backlog: backlog, Edited: check.Paths(w.edits)}
	s.secondOpinion(ctx, f, checks)
	s.addDangling(f, w.edits)
	var current check.Problems
	serverFailed := len(backlog.Overdue) > 0 || leftBy(found.Gaps).mayPass
	if !serverFailed { // else the report says why nothing can be done for earlier edits either
		current = s.catchUp(ctx, f)
	}
	occasion := report.AfterEdit
	if w.outside {
		occasion = report.AfterOutside
	}
	return s.tell(f, occasion, func(b book) {
		if w.fixed > 0 {
			f.Silenced = s.noteSilenced(b, w.toldBefore, w.edits)
			f.Fixed = max(0, w.fixed-len(f.Silenced))
		}
		if len(checks)+len(route.Deleted(w.edits)) == 0 && b.Unproven != nil && len(b.Unproven.Edits) == len(w.edits) { // no check needs the old texts
			b.prove(f.Edited)
		}
		if !serverFailed {
			s.addLate(b, f, current)
		}
	}), nil
}

// addDangling names the files that still spell the path of a deleted one, but for those that have an error to show for it.
func (s *Session) addDangling(f *report.Findings, edits []check.Edit) {
	for _, gap := range route.Dangling(s.Project, route.Deleted(edits)) {
		isBroken := func(files match.Files) bool { return files[gap.Path].Errors() > 0 }
		if !slices.ContainsFunc(slices.Collect(maps.Values(f.Problems)), isBroken) {
			f.Gaps = append(f.Gaps, gap)
		}
	}
}

// Late reports what has been found for the conversation's earlier edits since its last report.
func (s *Session) Late(ctx context.Context) (report.Report, error) {
	f := &report.Findings{Result: check.Result{Checked: true}}
	current := s.catchUp(ctx, f)
	if err := cancelled(ctx); err != nil {
		return report.Report{}, err
	}
	return s.tell(f, report.AfterEdit, func(b book) {
		s.addLate(b, f, current)
		f.Unfinished = slices.ContainsFunc(b.Pending, func(c *change) bool { return c.Waits == nextReport })
	}), nil
}

// tell writes a report, in one update with the function that takes its contents from the ledger.
func (s *Session) tell(f *report.Findings, occasion report.Occasion, take func(book)) (r report.Report) {
	s.update(func(b book) {
		take(b)
		f.Failures = s.conversation.takeFailures()
		f.Remaining = b.remaining()
		r = report.Write(s.Index, f, occasion, b.isNew)
	})
	return r
}

// One report looks again at so many files, for their late problems.
const lateFiles = 32

// catchUp gives another try to the changes that are due, and returns the present problems of the files with untold ones.
func (s *Session) catchUp(ctx context.Context, f *report.Findings) check.Problems {
	brief := s.Config().DependentsTimeout
	for _, w := range s.resume((*change).isDue) {
		_, _, _ = s.pursue(ctx, w, approach{limits: queue.Limits{Edits: brief, Start: brief, Dependents: brief}, keepsQuiet: true})
	}
	var paths []string
	s.update(func(b book) { paths = b.forgetDeleted(b.pathsWith(untold, untoldOutside)) })
	if len(paths) == 0 {
		return nil
	}
	first := paths[:min(len(paths), lateFiles)]
	now, _, err := s.recheck(ctx, first, s.limits(false))
	if err != nil {
		return nil
	}
	f.Backlog.Dependents += len(paths) - len(first)
	f.Backlog.Likely = f.Backlog.Likely || len(paths) > len(first)
	return now.Problems
}

// recheck gets the present problems of some files, and lets the ledger learn which of its own are fixed.
func (s *Session) recheck(ctx context.Context, paths []string, limits queue.Limits) (*check.Result, queue.Backlog, error) {
	now, backlog, err := s.runOnce(ctx, listing(check.Recheck, paths), limits)
	if err == nil {
		s.conversation.deliver(delivery{work: &work{root: s.Root}, result: now})
	}
	return now, backlog, err
}

// addLate moves into a report the untold problems that are among some current ones, and what else has come in.
func (s *Session) addLate(b book, f *report.Findings, current check.Problems) {
	f.Late, f.Outside = b.takeUntold(current, untold), b.takeUntold(current, untoldOutside)
	if len(f.Late)+len(f.Outside) > 0 {
		f.Doubts = append(f.Doubts, b.Doubts...)
	}
	for source, files := range s.takeLateChecks(b) {
		f.Late = f.Late.With(source, files)
	}
	if len(b.pathsWith(untold, untoldOutside)) == 0 {
		b.Doubts = nil
	}
	f.EarlierGaps, f.Remarks = b.Gaps, b.Remarks
	b.Gaps, b.Remarks = nil, nil
}

// Outstanding finishes every pending change, and reports what the conversation introduced and is still there.
func (s *Session) Outstanding(ctx context.Context) (report.Report, error) {
	return s.outstanding(ctx, s.limits(true).Edits)
}

// outstanding has so much patience with a project check, as in [Session.lastWord].
func (s *Session) outstanding(ctx context.Context, patience time.Duration) (report.Report, error) {
	f, err := s.finishPending(ctx)
	if err != nil {
		return report.Report{}, err
	}
	var paths []string
	s.update(func(b book) {
		b.recheckFixed()
		paths = b.forgetDeleted(b.pathsWith(told, untold))
	})
	paths = slices.DeleteFunc(paths, func(path string) bool { return s.Regular(path) != nil })
	now, backlog, err := s.recheck(ctx, paths, queue.Limits{})
	if err != nil {
		return report.Report{}, err
	}
	current := now.Problems
	now.Problems = nil
	f.Add(now)
	f.Checked = f.Checked || len(paths) == 0
	f.Backlog.Overdue = append(f.Backlog.Overdue, backlog.Overdue...)

	s.update(func(b book) {
		b.takeUntold(current, untold)
		for source, files := range current {
			f.Problems = f.Problems.With(source, b.shelf(source, told).among(files))
		}
		for _, path := range slices.Sorted(maps.Keys(b.Uncovered)) {
			if workspace.Stamp(path) != "" {
				f.Gaps = append(f.Gaps, check.Gap{Kind: check.Uncovered, Path: path, Cause: b.Uncovered[path]})
			}
		}
		f.Doubts, f.Remarks, f.Unfinished = b.Doubts, b.Remarks, len(b.Pending) > 0
		// Each unfinished check has just been repeated, and has said for itself what it missed.
		b.Doubts, b.Remarks, b.Gaps, b.Uncovered = nil, nil, nil, nil
		if len(b.Pending) == 0 {
			b.forgetFixed()
		}
	})
	s.endTurn(ctx, f, patience)
	r := s.tell(f, report.AtStop, func(b book) { f.Silenced = s.takeSilenced(b) })
	r.Remaining = r.Errors
	return r, nil
}

// finishPending checks all that is pending, and returns what is left open. The problems go to the ledger.
func (s *Session) finishPending(ctx context.Context) (*report.Findings, error) {
	ctx, cancel := early(ctx, 0.7) // the rest is for looking at the problems again
	defer cancel()
	f := &report.Findings{}
	f.Backlog.Dependents = s.attend(ctx)
	for _, w := range s.resume(func(*change) bool { return true }) {
		found, backlog, err := s.pursue(ctx, w, approach{keepsQuiet: true})
		if err != nil && cancelled(ctx) == nil {
			f.Fail(err.Error(), check.Paths(w.edits)...)
		} else if err == nil {
			f.Add(&check.Result{Checked: found.Checked, Gaps: found.Gaps, Notices: found.Notices, Skips: found.Skips})
			f.Backlog.Dependents += backlog.Dependents
			f.Backlog.Overdue = append(f.Backlog.Overdue, backlog.Overdue...)
		}
	}
	return f, cancelled(ctx)
}

// List reports all the problems that some files and folders have now.
func (s *Session) List(ctx context.Context, names []string, waitAll bool) (report.Report, error) {
	paths, err := s.sources(names)
	if err != nil {
		return report.Report{}, err
	}
	found, backlog, err := s.runOnce(ctx, listing(check.List, paths), s.limits(waitAll))
	if err != nil {
		return report.Report{}, err
	}
	if len(paths) == 0 {
		found.Skips = []string{s.Config().Uncovered("any file in " + text.List(names, 3))}
	}
	return report.Write(s.Index, &report.Findings{Result: *found, Backlog: backlog}, report.Listing, nil), nil
}

func listing(mode check.Mode, paths []string) check.Request {
	request := check.Request{Mode: mode}
	for _, path := range paths {
		request.Edits = append(request.Edits, check.Edit{Path: path})
	}
	return request
}
