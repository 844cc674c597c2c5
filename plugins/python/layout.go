package python

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var packageMarkers = []string{pyproject, "setup.py", "setup.cfg", "requirements.txt", "Pipfile"}

// rootOf returns the nearest folder with an environment or a configuration of
// its own, since a server has one of each.
func rootOf(s *sdk.Session, path string) string {
	for _, dir := range s.Parents(path) {
		if dir == s.Project || len(readConfig(s, dir).files)+len(readTyConfig(s, dir).files) > 0 || ownEnvironment(s, dir).dir != "" {
			return dir
		}
	}
	return s.Project
}

// inOrigin returns the place of a path in the user's own tree, which is the one that tools have recorded.
func inOrigin(s *sdk.Session, path string) string { return move(path, s.Project, s.Origin) }

func move(path, from, to string) string {
	return choose(fspath.Within(from, path), filepath.Join(to, strings.TrimPrefix(path, from)), path)
}

// subprojects returns the folders below a root that are packaged on their own, and that its server serves.
func subprojects(ctx context.Context, s *sdk.Session, root string) ([]string, error) {
	markers, err := s.Files(ctx, packageMarkers...)
	dirs := set{}
	for _, marker := range markers {
		if dir := filepath.Dir(marker); dir != root && slices.Contains(s.Parents(marker), root) && rootOf(s, marker) == root {
			dirs[dir] = true
		}
	}
	return dirs.sorted(), err
}

// sourceFolders returns the src folders of subprojects, but for those that share
// a module's name: on one search path, the first would hide the others.
func sourceFolders(subprojects []string) []string {
	owners, folders := map[string]set{}, set{}
	for _, dir := range subprojects {
		src := filepath.Join(dir, "src")
		if fspath.Exists(filepath.Join(src, "__init__.py")) {
			continue
		}
		for _, file := range append(glob(src, "*.py"), glob(src, "*/__init__.py")...) {
			insert(owners, filepath.Base(moduleOf(file)), src)
		}
		if fspath.Exists(src) {
			folders[src] = true
		}
	}
	for _, sharing := range owners {
		for src := range choose(len(sharing) > 1, sharing, nil) {
			delete(folders, src)
		}
	}
	return folders.sorted()
}

// glob is [filepath.Glob] for a folder whose own name may look like a pattern.
func glob(dir, pattern string) []string {
	found, _ := fs.Glob(os.DirFS(dir), pattern)
	for i, name := range found {
		found[i] = filepath.Join(dir, name)
	}
	return found
}

func isSource(path string) bool { return extensions[strings.ToLower(filepath.Ext(path))] != "" }

var testPath = regexp.MustCompile(`/((tests?|testing)/|(test_[^/]*|[^/]*_test|tests|conftest)\.py$)`)

func isTest(root, path string) bool {
	return testPath.MatchString(filepath.ToSlash(strings.TrimPrefix(path, root)))
}
