package typescript

import (
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

func (src source) isCommonJS() bool {
	if !src.javaScript {
		return false
	}
	for i, t := range src.tokens {
		if t.is("require") && src.at(i+1).is("(") || src.isExports(i) && src.at(i+1).is(".", "=", "[", ",") {
			return true
		}
	}
	return false
}

// isExports reports whether the token at i is `exports`, alone or after `module.`.
func (l *lexer) isExports(i int) bool {
	return l.tokens[i].is("exports") && (!l.isMember(i) || l.at(i-2).is("module"))
}

// addCommonJS takes in what a statement exports, and reports whether that is all that it does.
func (o *outline) addCommonJS(s statement, text string) (done bool) {
	for i := s.from; i < s.to; i++ {
		if !o.isExports(i) {
			continue
		}
		begins := i == s.from || i == s.from+2 && o.isMember(i)
		switch {
		case o.at(i+1).is(".") && (o.isAssigned(i+2) || begins):
			o.addExport(text, o.at(i+2).text)
			done = done || begins
		case o.at(i + 1).is("."): // it only reads one
		case begins && o.isAssigned(i) && o.at(i+2).is("{") && o.endsStatement(o.after(i+2), s):
			o.addExportedObject(i + 2)
			return true
		default:
			o.add(text, true, reach.All)
		}
	}
	return done
}

func (o *outline) endsStatement(i int, s statement) bool {
	return i == s.to || i == s.to-1 && o.at(i).is(";")
}

// addExport declares a member of module.exports, which is also what a default import takes.
func (o *outline) addExport(text, name string) { o.add(text, true, name, membersOf("default")) }

func (o *outline) addExportedObject(open int) {
	for _, item := range o.items(open) {
		key := item.from
		for o.at(key).is("async", "get", "set", "*") && (o.at(key+1).kind == word || o.at(key+1).is("*")) {
			key++
		}
		if o.at(key).kind == word {
			o.addExport(o.text(item), o.at(key).text)
		} else {
			o.add(o.text(item), true, reach.All)
		}
	}
}

// possibleExports returns the words that may name members of whatever the source exports.
func (src source) possibleExports() (words []string) {
	for i, t := range src.tokens {
		declaresMember := src.at(i+1).is(":", ",", "}") || src.at(i+1).is("(") && src.at(src.after(i+1)).is("{")
		exportedWhole := src.at(i-1).is("=") && src.at(i-2).is("exports")
		if src.isAssigned(i) && src.isMember(i) || declaresMember && !src.isMember(i) || exportedWhole {
			words = append(words, t.text)
		}
	}
	return words
}

// hidesExport reports whether a source may export a name in a way that the compiler can't follow.
func (src source) hidesExport(name string) bool {
	if src.isESModule() {
		return false
	}
	holders := []string{"exports"}
	for i := range src.tokens {
		if !src.isExports(i) || !src.isAssigned(i) {
			continue
		}
		value := src.at(i + 2)
		if value.kind == word && !value.is("function", "class", "async", "require", "module", "exports") {
			if value.is("new") || src.at(i+3).is("(", ".") {
				return true
			}
			holders = append(holders, value.text)
		}
	}
	for i, t := range src.tokens {
		if t.is(name) && src.isMember(i) && src.isAssigned(i) {
			return true
		}
		if !slices.Contains(holders, t.text) {
			continue
		}
		start := i
		if src.isExports(i) && src.isMember(i) {
			start -= 2
		}
		passed := src.at(start-1).is("(") && src.at(i+1).is(",", ")") || src.at(start-1).is(",") && src.at(i+1).is(")")
		marksModule := strings.Contains(src.at(i+2).text, "__esModule")
		if passed && !marksModule || src.at(i+1).is("[") || src.at(start-1).is("typeof") {
			return true
		}
	}
	return false
}
