// Package hook answers the hooks of coding agents: it takes the old text before
// a tool call, and reports after it. It never blocks or fails the call.
package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Timeout is how long an agent should allow a hook.
const Timeout = 90 * time.Second

const (
	maxOutput = 8000 // characters; agents cut what is longer
	keptFor   = 7 * 24 * time.Hour
)

// Run answers one event. Given no root, it takes the project around the agent's
// folder. An error is for the log: the agent has already been told what it needs to know.
func Run(ctx context.Context, in io.Reader, out io.Writer, root string, open func(root string) (*daemon.Client, error)) error {
	e, err := readEvent(in)
	if err != nil {
		return err
	}
	e.Dir, _ = filepath.Abs(e.Dir)
	at := moments[e.Name]
	if at == other || at != stopping && !e.isShell() && len(e.paths()) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout-5*time.Second)
	defer cancel()

	var said []string
	client, err := open(cmp.Or(root, projectOf(e.Dir)))
	if err == nil {
		defer client.Close()
		h := &handler{event: e, Client: client, ownRoot: root == "", dir: filepath.Join(userdir.State(), "hooks", userdir.Key(e.Session))}
		switch {
		case client.Settings().Diagnostics == settings.Off, client.Settings().Off() != "" && client.Settings().Diagnostics != settings.ServerOrChecker:
		case at == beforeTool:
			return h.before(ctx)
		case at == afterTool:
			said = h.after(ctx)
		default:
			said = h.stop(ctx)
		}
	} else if at != beforeTool && !e.isShell() {
		said = []string{notChecked(err)}
	}
	if len(said) == 0 {
		return err
	}
	message := text.Cut(strings.Join(said, "\n"), maxOutput)
	if at == stopping {
		return json.NewEncoder(out).Encode(map[string]string{"systemMessage": "houston-lsp: " + message})
	}
	return json.NewEncoder(out).Encode(map[string]any{"hookSpecificOutput": map[string]string{"hookEventName": e.Name, "additionalContext": message}})
}

func projectOf(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if tree := workspace.Enclosing(dir); tree != "" {
		return tree
	}
	// Claude Code's folder follows the shell's, but these stay.
	for _, variable := range []string{"CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR"} {
		if project, err := filepath.EvalSymlinks(os.Getenv(variable)); err == nil && filepath.IsAbs(project) && workspace.Within(project, dir) {
			return project
		}
	}
	return dir
}

func notChecked(err error) string {
	return "[diagnostics: not checked: " + text.OneLine(err.Error(), 500) + "]"
}

type handler struct {
	*event
	*daemon.Client
	ownRoot bool   // the root was not given, so a file may lead to another
	dir     string // the session's files
}

func (h *handler) stash() string { return filepath.Join(h.dir, h.call()+".json") }

// named groups the files of an edit tool by project, since an agent may work in several work trees.
func (h *handler) named() map[workspace.Root][]string {
	byRoot := map[workspace.Root][]string{}
	for _, name := range h.paths() {
		root := h.Root
		path, err := root.Resolve(name)
		if tree := workspace.Enclosing(filepath.Dir(name)); err != nil && h.ownRoot && tree != "" {
			if root, err = workspace.NewRoot(tree); err == nil {
				path, err = root.Resolve(name)
			}
		}
		if err == nil && checkable(root, h.Catalog(), path) {
			byRoot[root] = append(byRoot[root], path)
		}
	}
	return byRoot
}

func (h *handler) before(ctx context.Context) error {
	var snapshots []*snapshot
	for root, paths := range h.named() {
		s := &snapshot{Root: root, Files: map[string]file{}}
		s.add(paths)
		snapshots = append(snapshots, s)
	}
	if h.isShell() {
		if s := wholeProject(ctx, h.Root, h.Catalog()); s != nil {
			snapshots = append(snapshots, s)
		}
	}
	if len(snapshots) == 0 {
		return nil
	}
	if workspace.Stamp(h.dir) == "" {
		userdir.Prune(filepath.Dir(h.dir), keptFor)
	}
	return userdir.Save(h.stash(), snapshots)
}

func (h *handler) after(ctx context.Context) (said []string) {
	requests := map[workspace.Root][]host.Change{}
	var snapshots []*snapshot
	if userdir.Load(h.stash(), &snapshots) == nil {
		_ = os.Remove(h.stash())
		for _, s := range snapshots {
			changes, unusable := s.changes(ctx, h.Catalog())
			requests[s.Root], said = changes, append(said, h.check(ctx, s.Root, unusable)...)
		}
	} else { // no before-hook ran, so the host finds an old text as best it can
		for root, paths := range h.named() {
			for _, path := range paths {
				requests[root] = append(requests[root], host.Change{Path: path})
			}
		}
	}
	for root, changes := range requests {
		said = append(said, h.check(ctx, root, changes)...)
	}
	return said
}

func (h *handler) check(ctx context.Context, root workspace.Root, changes []host.Change) (said []string) {
	if len(changes) == 0 {
		return nil
	}
	if roots := h.roots(); !slices.Contains(roots, root) {
		_ = userdir.Save(h.rootsFile(), append(roots, root))
	}
	params := rpc.CheckParams{CheckRequest: host.CheckRequest{Scope: h.scope(root), Changes: changes}, Timeout: timeLeft(ctx)}
	var report host.Report
	if err := h.Call(ctx, rpc.Check, params, &report); err != nil {
		return []string{notChecked(err)}
	}
	return slices.DeleteFunc([]string{report.Text, report.Progress}, func(line string) bool { return line == "" })
}

// timeLeft makes the host report what it has, before the agent gives up on the hook.
func timeLeft(ctx context.Context) rpc.Timeout {
	deadline, _ := ctx.Deadline()
	return rpc.Within(max(time.Until(deadline)-2*time.Second, time.Second))
}

func (h *handler) scope(root workspace.Root) host.Scope {
	return host.Scope{Root: string(root), Session: "hook " + h.Session}
}

func (h *handler) rootsFile() string { return filepath.Join(h.dir, "roots") }

// roots returns the projects in which the session has edited.
func (h *handler) roots() (roots []workspace.Root) {
	_ = userdir.Load(h.rootsFile(), &roots)
	return roots
}

func (h *handler) stop(ctx context.Context) (said []string) {
	for _, root := range h.roots() {
		if workspace.Stamp(string(root)) == "" {
			continue
		}
		var report host.Report
		if err := h.Call(ctx, rpc.Outstanding, rpc.OutstandingParams{Scope: h.scope(root), Timeout: timeLeft(ctx)}, &report); err != nil {
			said = append(said, notChecked(err))
		} else if report.Errors > 0 || len(report.Unchecked)+report.Unreached > 0 {
			if root != h.Root {
				said = append(said, "In "+text.Printable(string(root))+":")
			}
			said = append(said, report.Text)
		}
	}
	return said
}
