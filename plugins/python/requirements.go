package python

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
)

var (
	lockFiles        = []string{"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"}
	requirementFiles = slices.Concat(lockFiles, []string{pyproject, "Pipfile", "setup.cfg", "*requirements*.txt", "**/requirements/*.txt"})
)

func listsRequirements(path string) bool {
	name := filepath.Base(path)
	return slices.Contains(requirementFiles, name) || filepath.Ext(name) == ".txt"
}

// A requirement is a distribution that a manifest asks for.
type requirement struct {
	name     string // normalised
	versions string
	optional bool // it is for a task, an extra or some systems, or is only locked
}

// pin returns the one version that a requirement allows, or "".
func (r requirement) pin() string {
	if match := pinned.FindStringSubmatch(r.versions); match != nil {
		return match[1]
	}
	return ""
}

var (
	pinned          = regexp.MustCompile(`^=*(\d[\w.+!-]*)$`)
	nameSeparators  = regexp.MustCompile(`[-_.]+`)
	requirementLine = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*([<>=!~@(][^;#\\]*)?(;[^#]*)?(?:[#\\].*)?\s*$`)
	setupSection    = regexp.MustCompile(`(?m)^install_requires\s*=(.*(?:\n[ \t].*)*)`)
)

func normalName(name string) string {
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}

// Where a manifest has its requirements: those that the project needs to run, and the others.
var (
	mainTables  = []string{"project.dependencies", "tool.poetry.dependencies", "packages"}
	otherTables = []string{
		"project.optional-dependencies.*", "dependency-groups.*", "tool.poetry.dev-dependencies", "tool.poetry.group.*.dependencies",
		"tool.uv.dev-dependencies", "tool.pdm.dev-dependencies.*", "tool.hatch.envs.*.dependencies", "dev-packages",
		"package", "default", "develop", // of lock files
	}
)

func requirementsIn(path, text string) (list []requirement) {
	switch name := filepath.Base(path); {
	case filepath.Ext(name) == ".txt":
		return requirementLines(strings.Split(text, "\n"), name != "requirements.txt")
	case name == "setup.cfg":
		return requirementLines(strings.Split(at(setupSection.FindStringSubmatch(text), 1), "\n"), false)
	case name == "setup.py":
		return requirementLines(parse(text).installRequires(), false)
	}
	var document map[string]any
	if json.Unmarshal([]byte(text), &document) != nil {
		_ = toml.Unmarshal([]byte(text), &document)
	}
	for _, key := range slices.Concat(mainTables, otherTables) {
		for _, table := range lookUp(document, key) {
			list = append(list, requirementTable(table, !slices.Contains(mainTables, key))...)
		}
	}
	return list
}

func requirementLines(lines []string, optional bool) (list []requirement) {
	for _, line := range lines {
		line, _, _ = strings.Cut(line, " --hash")
		if match := requirementLine.FindStringSubmatch(line); match != nil {
			versions := strings.Trim(strings.Join(strings.Fields(match[2]), ""), "()")
			list = append(list, requirement{normalName(match[1]), versions, optional || match[3] != ""})
		}
	}
	return list
}

// requirementTable reads a list of lines or of locked packages, or versions by name.
func requirementTable(table any, optional bool) (list []requirement) {
	entries, _ := table.([]any)
	for _, entry := range entries {
		if line, ok := entry.(string); ok {
			list = append(list, requirementLines([]string{line}, optional)...)
		} else if name := lookUpText(entry, "name"); name != "" {
			list = append(list, requirement{normalName(name), lookUpText(entry, "version"), optional})
		}
	}
	byName, _ := table.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		versions, plain := byName[name].(string)
		if !plain {
			versions = lookUpText(byName[name], "version")
		}
		if name != "python" {
			list = append(list, requirement{normalName(name), versions, optional || !plain})
		}
	}
	return list
}

// installRequires returns the strings that a setup.py lists under that name.
func (src source) installRequires() (lines []string) {
	for s := range walk(src.body...) {
		start := slices.Index(s.tokens, "install_requires")
		if start < 0 || at(s.tokens, start+2) != "[" {
			continue
		}
		list := s.tokens[start+2:]
		for _, token := range list[:max(0, index(list, "]"))] {
			lines = append(lines, strings.Trim(token, `"'`))
		}
	}
	return lines
}

// readTOML returns nil if the file is absent or malformed.
func readTOML(s *sdk.Session, path string) (document map[string]any) {
	content, _ := s.ReadFile(path)
	_ = toml.Unmarshal(content, &document)
	return document
}

// lookUp returns the values under a dotted key, in which * stands for every name.
func lookUp(document any, key string) (values []any) {
	head, rest, deeper := strings.Cut(key, ".")
	table, _ := document.(map[string]any)
	for _, name := range choose(head == "*", slices.Sorted(maps.Keys(table)), []string{head}) {
		if value, ok := table[name]; deeper {
			values = append(values, lookUp(value, rest)...)
		} else if ok {
			values = append(values, value)
		}
	}
	return values
}

func lookUpText(document any, key string) string {
	text, _ := first(lookUp(document, key)).(string)
	return text
}

func lookUpTexts(document any, key string) (texts []string) {
	list, _ := first(lookUp(document, key)).([]any)
	for _, item := range list {
		if text, ok := item.(string); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

func first(values []any) any {
	if len(values) == 0 {
		return nil
	}
	return values[0]
}
