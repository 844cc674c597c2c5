package rust

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"maps"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A manifest is what the driver needs of a Cargo.toml.
type manifest struct {
	Package struct {
		Name, Workspace string
		Build           any // a path, or a boolean
		Edition         any // a year, or a table that refers to the workspace
	}
	Lib struct {
		ProcMacro bool `toml:"proc-macro"`
	}
	Features  map[string][]string
	Workspace *workspaceTable
	Target    map[string]dependencyTables
	Patch     map[string]map[string]any
	dependencyTables
}

type workspaceTable struct {
	Members, Exclude []string
	Dependencies     map[string]any
	Package          struct{ Edition string }
}

type dependencyTables struct {
	Dependencies map[string]any
	Dev          map[string]any `toml:"dev-dependencies"`
	Build        map[string]any `toml:"build-dependencies"`

	// As they could be spelled before the edition of 2024.
	OldDev   map[string]any `toml:"dev_dependencies"`
	OldBuild map[string]any `toml:"build_dependencies"`
}

type dependency struct {
	name, key string // of its package, and in the manifest
	path      string // its folder, if it is given by one
	optional  bool
	inherited bool // the workspace has the details
}

func (m *manifest) dependencies() []dependency {
	tables := slices.Collect(maps.Values(m.Patch))
	for _, t := range append(slices.Collect(maps.Values(m.Target)), m.dependencyTables) {
		tables = append(tables, t.Dependencies, t.Dev, t.Build, t.OldDev, t.OldBuild)
	}
	if m.Workspace != nil {
		tables = append(tables, m.Workspace.Dependencies)
	}
	var found []dependency
	for _, table := range tables {
		for key, value := range table {
			details, _ := value.(map[string]any)
			name, _ := details["package"].(string)
			path, _ := details["path"].(string)
			found = append(found, dependency{cmp.Or(name, key), key, path, details["optional"] == true, details["workspace"] == true})
		}
	}
	return found
}

// manifests holds those that have been read, by folder; nil where there is none.
type manifests map[string]*manifest

func (ms manifests) at(s *sdk.Session, dir string) *manifest {
	m, known := ms[dir]
	if known {
		return m
	}
	if content, err := s.ReadFile(filepath.Join(dir, manifestName)); err == nil {
		m = &manifest{}
		// A workspace keeps its members while its manifest is broken.
		if toml.Unmarshal(content, m) != nil && m.Workspace == nil && bytes.Contains(content, []byte("[workspace")) {
			m.Workspace = &workspaceTable{}
		}
	}
	ms[dir] = m
	return m
}

// upwards yields a folder and all that hold it. Cargo and rustup look above the project too.
func upwards(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(dir) && dir != filepath.Dir(dir) {
			dir = filepath.Dir(dir)
		}
	}
}

// packageOf returns the folder of the manifest that is nearest to a file, or "".
func (ms manifests) packageOf(s *sdk.Session, path string) string {
	for dir := range upwards(filepath.Dir(path)) {
		if ms.at(s, dir) != nil {
			return dir
		}
	}
	return ""
}

// workspaceOf returns the folder of the workspace or lone package that holds a file, or "".
func (ms manifests) workspaceOf(s *sdk.Session, path string) string {
	own := ms.packageOf(s, path)
	if own == "" {
		return ""
	}
	if named := ms[own].Package.Workspace; named != "" {
		return fspath.Resolve(own, named)
	}
	for dir := range upwards(own) {
		holds := func(entry string) bool { return fspath.Within(fspath.Resolve(dir, entry), own) }
		if m := ms.at(s, dir); m != nil && m.Workspace != nil &&
			(!slices.ContainsFunc(m.Workspace.Exclude, holds) || slices.ContainsFunc(m.Workspace.Members, holds)) {
			return dir
		}
	}
	return own
}

// A layout is the project's packages, as of the view.
type layout struct {
	manifests
	packages []string // their folders
}

func readLayout(ctx context.Context, s *sdk.Session) (*layout, error) {
	files, err := s.Files(ctx, manifestName)
	if err != nil {
		return nil, err
	}
	l := &layout{manifests: manifests{}}
	for _, file := range files {
		if dir := filepath.Dir(file); l.at(s, dir) != nil {
			l.packages = append(l.packages, dir)
		}
	}
	return l, nil
}

// users returns the other workspaces that may compile a part of these, nearest first. A path, a patch or an
// override may bring a package in, but some manifest must name it, and cargo then shows whether it is this one.
func (l *layout) users(s *sdk.Session, workspaces ...string) []string {
	all := slices.Clone(workspaces)
	for i := 0; i < len(all); i++ {
		var names []string
		for _, dir := range l.members(s, all[i]) {
			names = appendNew(names, l.at(s, dir).Package.Name)
		}
		for _, dir := range l.packages {
			isNamed := func(d dependency) bool { return slices.Contains(names, d.name) }
			if slices.ContainsFunc(l.at(s, dir).dependencies(), isNamed) {
				all = appendNew(all, l.workspaceOf(s, filepath.Join(dir, manifestName)))
			}
		}
	}
	return all[len(workspaces):]
}

// members returns the folders of a workspace's packages.
func (l *layout) members(s *sdk.Session, workspace string) []string {
	return slices.DeleteFunc(slices.Clone(l.packages), func(dir string) bool {
		return l.workspaceOf(s, filepath.Join(dir, manifestName)) != workspace
	})
}

// sources lists the files of some workspaces.
func (l *layout) sources(ctx context.Context, s *sdk.Session, workspaces ...string) ([]string, error) {
	files, err := s.Files(ctx)
	return slices.DeleteFunc(files, func(path string) bool { return !slices.Contains(workspaces, l.workspaceOf(s, path)) }), err
}

// appendNew appends the items that are neither empty nor in the list.
func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if item != "" && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// buildScript returns where a package's build script is, if it has one.
func (ms manifests) buildScript(s *sdk.Session, dir string) string {
	var named string
	if m := ms.at(s, dir); m != nil {
		named, _ = m.Package.Build.(string)
	}
	return fspath.Resolve(dir, cmp.Or(named, "build.rs"))
}
