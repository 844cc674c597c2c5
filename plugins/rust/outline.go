package rust

import (
	"path"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An outline says which parts of a source a build, or rust-analyzer, may pass over.
type outline struct {
	regions []region
	modules map[string][]predicate // when each module with a file of its own is declared, by the file's stem
	macros  []extent               // definitions, and the cfg_*! wrappers that some crates have
	prose   []extent               // comments, literals and attributes
}

// A region is code under a cfg.
type region struct {
	extent
	when predicate // with the conditions of the regions around it
	text string

	// attributeOnly means a cfg_attr, such as a derive: the code itself is built either way.
	attributeOnly bool
}

// The attributes that can't make an item fail to compile, or that a stable compiler never sees.
var harmlessAttributes = strings.Fields("allow cold coverage deprecated doc expect ignore inline must_use rustfmt track_caller warn")

func outlineOf(_, source string) outline {
	tokens, prose := scan(source)
	o := outline{prose: prose, modules: map[string][]predicate{}}
	o.walk(tokens, predicate{})
	return o
}

// walk goes through a block that is compiled under some condition.
func (o *outline) walk(s stream, when predicate) {
	for len(s) > 0 {
		attribute, content, rest := s.cutAttribute()
		switch {
		case attribute != nil && s.at(1) == "!":
			o.prose = append(o.prose, attribute.extent())
			if content.at(0) == "cfg" {
				when = when.and(parsePredicate(content.inside(1)))
				o.addRegion(s, when, false)
			}
		case attribute != nil:
			rest = o.walkAttributed(s, when)
		case s.at(0) == "if" && s.at(1) == "#" && s.at(3) == "cfg":
			rest = o.walkBranches(s, when)
		default:
			o.note(s, when)
			o.walk(s.inside(0), when)
			_, rest = s.cut()
		}
		s = rest
	}
}

// note takes in a module or a macro that begins at the first token.
func (o *outline) note(s stream, when predicate) {
	switch {
	case s.at(0) == "mod" && s.at(2) == ";":
		o.addModule(s.at(1), when)
	case s.at(1) == "!" && (s.at(0) == "macro_rules" || strings.HasPrefix(s.at(0), "cfg_")):
		item, _ := s.cutItem()
		o.macros = append(o.macros, item.extent())
	}
}

// walkAttributed takes in the attributes at the start and, if one is a cfg, their item. It returns what is left.
func (o *outline) walkAttributed(s stream, when predicate) stream {
	item, rest := s.cutItem()
	var contents []stream
	conditional, bare := false, item
	for {
		attribute, content, after := bare.cutAttribute()
		if attribute == nil {
			break
		}
		o.prose = append(o.prose, attribute.extent())
		contents, bare = append(contents, content), after
		if content.at(0) == "cfg" {
			conditional, when = true, when.and(parsePredicate(content.inside(1)))
		}
	}
	for _, content := range contents {
		o.addAttribute(content, item, when)
	}
	if !conditional {
		return s[len(item)-len(bare):]
	}
	o.addRegion(item, when, false)
	o.walk(bare, when)
	return rest
}

func (o *outline) addAttribute(content, item stream, when predicate) {
	if content.at(0) == "path" {
		o.addModule(moduleName(unquote(content.at(2))), when)
	}
	parts := content.inside(1).list()
	if content.at(0) != "cfg_attr" || len(parts) == 0 {
		return
	}
	when = when.and(parsePredicate(parts[0]))
	for _, part := range parts[1:] {
		o.addAttribute(part, item, when)
		if !slices.Contains(harmlessAttributes, part.at(0)) {
			o.addRegion(item, when, true)
		}
	}
}

// walkBranches takes in the if and else of a cfg_if!, and returns what is left.
func (o *outline) walkBranches(s stream, otherwise predicate) stream {
	for {
		when := otherwise
		if s.at(0) == "if" {
			attribute, content, rest := s[1:].cutAttribute()
			if attribute == nil {
				return s[1:]
			}
			own := parsePredicate(content.inside(1))
			when, otherwise, s = when.and(own), otherwise.and(own.not()), rest
		}
		block, rest := s.cut()
		o.addRegion(block, when, false)
		o.walk(block, when)
		if rest.at(0) != "else" {
			return rest
		}
		s = rest[1:]
	}
}

func (o *outline) addRegion(code stream, when predicate, attributeOnly bool) {
	// The tests are always built, by cargo and by rust-analyzer.
	if len(code) > 0 && when.atom != "test" {
		o.regions = append(o.regions, region{code.extent(), when, code.String(), attributeOnly})
	}
}

func (o *outline) addModule(name string, when predicate) {
	name = strings.Clone(name)
	o.modules[name] = append(o.modules[name], when)
}

// moduleName returns the name under which a file, given with slashes, is declared.
func moduleName(file string) string {
	if path.Base(file) == "mod.rs" {
		return path.Base(path.Dir(file))
	}
	return strings.TrimSuffix(path.Base(file), ".rs")
}

func (e extent) holds(offset int) bool { return e.start <= offset && offset < e.end }

func anyHolds(extents []extent, offset int) bool {
	return slices.ContainsFunc(extents, func(e extent) bool { return e.holds(offset) })
}

// uses returns the offsets at which a name stands in the code of the outlined source.
func (o outline) uses(source, name string) []int {
	return slices.DeleteFunc(reach.Occurrences(source, name), func(offset int) bool { return anyHolds(o.prose, offset) })
}

// guards reports whether a place is under a cfg or in a macro's definition, where rust-analyzer may not look.
func (o outline) guards(offset int) bool {
	return anyHolds(o.macros, offset) || slices.ContainsFunc(o.regions, func(r region) bool { return !r.attributeOnly && r.holds(offset) })
}
