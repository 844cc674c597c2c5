package projectcheck

import (
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file reads what a check prints.

const mostProblems = 50_000

var (
	colour = regexp.MustCompile(`\x1b\[[\d;]*[A-Za-z]|\r`)

	usualForms = mustCompile(
		// file(1,2): error X123: text
		`^[ \t]*(?P<file>\S.*?)\((?P<line>\d+)(?:,(?P<column>\d+))?[\d,]*\) ?: (?:fatal )?(?P<severity>error|warning) ?(?P<code>\w*): (?P<message>.*)`,
		// file:1:2: error: text, with or without a code
		`^[ \t]*(?P<file>\S.*?):(?P<line>\d+)(?::(?P<column>\d+))?(?::| -) (?:fatal )?(?P<severity>error|warning|note)(?:[ \[](?P<code>[\w-]*\d|[\w-]+\]))?\]?:? (?P<message>.*)`,
		// error X123: text
		`^(?:\S+ ?: )?(?P<severity>error) (?P<code>[A-Z]+\d+): (?P<message>.*)`,
	)

	// Too much looks like this, so it is tried only for a program that has failed and left no other error.
	bareForm = mustCompile(`^(?P<file>\S+?):(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>\S.*)`)
)

func mustCompile(patterns ...string) (forms []*regexp.Regexp) {
	for _, pattern := range patterns {
		forms = append(forms, regexp.MustCompile("(?m)"+pattern))
	}
	return forms
}

// A finding is a problem, at a file as the check spells it.
type finding struct {
	file string
	sdk.Diagnostic
}

// A reader knows the output of one check.
type reader struct {
	forms   []*regexp.Regexp
	listing *regexp.Regexp // nil if there is none
}

func newReader(c sdk.Check) (*reader, error) {
	r := &reader{}
	for _, pattern := range append(slices.Clone(c.Patterns), c.Listing, c.Hides) {
		form, err := regexp.Compile("(?m)" + pattern)
		if err != nil {
			return nil, fmt.Errorf("its pattern is not valid: %w", err)
		}
		r.forms = append(r.forms, form)
	}
	if c.Listing != "" {
		r.listing = r.forms[len(c.Patterns)]
	}
	r.forms = append(r.forms[:len(c.Patterns)], usualForms...)
	return r, nil
}

// read returns the problems and the listed files of one step. A failure with no error that can be read is an error.
func (r *reader) read(out sdk.Output) (found []finding, listed []string, err error) {
	printed := colour.ReplaceAllString(text.Decode(string(out.Stdout))+"\n"+text.Decode(string(out.Stderr)), "")
	printed, listed = r.takeListing(printed)
	found = findingsIn(printed, r.forms)
	isKilled := out.ExitCode < 0 || out.ExitCode > 128 && out.ExitCode < 160
	isExplained := func() bool {
		return slices.ContainsFunc(found, func(f finding) bool { return f.Severity == sdk.Error })
	}
	if out.ExitCode != 0 && len(found) == 0 {
		found = findingsIn(printed, bareForm)
	}
	switch {
	case len(found) > mostProblems:
		return nil, nil, fmt.Errorf("it printed more than %d problems, which is the limit%s", mostProblems, lastLines(printed))
	case isKilled || out.ExitCode != 0 && !isExplained():
		return nil, nil, fmt.Errorf("it exited with status %d%s", out.ExitCode, lastLines(printed))
	}
	return found, listed, nil
}

// takeListing takes the lines that only name files out of some output.
func (r *reader) takeListing(printed string) (rest string, files []string) {
	if r.listing == nil {
		return printed, nil
	}
	var kept strings.Builder
	for line := range strings.Lines(printed) {
		match := r.listing.FindStringSubmatch(strings.TrimSuffix(line, "\n"))
		if match == nil {
			kept.WriteString(line)
		} else if i := r.listing.SubexpIndex("file"); i >= 0 && match[i] != "" {
			files = append(files, match[i])
		}
	}
	return kept.String(), files
}

// findingsIn gives each line to the first form that reads it.
func findingsIn(printed string, forms []*regexp.Regexp) (found []finding) {
	taken := map[int]bool{}
	for _, form := range forms {
		for _, match := range form.FindAllStringSubmatchIndex(printed, mostProblems+1) {
			lineStart := strings.LastIndexByte(printed[:match[0]], '\n') + 1
			if taken[lineStart] {
				continue
			}
			taken[lineStart] = true
			group := func(name string) string {
				i := form.SubexpIndex(name)
				if i < 0 || match[2*i] < 0 {
					return ""
				}
				return strings.TrimSpace(printed[match[2*i]:match[2*i+1]])
			}
			if f, ok := newFinding(group); ok {
				found = append(found, f)
			}
		}
	}
	return found
}

func newFinding(group func(name string) string) (f finding, ok bool) {
	fromOne := func(name string) int {
		n, _ := strconv.Atoi(group(name))
		return max(0, n-1)
	}
	f.file, f.Start = group("file"), sdk.Position{Line: fromOne("line"), Character: fromOne("column")}
	f.Code, f.Message = strings.TrimSuffix(group("code"), "]"), text.Cut(group("message"), 4000)
	switch severity := strings.ToLower(group("severity")); {
	case strings.HasPrefix(severity, "w"):
		f.Severity = sdk.Warning
	case slices.Contains([]string{"note", "notice", "info", "information", "hint", "help", "style"}, severity):
		return f, false
	default:
		f.Severity = sdk.Error
	}
	return f, f.Message != ""
}

func lastLines(printed string) string {
	const most = 5
	lines := strings.FieldsFunc(printed[max(0, len(printed)-4000):], func(r rune) bool { return r == '\n' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.TrimSpace(line) == "" })
	if len(lines) == 0 {
		return ", and printed nothing"
	}
	lines = lines[max(0, len(lines)-most):]
	for i, line := range lines {
		lines[i] = text.OneLine(line, 150)
	}
	return ", after: " + strings.Join(lines, " | ")
}

// A locator finds the project's files by the names that a check gives them.
type locator struct {
	dir    string
	byName map[string][]string
}

func newLocator(dir string, files []string) locator {
	l := locator{dir, map[string][]string{}}
	for _, path := range files {
		l.byName[filepath.Base(path)] = append(l.byName[filepath.Base(path)], path)
	}
	return l
}

// find returns "" for any other file. A relative name may start in a build folder, or in that of a nested build.
func (l locator) find(name string) string {
	name = filepath.Clean(filepath.FromSlash(name))
	candidates := l.byName[filepath.Base(name)]
	if path := l.absolute(name); slices.Contains(candidates, path) {
		return path
	}
	if filepath.IsAbs(name) {
		return ""
	}
	const separator = string(filepath.Separator)
	tail := separator + strings.ReplaceAll(name, ".."+separator, "")
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(path string) bool {
		return !strings.HasSuffix(path, tail) && !strings.HasSuffix(tail, path)
	})
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

func (l locator) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(l.dir, name)
}

// place returns the file at which a finding stands. One in no file of the project stands at the check's own.
func (l locator) place(f finding, fallback string) (string, sdk.Diagnostic) {
	path := l.find(f.file)
	if path == "" {
		f.Start = sdk.Position{}
	}
	if path == "" && f.file != "" {
		f.Message = f.file + ": " + f.Message
	}
	return cmp.Or(path, fallback), f.Diagnostic
}
