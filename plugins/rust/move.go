package rust

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Move implements [sdk.Mover]. rust-analyzer renames a module that stays beside its siblings, and mends nothing for any other move.
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	special := func(path string) bool {
		name := filepath.Base(path)
		return name == "mod.rs" || name == "lib.rs" || name == "main.rs"
	}
	if filepath.Dir(req.Path) != filepath.Dir(req.NewPath) || special(req.Path) || special(req.NewPath) {
		return nil, errors.New("refused, because a module can be moved only within its folder; move it by hand, and a check will list what breaks")
	}
	return sdk.Move(ctx, s, req)
}
