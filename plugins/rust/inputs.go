package rust

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about what a build reads besides the project's own sources.

var includeMacros = []string{"include", "include_str", "include_bytes"}

var pathAttribute = regexp.MustCompile(`#\[[^\]]*\bpath\s*=\s*"([^"]+)"`)

// Trace implements [sdk.Tracer]. It goes by the string literals of include macros, path attributes and build scripts.
func (Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	includers, err := s.Search(ctx, append([]string{"path"}, includeMacros...))
	if err != nil {
		return nil, err
	}
	known, readers := manifests{}, map[string][]string{}
	for _, source := range slices.Sorted(maps.Keys(includers)) {
		text, _ := reach.Read(s, source)
		literals := includedBy(text)
		for _, path := range paths {
			if namesFile(literals, path, filepath.Dir(source), known.packageOf(s, source)) {
				readers[path] = append(readers[path], source)
			}
		}
	}
	files, err := s.Files(ctx, manifestName)
	for _, file := range files {
		dir := filepath.Dir(file)
		script := known.buildScript(s, dir)
		text, _ := reach.Read(s, script)
		tokens, _ := scan(text)
		literals := literalsIn(tokens)
		for _, path := range paths {
			// A script may join a bare name to any folder of its package.
			if namesFile(literals, path, dir) || fspath.Within(dir, path) && slices.Contains(literals, filepath.Base(path)) {
				readers[path] = append(readers[path], script)
			}
		}
	}
	return readers, err
}

// includedBy returns the literals from which a source's include macros and modules make their paths.
func includedBy(source string) (literals []string) {
	for _, attribute := range pathAttribute.FindAllStringSubmatch(source, -1) {
		literals = append(literals, attribute[1])
	}
	if !slices.ContainsFunc(includeMacros, func(name string) bool { return strings.Contains(source, name+"!") }) {
		return literals
	}
	tokens, _ := scan(source)
	for i, t := range tokens {
		if tokens.at(i+1) == "!" && slices.Contains(includeMacros, t.text) {
			literals = append(literals, literalsIn(tokens.inside(i+2))...)
		}
	}
	return literals
}

func literalsIn(tokens stream) (literals []string) {
	for _, t := range tokens {
		literal := unquote(t.text)
		if _, path, ok := strings.Cut(literal, rerunIfChanged); ok {
			literal = path
		}
		// What comes before a placeholder of format! is a folder, if anything.
		if start, _, ok := strings.Cut(literal, "{"); ok {
			literal = start[:strings.LastIndexByte(start, '/')+1]
		}
		literals = appendNew(literals, literal)
	}
	return literals
}

// namesFile reports whether a literal, taken from one of some folders, is a file or a folder that holds it.
func namesFile(literals []string, path string, dirs ...string) bool {
	for _, literal := range literals {
		for _, dir := range dirs {
			if named := filepath.Join(dir, literal); dir != "" && fspath.Within(named, path) && !fspath.Within(named, dir) {
				return true
			}
		}
	}
	return false
}

const rerunIfChanged = ":rerun-if-changed="

// inputs returns what a build read that the host does not watch of its own accord.
func (b *build) inputs() (paths []string) {
	for _, c := range b.crates {
		if c.local {
			for _, file := range b.sources(c) {
				paths = append(paths, b.original(file))
			}
		}
	}
	for dir, p := range b.packages {
		paths = append(paths, filepath.Join(dir, manifestName))
		if p.outDir == "" {
			continue
		}
		// Cargo keeps what a build script printed beside its OUT_DIR.
		printed, err := b.session.ReadFile(filepath.Join(filepath.Dir(p.outDir), "output"))
		if err != nil {
			printed, _ = b.session.ReadFile(filepath.Join(filepath.Dir(p.outDir), "run", "stdout")) // in its newer layout
		}
		for line := range strings.Lines(string(printed)) {
			_, named, ok := strings.Cut(strings.TrimSpace(line), rerunIfChanged)
			// A folder that holds the package holds its build output too.
			if path := b.original(fspath.Resolve(dir, named)); ok && !fspath.Within(path, dir) {
				paths = append(paths, path)
			}
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool {
		return fspath.Within(b.session.Cache, path) || fspath.Within(b.session.Project, path) && (isSource(path) || filepath.Base(path) == manifestName)
	})
}

// outsidePackages returns the folders of the path dependencies that lie outside the project.
func (l *layout) outsidePackages(s *sdk.Session, workspace string) (outside []string) {
	dirs := appendNew(slices.Clone(l.packages), workspace)
	for i := 0; i < len(dirs); i++ {
		dir := dirs[i]
		if l.at(s, dir) == nil {
			continue
		}
		if !fspath.Within(s.Project, dir) && dir != workspace {
			outside = append(outside, dir)
		}
		for _, d := range l.at(s, dir).dependencies() {
			dirs = appendNew(dirs, fspath.Resolve(dir, d.path))
		}
	}
	return outside
}

// outsideInputs returns their manifests and sources.
func (l *layout) outsideInputs(s *sdk.Session) (paths []string) {
	for _, dir := range l.outsidePackages(s, "") {
		paths = append(paths, filepath.Join(dir, manifestName), filepath.Join(dir, "src"))
	}
	return paths
}

// grantPackages lets cargo read a workspace above the project, path dependencies, and the workspaces that those belong to.
func grantPackages(ctx context.Context, s *sdk.Session, l *layout, workspace string) error {
	dirs := appendNew(nil, workspace)
	for _, dir := range l.outsidePackages(s, workspace) {
		dirs = appendNew(dirs, l.workspaceOf(s, filepath.Join(dir, manifestName)), dir)
	}
	return s.Grant(ctx, dirs...)
}

// track tells the host of the inputs that are new to it.
func (st *state) track(ctx context.Context, s *sdk.Session, paths []string) error {
	paths = slices.DeleteFunc(paths, func(path string) bool { return st.tracked[path] })
	if _, err := s.Track(ctx, paths...); err != nil {
		return err
	}
	for _, path := range paths {
		st.tracked[path] = true
	}
	return nil
}
