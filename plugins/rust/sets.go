package rust

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file builds one feature set, and adds its errors to those of the main build.

// buildSet adds the errors that only a set has, or says why it can't be built.
func (d *diagnosis) buildSet(ctx context.Context, set featureSet) (obstacle string, err error) {
	if obstacle, done := d.builtSets[set]; done {
		return obstacle, nil
	}
	s := d.session
	m := d.at(s, set.dir)
	if m == nil {
		d.noteResult(set, false)
		return "its package is gone", nil
	}
	workspace := d.workspaceOf(s, filepath.Join(set.dir, manifestName))
	b, err := d.check(ctx, s, workspace, set.dir, append(set.flags(), "--package="+m.Package.Name)...)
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
	wasErring := slices.Contains(d.erring, set)
	switch {
	case d.isBaseline(): // the list is about the new text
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
