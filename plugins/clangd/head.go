package clangd

import (
	"slices"
	"strings"
)

// A head is the outermost tokens of a statement, from which its names are told.
// What is in brackets counts as one item, and template arguments as none.
type head struct {
	*outline
	items     []int  // indexes of tokens
	record    int    // the item that is the body of a class or enumeration, or zero
	assigned  bool   // an initializer has begun
	qualifier string // the A of a declarator A::b
}

var (
	classKeys = setOf("class struct union enum")

	builtinTypes = setOf("void bool _Bool char wchar_t char8_t char16_t char32_t short int long float double signed unsigned " +
		"size_t ptrdiff_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t")

	// These are followed by parentheses that hold no parameters.
	parenthesized = setOf("__attribute__ __attribute __declspec alignas _Alignas asm __asm __asm__ noexcept throw explicit requires")
	typeOperators = setOf("decltype typeof __typeof __typeof__ _Atomic")

	specifiers = setOf("const volatile restrict __restrict static extern inline __inline __inline__ register mutable thread_local " +
		"_Thread_local _Noreturn constexpr consteval constinit typedef typename template using friend virtual override final " +
		"concept export __extension__ try")
)

func isKeyword(word string) bool {
	return classKeys[word] || specifiers[word] || parenthesized[word] || typeOperators[word] || word == "auto"
}

// looksLikeMacro goes by the convention of capitals.
func looksLikeMacro(word string) bool { return word == strings.ToUpper(word) }

// take adds the item at an index, and returns the index after it.
func (h *head) take(i, to int) int {
	switch last := len(h.items) - 1; h.tokens[i].text {
	case "<":
		if h.assigned || h.text(last) == "operator" {
			break
		}
		if end := h.templateArgumentsEnd(i, to); end > 0 {
			return end
		}
	case "=":
		h.assigned = h.assigned || h.text(last) != "operator"
	case "{":
		if h.record == 0 && !h.assigned && h.hasAny(classKeys) {
			h.record = len(h.items)
		}
	}
	h.items = append(h.items, i)
	return max(i, h.closer[i]) + 1
}

// templateArgumentsEnd returns the index after the > that closes a <, or zero.
func (h *head) templateArgumentsEnd(from, to int) int {
	depth := 0
	for i := from; i < to && h.tokens[i].text != ";"; i = max(i, h.closer[i]) + 1 {
		switch h.tokens[i].text {
		case "<":
			depth++
		case ">":
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return 0
}

// text returns that of an item, or "" if there is none.
func (h *head) text(item int) string {
	if item < 0 || item >= len(h.items) {
		return ""
	}
	return h.tokens[h.items[item]].text
}

// isName reports whether an item is a word that a program can declare.
func (h *head) isName(item int) bool {
	word := h.text(item)
	return word != "" && h.tokens[h.items[item]].isWord() && !isKeyword(word) && !builtinTypes[word]
}

func (h *head) has(text string) bool {
	return slices.ContainsFunc(h.items, func(i int) bool { return h.tokens[i].text == text })
}

func (h *head) hasAny(words set) bool {
	return slices.ContainsFunc(h.items, func(i int) bool { return words[h.tokens[i].text] })
}

func (h *head) isMacroCall() bool { return len(h.items) == 2 && h.isName(0) && h.text(1) == "(" }

// endsBefore reports whether a macro call is a statement with no semicolon: a word follows on another line.
func (h *head) endsBefore(next token) bool {
	return next.isWord() && next.line > h.tokens[h.closer[h.items[1]]].line
}

// isForward reports whether the statement is like "struct tank;".
func (h *head) isForward() bool { return classKeys[h.text(len(h.items)-2)] }

func (h *head) opensNamespace() bool {
	last := len(h.items) - 1
	return h.has("namespace") || h.text(last-1) == "extern" && strings.HasPrefix(h.text(last), `"`)
}

// opensBody reports whether a brace that follows is a function's.
func (h *head) opensBody() bool {
	if h.assigned || h.record > 0 {
		return false
	}
	var parameters, initializers bool
	for item := range h.items {
		switch before := h.text(item - 1); h.text(item) {
		case "(":
			attribute := parenthesized[before] || typeOperators[before] || h.hasAny(classKeys) && h.isName(item-1) && looksLikeMacro(before)
			parameters = parameters || !attribute
		case ":":
			initializers = parameters
		}
	}
	if initializers {
		return !h.isName(len(h.items) - 1) // the brace of a member's initializer follows its name
	}
	return parameters || len(h.items) == 0
}

// exposesBody reports whether a function's body matters to its callers. A macro may hide the word that says so.
func (h *head) exposesBody() bool {
	return slices.ContainsFunc(h.items, func(i int) bool {
		word := strings.ToLower(h.tokens[i].text)
		if word == "(" { // a parameter may be auto
			word = spell(h.tokens[i:h.closer[i]])
		}
		return slices.ContainsFunc([]string{"template", "constexpr", "consteval", "auto"}, func(sign string) bool { return strings.Contains(word, sign) })
	})
}

// tags returns the words that may be the name of a record.
func (h *head) tags() (tags []string) {
	inTag := false
	for item := 0; item < h.record && h.text(item) != ":"; item++ {
		if inTag && h.isName(item) && h.text(item+1) != "(" {
			tags = append(tags, h.text(item))
		}
		inTag = inTag || classKeys[h.text(item)]
	}
	// In "class API Tank", every class of the library has the first word.
	if n := len(tags); n > 1 && !looksLikeMacro(tags[n-1]) {
		tags = slices.DeleteFunc(tags, looksLikeMacro)
	}
	return tags
}

// declarators returns the words that the items from some one on may declare, or
// nothing if that can't be told. Typed says that the type has gone before.
func (h *head) declarators(item int, typed bool) (names []string, function bool) {
	if h.has("operator") || h.has("namespace") || h.has("using") && h.has("enum") {
		return nil, false
	}
	for item < len(h.items) {
		end := item
		for end < len(h.items) && !declaratorEnds[h.text(end)] {
			end++
		}
		found, isFunction := h.declarator(item, end, typed)
		if len(found) == 0 {
			return nil, false
		}
		names, function, typed = append(names, found...), function || isFunction, true
		if isFunction && h.text(end) != "," {
			break
		}
		for end < len(h.items) && h.text(end) != "," {
			end++
		}
		item = end + 1
	}
	return names, function
}

var declaratorEnds = setOf(", = : -> { requires")

func (h *head) declarator(from, to int, typed bool) (names []string, function bool) {
	var words []string // those after the type, since any but one may be a macro for an attribute
	begun := typed     // something other than macros and specifiers has gone before
	for item := from; item < to; item++ {
		word, called := h.text(item), h.text(item+1) == "("
		switch {
		case called && (parenthesized[word] || typeOperators[word]):
			typed = typed || typeOperators[word]
			item++
		case builtinTypes[word] && item+1 == to && h.has("typedef"):
			return nil, false // it declares int32_t or the like
		case builtinTypes[word] || word == "auto":
			if !typed {
				words = nil
			}
			typed, begun = true, true
		case word == "(" && !function:
			return h.wordsIn(item), false // as in void (*callback)(int)
		case !h.isName(item) || h.text(item+1) == "::":
		case called && h.holdsPointer(item+1):
			return h.wordsIn(item + 1), false
		case called && looksLikeMacro(word) && (function || !begun && item+2 < to && h.text(item+2) != "("):
			typed = true // an attribute, or a type as in API(int)
			item++
		case called && (looksLikeMacro(word) || h.text(item+2) == "(" || !typed && !h.isQualified(item)):
			return nil, false // a macro's call, or a constructor
		case called:
			h.noteQualifier(item)
			names, function = append(names, word), true
			item++
		case !typed && item+1 < to && h.text(item+1) != "[":
			typed, begun = true, !looksLikeMacro(word)
		default:
			words = append(words, word)
			begun = true
		}
	}
	if function {
		return names, true
	}
	return words, false
}

func (h *head) isQualified(item int) bool {
	return h.text(item-1) == "::" || h.text(item-1) == "~" && h.text(item-2) == "::"
}

func (h *head) noteQualifier(item int) {
	if h.text(item-1) == "~" {
		item--
	}
	if h.text(item-1) == "::" && h.isName(item-2) {
		h.qualifier = h.text(item - 2)
	}
}

// holdsPointer tells the parentheses of "result (*callback)(int)" from a list of parameters.
func (h *head) holdsPointer(item int) bool {
	open := h.items[item]
	inside := h.tokens[open+1 : h.closer[open]]
	isPointer := func(t token) bool { return t.text == "*" || t.text == "&" || t.text == "^" }
	followed := h.text(item+1) == "(" || h.text(item+1) == "["
	if len(inside) == 0 || isPointer(inside[len(inside)-1]) {
		return false
	}
	return isPointer(inside[0]) || followed && slices.ContainsFunc(inside, isPointer)
}

func (h *head) wordsIn(item int) (words []string) {
	open := h.items[item]
	for _, t := range h.tokens[open+1 : h.closer[open]] {
		if t.isWord() && !isKeyword(t.text) && !builtinTypes[t.text] {
			words = append(words, t.text)
		}
	}
	return words
}
