package typescript

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A selection is the files, include and exclude of a configuration, as absolute paths.
type selection struct {
	files, include, exclude []string
	byDefault               bool // it names nothing, and so takes its whole folder

	folders            []string // outside which it selects nothing
	included, excluded *regexp.Regexp
}

// complete fills in the defaults.
func (s *selection) complete(dir string, outputs []string) {
	s.byDefault = s.files == nil && s.include == nil
	if s.byDefault {
		s.include = []string{dir}
	}
	if s.exclude == nil {
		s.exclude = outputs
	}
	var included, excluded []string
	for _, pattern := range s.include {
		folder := pattern
		for strings.ContainsAny(folder, "*?") {
			folder = filepath.Dir(folder)
		}
		s.folders = append(s.folders, folder)
		if pattern == dir || !strings.ContainsAny(filepath.Base(pattern), ".*?") {
			pattern = filepath.Join(pattern, "**", "*")
		}
		included = append(included, globPattern(pattern, `[^./]`)+"$")
	}
	for _, pattern := range s.exclude {
		excluded = append(excluded, globPattern(pattern, `[^/]`)+"(/|$)")
	}
	s.included, s.excluded = anyOf(included), anyOf(excluded)
}

// globPattern translates a glob. A wildcard at the start of a name begins with a character of the given class.
func globPattern(glob, initial string) string {
	var pattern strings.Builder
	wildcards := strings.NewReplacer(`\*`, `[^/]*`, `\?`, `[^/]`)
	for i, part := range strings.Split(filepath.ToSlash(glob), "/") {
		if part == "**" {
			pattern.WriteString("(/" + initial + "[^/]*)*")
			continue
		}
		if i > 0 {
			pattern.WriteByte('/')
		}
		if rest, wild := strings.CutPrefix(part, "*"); wild {
			pattern.WriteString("(" + initial + "[^/]*)?")
			part = rest
		}
		pattern.WriteString(wildcards.Replace(regexp.QuoteMeta(part)))
	}
	return "^" + pattern.String()
}

func anyOf(patterns []string) *regexp.Regexp {
	if len(patterns) == 0 {
		return nil
	}
	re, _ := regexp.Compile(strings.Join(patterns, "|"))
	return re
}

// mayHold reports whether a path lies where the selection looks.
func (s *selection) mayHold(path string) bool {
	return slices.ContainsFunc(s.folders, func(dir string) bool { return fspath.Within(dir, path) })
}

func (s *selection) selects(path string) bool {
	if slices.Contains(s.files, path) {
		return true
	}
	if s.included == nil || !s.mayHold(path) {
		return false
	}
	path = filepath.ToSlash(path)
	return s.included.MatchString(path) && (s.excluded == nil || !s.excluded.MatchString(path))
}
