package python

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/jsonc"
)

const (
	pyrightconfig = "pyrightconfig.json"
	pyproject     = "pyproject.toml"
)

// A config is what the driver must know of a root's configuration for its server.
type config struct {
	files       []string // its own, then those that it extends; none if there is no configuration
	based       bool     // it is written for basedpyright
	mode        string
	platform    string
	version     string // of Python
	venv        string
	ownRoots    bool // it has search paths that the driver does not follow
	namesCycles bool // it has a say on import cycles

	include, exclude, ignore, extraPaths []string // absolute patterns
	testPatterns                         []string // those by which ty would exclude tests, as they are written
}

func configOf(s *sdk.Session, server, root string) config {
	if server == tyName {
		return readTyConfig(s, root)
	}
	c := readConfig(s, root)
	if strings.HasPrefix(server, "basedpyright") {
		c.platform = cmp.Or(c.platform, "all")
	}
	return c
}

// readConfig reads pyright's.
func readConfig(s *sdk.Session, root string) (c config) {
	path := filepath.Join(root, pyrightconfig)
	if !fspath.Exists(path) {
		path = filepath.Join(root, pyproject)
	}
	for !slices.Contains(c.files, path) {
		content, _ := s.ReadFile(path)
		options, based, _ := decode(path, content)
		if options == nil && filepath.Base(path) == pyproject && !toolTable.Match(content) {
			break
		}
		c.files, c.based = append(c.files, path), c.based || based
		c.namesCycles = c.namesCycles || options["reportImportCycles"] != nil
		c.ownRoots = c.ownRoots || options["executionEnvironments"] != nil
		c.mode = cmp.Or(c.mode, lookUpText(options, "typeCheckingMode"))
		c.platform = cmp.Or(c.platform, lookUpText(options, "pythonPlatform"))
		c.version = cmp.Or(c.version, lookUpText(options, "pythonVersion"))
		resolve := func(value any) string {
			name, _ := value.(string)
			return fspath.Resolve(filepath.Dir(path), name)
		}
		for key, patterns := range map[string]*[]string{"include": &c.include, "exclude": &c.exclude, "ignore": &c.ignore, "extraPaths": &c.extraPaths} {
			if list, _ := options[key].([]any); *patterns == nil {
				for _, pattern := range list {
					*patterns = append(*patterns, resolve(pattern))
				}
			}
		}
		if venv, ok := options["venv"].(string); ok && options["venvPath"] != nil {
			c.venv = cmp.Or(c.venv, filepath.Join(resolve(options["venvPath"]), venv))
		}
		if options["extends"] != nil {
			path = resolve(options["extends"])
		}
	}
	return c
}

// toolTable finds the configuration in a pyproject.toml that does not parse.
var toolTable = regexp.MustCompile(`(?m)^\s*\[+tool\.(based)?pyright\b`)

// decode returns pyright's options from a configuration file, or nil if it has none.
func decode(path string, content []byte) (options map[string]any, based bool, err error) {
	if filepath.Ext(path) != ".toml" {
		content, err = jsonc.Standardize(content)
		if err == nil {
			err = json.Unmarshal(content, &options)
		}
		return options, false, err
	}
	var manifest struct {
		Tool struct{ Pyright, Basedpyright map[string]any }
	}
	err = toml.Unmarshal(content, &manifest)
	based = manifest.Tool.Basedpyright != nil
	return choose(based, manifest.Tool.Basedpyright, manifest.Tool.Pyright), based, err
}

func isConfiguration(path string) bool {
	return filepath.Ext(path) == ".json" || filepath.Ext(path) == ".toml"
}

// reconfigures reports whether an edit can change what pyright finds in any file.
func reconfigures(s *sdk.Session, edit sdk.Edit) bool {
	if !isConfiguration(edit.Path) {
		return filepath.Base(edit.Path) == "__builtins__.pyi"
	}
	content, _ := s.ReadFile(edit.Path)
	before, _, _ := decode(edit.Path, edit.Before)
	after, _, _ := decode(edit.Path, content)
	return !reflect.DeepEqual(before, after)
}

// syntaxError returns what keeps a configuration file from being parsed, if anything.
func syntaxError(path string, content []byte) []sdk.Diagnostic {
	_, _, err := decode(path, content)
	if err == nil {
		return nil
	}
	line, message := 1, err.Error()
	if decodeErr, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ = decodeErr.Position()
	} else if place, ok := errors.AsType[*jsonc.SyntaxError](err); ok {
		line = place.Line
	}
	line = max(0, min(line-1, strings.Count(strings.TrimRight(string(content), "\n"), "\n")))
	return []sdk.Diagnostic{{Start: sdk.Position{Line: line}, Severity: sdk.Error, Source: "syntax", Message: message}}
}

// A standing is what a configuration says of a file.
type standing int

const (
	included standing = iota
	outside           // not included, as tests and scripts often are
	excluded
	ignored // the server reports nothing there, even if it is open
)

// standing returns that of a file under root.
func (c config) standing(root, path string) standing {
	matches := func(pattern string) bool {
		pattern, _ = filepath.Rel(root, pattern)
		name, _ := filepath.Rel(root, path)
		pattern = strings.NewReplacer("[", `\[`, "{", `\{`).Replace(filepath.ToSlash(pattern))
		return pattern == "." || doublestar.MatchUnvalidated(pattern+"/**", filepath.ToSlash(name))
	}
	switch {
	case slices.ContainsFunc(c.ignore, matches):
		return ignored
	case slices.ContainsFunc(c.exclude, matches):
		return excluded
	case c.include != nil && !slices.ContainsFunc(c.include, matches):
		return outside
	}
	return included
}
