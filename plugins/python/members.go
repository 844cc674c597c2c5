package python

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A new method can break a file that never spells it in two ways: a protocol
// asks for it, or a class with several bases now inherits it twice.

// askedFor are the plain members that the standard library's protocols have.
var askedFor = strings.Fields(`aclose asend athrow buffer close closed copy count decode detach digest encode encoding fileno
	find_spec flush get get_code hexdigest index isatty items keys load_module lower mode name open read readable readinto
	readline readlines recv seek seekable send sendall tell throw truncate update values writable write writelines`)

// weighNewMembers counts a class as changed if a protocol may ask for one of its
// new methods. Otherwise it returns the files that mix it with other classes.
func (v server) weighNewMembers(ctx context.Context, changes []reach.Change) (mixers []string, err error) {
	for i, c := range changes {
		if len(c.NewMembers) == 0 {
			continue
		}
		asked, err := v.isAskedFor(ctx, c.NewMembers)
		if err != nil {
			return nil, err
		}
		if asked {
			changes[i].Changed = slices.Concat(c.Changed, c.Extended)
			continue
		}
		files, err := v.mixersOf(ctx, c.Extended)
		if err != nil {
			return nil, err
		}
		mixers = append(mixers, files...)
	}
	return mixers, nil
}

// isAskedFor reports whether a protocol of the standard library or the project has any of some members.
func (v server) isAskedFor(ctx context.Context, members []string) (bool, error) {
	if slices.ContainsFunc(members, func(name string) bool { return slices.Contains(askedFor, name) }) {
		return true, nil
	}
	mentions, err := v.Search(ctx, append([]string{"Protocol"}, members...))
	for path, words := range mentions {
		if len(words) > 1 && slices.Contains(words, "Protocol") && parse(v.read(path)).asksFor(members) {
			return true, nil
		}
	}
	return false, err
}

// asksFor reports whether a protocol here has any of some members.
func (src source) asksFor(members []string) bool {
	for class := range walk(src.body...) {
		if class.keyword() != "class" || !slices.Contains(class.tokens, "Protocol") {
			continue
		}
		for s := range walk(class.body...) {
			if slices.Contains(members, choose(s.keyword() == "def", s.name(), s.keyword())) {
				return true
			}
		}
	}
	return false
}

// mixersOf returns the files with a class that has several bases, and descends from a class of one of some names.
func (v server) mixersOf(ctx context.Context, names []string) ([]string, error) {
	family, mixers := set{}, set{}
	for len(names) > 0 {
		family.add(names...)
		mentions, err := v.Search(ctx, names)
		if err != nil {
			return nil, err
		}
		heirs := set{}
		for path := range mentions {
			for name, parents := range parse(v.read(path)).lineage() {
				if !slices.ContainsFunc(parents, family.has) {
					continue
				}
				heirs.add(name)
				if len(parents) > 1 {
					mixers.add(path)
				}
			}
		}
		names = slices.DeleteFunc(slices.Collect(maps.Keys(heirs)), family.has)
	}
	return mixers.sorted(), nil
}

// lineage returns the last part of the name of each class's bases, less those that
// have no plain methods. An alias counts as a class whose base is the original.
func (src source) lineage() map[string][]string {
	parents := map[string][]string{}
	for s := range walk(src.body...) {
		for _, i := range s.imports() {
			if i.name != "" && i.name != i.bound {
				parents[i.bound] = append(parents[i.bound], i.name)
			}
		}
		if len(s.tokens) == 3 && s.tokens[1] == "=" && isName(s.tokens[2]) {
			parents[s.tokens[0]] = slices.Clone(s.tokens[2:])
		}
		if s.keyword() != "class" {
			continue
		}
		for _, base := range s.bases() {
			if name := base[len(base)-1]; name != "Generic" && name != "ABC" && name != "object" {
				parents[s.name()] = append(parents[s.name()], name)
			}
		}
	}
	return parents
}
