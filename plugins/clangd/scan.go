package clangd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file reads the directives of a text, without preprocessing it.

// An include is the name in an #include. It is empty if a macro supplies it.
type include struct {
	name   string
	quoted bool
	nested bool // it stands in a class, a function or an initializer
}

var includedName = regexp.MustCompile(`^(?:"([^"]*)"|<([^>]*)>)?`)

func isInclude(directive string) bool {
	return directive == "include" || directive == "include_next" || directive == "import"
}

// includeIn reads what follows the word of an #include.
func includeIn(rest string) include {
	match := includedName.FindStringSubmatch(rest)
	return include{name: match[1] + match[2], quoted: match[1] != ""}
}

func includesOf(text string) (includes []include) {
	var depth int
	var opensNamespace bool
	for t := range lex(text) {
		name, rest := t.directive()
		switch {
		case isInclude(name):
			in := includeIn(rest)
			in.nested = depth > 0
			includes = append(includes, in)
		case t.text == "namespace" || t.text == `"C"` || t.text == `"C++"`:
			opensNamespace = true
		case t.text == "{" && (depth > 0 || !opensNamespace):
			depth++
		case t.text == "}":
			depth = max(0, depth-1)
		case t.text == "{" || t.text == ";" || t.text == "(":
			opensNamespace = false
		}
	}
	return includes
}

// preambleOf returns the leading directives of a text, which clangd parses once and keeps.
func preambleOf(text string) string {
	end := 0
	for t := range lex(text) {
		if !t.isDirective() {
			break
		}
		end = t.end
	}
	return text[:end]
}

// A block is a run of tokens in an #if other than the file's guard.
type block struct {
	conditions []string // the outermost first; that of an #else follows those before it
	tokens     []token
}

func (b block) key() string { return strings.Join(b.conditions, "\n") + "\n" + spell(b.tokens) }

func blocksOf(tokens []token) (blocks []block) {
	var conditions []string
	guarded, start := hasGuard(tokens), 0
	for i, t := range tokens {
		name, _ := t.directive()
		if !isConditional(name) {
			continue
		}
		inner := conditions
		if guarded && len(inner) > 0 && inner[0] == tokens[0].text {
			inner = inner[1:]
		}
		if len(inner) > 0 && i > start {
			blocks = append(blocks, block{slices.Clone(inner), tokens[start:i]})
		}
		start = i + 1
		switch last := len(conditions) - 1; {
		case strings.HasPrefix(name, "if"):
			conditions = append(conditions, t.text)
		case last < 0:
		case name == "endif":
			conditions = conditions[:last]
		default:
			conditions[last] += " " + t.text
		}
	}
	return blocks
}

var conditionals = setOf("if ifdef ifndef elif elifdef elifndef else endif")

func isConditional(directive string) bool { return conditionals[directive] }

// hasGuard reports whether a file begins by testing that a macro is not defined, and defining it.
func hasGuard(tokens []token) bool {
	if len(tokens) < 2 {
		return false
	}
	test, condition := tokens[0].directive()
	action, macro := tokens[1].directive()
	negated := test == "ifndef" || test == "if" && strings.HasPrefix(condition, "!")
	return negated && action == "define" && len(reach.Occurrences(condition, firstWord(macro))) > 0
}

// macros are those that a file defines.
type macros struct {
	takesArguments map[string]bool // by name, for them all
	pastes         []paste
}

func (m macros) defines(name string) bool {
	_, defined := m.takesArguments[name]
	return defined
}

// A paste is a word that a macro makes with ##. What lies between its ends may be anything.
type paste struct{ macro, prefix, suffix string }

func (p paste) makes(name string) bool {
	return strings.HasPrefix(name, p.prefix) && strings.HasSuffix(name, p.suffix)
}

var pastedWords = regexp.MustCompile(`(\w+)(?:\s*##\s*(\w+))+`)

func macrosOf(_, text string) macros {
	m := macros{takesArguments: map[string]bool{}}
	for t := range lex(text) {
		directive, rest := t.directive()
		if directive != "define" {
			continue
		}
		name := firstWord(rest)
		var parameters []string
		if list, ok := strings.CutPrefix(rest[len(name):], "("); ok {
			list, _, _ = strings.Cut(list, ")")
			parameters = append(slices.Collect(reach.Words(list)), "__VA_ARGS__")
		}
		m.takesArguments[name] = m.takesArguments[name] || parameters != nil
		if !strings.Contains(rest, "##") {
			continue
		}
		fixed := func(word string) string {
			if slices.Contains(parameters, word) {
				return ""
			}
			return word
		}
		for _, match := range pastedWords.FindAllStringSubmatch(rest, -1) {
			m.pastes = append(m.pastes, paste{name, fixed(match[1]), fixed(match[2])})
		}
	}
	return m
}
