package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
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
	// Before 2.35.2, git takes "false" for the name of a monitor's program.
	always := []string{"core.fsmonitor=", "core.hooksPath=" + os.DevNull, "color.ui=never", "color.grep=never"}
	for _, setting := range slices.Concat(config, safeDirectories(), always) {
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

// gitIgnored returns the files and folders that git ignores, but not those within such a folder.
func (r Root) gitIgnored() map[string]bool {
	ignored := map[string]bool{}
	if Enclosing(string(r)) == "" {
		return ignored
	}
	paths, _ := r.gitPaths(context.Background(), string(r), nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, path := range paths {
		ignored[path] = true
	}
	// Git also lists a folder that no rule ignores, once all that is left in it is ignored.
	for _, path := range paths {
		for dir := filepath.Dir(path); len(dir) > len(r); dir = filepath.Dir(dir) {
			delete(ignored, dir)
		}
	}
	return ignored
}

// IgnoredFiles returns, sorted, the matching files that git ignores in folders that it does not.
func (r Root) IgnoredFiles(match func(rel string) bool) (paths []string) {
	for path := range r.gitIgnored() {
		if match(r.Rel(path)) && r.Regular(path) == nil {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}

// GitObstacle names a file that git would read, and that never ends, as of the last refresh.
func (x *Index) GitObstacle() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.gitObstacle()
}

func (x *Index) gitObstacle() error {
	for path := range x.links {
		if name := filepath.Base(path); name != ".gitignore" && name != ".gitattributes" {
			continue
		}
		if info, err := os.Lstat(path); err == nil && info.Mode()&os.ModeNamedPipe != 0 {
			return fault.New(fault.Git, "%s is a named pipe, on which git would wait for ever; remove it", x.Rel(path))
		}
	}
	return nil
}
