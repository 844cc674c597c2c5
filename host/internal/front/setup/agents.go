package setup

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// An agent is where and how one is configured.
type agent struct {
	// The files for hooks and for MCP servers: from a project's root, and the user's own.
	inProject [2]string
	forUser   func(home string) [2]string

	hooks       []hookEntry
	flatHooks   bool // an event lists its commands, with no groups between
	timeoutUnit time.Duration

	serversKey string
	server     func(o Options) any

	steps []string // what is left for the person; those that begin with "project: " not for the user's own files
}

// A hookEntry says for which tools an event runs the hook.
type hookEntry struct {
	event, matcher string
	batch          bool
}

const (
	claudeTools = "Edit|MultiEdit|Write|Bash|PowerShell|mcp__.*"
	codexTools  = "apply_patch|Bash|mcp__.*"
	geminiTools = "replace|write_file|run_shell_command|mcp_.*"
)

// The matchers that earlier versions wrote. Any other is the user's, and stays.
var oldMatchers = []string{
	"Edit|MultiEdit|Write|Bash", "apply_patch|Bash", "replace|write_file|run_shell_command",
	"Edit|MultiEdit|Write|Bash|mcp__houston-lsp__.*", "apply_patch|Bash|mcp__houston_lsp__.*", "replace|write_file|run_shell_command|mcp_houston-lsp_.*",
}

func under(dir string, names ...string) [2]string {
	return [2]string{filepath.Join(dir, names[0]), filepath.Join(dir, names[1])}
}

var agents = map[string]agent{
	"claude": {
		inProject: [2]string{".claude/settings.json", ".mcp.json"},
		forUser: func(home string) [2]string {
			if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
				return under(dir, "settings.json", ".claude.json")
			}
			return under(home, ".claude/settings.json", ".claude.json")
		},
		hooks: []hookEntry{
			{"PreToolUse", claudeTools, false}, {"PostToolUse", "Read|" + claudeTools, true}, {"PostToolUseFailure", claudeTools, true},
			{event: "PostToolBatch"}, {event: "Stop"}, {event: "UserPromptSubmit"},
		},
		timeoutUnit: time.Second, serversKey: "mcpServers", server: stdioServer,
		steps: []string{
			"project: Start Claude Code in this folder, not below it; trust it, and approve the houston-lsp MCP server.",
			"With -p, add --allowedTools mcp__houston-lsp.",
		},
	},
	"codex": {
		inProject: [2]string{".codex/hooks.json", ".codex/config.toml"},
		forUser: func(home string) [2]string {
			return under(cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex")), "hooks.json", "config.toml")
		},
		hooks:       []hookEntry{{"PreToolUse", codexTools, false}, {"PostToolUse", codexTools, false}, {event: "Stop"}},
		timeoutUnit: time.Second,
		steps: []string{
			"project: Start Codex in this project, and trust it.",
			"Trust the hooks in Codex's /hooks, again after each change to them. `codex exec` skips untrusted ones in silence.",
		},
	},
	"gemini": {
		inProject: [2]string{".gemini/settings.json", ".gemini/settings.json"},
		forUser: func(home string) [2]string {
			return under(cmp.Or(os.Getenv("GEMINI_CLI_HOME"), home), ".gemini/settings.json", ".gemini/settings.json")
		},
		hooks:       []hookEntry{{"BeforeTool", geminiTools, false}, {"AfterTool", "read_file|" + geminiTools, false}, {event: "AfterAgent"}, {event: "BeforeAgent"}},
		timeoutUnit: time.Millisecond, serversKey: "mcpServers", server: stdioServer,
		steps: []string{
			"project: Start Gemini CLI in this folder, not below it.",
			"Trust the folder when Gemini CLI asks. With --skip-trust it runs without hooks or MCP.",
		},
	},
	"opencode": {
		inProject: [2]string{".opencode/plugins/houston-lsp.ts", "opencode.json"},
		forUser: func(home string) [2]string {
			return under(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "opencode/plugins/houston-lsp.ts", "opencode/opencode.json")
		},
		serversKey: "mcp",
		server: func(o Options) any {
			return map[string]any{"type": "local", "command": o.commandFor("mcp")}
		},
		steps: []string{"Restart opencode."},
	},
	"cursor": {
		inProject: [2]string{".cursor/hooks.json", ".cursor/mcp.json"},
		forUser:   func(home string) [2]string { return under(home, ".cursor/hooks.json", ".cursor/mcp.json") },
		hooks:     []hookEntry{{event: "preToolUse"}, {event: "postToolUse"}, {event: "postToolUseFailure"}, {event: "stop"}},
		flatHooks: true, timeoutUnit: time.Second, serversKey: "mcpServers", server: editorServer,
		steps: []string{"Trust the workspace, and turn houston-lsp on in Cursor's MCP settings."},
	},
	"copilot": {
		inProject: [2]string{".github/hooks/houston-lsp.json", ".mcp.json"},
		forUser: func(home string) [2]string {
			return under(home, ".copilot/hooks/houston-lsp.json", ".copilot/mcp-config.json")
		},
		hooks:     []hookEntry{{event: "PreToolUse"}, {event: "PostToolUse"}, {event: "Stop"}},
		flatHooks: true, timeoutUnit: time.Second, serversKey: "mcpServers", server: stdioServer,
		steps: []string{"project: Start Copilot CLI in this folder, and trust it.", "Restart Copilot CLI if it is running."},
	},
	"vscode": {
		inProject: [2]string{".github/hooks/houston-lsp.json", ".vscode/mcp.json"},
		forUser: func(home string) [2]string {
			config, _ := os.UserConfigDir()
			return [2]string{filepath.Join(home, ".copilot/hooks/houston-lsp.json"), filepath.Join(config, "Code/User/mcp.json")}
		},
		hooks:     []hookEntry{{event: "PreToolUse"}, {event: "PostToolUse"}, {event: "Stop"}},
		flatHooks: true, timeoutUnit: time.Second, serversKey: "servers", server: editorServer,
		steps: []string{"Trust the workspace, and start houston-lsp with VS Code's command MCP: List Servers."},
	},
}

// Agents returns the names of the agents.
func Agents() []string { return slices.Sorted(maps.Keys(agents)) }

type mcpServer struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

func stdioServer(o Options) any {
	command := o.commandFor("mcp")
	return mcpServer{Command: command[0], Args: command[1:]}
}

// editorServer names the project, since an editor may start a server in the home folder.
func editorServer(o Options) any {
	command := append(o.commandFor("mcp"), "--root", "${workspaceFolder}")
	return mcpServer{"stdio", command[0], command[1:]}
}
