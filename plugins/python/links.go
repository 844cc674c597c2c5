package python

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// The server takes a module that is imported through a symbolic link for another
// file, of whose changes it hears nothing. So the driver shows it each text twice.

// links maps each link beside the project's sources to the folder or source that it leads to.
type links map[string]string

func (l links) find(ctx context.Context, s *sdk.Session) error {
	files, err := s.Files(ctx)
	seen := set{}
	for _, path := range files {
		for dir := filepath.Dir(path); fspath.Within(s.Root, dir) && !seen[dir]; dir = filepath.Dir(dir) {
			seen.add(dir)
			l.addFrom(dir)
		}
	}
	return err
}

func (l links) addFrom(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink || !identifier.MatchString(moduleOf(entry.Name())) {
			continue
		}
		link := filepath.Join(dir, entry.Name())
		target, err := filepath.EvalSymlinks(link)
		if err == nil && (isSource(link) || len(glob(target, "*.py")) > 0) {
			l[link] = target
		}
	}
}

// paths returns a file's own path, and then those that lead to it through a link.
func (l links) paths(path string) []string {
	paths := []string{path}
	for link, target := range l {
		if fspath.Within(target, path) {
			paths = append(paths, move(path, target, link))
		}
	}
	return paths
}

// mirror shows the server the texts of changed files under their other paths.
// The host has no record of these documents, since it knows a file by its real path.
func (v server) mirror(ctx context.Context) error {
	for _, change := range v.Changes {
		for _, alias := range choose(isSource(change.Path), v.links.paths(change.Path)[1:], nil) {
			if err := v.show(ctx, alias, change); err != nil {
				return err
			}
		}
	}
	return nil
}

func (v server) show(ctx context.Context, alias string, change sdk.Change) error {
	v.mirrored[alias]++
	text := v.read(change.Path)
	document := map[string]any{"uri": sdk.URI(alias), "version": v.mirrored[alias]}
	if v.mirrored[alias] == 1 {
		opening := map[string]any{"uri": sdk.URI(alias), "version": 0, "languageId": "python", "text": text}
		if err := v.Notify(ctx, "textDocument/didOpen", map[string]any{"textDocument": opening}); err != nil {
			return err
		}
	}
	if change.Kind == sdk.Deleted {
		delete(v.mirrored, alias)
		return v.Notify(ctx, "textDocument/didClose", map[string]any{"textDocument": document})
	}
	changes := []any{map[string]string{"text": text}}
	return v.Notify(ctx, "textDocument/didChange", map[string]any{"textDocument": document, "contentChanges": changes})
}

// keys returns the last part of each name under which a file can be imported.
func (l links) keys(path string) (keys []string) {
	for _, alias := range l.paths(path) {
		keys = append(keys, filepath.Base(moduleOf(alias)))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
