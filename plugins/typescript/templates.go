package typescript

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about Angular's templates, which use the members of a class with no import.

const templateGap = "a changed member is mentioned in a template, which only Angular's compiler checks; run `ng build`"

// uncoveredTemplates returns the files with a template that mentions a member which an edit has changed or removed.
func uncoveredTemplates(s *sdk.Session, edit sdk.Edit) (paths []string) {
	if !isSource(edit.Path) || !strings.Contains(string(edit.Before), "@Component") {
		return nil
	}
	text, _ := reach.Read(s, edit.Path)
	src := parse(edit.Path, text)
	was, is := parse(edit.Path, string(edit.Before)).memberHeads(), src.memberHeads()
	usesChanged := func(template string) bool {
		return slices.ContainsFunc(slices.Collect(reach.Words(template)), func(word string) bool { return was[word] != "" && was[word] != is[word] })
	}
	for i, t := range src.tokens {
		if !src.at(i+1).is(":") || src.at(i+2).kind != literal {
			continue
		}
		template, path := src.tokens[i+2].text, edit.Path
		if t.is("templateUrl") {
			path = fspath.Resolve(filepath.Dir(edit.Path), strings.Trim(template, "\"'`"))
			template, _ = reach.Read(s, path)
		}
		if t.is("template", "templateUrl") && usesChanged(template) {
			paths = append(paths, path)
		}
	}
	return paths
}

// memberHeads returns, by name, the line with which each member of a top-level class begins.
func (l *lexer) memberHeads() map[string]string {
	heads, inClassHead := map[string]string{}, false
	for open := 0; open < len(l.tokens); open = l.after(open) {
		inClassHead = inClassHead || l.tokens[open].is("class")
		if !inClassHead || !l.tokens[open].is("{") {
			continue
		}
		inClassHead = false
		for i := open + 1; i < l.tokens[open].partner; i = l.after(i) {
			t, previous := l.tokens[i], l.tokens[i-1]
			begins := t.first || previous.kind == word || previous.is(";", "{", "}", ")")
			if t.kind == word && begins && l.at(i+1).is("(", ":", "=", "?", "!", "<", ";") {
				start := strings.LastIndexByte(l.source[:t.start], '\n') + 1
				heads[t.text] += l.source[start : t.start+lineLength(l.source[t.start:])]
			}
		}
	}
	return heads
}
