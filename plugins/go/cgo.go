package golang

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// gopls runs cgo only when it loads a package, and the go command's cache does not notice
// a header outside the package's folder. So each such package is shown a file that is not
// on disk: a new one has the package loaded again, and its text is a hash of those headers.
const cgoStampName = "houston-lsp-cgo.go"

// cgoInputs are hashes of the C that a package is made from.
type cgoInputs struct {
	inside  string // its preambles, the C names that it uses and the C files of its folder
	outside string // empty if it includes nothing from another folder
	stamped bool
}

func isC(path string) bool {
	return slices.Contains([]string{".h", ".c", ".hh", ".hpp", ".hxx", ".cc", ".cpp", ".cxx", ".m", ".inc", ".def"}, filepath.Ext(path))
}

var (
	includeLine = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n]+)`)
	includeFlag = regexp.MustCompile(`(?:^|\s)-(?:I|isystem|iquote)[ \t]*(\S+)`)
)

// cInputs returns the C files that a cgo file is built with, and the places where a missing one would be found.
func cInputs(s *sdk.Session, source string, h header) set {
	dir := filepath.Dir(source)
	user := readGoEnv(s)
	flags := []string{user.get("CGO_CFLAGS"), user.get("CGO_CPPFLAGS"), h.preamble}
	var beside []string
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		switch path := filepath.Join(dir, entry.Name()); {
		case isC(path):
			beside = append(beside, path)
		case isGo(path) && path != source: // a package's #cgo lines hold for all its files
			if text, _ := reach.Read(s, path); strings.Contains(text, "#cgo") {
				flags = append(flags, parseHeader(path, text).preamble)
			}
		}
	}
	searched := []string{dir}
	for _, flag := range includeFlag.FindAllStringSubmatch(strings.Join(flags, " "), -1) {
		searched = append(searched, fspath.Resolve(dir, strings.ReplaceAll(flag[1], "${SRCDIR}", dir)))
	}

	inputs := set{}
	var visit func(path string)
	follow := func(from, text string) {
		for _, include := range includeLine.FindAllStringSubmatch(text, -1) {
			for _, folder := range append([]string{from}, searched...) {
				visit(fspath.Resolve(folder, include[1]))
			}
		}
	}
	visit = func(path string) {
		if !inputs[path] {
			inputs[path] = true
			text, _ := reach.Read(s, path)
			follow(filepath.Dir(path), text)
		}
	}
	follow(dir, h.preamble)
	for _, path := range beside {
		visit(path)
	}
	return inputs
}

// refreshCgo has gopls run cgo again for the packages whose C has changed.
func (st *state) refreshCgo(ctx context.Context, s *sdk.Session) error {
	first, byFolder := st.cgo == nil, map[string][]string{}
	for _, path := range st.layout.cgo {
		if st.inMain(path) && !isTest(path) && !ignoredByGo(s.Project, path) {
			byFolder[filepath.Dir(path)] = append(byFolder[filepath.Dir(path)], path)
		}
	}
	if first {
		st.cgo = map[string]cgoInputs{}
	}
	for dir, was := range st.cgo {
		if byFolder[dir] == nil && was.stamped {
			if err := show(ctx, s, filepath.Join(dir, cgoStampName), "go", "", "didClose"); err != nil {
				return err
			}
			delete(st.cgo, dir)
		}
	}
	for dir, sources := range byFolder {
		was, known := st.cgo[dir]
		if known && !slices.ContainsFunc(s.Changes, func(c sdk.Change) bool { return !isGo(c.Path) || filepath.Dir(c.Path) == dir }) {
			continue
		}
		now, err := st.hashCgo(ctx, s, sources)
		if err != nil {
			return err
		}
		now.stamped = was.stamped
		if now != was && (!first || now.outside != "") {
			methods := []string{"didOpen"}
			if was.stamped {
				methods = []string{"didClose", "didOpen"}
			}
			stamp := fmt.Sprintf("package %s\n\n// %s\n", st.header(s, sources[0]).pkg, now.outside)
			if err := show(ctx, s, filepath.Join(dir, cgoStampName), "go", stamp, methods...); err != nil {
				return err
			}
			now.stamped, st.loads = true, false
		}
		st.cgo[dir] = now
	}
	return nil
}

// hashCgo also has the host track the C files of a package.
func (st *state) hashCgo(ctx context.Context, s *sdk.Session, sources []string) (cgoInputs, error) {
	var inside, outside, existing []string
	inputs := set{}
	for _, path := range sources {
		h := st.header(s, path)
		inside = append(append(inside, h.pkg, h.preamble), h.cNames...)
		maps.Copy(inputs, cInputs(s, path, h))
	}
	for _, path := range slices.Sorted(maps.Keys(inputs)) {
		text, ok := reach.Read(s, path)
		if !ok {
			continue
		}
		existing = append(existing, path)
		if filepath.Dir(path) == filepath.Dir(sources[0]) {
			inside = append(inside, text)
		} else {
			outside = append(outside, text)
		}
	}
	_, err := s.Track(ctx, existing...)
	return cgoInputs{inside: hash(inside), outside: hash(outside)}, err
}

func hash(texts []string) string {
	if len(texts) == 0 {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(texts, "\x00"))))
}

// placeCgoFailures rewords the packages for which cgo failed. gopls puts cgo's whole
// output on each package clause, and calls every name of C undefined.
func (w *sweep) placeCgoFailures() {
	isOutput := func(d sdk.Diagnostic) bool { return d.Source == "go list" && strings.HasPrefix(d.Message, "# ") }
	isEcho := func(d sdk.Diagnostic) bool {
		return isOutput(d) || strings.HasPrefix(d.Message, "undefined: C.") || strings.Contains(d.Message, "failure to perform cgo processing")
	}
	for _, source := range w.state.layout.cgo {
		i := slices.IndexFunc(w.published[source], isOutput)
		if i < 0 {
			continue
		}
		output, files := w.published[source][i], w.state.layout.folders[filepath.Dir(source)]
		_, output.Message, _ = strings.Cut(output.Message, "\n")
		found, placed := parseFindings(output.Message), false
		for _, path := range files {
			w.published[path] = slices.DeleteFunc(w.published[path], isEcho)
			text, _ := reach.Read(w.Session, path)
			for _, printed := range slices.Sorted(maps.Keys(found)) {
				for _, f := range found[printed] {
					if filepath.Base(printed) == filepath.Base(path) {
						placed = true
						w.published[path] = append(w.published[path], sdk.Diagnostic{
							Start: position(text, f.line, f.column), Severity: sdk.Error, Source: output.Source, Message: f.message,
						})
					}
				}
			}
		}
		if !placed { // it is about a C file
			w.published[source] = append(w.published[source], output)
		}
	}
}
