// Package python is the driver for Python: pyright or basedpyright, and ruff or
// pyflakes as the fast checker.
//
// The server answers for one file at a time, and slowly, so the driver reads
// enough of the sources itself to know which files an edit can affect.
package python

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	checkerID   = "ruff"
	installHint = "npm install -g pyright"
)

var extensions = map[string]string{".py": "python", ".pyi": "python"}

// Driver is the Python driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	server := sdk.Language{
		ID: "python", Extensions: extensions, InstallHint: installHint,
		RootMarkers: packageMarkers,
		Manifests:   []string{pyrightconfig, pyproject},
		Inputs:      []string{"py.typed"},
		SkipDirs:    []string{"__pycache__", "site-packages", ".venv", ".tox", ".nox", ".mypy_cache", ".pytest_cache", ".ruff_cache"},
		SkipMarkers: []string{"pyvenv.cfg"},
		Variables:   slices.Concat(activated, passedOn),
	}
	checker := sdk.Language{
		ID: checkerID, Extensions: extensions, Checker: true, InstallHint: checkerHint,
		SkipDirs: server.SkipDirs, SkipMarkers: server.SkipMarkers, Variables: server.Variables,
	}
	return []sdk.Language{server, checker}, nil
}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	root := rootOf(s, req.Path)
	c := readConfig(s, root)
	env := findVenv(s, root, c)
	if s.Language == checkerID {
		return discoverChecker(ctx, s, req, root, env), nil
	}
	d := findServer(ctx, s, req, serverPlaces(s, root, c, env))
	if d.Root = root; d.Server == nil {
		return d, nil
	}
	inner, err := subprojects(ctx, s, root)
	if err != nil {
		return d, err
	}
	d.Server.Command = append(d.Server.Command, "--stdio")
	d.Server.Env = pythonEnv()
	d.Server.Read = append(env.sitePackages(), cmp.Or(string(env), root))
	d.Server.Watch = append(slices.Concat(c.files, env.sitePackages(), venvMarkers(append(inner, root))),
		d.Server.Command[0], filepath.Join(root, pyproject))
	d.Server.Settings, err = settings(env, append(sourceFolders(inner), env.editables(s)...))
	return d, err
}

func serverPlaces(s *sdk.Session, root string, c config, env venv) []string {
	names := []string{"pyright-langserver", "basedpyright-langserver"}
	if c.based {
		slices.Reverse(names)
	}
	var places []string
	for _, dir := range s.Parents(filepath.Join(root, pyproject)) {
		for _, name := range names {
			places = append(places, filepath.Join(dir, "node_modules", ".bin", name))
		}
	}
	return slices.Concat(env.programs(names...), places, sdk.OnPath(names...))
}

// findServer is [sdk.Session.Find] for servers that no command makes exit with 0.
func findServer(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, places []string) sdk.Discovery {
	d := sdk.Discovery{Searched: places}
	for _, place := range places {
		one := s.Find(ctx, req, sdk.Search{Places: []string{place}})
		if one.Server != nil && req.Verify {
			var err error
			if one.Server.Version, err = probe(ctx, s, one.Server.Command[0]); err != nil {
				one = sdk.Discovery{Broken: fmt.Sprintf("%s does not run: %v", place, err)}
			}
		}
		if d.Server, d.Broken = one.Server, cmp.Or(d.Broken, one.Broken); d.Server != nil {
			break
		}
	}
	if d.Broken != "" {
		d.Fix = "check that node runs, then reinstall the server: " + installHint
	}
	return d
}

// probe starts a server with no transport, of which it complains once it has
// loaded. The batch checker beside it knows the version.
func probe(ctx context.Context, s *sdk.Session, program string) (version string, err error) {
	out, err := s.Run(ctx, sdk.Command{Args: []string{program}, Env: pythonEnv()})
	if err != nil {
		return "", err
	}
	if !bytes.Contains(out.Stderr, []byte("Connection input stream is not set")) {
		return "", out.Failure()
	}
	checker := filepath.Join(filepath.Dir(program), strings.Replace(filepath.Base(program), "-langserver", "", 1))
	out, _ = s.Run(ctx, sdk.Command{Args: []string{checker, "--version"}, Env: pythonEnv()})
	return at(strings.Fields(string(out.Stdout)), 1), ctx.Err()
}

// The variables that decide which interpreter runs, and what it can import.
var passedOn = []string{"PYTHONPATH", "PYTHONUSERBASE", "PYENV_ROOT", "PYENV_VERSION"}

// pythonEnv lets an interpreter find the user's packages, although its home is private.
func pythonEnv() map[string]string {
	env := map[string]string{"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"} // PyPI's wrapper would look for updates
	if home, err := os.UserHomeDir(); err == nil && fspath.Exists(filepath.Join(home, ".local", "lib")) {
		env["PYTHONUSERBASE"] = filepath.Join(home, ".local")
	}
	for _, name := range passedOn {
		if value, ok := os.LookupEnv(name); ok {
			env[name] = value
		}
	}
	return env
}

// venvMarkers returns the files that will appear if one of the folders gets an environment.
func venvMarkers(dirs []string) (markers []string) {
	for _, dir := range dirs {
		for _, name := range venvNames {
			markers = append(markers, filepath.Join(dir, name, "pyvenv.cfg"))
		}
	}
	return markers
}

// settings are defaults: a project's own configuration wins over them.
func settings(env venv, extraPaths []string) (json.RawMessage, error) {
	python := map[string]any{}
	if interpreter := env.interpreter(); interpreter != "" {
		python["pythonPath"] = interpreter
	} else {
		extraPaths = append(extraPaths, env.sitePackages()...)
	}
	python["analysis"] = map[string]any{
		"diagnosticMode":   "workspace", // otherwise a file that is not open is called clean
		"typeCheckingMode": "standard",  // basedpyright's own default warns of nearly every line of untyped code
		"autoSearchPaths":  true,
		"extraPaths":       extraPaths,
	}
	return json.Marshal(map[string]any{"python": python, "basedpyright": map[string]any{"analysis": python["analysis"]}})
}
