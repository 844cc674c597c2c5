package golang

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An impact is what some edits can do to the files that they did not touch.
type impact struct {
	revisions  []revision
	dependents []string // likeliest first
	lost       []string // the names that were changed or removed

	// wide says that the edits change how packages are put together, which names do not show.
	wide bool
}

// folders returns those of the edited Go files.
func (im impact) folders() set {
	folders := set{}
	for _, r := range im.revisions {
		folders[filepath.Dir(r.Path)] = true
	}
	return folders
}

// A revision is an edit of a Go file.
type revision struct {
	reach.Change
	before, after header
	touched       set      // the names in the declarations that differ, bodies included
	variadics     []string // those declarations that vet may take for wrappers of printf
}

func (d *diagnosis) measureImpact(ctx context.Context) (im impact, err error) {
	var changes []reach.Change
	for _, edit := range d.req.Edits {
		switch {
		case isManifest(edit.Path):
			im.wide = true
		case isGo(edit.Path):
			r, err := d.revise(ctx, edit)
			if err != nil {
				return im, err
			}
			im.wide = im.wide || d.reshapes(r)
			im.revisions, changes = append(im.revisions, r), append(changes, r.Change)
			im.dependents = append(im.dependents, d.clashesWithImports(r)...)
			if slices.Contains(r.Changed, "main") {
				im.dependents = append(im.dependents, d.program(filepath.Dir(r.Path))...)
			}
		default:
			im.dependents = append(im.dependents, d.readersOf(edit.Path)...)
		}
	}
	if slices.ContainsFunc(changes, func(c reach.Change) bool { return !c.Empty() }) {
		d.state.graph.Add(d.Session, d.state.layout.unlisted...)
	}
	users, err := d.state.graph.Dependents(ctx, d.Session, changes)
	im.dependents = d.worthAsking(append(users, im.dependents...))
	im.lost = reach.Lost(changes)
	return im, err
}

func (d *diagnosis) revise(ctx context.Context, edit sdk.Edit) (revision, error) {
	after, _ := reach.Read(d.Session, edit.Path)
	r := revision{before: parseHeader("", string(edit.Before)), after: d.header(edit.Path), touched: set{}}
	was, oldPieces := parseOutline(string(edit.Before))
	is, newPieces := parseOutline(after)
	was.parses, is.parses = was.parses || edit.Created, is.parses || edit.Deleted
	if !edit.Created && !edit.Deleted && (r.before.pkg != r.after.pkg || r.before.constraint != r.after.constraint) {
		// To some of its users the old declarations are gone, and to others the new ones have come.
		r.Change = compare(edit.Path, was, outline{parses: true})
		r.Changed = append(r.Changed, reach.All)
		oldPieces = nil
	} else {
		r.Change = compare(edit.Path, was, is)
	}
	r.Changed = append(r.Changed, lostByDotImports(r)...)

	unchanged := map[piece]bool{}
	for _, p := range oldPieces {
		unchanged[p] = true
	}
	for _, p := range newPieces {
		if unchanged[p] {
			continue
		}
		maps.Copy(r.touched, identifiers(p.code))
		if p.variadic != "" {
			r.variadics = append(r.variadics, p.variadic)
		}
	}

	hides, err := d.mayHidePromoted(ctx, filepath.Dir(r.Path), r.Extended)
	if hides {
		r.Changed, r.Extended = append(r.Changed, r.Extended...), nil
	}
	return r, err
}

func compare(path string, before, after outline) reach.Change {
	versions := map[string]outline{"before": before, "after": after}
	outliner := reach.Language{Declarations: func(_, version string) ([]reach.Declaration, bool) {
		return versions[version].declarations, versions[version].parses
	}}
	return outliner.Compare(path, "before", "after")
}

// lostByDotImports returns [reach.All] if an outline may mean something else, though it reads the same.
func lostByDotImports(r revision) []string {
	if slices.ContainsFunc(r.changedImports(), func(i importSpec) bool { return i.name == "." }) {
		return []string{reach.All}
	}
	return nil
}

func (r revision) changedImports() []importSpec {
	return slices.DeleteFunc(slices.Concat(r.before.imports, r.after.imports), func(i importSpec) bool {
		return slices.Contains(r.before.imports, i) && slices.Contains(r.after.imports, i)
	})
}

// mayHidePromoted reports whether a new method of some types can take the place of a promoted one, or make
// it ambiguous. That breaks code which needs the old method for an interface, and so never spells it.
func (d *diagnosis) mayHidePromoted(ctx context.Context, dir string, types []string) (bool, error) {
	seen := set{}
	for wave := types; len(wave) > 0; {
		users, err := d.Search(ctx, wave)
		if err != nil {
			return false, err
		}
		wave = nil
		for path, mentioned := range users {
			for _, c := range d.outline(path).compounds {
				isOwn := filepath.Dir(path) == dir && slices.Contains(types, c.name)
				holds := slices.ContainsFunc(c.parts, func(part string) bool { return slices.Contains(mentioned, part) })
				if isOwn || holds && (len(c.parts) > 1 || c.name == "") {
					return true, nil
				}
				if holds && !seen[c.name] {
					seen[c.name] = true
					wave = append(wave, c.name)
				}
			}
		}
	}
	return false, nil
}

// reshapes reports whether an edit can close an import cycle, lose a package or break one that the graph lacks.
func (d *diagnosis) reshapes(r revision) bool {
	outsideStandard := func(i importSpec) bool {
		first, _, _ := strings.Cut(i.path, "/")
		return strings.Contains(first, ".") || d.state.modules.folder(r.Path, i.path) != ""
	}
	unmapped := d.state.modules.of(r.Path) == nil || isVendored(d.Project, r.Path)
	return !sameLayout(r.before, r.after) || slices.ContainsFunc(r.changedImports(), outsideStandard) ||
		slices.Contains(r.Changed, reach.All) || unmapped && !r.Empty()
}

// clashesWithImports returns the files beside an edited one that declare the name of an import that came or went.
func (d *diagnosis) clashesWithImports(r revision) (files []string) {
	names := set{}
	for _, i := range r.changedImports() {
		names[i.qualifier()] = true
	}
	if len(names) == 0 {
		return nil
	}
	for _, path := range d.state.layout.folders[filepath.Dir(r.Path)] {
		if d.outline(path).declares(names) {
			files = append(files, path)
		}
	}
	return files
}

// worthAsking drops repeats, the edited files, and what the go command passes over.
func (d *diagnosis) worthAsking(paths []string) []string {
	seen, near := set{}, foldersOf(d.req.Files)
	for _, path := range d.req.Files {
		seen[path] = true
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		repeat := seen[path]
		seen[path] = true
		return repeat || ignoredByGo(d.Project, path) && !near[filepath.Dir(path)] && !d.isImported(path)
	})
}

// isImported reports whether a file in another folder imports the package of this one.
func (d *diagnosis) isImported(path string) bool {
	st := d.state
	for importer := range st.layout.homes {
		leadsHere := func(i importSpec) bool { return st.modules.folder(importer, i.path) == filepath.Dir(path) }
		if slices.ContainsFunc(d.header(importer).imports, leadsHere) {
			return true
		}
	}
	return false
}

// callersOfVariadics returns the files in which vet may now find a bad call of a printf wrapper.
func (d *diagnosis) callersOfVariadics(ctx context.Context, im impact) (files []string, err error) {
	for _, r := range im.revisions {
		users, err := d.Search(ctx, r.variadics)
		if err != nil {
			return nil, err
		}
		home := filepath.Dir(r.Path)
		imports := func(i importSpec) bool { return d.state.modules.folder(r.Path, i.path) == home }
		for _, path := range slices.Sorted(maps.Keys(users)) {
			if filepath.Dir(path) == home || slices.ContainsFunc(d.header(path).imports, imports) {
				files = append(files, path)
			}
		}
	}
	return d.worthAsking(files), nil
}
