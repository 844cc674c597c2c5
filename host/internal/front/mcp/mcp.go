// Package mcp offers the tools and the edit check over the Model Context
// Protocol. The model writes the arguments, so none of them can approve a patch.
package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

const (
	checkTool = "lsp_check"
	approval  = "approval"
	maxDiff   = 100_000          // characters
	maxWait   = 55 * time.Second // agents give a tool a minute
)

type server struct {
	*daemon.Client
	scope        host.Scope
	applyCommand func(id string) string
	asked        sync.Map // by handle: the pending plan
	checked      sync.Map // by path: the text at its last check, which must outlast a daemon
}

type pending struct {
	arguments string
	result    host.ToolResult
}

// Serve speaks MCP on standard input and output. applyCommand returns the command line that applies a plan.
func Serve(ctx context.Context, client *daemon.Client, version string, applyCommand func(id string) string) error {
	s := &server{Client: client, scope: host.Scope{Root: string(client.Root), Session: "mcp " + rand.Text()}, applyCommand: applyCommand}
	m := mcp.NewServer(&mcp.Implementation{Name: "houston-lsp", Version: version}, nil)
	add := func(name, description string, schema json.RawMessage, handler mcp.ToolHandler) {
		hints := &mcp.ToolAnnotations{ReadOnlyHint: name != navigate.Rename, OpenWorldHint: new(false)}
		m.AddTool(&mcp.Tool{Name: name, Description: description, InputSchema: schema, Annotations: hints}, guarded(handler))
	}
	for _, t := range navigate.Tools {
		add(t.Name, t.Description, t.Schema(), s.callTool)
	}
	add(checkTool, "After editing, list the errors that the edits introduced anywhere in the project.",
		json.RawMessage(`{"type":"object","properties":{"paths":{"type":"array","items":{"type":"string"},`+
			`"description":"The edited files, compared with their last check. Default: all changes since git HEAD"}}}`), s.check)
	m.AddReceivingMiddleware(s.offerByRule)
	if err := m.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil
}

// guarded keeps a panic from ending the process, as the SDK would let it.
func guarded(handler mcp.ToolHandler) mcp.ToolHandler {
	return func(ctx context.Context, req *mcp.CallToolRequest) (result *mcp.CallToolResult, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				result, err = reply(fmt.Sprint("houston-lsp has a bug: ", cause), true), nil
			}
		}()
		if result, err = handler(ctx, req); err != nil && ctx.Err() == nil {
			return reply(err.Error(), true), nil
		}
		return result, err
	}
}

func reply(words string, isError bool) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: words}}, IsError: isError}
}

// offerByRule asks the host at each listing, since a project gains languages and servers.
func (s *server) offerByRule(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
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
		var offered rpc.Tools
		if err := s.Call(ctx, rpc.ListTools, s.scope, &offered); err != nil {
			return nil, err
		}
		list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *mcp.Tool) bool {
			if mode := s.Settings().Diagnostics; t.Name == checkTool && mode != settings.Server {
				return mode == settings.Off
			}
			return len(offered.Tools) == 0
		})
		return list, nil
	}
}

func (s *server) check(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	var args struct{ Paths []string }
	if len(req.Params.Arguments) > 0 && json.Unmarshal(req.Params.Arguments, &args) != nil {
		return reply("paths must be a list of file paths", true), nil
	}
	request := rpc.CheckParams{CheckRequest: host.CheckRequest{Scope: s.scope}}
	texts := map[string]*string{}
	for _, name := range args.Paths {
		change := host.Change{Path: name}
		if path, err := s.Root.Resolve(name); err == nil {
			last, _ := s.checked.Load(path)
			change.Before, _ = last.(*string)
			if content, err := s.Root.Read(path); err == nil && !s.Root.Credential(path) {
				texts[path] = &content
			}
		}
		request.Changes = append(request.Changes, change)
	}
	if len(args.Paths) == 0 { // no later report will have what this one misses
		request.Since, request.WaitAll, request.Timeout = "HEAD", true, rpc.Within(maxWait)
	}
	var report host.Report
	if err := s.Call(ctx, rpc.Check, request, &report); err != nil {
		return nil, err
	}
	for path, content := range texts {
		if !slices.Contains(report.Unchecked, s.Root.Rel(path)) {
			s.checked.Store(path, content)
		}
	}
	words := strings.TrimSpace(report.Text + "\n" + report.Progress)
	switch report.Status {
	case host.Clean:
		return reply(strings.TrimSpace("No new problems.\n"+words), false), nil
	case host.Skipped:
		return reply("Nothing was checked: "+report.Reason, true), nil
	default:
		return reply(words, report.Status == host.Unchecked), nil
	}
}

func (s *server) callTool(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	if req.Params.RequestState != "" || len(req.Params.InputResponses) > 0 {
		return s.answered(ctx, req.Params)
	}
	var result host.ToolResult
	if err := s.Call(ctx, rpc.CallTool, host.ToolRequest{Scope: s.scope, Name: req.Params.Name, Arguments: req.Params.Arguments}, &result); err != nil {
		return nil, err
	}
	plan := result.Plan
	if plan == nil {
		return reply(result.Text, result.IsError), nil
	}
	// A rule allows edits to a file; nobody has agreed to break the build.
	if plan.Check.Errors == 0 && !slices.ContainsFunc(plan.Files, func(f host.PlanFile) bool { return f.Decision != patch.Allow }) {
		return s.apply(ctx, result)
	}
	proposal := result.Text + "\n\n" + text.Cut(text.Printable(plan.Diff), maxDiff)
	if capabilities := req.ClientCapabilities(); capabilities == nil || capabilities.Elicitation == nil ||
		capabilities.Elicitation.Form == nil && capabilities.Elicitation.URL != nil {
		return reply(proposal+"\nNothing was written, because this needs the person's approval. They can apply it with:\n"+s.applyCommand(plan.ID), false), nil
	}
	handle := rand.Text()
	s.asked.Store(handle, pending{canonical(req.Params), result})
	return &mcp.CallToolResult{RequestState: handle, InputRequests: mcp.InputRequestMap{approval: &mcp.ElicitParams{
		Mode: "form", Message: proposal + "\nApply this patch?", RequestedSchema: json.RawMessage(`{"type":"object","properties":{}}`),
	}}}, nil
}

func canonical(params *mcp.CallToolParamsRaw) string {
	var arguments any
	_ = json.Unmarshal(params.Arguments, &arguments)
	return fmt.Sprint(params.Name, arguments)
}

// answered is the second half of a rename. The handle has been through the client, so it is only a key.
func (s *server) answered(ctx context.Context, params *mcp.CallToolParamsRaw) (*mcp.CallToolResult, error) {
	stored, _ := s.asked.LoadAndDelete(params.RequestState)
	asked, ok := stored.(pending)
	if !ok || asked.arguments != canonical(params) {
		return reply("This approval is unknown or already used, so nothing was written. Call the tool again.", true), nil
	}
	if answer, ok := params.InputResponses[approval].(*mcp.ElicitResult); !ok || answer.Action != "accept" {
		return reply("The person did not approve the rename, so nothing was written.", true), nil
	}
	return s.apply(ctx, asked.result)
}

func (s *server) apply(ctx context.Context, result host.ToolResult) (*mcp.CallToolResult, error) {
	if err := s.Call(ctx, rpc.Apply, host.PatchRequest{Scope: s.scope, ID: result.Plan.ID}, nil); err != nil {
		return nil, err
	}
	return reply(fmt.Sprintf("%s\nApplied. `houston-lsp revert %s` undoes it.", result.Text, result.Plan.ID), false), nil
}
