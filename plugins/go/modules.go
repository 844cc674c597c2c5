package golang

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A module is a go.mod of the project. One gopls serves them all, but it loads
// one only when a file of it is open, and each go.work or lone module is a build apart.
type module struct {
	dir, path string
	build     string            // the folder of the go.work that uses it, at most the project, or else its own
	work      string            // the go.work that applies to it, which may lie above the project
	inWork    bool              // that go.work uses it
	goVersion string            // of its go line
	requires  []string          // module paths
	local     map[string]string // by module path: the folders that its go.mod or go.work gives for other modules
}

type modules []*module

// ignoredByGo reports whether the go command's "./..." passes over a path.
func ignoredByGo(root, path string) bool {
	return isVendored(root, path) || slices.ContainsFunc(strings.Split(filepath.ToSlash(strings.TrimPrefix(path, root)), "/"), func(name string) bool {
		return name == "testdata" || strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".")
	})
}

// isVendored is false for the files right in a folder named vendor, which are a package like any other.
func isVendored(root, path string) bool {
	return strings.Contains(filepath.ToSlash(strings.TrimPrefix(filepath.Dir(path), root)), "/vendor/")
}

func findModules(ctx context.Context, s *sdk.Session) (modules, error) {
	files, err := s.Files(ctx, "go.mod")
	if err != nil {
		return nil, err
	}
	found := modules{}
	for _, file := range files {
		if ignoredByGo(s.Project, file) {
			continue
		}
		content, _ := s.ReadFile(file)
		m := &module{dir: filepath.Dir(file), build: filepath.Dir(file), path: modfile.ModulePath(content), local: map[string]string{}}
		if parsed, err := modfile.Parse(file, content, nil); err == nil {
			for _, r := range parsed.Require {
				m.requires = append(m.requires, r.Mod.Path)
			}
			m.addReplacements(m.dir, parsed.Replace)
			if parsed.Go != nil {
				m.goVersion = "go" + parsed.Go.Version
			}
		}
		m.joinWorkspace(s)
		found = append(found, m)
	}
	return found, nil
}

func (m *module) addReplacements(dir string, replacements []*modfile.Replace) {
	for _, r := range replacements {
		if r.New.Version == "" {
			m.local[r.Old.Path] = fspath.Resolve(dir, r.New.Path)
		}
	}
}

func (m *module) joinWorkspace(s *sdk.Session) {
	m.work = findWork(s, m.dir)
	if m.work == "" {
		return
	}
	dir := filepath.Dir(m.work)
	content, _ := s.ReadFile(m.work)
	work, err := modfile.ParseWork("go.work", content, nil)
	if err == nil && !slices.ContainsFunc(work.Use, func(u *modfile.Use) bool { return fspath.Resolve(dir, u.Path) == m.dir }) {
		return
	}
	m.inWork, m.build = true, s.Project
	if fspath.Within(s.Project, dir) {
		m.build = dir
	}
	if err != nil {
		return
	}
	m.addReplacements(dir, work.Replace)
	for _, use := range work.Use {
		if used := fspath.Resolve(dir, use.Path); !fspath.Within(s.Project, used) {
			goMod, _ := s.ReadFile(filepath.Join(used, "go.mod"))
			m.local[modfile.ModulePath(goMod)] = used
		}
	}
}

// findWork returns the go.work that the go command would use in a folder, or "".
func findWork(s *sdk.Session, dir string) string {
	switch chosen := readGoEnv(s).get("GOWORK"); {
	case chosen == "off":
		return ""
	case filepath.IsAbs(chosen):
		return chosen
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := s.ReadFile(filepath.Join(dir, "go.work")); err == nil {
			return filepath.Join(dir, "go.work")
		}
	}
	return ""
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
		return m == nil || other.build == m.build || !slices.Contains(slices.Collect(maps.Values(other.local)), m.dir)
	})
}

// holding returns the modules that hold any of some files.
func (ms modules) holding(paths []string) (holders modules) {
	for _, path := range paths {
		if m := ms.of(path); m != nil && !slices.Contains(holders, m) {
			holders = append(holders, m)
		}
	}
	return holders
}

// folder returns where a package of the project would be, or "" if an import path leads elsewhere.
// Two modules may have one path, so the importer's own comes first.
func (ms modules) folder(importer, importPath string) (dir string) {
	longest := 0
	try := func(modulePath, moduleDir string) {
		rest, ok := strings.CutPrefix(importPath, modulePath)
		if ok && len(modulePath) > longest && (rest == "" || rest[0] == '/') {
			longest, dir = len(modulePath), filepath.Join(moduleDir, rest)
		}
	}
	if own := ms.of(importer); own != nil {
		try(own.path, own.dir)
	}
	for _, m := range ms {
		try(m.path, m.dir)
		for replaced, local := range m.local {
			if ms.of(local) != nil {
				try(replaced, local)
			}
		}
	}
	return dir
}

// beside returns the folders outside the project that its builds compile modules from.
func (ms modules) beside(s *sdk.Session) []string {
	outside := set{}
	for _, m := range ms {
		for _, dir := range m.local {
			if !fspath.Within(s.Project, dir) {
				outside[dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(outside))
}

// above returns the folders above the project that its builds read: the module that holds it, and a workspace's vendor folder.
func (ms modules) above(s *sdk.Session) (dirs []string) {
	for _, m := range ms {
		if m.inWork {
			dirs = append(dirs, filepath.Join(filepath.Dir(m.work), "vendor"))
		}
	}
	for dir := s.Project; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fspath.Exists(filepath.Join(dir, "go.mod")) {
			return append(dirs, dir)
		}
	}
	return dirs
}
