package check

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// lookBehindMasks deals with a baseline that could not show a problem, as when
// the edit repairs a syntax error. It compares with the text from before the
// mask, undoing the conversation's own edits first and then everyone's.
func (t *trial) lookBehindMasks(ctx context.Context) {
	p := t.pass
	depth := map[string]sdk.State{} // of the best baseline of each file
	for path := range t.found {
		depth[path] = t.old.State(path)
		if !t.before.Has(path, true) {
			depth[path] = sdk.Final
		}
	}
	own := func(m *member) bool {
		return slices.ContainsFunc(p.members, func(mine *member) bool { return mine.Conversation == m.Conversation })
	}
	var tried workspace.View
	for _, keep := range []func(*member) bool{own, func(*member) bool { return true }} {
		unproven := t.found.filter(func(path string, d sdk.Diagnostic) bool { return depth[path] < Level(d) })
		earlier := workspace.View{}
		for _, path := range sorted(unproven) {
			maps.Copy(earlier, p.checker.beforeMask(p, path, unproven[path].level(), keep))
		}
		if len(earlier) > 0 && !maps.Equal(earlier, tried) {
			t.compareEarlier(ctx, earlier, unproven, depth)
		}
		tried = earlier
	}
	t.found = t.found.filter(func(path string, d sdk.Diagnostic) bool {
		uncovered := depth[path] < Level(d) && depth[path] < t.suspects[path].state
		return !uncovered || t.keepUncovered(path, d)
	})
	slices.Sort(t.doubtful)
}

func (t *trial) compareEarlier(ctx context.Context, earlier workspace.View, unproven Files, depth map[string]sdk.State) {
	before := maps.Clone(t.before)
	maps.Copy(before, earlier)
	older, err := t.pass.baseline(ctx, before, unproven)
	if err != nil {
		return
	}
	// Where the nearer baseline could see, it has the last word.
	t.found = t.subtract(older.Files.filter(func(path string, d sdk.Diagnostic) bool { return depth[path] < Level(d) }))
	for path := range unproven {
		depth[path] = max(depth[path], older.State(path))
		if !before.Has(path, true) {
			depth[path] = sdk.Final
		}
	}
}

// keepUncovered decides about a problem that the edit has uncovered, and that no baseline could have shown.
func (t *trial) keepUncovered(path string, d sdk.Diagnostic) bool {
	switch {
	case t.pass.mode == Unmask:
		return false // the edit that lifted the mask has reported it
	case d.Severity == sdk.Warning:
		before := t.before[path]
		return before != nil && text.Compare(*before, t.found[path].Text).NewHunk(d.Start.Line) > 0
	}
	t.doubtful = appendNew(t.doubtful, path)
	return true
}

// noteHidden keeps silence from meaning clean, where a problem that may be older than the edit masks a file.
func (p *Pass) noteHidden(t *trial) {
	byReason := map[string][]string{}
	for _, path := range sorted(t.suspects) {
		s := t.suspects[path]
		ownMask := t.old.State(path) > sdk.Masked || !t.before.Has(path, true) && s.Errors() > 0
		if s.state == sdk.Masked && !ownMask {
			byReason[s.reason] = append(byReason[s.reason], path)
		}
	}
	for _, reason := range sorted(byReason) {
		p.tell(func(o *Outcome) {
			o.Hidden = append(o.Hidden, byReason[reason]...)
			if p.found.Errors() == 0 {
				o.Notices = appendNew(o.Notices, p.hiddenNotice(byReason[reason], reason))
			}
		})
	}
}

func (p *Pass) hiddenNotice(paths []string, reason string) string {
	slices.SortStableFunc(paths, func(a, b string) int { return rank(p.texts, a) - rank(p.texts, b) })
	return fmt.Sprintf("errors in %s may be hidden by an older problem%s", names(p.checker.index.Root, paths), aside(reason))
}
