package rust

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/reach"
)

// cargo check does not compile the examples in documentation, though cargo test does.

const exampleGap = "an example in its documentation uses a changed name; run `cargo test --doc`"

var (
	docLine = regexp.MustCompile(`(?m)^\s*//[/!](.*)$`)

	// With any other word after its fence, an example is not compiled, or is meant to fail.
	compiledFence = regexp.MustCompile("^`+(?:[\\s,]|rust|no_run|should_panic|edition\\d+)*$")
)

// examplesIn returns the code of those that cargo test compiles.
func examplesIn(source string) string {
	var code strings.Builder
	fenced, compiled := false, false
	for _, match := range docLine.FindAllStringSubmatch(source, -1) {
		line := strings.TrimSpace(match[1])
		if strings.HasPrefix(line, "```") {
			fenced = !fenced
			compiled = fenced && compiledFence.MatchString(line)
		} else if compiled {
			statement, _, _ := strings.Cut(line, "//")
			code.WriteString(statement + "\n")
		}
	}
	return code.String()
}

// nameExamples marks the files whose examples use a name that the edits removed or changed.
func (d *diagnosis) nameExamples(ctx context.Context) error {
	users, err := d.usersOf(ctx, nil) // an example sees no private name
	for path, names := range users {
		source, _ := reach.Read(d.session, path)
		words := slices.Collect(reach.Words(examplesIn(source)))
		if d.files[path] != nil && slices.ContainsFunc(names, func(name string) bool { return slices.Contains(words, name) }) {
			d.uncover(concern{path: path}, exampleGap)
		}
	}
	return err
}
