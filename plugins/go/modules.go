package golang

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A module is a go.mod of the project. One gopls serves them all, but it loads
// one only when a file of it is open, and each go.work or lone module is a build apart.
type module struct {
	dir, path string
	build     string   // the folder of the go.work that uses it, or else its own
	requires  []string // module paths
	local     []string // the folders that its replace lines name
}

type modules []*module

// ignoredByGo reports whether the go command's "./..." passes over a path.
func ignoredByGo(root, path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(strings.TrimPrefix(path, root)), "/"), func(name string) bool {
		return name == "testdata" || name == "vendor" || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
	})
}

func findModules(ctx context.Context, s *sdk.Session) (modules, error) {
	files, err := s.Files(ctx, "go.mod")
	var found modules
	for _, file := range files {
		if ignoredByGo(s.Project, file) {
			continue
		}
		content, _ := s.ReadFile(file)
		m := &module{dir: filepath.Dir(file), path: modfile.ModulePath(content)}
		if parsed, err := modfile.Parse(file, content, nil); err == nil {
			for _, r := range parsed.Require {
				m.requires = append(m.requires, r.Mod.Path)
			}
			for _, r := range parsed.Replace {
				if r.New.Version == "" {
					m.local = append(m.local, fspath.Resolve(m.dir, r.New.Path))
				}
			}
		}
		m.build = buildOf(s, m.dir)
		found = append(found, m)
	}
	return found, err
}

func buildOf(s *sdk.Session, dir string) string {
	workDir := s.Nearest(filepath.Join(dir, "go.mod"), "go.work")
	if workDir == "" || os.Getenv("GOWORK") == "off" {
		return dir
	}
	content, _ := s.ReadFile(filepath.Join(workDir, "go.work"))
	work, err := modfile.ParseWork("go.work", content, nil)
	if err != nil || slices.ContainsFunc(work.Use, func(u *modfile.Use) bool { return fspath.Resolve(workDir, u.Path) == dir }) {
		return workDir
	}
	return dir
}

// of returns the innermost module that holds a file, or nil.
func (ms modules) of(path string) *module {
	var found *module
	for _, m := range ms {
		if fspath.Within(m.dir, path) && (found == nil || len(m.dir) > len(found.dir)) {
			found = m
		}
	}
	return found
}

// root is the folder that holds every build, or the project for a file outside them all.
func (ms modules) root(s *sdk.Session, path string) string {
	for _, dir := range s.Parents(path) {
		if len(ms) > 0 && !slices.ContainsFunc(ms, func(m *module) bool { return !fspath.Within(dir, m.build) }) {
			return dir
		}
	}
	return s.Project
}

// users returns the modules of other builds that compile m from its folder.
func (ms modules) users(m *module) modules {
	return slices.DeleteFunc(slices.Clone(ms), func(other *module) bool {
		return m == nil || other.build == m.build || !slices.Contains(other.local, m.dir)
	})
}

// anyFile returns a file whose opening loads a module, or "".
func (ms modules) anyFile(files []string, m *module) string {
	for _, file := range files {
		if ms.of(file) == m && !ignoredByGo(m.dir, file) && !strings.HasSuffix(file, "_test.go") && plainName(file) {
			return file
		}
	}
	return ""
}
