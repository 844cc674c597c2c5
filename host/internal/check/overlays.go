package check

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// overlayTrust is what is known of how a server from the settings treats the
// text of open documents. A linter's wrapper reads the disk instead, and some
// type checkers do so for the files that import an open one. Their baselines
// would excuse every problem.
type overlayTrust struct {
	inOwnFile, inOthers bool // an overlay has been seen to change the problems there
	tested              bool // a copy has been needed to find out
	ignored             bool // one has been ignored, so every view is shown on a copy
}

func (c *Checker) doubtsOverlays(view workspace.View) bool {
	isSettled := c.overlays.ignored || c.overlays.inOwnFile && c.overlays.inOthers
	return c.server.Target().Language.FromSettings && len(view) > 0 && !isSettled && !c.server.NeedsCopy(view)
}

// mayUseCopy reports whether a verdict on a view may cost the start of a second server.
func (c *Checker) mayUseCopy(view workspace.View) bool {
	if len(view) == 0 {
		return false
	}
	return c.server.NeedsCopy(view) || c.overlays.ignored || c.overlays.tested && c.doubtsOverlays(view)
}

// verifyOverlays repeats a baseline on a copy, if it has just the problems of the new text.
func (c *Checker) verifyOverlays(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest, old *Verdict, now match.Files) (*Verdict, error) {
	proof := func(path string) *bool {
		if _, overlaid := view[path]; overlaid {
			return &c.overlays.inOwnFile
		}
		return &c.overlays.inOthers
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
	c.overlays.tested = true
	onCopy, _, err := c.askBy(ctx, c.server.DiagnoseCopy, view, req)
	if err != nil {
		return nil, err
	}
	// A copy lacks what git ignores, so it may well have more problems. Fewer are the sign.
	for _, path := range same {
		if onCopy.lookedAt(path) && len(match.Subtract(match.Files{path: old.Files[path].Known}, onCopy.Problems())) > 0 {
			c.overlays.ignored = true
			return onCopy, nil
		}
	}
	return old, nil
}
