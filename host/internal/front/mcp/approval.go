package mcp

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	approval = "approval"
	maxDiff  = 100_000 // characters

	// A client may accept an empty form without asking anyone. This one needs an answer, and suggests none.
	approvalForm = `{"type":"object","properties":{"apply":{"type":"boolean","title":"Apply this patch"}},"required":["apply"]}`
)

// A proposal is a plan that waits for the person.
type proposal struct {
	host.ToolResult
	root      workspace.Root
	arguments string
}

func (p proposal) withDiff() string {
	return p.Text + "\n\n" + text.Cut(text.Printable(p.Plan.Diff), maxDiff)
}

// question has all that matters in its first two lines, since some clients show no more.
func (p proposal) question() string {
	title, _, _ := strings.Cut(p.Text, "\n")
	title, _, _ = strings.Cut(title, " (")
	verdict := "It introduces no errors."
	switch check := p.Plan.Check; {
	case check.Errors > 0:
		verdict = "It INTRODUCES " + text.Count(check.Errors, "error") + "."
	case !check.Complete:
		verdict = "It MAY BE INCOMPLETE."
	}
	var paths []string
	for _, file := range p.Plan.Files {
		paths = append(paths, file.Path)
	}
	return fmt.Sprintf("%s. Apply it?\n%s It changes %s in %s\n\n%s",
		title, verdict, text.Printable(text.List(paths, 3)), text.Printable(string(p.root)), p.withDiff())
}

// propose applies a plan that needs no approval, and else asks for one.
func (s *server) propose(ctx context.Context, req *mcp.CallToolRequest, p proposal) (*mcp.CallToolResult, error) {
	if rpc.Allowed(p.ToolResult) && p.Plan.Check.Errors == 0 { // a rule allows edits to a file; nobody has agreed to break the build
		return s.apply(ctx, p)
	}
	capabilities := req.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil || capabilities.Elicitation.Form == nil && capabilities.Elicitation.URL != nil {
		return s.unapproved(p, "this needs the person's approval", false), nil
	}
	handle := rand.Text()
	s.asked.Store(handle, p)
	form := &mcp.ElicitParams{Mode: "form", Message: p.question(), RequestedSchema: json.RawMessage(approvalForm)}
	return &mcp.CallToolResult{RequestState: handle, InputRequests: mcp.InputRequestMap{approval: form}}, nil
}

func (s *server) unapproved(p proposal, cause string, isError bool) *mcp.CallToolResult {
	words := fmt.Sprintf("%s\nNothing was written, because %s. They can apply it with:\n%s", p.withDiff(), cause, s.applyCommand(p.root, p.Plan.ID))
	return reply(inTree(p.root, words), isError)
}

func canonical(params *mcp.CallToolParamsRaw) string {
	var arguments any
	_ = json.Unmarshal(params.Arguments, &arguments)
	return fmt.Sprint(params.Name, arguments)
}

// answered is the second half of a call. The handle has been through the client, so it is only a key.
func (s *server) answered(ctx context.Context, params *mcp.CallToolParamsRaw) (*mcp.CallToolResult, error) {
	stored, _ := s.asked.LoadAndDelete(params.RequestState)
	p, ok := stored.(proposal)
	if !ok || p.arguments != canonical(params) {
		return reply("This approval is unknown or already used, so nothing was written. Call the tool again.", true), nil
	}
	answer, ok := params.InputResponses[approval].(*mcp.ElicitResult)
	if !ok || answer.Action != "accept" || answer.Content["apply"] != true {
		return s.unapproved(p, "the person did not approve it, or was not asked", true), nil
	}
	return s.apply(ctx, p)
}

func (s *server) apply(ctx context.Context, p proposal) (*mcp.CallToolResult, error) {
	if err := s.Call(ctx, rpc.Apply, host.PatchRequest{Scope: s.scope(p.root), ID: p.Plan.ID}, nil); err != nil {
		return nil, err
	}
	return reply(inTree(p.root, fmt.Sprintf("%s\nApplied. `houston-lsp revert %s` undoes it.", p.Text, p.Plan.ID)), false), nil
}
