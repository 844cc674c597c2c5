package generic_test

import (
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

const driver = "./cmd/houston-lsp-driver-generic"

func conform(t *testing.T, entry map[string]any, files map[string]string, suite drivertest.Suite) {
	t.Parallel()
	drivertest.Need(t, entry["command"].(string), "run `make test`")
	suite.Setup = drivertest.Setup{Drivers: []string{driver}, Files: files, Settings: map[string]any{"lspServers": []any{entry}}}
	suite.Language = entry["id"].(string)
	drivertest.Run(t, suite)
}

// It only pushes, and names no version.
func TestYAML(t *testing.T) {
	conform(t, map[string]any{
		"id": "yaml", "command": "yaml-language-server", "args": []string{"--stdio"}, "extensions": []string{"YML"}, "languageId": "yaml",
		"settings": map[string]any{"yaml": map[string]any{"validate": true, "schemaStore": map[string]bool{"enable": false}}},
	}, map[string]string{"a.yml": "name: a\nsize: 1\n"}, drivertest.Suite{File: "a.yml", Old: "size", New: "name"})
}

func TestBash(t *testing.T) {
	drivertest.Need(t, "shellcheck", "apt install shellcheck")
	conform(t, map[string]any{
		"id": "bash", "command": "bash-language-server", "args": []string{"start"}, "extensions": []string{".sh"}, "languageId": "shellscript",
	}, map[string]string{"a.sh": "#!/bin/bash\ngreet() { echo \"$1\"; }\ngreet \"$@\"\n"},
		drivertest.Suite{File: "a.sh", Old: `greet "$@"`, New: "greet $@", Symbol: "greet", NewName: "welcome"})
}

// It pushes nothing for a clean file, and no version when it withdraws an error.
func TestLua(t *testing.T) {
	conform(t, map[string]any{
		"id": "lua", "command": "lua-language-server", "args": []string{"--logpath=${home}/log", "--metapath=${home}/meta"}, "extensions": []string{"lua"},
	}, map[string]string{"a.lua": "local size = 1 + 2\nprint(size)\n"}, drivertest.Suite{File: "a.lua", Old: "1 + 2", New: "1 + * 2"})
}

func TestScripts(t *testing.T) {
	t.Parallel()
	testrig.Scripts(t, "generic", driver)
}
