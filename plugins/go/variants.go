package golang

import (
	"go/token"
	"path/filepath"
	"slices"
	"strings"
)

// Code that is built for several targets can have other errors for each only
// where it uses a name that they declare differently.

type variantKey struct {
	dir      string
	tests    bool
	home, to target
}

// differingFor returns the other targets for which some names in a file (all, if nil) mean
// something else than at its home. Of those that build its packages alike, it returns one.
func (p *planner) differingFor(path string, names set) (targets []target) {
	st, h, own := p.state, p.header(path), filepath.Dir(path)
	home, built := st.layout.homes[path]
	if !built || len(st.layout.others) == 0 {
		return nil
	}
	folders, system := []string{own}, []string{}
	for _, i := range h.imports {
		if dir := st.modules.folder(path, i.path); dir != "" && dir != own {
			folders = append(folders, dir)
		}
		if variesBySystem(i.path) {
			system = append(system, i.qualifier())
		}
	}
	uses := func(some []string) bool {
		if names == nil && len(some) > 0 {
			names = p.identifiersIn(path)
		}
		return names.hasAny(some)
	}
	seen := set{"": true}
	for _, t := range st.layout.others {
		if t == home || !t.takes(path, h) {
			continue
		}
		var difference []string
		if t.port() != home.port() && uses(system) {
			difference = append(difference, t.port())
		}
		for _, dir := range folders {
			v := p.variant(variantKey{dir, dir == own && isTest(path), home, t})
			if uses(v.exported) || dir == own && uses(v.unexported) {
				difference = append(difference, v.files...)
			}
		}
		if key := strings.Join(difference, "\n"); !seen[key] {
			seen[key] = true
			targets = append(targets, t)
		}
	}
	return targets
}

func variesBySystem(importPath string) bool {
	return slices.ContainsFunc([]string{"syscall/", "log/syslog/", "golang.org/x/sys/"}, func(prefix string) bool {
		return strings.HasPrefix(importPath+"/", prefix)
	})
}

// A variant is how a folder differs between two targets.
type variant struct {
	files                []string // those that only one takes
	exported, unexported []string // the names and members that they declare differently
}

func (p *planner) variant(key variantKey) variant {
	v, known := p.variants[key]
	if known {
		return v
	}
	type declaration struct{ name, owner, text string }
	balance := map[declaration]int{}
	for _, path := range p.state.layout.folders[key.dir] {
		atHome, there := key.home.takes(path, p.header(path)), key.to.takes(path, p.header(path))
		if atHome == there || isTest(path) && !key.tests {
			continue
		}
		v.files = append(v.files, path)
		weight := 1
		if there {
			weight = -1
		}
		for _, d := range p.outline(path).declarations {
			for _, name := range spelled(d) {
				balance[declaration{name, d.Names[0], d.Text}] += weight
			}
			if !isTest(path) { // in tests, that is only a suite with more cases
				balance[declaration{d.Names[0], d.Names[0], d.Text}] += weight
			}
		}
	}
	for d, n := range balance {
		switch {
		case n == 0:
		case token.IsExported(d.name):
			v.exported = append(v.exported, d.name)
		default:
			v.unexported = append(v.unexported, d.name)
		}
	}
	p.variants[key] = v
	return v
}
