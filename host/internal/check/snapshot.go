package check

import (
	"maps"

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

	uncovered map[string]string // each with the reason
	later     sdk.Later
	shallow   map[string]sdk.State // for the files left for later, the most that their states prove

	unaffected map[string]bool // the files whose diagnostics the driver knows to be old

	ofLinter    bool
	restUnknown bool
	version     int // of the disk when it was asked for
}

func newSnapshot(version int) *Snapshot {
	return &Snapshot{
		Files: Files{}, states: map[string]sdk.State{}, reasons: map[string]string{},
		uncovered: map[string]string{}, shallow: map[string]sdk.State{}, unaffected: map[string]bool{}, version: version,
	}
}

func (s *Snapshot) leave(later sdk.Later) {
	s.later = later
	for _, path := range later.Files {
		s.shallow[path] = sdk.WarningsMasked
		if later.Errors {
			s.shallow[path] = sdk.Masked
		}
	}
}

// Proven is [Snapshot.State], less what a deeper look may yet find.
func (s *Snapshot) Proven(path string) sdk.State {
	if most, ok := s.shallow[path]; ok {
		return min(most, s.State(path))
	}
	return s.State(path)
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

// isUncovered reports whether nothing can check any of a file.
func (s *Snapshot) isUncovered(path string) bool {
	return s.uncovered[path] != "" && s.State(path) == sdk.Unreached
}

func (s *Snapshot) lookedAt(path string) bool {
	if s.lists(path) {
		return s.states[path] != sdk.Unreached
	}
	return s.rest == sdk.Final
}

// merge adds another verdict on the same texts. Where both list a file, the one that shows more stays.
func (s *Snapshot) merge(other *Snapshot) {
	maps.DeleteFunc(s.shallow, func(path string, _ sdk.State) bool { return other.lookedAt(path) })
	for path, most := range other.shallow {
		if other.lookedAt(path) {
			s.shallow[path] = most
		}
	}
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
