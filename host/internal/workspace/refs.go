package workspace

import (
	"context"
	"slices"
	"strings"
)

// This file tells which older commits a command has brought into the work tree. It goes by git's answers, not by clocks or git's files.

// Refs are how a repository stood at one moment.
type Refs struct {
	Head    string
	Stashes []string
	Tips    string // the commits of all branches and tags, one on each line
}

// Refs returns those of the project's repository.
func (r Root) Refs(ctx context.Context) (refs Refs) {
	out, _ := r.git(ctx, string(r), "", nil, "show-ref", "--head")
	var tips []string
	for line := range strings.Lines(string(out)) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		tips = append(tips, commit)
		switch name {
		case "HEAD":
			refs.Head = commit
		case "refs/stash":
			stashes, _ := r.git(ctx, string(r), "", nil, "rev-list", "--walk-reflogs", name)
			refs.Stashes = strings.Fields(string(stashes))
		}
	}
	slices.Sort(tips)
	refs.Tips = strings.Join(slices.Compact(tips), "\n")
	return refs
}

// An Origin is a commit from which git may have brought texts.
type Origin struct {
	Commit string
	Parent string // if set, it brought only the texts that differ from this one's
}

// OriginsSince returns the commits and stashes that are older than some refs, and that HEAD or the stash has moved to or from since.
func (r Root) OriginsSince(ctx context.Context, before Refs) (origins []Origin) {
	now := r.Refs(ctx)
	for _, stash := range before.Stashes {
		if !slices.Contains(now.Stashes, stash) {
			// Its third parent holds the untracked files.
			origins = append(origins, Origin{stash, stash + "^1"}, Origin{stash + "^3", emptyTree(stash)})
		}
	}
	if slices.ContainsFunc(now.Stashes, func(stash string) bool { return !slices.Contains(before.Stashes, stash) }) {
		origins = append(origins, Origin{Commit: before.Head})
	}
	if now.Head == before.Head || now.Head == "" {
		return origins
	}
	for _, commit := range r.olderCommits(ctx, now.Head, before) {
		if commit != before.Head {
			origins = append(origins, Origin{Commit: commit})
		}
	}
	return origins
}

// emptyTree returns git's name for the tree with no files, in the hash that another object has.
func emptyTree(like string) string {
	const sha1 = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
	if len(like) == len(sha1) {
		return sha1
	}
	return "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
}

// olderCommits returns a head if it existed before, and else the commits that did and on which it was built.
func (r Root) olderCommits(ctx context.Context, head string, before Refs) (commits []string) {
	old := append(strings.Fields(before.Tips), r.fetched(ctx)...)
	out, err := r.git(ctx, string(r), "^"+strings.Join(old, "\n^")+"\n", nil, "rev-list", "--boundary", "--ignore-missing", head, "--stdin")
	if err == nil && len(out) == 0 {
		return []string{head}
	}
	for commit := range strings.FieldsSeq(string(out)) {
		if boundary, ok := strings.CutPrefix(commit, "-"); ok {
			commits = append(commits, boundary)
		}
	}
	return commits
}

// fetched returns the last commit that came from another repository, unless it was made here and pushed.
func (r Root) fetched(ctx context.Context) []string {
	commit := r.commitIn(ctx, string(r), "FETCH_HEAD")
	if commit == "" {
		return nil
	}
	made, _ := r.git(ctx, string(r), "", nil, "rev-list", "--walk-reflogs", "--max-count=20", "--grep-reflog=^commit", "HEAD")
	if slices.Contains(strings.Fields(string(made)), commit) {
		return nil
	}
	return []string{commit}
}
