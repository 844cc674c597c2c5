// Package hook speaks the hooks of coding agents: it reads their events, has the
// host answer, and writes that in each agent's form. It never blocks or fails a tool call.
package hook

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/conversation"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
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
	at, known := moments[e.Name]
	aboutTool := at == conversation.BeforeTool || at == conversation.AfterTool
	mayWrite := e.writesAnywhere() || len(e.names()) > 0
	hasRead := at == conversation.AfterTool && e.fileRead() != ""
	if !known || aboutTool && !mayWrite && !hasRead && !ourTool.MatchString(e.Tool) || at == conversation.Stopping && e.subagentsAreAtWork() {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout-5*time.Second)
	defer cancel()

	var answer conversation.Answer
	client, err := options.Open(cmp.Or(options.Root, projectOf(e.Dir)))
	if err == nil {
		defer client.Close()
		if hasRead {
			warm(ctx, client, e.fileRead())
		}
		if mayWrite || !hasRead {
			answer, err = ask(ctx, client, e, options)
		}
	}
	if hasRead && !mayWrite {
		return err
	}
	if err != nil && at != conversation.BeforeTool && at != conversation.Prompted {
		answer.Lines = append(answer.Lines, report.Failure(err))
	}
	return cmp.Or(write(out, e, answer), err)
}

// projectOf returns the project around an agent's folder, which follows that of its shell.
func projectOf(dir string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if tree := workspace.Enclosing(dir); tree != "" {
		return workspace.Superproject(tree)
	}
	for _, variable := range []string{"CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "CURSOR_PROJECT_DIR"} {
		if project, err := filepath.EvalSymlinks(os.Getenv(variable)); err == nil && filepath.IsAbs(project) && workspace.Within(project, dir) {
			return project
		}
	}
	return dir
}

// warm starts a source's server while the model thinks. Without a daemon, it would end with this hook.
func warm(ctx context.Context, client *daemon.Client, path string) {
	if client.Catalog().Source(path, false) != nil && client.Settings().Off() == "" && client.Shared() {
		_ = client.Call(ctx, rpc.WarmServer, host.ReadRequest{Scope: host.Scope{Root: string(client.Root)}, Path: path}, nil)
	}
}

func ask(ctx context.Context, client *daemon.Client, e *event, options Options) (answer conversation.Answer, err error) {
	noteWhereabouts(client.Root)
	s := client.Settings()
	if s.Diagnostics == settings.Off || s.Off() != "" && !s.UsesCheckers() {
		return answer, nil
	}
	event := e.translate(options.Batch)
	event.Root, event.Shared = client.Root, client.Shared()
	event.Paths = namedFiles(client, e, options.Root == "")
	if event.Moment == conversation.BeforeTool && len(event.Paths) == 0 && !event.Anywhere {
		return answer, nil
	}
	// The host reports what it has, before the agent gives up on the hook.
	deadline, _ := ctx.Deadline()
	params := struct {
		conversation.Event
		rpc.Timeout
	}{event, rpc.Within(time.Until(deadline) - 2*time.Second)}
	err = client.Call(ctx, rpc.Hook, params, &answer)
	return answer, err
}

// namedFiles returns those of an edit tool that may need a check, by project.
func namedFiles(client *daemon.Client, e *event, anyProject bool) map[workspace.Root][]string {
	byRoot := map[workspace.Root][]string{}
	for _, name := range e.paths() {
		root := client.Root
		path, err := root.Resolve(name)
		if tree := workspace.Enclosing(filepath.Dir(name)); err != nil && anyProject && tree != "" {
			root, _ = workspace.NewRoot(workspace.Superproject(tree))
			path, err = root.Resolve(name)
		}
		if err == nil && !root.Credential(path) {
			byRoot[root] = append(byRoot[root], path)
		}
	}
	return byRoot
}
