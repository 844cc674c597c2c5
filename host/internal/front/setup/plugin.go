package setup

import (
	_ "embed"
	"encoding/json"
	"errors"
	"strings"
)

// opencode has no hooks, but loads this plugin, which sends its events in their form.
//
//go:embed opencode.ts
var plugin string

const pluginMark = "// Written by `houston-lsp init`"

func editPlugin(source string, o Options) (string, error) {
	if strings.TrimSpace(source) != "" && !strings.Contains(source, pluginMark) {
		return "", errors.New("it is not the plugin that init writes; move it away")
	}
	if o.Remove {
		return "", nil
	}
	command, err := json.Marshal(o.commandFor("hook"))
	return strings.Replace(plugin, `["houston-lsp", "hook"]`, string(command), 1), err
}
