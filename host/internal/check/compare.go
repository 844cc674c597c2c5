package check

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is where a problem is judged new.

// A candidate is a file that has problems, or is masked, in a verdict on the new revision.
type candidate struct {
	FileVerdict
	verdict *Verdict
}

// noteProblems makes candidates of those files that need a baseline.
func (c *Checker) noteProblems(p *Pending, v *Verdict, paths []string) {
	for _, path := range paths {
		file := v.File(path)
		if file.State != sdk.Unreached {
			p.states[path] = file.State
		}
		if p.Mode == Plan { // warnings would cost it a baseline of every file that it touches
			file.Known = file.Filter(func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error })
		}
		if file.State == sdk.Masked {
			p.noteMask(path, file)
		} else if len(file.Diagnostics) == 0 || file.unaffected {
			continue
		}
		if seen, ok := p.seen[path]; ok && len(match.Subtract(match.Files{path: file.Known}, match.Files{path: seen})) == 0 {
			continue
		}
		if waiting, ok := p.candidates[path]; ok && waiting.Text == file.Text {
			file.Known = file.With(waiting.Known)
		}
		p.seen[path] = file.Known
		p.candidates[path] = candidate{file, v}
	}
	// Servers are slow to turn from the new text to the old and back, so candidates gather, for longer each time.
	if len(p.candidates) > 0 && p.compareBy.IsZero() {
		p.compareBy = time.Now().Add(max(time.Second, time.Since(p.began)))
	}
}

func (p *Pending) mustCompare() bool {
	switch {
	case len(p.candidates) == 0:
		return false
	case p.named.len()+p.skipped.len() > 0: // a problem may have moved to an edited file that has no verdict yet
		return false
	}
	return p.stage == firstVerdict || p.dependents.len() == 0 || !time.Now().Before(p.compareBy)
}

// A comparison finds the new problems of some candidates that have one baseline.
type comparison struct {
	checker    *Checker
	lead       *Pending   // the change whose step this is
	changes    []*Pending // those that share the candidates, the oldest first
	candidates map[string]candidate
	hasEdited  bool // an edited file is among them

	after  workspace.View // the new revision
	before workspace.View // the old texts, which make the baseline of it
	told   []match.Files  // what has been reported of that difference already

	baseline *Verdict
	fresh    match.Files // the problems that are new, as far as is known
	doubts   []Doubt
}

// compareNext decides which problems of a change's next candidates are new, and whose they are.
func (c *Checker) compareNext(ctx context.Context, p *Pending) {
	_ = c.disk.refresh() // a failure shows in the baseline
	k := c.nextComparison(p)
	k.run(ctx)
	shares, unblamed := k.blame(ctx)
	if ctx.Err() != nil {
		return
	}
	for _, change := range k.changes {
		k.conclude(change, shares[change])
	}
	for change, gaps := range unblamed {
		change.result.Gaps = append(change.result.Gaps, gaps...)
	}
}

// nextComparison takes the candidates that concern the same changes as the first.
func (c *Checker) nextComparison(p *Pending) *comparison {
	paths := sorted(p.candidates)
	changes, overlapping := c.concernedBy(p, paths[0])
	k := &comparison{checker: c, lead: p, changes: changes, candidates: map[string]candidate{}, after: c.revisionAfter(p), before: workspace.View{}}

	// The oldest change to a file has its oldest text.
	undone := slices.Concat(changes, overlapping)
	slices.SortStableFunc(undone, func(a, b *Pending) int { return slices.Index(c.recent, b) - slices.Index(c.recent, a) })
	for _, change := range undone {
		maps.Copy(k.before, change.before)
		k.told = append(k.told, change.found)
	}

	size := c.batch.get()
	if p.stage == firstVerdict || slices.ContainsFunc(paths, p.edits) || c.mayUseCopy(k.viewOf(k.before)) {
		size = len(paths)
	}
	for _, path := range paths {
		if len(k.candidates) == size {
			break
		}
		if theirs, others := c.concernedBy(p, path); slices.Equal(theirs, changes) && slices.Equal(others, overlapping) {
			k.candidates[path] = p.candidates[path]
			k.hasEdited = k.hasEdited || slices.ContainsFunc(changes, func(change *Pending) bool { return change.edits(path) })
		}
	}
	k.hasEdited = k.hasEdited || p.stage == firstVerdict
	return k
}

// concernedBy returns the changes that wait to have the same verdict on a file compared,
// and the others that its baseline must undo.
//
// Those others compared the file when p's new text was on the disk already, and took it
// for part of their own baseline. An error that either would cause alone is still untold.
func (c *Checker) concernedBy(p *Pending, path string) (sharing, overlapping []*Pending) {
	if p.Mode != Live || !slices.Contains(c.recent, p) {
		return []*Pending{p}, nil
	}
	for _, other := range c.recent {
		theirs, waits := other.candidates[path]
		at, compared := other.comparedAt[path]
		switch {
		case other != p && p.repeats(other): // two conversations saw one edit, and each must be told
		case other == p, waits && theirs.verdict == p.candidates[path].verdict && slices.Contains(c.open, other):
			sharing = append(sharing, other)
		case compared && at >= p.arrived:
			overlapping = append(overlapping, other)
		}
	}
	return sharing, overlapping
}

// viewOf returns the new revision with some old texts put back. Those of a plan are on the disk.
func (k *comparison) viewOf(before workspace.View) workspace.View {
	if k.lead.Mode == Plan {
		return nil
	}
	view := workspace.View{}
	maps.Copy(view, k.after)
	maps.Copy(view, before)
	return view
}

func (k *comparison) run(ctx context.Context) {
	k.baseline, k.fresh = &Verdict{}, match.Files{}
	for path, c := range k.candidates {
		if len(c.Diagnostics) > 0 {
			k.fresh[path] = c.Known
		}
	}
	if len(k.fresh) == 0 {
		return
	}
	if len(k.lead.unknown) > 0 {
		k.fresh = k.subtract(k.told...)
		k.doubts = []Doubt{{Kind: NoOldText, Paths: k.lead.unknown}}
		return
	}
	baseline, err := k.baselineOf(ctx, k.before, k.fresh)
	if err != nil {
		k.fresh = k.subtract(k.told...)
		k.doubts = []Doubt{{Kind: NoBaseline, Paths: sorted(k.fresh), Cause: err.Error()}}
		return
	}
	k.baseline = baseline
	k.fresh = k.subtract(append(k.told, k.excuses()...)...)
	k.lookBehindMasks(ctx)
	k.dropOvertaken(ctx)
}

// excuses returns the problems of the baseline, in each form in which the new revision may have them.
func (k *comparison) excuses() []match.Files {
	var upgraded []string
	old := k.baseline.Problems().Filter(func(path string, d sdk.Diagnostic) bool {
		usesNewPackages := slices.ContainsFunc(k.changes, func(change *Pending) bool { return change.upgraded[path] })
		if usesNewPackages && d.Severity == sdk.Error { // the baseline has them too
			upgraded = append(upgraded, path)
			return false
		}
		return true
	})
	if len(upgraded) > 0 {
		k.doubts = append(k.doubts, Doubt{Kind: NewPackages, Paths: slices.Compact(slices.Sorted(slices.Values(upgraded)))})
	}
	if k.lead.Reword == nil {
		return []match.Files{old}
	}
	return []match.Files{old, old.Reworded(k.lead.Reword)}
}

// subtract gives the matcher every edited file, since a problem may have moved between them.
func (k *comparison) subtract(sets ...match.Files) match.Files {
	now := maps.Clone(k.fresh)
	for _, change := range k.changes {
		for path, content := range change.after {
			if _, listed := now[path]; listed || !k.hasEdited {
				continue
			}
			now[path] = match.Known{}
			if content != nil {
				now[path] = match.Known{Text: *content}
			}
		}
	}
	return match.Subtract(now, sets...)
}

// dropOvertaken keeps a problem only if the verdict and the baseline were about the same
// project, but for the change. Someone else's write between the two may have fixed an old error.
func (k *comparison) dropOvertaken(ctx context.Context) {
	c := k.checker
	isOvertaken := func(path string) bool { return k.candidates[path].verdict.diskID != c.disk.id }
	diagnose := c.server.Diagnose
	if k.lead.Mode == Plan && c.doubtsOverlays(k.after) || c.overlays.ignored && len(k.after) > 0 {
		diagnose = c.server.DiagnoseCopy // a server that sees only part of a plan finds errors that are not there
	}
	mayBeWrong := slices.ContainsFunc(sorted(k.fresh), isOvertaken) || k.lead.Mode == Plan && c.doubtsOverlays(k.after)
	files := c.sourcesIn(k.after, sorted(k.fresh))
	if !mayBeWrong || len(files) == 0 {
		return
	}
	again, _, err := c.askBy(ctx, diagnose, k.after, sdk.DiagnoseRequest{Purpose: sdk.ForBaseline, Files: files})
	if err != nil {
		return
	}
	gone := match.Subtract(k.fresh, again.Problems())
	k.fresh = k.fresh.Filter(func(path string, d sdk.Diagnostic) bool {
		return again.File(path).State < match.Level(d) || !slices.Contains(gone[path].Diagnostics, d)
	})
}

// conclude gives a change its share of the new problems.
func (k *comparison) conclude(p *Pending, share match.Files) {
	for path := range k.candidates {
		delete(p.candidates, path)
		p.comparedAt[path] = k.checker.disk.id
	}
	if len(p.candidates) == 0 {
		p.compareBy = time.Time{}
		p.stage = max(p.stage, awaited)
	}
	p.found = p.found.With(share)
	p.result.Problems = p.result.Problems.With(k.checker.source(), share)
	for _, doubt := range k.doubts {
		if doubt.Kind != NoOldText {
			doubt.Paths = slices.DeleteFunc(slices.Clone(doubt.Paths), func(path string) bool { return len(share[path].Diagnostics) == 0 })
		}
		if len(doubt.Paths) > 0 && len(share) > 0 {
			p.result.Doubts = append(p.result.Doubts, doubt)
		}
	}
	k.noteHidden(p)
}
