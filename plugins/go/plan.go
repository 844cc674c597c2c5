package golang

import (
	"go/token"
	"path/filepath"
	"slices"
	"strings"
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

// A planner knows which names have other declarations for other targets.
type planner struct {
	*diagnosis
	plan
	variants map[variantKey][]string
}

type variantKey struct {
	dir  string
	a, b target
}

func (d *diagnosis) planOthers(im impact) plan {
	st := d.state
	p := &planner{d, plan{now: map[target][]string{}}, map[variantKey][]string{}}
	// A server on a copy has no findings to say where the errors were.
	thorough := d.req.Dependents || d.Project != d.Origin && len(d.req.Edits) == 0
	for _, path := range d.req.Files {
		if st.isForeign(path) {
			p.check(st.home(path), path)
		}
		for _, t := range st.failedIn[path] {
			if t.takes(path, d.header(path)) {
				p.check(t, path)
			}
		}
		if thorough {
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
	case pending(home) || slices.ContainsFunc(p.differingFor(path, nil), pending):
		p.later = append(p.later, path)
	}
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

// differingFor returns the other targets for which some names in a file (all, if nil) mean something else than at its home.
func (p *planner) differingFor(path string, names set) (targets []target) {
	st, h := p.state, p.header(path)
	home, built := st.layout.homes[path]
	folders, system := []string{filepath.Dir(path)}, []string{}
	for _, i := range h.imports {
		if dir := st.modules.folder(i.path); dir != "" {
			folders = append(folders, dir)
		}
		if i.path == "syscall" || i.path == "log/syslog" || strings.HasPrefix(i.path, "syscall/") || strings.HasPrefix(i.path, "golang.org/x/sys/") {
			system = append(system, i.qualifier())
		}
	}
	for _, t := range st.layout.others {
		if !built || t == home || !t.takes(path, h) {
			continue
		}
		var differing []string
		if t.port() != home.port() {
			differing = append(differing, system...)
		}
		for _, dir := range folders {
			for _, name := range p.variantNames(dir, home, t) {
				if dir == filepath.Dir(path) || token.IsExported(name) {
					differing = append(differing, name)
				}
			}
		}
		if names == nil && len(differing) > 0 {
			names = p.identifiersIn(path)
		}
		if names.hasAny(differing) {
			targets = append(targets, t)
		}
	}
	return targets
}

// variantNames returns the names and members of a folder whose declarations differ between two targets.
func (p *planner) variantNames(dir string, a, b target) []string {
	key := variantKey{dir, a, b}
	if names, known := p.variants[key]; known {
		return names
	}
	type declaration struct{ owner, name, text string }
	balance := map[declaration]int{}
	for _, path := range p.state.layout.folders[dir] {
		h, weight := p.header(path), 0
		if a.takes(path, h) {
			weight++
		}
		if b.takes(path, h) {
			weight--
		}
		if weight == 0 {
			continue
		}
		for _, d := range p.outline(path).declarations {
			for _, name := range spelled(d) {
				balance[declaration{d.Names[0], name, d.Text}] += weight
			}
		}
	}
	var names []string
	for d, n := range balance {
		if n != 0 {
			names = append(names, d.owner, d.name)
		}
	}
	p.variants[key] = names
	return names
}
