package host

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/conversation"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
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

	// Explain asks for [Report.Explained].
	Explain bool `json:"explain,omitempty"`

	// ProjectChecks also waits for the project's own checks. Like one with Since, such a check has no later report.
	ProjectChecks bool `json:"projectChecks,omitempty"`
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
	paths := append(convert(req.Changes, func(c Change) string { return c.Path }), req.Importers...)
	return h.across(context.WithoutCancel(caller), req.Scope, paths, func(ctx context.Context, c call, isHere func(string) bool) (Report, error) {
		changes := convert(req.Changes, func(c Change) conversation.Change { return conversation.Change(c) })
		changes = slices.DeleteFunc(changes, func(c conversation.Change) bool { return !isHere(c.Path) })
		return publish(c.Check(ctx, caller, conversation.Request{
			Changes: changes, Importers: within(req.Importers, isHere), Since: req.Since, Outside: req.Outside, WaitAll: req.WaitAll, Explain: req.Explain,
			ProjectChecks: req.ProjectChecks,
		}))
	})
}

// Late reports what has been found for the session's earlier edits since its last
// report, as its next Check would. It is quick when there is nothing, so call it after any tool.
func (h *Host) Late(ctx context.Context, scope Scope) (Report, error) {
	return h.across(ctx, scope, nil, func(ctx context.Context, c call, _ func(string) bool) (Report, error) {
		return publish(c.Late(ctx))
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
	return h.across(ctx, req.Scope, req.Paths, func(ctx context.Context, c call, isHere func(string) bool) (Report, error) {
		return publish(c.List(ctx, within(req.Paths, isHere), req.WaitAll))
	})
}

// Outstanding reports what the session's edits introduced and is still there.
// It first finishes every check that is pending and runs the project's own, however long that takes, but
// returns what it has before any deadline of the context.
func (h *Host) Outstanding(ctx context.Context, scope Scope) (Report, error) {
	return h.across(ctx, scope, nil, func(ctx context.Context, c call, _ func(string) bool) (Report, error) {
		return publish(c.Outstanding(ctx))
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
	scope, _ := h.narrow(req.Scope, req.Path)
	_, err := in(ctx, h, scope, func(_ context.Context, c call) (none struct{}, err error) {
		return none, c.NoteRead(req.Path)
	})
	return err
}

// Warm starts a file's server in the background, so that the first edit need not wait for it.
func (h *Host) Warm(ctx context.Context, req ReadRequest) error {
	scope, _ := h.narrow(req.Scope, req.Path)
	_, err := in(ctx, h, scope, func(_ context.Context, c call) (none struct{}, err error) {
		return none, c.Warm(req.Path)
	})
	return err
}

// StopServers stops those of a root, and its project checks. What is pending is taken up by the next call.
func (h *Host) StopServers(ctx context.Context, scope Scope) error {
	return h.guard(ctx, func(context.Context) error {
		root, err := h.rootOf(scope)
		if err == nil {
			h.pool.Stop(root)
		}
		return err
	})
}

// Hook answers one event of a coding agent. It is how `houston-lsp hook` reaches
// a shared host, and its types may change. A program that embeds a host uses the calls above.
func (h *Host) Hook(ctx context.Context, event conversation.Event) (answer conversation.Answer, err error) {
	err = h.guard(ctx, func(ctx context.Context) error {
		answer, err = h.conversations.Hook(ctx, event)
		return err
	})
	return answer, err
}
