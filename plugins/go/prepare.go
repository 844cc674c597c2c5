package golang

import (
	"context"
	"fmt"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
)

// Prepare implements [sdk.Preparer]. gopls holds a query until its build has
// loaded, so what is left is to say what lies outside that build.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	begin := attach
	if req.Method == "" {
		begin = update
	}
	st, err := begin(ctx, s)
	if err != nil {
		return sdk.Readiness{}, err
	}
	own := st.modules
	if m := st.modules.of(req.Path); m != nil && req.Method != "" && req.Method != "workspace/symbol" {
		own = modules{m}
	}
	h, err := st.healthOf(ctx, s, own)
	ready := sdk.Readiness{Missing: h.missing}
	if err != nil || req.Method == "" {
		return ready, err
	}
	if err := st.loadChanged(ctx, s, nil); err != nil {
		return ready, err
	}
	switch {
	case req.Method == "textDocument/documentSymbol":
	case h.failure != "":
		ready.Incomplete = "the Go project does not load: " + h.failure
	case req.Method == "workspace/symbol":
		err = st.openBuilds(ctx, s, st.modules)
	case st.isStray(ctx, s, req.Path):
		err = fmt.Errorf("gopls can't answer for %s: %s", req.Path, notInPackage)
	case queries.SeeksUses(req.Method):
		ready.Incomplete, ready.Resolved, err = st.appraiseSearch(ctx, s, req)
		if len(h.missing.Names) > 0 {
			ready.Resolved = nil // a value of a missing type has no members
		}
	}
	return ready, err
}

func (st *state) isStray(ctx context.Context, s *sdk.Session, path string) bool {
	if st.main.takes(path, st.header(s, path)) {
		return false
	}
	inPackage, err := load(ctx, s, path)
	return err == nil && !inPackage
}
