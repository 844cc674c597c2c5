package rust

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// cargo check does not compile the examples in documentation, though cargo test does.

const (
	exampleUsesName = "an example in its documentation uses a changed name; run `cargo test --doc`"
	exampleIsEdited = "an example in its documentation was edited; run `cargo test --doc`"
)

var (
	docLine = regexp.MustCompile(`(?m)^\s*//[/!](.*)$`)

	// With any other word after its fence, an example is not compiled, or is meant to fail.
	compiledFence = regexp.MustCompile("^`+(?:[\\s,]|rust|no_run|should_panic|edition\\d+)*$")
)

// examplesIn returns the code of each that cargo test compiles.
func examplesIn(source string) (examples []string) {
	fenced, compiled := false, false
	for _, match := range docLine.FindAllStringSubmatch(source, -1) {
		line := strings.TrimSpace(match[1])
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
			compiled = fenced && compiledFence.MatchString(line)
			if compiled {
				examples = append(examples, "")
			}
		} else if compiled {
			statement, _, _ := strings.Cut(line, "//")
			examples[len(examples)-1] += strings.TrimRight(" "+statement, " ")
		}
	}
	return examples
}

// nameExamples marks the files whose examples were edited, or use a name that the edits removed or changed.
func (d *diagnosis) nameExamples(ctx context.Context) error {
	var old []string // of all the edits, since a file may have moved
	for _, edit := range d.req.Edits {
		old = append(old, examplesIn(string(edit.Before))...)
	}
	isNew := func(example string) bool { return !slices.Contains(old, example) }
	for _, edit := range d.req.Edits {
		if !isSource(edit.Path) {
			continue
		}
		source, _ := reach.Read(d.session, edit.Path)
		if slices.ContainsFunc(examplesIn(source), isNew) {
			d.uncover(concern{path: edit.Path}, exampleIsEdited)
		}
	}
	users, err := d.usersOf(ctx, nil) // an example sees no private name
	for path, names := range users {
		source, _ := reach.Read(d.session, path)
		words := slices.Collect(reach.Words(strings.Join(examplesIn(source), " ")))
		if d.files[path] != nil && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(words, name) }) {
			d.uncover(concern{path: path}, exampleUsesName)
		}
	}
	return err
}
