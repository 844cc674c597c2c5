// Package hook answers the hooks of coding agents. Each hook looks at what has
// changed since the last, decides whose doing that is, and has it checked. It
// never blocks or fails a tool call.
package hook

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Timeout is how long an agent should allow a hook.
const Timeout = 90 * time.Second

// Options are the flags of the command.
type Options struct {
	Root  string // by default, the project around the agent's folder
	Batch bool   // a hook for the whole turn will follow
	Open  func(root string) (*daemon.Client, error)
}

// Run answers one event. An error is for the log: the agent has already been told what it needs to know.
func Run(ctx context.Context, in io.Reader, out io.Writer, options Options) error {
	e, err := readEvent(in)
	if err != nil {
		return err
	}
	at := moments[e.Name]
	aboutTool := at == beforeTool || at == afterTool
	if at == other || aboutTool && !e.writesAnywhere() && len(e.names()) == 0 && !ourTool.MatchString(e.Tool) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout-5*time.Second)
	defer cancel()

	var a answer
	client, err := options.Open(cmp.Or(options.Root, projectOf(e.Dir)))
	if err == nil {
		defer client.Close()
		a, err = respond(ctx, e, client, options)
	}
	if err != nil && at != beforeTool {
		a.lines = append(a.lines, notChecked(err))
	}
	return cmp.Or(a.write(out, e), err)
}

func projectOf(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if tree := workspace.Enclosing(dir); tree != "" {
		return tree
	}
	// Claude Code's folder follows the shell's, but these stay.
	for _, variable := range []string{"CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"} {
		if project, err := filepath.EvalSymlinks(os.Getenv(variable)); err == nil && filepath.IsAbs(project) && workspace.Within(project, dir) {
			return project
		}
	}
	return dir
}

type handler struct {
	Options
	event  *event
	client *daemon.Client
	dir    string // the conversation's files
	texts  textStore
	named  map[workspace.Root][]string // the files of an edit tool; an agent may work in several work trees
}

func respond(ctx context.Context, e *event, client *daemon.Client, options Options) (answer, error) {
	noteWhereabouts(client.Root)
	s := client.Settings()
	if s.Diagnostics == settings.Off || s.Off() != "" && !s.UsesCheckers() {
		return answer{}, nil
	}
	memory, err := userdir.Memory()
	if err != nil {
		return answer{}, err
	}
	h := &handler{Options: options, event: e, client: client, dir: filepath.Join(memory, "hooks", userdir.Key(e.Session))}
	h.texts = textStore(filepath.Join(h.dir, "texts"))
	h.named = h.namedFiles()

	switch moments[e.Name] {
	case beforeTool:
		return answer{}, h.before(ctx)
	case stopping:
		return h.stop(ctx)
	default:
		return h.after(ctx)
	}
}

func (h *handler) concerns(root workspace.Root, path string) bool {
	if !h.client.Catalog().Concerns(root.Rel(path)) || root.Credential(path) {
		return false
	}
	resolved, _ := root.Resolve(path)
	return resolved == path
}

func (h *handler) namedFiles() map[workspace.Root][]string {
	byRoot := map[workspace.Root][]string{}
	for _, name := range h.event.paths() {
		root := h.client.Root
		path, err := root.Resolve(name)
		if tree := workspace.Enclosing(filepath.Dir(name)); err != nil && h.Root == "" && tree != "" {
			root, _ = workspace.NewRoot(tree)
			path, err = root.Resolve(name)
		}
		if err == nil && h.concerns(root, path) {
			byRoot[root] = append(byRoot[root], path)
		}
	}
	return byRoot
}

func (h *handler) thisCall() call {
	e := h.event
	c := call{Began: time.Now(), Subagent: e.Subagent, Anywhere: e.writesAnywhere(), Command: e.argument("command")}
	for _, paths := range h.named {
		c.Paths = append(c.Paths, paths...)
	}
	if e.Tool == "replace" {
		c.Suffixes = e.names()
	}
	if !c.Anywhere {
		c.Command = ""
	}
	return c
}

// roots returns the projects to look at: those that this call may write to or, at the end of a turn, all.
func (h *handler) roots(c *conversation) []workspace.Root {
	roots := slices.Collect(maps.Keys(h.named))
	if h.event.writesAnywhere() {
		roots = append(roots, h.client.Root)
	}
	if moments[h.event.Name] >= afterTurn {
		roots = slices.AppendSeq(roots, maps.Keys(c.Trees))
	}
	slices.Sort(roots)
	return slices.DeleteFunc(slices.Compact(roots), func(root workspace.Root) bool { return workspace.Stamp(string(root)) == "" })
}

// survey looks at the projects, and returns the checks of what the conversation did not write.
func (h *handler) survey(ctx context.Context, c *conversation, each func(l *look, isNew bool)) (checks []host.CheckRequest) {
	c.VSCode = c.VSCode || h.event.isVSCode()
	for _, root := range h.roots(c) {
		isNew := c.Trees[root] == nil
		l, changes := h.lookAt(ctx, c, root, h.named[root])
		request := host.CheckRequest{Scope: h.scope(root), Outside: true}
		for _, one := range l.divide(ctx, c, changes) {
			if _, waiting := l.Unchecked[one.path]; !waiting {
				request.Changes = append(request.Changes, l.request(one.path, one.was))
			}
		}
		if c.hasOpenCommand() {
			l.Importers = append(l.Importers, l.newImporters...)
		} else {
			request.Importers = l.newImporters
		}
		checks = append(checks, request)
		if isNew && l.Partial {
			l.failure = fmt.Errorf("what commands change here, since the folder is in no git repository and has over %d files", mostWalked)
		}
		if l.failure != nil && h.event.writesAnywhere() {
			c.Untold = slices.Compact(append(c.Untold, notChecked(l.failure)))
		}
		each(l, isNew)
	}
	return checks
}

// before checks what has changed outside while that can still be told apart from the call's own work.
func (h *handler) before(ctx context.Context) error {
	if len(h.named) == 0 && !h.event.writesAnywhere() {
		return nil
	}
	var checks []host.CheckRequest
	err := h.update(ctx, func(c *conversation) {
		checks = h.survey(ctx, c, func(l *look, _ bool) {
			l.keep(h.named[l.root])
			for _, path := range h.named[l.root] {
				l.claim(path, nil)
			}
			if h.event.writesAnywhere() {
				l.noteShift(shift{Began: time.Now()})
			}
		})
		c.Calls[h.event.call()] = h.thisCall()
	})
	if said := h.check(ctx, checks); len(said) > 0 {
		return h.update(ctx, func(c *conversation) { c.Untold = append(c.Untold, said...) })
	}
	return err
}

// after ends a call or a turn, and reports.
func (h *handler) after(ctx context.Context) (a answer, err error) {
	e := h.event
	at := moments[e.Name]
	// Other agents read Claude Code's configuration too, and have no hook for a turn.
	deferred := h.Batch && at == afterTool && !e.isCursor() && (slices.Contains(claudeTools, e.Tool) || ourTool.MatchString(e.Tool))
	var outside, own []host.CheckRequest
	err = h.update(ctx, func(c *conversation) {
		this, announced := c.Calls[e.call()]
		if at == afterTool && !announced {
			this = h.thisCall()
			c.Calls[e.call()] = this
		}
		outside = h.survey(ctx, c, func(l *look, isNew bool) {
			l.endCall(this, isNew)
			if !deferred {
				own = append(own, l.takeUnchecked())
			}
		})
		maps.DeleteFunc(c.Calls, func(id string, open call) bool {
			return id == e.call() || at == stopping || at == afterTurn && open.Subagent == e.Subagent
		})
		if !deferred {
			a.lines, c.Untold = c.Untold, nil
		}
		a.vsCode = c.VSCode
	})
	a.lines = append(a.lines, h.check(ctx, slices.Concat(outside, own))...)
	if !deferred && at != stopping {
		a.lines = append(a.lines, h.late(ctx, own)...)
	}
	return a, err
}

func (l *look) endCall(this call, treeIsNew bool) {
	for _, path := range l.named[l.root] {
		if _, known := l.Files[path]; treeIsNew || !known { // no hook ran before it, so the host finds an old text as best it can
			l.keep([]string{path})
			l.Unchecked[path] = pending{version{Stamp: "unknown"}, this.Subagent}
		}
		l.claim(path, new(l.Files[path]))
	}
	if this.Anywhere {
		l.noteShift(shift{this.Began, time.Now()})
	}
}

// takeUnchecked returns the check of the changes that this hook's agent has made.
func (l *look) takeUnchecked() host.CheckRequest {
	request := host.CheckRequest{Scope: l.scope(l.root), Importers: l.Importers}
	l.Importers = nil
	for _, path := range slices.Sorted(maps.Keys(l.Unchecked)) {
		p := l.Unchecked[path]
		if p.Subagent != l.event.Subagent && moments[l.event.Name] != stopping {
			continue
		}
		delete(l.Unchecked, path)
		if !p.Was.same(l.Files[path]) {
			request.Changes = append(request.Changes, l.request(path, p.Was))
		}
	}
	return request
}
