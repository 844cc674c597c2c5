package svelte

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var (
	scriptGlobs = []string{"*.ts", "*.mts", "*.cts", "*.tsx", "*.js", "*.mjs", "*.cjs", "*.jsx"}
	sourceGlobs = append([]string{"*.svelte"}, scriptGlobs...)

	// The server reads these once, or hears of their changes too late.
	configGlobs = []string{"package.json", "tsconfig*.json", "jsconfig*.json", "svelte.config.*", "vite.config.*"}
)

func isComponent(path string) bool { return strings.EqualFold(filepath.Ext(path), ".svelte") }

func isScript(path string) bool { return matches(scriptGlobs, path) }

// matches reports whether a file's name matches any of some globs.
func matches(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := filepath.Match(glob, filepath.Base(path))
		return matched
	})
}

// stem cuts from the path of a script what an import of it may leave out or spell otherwise.
func stem(path string) string {
	if !isScript(path) {
		return path
	}
	return strings.TrimSuffix(strings.TrimSuffix(path, filepath.Ext(path)), ".d")
}

// programOf returns the folder of the configuration under which the server checks a file, or "".
func programOf(s *sdk.Session, path string) string {
	return s.Nearest(path, "tsconfig.json", "jsconfig.json")
}

// moduleDirs returns the places where Node.js looks for a package from a folder, nearest first.
func moduleDirs(dir string) []string {
	dirs := []string{filepath.Join(dir, "node_modules")}
	for dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
		dirs = append(dirs, filepath.Join(dir, "node_modules"))
	}
	return dirs
}

// installed returns the folder of a package as seen from dir, or "".
func installed(dir, name string) string {
	for _, modules := range moduleDirs(dir) {
		if place := filepath.Join(modules, name); fspath.Exists(place) {
			return place
		}
	}
	return ""
}
