package access

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file has the grants that come from the project. One line in it can name
// any path, so what is granted depends on what lies there.

// Tools of any language look for these in the folders above a project.
var inheritedFiles = []string{".tool-versions", ".*-version", ".nvmrc", ".prototools", "mise.toml", ".mise.toml", ".editorconfig", ".gitignore"}

// nameSurroundings grants what tools look for by themselves: manifests above the project, and git's folders.
func (p *policy) nameSurroundings() {
	markers := slices.Concat(p.language.Manifests, p.language.RootMarkers, p.language.Inputs, inheritedFiles)
	for _, dir := range ancestors(p.root) {
		for _, marker := range markers {
			// Tools ask for names, such as tsconfig*.json, and not for every file of a kind.
			pattern := strings.TrimPrefix(marker, "**/")
			if strings.HasPrefix(pattern, "*") {
				continue
			}
			names, _ := fs.Glob(os.DirFS(dir), pattern)
			for _, name := range names {
				if path := filepath.Join(dir, name); isPlainFile(path) && !p.isSecret(path) && !workspace.IsCredential(name) {
					p.allowFile(path)
				}
			}
		}
	}
	tree := workspace.Enclosing(p.root)
	if common := workspace.CommonDir(tree); exists(filepath.Join(common, "objects")) && exists(filepath.Join(common, "HEAD")) {
		p.trust(common)
		p.trust(filepath.Join(tree, ".git"))
	}
}

func isPlainFile(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

func (p *policy) allowFile(path string) {
	if !p.read.covers(path) {
		p.allow(path)
		p.watch(path)
	}
}

// name grants the sources and dependencies at a path.
func (p *policy) name(path string) {
	target := resolved(path)
	info, err := os.Stat(target)
	switch {
	case p.inProject(target):
		if err == nil && info.IsDir() && p.isDependencyFolder(target) {
			p.nameLinks(target, deepestPackage)
		}
		return
	case err != nil:
		p.watch(path)
		return
	case p.isSecret(target), !info.IsDir() && (workspace.IsCredential(target) || workspace.IsCredential(path)):
		return
	case p.read.covers(target):
		p.alias(path, target)
		if !p.system.covers(target) && slices.Contains(p.language.SkipDirs, filepath.Base(target)) {
			p.nameLinks(target, deepestPackage)
		}
		return
	}
	if p.inProject(path) {
		p.watch(path) // the link may be turned
	}

	size := p.size()
	switch dependencies := p.dependencyFolderOf(target); {
	case dependencies != "":
		p.nameDependencies(dependencies)
	case isBinary(target):
		p.trustProgram(target)
	case p.isHiddenInHome(target) && !p.inWorkTree(target):
	case info.IsDir():
		p.nameFolder(target)
	case info.Mode().IsRegular() && p.isNamedSource(target):
		p.allowFile(target)
	}
	if p.size() != size {
		p.alias(path, target)
	}
}

// inWorkTree reports whether a path lies in the git work tree around the project.
// Agents keep work trees in hidden folders of the home.
func (p *policy) inWorkTree(path string) bool {
	tree := workspace.Enclosing(p.root)
	return tree != "" && !p.isShared(tree) && workspace.Within(tree, path)
}

// isNamedSource reports whether a file that is named on its own belongs to a build.
// Data, such as JSON, does only if it lies in a package or beside sources.
func (p *policy) isNamedSource(file string) bool {
	name := filepath.Base(file)
	switch {
	case p.language.IsSource(name), p.language.AffectsDiscovery(name), p.hasSignature(file):
		return true
	case !p.uses(file):
		return false
	case p.inWorkTree(file):
		return true
	}
	dir := filepath.Dir(file)
	entries, _ := os.ReadDir(dir)
	isOfBuild := func(e fs.DirEntry) bool { return p.language.IsSource(e.Name()) || p.language.IsManifest(e.Name()) }
	return !p.isShared(dir) && slices.ContainsFunc(entries, isOfBuild)
}

// uses reports whether a file is of a kind that the language's server reads.
func (p *policy) uses(file string) bool {
	return p.language.Uses(strings.TrimPrefix(filepath.ToSlash(file), "/"))
}

func (p *policy) hasSignature(file string) bool {
	return p.signature != nil && !strings.HasPrefix(filepath.Base(file), ".") && p.signature.MatchString(head(file))
}

func (p *policy) isDependencyFolder(dir string) bool {
	hasMarker := func(marker string) bool { return exists(filepath.Join(dir, marker)) }
	return slices.Contains(p.language.SkipDirs, filepath.Base(dir)) || slices.ContainsFunc(p.language.SkipMarkers, hasMarker)
}

// dependencyFolderOf returns the outermost folder of installed packages that is or holds a path, or "".
func (p *policy) dependencyFolderOf(path string) string {
	for _, dir := range slices.Backward(append([]string{path}, ancestors(path)...)) {
		if p.isDependencyFolder(dir) && !p.isShared(dir) && !workspace.Within(dir, p.root) {
			return dir
		}
	}
	return ""
}

// nameDependencies grants a folder of installed packages, and the packages that it links to.
func (p *policy) nameDependencies(dir string) {
	if !p.read.covers(dir) {
		p.trust(dir)
		p.nameLinks(dir, deepestPackage)
	}
}

// As in @scope/name, or bin/python.
const deepestPackage = 2

func (p *policy) nameLinks(dir string, depth int) {
	if p.searched[dir] >= depth {
		return
	}
	p.searched[dir] = depth
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if entry.Type() == fs.ModeSymlink {
			p.grant(request{path, fromProject})
		} else if entry.IsDir() && depth > 1 {
			p.nameLinks(path, depth-1)
		}
	}
}

// nameFolder grants a package whole, but for its credential files. Of any other folder it grants the sources.
func (p *policy) nameFolder(dir string) {
	entries, _ := os.ReadDir(dir)
	isPackage := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return p.language.AffectsDiscovery(e.Name()) })
	if p.isShared(dir) || !isPackage && workspace.Within(dir, p.root) {
		return
	}
	s := survey{policy: p, isPackage: isPackage}
	found := s.folder(dir)
	if s.entries > mostSurveyed {
		return
	}
	p.watch(dir)
	for _, path := range found.best.read {
		p.allow(path)
	}
	for _, path := range found.best.hide {
		p.hide[path] = true
	}
	// A file that appears beside one which is granted or hidden on its own needs a decision of its own.
	for _, path := range slices.Concat(found.best.read, found.best.hide) {
		if isPlainFile(path) {
			p.watch(path)
		}
		for parent := filepath.Dir(path); workspace.Within(dir, parent); parent = filepath.Dir(parent) {
			p.watch(parent)
			p.layouts[parent] = s.layouts[parent]
		}
	}
	for _, path := range s.links {
		p.grant(request{path, fromProject})
	}
	for _, path := range s.dependencies {
		p.nameLinks(path, deepestPackage)
	}
}
