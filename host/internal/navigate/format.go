package navigate

import (
	"context"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// keepFormatted formats the new text of each file that was formatted. A longer name shifts
// aligned columns, and a new path changes the order of imports.
func (t turn) keepFormatted(ctx context.Context, plan *Plan) {
	if !t.target.Language.Capabilities.Formats {
		return
	}
	format := func(path, raw string) string {
		var edits []text.Edit
		params := object{"textDocument": object{"uri": sdk.URI(path)}, "options": object{"tabSize": 4, "insertSpaces": false}}
		if t.callOn(ctx, path, "textDocument/formatting", params, &edits) != nil {
			return raw // the plan's check says why
		}
		if formatted, err := text.Apply(raw, "", edits); err == nil {
			return formatted
		}
		return raw
	}
	if t.Server.Show(ctx, nil, t.at.path) != nil {
		return
	}
	view := workspace.View{}
	for _, file := range plan.Files {
		path := t.project.Abs(file.Path)
		if !file.Created && file.After != file.Before && t.target.Language.IsSource(path) && format(path, file.Before) == file.Before {
			view[path] = new(text.Decode(file.After))
		}
	}
	if len(view) == 0 || t.Server.Show(ctx, view, t.at.path) != nil {
		return
	}
	for i, file := range plan.Files {
		if path := t.project.Abs(file.Path); view[path] != nil {
			plan.Files[i].After = format(path, file.After)
		}
	}
}
