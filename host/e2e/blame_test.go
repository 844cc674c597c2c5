//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func editOf(rel string) object {
	return object{"tool_name": "Edit", "tool_use_id": rel, "tool_input": object{"file_path": rel}}
}

var aCommand = object{"tool_name": "Bash", "tool_use_id": "command", "tool_input": object{"command": "./script"}}

// around plays one tool call, and returns what its second hook says.
func (w *world) around(call object, do func(), flags ...string) string {
	w.t.Helper()
	w.silentHook("PreToolUse", call)
	do()
	return w.hook("PostToolUse", call, flags...)
}

func (w *world) writing(rel, content string) func() {
	return func() { w.write(map[string]string{rel: content}) }
}

func linkedWorld(t *testing.T) *world {
	w := scriptedWorld(t, map[string]string{"a.s1": "gives x\n", "b.s1": "needs x\n", "c.s1": "fine\n"})
	w.commit()
	return w
}

func TestATurnIsCheckedOnce(t *testing.T) {
	t.Parallel()
	w := linkedWorld(t)
	said := w.around(editOf("a.s1"), w.writing("a.s1", "gives y\n"), "--batch") + w.around(editOf("b.s1"), w.writing("b.s1", "needs y\n"), "--batch")
	if said += w.hook("PostToolBatch", object{}); said != "" {
		t.Errorf("a sound turn was told %q", said)
	}
	wantText(t, w.around(editOf("a.s1"), w.writing("a.s1", "none\n"), "--batch"), "!diagnostics")
	wantText(t, w.hook("PostToolBatch", object{}), "b.s1:1")
}

func TestWhatAConversationDidNotWriteNeverHoldsIt(t *testing.T) {
	t.Parallel()
	for name, play := range map[string]func(w *world) string{
		"a background command": func(w *world) string {
			w.around(aCommand, func() {})
			w.writing("a.s1", "none\n")()
			return w.around(editOf("c.s1"), w.writing("c.s1", "still fine\n"))
		},
		"the person's stash": func(w *world) string {
			w.writing("a.s1", "none\n")()
			w.around(aCommand, func() { w.git("stash") })
			return w.around(aCommand, func() { w.git("stash", "pop") })
		},
		"an older stash": func(w *world) string {
			w.writing("a.s1", "none\n")()
			w.git("stash")
			return w.around(aCommand, func() { w.git("stash", "pop") })
		},
		"another branch": func(w *world) string {
			w.git("checkout", "-b", "broken")
			w.writing("a.s1", "none\n")()
			w.git("commit", "-am", "break")
			w.git("checkout", "-")
			return w.around(aCommand, func() { w.git("checkout", "broken") })
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := linkedWorld(t)
			wantText(t, play(w), "outside this conversation's edits", "b.s1:1")
			wantText(t, w.around(aCommand, func() {}), "!diagnostics")
			w.silentHook("Stop", object{})
		})
	}
}

func TestWhatAConversationDidWriteHoldsItOnce(t *testing.T) {
	t.Parallel()
	for name, play := range map[string]func(w *world){
		"committed at once": func(w *world) {
			w.around(aCommand, func() {
				w.writing("a.s1", "none\n")()
				w.git("commit", "-am", "break")
			})
		},
		"half undone": func(w *world) {
			w.around(aCommand, func() { w.write(map[string]string{"a.s1": "gives y\n", "b.s1": "needs y\n"}) })
			w.around(aCommand, func() { w.git("checkout", "b.s1") })
		},
		"beside another conversation's command": func(w *world) {
			other := with(aCommand, "session_id", "other")
			wantText(w.t, w.around(other, func() { w.around(editOf("a.s1"), w.writing("a.s1", "none\n")) }), "!diagnostics")
			w.silentHook("Stop", object{"session_id": "other"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := linkedWorld(t)
			play(w)
			wantText(t, w.hook("Stop", object{"stop_hook_active": true}), "!sent back", "b.s1:1")
			w.settings["onStop"] = "notify"
			wantText(t, w.hook("Stop", object{}), "!sent back", "b.s1:1")
			w.settings["onStop"] = "continue"
			wantText(t, w.hook("Stop", object{}), "sent back", "b.s1:1")
		})
	}
}

func TestALateErrorArrivesWithAnyHook(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, gatedUser)
	w.settings["dependentsTimeout"] = "50ms"
	wantText(t, w.around(editOf("a.s1"), w.writing("a.s1", "nothing\n")), "still being checked")
	w.openGate()
	var said string
	w.eventually("it is told", func() bool {
		said = w.around(aCommand, func() {})
		return said != ""
	})
	wantText(t, said, "from earlier edits", "b.s1:1")
}

func TestTheEventsOfCursorAndVSCode(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		events       [3]string
		call         object
		after, atEnd string
	}{
		"Cursor": {[3]string{"preToolUse", "postToolUse", "stop"}, object{"conversation_id": "c", "tool_name": "Shell"}, `"additional_context"`, `"followup_message"`},
		"VS Code": {
			[3]string{"PreToolUse", "PostToolUse", "Stop"}, object{"sessionId": "v", "tool_name": "replace_string_in_file", "tool_input": object{"filePath": "a.s1"}},
			`"additionalContext"`, `"hookSpecificOutput":{"decision":"block"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := linkedWorld(t)
			send := func(event string) string {
				return w.run(toJSON(with(c.call, "hook_event_name", event)), "hook", "--batch").stdout
			}
			send(c.events[0])
			w.writing("a.s1", "none\n")()
			wantText(t, send(c.events[1]), c.after, "b.s1:1")
			wantText(t, send(c.events[2]), c.atEnd, "b.s1:1")
		})
	}
}

func TestMCPFollowsTheAgentIntoAWorkTree(t *testing.T) {
	t.Parallel()
	w := linkedWorld(t)
	w.git("worktree", "add", "../tree")
	tree, session := w.dir+"/tree", w.mcp(nil)
	w.write(map[string]string{"../tree/a.s1": "none\n"})
	byPath := &mcp.CallToolParams{Name: "lsp_check", Arguments: object{"paths": []string{tree + "/a.s1"}}}
	wantText(t, callMCP(t, session, byPath), "In the work tree "+tree, "b.s1:1")
	// Parallel tests have the same parent process, but each has a state folder of its own.
	w.silentHook("PreToolUse", object{"cwd": tree, "tool_name": "mcp__houston-lsp__lsp_check"})
	wantText(t, callMCP(t, session, &mcp.CallToolParams{Name: "lsp_check"}), "In the work tree "+tree, "b.s1:1")
}

func TestMCPSurvivesABadLineAndAnnouncesItsTools(t *testing.T) {
	t.Parallel()
	w := scriptedWorld(t, nil)
	cmd := w.command(program(t), "mcp")
	in, err := cmd.StdinPipe()
	must(t, err)
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	defer func() { must(t, cmd.Wait()) }()
	defer in.Close()
	lines := bufio.NewScanner(out)
	answer := func(line string) string {
		fmt.Fprintln(in, line)
		lines.Scan()
		return lines.Text()
	}
	wantText(t, answer("not JSON"), "-32700")
	wantText(t, answer(`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}`), "Prefer them to grep")
	fmt.Fprintln(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`)
	wantText(t, answer(`{"jsonrpc":"2.0","id":2,"method":"tools/list"}`), `"tools":[]`)
	w.writing("a.s1", "name\n")()
	wantText(t, answer(""), "notifications/tools/list_changed")
}
