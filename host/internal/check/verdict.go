package check

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Source is who gave a verdict. One source's verdict never cures a problem of another's.
type Source string

// The language servers count as one source, since a file may pass from one to another. One that runs beside them is its own.
const (
	Servers Source = ""
	Linters Source = "lint"
)

// OfCheck returns the source that a project check is.
func OfCheck(id string) Source { return Source("project " + id) }

// IsCheck reports whether the source is a project check.
func (s Source) IsCheck() bool { return strings.HasPrefix(string(s), "project ") }

// A Verdict is what one source said about one revision. It never changes.
type Verdict struct {
	Source Source
	Files  map[string]FileVerdict // those that the source named

	rest   sdk.State // of all other files, which have no problems
	order  []string  // of Files, as the source gave them
	diskID diskID    // how the disk stood when it was asked for
}

// A FileVerdict holds all the problems of one file, and says how far it was checked.
type FileVerdict struct {
	match.Known
	State  sdk.State
	Reason string // for a state below final

	// Shallow says that the driver left a deeper look for later, so the verdict proves at most Ceiling.
	Shallow bool
	Ceiling sdk.State

	uncovered  string // why nothing can check it, or a part of it
	unaffected bool   // the driver knows its problems to be old
	why        string // it is a dependent
}

// File returns the verdict on any file.
func (v *Verdict) File(path string) FileVerdict {
	if file, named := v.Files[path]; named {
		return file
	}
	return FileVerdict{State: v.rest}
}

// Proven is the file's state, less what a deeper look may yet find.
func (f FileVerdict) Proven() sdk.State {
	if f.Shallow {
		return min(f.Ceiling, f.State)
	}
	return f.State
}

func (f FileVerdict) isUncovered() bool { return f.uncovered != "" && f.State == sdk.Unreached }

func (v *Verdict) names(path string) bool {
	_, named := v.Files[path]
	return named
}

// lookedAt reports whether the source really checked a file.
func (v *Verdict) lookedAt(path string) bool {
	if file, named := v.Files[path]; named {
		return file.State != sdk.Unreached
	}
	return v.rest == sdk.Final
}

// Problems returns those of the files that have any.
func (v *Verdict) Problems() match.Files {
	problems := match.Files{}
	for path, file := range v.Files {
		if len(file.Diagnostics) > 0 {
			problems[path] = file.Known
		}
	}
	return problems
}

// newVerdict cuts a driver's answer down to the project's own errors and warnings, and adds the texts that they are about.
func (c *Checker) newVerdict(answer sdk.Verdict, view workspace.View) *Verdict {
	v := &Verdict{Source: c.source(), Files: map[string]FileVerdict{}, rest: answer.Rest, diskID: c.disk.id}
	for _, given := range answer.Files {
		diagnostics := slices.DeleteFunc(match.Reportable(given.Diagnostics), c.ignores)
		path, isOurs := c.identify(given.Path, len(diagnostics) > 0)
		if !isOurs {
			continue
		}
		file, isRepeated := v.Files[path]
		if !isRepeated {
			v.order = append(v.order, path)
		}
		if given.Uncovered != "" {
			file.uncovered = given.Uncovered
		}
		if !isRepeated || given.Uncovered == "" && given.State != sdk.Unreached {
			file.State, file.Reason, file.unaffected, file.why = given.State, given.Reason, given.Unaffected, given.Why
		}
		if len(diagnostics) > 0 {
			if content := c.read(view, path); content != nil {
				file.Known = match.Known{Text: *content, Diagnostics: diagnostics}
			}
		}
		v.Files[path] = file
	}
	v.markShallow(answer.Later)
	return v
}

func (v *Verdict) markShallow(later sdk.Later) {
	ceiling := sdk.WarningsMasked
	if later.Errors {
		ceiling = sdk.Masked
	}
	for _, path := range later.Files {
		if v.lookedAt(path) {
			file := v.File(path)
			file.Shallow, file.Ceiling = true, ceiling
			v.Files[path] = file
		}
	}
}

// identify returns a file's one identity, and whether it is among the project's own.
// Links are resolved only for a file with problems, since a verdict may name thousands.
func (c *Checker) identify(name string, hasProblems bool) (path string, isOurs bool) {
	path = filepath.Clean(name)
	if hasProblems {
		var err error
		path, err = c.index.Resolve(path)
		if err != nil {
			return "", false
		}
	}
	return path, workspace.Within(string(c.index.Root), path) && !c.index.Credential(path) && !c.index.Skipped(path)
}

func (c *Checker) ignores(d sdk.Diagnostic) bool {
	return slices.ContainsFunc(c.server.Target().Ignore, func(code string) bool { return strings.EqualFold(code, d.Code) })
}

func sorted[V any](byPath map[string]V) []string { return slices.Sorted(maps.Keys(byPath)) }
