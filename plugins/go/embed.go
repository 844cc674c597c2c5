package golang

import (
	"context"
	"go/scanner"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// gopls looks for embedded files only when it loads a package, so the driver does that for every verdict.

const embedDirective = "//go:embed"

type embedPattern struct {
	text string // as written, less any quotes
	at   sdk.Position
}

var embedArgument = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|`[^`]*`|\\S+")

func parseEmbeds(text string) (patterns []embedPattern) {
	for l := range lexemes(text, scanner.ScanComments) {
		arguments, ok := strings.CutPrefix(l.text, embedDirective)
		if l.kind != token.COMMENT || !ok || strings.IndexAny(arguments, " \t") != 0 {
			continue
		}
		for _, span := range embedArgument.FindAllStringIndex(arguments, -1) {
			pattern := arguments[span[0]:span[1]]
			if unquoted, err := strconv.Unquote(pattern); err == nil {
				pattern = unquoted
			}
			patterns = append(patterns, embedPattern{pattern, reach.Position(text, l.offset+len(embedDirective)+span[0])})
		}
	}
	return patterns
}

// covers reports whether a pattern in some folder names a file, or a folder above it.
func (p embedPattern) covers(dir, file string) bool {
	relative, err := filepath.Rel(dir, file)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	for name := filepath.ToSlash(relative); name != "."; name = path.Dir(name) {
		if match, _ := path.Match(strings.TrimPrefix(p.text, "all:"), name); match {
			return true
		}
	}
	return false
}

// fault returns why a pattern in some folder embeds nothing, or "". A malformed one is for gopls to report.
func (p embedPattern) fault(dir string) string {
	glob, all := strings.CutPrefix(p.text, "all:")
	folder := os.DirFS(dir)
	matches, err := fs.Glob(folder, glob)
	if err != nil || !fs.ValidPath(glob) {
		return ""
	}
	if len(matches) == 0 {
		return "no matching files found"
	}
	for _, match := range matches {
		if !holdsFile(folder, match, all) {
			return "cannot embed directory " + match + ": contains no embeddable files"
		}
	}
	return ""
}

func holdsFile(folder fs.FS, top string, evenHidden bool) (found bool) {
	_ = fs.WalkDir(folder, top, func(name string, entry fs.DirEntry, err error) error {
		hidden := name != top && !evenHidden && strings.ContainsAny(path.Base(name)[:1], "._")
		switch {
		case err != nil || hidden && !entry.IsDir():
		case hidden:
			return fs.SkipDir
		case !entry.IsDir():
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// checkEmbeds adds the patterns that embed nothing to the verdicts in hand.
func (d *diagnosis) checkEmbeds() {
	for _, path := range d.state.layout.embedding {
		file, listed := d.files[path]
		if !listed || file.State == sdk.Unreached {
			continue
		}
		for _, p := range d.header(path).embeds {
			if fault := p.fault(filepath.Dir(path)); fault != "" {
				file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{Start: p.at, Severity: sdk.Error, Source: "embed", Message: "pattern " + p.text + ": " + fault})
			}
		}
		d.files[path] = file
	}
}

var embedFault = regexp.MustCompile(`\bpattern .*: (no matching files found|.*contains no embeddable files|(cannot embed irregular file))`)

// isAboutEmbeddedFiles reports whether a diagnostic of gopls is one that checkEmbeds replaces.
func (d *diagnosis) isAboutEmbeddedFiles(diagnostic sdk.Diagnostic) bool {
	match := embedFault.FindStringSubmatch(diagnostic.Message)
	inCopy := d.Project != d.Origin || !d.onDisk() // where data files are links
	return match != nil && (match[2] == "" || inCopy)
}

// reads reports whether the build of a Go file reads a file of another kind.
func reads(s *sdk.Session, source string, h header, file string) bool {
	embeds := func(p embedPattern) bool { return p.covers(filepath.Dir(source), file) }
	return slices.ContainsFunc(h.embeds, embeds) || h.cgo && isC(file) && cInputs(s, source, h)[file]
}

func (d *diagnosis) readersOf(file string) []string {
	return slices.DeleteFunc(slices.Concat(d.state.layout.embedding, d.state.layout.cgo), func(source string) bool {
		return !reads(d.Session, source, d.header(source), file)
	})
}

// Trace implements [sdk.Tracer], for embedded files and the C of cgo.
func (Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	words := []string{"embed"}
	if slices.ContainsFunc(paths, isC) {
		words = append(words, "C")
	}
	candidates, err := s.Search(ctx, words)
	readers := map[string][]string{}
	for _, source := range slices.Sorted(maps.Keys(candidates)) {
		if ignoredByGo(s.Project, source) {
			continue
		}
		text, _ := reach.Read(s, source)
		h := parseHeader(source, text)
		for _, path := range paths {
			if reads(s, source, h, path) {
				readers[path] = append(readers[path], source)
			}
		}
	}
	return readers, err
}
