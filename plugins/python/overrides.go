package python

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A class is one class statement, and what it has to do with a member's name.
type class struct {
	name    string
	at      place
	bases   []place
	members []place // where it declares that name

	parents  []*class
	resolved bool
}

// A hierarchy finds the classes that share a member by inheritance.
type hierarchy struct {
	server
	member string
	own    []string // the project's files
	files  map[string][]*class
}

// relatives returns the declarations that override a member or that it
// overrides, and theirs in turn. For any other symbol there are none.
func (v server) relatives(ctx context.Context, at place, symbol string) ([]place, error) {
	homes, err := v.definitions(ctx, at)
	if err != nil {
		return nil, err
	}
	own, err := v.Files(ctx)
	if err != nil {
		return nil, err
	}
	h := &hierarchy{v, symbol, own, map[string][]*class{}}
	family := map[*class]bool{}
	for _, home := range homes {
		for _, c := range h.classesIn(home.path) {
			if slices.Contains(c.members, home) {
				family[c] = true
			}
		}
	}
	if len(family) == 0 {
		return nil, nil
	}
	mentions, err := v.Search(ctx, []string{symbol})
	if err != nil {
		return nil, err
	}
	lines, err := h.lines(ctx, slices.Sorted(maps.Keys(mentions)))
	if err != nil {
		return nil, err
	}
	for size := 0; size < len(family); {
		size = len(family)
		for _, line := range lines {
			if slices.ContainsFunc(line, func(c *class) bool { return family[c] }) {
				for _, c := range line {
					family[c] = true
				}
			}
		}
	}
	var relatives []place
	for c := range family {
		if mentions[c.at.path] == nil {
			return nil, fmt.Errorf("%s overrides a member of %s, which is not the project's own class", symbol, c.name)
		}
		relatives = append(relatives, c.members[0])
	}
	return relatives, nil
}

// lines returns, for each class that declares the member, itself and its ancestors that do too.
func (h *hierarchy) lines(ctx context.Context, files []string) (lines [][]*class, err error) {
	for _, path := range files {
		for _, c := range h.classesIn(path) {
			if len(c.members) == 0 {
				continue
			}
			line := []*class{c}
			for i := 0; i < len(line); i++ {
				if err := h.resolve(ctx, line[i]); err != nil {
					return nil, err
				}
				for _, parent := range line[i].parents {
					if !slices.Contains(line, parent) {
						line = append(line, parent)
					}
				}
			}
			lines = append(lines, slices.DeleteFunc(line, func(c *class) bool { return len(c.members) == 0 }))
		}
	}
	return lines, nil
}

// resolve asks the server for a class's parents.
func (h *hierarchy) resolve(ctx context.Context, c *class) error {
	if c.resolved || len(c.bases) == 0 {
		return nil
	}
	c.resolved = true
	if slices.Contains(h.own, c.at.path) && h.unlisted(c.at.path) {
		if _, err := h.Open(ctx, c.at.path); err != nil {
			return err
		}
	}
	for _, base := range c.bases {
		homes, err := h.definitions(ctx, base)
		if err != nil {
			return err
		}
		for _, home := range homes {
			for _, parent := range h.classesIn(home.path) {
				if parent.at == home {
					c.parents = append(c.parents, parent)
				}
			}
		}
	}
	return nil
}

func (h *hierarchy) classesIn(path string) []*class {
	if _, known := h.files[path]; !known {
		h.files[path] = classes(path, parse(h.read(path)), h.member)
	}
	return h.files[path]
}

func classes(path string, src source, member string) (found []*class) {
	for s := range walk(src.body...) {
		if s.keyword() != "class" {
			continue
		}
		c := &class{name: s.name(), at: place{path, src.position(s, "class", s.name())}}
		for _, base := range s.bases() {
			c.bases = append(c.bases, place{path, src.position(s, at(base, len(base)-2), base[len(base)-1])})
		}
		declare := func(s *statement, after string) {
			c.members = append(c.members, place{path, src.position(s, after, member)})
		}
		for body := slices.Clone(s.body); len(body) > 0; body = body[1:] {
			switch s := body[0]; {
			case s.keyword() == "def":
				if s.name() == member {
					declare(s, "def")
				}
				for inner := range walk(s.body...) {
					if slices.Contains(inner.attributes(s.receiver()), member) {
						declare(inner, ".")
					}
				}
			case s.keyword() == "class":
			case slices.Contains(s.targets(), member):
				declare(s, "")
			default:
				body = append(body, s.body...)
			}
		}
		found = append(found, c)
	}
	return found
}

// bases returns the dotted name of each of a class's bases, after the token that precedes it.
func (s *statement) bases() (bases [][]string) {
	open := slices.Index(s.tokens, "(")
	if at(s.tokens, 2) == "[" { // type parameters
		open = index(s.tokens, "]") + 1
	}
	if at(s.tokens, open) != "(" || open > len(s.tokens)-3 {
		return nil
	}
	before := "("
	for _, base := range split(s.tokens[open+1:len(s.tokens)-2], ",") {
		if bracket := slices.Index(base, "["); bracket > 0 {
			base = base[:bracket]
		}
		if isName(base[len(base)-1]) && !slices.Contains(base, "=") {
			bases = append(bases, append([]string{before}, base...))
		}
		before = ","
	}
	return bases
}

func (v server) definitions(ctx context.Context, at place) ([]place, error) {
	found, err := v.locate(ctx, "textDocument/definition", at)
	places := make([]place, len(found))
	for i, home := range found {
		places[i] = place{sdk.Path(home.URI), home.Range.Start}
	}
	return places, err
}
