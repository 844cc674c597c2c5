package java

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// In an outline all names are equal, be they of types or of members. A caller
// need never spell the type whose method it calls, but it spells the method.
// A member also bears on its type's name if code can depend on it unspelled: a
// lambda on an abstract method, a switch on an enum's constants.

var (
	tokenPattern = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|"""(?:\\.|[^\\])*?"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\pL\pN\pM_$]+|\S`)
	typeKeywords = []string{"class", "interface", "enum", "record"}

	// The methods that statements call without their names.
	implicit = []string{"close", "iterator"}
)

const deepest = 100 // of nested types

func tokensOf(text string) []string {
	return slices.DeleteFunc(tokenPattern.FindAllString(text, -1), func(t string) bool {
		return strings.HasPrefix(t, "//") || strings.HasPrefix(t, "/*")
	})
}

var packageLine = regexp.MustCompile(`(?m)^\s*package\s+([\pL\pN_$.]+)\s*;`)

func packageOf(text string) string {
	if m := packageLine.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// An outline is what other files can see of one.
type outline struct {
	declarations []reach.Declaration
	headers      []reach.Declaration // those of its types
	certain      bool
}

type parser struct {
	outline
	tokens      []string // those that are left
	packageName string
	lombok      bool
	sealed      bool // the file has such a type
}

// An owner is the type whose body is being read.
type owner struct {
	name     string
	abstract bool // others must implement it
	depth    int
}

func outlineOf(_, text string) outline {
	p := parser{tokens: tokensOf(text), packageName: packageOf(text), lombok: strings.Contains(text, "lombok")}
	p.certain = !slices.Contains(p.tokens, `\`) // a name may be spelled with escapes
	p.sealed = slices.Contains(p.tokens, "sealed")
	p.members(owner{})
	p.certain = p.certain && len(p.tokens) == 0
	return p.outline
}

func (p *parser) peek() string {
	if len(p.tokens) == 0 {
		return ""
	}
	return p.tokens[0]
}

// take consumes a token or, if that is a bracket, all up to its partner.
func (p *parser) take() []string {
	depth := 0
	for i, t := range p.tokens {
		switch t {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth <= 0 {
			taken := p.tokens[:i+1]
			p.tokens = p.tokens[i+1:]
			return taken
		}
	}
	p.tokens, p.certain = nil, false
	return nil
}

// until consumes up to one of some tokens. It returns all of that, and what is not in brackets or an annotation.
func (p *parser) until(ends ...string) (all, bare []string) {
	for p.peek() != "" && p.peek() != "}" && !slices.Contains(ends, p.peek()) {
		if p.peek() == "@" && len(p.tokens) > 1 && p.tokens[1] != "interface" {
			all = append(all, p.annotation()...)
			continue
		}
		bare = append(bare, p.peek())
		all = append(all, p.take()...)
	}
	return all, bare
}

func (p *parser) annotation() (taken []string) {
	for more := true; more; more = p.peek() == "." {
		taken = slices.Concat(taken, p.take(), p.take())
	}
	if p.peek() == "(" {
		taken = append(taken, p.take()...)
	}
	return taken
}

func (p *parser) add(names, tokens []string, private bool) {
	d := reach.Declaration{Text: strings.Join(tokens, " "), Private: private}
	for _, name := range names {
		if name == reach.All || isName(name) {
			d.Names = append(d.Names, strings.Clone(name))
		}
	}
	p.declarations = append(p.declarations, d)
}

func isName(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return token != "" && reach.InWord(first)
}

// members reads a file, or the body of a type up to its closing brace.
func (p *parser) members(in owner) {
	for p.peek() != "" && p.peek() != "}" {
		all, bare := p.until(";", "{", "=")
		keyword := slices.IndexFunc(bare, func(t string) bool { return slices.Contains(typeKeywords, t) })
		call := slices.Index(bare, "(")
		switch {
		case keyword >= 0 && keyword+1 < len(bare) && isName(bare[keyword+1]) && p.peek() == "{" && (call < 0 || call > keyword) && in.depth < deepest:
			p.typeBody(all, bare, keyword, in)
			continue
		case len(bare) == 0, bare[0] == "package":
		case bare[0] == "import":
			p.add(bare[len(bare)-1:], all, true)
			p.declarations[len(p.declarations)-1].Inert = true
		case call > 0:
			p.method(all, bare, bare[call-1], in)
		case p.peek() != "{":
			p.field(all, bare, in)
		}
		if p.peek() != "}" {
			p.take()
		}
	}
}

// tag stands in a declaration's text for where it is, without being a mention of that.
func tag(place string) string { return strings.ReplaceAll(place, ".", "_") + "_" }

func (p *parser) typeBody(all, bare []string, keyword int, outer owner) {
	// A switch over a sealed type must name each of its subtypes, which need not be listed if they are in its file.
	if i := slices.IndexFunc(bare, func(t string) bool { return t == "extends" || t == "implements" }); p.sealed && i >= 0 {
		p.add(slices.DeleteFunc(slices.Clone(bare[i+1:]), func(t string) bool { return !isName(t) }), all, false)
	}
	in := owner{bare[keyword+1], bare[keyword] == "interface" || slices.Contains(bare, "abstract"), outer.depth + 1}
	p.add([]string{in.name}, slices.Concat([]string{tag(p.packageName), tag(outer.name)}, all), false)
	p.headers = append(p.headers, p.declarations[len(p.declarations)-1])
	p.tokens = p.tokens[1:]
	for more := bare[keyword] == "enum"; more; {
		_, constant := p.until(",", ";")
		if len(constant) > 0 {
			p.add([]string{constant[0], in.name}, constant[:1], false)
		}
		more = p.peek() == ","
		if more {
			p.take()
		}
	}
	p.members(in)
	p.take()
}

func (p *parser) method(all, bare []string, name string, in owner) {
	names, isConstructor := []string{name}, name == in.name
	private := slices.Contains(bare, "private") && !isConstructor // a private one takes away the default
	if in.abstract && !private && !slices.Contains(bare, "static") || slices.Contains(implicit, name) {
		names = append(names, in.name)
	}
	// Whether it has a body decides what a class must implement.
	p.add(names, slices.Concat([]string{tag(in.name), p.peek()}, all), private)
}

func (p *parser) field(all, bare []string, in owner) {
	value, bareValue := p.until(";")
	if len(bare) == 1 { // no field has a name alone
		p.certain = false
	}
	// A constant's value can matter, as to the cases of a switch.
	if (slices.Contains(bare, "final") || in.abstract) && !slices.Contains(bareValue, "new") && !slices.Contains(bareValue, "{") {
		all = append(all, value...)
	}
	var names []string
	angles := 0
	whole := slices.Concat(bare, bareValue, []string{";"})
	for i, t := range whole[:len(whole)-1] {
		if i < len(bare) {
			angles += strings.Count(t, "<") - strings.Count(t, ">")
		}
		declares := i < len(bare) && angles == 0 || i > len(bare) && whole[i-1] == ","
		// In String[] a, the word before the bracket is a type.
		isArray := whole[i+1] == "[" && !isName(whole[i+2])
		if declares && (isArray || slices.Contains([]string{",", "=", ";"}, whole[i+1])) {
			names = append(names, t)
		}
	}
	if p.lombok { // it makes methods and constructors from fields
		names = append(names, in.name)
	}
	p.add(names, slices.Concat([]string{tag(in.name)}, names, all), slices.Contains(bare, "private") && !p.lombok)
}
