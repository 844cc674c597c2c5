package rust

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const statusMethod = "experimental/serverStatus"

// analyzer is what the driver knows of a running rust-analyzer.
type analyzer struct {
	unread  map[string]bool // the files that it may have yet to read again, and whether they came or went
	missing *sdk.Missing    // nil until cargo has been asked

	heard  sdk.Cursor // of the latest status
	status struct {
		Health, Message string
		Quiescent       bool
	}

	linked map[string]bool // whether a file is in a crate, until the next change
}

func (a *analyzer) note(change sdk.Change) {
	a.unread[change.Path] = a.unread[change.Path] || change.Kind != sdk.Changed
}

// Prepare implements [sdk.Preparer].
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	st, err := update(ctx, s)
	if err != nil {
		return sdk.Readiness{}, err
	}
	workspace := st.workspaceOf(s, filepath.Join(s.Root, manifestName))
	if req.Method == "" {
		missing, err := st.findMissing(ctx, s, workspace)
		return sdk.Readiness{Missing: missing}, err
	}
	if st.analyzer == nil {
		st.analyzer = &analyzer{unread: map[string]bool{}, linked: map[string]bool{}}
	}
	a := st.analyzer
	if a.missing == nil {
		missing, err := st.findMissing(ctx, s, workspace)
		if err != nil {
			return sdk.Readiness{}, err
		}
		a.missing = &missing
	}
	ready := sdk.Readiness{Missing: *a.missing}
	if req.Method == "textDocument/documentSymbol" {
		return ready, nil
	}
	if err := st.catchUp(ctx, s); err != nil {
		return ready, err
	}
	switch {
	case workspace == "":
		ready.Incomplete = "there is no Cargo.toml above " + req.Path
	case len(ready.Missing.Names) > 0:
		ready.Incomplete = "dependencies are missing; run `cargo fetch`"
	case a.status.Health != "ok":
		ready.Incomplete = "rust-analyzer did not load the whole workspace: " + a.status.Message
	case req.Method != "workspace/symbol":
		ready.Incomplete, err = st.unseen(ctx, s, req, workspace)
	}
	return ready, err
}

// The places in a package where cargo finds a target that the manifest does not name.
var targetPlace = regexp.MustCompile(`^(src/(lib|main)|(src/bin|tests|examples|benches)/[^/]+(/main)?)\.rs$`)

// catchUp returns once the server has loaded what is on disk. It reads watched
// files in the background, with no word of when it is done.
func (st *state) catchUp(ctx context.Context, s *sdk.Session) error {
	a := st.analyzer
	if err := a.awaitQuiescence(ctx, s); err != nil || len(a.unread) == 0 {
		return err
	}
	var requests []string
	for _, path := range slices.Sorted(maps.Keys(a.unread)) {
		if err := a.tell(ctx, s, path); err != nil {
			return err
		}
		dir := st.packageOf(s, path)
		if dir == "" {
			continue
		}
		if rel, _ := filepath.Rel(dir, path); a.unread[path] && targetPlace.MatchString(filepath.ToSlash(rel)) {
			requests = appendNew(requests, "rust-analyzer/reloadWorkspace")
		}
		if st.at(s, dir).Lib.ProcMacro {
			requests = appendNew(requests, "rust-analyzer/rebuildProcMacros")
		}
	}
	for _, method := range requests {
		if err := a.reload(ctx, s, method); err != nil {
			return err
		}
	}
	// The server may take up an edit only after the rebuild that followed it has begun.
	if strings.Contains(a.status.Message, "need to be rebuilt") {
		if err := a.reload(ctx, s, "rust-analyzer/rebuildProcMacros"); err != nil {
			return err
		}
	}
	clear(a.unread)
	clear(a.linked)
	return nil
}

// tell returns once the server has a file's text, or has dropped a file that is gone.
func (a *analyzer) tell(ctx context.Context, s *sdk.Session, path string) error {
	if fspath.Exists(path) {
		_, _ = s.Open(ctx, path) // one that can't be opened is left to the watched event
		return ctx.Err()
	}
	for {
		delete(a.linked, path)
		if linked, err := a.isLinked(ctx, s, path); err != nil || !linked {
			return err
		}
	}
}

// reload has the server do some work again, and waits for its end.
func (a *analyzer) reload(ctx context.Context, s *sdk.Session, method string) error {
	before, err := s.Status(ctx)
	if err == nil {
		err = s.Call(ctx, method, nil, nil)
	}
	if err != nil {
		return err
	}
	a.heard, a.status.Quiescent = before.Cursor, false
	return a.awaitQuiescence(ctx, s)
}

// awaitQuiescence waits for the end of loading, before which answers are silently empty.
func (a *analyzer) awaitQuiescence(ctx context.Context, s *sdk.Session) error {
	for !a.status.Quiescent {
		n, err := s.Await(ctx, a.heard, statusMethod)
		if err != nil {
			return err
		}
		a.heard, a.status.Message = n.Cursor, ""
		if err := json.Unmarshal(n.Params, &a.status); err != nil {
			return err
		}
	}
	return nil
}
