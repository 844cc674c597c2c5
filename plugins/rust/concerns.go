package rust

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A concern is conditional code that an edit touched, or in which a name that it changed stands.
type concern struct {
	path    string
	when    predicate // with the conditions of the modules above the file
	touched bool
	unsaid  bool // it is not worth naming if it can't be built
}

// concerns returns those of the edits, the touched ones first.
func (d *diagnosis) concerns(ctx context.Context, changes []reach.Change) ([]concern, error) {
	s := d.session
	var all []concern
	add := func(path string, touched bool, regions []region) error {
		if d.files[path] == nil && d.exists(path) { // the build left out the whole file
			regions = append(regions, region{})
		}
		if len(regions) == 0 {
			return nil
		}
		above, err := d.moduleCondition(ctx, path, nil)
		for _, r := range regions {
			all = append(all, concern{path, above.and(r.when), touched, r.attributeOnly})
		}
		return err
	}
	for _, change := range changes {
		i := slices.IndexFunc(d.req.Edits, func(e sdk.Edit) bool { return e.Path == change.Path })
		before, after := outlineOf("", string(d.req.Edits[i].Before)).regions, d.outlines.Get(s, change.Path).regions
		if err := add(change.Path, true, slices.Concat(without(after, before), without(before, after))); err != nil {
			return nil, err
		}
	}
	users, err := d.usersOf(ctx, changes)
	if err != nil {
		return nil, err
	}
	for _, path := range slices.Sorted(maps.Keys(users)) {
		if err := add(path, false, mentioning(d.outlines.Get(s, path).regions, users[path])); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// usersOf returns the files that mention changed names and can see them, each with those names.
func (d *diagnosis) usersOf(ctx context.Context, changes []reach.Change) (map[string][]string, error) {
	s := d.session
	users, err := s.Search(ctx, d.verdict.Names)
	if err != nil {
		return nil, err
	}
	visible := map[string][]string{}
	for path, names := range users {
		if slices.Contains(d.related, d.workspaceOf(s, path)) {
			visible[path] = names
		}
	}
	for _, change := range changes {
		users, err := s.Search(ctx, change.Private)
		if err != nil {
			return nil, err
		}
		for path, names := range users {
			if path == change.Path || fspath.Within(folderOfModules(change.Path), path) {
				visible[path] = append(visible[path], names...)
			}
		}
	}
	return visible, nil
}

// folderOfModules returns where the modules that a file declares are, unless it says otherwise.
func folderOfModules(path string) string {
	if slices.Contains([]string{"lib.rs", "main.rs", "mod.rs"}, filepath.Base(path)) {
		return filepath.Dir(path)
	}
	return strings.TrimSuffix(path, ".rs")
}

// concernsOfFiles returns all the conditional code of the files that were asked about.
func (d *diagnosis) concernsOfFiles(ctx context.Context) (all []concern, err error) {
	for _, path := range d.req.Files {
		regions := d.outlines.Get(d.session, path).regions
		if d.files[path] != nil && len(regions) == 0 {
			continue
		}
		above, err := d.moduleCondition(ctx, path, nil)
		if err != nil {
			return nil, err
		}
		if d.files[path] == nil {
			all = append(all, concern{path: path, when: above, touched: true})
		}
		for _, r := range regions {
			all = append(all, concern{path: path, when: above.and(r.when), unsaid: true})
		}
	}
	return all, nil
}

// exists reports whether a file that was edited or found is in the view.
func (d *diagnosis) exists(path string) bool {
	return slices.Contains(d.req.Files, path) || !slices.Contains(d.asked, path)
}

// without returns the regions that have no equal among the others.
func without(regions, others []region) []region {
	return slices.DeleteFunc(slices.Clone(regions), func(r region) bool {
		return slices.ContainsFunc(others, func(other region) bool { return other.text == r.text && other.when.String() == r.when.String() })
	})
}

func mentioning(regions []region, names []string) (found []region) {
	for _, r := range regions {
		for word := range reach.Words(r.text) {
			if slices.Contains(names, word) {
				found = append(found, r)
				break
			}
		}
	}
	return found
}

// moduleCondition says when a file is declared as a module. Below are the files that led to it.
func (d *diagnosis) moduleCondition(ctx context.Context, path string, below []string) (predicate, error) {
	s, name := d.session, moduleName(filepath.ToSlash(path))
	candidates, err := s.Search(ctx, slices.Collect(reach.Words(name)))
	if err != nil {
		return predicate{}, err
	}
	parent, nearest := "", ""
	for _, candidate := range slices.Sorted(maps.Keys(candidates)) {
		dir := folderOfModules(candidate)
		if !fspath.Within(dir, path) {
			dir = filepath.Dir(candidate) // as for a crate's root, or with a path attribute
		}
		isAbove := fspath.Within(dir, path) && candidate != path && !slices.Contains(below, candidate) && d.packageOf(s, candidate) == d.packageOf(s, path)
		if isAbove && len(dir) > len(nearest) && d.outlines.Get(s, candidate).modules[name] != nil {
			parent, nearest = candidate, dir
		}
	}
	if parent == "" {
		return predicate{}, nil
	}
	declared := d.outlines.Get(s, parent).modules[name]
	own := predicate{operator: "any", operands: declared}
	if len(declared) == 1 {
		own = declared[0]
	}
	above, err := d.moduleCondition(ctx, parent, append(below, path))
	return above.and(own), err
}
