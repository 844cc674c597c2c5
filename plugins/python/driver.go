// Package python is the driver for Python: pyright, basedpyright or ty, and
// ruff or pyflakes as the fast checker.
//
// pyright answers for one file at a time, and slowly, so the driver reads
// enough of the sources itself to know which files an edit can affect.
package python

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
)

const (
	checkerID   = "ruff"
	installHint = "npm install -g pyright"
	typedMarker = "py.typed"
)

var (
	extensions = map[string]string{".py": "python", ".pyi": "python"}
	usedIn     = []string{"*.ipynb", "*.pyx", "*.pxd", "*.pxi"}
)

// Driver is the Python driver.
type Driver struct{}

// options are those of the setting languages.python.
type options struct {
	Interpreter string `json:"interpreter"`
	Server      string `json:"server"`
}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	server := sdk.Language{
		ID: "python", Extensions: extensions, InstallHint: installHint,
		RootMarkers: []string{"setup.py", "poetry.toml", "hatch.toml", "pytest.ini", ".python-version"},
		Manifests:   append([]string{pyrightconfig, tyConfig}, requirementFiles...),
		Inputs:      []string{typedMarker},
		Reads:       []string{"*.json", "*.toml"},
		UsedIn:      usedIn,
		SkipDirs:    []string{"__pycache__", "site-packages", ".venv", ".pixi", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".ipynb_checkpoints"},
		SkipMarkers: []string{"pyvenv.cfg"},
		Variables:   slices.Concat(activated, passedOn, storeVariables),
		Toolchains:  toolchainPlaces,
		CheckInputs: checkConfigs,
		Signature:   `^#!.*\b(python|uv run)`,
		Programs:    strings.Fields("python* *pyright* ty mypy node"),
		OnlyUTF8:    true, Capabilities: queries.All(queries.Move),
	}
	server.Capabilities.Packages, server.Capabilities.FolderMoves, server.Capabilities.Formats = true, true, true
	server.Install = npm.Install("pyright@1.1.414")
	server.Silencers = sdk.Silencers{
		Near:   `#\s*(type|pyright|ty):\s*ignore|#\s*noqa|\bcast\(\s*"?(\w+\.)?Any\b|:\s*(\w+\.)?Any\b|@(\w+\.)?no_type_check`,
		Wide:   `(?m)^#\s*(type: ignore|mypy: ignore-errors|pyright: (basic|report\w+=false))|\b(report\w+|typeCheckingMode)"?\s*[:=]\s*(false|"none"|"off")|\b(ignore_errors\s*=\s*[Tt]rue|(ignore|exclude)"?\s*[:=]\s*\[[^\]]*\])`,
		Strict: `typeCheckingMode"?\s*[:=]\s*"strict"`,
	}
	checker := sdk.Language{
		ID: checkerID, Extensions: extensions, Checker: true, Programs: []string{"ruff", "pyflakes"}, InstallHint: checkerHint,
		SkipDirs: server.SkipDirs, SkipMarkers: server.SkipMarkers, Variables: server.Variables,
		Toolchains: toolchainPlaces, RootMarkers: []string{pyproject, "ruff.toml", ".ruff.toml"},
	}
	return []sdk.Language{server, checker}, nil
}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	root := rootOf(s, req.Path)
	c := readConfig(s, root)
	env, err := chooseEnvironment(s, root, c)
	if err != nil {
		return sdk.Discovery{}, err
	}
	if s.Language == checkerID {
		return discoverChecker(ctx, s, req, root, env), nil
	}
	places, err := serverPlaces(s, root, c, env)
	if err != nil {
		return sdk.Discovery{}, err
	}
	d := findServer(ctx, s, req, places)
	d.Root = root
	if d.Server == nil {
		return d, nil
	}
	c = configOf(s, d.Server.Name, root)
	env, err = findEnvironment(ctx, s, root, c)
	if err != nil {
		return d, err
	}
	inner, err := subprojects(ctx, s, root)
	if err != nil {
		return d, err
	}
	editables := env.editables(s)
	d.Server.Env = pythonEnv()
	if err := s.Grant(ctx, slices.Concat(editables, c.extraPaths)...); err != nil {
		return d, err
	}
	d.Server.Watch = slices.Concat(c.files, env.sites, venvMarkers(s, append(inner, root)), d.Server.Command, []string{filepath.Join(root, pyproject)})
	d.Server.AsksForSettings = true
	extraPaths := slices.Concat(sourceFolders(inner), editables, pytestPaths(s, root))
	if d.Server.Name == tyName {
		d.Server.Command = append(d.Server.Command, "server")
		d.Server.Settings, err = tySettings(c, env, extraPaths)
	} else {
		d.Server.Command = append(d.Server.Command, "--stdio")
		d.Server.Settings, err = settings(env, extraPaths)
		// Offered workspace folders, older versions ask for their settings only when told that these have changed.
		d.Server.Capabilities = json.RawMessage(`{"workspace": {"workspaceFolders": false}}`)
	}
	if err != nil || !req.Verify {
		return d, err
	}
	d.Coverage, d.Gaps, err = coverage(ctx, s, root, c, env)
	return d, err
}

// settings are defaults: a project's own configuration wins over them.
func settings(env environment, extraPaths []string) (json.RawMessage, error) {
	python := map[string]any{}
	if env.interpreter != "" {
		python["pythonPath"] = env.interpreter
	} else {
		extraPaths = append(extraPaths, env.sites...)
	}
	python["analysis"] = map[string]any{
		"diagnosticMode":   "workspace", // otherwise a file that is not open is called clean
		"typeCheckingMode": "standard",  // basedpyright's own default warns of nearly every line of untyped code
		"autoSearchPaths":  true,
		"extraPaths":       extraPaths,
	}
	return json.Marshal(map[string]any{"python": python, "basedpyright": map[string]any{"analysis": python["analysis"]}})
}

// coverage says for doctor how a root is checked, and what in it is not.
func coverage(ctx context.Context, s *sdk.Session, root string, c config, env environment) (summary string, gaps []sdk.Gap, err error) {
	summary = fmt.Sprintf("types, with %s (%s)", cmp.Or(env.interpreter, env.dir, "no interpreter"), env.origin)
	if c.mode != "" {
		summary += ", in " + c.mode + " mode"
	}
	if env.interpreter == "" {
		gaps = append(gaps, sdk.Gap{
			Problem: "no Python interpreter runs, so its version and some packages are unknown",
			Fix:     "make an environment with `python3 -m venv .venv`, or set languages.python.interpreter",
		})
	}
	if c.mode == "off" {
		gaps = append(gaps, sdk.Gap{Problem: "typeCheckingMode is off, so only syntax and imports are checked", Fix: `set it to "standard"`})
	}
	for _, f := range env.frameworksWithoutStubs() {
		gaps = append(gaps, f.gap())
	}
	files, err := s.Files(ctx, append([]string{"*.py"}, usedIn...)...)
	var left, others int
	for _, path := range files {
		switch standing := c.standing(root, path); {
		case !fspath.Within(root, path):
		case !isSource(path):
			others++
		case standing == ignored, standing == excluded && !isTest(root, path):
			left++
		}
	}
	if left > 0 {
		summary += fmt.Sprintf("; files that the configuration excludes or ignores: %d", left)
	}
	if others > 0 {
		summary += fmt.Sprintf("; notebooks and Cython files, which are only searched for changed names: %d", others)
	}
	return summary, gaps, err
}

// Trace implements [sdk.Tracer], for the files that a configuration extends.
func (Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	manifests, err := s.Files(ctx, pyrightconfig, pyproject)
	readers := map[string][]string{}
	for _, manifest := range manifests {
		for _, extended := range readConfig(s, filepath.Dir(manifest)).files {
			if slices.Contains(paths, extended) && extended != manifest {
				readers[extended] = append(readers[extended], manifest)
			}
		}
	}
	return readers, err
}
