package reach

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Dependents returns the other files that some changes can affect. First come
// those that mention what was edited, and among equals the nearest.
func (g *Graph) Dependents(ctx context.Context, s *sdk.Session, changes []Change) ([]string, error) {
	changes = slices.DeleteFunc(slices.Clone(changes), Change.Empty)
	if len(changes) == 0 {
		return nil, nil
	}
	if err := g.Load(ctx, s); err != nil {
		return nil, err
	}
	search := func(words []string) (map[string][]string, error) { return s.Search(ctx, words, g.language.Globs...) }
	read := func(path string) string {
		text, _ := Read(s, path)
		return text
	}
	return g.dependents(changes, read, search)
}

func (g *Graph) dependents(changes []Change, read func(string) string, search searchFunc) ([]string, error) {
	shared := &sources{graph: g, read: read, search: search, users: map[string]set{}, outlines: map[string]outline{}}
	changed, extended := shared.newWalk(), shared.newWalk()
	var members []string
	for _, c := range changes {
		changed.reach(c.Path, slices.Concat(c.Changed, c.Private), c.Changed)
		extended.reach(c.Path, c.Extended, c.Extended)
		members = append(members, c.NewMembers...)
	}
	if err := shared.lookFor(members); err != nil {
		return nil, err
	}
	// A new member reaches only the files that mention it, so there is often nothing to walk for.
	if shared.usedBeyond(members, changes) {
		if err := extended.run(); err != nil {
			return nil, err
		}
	}
	for _, path := range extended.affected {
		if shared.mentions(path, members) {
			changed.affect(path)
			changed.reach(path, members, nil) // a type may be inferred from it
		}
	}
	if err := changed.run(); err != nil {
		return nil, err
	}
	for _, c := range changes {
		delete(g.hops, c.Path) // every way ends at one of these
	}
	files := slices.DeleteFunc(changed.affected, func(path string) bool { return isEdited(changes, path) })
	return files, shared.rank(files, append(Lost(changes), members...))
}

func isEdited(changes []Change, path string) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Path == path })
}

// A walk follows changed names from file to file, in waves: through imports, and
// through the declarations that are made from them.
type walk struct {
	*sources
	local   map[string]set // by file: the words that may mean something else now
	visible map[string]set // by file: the names that its importers may see differently

	met set // the names that have been spread

	wave       map[string]*news
	affected   []string
	isAffected set
}

// news is what has reached a file since it was last visited.
type news struct {
	local   bool // its declarations must be gone through again
	visible []string
}

func (src *sources) newWalk() *walk {
	return &walk{sources: src, local: map[string]set{}, visible: map[string]set{}, met: set{}, wave: map[string]*news{}, isAffected: set{}}
}

// reach puts a file in the next wave, if any of the names is new to it.
func (w *walk) reach(path string, local, visible []string) {
	local, visible = addNew(w.local, path, local), addNew(w.visible, path, visible)
	if len(local)+len(visible) == 0 {
		return
	}
	if w.wave[path] == nil {
		w.wave[path] = &news{}
	}
	n := w.wave[path]
	n.local = n.local || len(local) > 0
	n.visible = append(n.visible, visible...)
}

func addNew(sets map[string]set, path string, names []string) (added []string) {
	for _, name := range names {
		if sets[path] == nil {
			sets[path] = set{}
		}
		if !sets[path][name] {
			sets[path][name] = true
			added = append(added, name)
		}
	}
	return added
}

func (w *walk) run() error {
	for len(w.wave) > 0 {
		wave := w.wave
		w.wave = map[string]*news{}
		var sought []string
		for path, n := range wave {
			importers := w.graph.Importers(path)
			if n.local && len(importers) > 0 && !w.visible[path][All] {
				n.visible = append(n.visible, w.flow(path)...)
			}
			n.visible = append(n.visible, w.aliases(path, n.visible)...)
			if takesAll(importers) {
				sought = append(sought, n.visible...)
			}
		}
		if err := w.lookFor(sought); err != nil {
			return err
		}
		for _, path := range slices.Sorted(maps.Keys(wave)) {
			if len(wave[path].visible) == 0 {
				continue
			}
			importers := w.graph.Importers(path) // again, since those of a whole package would take its size squared
			for _, importer := range slices.Sorted(maps.Keys(importers)) {
				for _, i := range importers[importer] {
					w.follow(importer, i, hop{path, wave[path].visible})
				}
			}
			w.spread(path, wave[path].visible)
		}
	}
	return nil
}

// aliases makes the other words for some names visible with them, and returns those that are new.
func (w *walk) aliases(path string, names []string) (added []string) {
	if w.graph.language.Aliases == nil {
		return nil
	}
	for _, name := range names {
		added = append(added, addNew(w.visible, path, w.graph.language.Aliases(name))...)
	}
	return added
}

// spread takes some changed names to the files that see them without an import.
func (w *walk) spread(from string, names []string) {
	sees := w.graph.language.Sees
	if sees == nil {
		return
	}
	for _, name := range names {
		if w.met[name] {
			continue
		}
		w.met[name] = true
		for _, user := range w.users[name].sorted() {
			if sees(user) {
				w.follow(user, Import{Name: All}, hop{from, []string{name}})
			}
		}
	}
}

func takesAll(importers map[string][]Import) bool {
	for _, imports := range importers {
		if slices.ContainsFunc(imports, func(i Import) bool { return i.Name == All }) {
			return true
		}
	}
	return false
}

// flow marks the declarations of a file that are made from changed names, and returns those that importers see.
func (w *walk) flow(path string) (visible []string) {
	o, local := w.outline(path), w.local[path]
	if !o.certain {
		return addNew(w.visible, path, []string{All})
	}
	done := make([]bool, len(o.declarations))
	for grown := true; grown; {
		grown = false
		for i, d := range o.declarations {
			if done[i] || d.Inert || !local[All] && !mentionsAny(d.Text, local) {
				continue
			}
			done[i] = true
			grown = len(addNew(w.local, path, d.Names)) > 0 || grown
			if !d.Private {
				visible = append(visible, addNew(w.visible, path, d.Names)...)
			}
		}
	}
	return visible
}

// follow takes some changed names of a module along one import of it.
func (w *walk) follow(importer string, i Import, h hop) {
	names := h.names
	anyName := slices.Contains(names, All)
	var local, passed []string
	switch {
	case i.Name == All:
		unused := func(name string) bool { return name != All && !w.users[name][importer] }
		local, passed = slices.DeleteFunc(slices.Clone(names), unused), names
		if len(local) > 0 {
			h.names = local
		}
	case i.Relayed && !anyName:
		passed = []string{i.As}
	case i.Name == Whole:
		local, passed = []string{i.As}, []string{i.As}
	case anyName || slices.Contains(names, i.Name):
		local, passed = []string{i.As}, []string{i.As}
		h.names = []string{i.Name}
	}
	if len(local) > 0 || i.Clashes {
		w.affect(importer)
	}
	if !i.PassesOn {
		passed = nil
	}
	if _, known := w.graph.hops[importer]; !known && len(local)+len(passed) > 0 {
		w.graph.hops[importer] = h
	}
	w.reach(importer, local, passed)
}

func (w *walk) affect(path string) {
	if !w.isAffected[path] {
		w.isAffected[path] = true
		w.affected = append(w.affected, path)
	}
}
