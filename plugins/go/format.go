package golang

import (
	"context"
	"encoding/json"
	"go/format"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// Format implements [sdk.Formatter], with gofmt's own library.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	return tidy.Keep(ctx, s, edits, func(_ context.Context, texts tidy.Texts, _ bool) tidy.Texts {
		wanted := tidy.Texts{}
		for path, text := range texts {
			if formatted, err := format.Source([]byte(text)); err == nil {
				wanted[path] = string(formatted)
			}
		}
		return wanted
	})
}
