package check

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A snapshot is a verdict cut down to the project's own errors and warnings,
// with the texts that they are about.
type snapshot struct {
	files   Files // only those that have diagnostics
	states  map[string]sdk.State
	reasons map[string]string
	rest    sdk.State
}

func (s *snapshot) state(path string) sdk.State {
	if state, listed := s.states[path]; listed {
		return state
	}
	return s.rest
}

func (s *snapshot) lookedAt(path string) bool {
	state, listed := s.states[path]
	return listed && state != sdk.Unreached || !listed && s.rest == sdk.Final
}

func (s *snapshot) dropWarnings() {
	for path, file := range s.files {
		file.Diagnostics = slices.DeleteFunc(file.Diagnostics, func(d sdk.Diagnostic) bool { return d.Severity != sdk.Error })
		if s.files[path] = file; len(file.Diagnostics) == 0 {
			delete(s.files, path)
		}
	}
}

// needs returns the state that a baseline must have to judge a file's diagnostics.
func needs(diagnostics []sdk.Diagnostic) sdk.State {
	for _, d := range diagnostics {
		if d.Severity == sdk.Warning {
			return sdk.Final
		}
	}
	return sdk.WarningsMasked
}

func read(l *pool.Lease, view workspace.View, path string) (string, bool) {
	if content, overridden := view[path]; overridden {
		if content == nil {
			return "", false
		}
		return *content, true
	}
	content, err := l.Read(path)
	return content, err == nil
}

func diagnose(ctx context.Context, l *pool.Lease, view workspace.View, req sdk.DiagnoseRequest) (*snapshot, error) {
	verdict, err := l.Diagnose(ctx, view, req)
	if err != nil {
		return nil, err
	}
	s := &snapshot{Files{}, map[string]sdk.State{}, map[string]string{}, verdict.Rest}
	for _, file := range verdict.Files {
		path := filepath.Clean(file.Path)
		diagnostics := reported(file.Diagnostics)
		if len(diagnostics) > 0 {
			if path, err = l.Resolve(path); err != nil {
				continue
			}
		}
		if !workspace.Within(string(l.Root), path) || l.Credential(path) || l.Skipped(path) {
			continue
		}
		s.states[path], s.reasons[path] = file.State, file.Reason
		if len(diagnostics) > 0 {
			if content, exists := read(l, view, path); exists {
				s.files[path] = Known{content, diagnostics}
			}
		}
	}
	return s, nil
}

// reported drops hints, and the repeats that come from building a file for several targets.
func reported(diagnostics []sdk.Diagnostic) []sdk.Diagnostic {
	var kept []sdk.Diagnostic
	seen := map[sdk.Diagnostic]bool{}
	for _, d := range diagnostics {
		if (d.Severity == sdk.Error || d.Severity == sdk.Warning) && !seen[d] {
			seen[d], kept = true, append(kept, d)
		}
	}
	return kept
}

// A record holds the last verdict on each file that reached some state.
type record struct {
	level sdk.State
	files map[string]*Known // nil for a file that has been seen only below the level
	rest  bool              // any other file was seen at the level, and had nothing
}

func (r *record) add(s *snapshot) {
	for path, state := range s.states {
		if state >= r.level {
			r.files[path] = new(s.files[path])
		} else {
			r.files[path] = r.get(path)
		}
	}
	if s.rest >= r.level {
		r.rest = true
		for path := range r.files {
			if _, listed := s.states[path]; !listed {
				delete(r.files, path)
			}
		}
	}
}

func (r *record) get(path string) *Known {
	known, listed := r.files[path]
	if !listed && r.rest {
		return &Known{}
	}
	return known
}
