package typescript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A config is what the driver needs of a tsconfig.json, with those that it extends.
type config struct {
	path    string
	files   []string // itself and its bases
	failure string   // why it does not load

	baseURL, pathsDir string
	paths             map[string][]string
	suffixes, types   []string
	reach             []string // files and folders that it may compile, imports aside
	references        []string // folders
}

func readConfig(s *sdk.Session, path string) *config {
	c := &config{path: path, reach: []string{filepath.Dir(path)}}
	if err := c.merge(s, path, nil); err != nil {
		c.failure = err.Error()
	}
	return c
}

func (c *config) merge(s *sdk.Session, path string, extending []string) error {
	if slices.Contains(extending, path) {
		return fmt.Errorf("%s extends itself", relative(s, path))
	}
	c.files = append(c.files, path)
	var file struct {
		Extends         any
		Files, Include  []string
		References      []struct{ Path string }
		CompilerOptions struct {
			BaseURL                          string
			Paths                            map[string][]string
			ModuleSuffixes, Types, TypeRoots []string
		}
	}
	if err := readJSON(s, path, &file); err != nil {
		return fmt.Errorf("%s is not valid: %w", relative(s, path), err)
	}
	dir, options := filepath.Dir(path), file.CompilerOptions
	for _, name := range stringsIn(file.Extends) {
		base := findBase(s, dir, name)
		if base == "" {
			return fmt.Errorf("%s extends %s, which is missing", relative(s, path), name)
		}
		if err := c.merge(s, base, append(extending, path)); err != nil {
			return err
		}
	}
	if options.BaseURL != "" {
		c.baseURL = c.join(dir, options.BaseURL)
	}
	if options.Paths != nil {
		c.paths, c.pathsDir = options.Paths, dir
	}
	c.suffixes, c.types = append(c.suffixes, options.ModuleSuffixes...), append(c.types, options.Types...)
	for _, glob := range slices.Concat(file.Files, file.Include, options.TypeRoots, options.Types) {
		if wild := strings.IndexAny(glob, "*?"); wild >= 0 {
			glob = glob[:strings.LastIndexByte(glob[:wild], '/')+1]
		}
		c.reach = append(c.reach, c.join(dir, glob))
	}
	for _, reference := range file.References {
		target := c.join(dir, reference.Path)
		if filepath.Ext(target) == ".json" {
			target = filepath.Dir(target)
		}
		c.references = append(c.references, target)
	}
	return nil
}

func (c *config) join(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "${configDir}"); ok {
		return filepath.Join(filepath.Dir(c.path), rest)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (c *config) reaches(path string) bool {
	return slices.ContainsFunc(c.reach, func(dir string) bool { return fspath.Within(dir, path) })
}

// aliases returns where a specifier may lead, and whether a pattern claims it for the project.
func (c *config) aliases(specifier string) (targets []string, claimed bool) {
	for pattern, substitutes := range c.paths {
		for _, target := range expand(specifier, pattern, substitutes) {
			targets, claimed = append(targets, c.join(cmp.Or(c.baseURL, c.pathsDir), target)), claimed || pattern != "*"
		}
	}
	if c.baseURL != "" {
		targets = append(targets, filepath.Join(c.baseURL, specifier))
	}
	return targets, claimed
}

// expand returns what a specifier stands for, if it matches a pattern with at most one star.
func expand(specifier, pattern string, substitutes []string) (targets []string) {
	prefix, suffix, wild := strings.Cut(pattern, "*")
	rest, hasPrefix := strings.CutPrefix(specifier, prefix)
	if middle, hasSuffix := strings.CutSuffix(rest, suffix); hasPrefix && hasSuffix && (wild || middle == "") {
		for _, substitute := range substitutes {
			targets = append(targets, strings.Replace(substitute, "*", middle, 1))
		}
	}
	return targets
}

// findBase resolves an `extends`, or returns "".
func findBase(s *sdk.Session, dir, name string) string {
	var places []string
	switch {
	case filepath.IsAbs(name):
		places = []string{name, name + ".json"}
	case isRelative(name):
		places = []string{filepath.Join(dir, name), filepath.Join(dir, name+".json")}
	default:
		owner := packageName(name)
		for _, installed := range inModules(ancestors(dir), owner) {
			var manifest struct{ TSConfig, Exports any }
			_ = readJSON(s, filepath.Join(installed, "package.json"), &manifest)
			subpath := "." + name[len(owner):]
			exported, _ := manifest.Exports.(object)
			for _, file := range slices.Concat(stringsIn(exported[subpath]), []string{subpath, subpath + ".json"},
				stringsIn(manifest.TSConfig), []string{subpath + "/tsconfig.json"}) {
				places = append(places, filepath.Join(installed, file))
			}
			if manifest.Exports != nil { // by a pattern or a condition, which is for the server to follow
				places = append(places, filepath.Join(installed, "package.json"))
			}
		}
	}
	if i := slices.IndexFunc(places, isFile); i >= 0 {
		return resolved(places[i])
	}
	return ""
}

// readJSON allows comments and trailing commas, and leaves values of the wrong type to the compiler.
func readJSON(s *sdk.Session, path string, into any) error {
	content, err := s.ReadFile(path)
	if err != nil {
		return err
	}
	// The added line ends a last comment. A file of comments alone is an empty object.
	standard, err := hujson.Standardize(append(bytes.Clone(content), '\n'))
	if err != nil && len(lex(string(content)).tokens) == 0 {
		return nil
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	_ = json.Unmarshal(standard, into)
	return nil
}

// stringsIn returns all the strings in a JSON value.
func stringsIn(value any) (found []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, element := range value {
			found = append(found, stringsIn(element)...)
		}
	case object:
		for _, member := range value {
			found = append(found, stringsIn(member)...)
		}
	}
	return found
}

func isRelative(specifier string) bool {
	first, _, _ := strings.Cut(specifier, "/")
	return first == "." || first == ".."
}

func packageName(specifier string) string {
	parts := strings.Split(specifier, "/")
	if strings.HasPrefix(specifier, "@") && len(parts) > 1 {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}
