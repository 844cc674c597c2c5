package rust

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// findings are the verdicts on files, by path.
type findings map[string]*sdk.FileVerdict

// limit records that no more than a state is known of a file.
func (f findings) limit(path string, state sdk.State, reason string) *sdk.FileVerdict {
	file := cmp.Or(f[path], &sdk.FileVerdict{Path: path, State: sdk.Final})
	if state < file.State {
		file.State, file.Reason = state, reason
	}
	f[path] = file
	return file
}

func (f findings) add(path string, state sdk.State, d sdk.Diagnostic) {
	file := f.limit(path, state, "")
	file.Diagnostics = append(file.Diagnostics, d)
}

func (b *build) ours(file string) bool {
	path := b.original(file)
	return fspath.Within(b.session.Project, path) && !fspath.Within(b.session.Cache, path) && !strings.HasPrefix(file, "<")
}

// findings returns a verdict on each file that the build read or complained of.
func (b *build) findings(l *layout) (findings, error) {
	f, obstacle := findings{}, b.obstacle()
	for _, root := range slices.Sorted(maps.Keys(b.crates)) {
		c := b.crates[root]
		state, reason := c.state(), fmt.Sprintf("rustc may have stopped at an earlier error in the crate %s", c.Name)
		if !c.failed() && c.Test && !c.tested && obstacle != "" {
			state, reason = sdk.Masked, "its tests were not compiled: "+obstacle
		}
		if c.local {
			for _, file := range b.sources(c) {
				if filepath.IsAbs(file) && b.session.Overridden(file) {
					return nil, fmt.Errorf("cargo reads %s by an absolute path, so it can't be shown another text", file)
				}
				if isSource(file) && b.ours(file) {
					f.limit(b.original(file), state, reason)
				}
			}
		}
		b.addMessages(f, c, state)
	}
	if !b.succeeded {
		b.addComplaints(f, l)
	}
	return f, nil
}

func (b *build) addMessages(f findings, c *crate, state sdk.State) {
	for _, m := range c.messages {
		d, at := m.diagnostic(b.ours)
		d.Message = strings.ReplaceAll(d.Message, b.tree, b.session.Project)
		switch {
		case at != nil && m.uncoded():
			f.add(b.original(at.File), sdk.Masked, d)
		case at != nil && (m.isError() || m.Level == "warning"):
			f.add(b.original(at.File), state, d)
		case m.isError() && b.ours(c.SrcPath): // it has no place, or lies in generated code
			f.add(b.original(c.SrcPath), state, d)
		}
	}
}

var (
	failedScript   = regexp.MustCompile("^failed to run custom build command for `\\S+ \\S+ \\((.+?)\\)`")
	failedManifest = regexp.MustCompile("failed to parse manifest at `(.+?)`")
)

// addComplaints adds cargo's own errors, where they are about a build script or a manifest of the project.
func (b *build) addComplaints(f findings, l *layout) {
	for _, c := range complaintsIn(b.stderr) {
		path, state := b.original(c.file), sdk.WarningsMasked
		if m := failedScript.FindStringSubmatch(c.text); m != nil {
			path = l.buildScript(b.session, b.original(m[1]))
			if b.original(c.file) != path {
				c.line = 0
			}
		} else if m := failedManifest.FindStringSubmatch(c.text); m != nil && c.file == "" {
			path = b.original(m[1])
		} else if filepath.Base(path) != manifestName {
			continue
		}
		if b.ours(path) {
			f.add(path, state, sdk.Diagnostic{
				Start: sdk.Position{Line: max(0, c.line-1)}, Severity: sdk.Error, Source: "cargo",
				Message: strings.ReplaceAll(c.text, b.tree, b.session.Project),
			})
		}
	}
}

// obstacle says why cargo may have left out a crate or a file, or returns "" if it left out none.
func (b *build) obstacle() string {
	if b.succeeded {
		return ""
	}
	for _, c := range complaintsIn(b.stderr) {
		if !strings.HasPrefix(c.text, "could not compile") {
			return "cargo failed: " + strings.ReplaceAll(c.text, b.tree, b.session.Project)
		}
	}
	explained := 0
	for _, root := range slices.Sorted(maps.Keys(b.crates)) {
		c := b.crates[root]
		if !c.failed() {
			continue
		}
		explained++
		if !c.built && !c.is("bin", "test", "bench", "example") || c.state() == sdk.Masked {
			if first := c.messages[slices.IndexFunc(c.messages, message.isError)]; !b.ours(root) {
				return fmt.Sprintf("the dependency %s does not compile: %s", c.Name, first.Message)
			}
			return fmt.Sprintf("the crate at %s has errors, which must be fixed first", b.original(root))
		}
	}
	if explained == 0 {
		return "cargo failed: " + b.failure
	}
	return ""
}

// refusal says why a set of features can't be built here at all, or returns "".
func (b *build) refusal() string {
	for _, root := range slices.Sorted(maps.Keys(b.crates)) {
		for _, m := range b.crates[root].messages {
			switch {
			case m.Code.Code == "E0554":
				return "that takes a nightly compiler"
			case m.uncoded() && slices.ContainsFunc(m.Spans, span.isCompileError):
				return "the crate refuses that: " + m.Message
			case m.isError() && !b.ours(root):
				return b.obstacle()
			}
		}
	}
	if obstacle := b.obstacle(); strings.HasPrefix(obstacle, "cargo failed") {
		return obstacle
	}
	return ""
}
