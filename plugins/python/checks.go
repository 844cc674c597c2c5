package python

import (
	"cmp"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file has the project's own checks: whichever of mypy, pyright, ty and ruff it configures.

var (
	checkConfigs = []string{"mypy.ini", ".mypy.ini", "setup.cfg", "ruff.toml", ".ruff.toml"}
	checkInputs  = slices.Concat(checkConfigs, []string{"*.py", "*.pyi", "*.ipynb", "py.typed", pyproject, pyrightconfig, "ty.toml", ".gitignore"})

	mypySection = regexp.MustCompile(`(?ms)^\s*\[(?:tool\.)?mypy\](.*?)(?:^\s*\[|\z)|^\s*\[\[tool\.mypy\.overrides`)
	namesFiles  = regexp.MustCompile(`(?m)^\s*(?:files|packages|modules)\s*[=:]`)
)

// Checks implements [sdk.CheckLister].
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	mypyDir := func(path string) string {
		file, _ := mypyConfig(s, path)
		if file == "" {
			return ""
		}
		return filepath.Dir(file)
	}
	for _, tool := range []struct {
		folderOf func(path string) string
		describe func(workplace) (sdk.Check, bool)
	}{
		{mypyDir, workplace.mypy},
		{func(path string) string { return rootOf(s, path) }, workplace.pyright},
		{func(path string) string { return rootOf(s, path) }, workplace.ty},
		{func(path string) string { return ruffDir(s, path) }, workplace.ruff},
	} {
		for _, dir := range checks.Folders(edited, tool.folderOf) {
			root := rootOf(s, filepath.Join(dir, pyproject))
			env, err := chooseEnvironment(s, root, readConfig(s, root))
			if err != nil {
				return nil, err
			}
			own := slices.DeleteFunc(slices.Clone(edited), func(path string) bool { return !fspath.Within(dir, path) })
			if check, ok := tool.describe(workplace{s, dir, env, own}); ok {
				list = append(list, check)
				err = s.Grant(ctx, slices.Concat([]string{env.interpreter}, env.sites, env.editables(s))...)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return list, nil
}

// A workplace is a folder in which some tool may be configured.
type workplace struct {
	*sdk.Session
	dir    string
	env    environment
	edited []string
}

func (p workplace) find(names ...string) string {
	return fspath.FirstProgram(append(p.env.programs(names...), sdk.OnPath(names...)...)...)
}

// check returns what all the tools have in common.
func (p workplace) check(id, config string, step sdk.Step) sdk.Check {
	// An editable install leads to the user's own files, so those of the copy must come first.
	env := pythonEnv()
	paths := append(filepath.SplitList(env["PYTHONPATH"]), p.env.editables(p.Session)...)
	for i, dir := range paths {
		paths[i] = move(dir, p.Project, sdk.InCopy)
	}
	env["PYTHONPATH"] = strings.Join(paths, string(filepath.ListSeparator))
	return sdk.Check{ID: id, Command: id, Dir: p.dir, File: config, Steps: []sdk.Step{step}, Env: env, Inputs: checkInputs, Watch: p.env.sites}
}

// mypyConfig returns the nearest file above a path that configures mypy, and whether it says what to check.
func mypyConfig(s *sdk.Session, path string) (file string, hasTargets bool) {
	for _, dir := range s.Parents(path) {
		for _, name := range []string{"mypy.ini", ".mypy.ini", pyproject, "setup.cfg"} {
			content, _ := s.ReadFile(filepath.Join(dir, name))
			if section := mypySection.FindSubmatch(content); section != nil {
				return filepath.Join(dir, name), namesFiles.Match(section[1])
			}
		}
	}
	return "", false
}

func (p workplace) mypy() (sdk.Check, bool) {
	config, hasTargets := mypyConfig(p.Session, filepath.Join(p.dir, pyproject))
	program := p.find("mypy")
	step := checks.Step(program, "--config-file", filepath.Base(config), "--cache-dir", checks.Cache(p.Session, "mypy", p.dir), "--verbose",
		"--no-pretty", "--no-color-output", "--no-error-summary", "--show-column-numbers", "--show-error-codes")
	if p.env.dir != "" && !fspath.Within(p.env.dir, program) {
		step.Args = append(step.Args, "--python-executable", p.env.interpreter)
	}
	if !hasTargets {
		step.Paths = p.topLevelPackages()
	}
	c := p.check("mypy", config, step)
	c.Command = strings.Join(append([]string{"mypy"}, step.Paths...), " ")
	c.Patterns = []string{`^(?P<file>.+?):(?:(?P<line>\d+):)?(?:(?P<column>\d+):)?(?:\d+:\d+:)? (?P<severity>error|note): (?P<message>.*?)(?:  \[(?P<code>[\w-]+)\])?$`}
	c.Hides = `^syntax |^[A-Z]|^\S+: ` // the errors that stop it have no code

	// Its log says which files it takes. Where the server's own checker is configured too, neither overrules the other.
	c.Listing = `^LOG:(?: +Found source: +BuildSource\(path=['"](?P<file>.+?)['"], )?.*`
	c.Role = sdk.Decides
	if len(readConfig(p.Session, p.dir).files)+len(readTyConfig(p.Session, p.dir).files) > 0 {
		c.Listing, c.Role = `^LOG:`, sdk.Adds
	}
	if program == "" {
		c.Unavailable = "the project configures mypy, which is not installed; run `pip install mypy`"
	}
	return c, hasTargets || len(step.Paths) > 0
}

// topLevelPackages returns those that hold the edited sources. A script in no package stands for itself.
func (p workplace) topLevelPackages() (tops []string) {
	sources := slices.DeleteFunc(slices.Clone(p.edited), func(path string) bool { return !isSource(path) })
	if len(sources) < len(p.edited) { // a configuration concerns them all
		for _, pattern := range []string{"*/__init__.py", "src/*/__init__.py", "*.py"} {
			sources = append(sources, glob(p.dir, pattern)...)
		}
	}
	for _, top := range sources {
		for dir := filepath.Dir(top); len(dir) > len(p.dir); dir = filepath.Dir(dir) {
			if fspath.Exists(filepath.Join(dir, "__init__.py")) {
				top = dir
			}
		}
		rel, _ := filepath.Rel(p.dir, top)
		tops = append(tops, choose(strings.HasPrefix(rel, "-"), "./"+rel, rel))
	}
	slices.Sort(tops)
	return slices.Compact(tops)
}

func (p workplace) pyright() (sdk.Check, bool) {
	config := readConfig(p.Session, p.dir)
	if len(config.files) == 0 {
		return sdk.Check{}, false
	}
	name := choose(config.based, "basedpyright", "pyright")
	program := fspath.FirstProgram(placesOf(p.Session, p.dir, p.env, name)...)
	c := p.check(name, config.files[0], checks.Step(program, "--level", "error", "--pythonpath", cmp.Or(p.env.interpreter, "python")))
	c.Role, c.Inputs = sdk.Confirms, append(slices.Clone(c.Inputs), "*.json")
	c.Patterns = []string{`^  (?P<file>\S.*?):(?P<line>\d+):(?P<column>\d+) - (?P<severity>error): (?P<message>.*?(?:\n[ \x{a0}]{4}.*?)*?)(?: \((?P<code>report\w+)\)$|$)`}
	return c, program != ""
}

func (p workplace) ty() (sdk.Check, bool) {
	config, program := readTyConfig(p.Session, p.dir), p.find(tyName)
	if len(config.files) == 0 || program == "" {
		return sdk.Check{}, false
	}
	step := checks.Step(program, "check", "--output-format=concise")
	if p.env.dir != "" {
		step.Args = append(step.Args, "--python", p.env.dir)
	}
	c := p.check(tyName, config.files[0], step)
	c.Command, c.Role = "ty check", sdk.Confirms
	return c, true
}

func (p workplace) ruff() (sdk.Check, bool) {
	program := p.find("ruff")
	// A project's configuration can turn fixes on.
	step := checks.Step(program, "check", "--no-fix", "--no-fix-only", "--output-format=concise", "--cache-dir", checks.Cache(p.Session, "ruff", p.dir))
	c := p.check("ruff", filepath.Join(p.dir, pyproject), step)
	c.Command = "ruff check"
	c.Patterns = []string{`^(?P<file>.+?):(?P<line>\d+):(?P<column>\d+): (?P<code>[\w-]+):? (?:\[\*\] )?(?P<message>.*)`}
	return c, program != ""
}
