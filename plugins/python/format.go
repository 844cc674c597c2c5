package python

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// Format implements [sdk.Formatter], with those of ruff, isort and black that the project configures.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	env, err := chooseEnvironment(s, s.Root, readConfig(s, s.Root))
	if err != nil {
		return nil, err
	}
	tool := func(name string, args ...string) tidy.Tool {
		program := workplace{Session: s, env: env}.find(name)
		return tidy.Filter(s, func(path string) sdk.Command {
			dir := configuredIn(s, path, name)
			if program == "" || dir == "" {
				return sdk.Command{}
			}
			rel, _ := filepath.Rel(dir, path)
			// Whether an import is the project's own depends on which files there are.
			return sdk.Command{Args: slices.Concat([]string{program}, args, []string{"./" + rel, "-"}), Dir: dir, InTree: name != "black"}
		})
	}
	return tidy.Keep(ctx, s, edits,
		tool("ruff", "check", "--no-cache", "--quiet", "--fix-only", "--fixable=I001,RUF022", "--stdin-filename"),
		tool("isort", "--quiet", "--filename"),
		tool("ruff", "format", "--no-cache", "--stdin-filename"),
		tool("black", "--quiet", "--stdin-filename"),
	)
}

// configuredIn returns the folder in which a tool is configured for a file, or "".
func configuredIn(s *sdk.Session, path, tool string) string {
	if tool == "ruff" {
		return ruffDir(s, path)
	}
	for _, dir := range s.Parents(path) {
		tools, _ := readTOML(s, filepath.Join(dir, pyproject))["tool"].(map[string]any)
		if tools[tool] != nil || fspath.Exists(filepath.Join(dir, "."+tool+".cfg")) {
			return dir
		}
	}
	return ""
}
