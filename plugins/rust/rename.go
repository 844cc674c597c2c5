package rust

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

var keywords = strings.Fields(`_ Self abstract as async await become box break const continue crate do dyn else enum extern
	false final fn for if impl in let loop macro match mod move mut override priv pub ref return self static struct super
	trait true try type typeof unsafe unsized use virtual where while yield`)

// Rename implements [sdk.Renamer]. Given a keyword, rust-analyzer would write a
// raw identifier, or turn a function into a method.
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	if slices.Contains(keywords, req.NewName) {
		return nil, fmt.Errorf("%q is a keyword of Rust", req.NewName)
	}
	return sdk.Rename(ctx, s, req)
}
