package workspace

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

const gitTimeout = 30 * time.Second

// git runs a read in dir. A repository's configuration can name programs, so
// everything that would start one is turned off, and git needs no sandbox.
func (r Root) git(ctx context.Context, dir, stdin string, config []string, args ...string) ([]byte, error) {
	program, err := r.LookPath("git")
	if err != nil {
		return nil, fault.New(fault.Git, "%w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	// As arguments, since git before 2.31 ignores configuration in the environment.
	var options []string
	for _, setting := range slices.Concat(config, safeDirectories(), []string{"core.fsmonitor=false", "core.hooksPath=" + os.DevNull}) {
		options = append(options, "-c", setting)
	}
	cmd := exec.CommandContext(ctx, program, append(options, args...)...)
	cmd.Dir, cmd.Stdin, cmd.WaitDelay = dir, strings.NewReader(stdin), time.Second
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "GIT_") && !strings.HasPrefix(v, "GIT_CONFIG_GLOBAL=")
	})
	cmd.Env = append(cmd.Env, "GIT_OPTIONAL_LOCKS=0", "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fault.New(fault.Git, "git %s failed: %w: %s", args[0], err, text.OneLine(stderr.String(), 200))
	}
	return out, nil
}

// safeDirectories returns what containers commonly set in the environment, so that git trusts a mounted project.
func safeDirectories() (config []string) {
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	for i := range min(count, 1000) {
		if strings.EqualFold(os.Getenv(fmt.Sprint("GIT_CONFIG_KEY_", i)), "safe.directory") {
			config = append(config, "safe.directory="+os.Getenv(fmt.Sprint("GIT_CONFIG_VALUE_", i)))
		}
	}
	return config
}

// foundNothing tells the failure of a search from a search with no match.
func foundNothing(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

func (r Root) gitPaths(ctx context.Context, dir string, config []string, args ...string) ([]string, error) {
	out, err := r.git(ctx, dir, "", config, args...)
	var paths []string
	for name := range strings.SplitSeq(string(out), "\x00") {
		if name != "" {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, err
}

func (r Root) gitIgnored() map[string]bool {
	ignored := map[string]bool{}
	if Enclosing(string(r)) != "" {
		paths, _ := r.gitPaths(context.Background(), string(r), nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
		for _, path := range paths {
			ignored[path] = true
		}
	}
	return ignored
}

// Commit resolves a revision, or says why it can't be compared with.
func (r Root) Commit(ctx context.Context, revision string) (string, error) {
	if Enclosing(string(r)) == "" {
		return "", fault.New(fault.Git, "the project is not in a git repository, so there is no %s to compare with", revision)
	}
	if _, err := r.git(ctx, string(r), "", nil, "rev-parse", "--git-dir"); err != nil {
		return "", err
	}
	out, err := r.git(ctx, string(r), "", nil, "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	switch {
	case err == nil:
		return strings.TrimSpace(string(out)), nil
	case revision == "HEAD":
		return "", fault.New(fault.Git, "the repository has no commit yet, so there is no HEAD to compare with")
	}
	return "", fault.New(fault.Git, "the repository has no commit named %q", revision)
}

// Head returns the commit that is checked out, and when it was made; or "".
func (r Root) Head(ctx context.Context) (commit string, made time.Time) {
	out, _ := r.git(ctx, string(r), "", nil, "rev-list", "--max-count=1", "--timestamp", "HEAD")
	var seconds int64
	_, _ = fmt.Sscan(string(out), &seconds, &commit)
	if len(commit) > 2 { // a recent commit has a file, whose time is finer than a second
		if info, err := os.Stat(filepath.Join(CommonDir(Enclosing(string(r))), "objects", commit[:2], commit[2:])); err == nil && info.ModTime().Unix() <= seconds+1 {
			return commit, info.ModTime()
		}
	}
	return commit, time.Unix(seconds, 0)
}

// Stashes returns the commits of the latest few stashes.
func (r Root) Stashes(ctx context.Context) []string {
	if dir := CommonDir(Enclosing(string(r))); dir == "" || Stamp(filepath.Join(dir, "logs", "refs", "stash")) == "" {
		return nil
	}
	out, _ := r.git(ctx, string(r), "", nil, "rev-list", "--max-count=3", "--walk-reflogs", "refs/stash")
	return strings.Fields(string(out))
}

// Differing lists the files that may differ from a commit, and the untracked ones.
// A submodule is compared with what that commit records of it.
func (r Root) Differing(ctx context.Context, commit string) ([]string, error) {
	paths, err := r.differing(ctx, string(r), commit)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

func (r Root) differing(ctx context.Context, dir, commit string) ([]string, error) {
	var noFilters []string
	keys, _ := r.git(ctx, dir, "", nil, "config", "-z", "--name-only", "--get-regexp", `^filter\.`)
	for key := range strings.SplitSeq(strings.TrimSuffix(string(keys), "\x00"), "\x00") {
		if strings.Contains(key, "=") {
			return nil, fault.New(fault.Git, "the git filter %q can't be turned off; give it a name without =", key)
		}
		if key != "" {
			noFilters = append(noFilters, key+"=")
		}
	}
	changed, err := r.gitPaths(ctx, dir, noFilters, "diff-index", "-z", "--name-only", "--relative", "--no-renames", "--ignore-submodules=dirty", r.revisionOf(ctx, Enclosing(dir), commit), "--")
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
			more, _ := r.differing(ctx, nested, commit) // it may have no commit
			paths = append(paths, more...)
		}
	}
	return paths, err
}

// At returns the texts that files had in a commit of the project's repository.
// It leaves out the files of which git can't say.
func (r Root) At(ctx context.Context, commit string, paths []string) View {
	byTree := map[string][]string{}
	for _, path := range paths {
		if tree := Enclosing(filepath.Dir(path)); tree != "" && !strings.ContainsAny(path, "\r\n") {
			byTree[tree] = append(byTree[tree], path)
		}
	}
	view := View{}
	for tree, paths := range byTree {
		revision := r.revisionOf(ctx, tree, commit)
		query := []string{revision}
		for _, path := range paths {
			query = append(query, revision+":"+Root(tree).Rel(path))
		}
		out, err := r.git(ctx, tree, strings.Join(query, "\n")+"\n", nil, "cat-file", "--batch")
		objects := bufio.NewReader(bytes.NewReader(out))
		if err != nil || nextObject(objects) == nil {
			continue
		}
		for _, path := range paths {
			view[path] = nextObject(objects)
		}
	}
	return view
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
