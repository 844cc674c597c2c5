package rust

import (
	"context"
	"path/filepath"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// state is what the driver knows for one run of a server.
type state struct {
	*layout
	tree string // the private copy that stands for the project

	built   map[string]bool          // the workspaces that cargo has been through, so that its cache is warm
	ownTime map[string]time.Duration // for each, how long the edited packages alone last took

	analyzer *analyzer // nil until the first query
}

// update returns the state, having taken in the session's changes.
func update(ctx context.Context, s *sdk.Session) (st *state, err error) {
	st = sdk.Memory[state](s)
	if st.built == nil {
		st.built, st.ownTime = map[string]bool{}, map[string]time.Duration{}
	}
	for _, change := range s.Changes {
		if filepath.Base(change.Path) == manifestName {
			st.layout = nil
		}
		if st.analyzer != nil && filepath.Ext(change.Path) == ".rs" {
			st.analyzer.note(change)
		}
	}
	if st.layout == nil {
		st.layout, err = readLayout(ctx, s)
	}
	return st, err
}
