package python

import (
	"slices"
	"strings"
)

// anyName stands for all of a module's names.
const anyName = "*"

// A fact is a piece of a module that decides the types that other modules see.
// What is in no fact, such as most of an annotated function's body, can't affect them.
type fact struct {
	names   []string // the module's names that it bears on
	members []string // for a class, which of its members
	text    string
	inert   bool // a change to what it mentions does not change it
}

// outline returns a module's facts, in order.
func outline(src source) []fact {
	o := &outliner{}
	for _, directive := range src.directives {
		o.facts = append(o.facts, fact{names: []string{anyName}, text: directive, inert: true})
	}
	o.block(src.body, scope{})
	return o.facts
}

type outliner struct{ facts []fact }

type scope struct {
	guard    string   // the headers of the enclosing statements
	classes  []string // outermost first
	declared []string // the innermost class's attributes that have an annotation
}

// add records a fact about names of the scope. A class is one type, which a
// protocol or a constructor can use whole, so each member bears on its name.
func (o *outliner) add(in scope, text string, names ...string) {
	f := fact{names: names, text: in.guard + text}
	if len(in.classes) > 0 {
		f.names, f.members = in.classes[:1], names
	} else if slices.Contains(names, "__all__") || slices.Contains(names, "__getattr__") {
		f.names = append([]string{anyName}, names...)
	}
	o.facts = append(o.facts, f)
}

func (o *outliner) block(body []*statement, in scope) {
	var decorators, clauses string
	for _, s := range body {
		switch keyword := s.keyword(); {
		case keyword == "@":
			decorators += s.header()
			continue
		case keyword == "def":
			o.function(s, decorators, in)
		case keyword == "class":
			o.add(in, decorators+s.header(), s.name())
			o.block(s.body, scope{in.guard + "class " + s.name() + "\n", append(slices.Clip(in.classes), s.name()), declaredIn(s)})
		case keyword == "import" || keyword == "from":
			for _, i := range s.imports() {
				o.add(in, i.String(), i.bound)
				f := &o.facts[len(o.facts)-1]
				f.inert = in.guard == "" && len(f.names) == 1 // its words are another module's
			}
		case s.opensBlock():
			if !slices.Contains([]string{"elif", "else", "except", "finally", "case"}, keyword) {
				clauses = ""
			}
			clauses += s.header()
			inner := in
			inner.guard += clauses
			o.add(inner, "", s.targets()...)
			o.block(s.body, inner)
		case s.isDocstring():
		case len(s.targets()) > 0:
			o.add(in, s.header(), s.targets()...)
		default: // it may narrow a type, or end the module
			o.add(in, s.header(), anyName)
			o.facts[len(o.facts)-1].inert = keyword != "assert" && keyword != "__all__"
		}
		decorators = ""
	}
}

func (o *outliner) function(f *statement, decorators string, in scope) {
	header, yields, stub := decorators+f.header(), false, true
	for s := range walk(f.body...) {
		yields = yields || slices.Contains(s.tokens, "yield")
		stub = stub && (s.isDocstring() || slices.Contains([]string{".", "pass", "raise"}, s.keyword()))
		if s.keyword() == "global" {
			o.add(scope{guard: in.guard}, header+render(f.body), names(s.tokens[1:])...)
		}
	}
	switch {
	// Without an annotation, the return type is inferred. A stub makes a protocol's method abstract.
	case index(f.tokens, "->") < 0 && f.name() != "__init__", stub:
		o.add(in, header+render(f.body), f.name())
	case yields: // an async generator is not awaited
		o.add(in, header+"yield", f.name())
	default:
		o.add(in, header, f.name())
	}
	if len(in.classes) > 0 {
		o.attributes(f, header, in)
	}
}

// attributes records what a method sets through self. With no annotation, an
// attribute's type can depend on all that comes before the assignment.
func (o *outliner) attributes(method *statement, header string, in scope) {
	var inferred []string
	end := 0
	for i, top := range method.body {
		for s := range walk(top) {
			for _, name := range s.attributes(method.receiver(), in.classes[len(in.classes)-1]) {
				if slices.Contains(in.declared, name) {
					o.add(in, name+" "+strings.Join(s.annotation(), " "), name)
				} else {
					inferred, end = append(inferred, name), i+1
				}
			}
		}
	}
	if end > 0 {
		o.add(in, header+render(method.body[:end]), inferred...)
	}
}

func declaredIn(class *statement) (declared []string) {
	for _, member := range class.body {
		if member.annotation() != nil {
			declared = append(declared, member.targets()...)
		}
		for s := range walk(member.body...) {
			if member.keyword() == "def" && s.annotation() != nil {
				declared = append(declared, s.attributes(member.receiver())...)
			}
		}
	}
	return declared
}

// differing returns the facts that only one version has, or that are in another order.
func differing(before, after []fact) []fact {
	before, gone := matching(before, after)
	after, added := matching(after, before)
	for len(before) > 0 && before[0].text == after[0].text {
		before, after = before[1:], after[1:]
	}
	for n := len(before) - 1; n >= 0 && before[n].text == after[n].text; n-- {
		before = before[:n]
	}
	return slices.Concat(gone, added, before)
}

func matching(facts, others []fact) (matched, unmatched []fact) {
	count := map[string]int{}
	for _, f := range others {
		count[f.text]++
	}
	for _, f := range facts {
		if count[f.text]--; count[f.text] >= 0 {
			matched = append(matched, f)
		} else {
			unmatched = append(unmatched, f)
		}
	}
	return matched, unmatched
}
