//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// hook sends an event, and returns what the model or the person is told.
func (w *world) hook(name string, call object, flags ...string) string {
	w.t.Helper()
	event := object{"hook_event_name": name, "cwd": w.root, "session_id": "one"}
	maps.Copy(event, call)
	got := w.run(toJSON(event), append([]string{"hook"}, flags...)...)
	var said struct {
		SystemMessage, Decision, Reason string
		HookSpecificOutput              struct{ HookEventName, AdditionalContext string }
	}
	if got.status != 0 || got.stdout != "" && json.Unmarshal([]byte(got.stdout), &said) != nil {
		w.t.Fatalf("%s: %+v", name, got)
	}
	if output := said.HookSpecificOutput; output.AdditionalContext != "" && output.HookEventName != name {
		w.t.Fatalf("%s was answered as %s", name, output.HookEventName)
	}
	if said.Decision == "block" {
		return "sent back: " + said.Reason
	}
	return said.SystemMessage + said.HookSpecificOutput.AdditionalContext
}

func (w *world) silentHook(name string, call object, flags ...string) {
	w.t.Helper()
	if said := w.hook(name, call, flags...); said != "" {
		w.t.Fatalf("%s said: %s", name, said)
	}
}

func TestHooks(t *testing.T) {
	t.Parallel()
	for name, agent := range map[string]struct {
		before, after, stop string
		call                object
		setUp               func(*world)
	}{
		"Claude Code":             {"PreToolUse", "PostToolUse", "Stop", object{"tool_name": "Edit", "tool_use_id": "1", "tool_input": object{"file_path": "fuel/fuel.go"}}, nil},
		"Codex CLI":               {"PreToolUse", "PostToolUse", "Stop", object{"tool_name": "apply_patch", "tool_input": object{"command": "*** Begin Patch\n*** Update File: fuel/fuel.go\n"}}, nil},
		"Gemini CLI, no daemon":   {"BeforeTool", "AfterTool", "AfterAgent", object{"tool_name": "replace", "tool_input": object{"file_path": "fuel/fuel.go"}}, func(w *world) { w.env = append(w.env, "HOUSTON_LSP_DAEMON=off") }},
		"a shell command":         {"PreToolUse", "PostToolUseFailure", "Stop", object{"tool_name": "Bash", "tool_use_id": "2", "tool_input": object{"command": "sed"}}, (*world).commit},
		"a shell command, no git": {"BeforeTool", "AfterTool", "AfterAgent", object{"tool_name": "run_shell_command", "tool_input": object{"command": "sed"}}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := goWorld(t)
			if agent.setUp != nil {
				agent.setUp(w)
			}
			w.write(map[string]string{"old/old.go": "package old\n\nvar X int = \"not the agent's\"\n"})
			w.silentHook(agent.before, agent.call)
			w.breakGo()
			wantText(t, w.hook(agent.after, agent.call), "1 new error", "route/route.go:5")
			w.run("", "stop")
			wantText(t, w.hook(agent.stop, object{}), "sent back", "1 error left by this session", "route/route.go:5", "!old.go")
			wantText(t, w.hook(agent.stop, object{}), "!sent back", "route/route.go:5")

			w.silentHook(agent.before, agent.call)
			w.write(goProject)
			wantText(t, w.hook(agent.after, agent.call), "1 error fixed, 0 remaining", "!route.go")
			w.silentHook(agent.stop, object{})
		})
	}
}

func TestAHookNeverFailsTheCall(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "ERR\n", "notes.txt": "", "../outside.s1": "ERR\n"})
	for _, got := range []outcome{w.run("not JSON", "hook"), w.run("", "hook", "--nope"), w.run("{}", "hook", "extra"), w.run("{}", "hook")} {
		if got.status != 0 || got.stdout != "" {
			t.Errorf("got %+v", got)
		}
	}
	write := func(path string) object { return object{"tool_name": "Write", "tool_input": object{"file_path": path}} }
	w.silentHook("PostToolUse", write("notes.txt"))
	w.silentHook("PostToolUse", write("../outside.s1"))
	if len(w.processes("server")) > 0 {
		t.Error("a file that no server covers started one")
	}
	w.settings["maxServers"] = 0
	wantText(t, w.hook("PostToolUse", write("a.s1")), "not checked", "maxServers")
}

func (w *world) mcp(options *mcp.ClientOptions) *mcp.ClientSession {
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, options)
	session, err := client.Connect(context.Background(), &mcp.CommandTransport{Command: w.command(program(w.t), "mcp")}, nil)
	must(w.t, err)
	w.t.Cleanup(func() { _ = session.Close() })
	return session
}

func callMCP(t *testing.T, session *mcp.ClientSession, params *mcp.CallToolParams) string {
	t.Helper()
	result, err := session.CallTool(t.Context(), params)
	must(t, err)
	return fmt.Sprintf("isError %t: %s", result.IsError, result.Content[0].(*mcp.TextContent).Text)
}

func TestMCP(t *testing.T) {
	t.Parallel()
	w := goWorld(t)
	w.commit()
	answer := &mcp.ElicitResult{Action: "decline"}
	session := w.mcp(&mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		wantText(t, req.Params.Message, "+++ b/fuel/fuel.go", "+++ b/route/route.go")
		wantText(t, strings.Join(strings.Split(req.Params.Message, "\n")[:2], " "), "Rename Range to Reach", "2 files", "no errors")
		return answer, nil
	}})
	list, err := session.ListTools(t.Context(), nil)
	must(t, err)
	for _, tool := range list.Tools {
		if tool.Annotations.ReadOnlyHint != !slices.Contains([]string{"lsp_rename", "lsp_move", "lsp_fix"}, tool.Name) {
			t.Errorf("%s: read-only is %t", tool.Name, tool.Annotations.ReadOnlyHint)
		}
	}
	if size := len(toJSON(list)); len(list.Tools) != 11 || size > 6500 {
		t.Errorf("%d tools in %d bytes", len(list.Tools), size)
	}

	check := &mcp.CallToolParams{Name: "lsp_check"}
	w.breakGo()
	wantText(t, callMCP(t, session, check), "isError false", "route/route.go:5")
	w.write(goProject)
	wantText(t, callMCP(t, session, check), "No new problems")

	rename := func() *mcp.CallToolParams {
		return &mcp.CallToolParams{Name: "lsp_rename", Arguments: object{"path": "fuel/fuel.go", "line": 4, "symbol": "Range", "new_name": "Reach", "yes": true, "approved": true}}
	}
	forged := rename()
	forged.RequestState, forged.InputResponses = "made up", mcp.InputResponseMap{"approval": &mcp.ElicitResult{Action: "accept"}}
	wantText(t, callMCP(t, session, forged), "isError true", "unknown or already used")
	wantText(t, callMCP(t, session, rename())+w.read("route/route.go"), "did not approve", "+func Reach", "houston-lsp apply", "fuel.Range")
	answer = &mcp.ElicitResult{Action: "accept", Content: object{"apply": false}}
	wantText(t, callMCP(t, session, rename())+w.read("route/route.go"), "did not approve", "fuel.Range")

	proposal := callMCP(t, w.mcp(nil), rename())
	wantText(t, proposal+w.read("route/route.go"), "+func Reach", "Nothing was written", "fuel.Range(40)")
	wantText(t, w.output(w.command("sh", "-c", proposal[strings.LastIndex(proposal, "\n"):]), "").stdout+w.read("route/route.go"), "Applied", "fuel.Reach")
	w.expect(0, "Reverted", "revert")

	answer.Content["apply"] = true
	wantText(t, callMCP(t, session, rename())+w.read("route/route.go"), "Applied", "fuel.Reach")
	if servers := w.processes("gopls"); len(servers) != 1 {
		t.Errorf("the two clients have servers %v, want one between them", servers)
	}
}

func TestMCPOutlastsItsSettingsAndItsDaemon(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, map[string]string{"a.s1": "name\n"})
	w.commit()
	w.settings["applyPatch"] = object{"allow": []string{"**"}}
	session, check := w.mcp(nil), &mcp.CallToolParams{Name: "lsp_check", Arguments: object{"paths": []string{"a.s1"}}}
	w.write(map[string]string{"a.s1": "name\nERR\n"})
	wantText(t, callMCP(t, session, check), "1 new error")

	w.settings["applyPatch"] = object{"deny": []string{"**"}}
	w.run("", "stop")
	wantText(t, callMCP(t, session, check), "No new problems")
	wantText(t, callMCP(t, session, &mcp.CallToolParams{Name: "lsp_rename", Arguments: with(atName, "new_name", "other")}), "isError true", "deny")
}

func TestMCPOffersNothingWithoutAServer(t *testing.T) {
	t.Parallel()
	if list, err := newWorld(t, map[string]string{"notes.txt": ""}).mcp(nil).ListTools(t.Context(), nil); err != nil || len(list.Tools) > 0 {
		t.Errorf("got %v, %v", list, err)
	}
}

func TestAFailureIsNeverCleanOnAnyFrontEnd(t *testing.T) {
	t.Parallel()
	for directive, cause := range map[string]string{"@mute": "no answer within", "@refuse": "no project", "@crash": "out of cheese"} {
		for _, front := range []string{"serve", "command line", "hook", "mcp"} {
			t.Run(directive+" "+front, func(t *testing.T) {
				t.Parallel()
				w := scriptedWorld(t, map[string]string{"a.s1": directive + "\n"})
				if directive == "@mute" {
					w.settings["checkTimeout"] = "2s"
				}
				switch front {
				case "serve":
					wantReport(t, edit(w.serve(), "a.s1", directive), "unchecked", "a.s1 not checked", cause, "!\n")
				case "command line":
					w.expect(3, cause, "check", "a.s1", "--before", os.DevNull)
				case "hook":
					wantText(t, w.hook("PostToolUse", object{"tool_name": "Edit", "tool_input": object{"file_path": "a.s1"}}), "not checked", cause)
				case "mcp":
					wantText(t, callMCP(t, w.mcp(nil), &mcp.CallToolParams{Name: "lsp_check", Arguments: object{"paths": []string{"a.s1"}}}), "isError true", cause)
				}
			})
		}
	}
}
