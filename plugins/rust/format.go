package rust

import (
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// Format implements [sdk.Formatter], with rustfmt. It finds its configuration from the folder in which it runs.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	beside := filepath.Join(filepath.Dir(s.Server.Env["CARGO"]), "rustfmt")
	rustfmt, known := fspath.FirstProgram(append([]string{beside}, sdk.OnPath("rustfmt")...)...), manifests{}
	return tidy.Keep(ctx, s, edits, tidy.Filter(s, func(path string) sdk.Command {
		dir := known.packageOf(s, path)
		if rustfmt == "" || dir == "" {
			return sdk.Command{}
		}
		edition, isOwn := known.at(s, dir).Package.Edition.(string)
		if top := known.at(s, known.workspaceOf(s, path)); !isOwn && top != nil && top.Workspace != nil {
			edition = top.Workspace.Package.Edition
		}
		return sdk.Command{Args: []string{rustfmt, "--edition", cmp.Or(edition, "2015")}, Dir: dir}
	}))
}
