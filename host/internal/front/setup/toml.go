package setup

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

var (
	anyTable = regexp.MustCompile(`^\s*\[`)
	ourTable = regexp.MustCompile(`^\s*\[\s*mcp_servers\s*\.\s*["']?` + serverName + `["']?\s*[.\]]`)
)

// editTOML works on lines, which keeps comments, and then parses the result to
// prove that nothing but our table differs.
func editTOML(source, newline string, server mcpServer, remove bool) (string, error) {
	others, present, err := splitTOML(source)
	if err != nil || present != remove {
		return source, err
	}
	var edited string
	if remove {
		edited = withoutOurTable(source)
	} else {
		body, err := toml.Marshal(server)
		if err != nil {
			return "", err
		}
		if edited = source; source != "" {
			edited = strings.TrimSuffix(source, newline) + newline + newline
		}
		edited += strings.ReplaceAll(fmt.Sprintf("[mcp_servers.%s]\n%s", serverName, body), "\n", newline)
	}
	if othersNow, presentNow, err := splitTOML(edited); err != nil || presentNow == remove || !reflect.DeepEqual(others, othersNow) {
		return "", errors.New("its mcp_servers is written in a form that can't be edited safely; edit it by hand")
	}
	return edited, nil
}

// splitTOML returns all that a file says besides our table, and whether it has that.
func splitTOML(source string) (others map[string]any, present bool, err error) {
	others = map[string]any{}
	if err := toml.Unmarshal([]byte(source), &others); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, false, fmt.Errorf("not valid TOML: %w", err)
	}
	servers, _ := others["mcp_servers"].(map[string]any)
	_, present = servers[serverName]
	if delete(servers, serverName); servers != nil && len(servers) == 0 {
		delete(others, "mcp_servers")
	}
	return others, present, nil
}

func withoutOurTable(source string) string {
	var kept []string
	inside := false
	for line := range strings.Lines(source) {
		if anyTable.MatchString(line) {
			if inside = ourTable.MatchString(line); inside && len(kept) > 0 && strings.TrimSpace(kept[len(kept)-1]) == "" {
				kept = kept[:len(kept)-1]
			}
		}
		if trimmed := strings.TrimSpace(line); !inside || trimmed == "" || trimmed[0] == '#' {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "")
}
