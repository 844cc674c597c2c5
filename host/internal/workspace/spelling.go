package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// asOnDisk returns an existing path with the disk's own spelling of each name. Where a file system
// ignores case or Unicode forms, one file would otherwise be two, and an edit of it would go unchecked.
func asOnDisk(path string) string {
	swapped := strings.Map(swapCase, path)
	if swapped == path || !mayIgnoreCase(path) {
		return path
	}
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return strings.ToUpper(path) // a drive
	}
	dir = asOnDisk(dir)
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name }) {
		return filepath.Join(dir, name)
	}
	for _, entry := range entries {
		if spelled := filepath.Join(dir, entry.Name()); isSameEntry(spelled, path) {
			return spelled
		}
	}
	return filepath.Join(dir, name)
}

// mayIgnoreCase tries the last name of a path that has a letter.
func mayIgnoreCase(path string) bool {
	name := filepath.Base(path)
	if swapped := strings.Map(swapCase, name); swapped != name {
		return isSameEntry(path, filepath.Join(filepath.Dir(path), swapped))
	}
	return path == filepath.Dir(path) || mayIgnoreCase(filepath.Dir(path))
}

func swapCase(r rune) rune {
	switch {
	case r > unicode.MaxASCII:
		return r
	case unicode.IsUpper(r):
		return unicode.ToLower(r)
	}
	return unicode.ToUpper(r)
}

func isSameEntry(a, b string) bool {
	second, err := os.Lstat(b)
	if err != nil {
		return false
	}
	first, err := os.Lstat(a)
	return err == nil && os.SameFile(first, second)
}
