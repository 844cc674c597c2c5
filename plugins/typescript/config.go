package typescript

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/jsonc"
)

// A config is what the driver needs of a tsconfig.json, with those that it extends. Its paths are absolute.
type config struct {
	path    string
	read    []string // itself and its bases
	failure string   // why it does not load
	options object   // as they are written
	rules   string   // the same for two that hold a source to the same options

	baseURL, pathsDir, rootDir string
	paths                      map[string][]string
	suffixes, types, outputs   []string
	references                 []string
	selection
}

func readConfig(s *sdk.Session, path string) *config {
	c := &config{path: path, options: object{}}
	if strings.HasPrefix(filepath.Base(path), "jsconfig") {
		c.options["allowJs"] = true
	}
	if err := c.merge(s, path, nil); err != nil {
		c.failure = err.Error()
	}
	c.complete(c.dir(), c.outputs)
	c.rules = rulesOf(c)
	return c
}

func (c *config) merge(s *sdk.Session, path string, extending []string) error {
	if slices.Contains(extending, path) {
		return fmt.Errorf("%s extends itself", relative(s, path))
	}
	c.read = append(c.read, path)
	var file struct {
		Extends                 any
		Files, Include, Exclude []string
		References              []struct{ Path string }
		CompilerOptions         json.RawMessage
	}
	if err := readJSON(s, path, &file); err != nil {
		return fmt.Errorf("%s is not valid: %w", relative(s, path), err)
	}
	dir := filepath.Dir(path)
	for _, name := range stringsIn(file.Extends) {
		base := findBase(s, dir, name)
		if base == "" {
			c.read = append(c.read, c.join(dir, name), c.join(dir, name+".json"))
			return fmt.Errorf("%s extends %s, which is missing", relative(s, path), name)
		}
		if err := c.merge(s, base, append(extending, path)); err != nil {
			return err
		}
	}
	c.mergeOptions(dir, file.CompilerOptions)
	for into, list := range map[*[]string][]string{&c.files: file.Files, &c.include: file.Include, &c.exclude: file.Exclude} {
		if list != nil {
			*into = c.joinAll(dir, list)
		}
	}
	c.references = nil // they are not inherited
	for _, reference := range file.References {
		target := c.join(dir, reference.Path)
		if filepath.Ext(target) != ".json" {
			target = filepath.Join(target, "tsconfig.json")
		}
		c.references = append(c.references, target)
	}
	return nil
}

func (c *config) mergeOptions(dir string, written json.RawMessage) {
	var all object
	var options struct {
		BaseURL, RootDir, OutDir, DeclarationDir string
		Paths                                    map[string][]string
		ModuleSuffixes, Types                    []string
	}
	_, _ = json.Unmarshal(written, &all), json.Unmarshal(written, &options)
	maps.Copy(c.options, all)
	if options.BaseURL != "" {
		c.baseURL = c.join(dir, options.BaseURL)
	}
	if options.RootDir != "" {
		c.rootDir = c.join(dir, options.RootDir)
	}
	if options.Paths != nil {
		c.paths, c.pathsDir = options.Paths, dir
	}
	if options.Types != nil {
		c.types = options.Types
	}
	c.suffixes = append(c.suffixes, options.ModuleSuffixes...)
	c.outputs = append(c.outputs, c.joinAll(dir, slices.DeleteFunc([]string{options.OutDir, options.DeclarationDir}, isEmpty))...)
}

func isEmpty(s string) bool { return s == "" }

func (c *config) dir() string { return filepath.Dir(c.path) }

func (c *config) join(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "${configDir}"); ok {
		return filepath.Join(c.dir(), rest)
	}
	return fspath.Resolve(dir, path)
}

func (c *config) joinAll(dir string, paths []string) []string {
	joined := make([]string, len(paths))
	for i, path := range paths {
		joined[i] = c.join(dir, path)
	}
	return joined
}

func (c *config) checksJavaScript() bool { return c.options["checkJs"] == true }

// named returns the files and folders that the configuration brings into its program, besides those that are imported.
func (c *config) named() []string {
	paths := slices.Concat(c.files, c.joinAll(c.dir(), stringsIn(c.options["typeRoots"])))
	for _, pattern := range c.include {
		base, _ := doublestar.SplitPattern(filepath.ToSlash(pattern) + "/")
		paths = append(paths, filepath.FromSlash(base))
	}
	return append(paths, c.dir())
}

// compiles reports whether a source is of a kind that the configuration takes.
func (c *config) compiles(path string) bool {
	return isTypeScript(path) || isVue(path) || isJavaScript(path) && (c.options["allowJs"] == true || c.checksJavaScript())
}

func (c *config) includes(path string) bool { return c.compiles(path) && c.selects(path) }

// The options that can't change what is wrong in a source.
var outputOptions = strings.Fields(`outDir outFile declarationDir rootDir tsBuildInfoFile incremental composite noEmit emitDeclarationOnly
	noEmitOnError declarationMap sourceMap inlineSourceMap inlineSources sourceRoot mapRoot removeComments newLine stripInternal pretty skipLibCheck plugins`)

func rulesOf(c *config) string {
	options := maps.Clone(c.options)
	maps.DeleteFunc(options, func(name string, _ any) bool { return slices.Contains(outputOptions, name) })
	return string(encode(options))
}

// absolutePaths returns the option `paths` in a form that holds from any folder.
func (c *config) absolutePaths() map[string][]string {
	paths := map[string][]string{}
	for pattern, substitutes := range c.paths {
		paths[pattern] = c.joinAll(cmp.Or(c.baseURL, c.pathsDir), substitutes)
	}
	return paths
}

// aliases returns where a specifier may lead, and whether a pattern claims it for the project.
func (c *config) aliases(specifier string) (targets []string, claimed bool) {
	for pattern, substitutes := range c.paths {
		for _, target := range expand(specifier, pattern, substitutes) {
			targets = append(targets, c.join(cmp.Or(c.baseURL, c.pathsDir), target))
			claimed = claimed || pattern != "*"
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
		places = []string{filepath.Join(dir, name), filepath.Join(dir, name+".json"), filepath.Join(dir, name, "tsconfig.json")}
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
	// A file of comments alone is an empty object.
	standard, err := jsonc.Standardize(content)
	if err != nil && len(lex(string(content)).tokens) == 0 {
		return nil
	} else if err != nil {
		return err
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
		for _, key := range sorted(value) {
			found = append(found, stringsIn(value[key])...)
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
