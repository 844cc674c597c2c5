package clangd

import (
	"maps"
	"slices"
	"strings"
)

// clangd reads a file in milliseconds because it skips the bodies of the functions
// in its headers, and so it misses the errors of instantiating their templates.
// This file tells the edits for which the slow, whole parse can't find more.

var (
	plainKeywords = setOf("if else for while do switch case default break continue return sizeof true false nullptr static inline")
	blockKeywords = setOf("if else for while do switch")
	blockOpeners  = setOf(") else do")
	constantWords = setOf("constexpr consteval static_assert const < [")
)

// A piece is some code that may have no bearing on templates.
type piece struct {
	from, to int
	declares []string
}

// templateUses returns a text less the code that can't instantiate a template:
// prototypes, and statements that only work on local numbers and pointers to them.
// If it is the same for two texts, they instantiate the same templates.
func templateUses(text string) string {
	o := outlineOf(text)
	var pieces []piece
	for _, e := range o.entities {
		if e.function {
			pieces = append(pieces, o.plainPieces(e)...)
		}
	}
	dropped := make([]bool, len(o.tokens))
	mark := func(p piece, drop bool) {
		for i := p.from; i < p.to; i++ {
			dropped[i] = drop
		}
	}
	for _, p := range pieces {
		mark(p, true)
	}
	// The type of what the rest mentions matters after all.
	for grown := true; grown; {
		mentioned := set{}
		for i, t := range o.tokens {
			mentioned[t.text] = mentioned[t.text] || !dropped[i]
		}
		grown = false
		for _, p := range pieces {
			if dropped[p.from] && slices.ContainsFunc(p.declares, func(name string) bool { return mentioned[name] }) {
				mark(p, false)
				grown = true
			}
		}
	}
	var kept []token
	constant := false
	for i, t := range o.tokens {
		if dropped[i] {
			continue
		}
		constant = constantWords[t.text] || constant && t.text != ";"
		if !constant {
			t.text = literalType(t)
		}
		kept = append(kept, t)
	}
	return spell(kept)
}

// literalType spells all literals of a type alike. Zero differs, since it is also a pointer.
func literalType(t token) string {
	const surelyInt = 9 // digits
	switch {
	case t.text[0] == '"':
		return `""`
	case t.text != "0" && len(t.text) <= surelyInt && strings.Trim(t.text, "0123456789") == "":
		return "1"
	}
	return t.text
}

// plainPieces returns the parts of a function that can't instantiate anything.
func (o *outline) plainPieces(e entity) (pieces []piece) {
	whole := []piece{{e.from, e.to, []string{e.name}}}
	if e.body == 0 {
		if o.isPrototype(e) {
			return whole
		}
		return nil
	}
	head := o.tokens[e.from:e.body]
	if slices.ContainsFunc(head, func(t token) bool { return privateWords[t.text] && !plainKeywords[t.text] || t.text == "auto" }) {
		return nil
	}
	scalars := o.scalars(e.from, e.to)
	if o.isPlain(e.from, e.to, scalars) {
		return whole
	}
	result := slices.IndexFunc(head, func(t token) bool { return !plainKeywords[t.text] && t.text != "const" })
	returnsScalar := result >= 0 && builtinTypes[head[result].text]
	start := e.body + 1
	for i := start; i < e.to; i++ {
		text := o.tokens[i].text
		opensBlock := text == "{" && (i == start || blockKeywords[o.tokens[start].text] && blockOpeners[o.tokens[i-1].text])
		if text != ";" && text != "}" && !opensBlock {
			i = max(i, o.closer[i]) // a lambda or an initializer is a part of its statement
			continue
		}
		returns := slices.ContainsFunc(o.tokens[start:i], func(t token) bool { return t.text == "return" })
		if o.isPlain(start, i, scalars) && (returnsScalar || !returns) {
			pieces = append(pieces, piece{start, i + 1, slices.Collect(maps.Keys(o.scalars(start, i)))})
		}
		start = i + 1
	}
	return pieces
}

// isPrototype tells "Tank make(int);" from "Tank spare(litres);", which constructs one.
func (o *outline) isPrototype(e entity) bool {
	tokens := o.tokens[e.from:e.to]
	parameters := tokens[slices.IndexFunc(tokens, func(t token) bool { return t.text == "(" })+1:]
	first := parameters[0].text
	return !e.defined && (e.class != "" || first == ")" || first == "const" || builtinTypes[first])
}

// scalars returns the names that some tokens declare only with built-in types.
func (o *outline) scalars(from, to int) set {
	scalar, seen := set{}, set{}
	for i := from; i < to; i++ {
		t := o.tokens[i]
		if !t.isWord() || builtinTypes[t.text] || plainKeywords[t.text] || isKeyword(t.text) {
			continue
		}
		typeAt := i - 1
		for typeAt > from && (o.tokens[typeAt].text == "*" || o.tokens[typeAt].text == "&" || o.tokens[typeAt].text == "const") {
			typeAt--
		}
		var before token
		if typeAt >= from {
			before = o.tokens[typeAt]
		}
		switch {
		case before.text == "":
		case builtinTypes[before.text] && !seen[t.text]:
			scalar[t.text] = true
		case builtinTypes[before.text] || plainKeywords[before.text] || scalar[before.text]:
		case before.isWord() || before.text == ">" && (i < 2 || !scalar[o.tokens[i-2].text]):
			delete(scalar, t.text)
		}
		seen[t.text] = true
	}
	return scalar
}

// isPlain reports whether some tokens have no words but scalars and keywords.
func (o *outline) isPlain(from, to int, scalars set) bool {
	return !slices.ContainsFunc(o.tokens[from:to], func(t token) bool {
		known := scalars[t.text] || builtinTypes[t.text] || plainKeywords[t.text] || t.text == "const"
		return t.isDirective() || t.isWord() && !known || t.isNumber() && strings.Contains(t.text, "_")
	})
}
