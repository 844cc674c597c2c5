package python

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

var (
	venvNames      = []string{".venv", "venv", "env", ".env"}
	packageMarkers = []string{"setup.py", "setup.cfg", "requirements.txt"} // besides pyproject.toml
	activated      = []string{"VIRTUAL_ENV", "CONDA_PREFIX"}
)

// rootOf returns the nearest folder with an environment or a configuration of
// its own, since a server has one of each.
func rootOf(s *sdk.Session, path string) string {
	for _, dir := range s.Parents(path) {
		if venvIn(dir) != "" || len(readConfig(s, dir).files) > 0 {
			return dir
		}
	}
	return s.Project
}

// A venv is the folder of a virtual environment, or "".
type venv string

func venvIn(dir string) venv {
	for _, name := range venvNames {
		if v := venv(filepath.Join(dir, name)); fspath.Exists(filepath.Join(string(v), "pyvenv.cfg")) || len(v.sitePackages()) > 0 {
			return v
		}
	}
	return ""
}

// findVenv prefers the project's own environment to the one that is activated.
func findVenv(s *sdk.Session, root string, c config) venv {
	if c.venv != "" && fspath.Exists(c.venv) {
		return venv(c.venv)
	}
	for _, dir := range s.Parents(filepath.Join(root, pyproject)) {
		if v := venvIn(dir); v != "" {
			return v
		}
	}
	for _, name := range activated {
		if dir := os.Getenv(name); filepath.IsAbs(dir) && fspath.Exists(dir) {
			return venv(dir)
		}
	}
	return ""
}

// programs returns the places of the environment's own programs.
func (v venv) programs(names ...string) (places []string) {
	for _, name := range choose(v == "", nil, names) {
		places = append(places, filepath.Join(string(v), choose(runtime.GOOS == "windows", "Scripts", "bin"), name))
	}
	return places
}

// interpreter returns "" if the environment has none that is left to run.
func (v venv) interpreter() string {
	for _, place := range v.programs("python", "python3") {
		if program, err := exec.LookPath(place); err == nil {
			return program
		}
	}
	return ""
}

func (v venv) sitePackages() []string {
	if v == "" {
		return nil
	}
	return append(glob(string(v), "lib/*/site-packages"), glob(string(v), "Lib/site-packages")...)
}

// editables returns the project's folders that are installed in the environment.
// The environment names them in the user's own tree, also when a copy stands for it.
func (v venv) editables(s *sdk.Session) (dirs []string) {
	for _, site := range v.sitePackages() {
		for _, file := range glob(site, "*.pth") {
			content, _ := s.ReadFile(file)
			for line := range strings.Lines(string(content)) {
				if rel, err := filepath.Rel(s.Origin, strings.TrimSpace(line)); err == nil && filepath.IsLocal(rel) {
					dirs = append(dirs, filepath.Join(s.Project, rel))
				}
			}
		}
	}
	return dirs
}

// subprojects returns the folders below a root that are packaged on their own, and that its server serves.
func subprojects(ctx context.Context, s *sdk.Session, root string) ([]string, error) {
	markers, err := s.Files(ctx, append(packageMarkers, pyproject)...)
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
