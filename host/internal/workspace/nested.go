package workspace

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
)

// This file is about what git keeps apart from the work tree: nested repositories, and files left out of a sparse checkout.

func (r Root) submodules(ctx context.Context, dir string) (dirs []string) {
	tree := Enclosing(dir)
	if Stamp(filepath.Join(tree, ".gitmodules")) == "" {
		return nil
	}
	out, _ := r.git(ctx, tree, "", nil, "config", "-z", "--file", ".gitmodules", "--get-regexp", `\.path$`)
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if _, path, ok := strings.Cut(entry, "\n"); ok {
			dirs = append(dirs, filepath.Join(tree, path))
		}
	}
	return dirs
}

// revisionOf returns what a repository is compared with: the base's own commit,
// the one that this records for a submodule, or else the repository's HEAD as it was first seen.
func (r Root) revisionOf(ctx context.Context, tree string, base *Base) string {
	if Within(tree, string(r)) {
		return base.Commit
	}
	if commit, known := base.Nested[tree]; known {
		return commit
	}
	var commit string
	if outer := Enclosing(filepath.Dir(tree)); outer != "" {
		out, _ := r.git(ctx, outer, "", nil, "rev-parse", "--verify", "--quiet", r.revisionOf(ctx, outer, base)+":"+Root(outer).Rel(tree))
		commit = r.commitIn(ctx, tree, strings.TrimSpace(string(out)))
	}
	if commit == "" {
		commit = r.commitIn(ctx, tree, "HEAD")
	}
	if commit == "" {
		return "HEAD"
	}
	if base.Nested == nil {
		base.Nested = map[string]string{}
	}
	base.Nested[tree] = commit
	return commit
}

// Superproject returns the outermost work tree of which one is a submodule, or else that one.
func Superproject(tree string) string {
	for {
		outer := Enclosing(filepath.Dir(tree))
		if outer == "" || outer == tree || !Within(filepath.Join(GitDir(outer), "modules"), GitDir(tree)) {
			return tree
		}
		tree = outer
	}
}

// GitDir returns the folder in which git keeps a work tree's own state, or "".
func GitDir(tree string) string {
	if tree == "" {
		return ""
	}
	dir := filepath.Join(tree, ".git")
	pointer, err := Root(tree).ReadRaw(dir)
	if err != nil {
		return dir
	}
	dir = strings.TrimSpace(strings.TrimPrefix(pointer, "gitdir:"))
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(tree, dir)
	}
	return dir
}

// CommonDir returns the folder that all work trees of a repository share, or "".
func CommonDir(tree string) string {
	dir := GitDir(tree)
	if filepath.Base(filepath.Dir(dir)) == "worktrees" {
		dir = filepath.Dir(filepath.Dir(dir))
	}
	resolved, _ := filepath.EvalSymlinks(dir)
	if tree == "" {
		return ""
	}
	return resolved
}

// LeftOut returns the matching files that a sparse checkout keeps off the disk, and that may mention some words.
func (r Root) LeftOut(ctx context.Context, words []string, match func(rel string) bool) (paths []string) {
	if dir := GitDir(Enclosing(string(r))); dir == "" || Stamp(filepath.Join(dir, "info", "sparse-checkout")) == "" {
		return nil
	}
	listing, _ := r.git(ctx, string(r), "", nil, "ls-files", "-z", "-t")
	for entry := range strings.SplitSeq(string(listing), "\x00") {
		if rel, skipped := strings.CutPrefix(entry, "S "); skipped && match(rel) && Stamp(r.Abs(rel)) == "" {
			paths = append(paths, r.Abs(rel))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	found, err := r.git(ctx, string(r), strings.Join(words, "\n"), nil, "grep", "-z", "-l", "-w", "-F", "-f", "-", "HEAD")
	if err != nil && !foundNothing(err) {
		return paths // a partial clone lacks their texts
	}
	mentions := map[string]bool{}
	for entry := range strings.SplitSeq(string(found), "\x00") {
		mentions[r.Abs(strings.TrimPrefix(entry, "HEAD:"))] = true
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !mentions[path] })
}
