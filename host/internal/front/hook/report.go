package hook

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func (h *handler) scope(root workspace.Root) host.Scope {
	return host.Scope{Root: string(root), Session: "hook " + h.event.Session}
}

// timeLeft makes the host report what it has, before the agent gives up on the hook.
func timeLeft(ctx context.Context) rpc.Timeout {
	deadline, _ := ctx.Deadline()
	return rpc.Within(max(time.Until(deadline)-2*time.Second, time.Second))
}

// check runs some checks, and returns what they have to say.
func (h *handler) check(ctx context.Context, requests []host.CheckRequest) (said []string) {
	for _, request := range requests {
		if isEmpty(request) {
			continue
		}
		root := workspace.Root(request.Root)
		if roots := h.checkedRoots(); !slices.Contains(roots, root) {
			_ = userdir.Keep(h.rootsFile(), append(roots, root))
		}
		apart := host.CheckRequest{Scope: request.Scope, Outside: request.Outside}
		request.Changes, apart.Changes = h.usable(root, request.Changes)
		for _, part := range []host.CheckRequest{apart, request} {
			if !isEmpty(part) {
				said = append(said, h.ask(ctx, root, rpc.Check, rpc.CheckParams{CheckRequest: part, Timeout: timeLeft(ctx)})...)
			}
		}
	}
	return said
}

func isEmpty(r host.CheckRequest) bool { return len(r.Changes)+len(r.Importers) == 0 }

// usable sets apart the sources that would fail a whole check, and drops a flood of data.
func (h *handler) usable(root workspace.Root, changes []host.Change) (usable, apart []host.Change) {
	data := 0
	for _, c := range changes {
		if !h.client.Catalog().Covers(root.Rel(c.Path)) {
			data++
			if data <= mostData && (c.Before != nil || workspace.Stamp(c.Path) != "") {
				usable = append(usable, c)
			}
		} else if content, err := root.Read(c.Path); err != nil && !workspace.Absent(err) || text.Binary(content) {
			apart = append(apart, c)
		} else {
			usable = append(usable, c)
		}
	}
	return usable, apart
}

func (h *handler) ask(ctx context.Context, root workspace.Root, method string, params any) []string {
	var report host.Report
	if err := h.client.Call(ctx, method, params, &report); err != nil {
		return []string{notChecked(err)}
	}
	return h.inTree(root, report.Text, report.Progress)
}

// inTree drops empty lines, and names a project that is not the one around the agent.
func (h *handler) inTree(root workspace.Root, lines ...string) []string {
	lines = slices.DeleteFunc(lines, func(line string) bool { return line == "" })
	if len(lines) > 0 && root != h.client.Root {
		return slices.Insert(lines, 0, "In "+text.Printable(string(root))+":")
	}
	return lines
}

// late returns what has been found for earlier edits, in the projects that had no check just now.
func (h *handler) late(ctx context.Context, checked []host.CheckRequest) (said []string) {
	for _, root := range h.checkedRoots() {
		if !slices.ContainsFunc(checked, func(r host.CheckRequest) bool { return r.Root == string(root) && !isEmpty(r) }) {
			said = append(said, h.ask(ctx, root, rpc.Late, rpc.OutstandingParams{Scope: h.scope(root), Timeout: timeLeft(ctx)})...)
		}
	}
	return said
}

// stop finishes the queue. Errors that the conversation has left go to the model, each once; all else is for the person.
func (h *handler) stop(ctx context.Context) (answer, error) {
	if workspace.Stamp(h.dir) == "" {
		return answer{}, nil
	}
	a, err := h.after(ctx)
	var left, errors []string
	for _, root := range h.checkedRoots() {
		var report host.Report
		if err := h.client.Call(ctx, rpc.Outstanding, rpc.OutstandingParams{Scope: h.scope(root), Timeout: timeLeft(ctx)}, &report); err != nil {
			left = append(left, notChecked(err))
		} else if report.Errors > 0 || len(report.Unchecked)+report.Unreached > 0 {
			left = append(left, h.inTree(root, report.Text)...)
		}
		for _, p := range report.Problems {
			if p.Severity == "error" {
				errors = append(errors, userdir.Key(fmt.Sprint(root, p.Path, p.Code, p.Message)))
			}
		}
	}
	a.lines = append(left, a.lines...)
	if len(errors) == 0 || h.event.Repeated || h.client.Settings().OnStop == settings.Notify {
		return a, err
	}
	// Unless that is stored, the model could be sent back for ever.
	isNews := false
	err = h.update(ctx, func(c *conversation) {
		isNews = slices.ContainsFunc(errors, func(key string) bool { return !slices.Contains(c.Held, key) })
		c.Held = errors
	})
	a.sendBack = isNews && err == nil
	return a, err
}
