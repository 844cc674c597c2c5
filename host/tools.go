package host

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A Tool is one that an agent can call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	ReadOnly    bool            `json:"readOnly"` // it needs no approval, and may run in parallel with others
}

// Tools lists the tools, or none unless the project uses a language whose
// server is installed and allowed. It starts no server.
func (h *Host) Tools(ctx context.Context, scope Scope) ([]Tool, error) {
	return in(ctx, h, scope, func(ctx context.Context, c call) ([]Tool, error) {
		if !navigate.Offered(ctx, c.Project) {
			return []Tool{}, ctx.Err()
		}
		return convert(navigate.Tools, func(t navigate.Tool) Tool {
			return Tool{t.Name, t.Description, t.Schema(), !t.Plans}
		}), nil
	})
}

// A ToolRequest is an agent's call of a [Tool].
type ToolRequest struct {
	Scope
	Name      string          `json:"name"`
	Arguments json.RawMessage `json:"arguments"`

	// Rows asks for text that a script can read: each place on a line that begins path:line:column.
	Rows bool `json:"rows,omitempty"`
}

// A ToolResult is a tool's answer.
type ToolResult struct {
	Text      string     `json:"text"`     // for the agent
	IsError   bool       `json:"isError"`  // Text says what to try next
	Complete  bool       `json:"complete"` // if not, Text says why; it is not about truncation
	Locations []Location `json:"locations"`
	Notices   []string   `json:"notices"`
	Plan      *Plan      `json:"plan,omitempty"` // from lsp_rename, lsp_move and lsp_fix

	// Kind is set with IsError. It is an [Error]'s kind, or "unavailable" if no server could answer.
	Kind string `json:"kind,omitempty"`
}

// A Location is a place in the project.
type Location struct {
	Path   string `json:"path"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// A Plan is a rename, a move or a fix that has not been written. Either pass its ID to
// [Host.Apply], or apply its Patch with an approval and undo of your own.
type Plan struct {
	ID    string     `json:"id"`
	Patch string     `json:"patch"` // one apply_patch envelope
	Diff  string     `json:"diff"`  // a unified diff that `git apply` takes
	Files []PlanFile `json:"files"`

	// Check has the errors that the plan would introduce, at their places in
	// the new text. Show its Text beside the diff.
	Check Report `json:"check"`
}

// A PlanFile is a file of a [Plan], and what the applyPatch rules say of it.
type PlanFile struct {
	Path     string `json:"path"`
	Decision string `json:"decision"` // "allow" or "ask"
}

// CallTool runs a tool, and never writes to the project. A bad argument, a
// refusal or a server's failure is a result with IsError set, not an error.
func (h *Host) CallTool(ctx context.Context, req ToolRequest) (ToolResult, error) {
	args, invalid := navigate.Parse(req.Name, req.Arguments)
	args.Rows = req.Rows
	scope, other := h.narrow(req.Scope, args.Path)
	return in(ctx, h, scope, func(ctx context.Context, c call) (ToolResult, error) {
		result, err := ToolResult{Locations: []Location{}, Notices: []string{}}, invalid
		if err == nil && args.Tool.Plans {
			err = c.plan(ctx, args, &result)
		} else if err == nil {
			err = c.query(ctx, args, &result)
		}
		if err != nil {
			result.IsError, result.Text = true, text.Cut(text.Printable(err.Error()), 8000)
			result.Kind = string(fault.KindOf(err))
			if fault.KindOf(err) == fault.Internal {
				result.Kind = string(fault.Refused)
			}
		}
		if other != "" {
			result.makeAbsolute(other)
		}
		return result, ctx.Err()
	})
}

func (c call) query(ctx context.Context, args navigate.Arguments, result *ToolResult) error {
	answer, err := c.host.navigator.Query(ctx, c.Project, args)
	if err != nil {
		return err
	}
	result.Text, result.Complete = answer.Text, len(answer.Incomplete) == 0 && !answer.Doubtful
	result.Locations = convert(answer.Locations, func(l navigate.Location) Location { return Location(l) })
	for _, reason := range slices.Compact(answer.Incomplete) {
		result.Text += "\n[may be incomplete: " + reason + "]"
	}
	c.notify(result, answer.Notices)
	return nil
}

func (c call) notify(result *ToolResult, notices []string) {
	for _, notice := range notices {
		result.Notices = append(result.Notices, notice)
		if c.IsNew(notice) {
			result.Text += "\n[" + notice + "]"
		}
	}
}

func (c call) plan(ctx context.Context, args navigate.Arguments, result *ToolResult) error {
	draft, err := c.host.navigator.Plan(ctx, c.Project, args)
	if err != nil {
		return err
	}
	rules := c.Config().ApplyPatch
	stored, err := patch.Propose(c.Root, rules, draft.Title, draft.OldName, draft.Files)
	if err != nil {
		return err
	}
	plan := &Plan{ID: stored.ID, Patch: patch.Envelope(stored.Files), Diff: patch.Diff(stored.Files)}
	paths := patch.Paths(stored.Files)
	plan.Files = convert(paths, func(path string) PlanFile {
		if len(draft.Incomplete) > 0 {
			return PlanFile{path, patch.Ask}
		}
		return PlanFile{path, patch.Decide(rules, path)}
	})
	findings := &report.Findings{Result: *draft.Check, Backlog: draft.Backlog}
	for _, reason := range draft.Incomplete {
		findings.Remarks = append(findings.Remarks, "this "+draft.Noun+" may be incomplete: "+reason)
	}
	plan.Check, _ = publish(report.Write(c.Index, findings, report.IfApplied(draft.Noun), c.IsNew), nil)

	result.Plan, result.Complete = plan, len(draft.Incomplete) == 0
	summary := fmt.Sprintf("%s: %s in %s (%s).", draft.Title, text.Count(draft.Edits, "edit"), text.Count(len(stored.Files), "file"),
		text.List(convert(stored.Files, patch.File.Destination), 20))
	result.Text = text.Printable(summary) + verdictOn(plan.Check, draft.Doubtful) + draft.Details
	plan.Check.Complete = plan.Check.Complete && result.Complete && !draft.Doubtful
	c.notify(result, draft.Notices)
	return nil
}

func verdictOn(proof Report, doubtful bool) string {
	switch {
	case proof.Text != "":
		return "\n" + proof.Text
	case !proof.Complete:
		return " Not all that it may affect could be checked."
	case doubtful:
		return " The server finds no new errors, but the plan leaves the possible uses below as they are."
	}
	return " The new text has no new errors."
}

// A PatchRequest names a [Plan], made by this process or an earlier one.
type PatchRequest struct {
	Scope
	ID string `json:"id"`
}

// A PatchResult lists what was written.
type PatchResult struct {
	ID    string   `json:"id"`
	Files []string `json:"files"`
}

// Apply writes all the files of a plan, or none. Calling it is the approval. It
// refuses if a file has changed since the plan, if the rules now deny one, or
// if code that was written since mentions what the plan renames or moves.
func (h *Host) Apply(ctx context.Context, req PatchRequest) (PatchResult, error) {
	return h.write(ctx, req, func(ctx context.Context, root workspace.Root, rules settings.Rules, id string) (*patch.Plan, error) {
		if err := h.refuseIfOutgrown(root, id); err != nil {
			return nil, err
		}
		return patch.Apply(ctx, root, rules, id)
	})
}

func (h *Host) refuseIfOutgrown(root workspace.Root, id string) error {
	plan, err := patch.Load(root, id)
	if err != nil || plan.OldName == nil {
		return err
	}
	project, err := h.pool.Open(root)
	if err != nil {
		return err
	}
	defer project.Release()
	return navigate.RefuseIfOutgrown(project, plan)
}

// Revert undoes all of an applied plan, or none of it. It refuses if a file has changed
// since, or the rules now deny one. An empty ID means the project's last applied plan.
func (h *Host) Revert(ctx context.Context, req PatchRequest) (PatchResult, error) {
	return h.write(ctx, req, patch.Revert)
}

func (h *Host) write(ctx context.Context, req PatchRequest,
	do func(context.Context, workspace.Root, settings.Rules, string) (*patch.Plan, error),
) (result PatchResult, err error) {
	err = h.guard(ctx, func(ctx context.Context) error {
		if h.readOnly {
			return fault.New(fault.Refused, "this host never writes to a project; run `houston-lsp apply` or `houston-lsp revert`")
		}
		roots, err := h.rootsOf(req.Scope)
		if err != nil {
			return err
		}
		holding := max(0, slices.IndexFunc(roots, func(root workspace.Root) bool {
			_, err := patch.Load(root, req.ID)
			return err == nil
		}))
		plan, err := do(ctx, roots[holding], h.pool.Config().ApplyPatch, req.ID)
		if err != nil {
			return err
		}
		result = PatchResult{plan.ID, patch.Paths(plan.Files)}
		if holding > 0 {
			result.Files = convert(result.Files, roots[holding].Abs)
		}
		return nil
	})
	return result, err
}
