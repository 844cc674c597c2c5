package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/conversation"
	"github.com/houstonlsp/houston-lsp/host/internal/frame"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// An event is what every agent sends, once the names that differ are folded in.
type event struct {
	Name     string `json:"hook_event_name"`
	Session  string `json:"session_id"`
	Subagent string `json:"agent_id"`
	Dir      string `json:"cwd"`
	Tool     string `json:"tool_name"`
	CallID   string `json:"tool_use_id"`
	Input    any    `json:"tool_input"`
	Repeated bool   `json:"stop_hook_active"` // a stop hook has sent the model back already

	Tasks []struct{ Type string } `json:"background_tasks"` // those that go on after a stop

	// Copilot and VS Code send this too, under Claude Code's names of events.
	Timestamp any `json:"timestamp"`

	// Cursor's names.
	Status       any      `json:"status"`
	Conversation string   `json:"conversation_id"`
	Workspaces   []string `json:"workspace_roots"`
	Loops        int      `json:"loop_count"`

	// VS Code's.
	CamelName    string `json:"hookEventName"`
	CamelSession string `json:"sessionId"`
}

var moments = map[string]conversation.Moment{
	"PreToolUse": conversation.BeforeTool, "BeforeTool": conversation.BeforeTool, "preToolUse": conversation.BeforeTool,
	"PostToolUse": conversation.AfterTool, "AfterTool": conversation.AfterTool, "postToolUse": conversation.AfterTool,
	"PostToolUseFailure": conversation.AfterTool, "postToolUseFailure": conversation.AfterTool,
	"PostToolBatch": conversation.AfterBatch,
	"Stop":          conversation.Stopping, "AfterAgent": conversation.Stopping, "stop": conversation.Stopping,
	"UserPromptSubmit": conversation.Prompted, "BeforeAgent": conversation.Prompted,
}

var (
	claudeTools = strings.Fields("Edit MultiEdit Write Bash PowerShell")
	vsCodeTools = strings.Fields("create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file editFiles run_in_terminal")
	shellTools  = strings.Fields("Bash PowerShell run_shell_command bash powershell Shell run_in_terminal")
	editTools   = slices.Concat(claudeTools, vsCodeTools, strings.Fields("apply_patch replace write_file edit write StrReplace Delete create"))
	readTools   = strings.Fields("Read read_file read view")
)

func readEvent(in io.Reader) (*event, error) {
	data, err := io.ReadAll(io.LimitReader(in, frame.MaxSize+1))
	if err != nil {
		return nil, err
	} else if len(data) > frame.MaxSize {
		return nil, fmt.Errorf("the hook's input is over the limit of %d MiB", frame.MaxSize>>20)
	}
	var e event
	if json.Unmarshal([]byte(text.Decode(string(data))), &e) != nil {
		return nil, errors.New("the hook's input is not an agent's event; see docs/agents.md")
	}
	e.Name = cmp.Or(e.Name, e.CamelName)
	e.Session = cmp.Or(e.Conversation, e.Session, e.CamelSession)
	e.Repeated = e.Repeated || e.Loops > 0 || e.Status == "aborted"
	if e.Dir == "" && len(e.Workspaces) > 0 {
		e.Dir = slashBeforeDrive.ReplaceAllString(e.Workspaces[0], "$1")
	}
	e.Dir, _ = filepath.Abs(e.Dir)
	return &e, nil
}

const vsCode = "vscode"

// A shell goes on past a command that has a lone & outside a redirection.
var goesToBackground = regexp.MustCompile(`(?m)(^|[^&>|])&\s*($|[^&>\s])|\b(nohup|setsid|disown)\b`)

var quoted = regexp.MustCompile(`(?s)"(\\.|[^"\\])*"|'[^']*'|<<.*`)

// translate returns what the host needs of an event, but for its project and files.
func (e *event) translate(batch bool) conversation.Event {
	t := conversation.Event{
		Moment: moments[e.Name], Conversation: e.Session, Subagent: e.Subagent, Dir: e.Dir, Repeated: e.Repeated,
	}
	if e.isVSCode() {
		t.Dialect = vsCode
	}
	if t.Moment > conversation.AfterTool {
		return t
	}
	t.CallID, t.Anywhere = e.call(), e.writesAnywhere()
	if t.Anywhere {
		input, _ := e.Input.(map[string]any)
		t.Command = e.argument("command")
		isAsked := input["run_in_background"] == true || input["is_background"] == true || input["isBackground"] == true
		t.Background = isAsked || goesToBackground.MatchString(quoted.ReplaceAllString(t.Command, "x"))
	}
	if e.Tool == "replace" {
		t.Suffixes = e.names()
	}
	// Other agents read Claude Code's configuration too, and have no hook for a batch.
	isClaudes := !e.isCursor() && e.Timestamp == nil && (slices.Contains(claudeTools, e.Tool) || strings.HasPrefix(e.Tool, "mcp__"))
	t.Deferred = batch && t.Moment == conversation.AfterTool && isClaudes
	return t
}

func (e *event) isCursor() bool { return e.Name[0] >= 'a' }

func (e *event) isVSCode() bool { return e.CamelName != "" || slices.Contains(vsCodeTools, e.Tool) }

// call pairs a before with its after. Gemini CLI gives no id, but repeats the input.
func (e *event) call() string {
	input, _ := json.Marshal(e.Input)
	return userdir.Key(cmp.Or(e.CallID, e.Tool+string(input)))
}

// ourTool matches the names that agents give to the tools of our MCP server.
var ourTool = regexp.MustCompile(`(?:houston.lsp[_-]+|^MCP:)lsp_(\w+)$`)

// writesAnywhere reports whether a call may change files that it does not name.
func (e *event) writesAnywhere() bool {
	if match := ourTool.FindStringSubmatch(e.Tool); match != nil {
		return slices.Contains([]string{"rename", "move", "fix"}, match[1])
	}
	// Nothing says what the tool of another MCP server does.
	return slices.Contains(shellTools, e.Tool) || strings.HasPrefix(e.Tool, "mcp_") || strings.HasPrefix(e.Tool, "MCP:")
}

// subagentsAreAtWork reports whether a stop may meet their edits half done. Another stop follows when they end.
func (e *event) subagentsAreAtWork() bool {
	return slices.ContainsFunc(e.Tasks, func(task struct{ Type string }) bool { return strings.Contains(task.Type, "agent") })
}

var readingCommand = regexp.MustCompile(`^\s*(?:cat|sed -n|head|tail|nl)\b[^|;&>]*?([^\s'"|;&>]+\.\w+)['"]?\s*(?:$|[|;&])`)

// fileRead returns the path of the file that a call shows to the model, or "".
func (e *event) fileRead() string {
	var name string
	if slices.Contains(readTools, e.Tool) {
		name = e.argument("file_path", "filePath", "path", "absolute_path")
	} else if match := readingCommand.FindStringSubmatch(e.argument("command")); match != nil {
		name = match[1]
	}
	if name == "" || filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(e.Dir, name)
}

func (e *event) argument(keys ...string) string {
	input, _ := e.Input.(map[string]any)
	for _, key := range keys {
		if value, _ := input[key].(string); value != "" {
			return value
		}
	}
	return ""
}

var envelopeFile = regexp.MustCompile(`(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$`)

// names returns the files that an edit tool writes, as it names them.
func (e *event) names() (names []string) {
	if !slices.Contains(editTools, e.Tool) {
		return nil
	}
	envelope, _ := e.Input.(string)
	if e.Tool == "apply_patch" {
		envelope = cmp.Or(envelope, e.argument("command", "patchText", "input"))
	}
	for _, match := range envelopeFile.FindAllStringSubmatch(envelope, -1) {
		names = append(names, strings.TrimSpace(match[1]))
	}
	names = append(names, e.argument("file_path", "filePath", "path"))
	input, _ := e.Input.(map[string]any)
	files, _ := input["files"].([]any)
	replacements, _ := input["replacements"].([]any)
	for _, item := range slices.Concat(files, replacements) {
		name, _ := item.(string)
		names = append(names, name, (&event{Input: item}).argument("filePath"))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// paths returns those names as absolute paths.
func (e *event) paths() []string {
	paths := e.names()
	for i, name := range paths {
		if !filepath.IsAbs(name) {
			paths[i] = filepath.Join(e.Dir, name)
		}
	}
	return paths
}

// On Windows, Cursor gives its roots as the paths of URIs.
var slashBeforeDrive = regexp.MustCompile(`^/([A-Za-z]:/)`)
