package check

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// baseline returns a verdict on the files that have problems now, with some old texts put back.
func (p *Pass) baseline(ctx context.Context, before workspace.View, now Files) (*Snapshot, error) {
	c := p.checker
	wanted := map[string]sdk.State{}
	for path, file := range now {
		wanted[path] = file.level()
	}
	if p.round.first && len(before) > 1 {
		for path := range before { // their problems may have moved to another of them
			wanted[path] = max(wanted[path], sdk.Masked)
		}
	}
	for path := range wanted {
		if !before.Has(path, true) {
			delete(wanted, path)
		}
	}
	if len(wanted) == 0 {
		return newSnapshot(c.version), nil
	}
	view := p.viewOf(before)
	if known := c.remembered(view); known != nil && p.covers(known, before, wanted) {
		return known, nil
	}

	// The edited files first, for a driver that can't go deep on them all.
	req := sdk.DiagnoseRequest{Files: c.sourcesIn(view, sorted(wanted)), Quick: p.judgesQuickVerdict()}
	slices.SortStableFunc(req.Files, func(a, b string) int { return rank(before, a) - rank(before, b) })
	old, err := c.diagnose(ctx, view, req)
	if err != nil || !c.doubtsOverlays(view) {
		return old, err
	}
	return c.verifyOverlays(ctx, view, req, old, now)
}

// covers reports whether asking again would tell no more than a verdict does.
func (p *Pass) covers(known *Snapshot, before workspace.View, wanted map[string]sdk.State) bool {
	for path, content := range before {
		// Opening a file can make a server look at more than it did.
		if content != nil && !known.lookedAt(path) {
			return false
		}
	}
	for path, level := range wanted {
		if _, shallow := known.shallow[path]; shallow && !p.judgesQuickVerdict() {
			return false
		}
		state := known.State(path)
		asDeepAsNow := known.lookedAt(path) && state >= p.states[path]
		if state < level && !asDeepAsNow {
			return false
		}
	}
	return true
}

func (c *Checker) sourcesIn(view workspace.View, paths []string) []string {
	return slices.DeleteFunc(paths, func(path string) bool { return !c.isSource(path) || c.read(view, path) == nil })
}

func rank(edited workspace.View, path string) int {
	if _, ok := edited[path]; ok {
		return 0
	}
	return 1
}

// overlayTrust is what is known of how a server from the settings treats the
// text of open documents. A linter's wrapper reads the disk instead, and some
// type checkers do so for the files that import an open one. Their baselines
// would excuse every problem.
type overlayTrust struct {
	inOwnFile, inOthers bool // an overlay has been seen to change the problems there
	verified            bool // a copy has been needed to find out
	broken              bool // one has been ignored, so every view is shown on a copy
}

func (c *Checker) doubtsOverlays(view workspace.View) bool {
	proven := c.trust.inOwnFile && c.trust.inOthers
	return c.server.Target().Language.FromSettings && len(view) > 0 && !proven && !c.trust.broken && !c.server.NeedsCopy(view)
}

// mayUseCopy reports whether a baseline may cost the start of a second server.
func (c *Checker) mayUseCopy(view workspace.View) bool {
	return c.server.NeedsCopy(view) || c.trust.broken && len(view) > 0 || c.trust.verified && c.doubtsOverlays(view)
}

// verifyOverlays repeats a baseline on a copy, if it has just the problems of the new text.
func (c *Checker) verifyOverlays(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest, old *Snapshot, now Files) (*Snapshot, error) {
	proof := func(path string) *bool {
		if _, overlaid := view[path]; overlaid {
			return &c.trust.inOwnFile
		}
		return &c.trust.inOthers
	}
	var same []string
	for _, path := range req.Files {
		switch {
		case len(now[path].Diagnostics) == 0 || !old.lookedAt(path):
		case slices.Equal(old.Files[path].Diagnostics, now[path].Diagnostics):
			same = append(same, path)
		default:
			*proof(path) = true
		}
	}
	same = slices.DeleteFunc(same, func(path string) bool { return *proof(path) })
	if len(same) == 0 {
		return old, nil
	}
	c.trust.verified = true
	onCopy, err := c.diagnoseOn(ctx, true, view, req)
	if err != nil {
		return nil, err
	}
	// A copy lacks what git ignores, so it may well have more problems. Fewer are the sign.
	for _, path := range same {
		if onCopy.lookedAt(path) && len(Subtract(Files{path: old.Files[path]}, onCopy.Files)) > 0 {
			c.trust.broken = true
			return onCopy, nil
		}
	}
	return old, nil
}
