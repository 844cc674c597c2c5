package clangd

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file decides when a file gets the slow, whole parse.

// needsWhole reports whether a file's verdict must come from a whole parse.
func (d *diagnosis) needsWhole(path string) bool {
	switch {
	case !d.isUnit(path) || d.isIncluded(path):
		return false
	case d.req.Purpose == sdk.ForDependents:
		return true
	case isC(path): // it has no templates, so what a preamble skips depends only on that preamble
		return slices.ContainsFunc(d.edits, func(e edit) bool {
			return e.Path == path && e.before != "" && spell(tokensOf(preambleOf(e.before))) != spell(tokensOf(preambleOf(e.after)))
		})
	}
	var hidden bool
	d.locked(func() { hidden = d.wholes[path].hidden })
	return !d.req.Quick || hidden // or else the cure would be counted late
}

// noteWhole remembers a whole parse, unless it is of a baseline.
func (d *diagnosis) noteWhole(unit, text string, r reading) {
	if isC(unit) || !d.req.Purpose.FollowsEdits() {
		return
	}
	inTemplate := func(problem sdk.Diagnostic) bool { return strings.HasPrefix(problem.Message, "In template") }
	w := whole{sha256.Sum256([]byte(templateUses(text))), len(r.included) > 0 || slices.ContainsFunc(r.own, inTemplate)}
	d.locked(func() { d.wholes[unit] = w })
}

// later returns the whole parses that the edited files still need, besides those of the dependents.
func (d *diagnosis) later(ctx context.Context, dependents []string) (later sdk.Later, err error) {
	for _, e := range d.edits {
		unit := e.Path
		if e.included {
			unit = d.unitAbove(e.Path, func(unit string) bool { return !isC(unit) })
		}
		_, compiled := d.compiled[unit]
		owed := slices.Contains(dependents, unit) && !d.examined(unit)
		if compiled || owed || !isSource(unit) || isC(unit) || !d.has(e.Path) {
			continue
		}
		uses := templateUses(e.after)
		instantiates := uses != templateUses(e.before)
		if instantiates {
			instantiates, err = d.hasTemplates(ctx)
		}
		if err != nil {
			return sdk.Later{}, err
		}
		// A unit that was never read whole may have old errors. The host must
		// know that, or it would blame them on the next edit that goes deep.
		unknown := !e.included && d.wholes[unit].uses != sha256.Sum256([]byte(uses))
		if instantiates || unknown {
			later.Files = append(later.Files, unit)
		}
		later.Errors = later.Errors || instantiates
	}
	return later, nil
}

// hasTemplates reports whether any header that the project has or includes may have one.
func (d *diagnosis) hasTemplates(ctx context.Context) (bool, error) {
	found, err := d.s.Search(ctx, []string{"template", "auto"}, graphGlobs...)
	for path := range found {
		if d.isIncluded(path) {
			return true, nil
		}
	}
	return d.outside.hasStandardLibrary || d.outside.mentions(d.s, "template"), err
}
