// Package checks has what the drivers share for describing a project's own checks.
package checks

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Folders returns, sorted and once each, the folders that a function gives for some files, but for "".
func Folders(paths []string, folderOf func(path string) string) (dirs []string) {
	asked := map[string]bool{}
	for _, path := range paths {
		if asked[filepath.Dir(path)] {
			continue
		}
		asked[filepath.Dir(path)] = true
		if dir := folderOf(path); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// Cache returns a private path at which a tool can keep its work for one configuration.
func Cache(s *sdk.Session, tool string, configuration ...any) string {
	return filepath.Join(s.Cache, fmt.Sprintf("%s-%.6x", tool, sha256.Sum256(fmt.Append(nil, configuration...))))
}

// Step returns the step that runs a program.
func Step(program string, args ...string) sdk.Step {
	return sdk.Step{Args: append([]string{program}, args...)}
}

// Generator returns the step that runs a program which prepares for the others.
func Generator(program string, args ...string) sdk.Step {
	step := Step(program, args...)
	step.Prepares = true
	return step
}
