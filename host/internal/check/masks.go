package check

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is about masked files, in which one problem, such as a syntax error, hides others.

func (p *Pending) noteMask(path string, file FileVerdict) {
	p.addGap(Gap{Kind: Masked, Path: path})
	if file.Errors() > 0 {
		p.addGap(Gap{Kind: Garbled, Path: path})
	}
}

// depths hold the state of the best baseline that each file has had.
type depths map[string]sdk.State

func (d depths) hides(path string, problem sdk.Diagnostic) bool {
	return d[path] < match.Level(problem)
}

func (d depths) deepen(path string, baseline *Verdict, before workspace.View) {
	d[path] = max(d[path], baseline.File(path).State)
	if !before.Has(path, true) { // a file that did not exist had no problems
		d[path] = sdk.Final
	}
}

// lookBehindMasks deals with a baseline that could not show a problem, as when
// the edit repairs a syntax error. It compares with the text from before the
// mask, undoing the same authors' edits first and then everyone's.
func (k *comparison) lookBehindMasks(ctx context.Context) {
	depth := depths{}
	for path := range k.fresh {
		depth.deepen(path, k.baseline, k.before)
	}
	bySameAuthor := func(earlier *Pending) bool {
		return slices.ContainsFunc(k.changes, func(change *Pending) bool { return change.Author == earlier.Author })
	}
	own := k.textsBeforeMasks(depth, bySameAuthor)
	k.compareEarlier(ctx, own, depth)
	if all := k.textsBeforeMasks(depth, func(*Pending) bool { return true }); !maps.Equal(all, own) {
		k.compareEarlier(ctx, all, depth)
	}

	doubted := map[string]bool{}
	k.fresh = k.fresh.Filter(func(path string, d sdk.Diagnostic) bool {
		wasUnmasked := depth.hides(path, d) && depth[path] < k.candidates[path].State
		switch {
		case !wasUnmasked:
			return true
		case k.lead.Mode == Unmask:
			return false // the edit that lifted the mask has reported it
		case d.Severity == sdk.Warning:
			before := k.before[path]
			return before != nil && text.Compare(*before, k.fresh[path].Text).NewHunk(d.Start.Line) > 0
		}
		doubted[path] = true
		return true
	})
	if paths := sorted(doubted); len(paths) > 0 {
		old := k.baseline.File(paths[0])
		doubt := Doubt{Kind: MaskedBefore, Paths: paths, Cause: old.Reason}
		if old.State == sdk.Unreached {
			doubt.Kind = NoBaseline
		}
		k.doubts = append(k.doubts, doubt)
	}
}

// textsBeforeMasks returns the texts from before the files' problems were hidden, as far as some recent changes wrote them.
func (k *comparison) textsBeforeMasks(depth depths, undo func(*Pending) bool) workspace.View {
	recent := k.checker.recent
	earlier := recent[:max(0, slices.Index(recent, k.changes[0]))]
	view := workspace.View{}
	for path, file := range k.fresh.Filter(depth.hides) {
		for _, change := range slices.Backward(earlier) {
			state, lookedAt := change.states[path]
			if state >= file.Level() {
				break
			}
			if lookedAt && undo(change) {
				maps.Copy(view, change.before)
			}
		}
	}
	return view
}

func (k *comparison) compareEarlier(ctx context.Context, earlier workspace.View, depth depths) {
	if len(earlier) == 0 {
		return
	}
	before, unproven := maps.Clone(k.before), k.fresh.Filter(depth.hides)
	maps.Copy(before, earlier)
	older, err := k.baselineOf(ctx, before, unproven)
	if err != nil {
		return
	}
	// Where the nearer baseline could see, it has the last word.
	k.fresh = k.subtract(older.Problems().Filter(depth.hides))
	for path := range unproven {
		depth.deepen(path, older, before)
	}
}

// noteHidden keeps silence from meaning clean, where a problem that may be older than the change masks a file.
func (k *comparison) noteHidden(p *Pending) {
	var others []Gap
	for _, path := range sorted(k.candidates) {
		file := k.candidates[path]
		wasVisible := k.baseline.File(path).State > sdk.Masked
		isNewWithErrors := !k.before.Has(path, true) && file.Errors() > 0
		maskedByThisChange := wasVisible || isNewWithErrors
		if file.State != sdk.Masked || maskedByThisChange {
			continue
		}
		gap := Gap{Kind: Hidden, Path: path, Cause: file.Reason}
		if p.edits(path) { // these are named first
			p.addGap(gap)
		} else {
			others = append(others, gap)
		}
	}
	p.result.Gaps = append(p.result.Gaps, others...)
}
