// Package mcp offers the tools and the edit check over the Model Context
// Protocol. The model writes the arguments, so none of them can approve a patch.
package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	checkTool        = "lsp_check"
	checkDescription = "After editing, list the errors that the edits introduced anywhere in the project."
	checkSchema      = `{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"},` +
		`"description":"The edited files, compared with their last check. Default: all changes since git HEAD"}}}`

	instructions = `These tools ask the project's language servers, so they go by types where a text search goes by spelling.
Prefer them to grep for where a symbol is defined, who uses, calls or implements it, and what a file declares: one call, by name, with no false matches.
Prefer lsp_rename and lsp_move to editing many files: their patch is checked first. Use a text search for strings, comments and configuration.
Paths are absolute, or start at the top of the work tree that you are in (at first %s), also from a subfolder.`

	maxWait = 55 * time.Second // agents give a tool a minute
)

type server struct {
	*daemon.Client
	protocol     *mcp.Server
	session      string
	began        time.Time
	applyCommand func(root workspace.Root, id string) string

	asked   sync.Map // by handle: the proposal
	checked sync.Map // by path: the text at its last check, which must outlast a daemon

	lastHeard atomic.Int64 // from the client, in Unix nanoseconds
	withheld  atomic.Bool  // the last listing had no tools
}

// Serve speaks MCP on standard input and output. applyCommand returns the command line that applies a plan.
func Serve(ctx context.Context, client *daemon.Client, version string, applyCommand func(root workspace.Root, id string) string) error {
	s := &server{Client: client, session: "mcp " + rand.Text(), began: time.Now(), applyCommand: applyCommand}
	options := &mcp.ServerOptions{Instructions: fmt.Sprintf(instructions, text.Printable(string(client.Root)))}
	s.protocol = mcp.NewServer(&mcp.Implementation{Name: "houston-lsp", Version: version}, options)
	for _, t := range navigate.Tools {
		s.add(t.Name, t.Description, t.Schema(), t.Plans, s.callTool)
	}
	s.addCheck()
	s.protocol.AddReceivingMiddleware(s.offerByRule)

	var watching sync.WaitGroup
	defer watching.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	watching.Go(func() { s.announceTools(serving) })
	if err := s.protocol.Run(ctx, forgiving(os.Stdin, os.Stdout)); ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *server) add(name, description string, schema json.RawMessage, writes bool, handler mcp.ToolHandler) {
	hints := &mcp.ToolAnnotations{ReadOnlyHint: !writes, OpenWorldHint: new(false)}
	s.protocol.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: hints}, guarded(handler))
}

func (s *server) addCheck() {
	s.add(checkTool, checkDescription, json.RawMessage(checkSchema), false, s.check)
}

// guarded keeps a panic from ending the process, as the SDK would let it.
func guarded(handler mcp.ToolHandler) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				result, err = reply(fmt.Sprint("houston-lsp has a bug: ", cause), true), nil
			}
		}()
		result, err = handler(ctx, req)
		if err != nil && ctx.Err() == nil {
			return reply(err.Error(), true), nil
		}
		return result, err
	}
}

func reply(words string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: words}}, IsError: isError}
}

func (s *server) hasTools(ctx context.Context) (bool, error) {
	root, _ := s.treeOf()
	var offered rpc.Tools
	err := s.Call(ctx, rpc.ListTools, s.scope(root), &offered)
	return len(offered.Tools) > 0, err
}

// offerByRule asks the host at each listing, since a project gains languages and servers.
func (s *server) offerByRule(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		s.lastHeard.Store(time.Now().UnixNano())
		// An agent keeps this process for hours, in which the user may tighten the rules.
		if strings.HasPrefix(method, "tools/") {
			if err := s.Reload(); err != nil {
				return nil, err
			}
		}
		result, err := next(ctx, method, req)
		list, ok := result.(*mcp.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		offered, err := s.hasTools(ctx)
		if err != nil {
			return nil, err
		}
		s.withheld.Store(!offered)
		list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *mcp.Tool) bool {
			if mode := s.Settings().Diagnostics; t.Name == checkTool && mode != settings.Server {
				return mode == settings.Off
			}
			return !offered
		})
		return list, nil
	}
}

// announceTools tells the client when a project that had no tools gains them. It looks while the agent is at work.
func (s *server) announceTools(ctx context.Context) {
	const leastPause = 2 * time.Second
	for pause := leastPause; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		idleSince := time.Now().Add(-s.Settings().IdleTimeout)
		idle := s.lastHeard.Load() < idleSince.UnixNano() && hook.AgentTree(idleSince) == ""
		if !s.withheld.Load() || idle {
			continue
		}
		began := time.Now()
		if offered, _ := s.hasTools(ctx); offered {
			s.withheld.Store(false)
			s.addCheck() // the SDK announces any addition
		}
		pause = max(leastPause, 50*time.Since(began))
	}
}

func (s *server) check(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args struct{ Paths []string }
	if len(req.Params.Arguments) > 0 && json.Unmarshal(req.Params.Arguments, &args) != nil {
		return reply("paths must be a list of file paths", true), nil
	}
	root, err := s.treeOf(args.Paths...)
	if err != nil {
		return nil, err
	}
	request := rpc.CheckParams{CheckRequest: host.CheckRequest{Scope: s.scope(root)}, Timeout: rpc.Within(maxWait)}
	texts := map[string]*string{}
	for _, name := range args.Paths {
		change := host.Change{Path: s.rebase(name, root)}
		if path, err := root.Resolve(change.Path); err == nil {
			last, _ := s.checked.Load(path)
			change.Before, _ = last.(*string)
			if content, err := root.Read(path); err == nil && !root.Credential(path) {
				texts[path] = &content
			}
		}
		request.Changes = append(request.Changes, change)
	}
	if len(args.Paths) == 0 { // no later report will have what this one misses
		request.Since, request.WaitAll, request.ProjectChecks = "HEAD", true, true
	}
	var report host.Report
	if err := s.Call(ctx, rpc.Check, request, &report); err != nil {
		return nil, err
	}
	for path, content := range texts {
		if !slices.Contains(report.Unchecked, root.Rel(path)) {
			s.checked.Store(path, content)
		}
	}
	words := strings.TrimSpace(report.Text + "\n" + report.Progress)
	switch report.Status {
	case host.Clean:
		return reply(inTree(root, strings.TrimSpace("No new problems.\n"+words)), false), nil
	case host.Skipped:
		return reply(inTree(root, "Nothing was checked: "+report.Reason), true), nil
	default:
		return reply(inTree(root, words), report.Status == host.Unchecked), nil
	}
}

func (s *server) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if req.Params.RequestState != "" || len(req.Params.InputResponses) > 0 {
		return s.answered(ctx, req.Params)
	}
	var arguments map[string]any
	_ = json.Unmarshal(req.Params.Arguments, &arguments) // the host says what is wrong with them
	path, _ := arguments["path"].(string)
	newPath, _ := arguments["new_path"].(string)
	root, err := s.treeOf(path, newPath)
	if err != nil {
		return nil, err
	}
	request := host.ToolRequest{Scope: s.scope(root), Name: req.Params.Name, Arguments: req.Params.Arguments}
	if s.rebase(path, root) != path {
		arguments["path"], arguments["new_path"] = s.rebase(path, root), s.rebase(newPath, root)
		request.Arguments, _ = json.Marshal(arguments)
	}
	var result host.ToolResult
	if err := s.Call(ctx, rpc.CallTool, request, &result); err != nil {
		return nil, err
	}
	if result.Plan == nil {
		return reply(inTree(root, result.Text), result.IsError), nil
	}
	return s.propose(ctx, req, proposal{result, root, canonical(req.Params)})
}
