package workspace

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"
)

// Rules say what the drivers care about.
type Rules struct {
	SkipDirs, SkipMarkers []string
	Tracks                func(rel string) bool // whether any language has a use for a file
}

// skipsName and skipsContents tell the folders that hold none of the project's own files.
func (rules Rules) skipsName(name string) bool {
	return name == ".git" || name == ".hg" || name == ".svn" || name == ".jj" || slices.Contains(rules.SkipDirs, name)
}

func (rules Rules) skipsContents(dir, name string) bool {
	return rules.isMarker(name) && (name != ".git" || linkedWorkTree(dir))
}

func (rules Rules) isMarker(name string) bool {
	return name == "CACHEDIR.TAG" || name == ".git" || slices.Contains(rules.SkipMarkers, name)
}

func (rules Rules) list(root Root, dir string) (entries []fs.DirEntry, skipped bool) {
	if dir != string(root) && rules.skipsName(filepath.Base(dir)) {
		return nil, true
	}
	entries, _ = os.ReadDir(dir)
	if dir != string(root) && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return rules.skipsContents(dir, e.Name()) }) {
		return nil, true
	}
	return entries, false
}

// Walk calls visit for each of the project's regular files, shallow ones first,
// until it returns false. It needs no index, and reads nothing but names.
func (r Root) Walk(rules Rules, visit func(path string) bool) {
	for queue, seen := []string{string(r)}, 0; len(queue) > 0 && seen < MaxEntries; queue = queue[1:] {
		entries, _ := rules.list(r, queue[0])
		seen += len(entries)
		for _, e := range entries {
			if !utf8.ValidString(e.Name()) {
				continue
			}
			if path := filepath.Join(queue[0], e.Name()); e.IsDir() {
				queue = append(queue, path)
			} else if e.Type().IsRegular() && !visit(path) {
				return
			}
		}
	}
}

func canList(dir string) bool {
	_, err := os.ReadDir(dir)
	return !errors.Is(err, fs.ErrPermission)
}
