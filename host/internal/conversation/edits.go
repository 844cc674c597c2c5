package conversation

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file turns the names that a caller gives into edits.

const maxChanges = 5000

// An input is a request as the disk and git complete it.
type input struct {
	edits   []check.Edit
	texts   workspace.View // the new ones
	refused check.Result   // for the files that can't be read, and that the request did not name
}

// readRequest validates the changes, and finds their old texts.
func (s *Session) readRequest(ctx context.Context, req Request) (*input, error) {
	changes, named, base, err := s.changes(ctx, req)
	if err != nil {
		return nil, err
	}
	in, isNamed := &input{texts: workspace.View{}}, map[string]bool{}
	for i, change := range changes {
		path, content, err := s.source(change.Path)
		switch _, repeated := in.texts[path]; {
		case err != nil && i < named:
			return nil, err
		case err != nil:
			in.refused.Fail(err.Error(), change.Path)
			continue
		case repeated:
			continue
		}
		edit, err := s.edit(path, change, req.Since == "")
		if err != nil {
			return nil, err
		}
		in.texts[path], isNamed[path] = content, i < named
		in.edits = append(in.edits, edit)
	}
	if err := s.completeFromGit(ctx, base, in, isNamed); err != nil {
		return nil, err
	}
	in.edits = slices.DeleteFunc(in.edits, func(e check.Edit) bool {
		isUnchanged := !e.Unknown && text.Same(in.texts[e.Path], e.Before)
		return isUnchanged && !isNamed[e.Path] && !s.Misencoded(e.Path)
	})
	in.edits, err = s.addImporters(in.edits, req.Importers)
	return in, err
}

// completeFromGit gives the edits whose old texts are unknown those of a commit.
func (s *Session) completeFromGit(ctx context.Context, base *workspace.Base, in *input, isNamed map[string]bool) error {
	unknown := slices.DeleteFunc(slices.Clone(in.edits), func(e check.Edit) bool { return !e.Unknown })
	committed := s.At(ctx, base, check.Paths(unknown), func(string) int64 { return workspace.MaxFileSize })
	for i, edit := range in.edits {
		if !edit.Unknown {
			continue
		}
		before, known := committed[edit.Path]
		if before == nil && in.texts[edit.Path] == nil && isNamed[edit.Path] {
			return fault.New(fault.NotFound, "%s does not exist, and has no old text to compare with", s.Rel(edit.Path))
		}
		in.edits[i].Before, in.edits[i].Unknown = before, !known
	}
	return nil
}

// usable sets apart the edits of a stored change that no check can take.
func (s *Session) usable(w *work) (edits []check.Edit, refused *check.Result) {
	edits, refused = slices.Clone(w.edits), &check.Result{}
	if w.isValid {
		return edits, refused
	}
	// The files that existed before are the ones that others can depend on, so they are kept if they fit.
	isCreated := func(e check.Edit) bool { return e.Before == nil && !e.Unknown }
	for _, tooMany := range []func(check.Edit) bool{isCreated, func(check.Edit) bool { return true }} {
		if len(edits) <= maxChanges && (!w.isTooLarge || len(refused.Gaps) > 0) {
			break
		}
		cause := fmt.Sprintf("one change has more than %d files, which is the limit for a check; run the project's own build", maxChanges)
		edits = slices.DeleteFunc(edits, func(e check.Edit) bool {
			if tooMany(e) {
				refused.Gaps = append(refused.Gaps, check.Gap{Kind: check.Unchecked, Path: e.Path, Cause: cause})
			}
			return tooMany(e)
		})
	}
	w.isTooLarge = len(refused.Gaps) > 0
	return slices.DeleteFunc(edits, func(e check.Edit) bool {
		_, _, err := s.source(e.Path)
		if err != nil && s.Config().Catalog().Covers(s.Rel(e.Path)) {
			refused.Fail(err.Error(), e.Path)
		}
		return err != nil
	}), refused
}

// addImporters marks the files whose packages were replaced. One that was not edited too stands as an edit that changes nothing.
func (s *Session) addImporters(edits []check.Edit, names []string) ([]check.Edit, error) {
	for _, name := range names {
		path, content, err := s.source(name)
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
func (s *Session) changes(ctx context.Context, req Request) (changes []Change, named int, base *workspace.Base, err error) {
	base = &workspace.Base{Commit: "HEAD"}
	if len(req.Changes)+len(req.Importers) == 0 && req.Since == "" {
		return nil, 0, nil, fault.New(fault.InvalidParams, "changes must list at least one file")
	}
	var folders []string
	if len(req.Changes) == 0 && req.Since != "" {
		folders = []string{string(s.Root)}
	}
	for _, change := range req.Changes {
		if req.Since == "" {
			changes = append(changes, change)
		} else if dir, ok := s.folder(change.Path); ok {
			folders = append(folders, dir)
		} else {
			changes = append(changes, change)
		}
	}
	named = len(changes)
	if req.Since != "" {
		// Named files can be checked without HEAD, and the report says that it could not compare.
		commit, err := s.Commit(ctx, req.Since)
		base.Commit = cmp.Or(commit, base.Commit)
		if err != nil && (len(folders) > 0 || req.Since != "HEAD") {
			return nil, 0, nil, fault.New(fault.Git, "%w; name the files to check", err)
		}
	}
	if len(folders) > 0 {
		differing, err := s.differing(ctx, base, folders, req.ProjectChecks)
		if err != nil {
			return nil, 0, nil, err
		}
		changes = append(changes, differing...)
	}
	if count := len(changes) + len(req.Importers); count > maxChanges {
		return nil, 0, nil, fault.New(fault.TooLarge, "%d changes are over the limit of %d for one check; send them in parts", count, maxChanges)
	}
	return changes, named, base, nil
}

func (s *Session) edit(path string, change Change, fromSession bool) (check.Edit, error) {
	edit := check.Edit{Path: path}
	switch {
	case change.Created || s.Credential(path):
	case change.Before != nil && len(*change.Before) > workspace.MaxFileSize && !s.Config().Catalog().Covers(s.Rel(path)):
		edit.Unknown = true
	case change.Before != nil && len(*change.Before) > workspace.MaxFileSize:
		return edit, fault.New(fault.TooLarge, "the old text of %s is over the limit of %d MiB for a file", s.Rel(path), workspace.MaxFileSize>>20)
	case change.Before != nil:
		edit.Before = new(text.Decode(*change.Before))
	default:
		before, seen := s.service.seen.get(seenKey{s.conversation.name, path})
		edit.Before, edit.Unknown = before, !seen || !fromSession
	}
	return edit, nil
}

func (s *Session) differing(ctx context.Context, base *workspace.Base, folders []string, forChecks bool) ([]Change, error) {
	if err := s.Refresh(); err != nil {
		return nil, err
	}
	paths, err := s.Differing(ctx, base)
	paths = slices.DeleteFunc(paths, func(path string) bool {
		wanted := slices.ContainsFunc(folders, func(dir string) bool { return workspace.Within(dir, path) })
		resolved, _ := s.Resolve(path)
		return !wanted || resolved != path || s.Skipped(path)
	})
	catalog, readers := s.Config().Catalog(), s.Readers(ctx, paths)
	// A project check may read any file, and its baseline needs the old text.
	withData := forChecks && len(paths) <= maxChanges && len(projectcheck.Plan(ctx, s.Project, paths)) > 0
	var changes []Change
	for _, path := range paths {
		if withData || workspace.Stamp(path) == "" && !mention.IsDocument(s.Rel(path)) || catalog.Covers(s.Rel(path)) || len(readers[path]) > 0 || catalog.Blind() != "" || catalog.Undescribed() != "" {
			changes = append(changes, Change{Path: path})
		}
	}
	return changes, err
}

// source resolves a file that a caller named. The text is nil if there is no such
// file, and empty if it is of no use to us.
func (s *Session) source(name string) (path string, content *string, err error) {
	if path, err = s.Resolve(name); err != nil {
		return "", nil, err
	}
	content = new("")
	catalog, rel := s.Config().Catalog(), s.Rel(path)
	switch {
	case s.Credential(path):
		err = s.Regular(path)
	case catalog.Covers(rel):
		*content, err = s.Read(path)
	default: // data may be huge or binary
		*content, _ = s.Read(path)
		err = s.Regular(path)
	}
	switch {
	case workspace.Absent(err):
		return path, nil, nil
	case err == nil && text.Binary(*content) && catalog.Covers(rel):
		return "", nil, fault.New(fault.BinaryFile, "%s is a binary file, so it can't be checked", s.Rel(path))
	}
	return path, content, err
}

// folder resolves a name, if it is that of a folder.
func (s *Session) folder(name string) (path string, ok bool) {
	path, err := s.Resolve(name)
	if err != nil {
		return "", false
	}
	info, err := os.Stat(path)
	return path, err == nil && info.IsDir()
}

// sources resolves the files and folders of a listing.
func (s *Session) sources(names []string) ([]string, error) {
	if len(names) == 0 {
		return nil, fault.New(fault.InvalidParams, "paths must list at least one file")
	} else if len(names) > maxChanges {
		return nil, fault.New(fault.TooLarge, "%d files are over the limit of %d for one request; send them in parts", len(names), maxChanges)
	}
	var paths []string
	for _, name := range names {
		if dir, ok := s.folder(name); ok {
			if err := s.Refresh(); err != nil {
				return nil, err
			}
			paths = append(paths, s.Files(nil, func(rel string) bool {
				return s.Config().Catalog().Source(rel, false) != nil && workspace.Within(dir, s.Abs(rel))
			})...)
			continue
		}
		path, content, err := s.source(name)
		if err != nil {
			return nil, err
		} else if content == nil {
			return nil, fault.New(fault.NotFound, "%s does not exist", s.Rel(path))
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}
