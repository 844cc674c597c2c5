// Package setup adds houston-lsp to the configuration of coding agents, and
// removes it again. It leaves every other byte of their files as it is.
package setup

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/renameio/v2/maybe"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const serverName = "houston-lsp"

type agent struct {
	hookFile   string
	matcher    string
	toolEvents []string
	stopEvent  string
	timeout    int64 // in the agent's own unit

	mcpFile, mcpKey string
	mcpType         string
	advice          string
}

var agents = map[string]agent{
	"claude": {
		hookFile: ".claude/settings.json", matcher: "Edit|MultiEdit|Write|Bash", timeout: int64(hook.Timeout.Seconds()),
		toolEvents: []string{"PreToolUse", "PostToolUse", "PostToolUseFailure"}, stopEvent: "Stop",
		mcpFile: ".mcp.json", mcpKey: "mcpServers",
	},
	"codex": {
		hookFile: ".codex/hooks.json", matcher: "apply_patch|Bash", timeout: int64(hook.Timeout.Seconds()),
		toolEvents: []string{"PreToolUse", "PostToolUse"}, stopEvent: "Stop",
		mcpFile: ".codex/config.toml",
		advice:  "Codex runs these hooks once you trust them in /hooks.",
	},
	"gemini": {
		hookFile: ".gemini/settings.json", matcher: "replace|write_file|run_shell_command", timeout: hook.Timeout.Milliseconds(),
		toolEvents: []string{"BeforeTool", "AfterTool"}, stopEvent: "AfterAgent",
		mcpFile: ".gemini/settings.json", mcpKey: "mcpServers",
	},
	"cursor": {mcpFile: ".cursor/mcp.json", mcpKey: "mcpServers"},
	"vscode": {mcpFile: ".vscode/mcp.json", mcpKey: "servers", mcpType: "stdio"},
}

// Agents returns the names of the agents.
func Agents() []string { return slices.Sorted(maps.Keys(agents)) }

// A Change is a file's bytes before and after. No file is the same as an empty one.
type Change struct {
	Path          string // root-relative
	Before, After string
}

// Plan works out what adding or removing houston-lsp changes, and returns any
// advice for the user. Command is the program and its flags.
func Plan(root workspace.Root, name string, command []string, remove bool) (changes []Change, advice string, err error) {
	name = strings.NewReplacer("-cli", "", "claude-code", "claude", "vs-code", "vscode").Replace(strings.ToLower(name))
	a, ok := agents[name]
	if !ok {
		return nil, "", fault.New(fault.InvalidParams, "there is no agent named %q; choose one of %s", name, strings.Join(Agents(), ", "))
	}
	for _, rel := range slices.Compact([]string{cmp.Or(a.hookFile, a.mcpFile), a.mcpFile}) {
		path, err := root.Resolve(rel)
		if fault.KindOf(err) == fault.OutsideProject {
			return nil, "", fault.New(fault.OutsideProject, "%s is a link out of the project; run init with the --root where it lies", rel)
		} else if err != nil {
			return nil, "", err
		}
		change := Change{Path: root.Rel(path)}
		if change.Before, err = root.ReadRaw(path); err != nil && !workspace.Absent(err) {
			return nil, "", err
		}
		if change.After, err = a.edit(rel, change.Before, command, remove); err != nil {
			return nil, "", fault.New(fault.InvalidSettings, "%s: %w; no file was changed", rel, err)
		}
		if change.After == "" && change.Before != "" && change.Path != rel { // removing it would leave a link to nothing
			change.After = map[string]string{".json": "{}\n", ".toml": "\n"}[filepath.Ext(rel)]
		}
		if change.After != change.Before {
			changes = append(changes, change)
		}
	}
	return changes, a.advice, nil
}

func (a agent) edit(rel, raw string, command []string, remove bool) (string, error) {
	if !utf8.ValidString(raw) || text.Binary(raw) {
		return "", errors.New("it is not UTF-8")
	}
	source := strings.TrimPrefix(raw, text.BOM)
	newline := "\n"
	if strings.Contains(source, "\r\n") {
		newline = "\r\n"
	}
	server := mcpServer{Type: a.mcpType, Command: command[0], Args: slices.Concat([]string{"mcp"}, command[1:])}
	var edited string
	var err error
	if filepath.Ext(rel) == ".toml" {
		edited, err = editTOML(source, newline, server, remove)
	} else {
		edited, err = editJSON(source, newline, func(d *document) error {
			var hookErr, mcpErr error
			if rel == a.hookFile {
				hookErr = d.editHooks(a, Quote(slices.Concat(command[:1], []string{"hook"}, command[1:])), remove)
			}
			if rel == a.mcpFile {
				mcpErr = d.editServers(a.mcpKey, server, remove)
			}
			return cmp.Or(hookErr, mcpErr)
		})
	}
	if edited == "" && source != "" {
		return "", err
	}
	return raw[:len(raw)-len(source)] + edited, err
}

type mcpServer struct {
	Type    string   `json:"type,omitempty" toml:"-"`
	Command string   `json:"command"        toml:"command"`
	Args    []string `json:"args"           toml:"args"`
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Quote returns a command line for a POSIX shell, which is how agents run hooks.
func Quote(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// Write makes the changes. A file that is left with nothing in it is removed.
func Write(root workspace.Root, changes []Change) error {
	for _, change := range changes {
		path := root.Abs(change.Path)
		var err error
		if change.After == "" {
			if err = os.Remove(path); filepath.Dir(path) != string(root) {
				_ = os.Remove(filepath.Dir(path)) // only if it is empty
			}
		} else if err = os.MkdirAll(filepath.Dir(path), 0o755); err == nil {
			err = maybe.WriteFile(path, []byte(change.After), 0o644) // an existing file keeps its mode
		}
		if err != nil {
			return fault.New(fault.WriteFailed, "%s can't be written: %w", change.Path, err)
		}
	}
	return nil
}
