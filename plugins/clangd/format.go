package clangd

import (
	"context"
	"encoding/json"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// Format implements [sdk.Formatter], with clang-format where the project configures it.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	program := fspath.FirstProgram(sdk.OnPath("clang-format")...)
	return tidy.Keep(ctx, s, edits, tidy.Filter(s, func(path string) sdk.Command {
		if program == "" || s.Nearest(path, ".clang-format", "_clang-format") == "" {
			return sdk.Command{}
		}
		return sdk.Command{Args: []string{program, "--assume-filename=" + path}}
	}))
}
