package rust

import (
	"context"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file checks the code that the main build leaves out, as far as an edit touches it or changes a name in it.
// What an edit breaks there without naming it is found by the project's checks.

// checkVariants builds the feature sets that the request calls for.
func (d *diagnosis) checkVariants(ctx context.Context, changes []reach.Change) error {
	d.inMain = map[string]bool{}
	for path, file := range d.files {
		d.inMain[path] = file.State != sdk.Unreached
	}
	d.builtSets = map[featureSet]string{}
	// Those with errors are always built, or the errors would seem cured.
	for _, set := range slices.Clone(d.erring) {
		if _, err := d.buildSet(ctx, set); err != nil {
			return err
		}
	}
	var concerns []concern
	var err error
	switch {
	case len(d.req.Edits) > 0:
		concerns, err = d.concerns(ctx, changes)
	case d.req.Purpose != sdk.ForDependents && !d.isBaseline():
		concerns, err = d.concernsOfFiles(ctx)
	}
	for _, c := range concerns {
		if err == nil {
			err = d.address(ctx, c)
		}
	}
	return err
}

// isBaseline reports whether the request is about old texts.
func (d *diagnosis) isBaseline() bool {
	overridden := func(c sdk.Change) bool { return d.session.Overridden(c.Path) }
	return !d.req.Purpose.FollowsEdits() && slices.ContainsFunc(d.session.Changes, overridden)
}

// address builds the code of a concern, or names it as uncovered.
func (d *diagnosis) address(ctx context.Context, c concern) error {
	s := d.session
	dir := d.packageOf(s, c.path)
	if dir == "" || d.at(s, dir).Package.Name == "" {
		return nil
	}
	if c.when.always() { // a macro, or a target's required features, may leave it out
		if d.files[c.path] != nil || !c.touched || len(d.at(s, dir).features()) == 0 {
			return nil
		}
		_, err := d.buildSet(ctx, featureSet{dir: dir, all: true})
		return err
	}
	if err := d.readPlatform(ctx, s); err != nil {
		return err
	}
	m, base := d.at(s, dir), d.options.setOf(d.at(s, dir), dir)
	compiled, known := d.compiled[dir]
	if !known {
		compiled.features = m.enabledBy(base)
	}
	here := slices.Concat(d.platform, compiled.cfgs)
	if here.satisfies(c.when, compiled.features) {
		return nil
	}
	for set, obstacle := range d.builtSets {
		if set.dir == dir && obstacle == "" && here.satisfies(c.when, m.enabledBy(set)) {
			return nil
		}
	}
	set, found := here.solve(c.when, m, base)
	if !found {
		set, found = here.solve(c.when, m, featureSet{dir: dir, noDefault: true})
	}
	if !found {
		d.uncover(c, fmt.Sprintf("it has code under cfg(%s), which is not built on this machine; build it where that holds", c.when))
		return nil
	}
	obstacle, err := d.buildSet(ctx, set)
	if obstacle != "" {
		d.uncover(c, fmt.Sprintf("it has code that needs %s, and %s", set, obstacle))
	}
	return err
}

func (d *diagnosis) uncover(c concern, reason string) {
	if c.unsaid || !d.exists(c.path) {
		return
	}
	if d.files[c.path] == nil {
		d.files.limit(c.path, sdk.Unreached, "")
	}
	if d.files[c.path].Uncovered == "" {
		d.files[c.path].Uncovered = reason
	}
}
