package clangd

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file names the code that the edits concern, and that an #if keeps clangd from reading.

// tested returns the words of a block's conditions.
func (b block) tested() []string {
	return slices.DeleteFunc(slices.Collect(reach.Words(strings.Join(b.conditions, " "))), func(word string) bool {
		return isConditional(word) || word == "defined"
	})
}

// canBreak reports whether some build may compile a block, and find an error in it.
func (b block) canBreak() bool {
	if slices.Contains(b.conditions, "#if 0") {
		return false
	}
	return slices.ContainsFunc(b.tokens, func(t token) bool {
		directive, _ := t.directive()
		return directive != "error" && !slices.Contains([]string{"extern", `"C"`, "{", "}"}, t.text)
	})
}

// editedBlocks returns those of a file's new text that no old text had.
func (d *diagnosis) editedBlocks(e edit) []block {
	if d.oldBlocks == nil {
		d.oldBlocks = set{}
		for _, e := range d.edits {
			for _, b := range blocksOf(tokensOf(e.before)) {
				d.oldBlocks[b.key()] = true
			}
		}
	}
	return slices.DeleteFunc(blocksOf(tokensOf(e.after)), func(b block) bool { return d.oldBlocks[b.key()] || !b.canBreak() })
}

// noteLostNames remembers, until their verdicts, which changed names stand in some files.
func (d *diagnosis) noteLostNames(ctx context.Context, dependents []string) error {
	var changes []reach.Change
	for _, e := range d.edits {
		if len(e.Lost) > 0 {
			maps.Copy(d.fields, outlineOf(e.before).fields())
		}
		if e.included {
			changes = append(changes, e.Change)
		} else if len(e.Lost) > 0 {
			d.sought[e.Path] = append(d.sought[e.Path], e.Lost...)
		}
	}
	d.names = reach.Lost(changes)
	found, err := d.s.Search(ctx, d.names)
	for _, path := range slices.Concat(d.req.Files, dependents) {
		for _, name := range found[path] {
			if !slices.Contains(d.sought[path], name) {
				d.sought[path] = append(d.sought[path], name)
			}
		}
	}
	return err
}

// leftOut says what the edits concern in a file that its flags leave out, or returns "".
func (d *diagnosis) leftOut(ctx context.Context, path string) (string, error) {
	type suspect struct {
		block
		what string
	}
	var suspects []suspect
	if i := slices.IndexFunc(d.edits, func(e edit) bool { return e.Path == path }); i >= 0 {
		for _, b := range d.editedBlocks(d.edits[i]) {
			if !d.isReadElsewhere(path, b) {
				suspects = append(suspects, suspect{b, "edited code"})
			}
		}
	}
	if names := d.sought[path]; len(names) > 0 {
		var fields set
		if isC(path) { // in C++, a method spells a field bare
			fields = d.fields
		}
		for _, b := range blocksOf(tokensOf(textOf(d.s, path))) {
			if name := b.uses(names, fields); name != "" && b.canBreak() {
				suspects = append(suspects, suspect{b, "a use of " + name})
			}
		}
	}
	if len(suspects) == 0 {
		return "", nil
	}
	inactive, err := d.inactiveLines(ctx, path)
	for _, s := range suspects {
		if line := s.tokens[0].line; inactive[line] {
			return fmt.Sprintf("%s stands under `%s` (from line %d), which the flags leave out; build that configuration, or set languages.clangd.flags",
				s.what, strings.Join(s.conditions, " "), line+1), nil
		}
	}
	return "", err
}

// uses returns one of some names that a block has in its code or its macros, or "". Some are known to be only fields.
func (b block) uses(names []string, fields set) string {
	for i, t := range b.tokens {
		directive, rest := t.directive()
		selected := i > 0 && (b.tokens[i-1].text == "." || b.tokens[i-1].text == "->")
		if t.isWord() && slices.Contains(names, t.text) && (selected || !fields[t.text]) {
			return t.text
		}
		if directive != "define" {
			continue
		}
		for word := range reach.Words(rest[len(firstWord(rest)):]) {
			if slices.Contains(names, word) {
				return word
			}
		}
	}
	return ""
}

// fields says of each declared name whether it is only that of a member.
func (o *outline) fields() set {
	fields := set{}
	for _, d := range o.declarations {
		for _, name := range d.Members {
			if _, seen := fields[name]; !seen {
				fields[name] = true
			}
			fields[name] = fields[name] && !slices.Contains(d.Names, name)
		}
		if len(d.Members) == 0 && len(d.Names) > 0 {
			fields[d.Names[0]] = false
		}
	}
	return fields
}

// isReadElsewhere reports whether a unit switches on a header's block, as one does for a
// library's implementation, or by being C++. Such a unit is among the dependents.
func (d *diagnosis) isReadElsewhere(header string, b block) bool {
	macro, simple := strings.CutPrefix(strings.Join(b.conditions, " "), "#ifdef ")
	if !simple || firstWord(macro) != macro {
		return false
	}
	switchesOn := func(unit string) bool {
		return d.macros.Get(d.s, unit).defines(macro) || macro == "__cplusplus" && !isC(unit) && d.unitAbove(header, isC) != ""
	}
	return d.unitAbove(header, switchesOn) != ""
}

// inactiveLines asks clangd, which marks such lines as comments among a file's semantic tokens.
func (d *diagnosis) inactiveLines(ctx context.Context, path string) (map[int]bool, error) {
	var capabilities struct {
		SemanticTokensProvider struct{ Legend struct{ TokenTypes []string } }
	}
	if err := json.Unmarshal(d.s.Capabilities, &capabilities); err != nil {
		return nil, err
	}
	comment := slices.Index(capabilities.SemanticTokensProvider.Legend.TokenTypes, "comment")
	if r, err := d.parse(ctx, d.s, path, true); err != nil || r.failure != "" {
		return nil, err
	}
	if d.req.Purpose == sdk.ForDependents {
		defer func() { _ = d.s.Close(context.WithoutCancel(ctx), path) }()
	}
	var tokens struct{ Data []int }
	if err := d.s.Call(ctx, "textDocument/semanticTokens/full", document(path), &tokens); err != nil {
		return nil, err
	}
	// Each token is five numbers. The first is the lines since the last one, and the fourth its type.
	inactive, line := map[int]bool{}, 0
	for numbers := range slices.Chunk(tokens.Data, 5) {
		line += numbers[0]
		if len(numbers) == 5 && numbers[3] == comment {
			inactive[line] = true
		}
	}
	return inactive, nil
}

// setAsideForeign drops the readings of dependents that the build leaves out and that can't be
// parsed here, such as those for another system. It returns the other files, and verdicts on these.
func (d *diagnosis) setAsideForeign() (files []string, foreign []sdk.FileVerdict) {
	isForeign := func(path string, r reading) bool {
		if missing := r.missingHeader(); missing != "" {
			return !d.wasOurs(missing) && !d.isInBuild(path)
		}
		return r.verdict(path).State == sdk.Masked && !d.mayBeInBuild(path)
	}
	if d.req.Purpose != sdk.ForDependents {
		return d.req.Files, nil
	}
	maps.DeleteFunc(d.compiled, isForeign)
	for _, path := range d.req.Files {
		if !isForeign(path, d.readings[path]) {
			files = append(files, path)
			continue
		}
		delete(d.readings, path)
		if len(d.sought[path]) > 0 {
			foreign = append(foreign, sdk.FileVerdict{Path: path, Uncovered: "it mentions a changed name, but the build leaves it out and it does not compile here"})
		}
	}
	return files, foreign
}

// markLeftOut notes in the verdicts on the edited files and their dependents what an #if keeps from being checked.
func (d *diagnosis) markLeftOut(ctx context.Context, files []sdk.FileVerdict) (err error) {
	if !d.req.Purpose.FollowsEdits() {
		return nil
	}
	for i, file := range files {
		files[i].Uncovered, err = d.leftOut(ctx, file.Path)
		if err != nil {
			return err
		}
	}
	for _, path := range d.req.Files {
		delete(d.sought, path)
	}
	return nil
}

// isInBuild reports whether the build compiles or includes a file, or may.
func (d *diagnosis) isInBuild(path string) bool {
	if d.isUnit(path) {
		return !d.db.isLeftOut(path)
	}
	unit := d.unitOf(path)
	return unit == "" || !d.db.isLeftOut(unit)
}

// mayBeInBuild also takes a source that the commands can't list yet: one that is newer than
// the database, or whose build now fails to configure.
func (d *diagnosis) mayBeInBuild(path string) bool {
	if b := d.db.buildOf(path); b != nil && b.failure != nil {
		return true
	}
	isOlder := func(database string) bool { return modified(database) < modified(path) }
	return d.isInBuild(path) || slices.ContainsFunc(d.db.used, isOlder)
}
