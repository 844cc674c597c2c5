package python

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
)

// An impact follows changed names from module to module, through imports and
// through the declarations whose types are made from them. It errs towards more.
type impact struct {
	read func(path string) string

	changed  map[string]set // by file, the names that may have another type
	distance map[string]int // of each file that uses one, in imports
	edited   set            // the names and members that the edits themselves touched
	relinked []string       // the edited files whose imports changed
	queue    []string
	facts    map[string][]fact
}

func newImpact(read func(path string) string) *impact {
	return &impact{read: read, changed: map[string]set{}, distance: map[string]int{}, edited: set{}, facts: map[string][]fact{}}
}

// edit takes in a change to a file. Whole says that it appeared or went.
func (m *impact) edit(path, before string, whole bool) {
	was, is := parse(before), parse(m.read(path))
	m.facts[path] = outline(is)
	if !slices.Equal(linksOf(path, was), linksOf(path, is)) {
		m.relinked = append(m.relinked, path)
	}
	var names []string
	for _, f := range differing(outline(was), m.facts[path]) {
		names = append(names, f.names...)
		// A constructor or an operator is used under its class's name.
		for _, name := range choose(len(f.members) == 0 || isSpecial(f.members[0]), f.names, f.members) {
			m.edited[name] = true
		}
	}
	if whole || was.malformed || is.malformed {
		names = append(names, anyName)
	}
	if whole {
		m.edited[filepath.Base(moduleOf(path))] = true
	}
	m.mark(path, names)
}

func isSpecial(name string) bool {
	return len(name) > 4 && name[:2] == "__" && name[len(name)-2:] == "__"
}

// mark notes that names of a file have changed, and with them those that it declares from them.
func (m *impact) mark(path string, names []string) {
	grown := false
	add := func(names []string) {
		for _, name := range names {
			if !m.changed[path][name] {
				insert(m.changed, path, name)
				grown = true
			}
		}
	}
	if add(names); !grown {
		return
	}
	m.queue = append(m.queue, path)
	for grown && !m.changed[path][anyName] {
		if _, known := m.facts[path]; !known {
			m.facts[path] = outline(parse(m.read(path)))
		}
		grown = false
		for _, f := range m.facts[path] {
			isNews := slices.ContainsFunc(f.names, func(name string) bool { return !m.changed[path][name] })
			if isNews && !f.inert && mentions(f.text, m.changed[path]) {
				add(f.names)
			}
		}
	}
}

func mentions(text string, names set) bool {
	for word := range words(text) {
		if names[word] {
			return true
		}
	}
	return false
}

// spread returns the files that the changes can affect: first those that
// mention what was edited, and among equals the nearest.
func (m *impact) spread(linksTo func(path string) map[string][]link) []string {
	for ; len(m.queue) > 0; m.queue = m.queue[1:] {
		path := m.queue[0]
		changed := m.changed[path]
		for importer, links := range linksTo(path) {
			var names []string
			for _, l := range links {
				if l.name == anyName {
					names = slices.AppendSeq(names, maps.Keys(changed))
				} else if l.name == "" || changed[l.name] || changed[anyName] {
					names = append(names, l.bound)
				}
			}
			if len(names) > 0 {
				m.distance[importer] = cmp.Or(m.distance[importer], m.distance[path]+1)
				m.mark(importer, names)
			}
		}
	}
	rank := map[string]int{}
	for path, distance := range m.distance {
		rank[path] = distance + choose(mentions(m.read(path), m.edited), 0, len(m.distance))
	}
	return slices.SortedFunc(maps.Keys(rank), func(a, b string) int { return cmp.Or(rank[a]-rank[b], cmp.Compare(a, b)) })
}
