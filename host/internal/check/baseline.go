package check

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// baselineOf returns a verdict on the files that have some problems now, with some old texts put back.
func (k *comparison) baselineOf(ctx context.Context, before workspace.View, now match.Files) (*Verdict, error) {
	c, view := k.checker, k.viewOf(before)
	wanted := k.depthsWanted(before, now)
	if len(wanted) == 0 {
		return &Verdict{}, nil
	}
	if known := c.disk.recall(c.server.Run(), view); known != nil && k.isEnough(known, before, wanted) {
		return known, nil
	}

	// The edited files first, for a driver that can't go deep on them all.
	var edited, others []string
	for _, path := range c.sourcesIn(view, sorted(wanted)) {
		if _, isEdited := before[path]; isEdited {
			edited = append(edited, path)
		} else {
			others = append(others, path)
		}
	}
	req := sdk.DiagnoseRequest{Purpose: sdk.ForBaseline, Files: slices.Concat(edited, others), Quick: k.isOfQuickVerdict()}
	old, _, err := c.ask(ctx, view, req)
	if err != nil || !c.doubtsOverlays(view) {
		return old, err
	}
	return c.verifyOverlays(ctx, view, req, old, now)
}

// depthsWanted returns the files that a baseline must have, each with the state that would show all its problems.
func (k *comparison) depthsWanted(before workspace.View, now match.Files) map[string]sdk.State {
	wanted := map[string]sdk.State{}
	for path, file := range now {
		wanted[path] = file.Level()
	}
	if k.hasEdited && len(before) > 1 {
		for path := range before { // their problems may have moved to another of them
			wanted[path] = max(wanted[path], sdk.Masked)
		}
	}
	for path := range wanted {
		if !before.Has(path, true) {
			delete(wanted, path)
		}
	}
	return wanted
}

// isEnough reports whether asking again would tell no more than a known verdict does.
func (k *comparison) isEnough(known *Verdict, before workspace.View, wanted map[string]sdk.State) bool {
	for path, content := range before {
		// Opening a file can make a server look at more than it did.
		if content != nil && !known.lookedAt(path) {
			return false
		}
	}
	for path, depth := range wanted {
		file := known.File(path)
		if file.Shallow && !k.isOfQuickVerdict() {
			return false
		}
		asDeepAsNow := known.lookedAt(path) && file.State >= k.lead.states[path]
		if file.State < depth && !asDeepAsNow {
			return false
		}
	}
	return true
}

// isOfQuickVerdict reports whether the candidates come from a verdict that left something for later.
func (k *comparison) isOfQuickVerdict() bool {
	return k.lead.stage == firstVerdict && k.lead.deferred.len() > 0
}
