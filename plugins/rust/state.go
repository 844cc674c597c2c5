package rust

import (
	"context"
	"path/filepath"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// state is what the driver knows for one run of a server.
type state struct {
	*layout
	tree string // the private copy that stands for the project

	recentCargo bool // its version has been seen to do

	built   map[string]bool          // the workspaces that cargo has been through, so that its cache is warm
	ownTime map[string]time.Duration // for each, how long the edited packages alone last took

	options  options
	outlines reach.Cache[outline]
	tracked  map[string]bool   // the inputs that the host has been told of
	standIns map[string]string // for variables that env! reads

	platform platform                // nil until needed
	compiled map[string]localPackage // by folder, as of the last main build that got through each
	erring   []featureSet            // those with errors of their own, oldest first, so that each error keeps its label

	analyzer *analyzer // nil until the first query
}

// update returns the state, having taken in the session's changes.
func update(ctx context.Context, s *sdk.Session) (st *state, err error) {
	st = sdk.Memory[state](s)
	if st.built == nil {
		*st = state{
			built: map[string]bool{}, ownTime: map[string]time.Duration{}, outlines: reach.Cache[outline]{Parse: outlineOf},
			tracked: map[string]bool{}, standIns: map[string]string{},
			compiled: map[string]localPackage{},
		}
	}
	if err := s.Options(&st.options); err != nil {
		return nil, err
	}
	st.outlines.Update(s)
	for _, change := range s.Changes {
		if filepath.Base(change.Path) == manifestName {
			st.layout = nil
		}
		if st.analyzer != nil && isSource(change.Path) {
			st.analyzer.note(change)
		}
	}
	if st.layout != nil {
		return st, nil
	}
	clear(st.compiled)
	if st.layout, err = readLayout(ctx, s); err != nil {
		return nil, err
	}
	return st, st.track(ctx, s, st.outsideInputs(s))
}

func isSource(path string) bool { return filepath.Ext(path) == ".rs" }
