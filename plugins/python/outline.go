package python

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// declarations outlines a module. What is left out, such as most of an annotated function's body, can't affect others.
func declarations(path, text string) (list []reach.Declaration, certain bool) {
	return (&outliner{path: path}).module(parse(text))
}

// signatures is a coarser outline, of what a reader would call the module's names: nothing is inferred from bodies.
func signatures(path, text string) (list []reach.Declaration, certain bool) {
	return (&outliner{path: path, coarse: true}).module(parse(text))
}

type outliner struct {
	path   string
	coarse bool
	list   []reach.Declaration
}

func (o *outliner) module(src source) ([]reach.Declaration, bool) {
	for _, directive := range src.directives {
		o.add(scope{}, directive, reach.All).Inert = true
	}
	for _, module := range src.submodules(o.path) {
		o.add(scope{}, "submodule", filepath.Base(module)).Inert = true
	}
	o.block(src.body, scope{})
	return o.list, !src.malformed
}

type scope struct {
	guard    string   // the headers of the enclosing statements
	classes  []string // outermost first
	declared []string // the innermost class's attributes that have an annotation
	open     bool     // a new member can't change what the innermost class is
}

// isBranch reports whether a call here narrows a type for the rest of the module, should it never return.
func (in scope) isBranch() bool {
	return strings.HasPrefix(in.guard, "if ") && !strings.HasPrefix(in.guard, "if __name__") || strings.Contains(in.guard, "\nexcept ")
}

// add records a declaration of names of the scope. A class is one type, which a
// protocol or a constructor can use whole, so each member bears on its name.
func (o *outliner) add(in scope, text string, names ...string) *reach.Declaration {
	d := reach.Declaration{Names: names, Text: in.guard + text}
	if len(in.classes) > 0 {
		// A constructor or an operator is used under its class's name.
		d.Names, d.Members = in.classes[:1], slices.DeleteFunc(slices.Clone(names), isSpecial)
	} else if slices.Contains(names, "__all__") || slices.Contains(names, "__getattr__") {
		d.Names = append([]string{reach.All}, names...)
	}
	o.list = append(o.list, d)
	return &o.list[len(o.list)-1]
}

func isSpecial(name string) bool {
	return len(name) > 4 && strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__")
}

func (o *outliner) block(body []*statement, in scope) {
	var decorators, clauses string
	for _, s := range body {
		exported, listsExports := s.exports()
		switch keyword := s.keyword(); {
		case keyword == "@":
			decorators += s.header()
			continue
		case keyword == "def":
			o.function(s, decorators, in)
		case keyword == "class":
			o.class(s, decorators, in)
		case keyword == "import" || keyword == "from":
			for _, i := range choose(o.coarse && !isPackage(o.path), nil, s.imports()) {
				d := o.add(in, i.String(), i.bound)
				d.Inert = in.guard == "" && len(d.Names) == 1 // its words are another module's
			}
		case listsExports && len(in.classes) == 0:
			o.add(in, s.tokens[1], reach.All).Inert = in.guard == ""
			for _, name := range exported {
				d := o.add(in, "", name)
				if !o.coarse {
					d.Names = append(d.Names, "__all__")
				}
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
		case s.isDocstring(), keyword == "pass", keyword == ".":
		case len(s.targets()) > 0:
			o.add(in, s.header(), s.targets()...)
		default: // it may narrow a type, or end the module
			o.add(in, s.header(), reach.All).Inert = keyword != "assert" && keyword != "__all__" && !in.isBranch()
		}
		decorators = ""
	}
}

func (o *outliner) class(c *statement, decorators string, in scope) {
	o.add(in, decorators+c.header(), c.name())
	o.block(c.body, scope{
		guard: in.guard + "class " + c.name() + "\n", classes: append(slices.Clip(in.classes), c.name()), declared: declaredIn(c),
		// A protocol asks for each method, and a type parameter's variance is inferred from them all.
		open: !slices.Contains(c.tokens, "Protocol") && at(c.tokens, 2) != "[",
	})
}

func (o *outliner) function(f *statement, decorators string, in scope) {
	header, yields, stub := decorators+f.header(), false, true
	for s := range walk(f.body...) {
		yields = yields || slices.Contains(s.tokens, "yield")
		stub = stub && (s.isDocstring() || slices.Contains([]string{".", "pass", "raise"}, s.keyword()))
		if s.keyword() == "global" && !o.coarse {
			o.add(scope{guard: in.guard}, header+render(f.body), names(s.tokens[1:])...)
		}
	}
	text := header
	switch {
	case o.coarse:
	// Without an annotation, the return type is inferred. A stub makes a protocol's method abstract.
	case index(f.tokens, "->") < 0 && f.name() != "__init__", stub:
		text += render(f.body)
	case yields: // an async generator is not awaited
		text += "yield"
	}
	o.add(in, text, f.name()).Additive = in.open && !isSpecial(f.name()) && !strings.Contains(decorators, "abstract")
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
				if slices.Contains(in.declared, name) || o.coarse {
					o.add(in, name+" "+strings.Join(s.annotation(), " "), name).Additive = in.open && !isSpecial(name)
				} else {
					inferred, end = append(inferred, name), i+1
				}
			}
		}
	}
	if end > 0 {
		o.add(in, header+render(method.body[:end]), inferred...).Additive = in.open && !slices.ContainsFunc(inferred, isSpecial)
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
