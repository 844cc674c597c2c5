package golang

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A state is what the driver remembers of one gopls.
type state struct {
	session   *sdk.Session // the one in hand, for the graph's callbacks
	main      target
	release   *release // nil until the first contact
	untracked error    // why the modules beside the project are not tracked

	// What the view holds. The first two are nil until needed.
	modules    modules
	layout     *layout
	headers    reach.Cache[header]
	outlines   reach.Cache[outline]
	graph      *reach.Graph
	overridden set // the files whose text is not the disk's

	health map[string]health // by module folder, until an import, a manifest or the layout changes
	cgo    map[string]cgoInputs

	findings
}

// findings are what earlier verdicts found, which decides how little the next one can ask.
type findings struct {
	loads    bool // a sweep found that the project loads, and no manifest or C input has changed since
	missing  sdk.Missing
	sawCycle bool
	swept    bool // the last verdict on an edit was a sweep, so its baseline must be one

	analyzed set                 // the folders that have been pulled, so that another pull is quick
	failing  set                 // the files that have errors on disk
	tangled  set                 // the folders with errors that hide others, or that several files share
	warned   set                 // the files that have had warnings
	failedIn map[string][]target // the other targets for which each file had errors
}

func newState(s *sdk.Session) state {
	return state{
		main:       userTarget(s, s.Server.Env),
		headers:    reach.Cache[header]{Parse: parseHeader},
		outlines:   reach.Cache[outline]{Parse: outlineOf},
		overridden: set{},
		findings:   findings{analyzed: set{}, failing: set{}, tangled: set{}, warned: set{}, failedIn: map[string][]target{}},
	}
}

func outlineOf(_, text string) outline {
	o, _ := parseOutline(text)
	return o
}

// update takes in the session's changes.
func update(ctx context.Context, s *sdk.Session) (*state, error) {
	st := sdk.Memory[state](s)
	if st.graph == nil {
		*st = newState(s)
		st.graph = reach.NewGraph(st.language())
	}
	st.session = s
	before := map[string]header{}
	for _, change := range s.Changes {
		st.overridden[change.Path] = true
		switch {
		case isGo(change.Path) && change.Kind == sdk.Changed && st.layout != nil:
			before[change.Path] = st.header(s, change.Path)
		case isGo(change.Path) || filepath.Base(change.Path) == ".gitignore":
			st.layout = nil
		case isManifest(change.Path) || isModuleInput(change.Path):
			st.modules, st.layout, st.loads = nil, nil, false
			st.graph.Relink()
		}
	}
	for path := range st.overridden {
		if !s.Overridden(path) {
			delete(st.overridden, path)
		}
	}
	st.headers.Update(s)
	st.outlines.Update(s)
	for path, h := range before {
		if !sameLayout(h, st.header(s, path)) {
			st.layout = nil
		}
		if !slices.Equal(h.imports, st.header(s, path).imports) {
			st.health = nil
		}
	}
	if st.layout == nil && len(s.Changes) > 0 {
		st.health = nil
	}
	st.graph.Update(s)
	if st.modules != nil {
		return st, nil
	}
	var err error
	st.modules, err = findModules(ctx, s)
	return st, err
}

// attach is update for an operation that has a server, which it tells of the build's other inputs.
func attach(ctx context.Context, s *sdk.Session) (*state, error) {
	st, err := update(ctx, s)
	if err != nil {
		return nil, err
	}
	if st.release == nil {
		if err := st.greet(ctx, s); err != nil {
			return nil, err
		}
	}
	if err := st.survey(ctx, s); err != nil {
		return nil, err
	}
	return st, st.refreshCgo(ctx, s)
}

// greet is the first contact with a server.
func (st *state) greet(ctx context.Context, s *sdk.Session) error {
	found := askRelease(ctx, s, s.Server.Command[0])
	if err := found.checkAge(s.Capabilities); err != nil {
		return err
	}
	_, st.untracked = s.Track(ctx, st.modules.beside(s)...)
	if ctx.Err() == nil {
		st.release = &found
	}
	return ctx.Err()
}

func (st *state) header(s *sdk.Session, path string) header { return st.headers.Get(s, path) }

func (st *state) outline(s *sdk.Session, path string) outline { return st.outlines.Get(s, path) }

func isManifest(path string) bool {
	return slices.Contains([]string{"go.mod", "go.work", "go.sum"}, filepath.Base(path))
}

func isModuleInput(path string) bool {
	return filepath.Ext(path) == ".sum" || filepath.Base(path) == "modules.txt"
}
