package clangd

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Drafts are numbered above anything that the host sends for the same path.
const firstDraftVersion = 1 << 30

// parse reads a file as an open document, and brings the index up to date on it.
func (st *state) parse(ctx context.Context, s *sdk.Session, path string, keepOpen bool) (reading, error) {
	if err := st.lend(ctx, s, path); err != nil {
		return reading{}, err
	}
	status, err := s.Status(ctx)
	if err != nil {
		return reading{}, err
	}
	var outdated bool
	st.locked(func() { outdated = st.outdated[path] })

	var push *sdk.Publication
	if i := slices.IndexFunc(status.Open, func(d sdk.Document) bool { return d.Path == path }); i < 0 && !keepOpen {
		defer func() { _ = s.Close(context.WithoutCancel(ctx), path) }()
	} else if i >= 0 && !outdated {
		push, err = flush(ctx, s, path)
	}
	if push == nil && err == nil {
		push, err = reopen(ctx, s, path)
	}
	if err != nil {
		return reading{}, err
	}
	r, err := st.vet(ctx, s, path, push.Diagnostics)
	preamble := strings.Clone(preambleOf(textOf(s, path)))
	st.locked(func() {
		st.preambles[path] = preamble
		st.outdated[path] = r.missingHeader() != "" // it may be installed at any time
		st.flawed[path] = r.hasError()
		delete(st.changed, path)
		delete(st.doubtful, path)
	})
	return r, err
}

// vet makes sure that there was a parse. For a target that clang does not know, clangd pushes an empty list.
func (st *state) vet(ctx context.Context, s *sdk.Session, path string, diagnostics []sdk.Diagnostic) (reading, error) {
	r, parsable := interpret(diagnostics), false
	st.locked(func() { parsable = st.parsable[path] })
	if parsable || r.failure != "" {
		return r, nil
	}
	built, err := demandTree(ctx, s, path)
	st.locked(func() { st.parsable[path] = built })
	if !built {
		r.failure = "it may name a target or processor that clang does not know"
	}
	return r, err
}

// demandTree sends a cheap request that needs a document's syntax tree, and reports whether it has one.
func demandTree(ctx context.Context, s *sdk.Session, path string) (built bool, err error) {
	err = s.Call(ctx, "textDocument/documentLink", document(path), nil)
	if _, refused := errors.AsType[*sdk.ResponseError](err); refused {
		return false, nil
	}
	return err == nil, err
}

// flush returns the push for an open document's text, or nil if clangd has seen no need for one.
func flush(ctx context.Context, s *sdk.Session, path string) (*sdk.Publication, error) {
	d, err := s.Open(ctx, path)
	for asked := false; err == nil; asked = true {
		published, failure := s.Published(ctx, path)
		if push := published[path]; push.Version == d.Version {
			return &push, nil
		} else if failure != nil || asked {
			return nil, failure
		}
		// This ends clangd's wait for more typing, and is answered after the push.
		_, err = demandTree(ctx, s, path)
	}
	return nil, err
}

// reopen drops the document's preamble. Otherwise the first push could come from the old one.
func reopen(ctx context.Context, s *sdk.Session, path string) (*sdk.Publication, error) {
	d, err := s.Reopen(ctx, path)
	if err != nil {
		return nil, err
	}
	push, err := awaitPush(ctx, s, d)
	return &push, err
}

// awaitPush takes no push without a version, such as the empty one that follows a didClose.
func awaitPush(ctx context.Context, s *sdk.Session, d sdk.Document) (sdk.Publication, error) {
	for cursor := d.Sent; ; {
		n, err := s.Await(ctx, cursor, "textDocument/publishDiagnostics")
		if err != nil {
			return sdk.Publication{}, err
		}
		cursor = n.Cursor
		published, err := s.Published(ctx, d.Path)
		if push := published[d.Path]; err != nil || push.Version == d.Version {
			return push, err
		}
	}
}

// parseWhole reads a unit as a compiler does.
//
// clangd skips the function bodies in a file's leading includes, so it misses
// their errors, and those of instantiating their templates. An empty directive
// on a line before them prevents that. Such a text is no longer the file's, so
// it goes under another spelling of the path, which gets the same command.
func (st *state) parseWhole(ctx context.Context, s *sdk.Session, path, text string) (reading, error) {
	if err := st.lend(ctx, s, path); err != nil {
		return reading{}, err
	}
	alias := aliasOf(path)
	st.locked(func() { st.changed[alias] = true })
	defer st.closeDraft(ctx, s, alias)
	diagnostics, err := st.openDraft(ctx, s, alias, "#\n"+text)
	if err != nil {
		return reading{}, err
	}
	for i := range diagnostics {
		diagnostics[i].Start.Line = max(0, diagnostics[i].Start.Line-1)
	}
	return st.vet(ctx, s, alias, diagnostics)
}

func aliasOf(path string) string {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator) + "." + path[len(volume):]
}

// openDraft shows clangd a text that the host knows nothing of.
func (st *state) openDraft(ctx context.Context, s *sdk.Session, path, text string) ([]sdk.Diagnostic, error) {
	st.closeDraft(ctx, s, path) // a cancelled operation can't close its own
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	d := sdk.Document{Path: path, Sent: status.Cursor}
	st.locked(func() {
		st.version++
		d.Version, st.drafts[path] = firstDraftVersion+st.version, true
	})
	params := map[string]any{"textDocument": map[string]any{"uri": sdk.URI(path), "languageId": "c", "version": d.Version, "text": text}}
	if err := s.Notify(ctx, "textDocument/didOpen", params); err != nil {
		return nil, err
	}
	push, err := awaitPush(ctx, s, d)
	return push.Diagnostics, err
}

func (st *state) closeDraft(ctx context.Context, s *sdk.Session, path string) {
	st.locked(func() {
		if st.drafts[path] && s.Notify(context.WithoutCancel(ctx), "textDocument/didClose", document(path)) == nil {
			delete(st.drafts, path)
		}
	})
}

func document(path string) map[string]any {
	return map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}}
}

// inParallel begins the paths in order, as many at once as clangd has workers.
func inParallel(ctx context.Context, paths []string, do func(ctx context.Context, path string) error) error {
	group, running := errgroup.WithContext(ctx)
	group.SetLimit(runtime.NumCPU())
	for _, path := range paths {
		group.Go(func() error {
			if err := running.Err(); err != nil {
				return err
			}
			return do(running, path)
		})
	}
	return group.Wait()
}
