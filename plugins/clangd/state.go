package clangd

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"slices"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A state is what the driver remembers of one clangd.
type state struct {
	*graph
	macros reach.Cache[macros]

	folder            string        // in the home, for the index
	current, previous configuration // zero unless a build tool is asked for the flags

	witnesses map[string][]string // by included file: the units that last showed errors in it
	sought    map[string][]string // by file that is owed a verdict: the changed names that it has
	fields    set                 // whether such a name is only a field's
	deleted   set                 // the last elements of the paths of deleted files
	lost      set                 // the C definitions that edits took away

	indexed bool // the background index has been built
	asked   bool // a query has been prepared for

	mu        sync.Mutex // guards the rest, since files are parsed in parallel
	version   int        // the last one given to a draft
	sent      map[string]command
	preambles map[string]string // of the open documents, when they were opened
	wholes    map[string]whole  // by C++ unit
	drafts    set               // those that are open
	parsable  set               // files and drafts whose command is known to work
	outdated  set               // open documents whose preamble clangd would wrongly use again
	changed   set               // files and drafts of which the index holds another text
	doubtful  set               // files that the index lacks, or read with other headers
	flawed    set               // files that have errors when parsed alone, and so are indexed badly
}

// A whole is what the last whole parse of a unit showed.
type whole struct {
	uses   [sha256.Size]byte // of the text's [templateUses]; zero if a header has changed since
	hidden bool              // it had errors that a quick parse misses
}

func newState() state {
	return state{
		macros:    reach.Cache[macros]{Parse: macrosOf, Globs: graphGlobs},
		witnesses: map[string][]string{}, sought: map[string][]string{}, fields: set{}, deleted: set{}, lost: set{},
		sent: map[string]command{}, preambles: map[string]string{}, wholes: map[string]whole{},
		drafts: set{}, parsable: set{}, outdated: set{}, changed: set{}, doubtful: set{}, flawed: set{},
	}
}

// update takes in the session's changes.
func update(ctx context.Context, s *sdk.Session) (*state, error) {
	st := sdk.Memory[state](s)
	if st.sent == nil {
		*st = newState()
	}
	st.macros.Update(s)
	var err error
	if st.graph == nil || slices.ContainsFunc(s.Changes, func(c sdk.Change) bool { return st.needsConfiguring(s, c) }) {
		err = st.configure(ctx, s)
	} else {
		err = st.updateGraph(ctx, s)
	}
	if err != nil {
		return nil, err
	}
	var included []string
	for _, change := range s.Changes {
		path := change.Path
		if isManifest(path) {
			continue
		}
		st.changed[path] = fspath.Within(s.Project, path) && (isSource(path) || isHeader(path))
		if change.Kind == sdk.Deleted {
			st.deleted[filepath.Base(path)] = true
		}
		if preamble, known := st.preambles[path]; !known || change.Kind != sdk.Changed || preamble != preambleOf(textOf(s, path)) {
			st.outdated[path] = true
		}
		if !isSource(path) || st.isIncluded(path) {
			included = append(included, path)
		}
	}
	if len(included) == 0 {
		return st, nil
	}
	for _, path := range st.Above(included...) {
		st.doubtful[path] = true
	}
	// A needless parse costs less than one with old headers, so this does not trust the graph.
	for unit, w := range st.wholes {
		st.wholes[unit] = whole{hidden: w.hidden}
	}
	status, err := s.Status(ctx)
	for _, d := range status.Open {
		if len(included) > 1 || included[0] != d.Path {
			st.outdated[d.Path] = true
		}
	}
	return st, err
}

// forgetParses notes that some files now mean something else, though their texts are the same.
func (st *state) forgetParses(paths ...string) {
	for _, path := range paths {
		if _, parsed := st.parsable[path]; parsed || st.indexed {
			st.doubtful[path] = true
		}
		st.outdated[path] = true
		st.wholes[path] = whole{hidden: st.wholes[path].hidden}
		delete(st.parsable, path)
		delete(st.parsable, aliasOf(path))
	}
}

// wasOurs reports whether an included name is that of a file which has been deleted.
func (st *state) wasOurs(name string) bool { return st.deleted[filepath.Base(name)] }

func (st *state) locked(do func()) {
	st.mu.Lock()
	defer st.mu.Unlock()
	do()
}
