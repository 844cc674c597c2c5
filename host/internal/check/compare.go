package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const attempts = 5

// A comparison is one server's share of a check.
type comparison struct {
	*pool.Lease
	*history
	mode   mode
	edits  []Edit
	after  workspace.View      // nil for the disk
	reword func(string) string // set with after

	texts    Files           // the edited files after the edit
	required map[string]bool // those of them that must get a verdict
	before   workspace.View  // those of them that differ, before it
	blind    []string        // those whose old text is unknown
}

func (c *comparison) run(ctx context.Context) (*Outcome, error) {
	c.history = historyOf(c.Lease)
	c.serial++
	for range attempts {
		if err := c.Refresh(); err != nil {
			return nil, err
		}
		c.absorb()
		outcome, commit, err := c.attempt(ctx)
		if refreshErr := c.Refresh(); ctx.Err() != nil && err != nil || refreshErr != nil {
			return nil, errors.Join(err, refreshErr)
		}
		if c.feed.Pending() {
			continue // the verdict may be about a mixture of texts
		}
		if err == nil {
			commit()
		}
		return outcome, err
	}
	return nil, errors.New("files kept changing during the check; try again when they rest")
}

func (c *comparison) attempt(ctx context.Context) (outcome *Outcome, commit func(), err error) {
	req := c.request()
	now, err := diagnose(ctx, c.Lease, c.after, req)
	if err != nil {
		return nil, nil, err
	}
	if c.after != nil {
		now.dropWarnings() // they would cost a plan a baseline of every file that it touches
	}
	outcome = c.describe(now)
	var old *snapshot
	switch {
	case c.mode == listAll:
		for _, edit := range c.edits {
			if file, ok := now.files[edit.Path]; ok {
				outcome.Found[edit.Path] = file
			}
		}
	case len(now.files) == 0:
	case len(c.blind) > 0:
		outcome.Found = now.files
		outcome.Caveats = append(outcome.Caveats, fmt.Sprintf(
			"could not compare with the old text of %s, so all problems are listed and some may be old", text.List(c.blind, 3)))
	case len(c.before) > 0:
		old = c.findNew(ctx, now, outcome)
	}
	c.noteMasks(now, outcome)
	return outcome, func() {
		if old != nil {
			c.remember(old)
		}
		if c.after == nil {
			c.remember(now)
			c.last, c.lastRun = now, c.Run()
			clear(c.since)
		}
		if c.mode == liveEdit && len(c.before) > 0 {
			c.checked(c.before, outcome.Found)
		}
	}, nil
}

func (c *comparison) request() sdk.DiagnoseRequest {
	c.texts, c.required, c.before, c.blind = Files{}, map[string]bool{}, workspace.View{}, nil
	req := sdk.DiagnoseRequest{DependentsTimeout: c.Config().DependentsTimeout}
	for _, edit := range c.edits {
		content, exists := read(c.Lease, c.after, edit.Path)
		c.texts[edit.Path] = Known{Text: content}
		if exists && c.Target.Language.IsSource(edit.Path) {
			req.Files, c.required[edit.Path] = append(req.Files, edit.Path), true
		}
		unchanged := exists == (edit.Before != nil) && (!exists || content == *edit.Before)
		switch {
		case c.mode == listAll && c.Target.Language.IsSource(edit.Path):
			continue
		case edit.Unknown:
			c.blind = append(c.blind, c.Rel(edit.Path))
		case !unchanged:
			c.before[edit.Path] = edit.Before
		}
		e := sdk.Edit{Path: edit.Path, Created: edit.Before == nil, Deleted: !exists}
		if edit.Before != nil {
			e.Before = []byte(*edit.Before)
		}
		req.Edits = append(req.Edits, e)
	}
	return req
}

// describe says what a verdict leaves open.
func (c *comparison) describe(now *snapshot) *Outcome {
	o := newOutcome()
	o.Notices = c.Notices()
	unchecked := map[string][]string{}
	for _, edit := range c.edits {
		path, reason := edit.Path, now.reasons[edit.Path]
		_, listed := now.states[path]
		switch state := now.state(path); {
		case !listed && !c.required[path]:
		case state == sdk.Unreached && reason == "":
			reason = c.Target.Server.Name + " gave no verdict on it; try again"
			fallthrough
		case state == sdk.Unreached:
			unchecked[reason] = append(unchecked[reason], path)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unchecked)) {
		o.Unchecked = append(o.Unchecked, Failure{unchecked[reason], reason})
	}
	for path, state := range now.states {
		if _, edited := c.texts[path]; state == sdk.Unreached && !edited && c.mode != listAll {
			o.Unreached[path] = now.reasons[path]
		}
		if _, edited := c.texts[path]; state == sdk.Masked && (edited || c.mode != listAll) {
			if o.Masked = true; hasError(now.files[path]) {
				o.Garbled = append(o.Garbled, path)
			}
		}
	}
	o.Verdicts = len(o.Unchecked) == 0
	return o
}

// noteMasks keeps silence from meaning clean where a problem that is not in the report may hide errors.
func (c *comparison) noteMasks(now *snapshot, o *Outcome) {
	if slices.ContainsFunc(slices.Collect(maps.Values(o.Found)), hasError) {
		return
	}
	for _, edit := range c.edits {
		if _, listed := now.states[edit.Path]; (listed || c.required[edit.Path]) && now.state(edit.Path) == sdk.Masked {
			o.Notices = append(o.Notices, fmt.Sprintf("errors in %s may be hidden by an older problem%s", c.Rel(edit.Path), aside(now.reasons[edit.Path])))
		}
	}
}

func hasError(file Known) bool {
	return slices.ContainsFunc(file.Diagnostics, func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error })
}

func aside(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

// findNew fills in the problems that the baseline does not account for. It returns the baseline, if it took one.
func (c *comparison) findNew(ctx context.Context, now *snapshot, o *Outcome) *snapshot {
	before, sets := c.before, []Files(nil)
	if c.mode == liveEdit {
		before, sets = c.overlapping(before)
	}
	view := before
	if c.after != nil {
		view = nil
	}
	old, err := c.baseline(ctx, now, before, view)
	if err != nil {
		old = &snapshot{}
	}

	errorsThen, warningsThen, doubtful := Files{}, Files{}, []string(nil)
	for path, file := range now.files {
		if content, edited := before[path]; edited && content == nil {
			continue
		}
		for _, fallback := range []struct {
			*record
			into Files
		}{{&c.errors, errorsThen}, {&c.warnings, warningsThen}} {
			state := old.state(path)
			if state >= fallback.level || needs(file.Diagnostics) < fallback.level {
				continue
			}
			if known := fallback.get(path); known != nil {
				fallback.into[path] = *known
			} else if state < now.state(path) {
				doubtful = append(doubtful, path)
			}
		}
	}
	if c.reword != nil {
		sets = append(sets, old.files.reworded(c.reword))
	}
	all := maps.Clone(c.texts)
	maps.Copy(all, now.files)
	o.Found = Subtract(all, append(sets, old.files, errorsThen, warningsThen)...)

	doubtful = slices.DeleteFunc(doubtful, func(path string) bool {
		found, ok := o.Found[path]
		return !ok || old.state(path) >= needs(found.Diagnostics)
	})
	if len(doubtful) > 0 {
		cause := "an earlier problem hid them"
		if err != nil {
			cause = "the old text got no verdict" + aside(baselineFailure(ctx, err))
		}
		slices.Sort(doubtful)
		o.Caveats = append(o.Caveats, fmt.Sprintf("the problems in %s may be old: %s", names(c.Root, slices.Compact(doubtful)), cause))
	}
	if old == c.last {
		return nil
	}
	return old
}

func baselineFailure(ctx context.Context, err error) string {
	if ctx.Err() != nil {
		return "out of time"
	}
	return err.Error()
}

// baseline returns a verdict on the files that have problems, as they were before.
func (c *comparison) baseline(ctx context.Context, now *snapshot, before, view workspace.View) (*snapshot, error) {
	wanted := map[string]sdk.State{}
	for path, file := range now.files {
		wanted[path] = needs(file.Diagnostics)
	}
	for path, state := range now.states {
		// What this edit hides will come back, and must not look new then.
		if c.after == nil && state != sdk.Unreached && state < sdk.Final && c.warnings.get(path) == nil && !c.probed[path] {
			wanted[path] = sdk.Final
		}
	}
	if len(before) > 1 {
		for path := range before { // their problems may have moved to another of them
			wanted[path] = max(wanted[path], sdk.Masked)
		}
	}
	maps.DeleteFunc(wanted, func(path string, _ sdk.State) bool { return !before.Has(path, true) })
	if len(wanted) == 0 {
		return &snapshot{}, nil
	}

	reusable := c.lastWas(c.Lease, view)
	for path := range before {
		// Opening a file can make a server look at more than it did.
		reusable = reusable && (before[path] == nil || c.last.lookedAt(path))
	}
	var req sdk.DiagnoseRequest
	for _, path := range slices.Sorted(maps.Keys(wanted)) {
		// Asking again for a state that a baseline has already failed to reach is no use.
		reusable = reusable && (c.last.state(path) >= wanted[path] ||
			c.probed[path] && c.last.lookedAt(path) && c.last.state(path) >= now.state(path))
		if c.Target.Language.IsSource(path) {
			req.Files = append(req.Files, path)
		}
	}
	if reusable {
		return c.last, nil
	}
	// The edited files first, for a driver that can't go deep on them all.
	slices.SortStableFunc(req.Files, func(a, b string) int { return rank(before, a) - rank(before, b) })
	old, err := diagnose(ctx, c.Lease, view, req)
	if err == nil && c.readsDisk(ctx, view, old, now) {
		c.ShowCopies()
		old, err = diagnose(ctx, c.Lease, view, req)
	}
	for path := range wanted {
		c.probed[path] = c.probed[path] || err == nil
	}
	return old, err
}

// readsDisk finds out whether a server from the settings ignores the text of open
// documents, as wrappers of linters do. Its baselines would then excuse every problem.
// The sign is a file whose old text has the very problems of the new, and the proof that an empty text has them too.
func (c *comparison) readsDisk(ctx context.Context, view workspace.View, old, now *snapshot) bool {
	if !c.Target.Language.FromSettings || c.vetted == c.Run() {
		return false
	}
	for _, path := range slices.Sorted(maps.Keys(view)) {
		if problems := now.files[path].Diagnostics; len(problems) > 0 && slices.Equal(old.files[path].Diagnostics, problems) {
			blank, err := diagnose(ctx, c.Lease, workspace.View{path: new("")}, sdk.DiagnoseRequest{Files: []string{path}})
			c.vetted = c.Run()
			return err != nil || slices.Equal(blank.files[path].Diagnostics, problems)
		}
	}
	return false
}

func rank(edited workspace.View, path string) int {
	if _, ok := edited[path]; ok {
		return 0
	}
	return 1
}
