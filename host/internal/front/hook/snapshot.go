package hook

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// A shell command waits for its snapshot, so that must stay cheap.
const (
	mostWalked = 50_000
	mostBytes  = 32 << 20
)

// A snapshot is the old text of the files that a tool call may write. No agent always supplies it.
type snapshot struct {
	Root   workspace.Root
	Files  map[string]file
	Whole  bool   // the call may write any file
	Commit string // if Whole, holds the files that are not listed; with none, they did not exist
}

type file struct {
	Stamp string  // "" if there was no such file
	Text  *string // nil if there was no room for it
}

func (s *snapshot) add(paths []string) {
	size := 0
	for _, path := range paths {
		f := file{Stamp: workspace.Stamp(path)}
		if size < mostBytes {
			if content, err := s.Root.Read(path); err == nil {
				f.Text, size = &content, size+len(content)
			}
		}
		s.Files[path] = f
	}
}

func checkable(root workspace.Root, catalog *drivers.Catalog, path string) bool {
	if !catalog.Concerns(root.Rel(path)) || root.Credential(path) {
		return false
	}
	resolved, _ := root.Resolve(path)
	return resolved == path
}

// unlike lists the files that a commit, or the lack of one, does not account for.
func (s *snapshot) unlike(ctx context.Context, catalog *drivers.Catalog) (paths []string, ok bool) {
	if s.Commit != "" {
		var err error
		paths, err = s.Root.Differing(ctx, s.Commit)
		ok = err == nil
	} else {
		s.Root.Walk(catalog.Rules(), func(path string) bool {
			paths = append(paths, path)
			return len(paths) <= mostWalked
		})
		ok = len(paths) <= mostWalked
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !checkable(s.Root, catalog, path) }), ok
}

func wholeProject(ctx context.Context, root workspace.Root, catalog *drivers.Catalog) *snapshot {
	s := &snapshot{Root: root, Files: map[string]file{}, Whole: true}
	s.Commit, _ = root.Commit(ctx, "HEAD")
	paths, ok := s.unlike(ctx, catalog)
	if !ok {
		return nil
	}
	s.add(paths)
	return s
}

// changes compares the snapshot with the disk. It sets apart the files that would fail a whole check.
func (s *snapshot) changes(ctx context.Context, catalog *drivers.Catalog) (changes, unusable []host.Change) {
	if s.Whole {
		paths, _ := s.unlike(ctx, catalog)
		paths = slices.DeleteFunc(paths, func(path string) bool {
			_, listed := s.Files[path]
			return listed
		})
		var committed workspace.View
		if s.Commit != "" {
			committed = s.Root.At(ctx, s.Commit, paths)
		}
		for _, path := range paths {
			if s.Files[path] = (file{}); committed[path] != nil {
				s.Files[path] = file{Stamp: s.Commit, Text: committed[path]}
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(s.Files)) {
		old := s.Files[path]
		if old.Text == nil && old.Stamp == workspace.Stamp(path) {
			continue
		}
		content, err := s.Root.Read(path)
		switch change := (host.Change{Path: path, Before: old.Text, Created: old.Stamp == ""}); {
		case err == nil && old.Text != nil && *old.Text == content:
		case !catalog.Covers(s.Root.Rel(path)):
			changes = append(changes, change)
		case err != nil && !workspace.Absent(err) || text.Binary(content):
			unusable = append(unusable, change)
		default:
			changes = append(changes, change)
		}
	}
	return changes, unusable
}
