package clangd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file tells of the commonest link error at once: a C definition is gone, and is still used.
// Whatever is in doubt, and all of C++, is left to the project's own link.

// Files of these kinds can define a symbol too.
var otherDefiners = slices.Concat(otherUsers, []string{"*.rs", "*.go", "*.zig", "*.f", "*.f90", "*.ld", "*.lds"})

// exports returns the names that the linker finds in a text.
func (o *outline) exports() set {
	names := set{}
	for _, e := range o.entities {
		if e.defined && !e.private {
			names[e.name] = true
		}
	}
	return names
}

// lostDefinitions remembers those that the edits took away, with the sources that they took
// out of the build. It returns the files that mention these, or those that are back.
func (d *diagnosis) lostDefinitions(ctx context.Context, dropped []string) ([]string, error) {
	var concerned []string
	compare := func(path, before, after string) {
		if !isC(path) || !isSource(path) {
			return
		}
		was, is := outlineOf(before).exports(), outlineOf(after).exports()
		for name := range was {
			if !is[name] {
				d.lost[name] = true
				concerned = append(concerned, name)
			}
		}
		for name := range is {
			if !was[name] && d.lost[name] {
				concerned = append(concerned, name)
			}
		}
	}
	for _, e := range d.edits {
		if !e.Empty() {
			compare(e.Path, e.before, e.after)
		}
	}
	for _, path := range dropped {
		compare(path, textOf(d.s, path), "")
	}
	mentions, err := d.s.Search(ctx, concerned)
	users := slices.DeleteFunc(slices.Sorted(maps.Keys(mentions)), func(path string) bool { return !d.mayBeInBuild(path) })
	return users, err
}

// linkProblems adds to a verdict the uses of those definitions that are still lost in the view.
func (d *diagnosis) linkProblems(ctx context.Context, files []sdk.FileVerdict) error {
	mentions, err := d.s.Search(ctx, slices.Collect(maps.Keys(d.lost)), slices.Concat(graphGlobs, otherDefiners)...)
	outlines, mayBeDefined := map[string]*outline{}, set{}
	for path, names := range mentions {
		if d.has(path) && !d.mayBeInBuild(path) {
			continue
		}
		outlines[path] = outlineOf(textOf(d.s, path))
		for _, name := range names {
			isOtherLanguage := !d.has(path)
			mayBeDefined[name] = mayBeDefined[name] || isOtherLanguage || outlines[path].mayDefine(name, isHeader(path))
		}
	}
	for i, file := range files {
		if file.State == sdk.Unreached || outlines[file.Path] == nil {
			continue
		}
		isDefined := func(name string) bool { return mayBeDefined[name] || d.outside.mentions(d.s, name) }
		undefined := slices.DeleteFunc(slices.Clone(mentions[file.Path]), isDefined)
		inactive, err := d.inactiveUses(ctx, file.Path, outlines[file.Path], undefined)
		if err != nil {
			return err
		}
		for _, name := range undefined {
			use, isUsed := outlines[file.Path].firstUse(name, inactive)
			if !isUsed {
				continue
			}
			files[i].Diagnostics = append(files[i].Diagnostics, sdk.Diagnostic{
				Start: reach.Position(textOf(d.s, file.Path), use.offset), Severity: sdk.Error, Code: "undefined_reference", Source: sdk.OwnFinding,
				Message: fmt.Sprintf("'%s' is no longer defined in the project, so linking will fail", name),
			})
		}
	}
	return err
}

// inactiveUses returns the lines that the flags leave out, if one of some names stands under an #if. Only then is clangd asked.
func (d *diagnosis) inactiveUses(ctx context.Context, path string, o *outline, names []string) (map[int]bool, error) {
	hasUse := func(b block) bool { return b.uses(names, nil) != "" }
	if !slices.ContainsFunc(blocksOf(o.tokens), hasUse) {
		return map[int]bool{}, nil
	}
	return d.inactiveLines(ctx, path)
}

// mayDefine reports whether other files may get a name from this text. A header shares even what it keeps private.
func (o *outline) mayDefine(name string, isHeader bool) bool {
	defines := func(e entity) bool { return e.name == name && e.defined && (isHeader || !e.private) }
	isMacro := func(t token) bool {
		directive, rest := t.directive()
		return directive == "define" && firstWord(rest) == name
	}
	isMadeByMacro := func(d reach.Declaration) bool {
		return slices.Contains(d.Names, reach.All) && d.Text[0] != '#' && reach.Occurrences(withoutBody(d.Text), name) != nil
	}
	return !o.certain || slices.ContainsFunc(o.entities, defines) || slices.ContainsFunc(o.tokens, isMacro) ||
		!isHeader && slices.ContainsFunc(o.declarations, isMadeByMacro)
}

// withoutBody cuts the braces from a function that a macro heads, as in TEST(name) { … }. What stands in them is only used.
func withoutBody(declaration string) string {
	head, _, _ := strings.Cut(declaration, "{")
	isClosed := strings.HasSuffix(strings.TrimSpace(head), ")") && strings.Count(head, "(") == strings.Count(head, ")")
	if isClosed {
		return head
	}
	return declaration
}

// firstUse returns the first place that needs a name from the linker, on a line that the flags leave in.
// If it is not known which those are, inactive is nil, and nothing under an #if counts.
func (o *outline) firstUse(name string, inactive map[int]bool) (use token, found bool) {
	skipped := map[int]bool{} // by offset
	for _, e := range o.entities {
		if e.name == name && e.defined {
			return token{}, false // the file has its own
		}
		for i := e.from; i < e.to && !e.defined; i++ {
			skipped[o.tokens[i].offset] = true
		}
	}
	for _, b := range blocksOf(o.tokens) {
		for _, t := range b.tokens {
			if inactive == nil || inactive[t.line] {
				skipped[t.offset] = true
			}
		}
	}
	for i := 1; i+1 < len(o.tokens); i++ {
		before, t := o.tokens[i-1], o.tokens[i]
		followsType := before.isWord() && !plainKeywords[before.text] || before.text == "*" && o.tokens[i+1].text != "("
		switch {
		case t.text != name || skipped[t.offset] || before.text == "." || before.text == "->":
		case followsType: // a local name, or a field, hides it from here on
			return token{}, false
		default:
			return t, true
		}
	}
	return token{}, false
}
