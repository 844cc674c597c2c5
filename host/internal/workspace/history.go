package workspace

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// This file compares the project with a commit.

// A Base is what the project is compared with: a commit of its own, and one for each repository inside it.
type Base struct {
	Commit string

	// Nested is filled in as repositories are met, since their HEADs may move later. It is by work tree.
	Nested map[string]string `json:",omitempty"`
}

// Commit resolves a revision, or says why it can't be compared with.
func (r Root) Commit(ctx context.Context, revision string) (string, error) {
	if Enclosing(string(r)) == "" {
		return "", fault.New(fault.Git, "the project is not in a git repository, so there is no %s to compare with", revision)
	}
	if commit := r.commitIn(ctx, string(r), revision); commit != "" {
		return commit, nil
	}
	if _, err := r.git(ctx, string(r), "", nil, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	if revision == "HEAD" {
		return "", fault.New(fault.Git, "the repository has no commit yet, so there is no HEAD to compare with")
	}
	return "", fault.New(fault.Git, "the repository has no commit named %q", revision)
}

// commitIn returns the commit that a revision names in a repository, or "".
func (r Root) commitIn(ctx context.Context, dir, revision string) string {
	out, _ := r.git(ctx, dir, "", nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(string(out))
}

// Differing lists the files that differ from a base, and the untracked ones.
func (r Root) Differing(ctx context.Context, base *Base) ([]string, error) {
	paths, err := r.differing(ctx, string(r), base)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func (r Root) differing(ctx context.Context, dir string, base *Base) ([]string, error) {
	changed, err := r.changedIn(ctx, dir, r.revisionOf(ctx, Enclosing(dir), base))
	if err != nil {
		return nil, err
	}
	untracked, err := r.gitPaths(ctx, dir, nil, "ls-files", "-z", "--others", "--exclude-standard")
	var paths []string
	listed := slices.Concat(changed, untracked, r.submodules(ctx, dir))
	slices.Sort(listed)
	for _, nested := range slices.Compact(listed) {
		if info, err := os.Lstat(nested); err != nil || !info.IsDir() {
			paths = append(paths, nested)
			continue
		}
		if Stamp(filepath.Join(nested, ".git")) == "" || linkedWorkTree(nested) {
			continue
		}
		if resolved, _ := r.Resolve(nested); resolved == nested && nested != dir && Within(dir, nested) {
			more, _ := r.differing(ctx, nested, base) // it may have no commit
			paths = append(paths, more...)
		}
	}
	return paths, err
}

// changedIn returns the tracked files of one repository whose content is not that of a commit.
func (r Root) changedIn(ctx context.Context, dir, commit string) ([]string, error) {
	noFilters, err := r.withoutFilters(ctx, dir)
	if err != nil {
		return nil, err
	}
	// This goes by time stamps, so it lists every file of a checkout that has been copied.
	out, err := r.git(ctx, dir, "", noFilters, "diff-index", "-z", "--relative", "--no-renames", "--no-abbrev", "--ignore-submodules=dirty", commit, "--")
	if err != nil {
		return nil, err
	}
	blobs := r.assumedUnchanged(ctx, dir) // by path: what the file would hash to, if it were unchanged
	for fields := strings.Split(string(out), "\x00"); len(fields) > 1; fields = fields[2:] {
		if columns := strings.Fields(fields[0]); len(columns) > 2 {
			blobs[filepath.Join(dir, fields[1])] = columns[2]
		}
	}

	var changed, doubtful []string
	for path := range blobs {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() <= MaxFileSize && !strings.ContainsAny(path, "\r\n") {
			doubtful = append(doubtful, path)
		} else {
			changed = append(changed, path)
		}
	}
	if len(doubtful) == 0 {
		return changed, nil
	}
	out, _ = r.git(ctx, dir, strings.Join(doubtful, "\n")+"\n", noFilters, "hash-object", "--stdin-paths")
	hashes := strings.Fields(string(out))
	for i, path := range doubtful {
		if i >= len(hashes) || hashes[i] != blobs[path] {
			changed = append(changed, path)
		}
	}
	return changed, nil
}

// withoutFilters returns the configuration that turns a repository's filters off, since they are programs.
func (r Root) withoutFilters(ctx context.Context, dir string) (config []string, err error) {
	keys, _ := r.git(ctx, dir, "", nil, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
	for key := range strings.SplitSeq(strings.TrimSuffix(string(keys), "\x00"), "\x00") {
		if strings.Contains(key, "=") {
			return nil, fault.New(fault.Git, "the git filter %q can't be turned off; give it a name without =", key)
		}
		if key != "" {
			config = append(config, key+"=")
		}
	}
	return config, nil
}

// assumedUnchanged returns the files on disk that git has been told not to look at, each with its blob.
func (r Root) assumedUnchanged(ctx context.Context, dir string) map[string]string {
	blobs := map[string]string{}
	out, _ := r.git(ctx, dir, "", nil, "ls-files", "-z", "-v", "--stage")
	for entry := range strings.SplitSeq(string(out), "\x00") {
		if !strings.HasPrefix(entry, "h ") && !strings.HasPrefix(entry, "S ") && !strings.HasPrefix(entry, "s ") {
			continue
		}
		details, name, _ := strings.Cut(entry, "\t")
		if columns, path := strings.Fields(details), filepath.Join(dir, name); len(columns) > 2 && Stamp(path) != "" {
			blobs[path] = columns[2]
		}
	}
	return blobs
}

// At returns the texts that files had in a base. It leaves out the files of which git
// can't say, such as those that a filter encrypts, and those over their limit in size.
func (r Root) At(ctx context.Context, base *Base, paths []string, limit func(path string) int64) View {
	byTree := map[string][]string{}
	for _, path := range paths {
		if tree := Enclosing(filepath.Dir(path)); tree != "" && !strings.ContainsAny(path, "\r\n") {
			byTree[tree] = append(byTree[tree], path)
		}
	}
	view := View{}
	for tree, paths := range byTree {
		r.readCommitted(ctx, tree, r.revisionOf(ctx, tree, base), paths, limit, view)
	}
	return view
}

func (r Root) readCommitted(ctx context.Context, tree, revision string, paths []string, limit func(string) int64, into View) {
	objects := func(paths []string) string {
		var names strings.Builder
		for _, path := range paths {
			names.WriteString(revision + ":" + Root(tree).Rel(path) + "\n")
		}
		return names.String()
	}
	out, _ := r.git(ctx, tree, revision+"\n"+objects(paths), nil, "cat-file", "--batch-check=%(objectsize)")
	sizes := strings.Split(string(out), "\n")
	if _, err := strconv.Atoi(sizes[0]); err != nil || len(sizes) <= len(paths) {
		return
	}
	var wanted []string
	for i, path := range paths {
		if size, err := strconv.ParseInt(sizes[i+1], 10, 64); err != nil {
			into[path] = nil
		} else if size <= limit(path) {
			wanted = append(wanted, path)
		}
	}
	wanted = r.unfiltered(ctx, tree, wanted)
	if len(wanted) == 0 {
		return
	}
	out, _ = r.git(ctx, tree, objects(wanted), nil, "cat-file", "--batch")
	answers := bufio.NewReader(bytes.NewReader(out))
	for _, path := range wanted {
		if content := nextObject(answers); content != nil {
			into[path] = content
		}
	}
}

// unfiltered returns the files that a commit holds as they are on disk.
func (r Root) unfiltered(ctx context.Context, tree string, paths []string) []string {
	if len(paths) == 0 {
		return nil
	}
	out, _ := r.git(ctx, tree, strings.Join(paths, "\x00"), nil, "check-attr", "-z", "--stdin", "filter")
	filtered := map[string]bool{}
	for fields := strings.Split(string(out), "\x00"); len(fields) > 2; fields = fields[3:] {
		filtered[fields[0]] = fields[2] != "unspecified" && fields[2] != "unset"
	}
	return slices.DeleteFunc(paths, func(path string) bool { return filtered[path] })
}

// nextObject reads one answer of `git cat-file --batch`; nil if the object is missing.
func nextObject(objects *bufio.Reader) *string {
	header, _ := objects.ReadString('\n')
	size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil {
		return nil
	}
	content := make([]byte, size+1)
	if _, err := io.ReadFull(objects, content); err != nil {
		return nil
	}
	return new(text.Decode(string(content[:size])))
}
