package typescript

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file finds what an install has replaced, if it changed no manifest or lock file.

// A package is listed as the folder that asks for it, its name and its version, with this between them. No path has it.
const versionMark = "\x00"

// Packages implements [sdk.PackageLister], for those that the project's manifests name.
func (Driver) Packages(ctx context.Context, s *sdk.Session) (packages []string, err error) {
	if s.Server.Name == deno {
		return nil, nil
	}
	dirs, err := packageDirs(ctx, s)
	for _, dir := range dirs {
		manifest := filepath.Join(dir, "package.json")
		text, _ := s.ReadFile(manifest)
		for name := range wanted(manifest, text) {
			if version := installedVersion(s, dir, name); version != "" {
				packages = append(packages, strings.Join([]string{dir, name, version}, versionMark))
			}
		}
	}
	return packages, err
}

// installedVersion returns "" for one of the workspace's own packages too.
func installedVersion(s *sdk.Session, from, name string) string {
	dir := installed(from, name)
	if !isInstalled(dir) {
		return ""
	}
	found, _ := npm.Read(s, dir)
	return found.Version
}

// Importers implements [sdk.PackageLister].
func (Driver) Importers(ctx context.Context, s *sdk.Session, gone []string) ([]string, error) {
	l, err := readLayout(ctx, s)
	if err != nil {
		return nil, err
	}
	x := newIndex()
	if _, err := x.update(ctx, s, l); err != nil {
		return nil, err
	}
	var importers []string
	for _, listed := range gone {
		dir, rest, _ := strings.Cut(listed, versionMark)
		name, version, _ := strings.Cut(rest, versionMark)
		if installedVersion(s, dir, name) == version { // it has only left the manifest
			continue
		}
		var changes []reach.Change
		for _, key := range installedKeys(name) {
			changes = append(changes, reach.Change{Path: key, Changed: []string{reach.All}})
		}
		users, err := x.graph.Dependents(ctx, s, changes)
		if err != nil {
			return nil, err
		}
		if len(users) == 0 && strings.HasPrefix(name, "@types/") { // its names are global
			users = x.graph.Files()
		}
		importers = append(importers, users...)
	}
	return importers, nil
}
