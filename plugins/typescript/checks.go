package typescript

import (
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/mod/semver"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/jsonc"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
)

// This file has the project's own type checks: tsc, or a framework's wrapper of it.

const mainConfig = "tsconfig.json"

var (
	codeGlobs     = []string{"*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,json,jsonc}"}
	templateGlobs = []string{"*.{html,svg,css,scss,sass,less}"}
)

// Checks implements [sdk.CheckLister].
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) ([]sdk.Check, error) {
	files, err := s.Files(ctx, "tsconfig*.json", "package.json", "*.vue", "*.svelte", "*.astro")
	if err != nil {
		return nil, err
	}
	list := lintChecks(s, edited)
	var built []string // the configurations that an earlier check builds
	for _, dir := range concernedFolders(s, files, edited) {
		f := folder{s, dir, files}
		if !f.isInstalled() {
			continue
		}
		for _, config := range f.configs() {
			c, ok := f.typeCheck(config)
			concerns := func(path string) bool { return c.OnlyJudge || !matchesAny(templateGlobs, path) }
			if ok && slices.ContainsFunc(edited, concerns) && !slices.Contains(built, config) {
				list, built = append(list, c), append(built, referencesOf(s, config, nil)...)
			}
		}
	}
	for _, c := range list {
		if err := npm.GrantAbove(ctx, s, c.Dir); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func matchesAny(globs []string, path string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, filepath.Base(path)) })
}

// concernedFolders returns those of the tsconfig.json nearest to each edited file, and of the packages that depend on its own.
func concernedFolders(s *sdk.Session, files, edited []string) []string {
	dirs := checks.Folders(edited, func(path string) string { return s.Nearest(path, mainConfig) })
	packages := map[string]npm.Package{}
	for _, file := range files {
		if filepath.Base(file) == "package.json" {
			packages[filepath.Dir(file)], _ = npm.Read(s, filepath.Dir(file))
		}
	}
	reached := checks.Folders(edited, func(path string) string { return s.Nearest(path, "package.json") })
	for i := 0; i < len(reached); i++ {
		for _, dir := range slices.Sorted(maps.Keys(packages)) {
			if packages[dir].DependsOn(packages[reached[i]].Name) && !slices.Contains(reached, dir) {
				reached = append(reached, dir)
			}
		}
	}
	for _, file := range files {
		if filepath.Base(file) == mainConfig && slices.Contains(reached, s.Nearest(file, "package.json")) && !isFixture(s, file) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// isFixture reports whether a configuration lies in a folder of samples, which is checked only when it is edited.
func isFixture(s *sdk.Session, config string) bool {
	return slices.ContainsFunc(strings.Split(relative(s, config), "/"), func(name string) bool {
		return strings.Contains(name, "fixture") || strings.HasPrefix(name, "template") || name == "testdata"
	})
}

// A configHead is what a configuration says itself about the files that it takes.
type configHead struct {
	Files, Include []string
	References     []struct{ Path string }
}

func headOf(s *sdk.Session, config string) (head configHead) {
	content, _ := s.ReadFile(config)
	content, _ = jsonc.Standardize(content)
	_ = json.Unmarshal(content, &head)
	return head
}

func (h configHead) namesFiles() bool { return h.Files != nil || h.Include != nil }

// referencesOf adds those of a configuration to a list, however indirect.
func referencesOf(s *sdk.Session, config string, found []string) []string {
	for _, reference := range headOf(s, config).References {
		path := fspath.Resolve(filepath.Dir(config), reference.Path)
		if filepath.Ext(path) != ".json" {
			path = filepath.Join(path, mainConfig)
		}
		if !slices.Contains(found, path) {
			found = referencesOf(s, path, append(found, path))
		}
	}
	return found
}

// A folder is one in which checks may run.
type folder struct {
	*sdk.Session
	dir   string
	files []string // the project's manifests and components
}

// own returns a program of the project's own packages, or "".
func (f folder) own(name string) string {
	return fspath.FirstProgram(inModules(moduleDirs(f.Session, f.dir), ".bin/"+name)...)
}

func (f folder) has(glob string) bool {
	return f.Nearest(filepath.Join(f.dir, mainConfig), glob) == f.dir
}

func (f folder) holds(extension string) bool {
	return slices.ContainsFunc(f.files, func(path string) bool { return filepath.Ext(path) == extension && fspath.Within(f.dir, path) })
}

func (f folder) manifest() npm.Package {
	p, _ := npm.Read(f.Session, f.Nearest(filepath.Join(f.dir, mainConfig), "package.json"))
	return p
}

// isInstalled is false if every import of a package would be an error. The server's verdict says so.
func (f folder) isInstalled() bool {
	p := f.manifest()
	if pnpVersion(f.Session) != "" {
		return true
	}
	return len(p.Dependencies)+len(p.DevDependencies) == 0 || slices.ContainsFunc(inModules(moduleDirs(f.Session, f.dir), ""), fspath.Exists)
}

// configs returns those that are meant to be run. One that names no files may only be there for others to extend.
func (f folder) configs() (configs []string) {
	main := filepath.Join(f.dir, mainConfig)
	isBase := f.has("angular.json") && f.has("tsconfig.*.json")
	for _, file := range f.files {
		name := filepath.Base(file)
		switch {
		case !strings.HasPrefix(name, "tsconfig") || file == main || !fspath.Within(f.dir, file):
		case filepath.Dir(file) != f.dir:
			head := headOf(f.Session, main)
			isBase = isBase || !head.namesFiles() && head.References == nil && !isFixture(f.Session, file) && !f.has("nuxt.config.*")
		case headOf(f.Session, file).namesFiles() && !strings.Contains(name, "lint") && !strings.Contains(name, "base"):
			configs = append(configs, file)
		}
	}
	if isBase {
		return configs
	}
	return append([]string{main}, configs...)
}

// tsc checks no types while one of these stands: errors of syntax, and of its options.
const stopsTsc = `^TS(100[2-9]|101[01]|1109|1110|112[78]|113[1-7]|116[01]|138[12]|1434|170(02|08)|2688|5\d{3}|6053|18003) `

func (f folder) typeCheck(config string) (c sdk.Check, ok bool) {
	name := filepath.Base(config)
	c = sdk.Check{
		ID: "tsc", Variant: name, Role: sdk.Confirms, Dir: f.dir, File: config, Inputs: codeGlobs, Watch: installMarks(moduleDirs(f.Session, f.dir)),
		Env:      map[string]string{"NEXT_TELEMETRY_DISABLED": "1", "NUXT_TELEMETRY_DISABLED": "1", "NG_CLI_ANALYTICS": "false"},
		Writes:   []string{"*.tsbuildinfo", "**/node_modules/.{cache,tmp}"},
		Patterns: []string{`^(?P<file>\S.*?)\((?P<line>\d+),(?P<column>\d+)\): error (?P<code>TS\d+): (?P<message>.*(?:\n  .*)*)`},
		Hides:    stopsTsc,
		// Scripts are listed though they may go unchecked, and a server's errors in them are not for it to overrule.
		Listing: `^(?P<file>(?:/|\w:/).*\.(?:[cm]?tsx?|vue))$|^(?:/|\w:/).*\.\w+$`,
	}
	if f.own("ngc") != "" && !strings.Contains(name, "spec") && f.manifest().DependsOn("@angular/core") {
		c.ID, c.Command, c.Role, c.OnlyJudge = "ngc", "ngc -p "+name+" --noEmit", sdk.Adds, true
		c.Steps = []sdk.Step{checks.Step(f.own("ngc"), "-p", name, "--noEmit")}
		c.Inputs, c.Hides, c.Listing = slices.Concat(codeGlobs, templateGlobs), `^TS\d`, ""
		return c, true
	}
	program := fspath.FirstProgram(append([]string{f.own("tsc")}, sdk.OnPath("tsc")...)...)
	var launch []string
	if pnpVersion(f.Session) != "" {
		program, launch = fspath.FirstProgram(sdk.OnPath("node")...), pnpArgs(sdk.InCopy, "tsc.js")
		c.Inputs = append(slices.Clone(c.Inputs), ".pnp.*")
	}
	if f.holds(".vue") {
		c.ID, program, launch = "vue-tsc", f.own("vue-tsc"), nil
	}
	// Plain tsc would take the imports of other components for errors.
	if program == "" || f.holds(".svelte") || f.holds(".astro") || f.has("deno.json*") {
		return c, false
	}
	args, typed := []string{"-p", name, "--noEmit", "--incremental", "--tsBuildInfoFile", checks.Cache(f.Session, "tsc", config)}, " -p "+name+" --noEmit"
	if headOf(f.Session, config).References != nil {
		args, typed = []string{"-b", name}, " -b "+name
		c.Writes = append(c.Writes, "dist", "build", "lib", "out", "out-tsc", ".tsbuild")
	}
	c.Command = c.ID + typed
	c.Steps = []sdk.Step{checks.Step(program, slices.Concat(launch, args, []string{"--pretty", "false", "--listFiles"})...)}
	f.addGenerator(&c)
	return c, true
}

// addGenerator has a framework write its types first. The server reads those from the user's last run, so the check decides.
func (f folder) addGenerator(c *sdk.Check) {
	var generator sdk.Step
	switch next := f.own("next"); {
	case f.has("nuxt.config.*") && f.own("nuxt") != "":
		generator = checks.Generator(f.own("nuxt"), "prepare")
		c.Writes, c.Rebuilds = append(c.Writes, ".nuxt"), []string{"*.{ts,mts,js,mjs,json}"}
	case next != "" && f.manifest().DependsOn("next") && semver.Compare("v"+versionOf(f.Session, next), "v15.5") >= 0:
		generator = checks.Generator(next, "typegen")
		c.Writes, c.Rebuilds = append(c.Writes, ".next", "next-env.d.ts"), []string{"next.config.*", "*.json"}
	default:
		return
	}
	c.Command = filepath.Base(generator.Args[0]) + " " + generator.Args[1] + " && " + c.Command
	c.Steps, c.Role, c.OnlyJudge = append([]sdk.Step{generator}, c.Steps...), sdk.Decides, true
}
