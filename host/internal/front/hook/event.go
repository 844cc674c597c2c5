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

	// Cursor's names.
	Conversation string   `json:"conversation_id"`
	Workspaces   []string `json:"workspace_roots"`
	Loops        int      `json:"loop_count"`

	// VS Code's.
	CamelName    string `json:"hookEventName"`
	CamelSession string `json:"sessionId"`
}

type moment int

const (
	other moment = iota
	beforeTool
	afterTool
	afterTurn // all the calls of one answer of the model have ended
	stopping
)

var moments = map[string]moment{
	"PreToolUse": beforeTool, "BeforeTool": beforeTool, "preToolUse": beforeTool,
	"PostToolUse": afterTool, "PostToolUseFailure": afterTool, "AfterTool": afterTool, "postToolUse": afterTool, "postToolUseFailure": afterTool,
	"PostToolBatch": afterTurn,
	"Stop":          stopping, "AfterAgent": stopping, "stop": stopping,
}

var (
	claudeTools = strings.Fields("Edit MultiEdit Write Bash")
	vsCodeTools = strings.Fields("create_file replace_string_in_file multi_replace_string_in_file insert_edit_into_file editFiles run_in_terminal")
	shellTools  = strings.Fields("Bash run_shell_command bash Shell run_in_terminal")
	editTools   = slices.Concat(claudeTools, vsCodeTools, strings.Fields("apply_patch replace write_file edit write StrReplace Delete"))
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
	e.Repeated = e.Repeated || e.Loops > 0
	if e.Dir == "" && len(e.Workspaces) > 0 {
		e.Dir = e.Workspaces[0]
	}
	e.Dir, _ = filepath.Abs(e.Dir)
	return &e, nil
}

func (e *event) isCursor() bool { return e.Name[0] >= 'a' }

func (e *event) isVSCode() bool { return e.CamelName != "" || slices.Contains(vsCodeTools, e.Tool) }

// call pairs a before with its after. Gemini CLI gives no id, but repeats the input.
func (e *event) call() string {
	input, _ := json.Marshal(e.Input)
	return userdir.Key(cmp.Or(e.CallID, e.Tool+string(input)))
}

// ourTool matches the names that agents give to the tools of our MCP server.
var ourTool = regexp.MustCompile(`houston.lsp_+lsp_(\w+)$`)

// writesAnywhere reports whether a call may change files that it does not name.
func (e *event) writesAnywhere() bool {
	match := ourTool.FindStringSubmatch(e.Tool)
	return slices.Contains(shellTools, e.Tool) || match != nil && slices.Contains([]string{"rename", "move", "fix"}, match[1])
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
	if e.Tool == "apply_patch" {
		for _, match := range envelopeFile.FindAllStringSubmatch(e.argument("command", "patchText", "input"), -1) {
			names = append(names, strings.TrimSpace(match[1]))
		}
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
