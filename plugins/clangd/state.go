package clangd

import (
	"context"
	"slices"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A state is what the driver remembers of one clangd.
type state struct {
	*graph
	witnesses map[string][]string // by included file: the units that last showed errors in it
	indexed   bool                // the background index has been built
	asked     bool                // a query has been prepared for

	mu       sync.Mutex // guards the rest, since files are parsed in parallel
	version  int        // the last one given to a draft
	drafts   set        // those that are open
	parsable set        // files and drafts whose command is known to work
	outdated set        // open documents whose preamble clangd would wrongly use again
	changed  set        // files and drafts of which the index holds another text
	doubtful set        // files that the index lacks, or read with other headers
	flawed   set        // files that have errors when parsed alone, and so are indexed badly
}

type set = map[string]bool

// update takes in the session's changes.
func update(ctx context.Context, s *sdk.Session) (*state, error) {
	st := sdk.Memory[state](s)
	if st.graph == nil {
		g, err := newGraph(ctx, s)
		if err != nil {
			return nil, err
		}
		st.graph, st.witnesses = g, map[string][]string{}
		st.outdated, st.changed, st.doubtful, st.flawed = set{}, set{}, set{}, set{}
		st.drafts, st.parsable = set{}, set{}
		for _, change := range s.Changes {
			st.outdated[change.Path] = true
		}
	}
	if slices.ContainsFunc(s.Changes, func(c sdk.Change) bool { return c.Kind == sdk.Created }) {
		if err := st.addNewFiles(ctx, s); err != nil {
			return nil, err
		}
	}
	var included []string
	for _, change := range s.Changes {
		path := change.Path
		before, known := st.files[path]
		if known {
			st.read(s, path)
			st.changed[path] = isSource(path) || isHeader(path)
		}
		if !known || change.Kind != sdk.Changed || before.preamble != st.files[path].preamble {
			st.outdated[path] = true
		}
		if !isSource(path) || len(st.includers(path)) > 0 {
			included = append(included, path)
		}
	}
	st.followSearchPaths(s)
	if len(included) == 0 {
		return st, nil
	}
	for _, path := range st.dependents(included...) {
		st.doubtful[path] = true
	}
	// A needless parse costs less than one with old headers, so this does not trust the graph.
	status, err := s.Status(ctx)
	for _, d := range status.Open {
		if len(included) > 1 || included[0] != d.Path {
			st.outdated[d.Path] = true
		}
	}
	return st, err
}

func (st *state) locked(do func()) {
	st.mu.Lock()
	defer st.mu.Unlock()
	do()
}
