package python

import (
	"iter"
	"slices"
	"strings"
)

// A statement is a logical line, and the block that it opens.
type statement struct {
	tokens []string
	hint   string // its type comments
	offset int    // in the source's text, of the logical line
	body   []*statement
}

func (s *statement) opensBlock() bool { return len(s.tokens) > 0 && s.tokens[len(s.tokens)-1] == ":" }

// keyword returns the first token, but for async.
func (s *statement) keyword() string { return at(s.tokens, s.start()) }

// name returns that of a function or a class.
func (s *statement) name() string { return at(s.tokens, s.start()+1) }

func (s *statement) start() int {
	if s.tokens[0] == "async" {
		return 1
	}
	return 0
}

// walk yields the statements of a block, at every depth.
func walk(body ...*statement) iter.Seq[*statement] {
	return func(yield func(*statement) bool) {
		for _, s := range body {
			if !yield(s) {
				return
			}
			for inner := range walk(s.body...) {
				if !yield(inner) {
					return
				}
			}
		}
	}
}

func (s *statement) header() string { return strings.Join(s.tokens, " ") + s.hint + "\n" }

// render is a block's text, less its layout, comments and docstrings.
func render(body []*statement) string {
	var text strings.Builder
	for _, s := range body {
		if !s.isDocstring() {
			text.WriteString(s.header() + "{" + render(s.body) + "}")
		}
	}
	return text.String()
}

func (s *statement) isDocstring() bool {
	return len(s.tokens) == 1 && isQuote(s.tokens[0][len(s.tokens[0])-1])
}

// receiver returns the name of a method's first parameter.
func (s *statement) receiver() string {
	return at(s.tokens, slices.Index(s.tokens, "(")+1)
}

// annotation returns the type that an assignment declares, unless that leaves it to inference.
func (s *statement) annotation() []string {
	head := s.tokens
	if i := index(head, "="); i >= 0 {
		head = head[:i]
	}
	colon := index(head, ":")
	if last := at(head, len(head)-1); colon < 0 || s.opensBlock() || last == "Final" || last == "ClassVar" {
		return nil
	}
	return head[colon+1:]
}

// assigned returns the part of a statement that holds whatever it binds.
func (s *statement) assigned() []string {
	switch keyword := s.keyword(); {
	case keyword == "del", keyword == "case", slices.Contains(s.tokens, ":="):
		return s.tokens
	case keyword == "for":
		return s.tokens[:max(0, index(s.tokens, "in"))]
	case slices.Contains(s.tokens, "as"):
		return s.tokens[slices.Index(s.tokens, "as"):]
	case s.opensBlock():
		return nil
	}
	if colon, equals := index(s.tokens, ":"), index(s.tokens, "="); colon >= 0 && (equals < 0 || colon < equals) {
		return s.tokens[:colon]
	}
	parts := split(s.tokens, "=")
	return slices.Concat(parts[:max(0, len(parts)-1)]...)
}

func (s *statement) targets() []string { return names(s.assigned()) }

// attributes returns those that a statement sets on any of the receivers.
func (s *statement) attributes(receivers ...string) (set []string) {
	tokens := s.assigned()
	for i, token := range tokens {
		if next := at(tokens, i+3); slices.Contains(receivers, token) && at(tokens, i+1) == "." && next != "." && next != "[" && next != "(" {
			set = append(set, at(tokens, i+2))
		}
	}
	return set
}

func names(tokens []string) []string {
	return slices.DeleteFunc(slices.Clone(tokens), func(token string) bool { return !isName(token) })
}

var keywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

func isName(token string) bool {
	return isWordByte(token[0]) && token[0] > '9' && isWordByte(token[len(token)-1]) && !slices.Contains(keywords, token)
}

func at(tokens []string, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i]
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// index finds a token outside brackets.
func index(tokens []string, wanted string) int {
	depth := 0
	for i, token := range tokens {
		depth = max(0, depth+nesting(token))
		if depth == 0 && token == wanted {
			return i
		}
	}
	return -1
}

// split cuts tokens at each separator outside brackets, and drops the empty parts.
func split(tokens []string, separator string) (parts [][]string) {
	for len(tokens) > 0 {
		i := index(tokens, separator)
		if i < 0 {
			return append(parts, tokens)
		} else if i > 0 {
			parts = append(parts, tokens[:i])
		}
		tokens = tokens[i+1:]
	}
	return parts
}

// exports returns the names that a statement like `__all__ = ["a", "b"]` lists, and whether it is one.
func (s *statement) exports() (listed []string, plain bool) {
	equals := index(s.tokens, "=")
	if s.tokens[0] != "__all__" || equals < 0 {
		return nil, false
	}
	for _, token := range s.tokens[equals+1:] {
		name := strings.Trim(token, `"'`)
		switch {
		case name != token && name != "" && isName(name):
			listed = append(listed, name)
		case token != "," && nesting(token) == 0:
			return nil, false
		}
	}
	return listed, true
}
