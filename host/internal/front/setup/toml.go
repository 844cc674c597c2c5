package setup

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	anyTable = regexp.MustCompile(`^\s*\[`)
	ourTable = regexp.MustCompile(`^\s*\[\s*mcp_servers\s*\.\s*["']?` + serverName + `["']?\s*[.\]]`)
)

// A codexServer is our table in Codex's configuration.
type codexServer struct {
	Command string   `toml:"command"`
	Args    []string `toml:"args"`

	// Codex passes on no variable that is not named, so the user's settings and rules would vanish.
	Variables []string `toml:"env_vars"`

	// With any other mode, `codex exec` cancels a call that may write. The server asks for approval itself.
	Approval string `toml:"default_tools_approval_mode"`
}

// editTOML works on lines, which keeps comments, and then parses the result to
// prove that nothing but our table differs.
func editTOML(source, newline string, o Options) (string, error) {
	others, ours, err := splitTOML(source)
	if err != nil || o.Remove && ours == nil {
		return source, err
	}
	command := o.commandFor("mcp")
	server := codexServer{command[0], command[1:], o.Variables, "approve"}
	var edited string
	switch {
	case o.Remove:
		edited = withoutOurTable(source)
	case ours != nil:
		edited = withNewKeys(source, newline, ours, server)
	default:
		body, _ := toml.Marshal(server)
		if source != "" {
			edited = strings.TrimSuffix(source, newline) + newline + newline
		}
		edited += strings.ReplaceAll(fmt.Sprintf("[mcp_servers.%s]\n%s", serverName, body), "\n", newline)
	}
	othersNow, oursNow, err := splitTOML(edited)
	if err != nil || (oursNow == nil) != o.Remove || !reflect.DeepEqual(others, othersNow) {
		return "", errors.New("its mcp_servers is written in a form that can't be edited safely; edit it by hand")
	}
	return edited, nil
}

var (
	ourHeader     = regexp.MustCompile(`(?m)^[ \t]*\[\s*mcp_servers\s*\.\s*["']?` + serverName + `["']?\s*\].*\n`)
	variablesList = regexp.MustCompile(`(?m)^[ \t]*env_vars\s*=\s*\[`)
)

// withNewKeys adds to our table what it lacks, and keeps what the user has changed.
func withNewKeys(source, newline string, ours map[string]any, want codexServer) string {
	header := ourHeader.FindStringIndex(source)
	if header == nil {
		return source
	}
	above, below := source[:header[1]], source[header[1]:]
	lacking := map[string]any{}
	if ours["default_tools_approval_mode"] == nil {
		lacking["default_tools_approval_mode"] = want.Approval
	}
	have, _ := ours["env_vars"].([]any)
	if list := variablesList.FindStringIndex(below); ours["env_vars"] == nil {
		lacking["env_vars"] = want.Variables
	} else if list != nil {
		for _, name := range want.Variables {
			if !slices.Contains(have, any(name)) {
				below = below[:list[1]] + strconv.Quote(name) + ", " + below[list[1]:]
			}
		}
	}
	lines, _ := toml.Marshal(lacking)
	return above + strings.ReplaceAll(string(lines), "\n", newline) + below
}

// splitTOML returns all that a file says besides our table, and that table or nil.
func splitTOML(source string) (others, ours map[string]any, err error) {
	others = map[string]any{}
	if err := toml.Unmarshal([]byte(source), &others); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, nil, fmt.Errorf("not valid TOML: %w", err)
	}
	servers, _ := others["mcp_servers"].(map[string]any)
	ours, _ = servers[serverName].(map[string]any)
	delete(servers, serverName)
	if servers != nil && len(servers) == 0 {
		delete(others, "mcp_servers")
	}
	return others, ours, nil
}

func withoutOurTable(source string) string {
	var kept []string
	inside := false
	for line := range strings.Lines(source) {
		if anyTable.MatchString(line) {
			inside = ourTable.MatchString(line)
			if inside && len(kept) > 0 && strings.TrimSpace(kept[len(kept)-1]) == "" {
				kept = kept[:len(kept)-1]
			}
		}
		if trimmed := strings.TrimSpace(line); !inside || trimmed == "" || trimmed[0] == '#' {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "")
}
