package rust

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file checks the code that the main build leaves out. The feature sets
// that an edit concerns are built at once. The broadest and the narrowest are
// built later, for what an edit breaks without naming it.

const (
	mostSetsAtOnce = 3
	mostSingles    = 8 // features that are tried alone, where all together don't build
)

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
		d.leaveForLater()
	case d.req.Purpose == sdk.ForDependents:
		return d.checkLater(ctx)
	case !d.isBaseline():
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
		if d.files[c.path] == nil && c.touched {
			return d.checkBroadly(ctx, d.workspaceOf(s, c.path))
		}
		return nil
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

	leanest, leanly := here.solve(c.when, m, featureSet{dir: dir, noDefault: true})
	if leanly && leanest.features != "" && d.options.FeatureSets == nil {
		d.owed[leanest] = true
	}
	if here.satisfies(c.when, compiled.features) {
		return nil
	}
	for set, obstacle := range d.builtSets {
		if set.dir == dir && !set.wholeWorkspace && obstacle == "" && here.satisfies(c.when, m.enabledBy(set)) {
			return nil
		}
	}
	set, found := here.solve(c.when, m, base)
	if !found {
		set, found = leanest, leanly
	}
	if !found {
		d.uncover(c, fmt.Sprintf("it has code under cfg(%s), which is not built on this machine; build it where that holds", c.when))
		return nil
	}
	d.record(set).needed = true
	if len(d.builtSets) >= mostSetsAtOnce && len(d.req.Edits) > 0 && !c.touched {
		d.owed[set] = true
		d.leaveForLater()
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

// leaveForLater lets a manifest stand for the other builds of its workspace.
func (d *diagnosis) leaveForLater() {
	s := d.session
	for _, workspace := range d.related {
		members := d.members(s, workspace)
		if len(members) > 0 && (len(d.owed) > 0 || len(d.broadSets(workspace)) > 0) {
			d.verdict.Later = sdk.Later{Files: appendNew(d.verdict.Later.Files, filepath.Join(members[0], manifestName)), Errors: true}
		}
	}
}

func (d *diagnosis) checkLater(ctx context.Context) error {
	manifests := slices.DeleteFunc(slices.Clone(d.req.Files), isSource)
	if len(manifests) == 0 {
		return nil
	}
	for _, set := range slices.SortedFunc(maps.Keys(d.owed), featureSet.compare) {
		if _, err := d.buildSupported(ctx, set); err != nil {
			return err
		}
	}
	for _, manifest := range manifests {
		if err := d.checkBroadly(ctx, d.workspaceOf(d.session, manifest)); err != nil {
			return err
		}
	}
	clear(d.owed)
	return nil
}

// broadSets returns the sets that the user listed, or else no features and all of them, where that makes a difference.
func (d *diagnosis) broadSets(workspace string) (sets []featureSet) {
	var hasDefault, hasOthers bool
	for _, dir := range d.members(d.session, workspace) {
		m := d.at(d.session, dir)
		for _, names := range d.options.FeatureSets {
			if own := m.own(names); m.Package.Name != "" && len(own) == len(names) {
				set := featureSet{dir: dir, noDefault: true, features: strings.Join(own, ",")}
				d.record(set).needed = true
				sets = append(sets, set)
			}
		}
		on := m.enabledBy(d.options.setOf(m, dir))
		hasDefault = hasDefault || len(on) > 0 && !slices.Equal(on, []string{"default"})
		hasOthers = hasOthers || len(on) < len(m.features())
	}
	if d.options.FeatureSets != nil {
		return sets
	}
	if hasOthers {
		sets = append(sets, featureSet{dir: workspace, wholeWorkspace: true, all: true})
	}
	if hasDefault {
		sets = append(sets, featureSet{dir: workspace, wholeWorkspace: true, noDefault: true})
	}
	return sets
}

func (d *diagnosis) checkBroadly(ctx context.Context, workspace string) error {
	sets := d.broadSets(workspace)
	for i := 0; i < len(sets); i++ {
		built, err := d.buildSupported(ctx, sets[i])
		if err != nil {
			return err
		}
		if !built && sets[i].all {
			sets = append(sets, d.singles(workspace)...)
		}
	}
	return nil
}

// singles returns a set for each of the first features that the main build lacks.
func (d *diagnosis) singles(workspace string) (sets []featureSet) {
	for _, dir := range d.members(d.session, workspace) {
		m := d.at(d.session, dir)
		base := d.options.setOf(m, dir)
		for _, name := range slices.Sorted(maps.Keys(m.features())) {
			set, _ := platform{}.solve(predicate{atom: fmt.Sprintf("%s%q", featurePrefix, name)}, m, base)
			if set != base && len(sets) < mostSingles {
				sets = append(sets, set)
			}
		}
	}
	return sets
}
