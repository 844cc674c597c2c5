package navigate

import (
	"context"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// keepFormatted formats the new text of each file that was formatted. A longer name shifts
// aligned columns, and a new path changes the order of imports.
func (t turn) keepFormatted(ctx context.Context, plan *Plan) error {
	p := t.project
	if !t.target.Language.Capabilities.Formats {
		return nil
	}
	var edits []sdk.Edit
	for _, file := range plan.Files {
		if file.After != file.Before && t.target.Language.IsSource(file.Path) {
			edits = append(edits, sdk.Edit{Path: p.Abs(file.Destination()), Before: []byte(text.Decode(file.Before)), Created: file.Created})
		}
	}
	answer, err := p.Format(ctx, t.target, t.view(plan.Files), edits)
	if err != nil {
		return err
	}
	byPath, err := t.textEdits(answer)
	for i, file := range plan.Files {
		path, _ := p.Resolve(file.Destination())
		if err == nil && byPath[path] != nil {
			plan.Files[i].After, err = text.Apply(file.After, "", byPath[path])
		}
	}
	return err
}
