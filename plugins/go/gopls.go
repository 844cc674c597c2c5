package golang

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file has gopls load what it would otherwise not see.

func execute(ctx context.Context, s *sdk.Session, command string, argument map[string]any) error {
	return s.Call(ctx, "workspace/executeCommand", map[string]any{"command": command, "arguments": []any{argument}}, nil)
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*sdk.ResponseError](err)
	return refused
}

// load has gopls find a file's package, and reports whether it has one. Events and
// didOpen alone leave a package in a new folder invisible, or race with the next request.
func load(ctx context.Context, s *sdk.Session, path string) (inPackage bool, err error) {
	err = execute(ctx, s, "gopls.list_imports", map[string]any{"URI": sdk.URI(path)})
	if isRefusal(err) {
		return false, nil
	}
	return err == nil, err
}

// loadChanged loads the package of every folder in which a file has appeared or changed.
func (st *state) loadChanged(ctx context.Context, s *sdk.Session, except []string) error {
	loaded := set{}
	for _, change := range s.Changes {
		path, dir := change.Path, filepath.Dir(change.Path)
		if loaded[dir] || !st.inMain(path) || ignoredByGo(s.Root, path) || slices.Contains(except, path) {
			continue
		}
		inPackage, err := load(ctx, s, path)
		if err != nil {
			return err
		}
		loaded[dir] = inPackage
	}
	return nil
}

// anchor returns a file whose opening loads a module, or "".
func (st *state) anchor(m *module) string {
	for _, dir := range slices.Sorted(maps.Keys(st.layout.folders)) {
		for _, path := range st.layout.folders[dir] {
			if st.modules.of(path) == m && !ignoredByGo(m.dir, path) && !isTest(path) && st.inMain(path) {
				return path
			}
		}
	}
	return ""
}

// openBuilds makes sure that each of the modules' builds has an open file.
func (st *state) openBuilds(ctx context.Context, s *sdk.Session, wanted modules) error {
	if len(wanted) == 0 {
		return nil
	}
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	open := set{}
	for _, d := range status.Open {
		if m := st.modules.of(d.Path); m != nil && st.inMain(d.Path) {
			open[m.build] = true
		}
	}
	for _, m := range wanted {
		if open[m.build] {
			continue
		}
		file := st.anchor(m)
		if file == "" {
			continue
		}
		if _, err := s.Open(ctx, file); err != nil {
			return err
		}
		inPackage, err := load(ctx, s, file)
		if err != nil {
			return err
		}
		open[m.build] = inPackage
	}
	return nil
}

// openBriefly opens those files that are not open, and returns a function that closes them again.
func openBriefly(ctx context.Context, s *sdk.Session, paths []string) (closeThem func()) {
	var opened []string
	if len(paths) > 0 {
		status, _ := s.Status(ctx)
		for _, path := range paths {
			if !slices.ContainsFunc(status.Open, func(d sdk.Document) bool { return d.Path == path }) {
				if _, err := s.Open(ctx, path); err == nil { // it may be gone again
					opened = append(opened, path)
				}
			}
		}
	}
	return func() {
		for _, path := range opened {
			_ = s.Close(ctx, path)
		}
	}
}

// show sends notifications about a document that the host keeps no record of.
func show(ctx context.Context, s *sdk.Session, path, languageID, text string, methods ...string) error {
	params := map[string]any{"textDocument": map[string]any{"uri": sdk.URI(path), "languageId": languageID, "version": 0, "text": text}}
	for _, method := range methods {
		if err := s.Notify(ctx, "textDocument/"+method, params); err != nil {
			return err
		}
	}
	return nil
}

// reload has gopls load a module anew.
func reload(ctx context.Context, s *sdk.Session, m *module) error {
	goMod := filepath.Join(m.dir, "go.mod")
	content, err := s.ReadFile(goMod)
	if err != nil {
		return err
	}
	return show(ctx, s, goMod, "go.mod", string(content)+"\n", "didOpen", "didSave", "didClose")
}
