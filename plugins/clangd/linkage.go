package clangd

import (
	"context"
	"slices"
)

// A linkage holds the files of the build that mention some symbols.
type linkage struct {
	files     map[string][]string // by name
	outlines  map[string]*outline
	elsewhere set // the names that files of other languages mention
}

func (d *diagnosis) link(ctx context.Context, symbols []symbol) (*linkage, error) {
	var names []string
	for _, s := range symbols {
		names = append(names, s.name)
	}
	l := &linkage{files: map[string][]string{}, outlines: map[string]*outline{}, elsewhere: set{}}
	found, err := d.s.Search(ctx, names, slices.Concat(graphGlobs, otherDefiners)...)
	for path, has := range found {
		if d.has(path) && !d.mayBeLinked(path) {
			continue
		}
		if d.has(path) {
			l.outlines[path] = outlineOf(textOf(d.s, path))
		}
		for _, name := range has {
			if d.has(path) {
				l.files[name] = append(l.files[name], path)
			} else {
				l.elsewhere[name] = true
			}
		}
	}
	return l, err
}

// mayBeLinked also takes a source that is newer than the database, which can't list it yet.
func (d *diagnosis) mayBeLinked(path string) bool {
	isOlder := func(database string) bool { return modified(database) < modified(path) }
	return d.isInBuild(path) || slices.ContainsFunc(d.db.used, isOlder)
}

func (l *linkage) isDefined(s symbol) bool {
	return slices.ContainsFunc(l.files[s.name], func(path string) bool {
		o := l.outlines[path]
		// What a header keeps private, its includers have too.
		defines := func(e entity) bool {
			sameClass := e.class == s.class || s.class == "" || e.class == "" // a qualifier may be a namespace
			return e.name == s.name && sameClass && e.defined && (!e.private || !isSource(path) || s.class != "")
		}
		isMacro := func(t token) bool {
			directive, rest := t.directive()
			return directive == "define" && firstWord(rest) == s.name
		}
		return !o.certain && isSource(path) && o.mayDefine(s.name) || slices.ContainsFunc(o.entities, defines) || slices.ContainsFunc(o.tokens, isMacro)
	})
}

// mayDefine is for a text that has no outline: a definition follows a type.
func (o *outline) mayDefine(name string) bool {
	for i, t := range o.tokens {
		if t.text == name && i > 0 && (o.tokens[i-1].isWord() && o.tokens[i-1].text != "return" || o.tokens[i-1].text == "*") {
			return true
		}
	}
	return false
}

// A use is a place that needs a symbol.
type use struct {
	token
	called, conditional bool
}

// usesIn returns those of a file. The calls of a method can't be told from its namesakes', so its declaration stands for them.
func (l *linkage) usesIn(path string, s symbol) (uses []use) {
	if !slices.Contains(l.files[s.name], path) {
		return nil
	}
	o := l.outlines[path]
	if s.class == "" {
		uses = o.usesOf(s.name)
	}
	for _, e := range o.entities {
		if e.symbol == s && s.class != "" && !e.defined {
			uses = append(uses, use{token: o.tokens[e.from]})
		}
	}
	for _, b := range blocksOf(o.tokens) {
		for i, u := range uses {
			uses[i].conditional = u.conditional || b.tokens[0].offset <= u.offset && u.offset < b.tokens[len(b.tokens)-1].end
		}
	}
	return uses
}

func (o *outline) usesOf(name string) (uses []use) {
	inPrototype := make([]bool, len(o.tokens))
	for _, e := range o.entities {
		if e.name == name && e.defined && e.class == "" {
			return nil // the file has its own
		}
		for i := e.from; i < e.to && !e.defined; i++ {
			inPrototype[i] = true
		}
	}
	for i := 1; i+1 < len(o.tokens); i++ {
		before, t := o.tokens[i-1], o.tokens[i]
		called := o.tokens[i+1].text == "("
		switch {
		case t.text != name || inPrototype[i] || before.text == "." || before.text == "->":
		case before.isWord() && !plainKeywords[before.text] || before.text == "*" && !called:
			return uses // a local name, or a field, hides it from here on
		default:
			uses = append(uses, use{token: t, called: called})
		}
	}
	return uses
}
