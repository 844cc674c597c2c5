package svelte

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	methodReferences     = "textDocument/references"
	methodRename         = "textDocument/rename"
	methodImplementation = "textDocument/implementation"
	methodSymbols        = "workspace/symbol"
)

// Prepare implements [sdk.Preparer]. The server loads a file's program before it answers about it, and searches no other.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if req.Method == "" {
		return sdk.Readiness{}, nil
	}
	st, err := attach(ctx, s)
	if err == nil {
		err = st.show(ctx, s, nil)
	}
	if err != nil {
		return sdk.Readiness{}, err
	}
	incomplete := st.whyUncheckable(s, req.Path)
	switch {
	case req.Method == "textDocument/documentSymbol":
		incomplete = ""
	case req.Method == methodSymbols:
		err = loadPrograms(ctx, s)
	case incomplete == "" && slices.Contains([]string{methodReferences, methodRename, methodImplementation}, req.Method):
		incomplete, err = st.loadUsers(ctx, s, req)
	}
	return sdk.Readiness{Incomplete: incomplete}, err
}

func load(ctx context.Context, s *sdk.Session, component string) error {
	if _, err := s.Open(ctx, component); err != nil {
		return err
	}
	return showComponent(ctx, s, component)
}

// loadPrograms loads every component. With no configuration, a program holds only the open ones and what they import.
func loadPrograms(ctx context.Context, s *sdk.Session) error {
	components, err := s.Files(ctx)
	loaded := map[string]bool{}
	for _, path := range components {
		if program := programOf(s, path); err == nil && (program == "" || !loaded[program]) {
			loaded[program] = true
			err = load(ctx, s, path)
		}
	}
	return err
}

// loadUsers loads the components that may use a symbol, or names a possible user that is out of the server's sight.
func (st *state) loadUsers(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (incomplete string, err error) {
	name := strings.TrimPrefix(req.Symbol, "$")
	mentions, err := s.Search(ctx, []string{name, "$" + name}, sourceGlobs...)
	if err == nil {
		err = st.graph.Load(ctx, s)
	}
	if err != nil {
		return "", err
	}
	naming := slices.Sorted(maps.Keys(mentions))
	// The symbol is declared in the component, or in a file that it imports.
	homes := []string{req.Path}
	for _, path := range naming {
		if slices.Contains(st.graph.Above(path), req.Path) {
			homes = append(homes, path)
		}
	}
	own := programOf(s, req.Path)
	for _, path := range st.graph.Above(homes...) {
		switch {
		case mentions[path] == nil:
		case programOf(s, path) != own || own == "" && !isComponent(path):
			rel, _ := filepath.Rel(s.Project, path)
			return fmt.Sprintf("%s mentions %s, and the server searches only the files of one tsconfig.json or jsconfig.json", filepath.ToSlash(rel), name), nil
		case own == "":
			if err := load(ctx, s, path); err != nil {
				return "", err
			}
		}
	}
	return "", nil
}
