package hook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/frame"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// An event is what Claude Code, Codex CLI and Gemini CLI all send.
type event struct {
	Name    string `json:"hook_event_name"`
	Session string `json:"session_id"`
	Dir     string `json:"cwd"`
	Tool    string `json:"tool_name"`
	CallID  string `json:"tool_use_id"`
	Input   any    `json:"tool_input"`
}

type moment int

const (
	other moment = iota
	beforeTool
	afterTool
	stopping
)

var moments = map[string]moment{
	"PreToolUse": beforeTool, "BeforeTool": beforeTool,
	"PostToolUse": afterTool, "PostToolUseFailure": afterTool, "AfterTool": afterTool,
	"Stop": stopping, "AfterAgent": stopping,
}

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
	return &e, nil
}

// call pairs a before with its after. Gemini CLI gives no id, but repeats the input.
func (e *event) call() string {
	input, _ := json.Marshal(e.Input)
	return userdir.Key(cmp.Or(e.CallID, e.Tool+string(input)))
}

func (e *event) isShell() bool { return e.Tool == "Bash" || e.Tool == "run_shell_command" }

var envelopeFile = regexp.MustCompile(`(?m)^[ \t]*\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$`)

// paths returns the absolute paths of the files that an edit tool writes.
func (e *event) paths() []string {
	input, _ := e.Input.(map[string]any)
	var names []string
	switch e.Tool {
	case "Edit", "MultiEdit", "Write", "replace", "write_file":
		if name, ok := input["file_path"].(string); ok && name != "" {
			names = []string{name}
		}
	case "apply_patch":
		envelope, _ := input["command"].(string)
		for _, match := range envelopeFile.FindAllStringSubmatch(envelope, -1) {
			names = append(names, strings.TrimSpace(match[1]))
		}
	}
	for i, name := range names {
		if !filepath.IsAbs(name) {
			names[i] = filepath.Join(e.Dir, name)
		}
	}
	return names
}
