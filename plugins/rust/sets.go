package rust

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file builds one feature set, and adds its errors to those of the main build.

// A record is what is known of a feature set.
type record struct {
	needed  bool // an edit has concerned it, or the user listed it, so it is no guess
	proven  bool // it has been seen without errors of its own
	onTrial bool // it has had errors since its first build, and no baseline yet

	// unsupported marks a guess that had errors before any edit: the project is not meant to be built so.
	unsupported bool
}

func (st *state) record(set featureSet) *record {
	if st.sets[set] == nil {
		st.sets[set] = &record{}
	}
	return st.sets[set]
}

func (d *diagnosis) buildSupported(ctx context.Context, set featureSet) (built bool, err error) {
	if r := d.record(set); r.unsupported && !r.needed {
		return false, nil
	}
	obstacle, err := d.buildSet(ctx, set)
	return obstacle == "", err
}

// buildSet adds the errors that only a set has, or says why it can't be built.
func (d *diagnosis) buildSet(ctx context.Context, set featureSet) (obstacle string, err error) {
	if obstacle, done := d.builtSets[set]; done {
		return obstacle, nil
	}
	s := d.session
	workspace, selection := set.dir, "--workspace"
	if !set.wholeWorkspace {
		m := d.at(s, set.dir)
		if m == nil {
			d.noteResult(set, false)
			return "its package is gone", nil
		}
		workspace, selection = d.workspaceOf(s, filepath.Join(set.dir, manifestName)), "--package="+m.Package.Name
	}
	b, err := d.check(ctx, s, workspace, set.dir, append(set.flags(), selection)...)
	if err != nil {
		return "", err
	}
	obstacle = b.refusal()
	if missing := d.missing(s, workspace, b.stderr); obstacle != "" && len(missing.Names) > 0 {
		obstacle = fmt.Sprintf("the crate %s is not on this machine; run `%s`", missing.Names[0], missing.Fix)
	}
	d.builtSets[set] = obstacle
	erring := false
	if obstacle == "" {
		found, err := b.findings(d.layout)
		if err != nil {
			return "", err
		}
		erring = d.addErrors(found, set)
	}
	d.noteResult(set, erring)
	return obstacle, nil
}

// noteResult records whether a set had errors that the builds before it lacked.
func (d *diagnosis) noteResult(set featureSet, erring bool) {
	r, wasErring := d.record(set), slices.Contains(d.erring, set)
	r.proven = r.proven || !erring
	if d.isBaseline() {
		r.unsupported = r.unsupported || r.onTrial && erring && !r.needed
		r.onTrial = false
		erring = wasErring && (r.needed || !r.unsupported) // the list is about the new text
	} else {
		r.onTrial = erring && !wasErring && !r.proven
	}
	switch {
	case erring && !wasErring:
		d.erring, d.verdict.Widened = append(d.erring, set), true
	case wasErring && !erring:
		d.erring = slices.DeleteFunc(d.erring, func(other featureSet) bool { return other == set })
	}
}

// addErrors reports whether it added any. It leaves out warnings, since code is often unused in a rare set.
func (d *diagnosis) addErrors(found findings, set featureSet) (added bool) {
	for path, file := range found {
		known := d.files[path]
		if known == nil {
			known = d.files.limit(path, sdk.Unreached, "")
		}
		if !d.inMain[path] && known.State < file.State {
			known.State, known.Reason = file.State, file.Reason
		}
		for _, problem := range file.Diagnostics {
			same := func(other sdk.Diagnostic) bool {
				return other.Start == problem.Start && other.Code == problem.Code && other.Severity == problem.Severity
			}
			if problem.Severity == sdk.Error && !slices.ContainsFunc(known.Diagnostics, same) {
				problem.Message += fmt.Sprintf(" (when built with %s)", set)
				known.Diagnostics, added = append(known.Diagnostics, problem), true
			}
		}
	}
	return added
}
