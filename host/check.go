package host

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// A CheckRequest names the files of an edit that has been written.
type CheckRequest struct {
	Scope
	Changes []Change `json:"changes"`

	// Importers are those of [ChangedFiles]. The packages that they were written
	// against are gone, so all their errors are reported, as perhaps old.
	Importers []string `json:"importers,omitempty"`

	// Since, if set, is a git revision that supplies the old texts that are left
	// out. With no Changes, every changed and untracked file is then checked.
	Since string `json:"since,omitempty"`

	// Outside says that the session did not make the changes. It is told of their
	// problems once, and they never count as outstanding.
	Outside bool `json:"outside,omitempty"`

	// WaitAll lifts the default timeouts, but not those that the settings name.
	WaitAll bool `json:"waitAll,omitempty"`
}

// A Change is one file of an edit. If it is no longer on disk, it was deleted.
// With Since, it may be a folder, which stands for its changed and untracked files.
//
// With neither Before nor Created, the old text is that of the session's last
// read or check of the file, or else git's HEAD. Failing both, the report lists
// all problems and says that it could not compare.
type Change struct {
	Path    string
	Before  *string // the old text
	Created bool    // the file is new; in JSON, "before" is null
}

// MarshalJSON writes the protocol's form.
func (c Change) MarshalJSON() ([]byte, error) {
	wire := map[string]any{"path": c.Path}
	if c.Created {
		wire["before"] = nil
	} else if c.Before != nil {
		wire["before"] = *c.Before
	}
	return json.Marshal(wire)
}

// UnmarshalJSON reads the protocol's form.
func (c *Change) UnmarshalJSON(data []byte) error {
	var wire struct {
		Path   string          `json:"path"`
		Before json.RawMessage `json:"before"`
	}
	if err := json.Unmarshal(data, &wire); err != nil {
		return err
	}
	*c = Change{Path: wire.Path, Created: string(wire.Before) == "null"}
	if wire.Before == nil {
		return nil
	}
	if json.Unmarshal(wire.Before, &c.Before) != nil {
		return fault.New(fault.InvalidParams, "before must be a string, or null for a new file")
	}
	return nil
}

// Check reports the problems that an edit introduced, in whichever file they
// show. A server that fails is not an error, but an [Unchecked] report.
//
// It waits up to checkTimeout for the edited files and dependentsTimeout for the
// others, and returns before any deadline of the context. The work goes on, also
// if the call is cancelled: what it finds is in the session's next report, marked
// as Late. A check with Since has no next report, so it ends with its wait.
func (h *Host) Check(caller context.Context, req CheckRequest) (Report, error) {
	return in(context.WithoutCancel(caller), h, req.Scope, func(ctx context.Context, c call) (Report, error) {
		edits, texts, unusable, err := c.edits(ctx, req)
		if err != nil {
			return Report{}, err
		}
		if req.Since == "" {
			for path, content := range texts {
				c.session.Saw(path, content)
			}
		}
		if c.Config().Diagnostics == settings.Off {
			return c.report(&check.Outcome{Skips: []string{`checks are turned off by the setting diagnosticsOnSave: "off"`}}, nil, check.Wording{}), nil
		}
		// Only now may the caller cancel, since the old texts must not be lost.
		checking, cancel := context.WithCancel(caller)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		if req.Since != "" {
			return c.checkSince(checking, req, edits, unusable)
		}
		return c.checkLive(checking, req, edits)
	})
}

func (c call) checkSince(ctx context.Context, req CheckRequest, edits []check.Edit, unusable []check.Failure) (Report, error) {
	outcome, err := c.runOnce(ctx, check.Request{Mode: check.Past, Edits: edits}, c.limits(req.WaitAll))
	if err != nil {
		return Report{}, err
	}
	if len(edits) == 0 { // nothing differs from the commit
		off := c.Config().Off()
		outcome.Verdicts, outcome.Skips = off == "", []string{off}
	}
	outcome.Unchecked = append(outcome.Unchecked, unusable...)
	return c.report(outcome, check.Paths(edits), check.Wording{Adjective: "new ", Occasion: " since " + text.OneLine(req.Since, 60)}), nil
}

func (c call) checkLive(ctx context.Context, req CheckRequest, edits []check.Edit) (Report, error) {
	occasion := " after this edit"
	if req.Outside {
		occasion = " from changes made outside this conversation's edits"
		for i := range edits {
			edits[i].Outside = true
		}
	}
	debt := c.session.Owe(edits)
	debt.Quick = !req.WaitAll
	outcome, err := c.pursue(ctx, debt, c.limits(req.WaitAll), debt.Tell)
	if err != nil {
		return Report{}, err
	}
	fixed := debt.Fixed()
	if !outcome.Failed { // the report says why nothing can be done for earlier edits either
		c.addLate(ctx, outcome)
	}
	report := c.report(outcome, check.Paths(edits), check.Wording{Adjective: "new ", Occasion: occasion, Continues: true, Unsaid: c.session.Unsaid})
	report.Fixed, report.Remaining = fixed, c.session.Remaining()
	if fixed > 0 {
		report.Progress = fmt.Sprintf("[diagnostics: %s fixed, %d remaining]", text.Count(fixed, "error"), report.Remaining)
	}
	return report, nil
}

// Late reports what has been found for the session's earlier edits since its last
// report, as its next Check would. It is quick when there is nothing, so call it after any tool.
func (h *Host) Late(ctx context.Context, scope Scope) (Report, error) {
	return in(ctx, h, scope, func(ctx context.Context, c call) (Report, error) {
		outcome := &check.Outcome{Verdicts: true}
		c.addLate(ctx, outcome)
		report := c.report(outcome, nil, check.Wording{Adjective: "new ", Continues: true, Unsaid: c.session.Unsaid})
		report.Complete = report.Complete && len(c.session.Debts()) == 0
		report.Remaining = c.session.Remaining()
		return report, cancelled(ctx)
	})
}

// A DiagnosticsRequest names files to diagnose.
type DiagnosticsRequest struct {
	Scope
	Paths []string `json:"paths"` // a folder stands for the source files in and below it

	WaitAll bool `json:"waitAll,omitempty"` // as in [CheckRequest]
}

// Diagnostics reports all the problems that some files have now.
func (h *Host) Diagnostics(ctx context.Context, req DiagnosticsRequest) (Report, error) {
	return in(ctx, h, req.Scope, func(ctx context.Context, c call) (Report, error) {
		paths, err := c.sources(req.Paths)
		if err != nil {
			return Report{}, err
		}
		outcome, err := c.runOnce(ctx, listing(paths, nil), c.limits(req.WaitAll))
		if err != nil {
			return Report{}, err
		}
		if len(paths) == 0 {
			outcome.Skips = []string{c.Config().Uncovered("any file in " + text.List(req.Paths, 3))}
		}
		return c.report(outcome, nil, check.Wording{}), nil
	})
}

// Outstanding reports what the session's edits introduced and is still there.
// It first finishes every check that is owed, however long that takes, but
// returns what it has before any deadline of the context.
func (h *Host) Outstanding(ctx context.Context, scope Scope) (Report, error) {
	return in(ctx, h, scope, func(ctx context.Context, c call) (Report, error) {
		owed, err := c.finishDebts(ctx)
		if err != nil {
			return Report{}, err
		}
		paths := slices.DeleteFunc(c.session.Introduced(), func(path string) bool { return c.Regular(path) != nil })
		outcome, err := c.runOnce(ctx, listing(paths, c.session), queue.Limits{})
		if err != nil {
			return Report{}, err
		}
		outcome.Found = c.session.Own(outcome.Found)
		outcome.Add(owed)
		outcome.Verdicts = outcome.Verdicts || len(paths) == 0
		report := c.report(outcome, nil, check.Wording{Occasion: " left by this session's edits", Continues: true, Unsaid: c.session.Unsaid})
		report.Complete = report.Complete && len(owed.Hidden) == 0
		report.Remaining = report.Errors
		return report, nil
	})
}

// A ReadRequest names a file that the agent has read.
type ReadRequest struct {
	Scope
	Path string `json:"path"`
}

// Read notes a file's text as the default old text of the session's next edit
// to it. If the file's server is running, it opens the file there in the
// background. It never starts a server.
func (h *Host) Read(ctx context.Context, req ReadRequest) error {
	_, err := in(ctx, h, req.Scope, func(_ context.Context, c call) (none struct{}, err error) {
		path, content, err := c.source(req.Path)
		if err != nil || c.Credential(path) {
			return none, err
		}
		c.session.Saw(path, content)
		if language := c.Config().Catalog().Source(path, false); language != nil && content != nil {
			h.calls.Go(func() { h.queues.Warm(h.life, c.Project, language, path) })
		}
		return none, nil
	})
	return err
}
