package check

import (
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Snapshot is a verdict cut down to the project's own errors and warnings,
// with the texts that they are about.
type Snapshot struct {
	Files Files // only those that have diagnostics

	listed  []string // in the driver's order
	states  map[string]sdk.State
	reasons map[string]string
	rest    sdk.State

	restUnknown bool
	version     int // of the disk when it was asked for
}

func newSnapshot(version int) *Snapshot {
	return &Snapshot{Files: Files{}, states: map[string]sdk.State{}, reasons: map[string]string{}, version: version}
}

// State says how much of the truth the snapshot holds about a file.
func (s *Snapshot) State(path string) sdk.State {
	if state, listed := s.states[path]; listed {
		return state
	}
	return s.rest
}

func (s *Snapshot) lists(path string) bool {
	_, listed := s.states[path]
	return listed
}

func (s *Snapshot) lookedAt(path string) bool {
	if s.lists(path) {
		return s.states[path] != sdk.Unreached
	}
	return s.rest == sdk.Final
}

// merge adds another verdict on the same texts. Where both list a file, the one that shows more stays.
func (s *Snapshot) merge(other *Snapshot) {
	for path, state := range other.states {
		more := len(other.Files[path].Diagnostics) - len(s.Files[path].Diagnostics)
		if s.lists(path) && (more < 0 || more == 0 && state < s.states[path]) {
			continue
		}
		s.states[path] = state
		if file, ok := other.Files[path]; ok {
			s.Files[path] = file
		}
	}
	s.rest = max(s.rest, other.rest)
}
