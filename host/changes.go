package host

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const maxChanges = 5000

// edits validates the changes and finds their old texts. It also returns the new
// ones, and those files that can't be read and that the request did not name.
func (c call) edits(ctx context.Context, req CheckRequest) (edits []check.Edit, texts workspace.View, unusable []check.Failure, err error) {
	changes, named, commit, err := c.changes(ctx, req)
	if err != nil {
		return nil, nil, nil, err
	}
	var fromGit []string
	texts = workspace.View{}
	isNamed := map[string]bool{}
	for i, change := range changes {
		path, content, err := c.source(change.Path)
		switch _, repeated := texts[path]; {
		case err != nil && i < named:
			return nil, nil, nil, err
		case err != nil:
			unusable = append(unusable, check.Failure{Paths: []string{change.Path}, Cause: err.Error()})
			continue
		case repeated:
			continue
		}
		edit, err := c.edit(path, change, req.Since == "")
		if err != nil {
			return nil, nil, nil, err
		}
		if edit.Unknown {
			fromGit = append(fromGit, path)
		}
		texts[path], isNamed[path] = content, i < named
		edits = append(edits, edit)
	}
	committed := c.At(ctx, cmp.Or(commit, "HEAD"), fromGit)
	for i, edit := range edits {
		before, known := committed[edit.Path]
		if !edit.Unknown {
			continue
		} else if before == nil && texts[edit.Path] == nil && isNamed[edit.Path] {
			return nil, nil, nil, fault.New(fault.NotFound, "%s does not exist, and has no old text to compare with", c.Rel(edit.Path))
		}
		edits[i].Before, edits[i].Unknown = before, !known
	}
	edits = slices.DeleteFunc(edits, func(e check.Edit) bool {
		now := texts[e.Path]
		same := now == e.Before || now != nil && e.Before != nil && *now == *e.Before
		return same && !isNamed[e.Path] && !e.Unknown && !c.Misencoded(e.Path)
	})
	edits, err = c.addImporters(edits, req.Importers)
	return edits, texts, unusable, err
}

// addImporters marks the files whose packages were replaced. One that was not edited too stands as an edit that changes nothing.
func (c call) addImporters(edits []check.Edit, names []string) ([]check.Edit, error) {
	for _, name := range names {
		path, content, err := c.source(name)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(edits, func(e check.Edit) bool { return e.Path == path }); i >= 0 {
			edits[i].NewPackages = true
		} else if content != nil {
			edits = append(edits, check.Edit{Path: path, Before: content, NewPackages: true})
		}
	}
	return edits, nil
}

// changes returns the files that a request names and their number, and after them those that differ in its folders.
func (c call) changes(ctx context.Context, req CheckRequest) (changes []Change, named int, commit string, err error) {
	if len(req.Changes)+len(req.Importers) == 0 && req.Since == "" {
		return nil, 0, "", fault.New(fault.InvalidParams, "changes must list at least one file")
	}
	var folders []string
	if len(req.Changes) == 0 && req.Since != "" {
		folders = []string{string(c.Root)}
	}
	for _, change := range req.Changes {
		if req.Since == "" {
			changes = append(changes, change)
		} else if dir, ok := c.folder(change.Path); ok {
			folders = append(folders, dir)
		} else {
			changes = append(changes, change)
		}
	}
	named = len(changes)
	if req.Since != "" {
		// Named files can be checked without HEAD, and the report says that it could not compare.
		commit, err = c.Commit(ctx, req.Since)
		if err != nil && (len(folders) > 0 || req.Since != "HEAD") {
			return nil, 0, "", fault.New(fault.Git, "%w; name the files to check", err)
		}
	}
	if len(folders) > 0 {
		differing, err := c.differing(ctx, commit, folders)
		if err != nil {
			return nil, 0, "", err
		}
		changes = append(changes, differing...)
	}
	if count := len(changes) + len(req.Importers); count > maxChanges {
		return nil, 0, "", fault.New(fault.TooLarge, "%d changes are over the limit of %d for one check; send them in parts", count, maxChanges)
	}
	return changes, named, commit, nil
}

func (c call) edit(path string, change Change, fromSession bool) (check.Edit, error) {
	edit := check.Edit{Path: path}
	switch {
	case change.Created || !c.Config().Catalog().Concerns(c.Rel(path)) || c.Credential(path):
	case change.Before != nil && len(*change.Before) > workspace.MaxFileSize && !c.Config().Catalog().Covers(c.Rel(path)):
		edit.Unknown = true
	case change.Before != nil && len(*change.Before) > workspace.MaxFileSize:
		return edit, fault.New(fault.TooLarge, "the old text of %s is over the limit of %d MiB for a file", c.Rel(path), workspace.MaxFileSize>>20)
	case change.Before != nil:
		edit.Before = new(text.Decode(*change.Before))
	default:
		before, seen := c.session.LastSeen(path)
		edit.Before, edit.Unknown = before, !seen || !fromSession
	}
	return edit, nil
}

func (c call) differing(ctx context.Context, commit string, folders []string) ([]Change, error) {
	if err := c.Refresh(); err != nil {
		return nil, err
	}
	paths, err := c.Differing(ctx, commit)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		wanted := slices.ContainsFunc(folders, func(dir string) bool { return workspace.Within(dir, path) })
		resolved, _ := c.Resolve(path)
		return !wanted || resolved != path || c.Skipped(path)
	})
	catalog, readers := c.Config().Catalog(), c.Readers(ctx, paths)
	var changes []Change
	for _, path := range paths {
		if catalog.Covers(c.Rel(path)) || len(readers[path]) > 0 || catalog.Blind() != "" || catalog.Undescribed() != "" {
			changes = append(changes, Change{Path: path})
		}
	}
	return changes, err
}

// source resolves a file that a caller named. The text is nil if there is no such
// file, and empty if it is of no use to us.
func (c call) source(name string) (path string, content *string, err error) {
	if path, err = c.Resolve(name); err != nil {
		return "", nil, err
	}
	content = new("")
	catalog, rel := c.Config().Catalog(), c.Rel(path)
	switch {
	case c.Credential(path) || !catalog.Concerns(rel):
		err = c.Regular(path)
	case catalog.Covers(rel):
		*content, err = c.Read(path)
	default: // data may be huge or binary
		*content, _ = c.Read(path)
		err = c.Regular(path)
	}
	switch {
	case workspace.Absent(err):
		return path, nil, nil
	case err == nil && text.Binary(*content) && catalog.Covers(rel):
		return "", nil, fault.New(fault.BinaryFile, "%s is a binary file, so it can't be checked", c.Rel(path))
	}
	return path, content, err
}

// folder resolves a name, if it is that of a folder.
func (c call) folder(name string) (path string, ok bool) {
	path, err := c.Resolve(name)
	if err != nil {
		return "", false
	}
	info, err := os.Stat(path)
	return path, err == nil && info.IsDir()
}

// sources resolves the files and folders of a listing.
func (c call) sources(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, fault.New(fault.InvalidParams, "paths must list at least one file")
	} else if len(names) > maxChanges {
		return nil, fault.New(fault.TooLarge, "%d files are over the limit of %d for one request; send them in parts", len(names), maxChanges)
	}
	var paths []string
	for _, name := range names {
		if dir, ok := c.folder(name); ok {
			if err := c.Refresh(); err != nil {
				return nil, err
			}
			paths = append(paths, c.Files(nil, func(rel string) bool {
				return c.Config().Catalog().Source(rel, false) != nil && workspace.Within(dir, c.Abs(rel))
			})...)
			continue
		}
		path, content, err := c.source(name)
		if err != nil {
			return nil, err
		} else if content == nil {
			return nil, fault.New(fault.NotFound, "%s does not exist", c.Rel(path))
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
