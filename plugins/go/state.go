package golang

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A state is what the driver remembers of one gopls.
type state struct {
	modules  modules
	loaded   bool
	anchors  map[*module]string // a file of each module that has been asked for
	health   map[string]health  // by module folder, until something changes
	excluded map[string][]byte  // the files that constraints leave out, or that do not parse; nil until needed
	sawCycle bool
}

// update takes in the session's changes.
func update(ctx context.Context, s *sdk.Session) (*state, error) {
	st := sdk.Memory[state](s)
	for _, change := range s.Changes {
		st.health = nil
		if !isGo(change.Path) {
			st.loaded = false
			continue
		}
		if change.Kind != sdk.Changed {
			st.anchors = nil
		}
		if st.excluded != nil {
			st.classify(s, change.Path)
		}
	}
	if !st.loaded {
		var err error
		if st.modules, err = findModules(ctx, s); err != nil {
			return nil, err
		}
		st.loaded, st.anchors = true, nil
	}
	return st, nil
}

func isGo(path string) bool { return strings.HasSuffix(path, ".go") }

// anchor returns a file whose opening loads a module, or "".
func (st *state) anchor(ctx context.Context, s *sdk.Session, m *module) (string, error) {
	if st.anchors == nil {
		files, err := s.Files(ctx)
		if err != nil {
			return "", err
		}
		st.anchors = map[*module]string{}
		for _, m := range st.modules {
			st.anchors[m] = st.modules.anyFile(files, m)
		}
	}
	return st.anchors[m], nil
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
	open := map[string]bool{}
	for _, d := range status.Open {
		if m := st.modules.of(d.Path); m != nil {
			open[m.build] = true
		}
	}
	for _, m := range wanted {
		if open[m.build] {
			continue
		}
		file, err := st.anchor(ctx, s, m)
		if err == nil && file != "" {
			if _, err = s.Open(ctx, file); err == nil {
				open[m.build], err = load(ctx, s, file)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// load has gopls find a file's package, and reports whether it has one. Events and
// didOpen alone leave a package in a new folder invisible, or race with the next request.
func load(ctx context.Context, s *sdk.Session, path string) (inPackage bool, err error) {
	err = s.Call(ctx, "workspace/executeCommand", map[string]any{
		"command": "gopls.list_imports", "arguments": []any{map[string]string{"URI": sdk.URI(path)}},
	}, nil)
	if _, refused := errors.AsType[*sdk.ResponseError](err); refused {
		return false, nil
	}
	return err == nil, err
}

// loadChanged loads the package of every folder in which a file has appeared or changed.
func loadChanged(ctx context.Context, s *sdk.Session, except []string) error {
	loaded := map[string]bool{}
	for _, change := range s.Changes {
		path, dir := change.Path, filepath.Dir(change.Path)
		if change.Kind == sdk.Deleted || loaded[dir] || !isGo(path) || !plainName(path) || ignoredByGo(s.Root, path) || slices.Contains(except, path) {
			continue
		}
		var err error
		if loaded[dir], err = load(ctx, s, path); err != nil {
			return err
		}
	}
	return nil
}

func goFiles(dir string) []string {
	var files []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if isGo(entry.Name()) && entry.Type().IsRegular() {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

// diagnoseViews has gopls diagnose every build that has an open file, and those of
// the named files. Its pushes for all their packages precede the answer.
func diagnoseViews(ctx context.Context, s *sdk.Session, named []string) (open []string, err error) {
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	var uris []string
	for _, d := range status.Open {
		open, uris = append(open, d.Path), append(uris, sdk.URI(d.Path))
	}
	for _, path := range named {
		uris = append(uris, sdk.URI(path))
	}
	return open, s.Call(ctx, "workspace/executeCommand", map[string]any{
		"command": "gopls.diagnose_files", "arguments": []any{map[string]any{"Files": uris}},
	}, nil)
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
