// Package npm has what the drivers for JavaScript's tools share about packages.
package npm

import (
	"context"
	"encoding/json"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A Package is what a package.json says of itself.
type Package struct {
	Name, Version string
	Workspaces    any

	Dependencies, DevDependencies, PeerDependencies map[string]any
}

// DependsOn reports whether it names another package in any of its lists.
func (p Package) DependsOn(name string) bool {
	return p.Dependencies[name] != nil || p.DevDependencies[name] != nil || p.PeerDependencies[name] != nil
}

// Program returns one that a package's scripts would find, or "".
func Program(dir, name string) string {
	var places []string
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fspath.Exists(filepath.Join(dir, "package.json")) {
			places = append(places, filepath.Join(dir, "node_modules", ".bin", name))
		}
	}
	return fspath.FirstProgram(places...)
}

// Read returns the package in a folder, if there is one.
func Read(s *sdk.Session, dir string) (p Package, ok bool) {
	if dir == "" {
		return p, false
	}
	content, err := s.ReadFile(filepath.Join(dir, "package.json"))
	return p, err == nil && json.Unmarshal(content, &p) == nil
}

// GrantAbove grants what Node.js finds from a folder: the packages that are installed in and above it, and its workspace.
func GrantAbove(ctx context.Context, s *sdk.Session, dir string) error {
	var paths []string
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if fspath.Within(s.Project, dir) {
			continue
		}
		if modules := filepath.Join(dir, "node_modules"); fspath.Exists(modules) {
			paths = append(paths, modules)
		}
		if p, _ := Read(s, dir); p.Workspaces != nil || fspath.Exists(filepath.Join(dir, "pnpm-workspace.yaml")) {
			paths = append(paths, dir)
		}
	}
	return s.Grant(ctx, paths...)
}

// Stores are the places outside a project into which package managers link its node_modules.
var Stores = []string{"~/.pnpm-store", "~/.bun/install", "~/.yarn/berry/cache"}
