package match

import (
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Known is some of a file's diagnostics, and the text that they are about.
type Known struct {
	Text        string
	Diagnostics []sdk.Diagnostic
}

// Files is what is known of some files, by path.
type Files map[string]Known

// Errors counts the diagnostics that are errors.
func (k Known) Errors() (n int) {
	for _, d := range k.Diagnostics {
		if d.Severity == sdk.Error {
			n++
		}
	}
	return n
}

// Filter returns the diagnostics that keep accepts.
func (k Known) Filter(keep func(sdk.Diagnostic) bool) Known {
	drop := func(d sdk.Diagnostic) bool { return !keep(d) }
	return Known{k.Text, slices.DeleteFunc(slices.Clone(k.Diagnostics), drop)}
}

// With adds the diagnostics of an older text, but for those whose lines are gone.
func (k Known) With(older Known) Known {
	var all []sdk.Diagnostic
	lines := text.Compare(older.Text, k.Text)
	for _, d := range older.Diagnostics {
		if line, kept := lines.Kept(d.Start.Line); kept {
			d.Start.Line = line
			all = append(all, d)
		}
	}
	return Known{k.Text, Reportable(append(all, k.Diagnostics...))}
}

// Errors counts the diagnostics that are errors.
func (files Files) Errors() (n int) {
	for _, file := range files {
		n += file.Errors()
	}
	return n
}

// With adds newer findings, as append does.
func (files Files) With(newer Files) Files {
	for path, file := range newer {
		if files == nil {
			files = Files{}
		}
		if older, known := files[path]; known {
			file = file.With(older)
		}
		files[path] = file
	}
	return files
}

// Filter returns the diagnostics that keep accepts, and leaves out the files that have none.
func (files Files) Filter(keep func(path string, d sdk.Diagnostic) bool) Files {
	kept := Files{}
	for path, file := range files {
		file = file.Filter(func(d sdk.Diagnostic) bool { return keep(path, d) })
		if len(file.Diagnostics) > 0 {
			kept[path] = file
		}
	}
	return kept
}

// Reworded returns the diagnostics whose messages a function changes, changed.
func (files Files) Reworded(reword func(string) string) Files {
	changed := files.Filter(func(_ string, d sdk.Diagnostic) bool { return reword(d.Message) != d.Message })
	for _, file := range changed {
		for i, d := range file.Diagnostics {
			file.Diagnostics[i].Message = reword(d.Message)
		}
	}
	return changed
}

// Level returns the state that a verdict needs, for the absence of a diagnostic to mean anything.
func Level(d sdk.Diagnostic) sdk.State {
	if d.Severity == sdk.Warning {
		return sdk.Final
	}
	return sdk.WarningsMasked
}

// Level returns the highest [Level] of the diagnostics.
func (k Known) Level() sdk.State {
	if k.Errors() < len(k.Diagnostics) {
		return sdk.Final
	}
	return sdk.WarningsMasked
}

// Reportable drops hints, and the repeats that come from building a file for several targets.
func Reportable(diagnostics []sdk.Diagnostic) []sdk.Diagnostic {
	var kept []sdk.Diagnostic
	seen := map[sdk.Diagnostic]bool{}
	for _, d := range diagnostics {
		d.Start = sdk.Position{Line: max(0, d.Start.Line), Character: max(0, d.Start.Character)}
		if (d.Severity == sdk.Error || d.Severity == sdk.Warning) && !seen[d] {
			seen[d] = true
			kept = append(kept, d)
		}
	}
	return kept
}
