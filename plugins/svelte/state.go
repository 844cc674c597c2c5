package svelte

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// state is what the driver knows for one run of the server.
type state struct {
	layout *layout
	graph  *reach.Graph

	unshown  map[string]bool // files whose text in the view the server may not have taken in
	overlaid map[string]bool // scripts for which it has another text than the disk
	garbled  map[string]bool // components that could not be parsed at their last verdict
}

// attach takes in a session's changes. The server hears of them only from show,
// since that makes it load the project, which an edit with no dependents does not need.
func attach(ctx context.Context, s *sdk.Session) (*state, error) {
	st := sdk.Memory[state](s)
	// The server goes on resolving imports to a deleted file, even after one of that name is back.
	needsRestart := func(c sdk.Change) bool {
		return st.layout.isConfig(c.Path) || c.Kind == sdk.Deleted && matches(sourceGlobs, c.Path)
	}
	if st.layout == nil {
		if err := st.load(ctx, s); err != nil {
			return nil, err
		}
	} else if slices.ContainsFunc(s.Changes, needsRestart) {
		return nil, sdk.ErrRestart
	}
	st.graph.Update(s)
	for _, c := range s.Changes {
		st.unshown[c.Path] = true
	}
	return st, nil
}

func (st *state) load(ctx context.Context, s *sdk.Session) error {
	l, err := readLayout(ctx, s)
	if err != nil {
		return err
	}
	if _, err := s.Track(ctx, l.generated()...); err != nil {
		return err
	}
	loaders, err := s.Files(ctx, loaderGlobs...)
	if err != nil {
		return err
	}
	language := reach.Language{Imports: importsOf, Declarations: declarationsOf, Keys: l.keysOf, Resolve: l.resolve, Globs: sourceGlobs}
	*st = state{layout: l, graph: reach.NewGraph(language), unshown: map[string]bool{}, overlaid: map[string]bool{}, garbled: map[string]bool{}}
	for _, path := range loaders {
		st.unshown[path] = true
	}
	return nil
}

// show makes the server take in all that changed. It leaves to its caller a component that is to be pulled next, alone.
func (st *state) show(ctx context.Context, s *sdk.Session, next []string) error {
	if len(next) == 1 && len(st.unshown) == 1 && st.unshown[next[0]] {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(st.unshown)) {
		show := st.showScript
		if isComponent(path) {
			show = showComponent
		}
		if err := show(ctx, s, path); err != nil {
			return err
		}
		delete(st.unshown, path)
	}
	return nil
}

// showComponent asks something about an open component. Until then its importers see its old text.
func showComponent(ctx context.Context, s *sdk.Session, path string) error {
	status, err := s.Status(ctx)
	if err != nil || !slices.ContainsFunc(status.Open, func(d sdk.Document) bool { return d.Path == path }) {
		return err
	}
	return s.Call(ctx, "textDocument/definition", at(path, sdk.Position{}), nil)
}

func (st *state) showScript(ctx context.Context, s *sdk.Session, path string) error {
	proxy := st.layout.proxyOf(path)
	if proxy == "" && !s.Overridden(path) && !st.overlaid[path] {
		return nil // the server has been told to read it
	}
	text, ok := reach.Read(s, path)
	if !ok {
		return nil
	}
	if proxy != "" {
		if err := sendScript(ctx, s, proxy, proxyText(text)); err != nil {
			return err
		}
	}
	st.overlaid[path] = true
	if err := sendScript(ctx, s, path, text); err != nil {
		return err
	}
	st.overlaid[path] = s.Overridden(path)
	return nil
}

func sendScript(ctx context.Context, s *sdk.Session, path, text string) error {
	// The server drops the text of a file that it has not loaded. This request loads it.
	if err := s.Call(ctx, "$/getFileReferences", sdk.URI(path), nil); err != nil {
		return err
	}
	return s.Notify(ctx, "$/onDidChangeTsOrJsFile", object{"uri": sdk.URI(path), "changes": []object{{"text": text}}})
}

type object = map[string]any

func at(path string, position sdk.Position) object {
	return object{"textDocument": object{"uri": sdk.URI(path)}, "position": position}
}
