// Package fspath has the operations on paths that drivers share.
package fspath

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Within reports whether a path is a folder or lies in it. Both must be clean and absolute.
func Within(dir, path string) bool {
	rest, ok := strings.CutPrefix(path, dir)
	return ok && path != "" && (rest == "" || rest[0] == filepath.Separator || strings.HasSuffix(dir, string(filepath.Separator)))
}

// Resolve returns the clean, absolute form of a path that may be relative to dir.
func Resolve(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Exists reports whether a path leads to anything on disk.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// FirstProgram returns the first of some paths that can be run, or "".
func FirstProgram(places ...string) string {
	for _, place := range places {
		if program, err := exec.LookPath(place); err == nil {
			return program
		}
	}
	return ""
}
