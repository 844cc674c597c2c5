package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file puts a policy's paths into the form that backends need.

// existing resolves links and drops what is not there, or lies under another
// of the paths. Backends fail on such paths.
func existing(paths []string) []string {
	var resolved, outermost []string
	for _, path := range paths {
		if path, err := filepath.EvalSymlinks(path); err == nil {
			resolved = append(resolved, path+string(filepath.Separator))
		}
	}
	slices.Sort(resolved)
	covering := "\x00"
	for _, path := range resolved {
		if !strings.HasPrefix(path, covering) {
			covering = path
			outermost = append(outermost, filepath.Clean(path))
		}
	}
	return outermost
}

// withinAny reports whether a path is one of some others, or lies under one.
func withinAny(dirs []string, path string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Within(dir, path) })
}

// The kernel follows no more links than this in one path.
const mostLinks = 40

// LinksOn adds to links, each with its target, those that a path passes on its way.
func LinksOn(path string, links map[string]string) {
	const separator = string(filepath.Separator)
	at := separator
	names := strings.Split(path, separator)
	for followed := 0; len(names) > 0 && followed < mostLinks; {
		next := filepath.Join(at, names[0])
		names = names[1:]
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		links[next] = target
		followed++
		names = append(strings.Split(target, separator), names...)
		if filepath.IsAbs(target) {
			at = separator
		}
	}
}

// Around returns the paths that make up a file or folder without some holes in it: their siblings at each level.
func Around(path string, holes []string) []string {
	if withinAny(holes, path) {
		return nil
	}
	holes = slices.DeleteFunc(slices.Clone(holes), func(hole string) bool { return !workspace.Within(path, hole) })
	if len(holes) == 0 {
		return []string{path}
	}
	var parts []string
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.IsDir() || entry.Type().IsRegular() {
			parts = append(parts, Around(filepath.Join(path, entry.Name()), holes)...)
		}
	}
	return parts
}
