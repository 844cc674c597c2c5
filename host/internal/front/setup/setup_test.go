package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func projectWith(t *testing.T, rel, content string) workspace.Root {
	root, err := workspace.NewRoot(t.TempDir())
	if err == nil && content != "" {
		err = Write(Options{Root: root}, []Change{{Path: rel, After: content}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return root
}

func run(t *testing.T, root workspace.Root, agent string, remove bool) int {
	t.Helper()
	o := Options{Root: root, Remove: remove, Command: []string{"/my tools/houston-lsp"}, Variables: []string{"GOPATH", "XDG_CONFIG_HOME"}}
	changes, _, err := Plan(agent, o)
	if err == nil {
		err = Write(o, changes)
	}
	if err != nil {
		t.Fatal(err)
	}
	return len(changes)
}

func TestEveryAgentFromNothingAndBack(t *testing.T) {
	for _, agent := range Agents() {
		root := projectWith(t, "", "")
		if run(t, root, agent, false) == 0 || run(t, root, agent, false) != 0 {
			t.Errorf("%s: the first run must change something, and the second nothing", agent)
		}
		run(t, root, agent, true)
		if left, _ := os.ReadDir(string(root)); len(left) > 0 {
			t.Errorf("%s: --remove left %v", agent, left)
		}
	}
}

func TestRemovalLeavesNoLinkToNothing(t *testing.T) {
	root := projectWith(t, "shared.json", "{}\n")
	if err := os.Symlink("shared.json", root.Abs(".mcp.json")); err != nil {
		t.Fatal(err)
	}
	run(t, root, "claude", false)
	run(t, root, "claude", true)
	if left, err := os.ReadFile(root.Abs(".mcp.json")); string(left) != "{}\n" {
		t.Errorf("got %q, %v", left, err)
	}
}

func TestTheUsersOwnBytesStay(t *testing.T) {
	const theirs = `{
	// why
	"theme": "dark", // note
	"hooks": {
		"AfterTool": [
			{"matcher": "replace", "hooks": [{"type": "command", "command": "fmt"}]}, // mine
		],
	},
	"mcpServers": {
		"other": {"command": "x"} /* last */
	}
}`
	const toml = "# mine\nmodel = \"x\"\n\n[mcp_servers.other]\ncommand = \"y\" # why\n"
	for _, c := range [][3]string{
		{"gemini", ".gemini/settings.json", theirs},
		{"gemini", ".gemini/settings.json", "\uFEFF" + strings.ReplaceAll(theirs+"\n", "\n", "\r\n")},
		{"gemini", ".gemini/settings.json", `{"hooks":{"AfterTool":[{"hooks":[]}]},"a":1}`},
		{"codex", ".codex/config.toml", toml},
		{"codex", ".codex/config.toml", "\uFEFF" + strings.ReplaceAll(toml, "\n", "\r\n")},
	} {
		root := projectWith(t, c[1], c[2])
		run(t, root, c[0], false)
		added, _ := root.ReadRaw(root.Abs(c[1]))
		if !strings.Contains(added, "/my tools/houston-lsp") || strings.Contains(c[2], "\r") && strings.Count(added, "\n") != strings.Count(added, "\r\n") || run(t, root, c[0], false) != 0 {
			t.Errorf("after adding:\n%s", added)
		}
		run(t, root, c[0], true)
		if removed, _ := root.ReadRaw(root.Abs(c[1])); removed != c[2] {
			t.Errorf("after removing:\n%s", removed)
		}
	}
}

func TestWhatCannotBeParsedIsLeftAlone(t *testing.T) {
	for _, c := range [][4]string{
		{"claude", ".mcp.json", `{"a":`, "not valid JSON"},
		{"claude", ".mcp.json", `[]`, "JSON object"},
		{"claude", ".claude/settings.json", `{"hooks":[]}`, `"hooks" does not hold`},
		{"vscode", ".vscode/mcp.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"codex", ".codex/config.toml", "a = ", "not valid TOML"},
		{"codex", ".codex/config.toml", "mcp_servers = {}", "by hand"},
	} {
		changes, _, err := Plan(c[0], Options{Root: projectWith(t, c[1], c[2]), Command: []string{"houston-lsp"}})
		if len(changes) > 0 || err == nil || !strings.Contains(err.Error(), c[3]) || !strings.Contains(err.Error(), filepath.Base(c[1])) {
			t.Errorf("%q: got %v, %v", c[2], changes, err)
		}
	}
}

func TestOldEntriesAreUpdated(t *testing.T) {
	const hooks = `{"hooks":{"PostToolUse":[{"matcher":"Edit|MultiEdit|Write|Bash","hooks":[{"type":"command","command":"houston-lsp hook --config /c.json"}]}]}}`
	for _, c := range [][]string{
		{"claude", ".claude/settings.json", hooks, `"houston-lsp hook --batch --config /c.json || exit 0"`, "PostToolBatch"},
		{"codex", ".codex/config.toml", "[mcp_servers.houston-lsp]\ncommand = 'mine'\nargs = ['mcp']\n", "'mine'", "XDG_CONFIG_HOME", "approve"},
		{"codex", ".codex/config.toml", "[mcp_servers.houston-lsp]\ncommand = 'x'\nenv_vars = ['MINE', 'GOPATH']\n", `["XDG_CONFIG_HOME", 'MINE', 'GOPATH']`},
		{"cursor", ".cursor/mcp.json", `{"mcpServers":{"houston-lsp":{"command":"houston-lsp","args":["mcp"]}}}`, "${workspaceFolder}"},
	} {
		root := projectWith(t, c[1], c[2])
		run(t, root, c[0], false)
		updated, _ := root.ReadRaw(root.Abs(c[1]))
		for _, want := range c[3:] {
			if strings.Count(updated, want) != 1 || run(t, root, c[0], false) != 0 {
				t.Errorf("want %s once in:\n%s", want, updated)
			}
		}
	}
}

func TestTheUsersOwnConfigurationAndItsSurvey(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{"CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	o := Options{Root: projectWith(t, "", ""), User: true, Command: []string{"/no such/houston-lsp"}}
	for _, agent := range Agents() {
		changes, steps, err := Plan(agent, o)
		if err != nil || Write(o, changes) != nil || len(steps) == 0 {
			t.Fatalf("%s: %v, steps %q", agent, err, steps)
		}
	}
	if left, _ := os.ReadDir(string(o.Root)); len(left) > 0 {
		t.Errorf("the project got %v", left)
	}
	found := Survey(o)
	for _, status := range found {
		if !status.Hooks || !status.MCP || status.Scope != "user" || len(status.Obstacles) == 0 || !strings.Contains(status.Obstacles[0].Problem, "not found") {
			t.Errorf("got %+v", status)
		}
	}
	if len(found) != len(Agents()) {
		t.Errorf("found %+v", found)
	}
}
