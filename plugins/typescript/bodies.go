package typescript

import (
	"slices"
	"strings"
)

// This file finds the bodies of top-level functions and methods that declare their
// return type. No other file can depend on those; from any other, a type may be inferred.

// findBodies marks the opening braces of annotated bodies among some tokens, and in the classes there.
func (l *lexer) findBodies(from, to int, bodies map[int]bool) {
	inClassHead := false
	for i := from; i < to; i = l.after(i) {
		switch t := l.tokens[i]; {
		case t.text == "class" && l.at(i+1).kind == word:
			inClassHead = true
		case t.text == "<" && inClassHead:
			i = max(i, l.afterTypeArguments(i)-1)
		case t.text == "{" && inClassHead:
			inClassHead = false
			l.findBodies(i+1, t.partner, bodies)
		case t.text == "(" && l.at(t.partner+1).text == ":":
			body := l.afterType(t.partner + 2)
			// Otherwise it could be `a ? (b) : c => {}`.
			if l.at(body).text == "=>" && slices.Contains([]string{"=", "async", "default", ">"}, l.at(i-1).text) &&
				(l.at(i-1).text != ">" || l.followsTypeParameters(i)) {
				body++
			}
			if l.at(body).text == "{" && l.indentedAsBody(body) {
				bodies[body], i = true, body
			}
		}
	}
}

// followsTypeParameters reports whether `= <...>` comes just before a token.
func (l *lexer) followsTypeParameters(i int) bool {
	for j := i - 1; j > 0 && l.at(j).text != ";" && l.at(j).text != "?"; j-- {
		if before := l.at(j - 1).text; l.at(j).text == "<" && (before == "=" || before == "async") {
			return l.afterTypeArguments(j) == i
		}
	}
	return false
}

// indentedAsBody guards against braces that were paired wrongly, and so enclose other declarations.
func (l *lexer) indentedAsBody(open int) bool {
	end := l.tokens[open].partner
	return !slices.ContainsFunc(l.tokens[open+1:end], func(t token) bool {
		return t.first && t.indent <= l.tokens[end].indent || t.text == "export"
	})
}

var (
	typePrefixes = strings.Fields("| & - keyof typeof readonly unique infer asserts new")
	typeInfixes  = strings.Fields("| & . ? : is extends")
)

// afterType returns the index that follows the type at i, or -1 if it is not plainly one.
func (l *lexer) afterType(i int) int {
	for {
		for slices.Contains(typePrefixes, l.at(i).text) {
			i++
		}
		t := l.at(i)
		if t.text == "class" || t.text == "function" || t.kind == punctuation && t.partner <= i {
			return -1
		}
		for i = l.after(i); l.at(i).text == "[" || l.at(i).text == "<"; {
			if l.at(i).text == "[" {
				i = l.after(i)
			} else {
				i = l.afterTypeArguments(i)
			}
		}
		if next := l.at(i).text; !slices.Contains(typeInfixes, next) && (next != "=>" || t.text != "(") {
			return i
		}
		i++
	}
}

// afterTypeArguments returns the index that follows the `>` for the `<` at i, or -1.
func (l *lexer) afterTypeArguments(i int) int {
	for depth := 0; i < len(l.tokens) && l.tokens[i].text != ";"; i = l.after(i) {
		switch l.tokens[i].text {
		case "<":
			depth++
		case ">":
			depth--
			if depth == 0 {
				return i + 1
			}
		case ")", "]", "}":
			return -1
		}
	}
	return -1
}
