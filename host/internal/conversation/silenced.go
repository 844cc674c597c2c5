package conversation

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/report"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file tells the errors that an edit has hidden from those that it has fixed.

// A silence is one such error, and the text in some file that hides it.
type silence struct {
	report.Silenced
	File string
	By   string `json:",omitempty"` // "" if a setting was removed
}

// A statement may begin so many lines above the cast that hides its error.
const statementLines = 3

// toldErrors returns the errors that the conversation knows of, by path.
func (b book) toldErrors() map[string][]match.Known {
	errors := map[string][]match.Known{}
	for _, path := range b.pathsWith(told) {
		for _, known := range b.shelf(check.Servers, told).in(path) {
			errors[path] = append(errors[path], known.Filter(func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error }))
		}
	}
	return errors
}

// noteSilenced finds which of the errors that stood before some edits went away by being hidden.
func (s *Session) noteSilenced(b book, before map[string][]match.Known, edits []check.Edit) (found []report.Silenced) {
	for _, path := range slices.Sorted(maps.Keys(before)) {
		standing := match.Files{}
		for _, known := range b.shelf(check.Servers, told).in(path) {
			standing = standing.With(match.Files{path: known})
		}
		for _, known := range before[path] {
			for _, d := range match.Subtract(match.Files{path: known}, standing)[path].Diagnostics {
				if hidden, ok := s.silenceOf(path, known.Text, d.Start.Line, edits); ok {
					found, b.Silenced = append(found, hidden.Silenced), append(b.Silenced, hidden)
				}
			}
		}
	}
	return found
}

// silenceOf returns what hides an error that stood on a line of a file's earlier text.
func (s *Session) silenceOf(path, earlier string, line int, edits []check.Edit) (silence, bool) {
	language := s.Config().Catalog().Source(path, false)
	now, err := s.Read(path)
	if language == nil || err != nil {
		return silence{}, false
	}
	found := func(line int, how, file, by string) (silence, bool) {
		return silence{report.Silenced{Path: path, Line: line + 1, How: how}, file, by}, true
	}
	was, is := strings.Split(earlier, "\n"), strings.Split(now, "\n")
	for _, hunk := range lcs.DiffLines(was, is) {
		if line < hunk.Start-statementLines || line > hunk.End {
			continue
		}
		if by := added(language.Silencers.Near, strings.Join(was[hunk.Start:hunk.End], "\n"), strings.Join(is[hunk.ReplStart:hunk.ReplEnd], "\n")); by != "" {
			return found(hunk.ReplStart, by, path, by)
		}
	}
	if by := added(language.Silencers.Wide, earlier, now); by != "" {
		return found(line, by, path, by)
	}
	for _, edit := range edits {
		rel, old := s.Rel(edit.Path), ""
		if edit.Unknown || language.IsSource(rel) || !language.Uses(rel) && !language.AffectsDiscovery(rel) {
			continue
		}
		if edit.Before != nil {
			old = *edit.Before
		}
		config, _ := s.Read(edit.Path)
		if by := added(language.Silencers.Wide, old, config); by != "" {
			return found(line, by+" in "+rel, edit.Path, by)
		}
		if removed := added(language.Silencers.Strict, config, old); removed != "" {
			return found(line, "removing "+removed+" from "+rel, edit.Path, "")
		}
	}
	return silence{}, false
}

// added returns a match of a pattern that a new text has more often than an old one, or "".
func added(pattern, before, after string) string {
	expression, err := regexp.Compile(pattern)
	if pattern == "" || err != nil {
		return ""
	}
	for _, found := range expression.FindAllString(after, -1) {
		if strings.Count(after, found) > strings.Count(before, found) {
			return found
		}
	}
	return ""
}

// takeSilenced returns, for the end of a turn, the errors that are still hidden.
func (s *Session) takeSilenced(b book) (still []report.Silenced) {
	for _, hidden := range b.Silenced {
		if content, err := s.Read(hidden.File); err == nil && strings.Contains(content, hidden.By) {
			still = append(still, hidden.Silenced)
		}
	}
	b.Silenced = nil
	return still
}
