package golang

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A plan says which files to check for other targets than the main one, and when.
type plan struct {
	now    map[target][]string
	queued []string // likely to be broken, so the agent waits a little for them
	later  []string
}

func (p *plan) check(t target, path string) {
	if !slices.Contains(p.now[t], path) {
		p.now[t] = append(p.now[t], path)
	}
}

type planner struct {
	*diagnosis
	plan
	variants map[variantKey]variant
}

func (d *diagnosis) planOthers(im impact) plan {
	st := d.state
	p := &planner{d, plan{now: map[target][]string{}}, map[variantKey]variant{}}
	// A server on a copy has no findings to say where the errors were.
	onCopy := d.Project != d.Origin && len(d.req.Edits) == 0
	for _, path := range d.req.Files {
		if st.isForeign(path) {
			p.check(st.home(path), path)
		}
		for _, t := range st.failedIn[path] {
			if t.takes(path, d.header(path)) {
				p.check(t, path)
			}
		}
		if onCopy || d.req.Purpose == sdk.ForDependents && (st.owed == nil || st.owed[path]) {
			for _, t := range p.differingFor(path, nil) {
				p.check(t, path)
			}
		}
	}
	for _, r := range im.revisions {
		if slices.Contains(d.req.Files, r.Path) && len(p.differingFor(r.Path, r.touched)) > 0 {
			p.later = append(p.later, r.Path)
		}
	}
	for _, path := range im.dependents {
		p.planDependent(path, im)
	}
	if im.manifest {
		p.planAllForeign()
	}
	if st.owed == nil && len(d.req.Edits) > 0 {
		st.owed = set{}
	}
	for _, path := range slices.Concat(p.queued, p.later) {
		st.owed[path] = true
	}
	return p.plan
}

func (p *planner) planDependent(path string, im impact) {
	st, h := p.state, p.header(path)
	home := st.home(path)
	for t := range p.now {
		if t.takes(path, h) { // that run is made anyway
			p.check(t, path)
		}
	}
	for _, t := range st.failedIn[path] {
		if t.takes(path, h) { // so that a cure is seen at once
			p.check(t, path)
		}
	}
	pending := func(t target) bool { return t != st.main && !slices.Contains(p.now[t], path) && p.isEditedFor(t, im) }
	switch {
	case pending(home) && p.isLikelyBroken(path, im) && !p.isCheckedNow(path):
		p.queued = append(p.queued, path)
	case pending(home) || slices.ContainsFunc(p.differingFor(path, nil), pending) && p.meetsVariant(path, im):
		p.later = append(p.later, path)
	}
}

// meetsVariant reports whether the edits may meet a name that differs between targets, in a file that has one.
// A type can meet it anywhere, but a function only in a declaration that mentions it.
func (p *planner) meetsVariant(path string, im impact) bool {
	var functions []string
	for _, r := range im.revisions {
		if !r.onlyFunctions {
			return true
		}
		functions = append(functions, r.Changed...)
	}
	text, _ := reach.Read(p.Session, path)
	_, pieces := parseOutline(text)
	near := set{}
	for _, piece := range pieces {
		if names := identifiers(piece.code); names.hasAny(functions) {
			maps.Copy(near, names)
		}
	}
	// A file that mentions none of them is affected through an inferred type.
	return len(near) == 0 || len(p.differingFor(path, near)) > 0
}

func (p *planner) isCheckedNow(path string) bool {
	for _, paths := range p.now {
		if slices.Contains(paths, path) {
			return true
		}
	}
	return false
}

// isEditedFor reports whether a target takes, or took, any edited file.
func (p *planner) isEditedFor(t target, im impact) bool {
	return len(im.revisions) < len(p.req.Edits) || slices.ContainsFunc(im.revisions, func(r revision) bool {
		return r.before.pkg != "" && t.takes(r.Path, r.before) || r.after.pkg != "" && t.takes(r.Path, r.after)
	})
}

// isLikelyBroken reports whether a file uses a name that is no longer what it was, or declares one that is new.
func (p *planner) isLikelyBroken(path string, im impact) bool {
	added := set{}
	for _, r := range im.revisions {
		for _, name := range slices.Concat(r.Changed, r.NewMembers) {
			added[name] = added[name] || filepath.Dir(r.Path) == filepath.Dir(path)
		}
	}
	return len(im.revisions) == 0 || p.identifiersIn(path).hasAny(im.lost) || p.outline(path).declares(added)
}

func (p *planner) planAllForeign() {
	for path := range p.state.layout.homes {
		if p.state.isForeign(path) && !ignoredByGo(p.Project, path) {
			p.later = append(p.later, path)
		}
	}
	slices.Sort(p.later)
}
