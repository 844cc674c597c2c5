package python

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var (
	venvNames = []string{".venv", "venv", "env", ".env", ".pixi/envs/default"}
	activated = []string{"VIRTUAL_ENV", "CONDA_PREFIX"}
)

// An environment is an interpreter and the packages that it can import.
type environment struct {
	dir         string // empty unless it is a virtual one
	interpreter string // empty if there is none that is left to run
	sites       []string
	origin      string // how it was found, for doctor
}

func virtual(dir, origin string) environment {
	e := environment{dir: dir, origin: origin}
	e.sites = append(glob(dir, "lib/*/site-packages"), glob(dir, "Lib/site-packages")...)
	if len(e.sites) == 0 && !fspath.Exists(filepath.Join(dir, "pyvenv.cfg")) {
		return environment{}
	}
	e.interpreter = fspath.FirstProgram(e.programs("python", "python3")...)
	return e
}

// ownEnvironment returns the one that is in a folder, or that a tool keeps for it elsewhere.
func ownEnvironment(s *sdk.Session, dir string) environment {
	for _, name := range venvNames {
		if e := virtual(filepath.Join(dir, name), "the project's"); e.dir != "" {
			return e
		}
	}
	for _, store := range stores(s, dir) {
		for _, place := range store.places {
			if e := virtual(place, store.tool+"'s"); e.dir != "" {
				return e
			}
		}
	}
	return environment{}
}

var systemSites = regexp.MustCompile(`(?mi)^include-system-site-packages\s*=\s*true`)

func findEnvironment(ctx context.Context, s *sdk.Session, root string, c config) (environment, error) {
	e, err := chooseEnvironment(s, root, c)
	if err != nil {
		return e, err
	}
	e = e.complete(ctx, s, root)
	return e, s.Grant(ctx, append([]string{e.interpreter}, e.sites...)...)
}

// chooseEnvironment prefers the project's own environment to the one that is activated.
func chooseEnvironment(s *sdk.Session, root string, c config) (environment, error) {
	var o options
	if err := s.Options(&o); err != nil {
		return environment{}, err
	}
	if o.Interpreter != "" {
		return configured(s, root, o.Interpreter)
	}
	if c.venv != "" {
		if e := virtual(c.venv, "the configuration's"); e.dir != "" {
			return e, nil
		}
	}
	for _, dir := range s.Parents(filepath.Join(root, pyproject)) {
		if e := ownEnvironment(s, dir); e.dir != "" {
			return e, nil
		}
	}
	for _, name := range activated {
		if dir := os.Getenv(name); filepath.IsAbs(dir) && virtual(dir, "").dir != "" {
			return virtual(dir, "from "+name), nil
		}
	}
	return environment{interpreter: fspath.FirstProgram(sdk.OnPath("python3", "python")...), origin: "from PATH"}, nil
}

const fromSettings = "from the settings"

// configured takes an environment's folder, an interpreter, or the name of one on PATH.
func configured(s *sdk.Session, root, choice string) (environment, error) {
	choice = expandHome(choice)
	places := []string{fspath.Resolve(root, choice), fspath.Resolve(s.Project, choice)}
	if filepath.Base(choice) == choice {
		places = append(places, sdk.OnPath(choice)...)
	}
	for _, place := range places {
		if e := virtual(place, fromSettings); e.dir != "" {
			return e, nil
		}
		program, err := exec.LookPath(place)
		if err != nil {
			continue
		}
		e := environment{origin: fromSettings}
		if dir := filepath.Dir(filepath.Dir(program)); fspath.Exists(filepath.Join(dir, "pyvenv.cfg")) {
			e = virtual(dir, fromSettings)
		}
		e.interpreter = program
		return e, nil
	}
	return environment{}, fmt.Errorf("the setting languages.python.interpreter names %s, which is neither a program nor an environment; correct it", choice)
}

// answers holds what each interpreter printed, since discovery is repeated for every folder.
var answers sync.Map

// It leaves the working folder off the path, so that no file of the project is run.
const describeInterpreter = `import sys; sys.path = [p for p in sys.path if p]; import site
print("\n".join([sys.executable] + sys.path + [site.getusersitepackages()]))`

// complete asks the interpreter where its packages are, unless its folder tells. It may be a version manager's shim.
func (e environment) complete(ctx context.Context, s *sdk.Session, root string) environment {
	if e.interpreter == "" {
		return e
	}
	if e.dir != "" {
		if marker, _ := s.ReadFile(filepath.Join(e.dir, "pyvenv.cfg")); !systemSites.Match(marker) {
			return e
		}
	}
	pinned, _ := s.ReadFile(filepath.Join(root, ".python-version"))
	key := [3]string{e.interpreter, inOrigin(s, root), string(pinned)}
	answer, known := answers.Load(key)
	if !known {
		out, err := s.Run(ctx, sdk.Command{Args: []string{e.interpreter, "-c", describeInterpreter}, Dir: root, Env: pythonEnv()})
		if err != nil || out.ExitCode != 0 {
			return e
		}
		answer, _ = answers.LoadOrStore(key, string(out.Stdout))
	}
	lines := strings.Split(strings.ReplaceAll(answer.(string), "\r", ""), "\n")
	if filepath.IsAbs(lines[0]) {
		e.interpreter = lines[0]
	}
	e.sites = nil
	for _, dir := range lines {
		if isSite(dir) && !slices.Contains(e.sites, dir) {
			e.sites = append(e.sites, dir)
		}
	}
	return e
}

func isSite(dir string) bool {
	return filepath.Base(dir) == "site-packages" || filepath.Base(dir) == "dist-packages"
}

// programs returns the places of the environment's own programs.
func (e environment) programs(names ...string) (places []string) {
	for _, name := range choose(e.dir == "", nil, names) {
		places = append(places, filepath.Join(e.dir, choose(runtime.GOOS == "windows", "Scripts", "bin"), name))
	}
	return places
}

// has reports whether a file or folder is installed.
func (e environment) has(name string) bool {
	return slices.ContainsFunc(e.sites, func(site string) bool { return fspath.Exists(filepath.Join(site, name)) })
}

// For a flat layout, setuptools writes an import hook with this table, which no server can follow.
var (
	hookTable = regexp.MustCompile(`(?m)^MAPPING\b.*`)
	hookEntry = regexp.MustCompile(`['"](\w+)['"]: ['"]([^'"]+)['"]`)
)

// editables returns the folders whose sources are installed as they are. The
// environment names them in the user's own tree, also when a copy stands for it.
func (e environment) editables(s *sdk.Session) []string {
	var dirs []string
	add := func(dir string) {
		dir = move(filepath.Clean(dir), s.Origin, s.Project)
		if filepath.IsAbs(dir) && !isSite(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, site := range e.sites {
		for _, file := range glob(site, "*.pth") {
			content, _ := s.ReadFile(file)
			for line := range strings.Lines(string(content)) {
				add(strings.TrimSpace(line))
			}
		}
		for _, file := range glob(site, "__editable___*_finder.py") {
			content, _ := s.ReadFile(file)
			for _, entry := range hookEntry.FindAllStringSubmatch(string(hookTable.Find(content)), -1) {
				if filepath.Base(entry[2]) == entry[1] {
					add(filepath.Dir(entry[2]))
				}
			}
		}
	}
	return dirs
}

// venvMarkers returns the files that will appear or change if one of the folders gets an environment.
func venvMarkers(s *sdk.Session, dirs []string) (markers []string) {
	for _, dir := range dirs {
		for _, name := range venvNames {
			markers = append(markers, filepath.Join(dir, name, "pyvenv.cfg"))
		}
		for _, store := range stores(s, dir) {
			markers = append(markers, store.watch...)
		}
	}
	return markers
}

// The variables that decide which interpreter and which server run, and what they can import.
var passedOn = []string{
	"PYTHONPATH", "PYTHONUSERBASE", "PYENV_ROOT", "PYENV_VERSION",
	"PYRIGHT_PYTHON_CACHE_DIR", "PYRIGHT_PYTHON_ENV_DIR", "PYRIGHT_PYTHON_FORCE_VERSION",
}

// What the user's environment names, the settings of tools that keep environments, and the caches that packages link into.
var toolchainPlaces = []string{
	"$VIRTUAL_ENV", "$PYTHONPATH", "$XDG_CACHE_HOME/uv/archive-v0",
	"$XDG_CACHE_HOME/pyright-python", "$PYRIGHT_PYTHON_CACHE_DIR/pyright-python", "$PYRIGHT_PYTHON_ENV_DIR",
	"$XDG_CONFIG_HOME/pypoetry/config.toml", "$POETRY_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/hatch/config.toml", "$HATCH_CONFIG",
	"$XDG_CACHE_HOME/pypoetry/virtualenvs/envs.toml", "$POETRY_CACHE_DIR/virtualenvs/envs.toml", "$POETRY_VIRTUALENVS_PATH/envs.toml",
	"~/.virtualenvs/envs.toml",
}

// pythonEnv lets programs find the user's packages, although their home is private.
func pythonEnv() map[string]string {
	env := map[string]string{"PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"} // PyPI's wrapper would look for updates
	if base := userBase(); base != "" {
		env["PYTHONUSERBASE"] = base
	}
	// The wrapper keeps the node and the pyright that it has downloaded here.
	if cache := folderFrom("XDG_CACHE_HOME", "~/.cache"); fspath.Exists(filepath.Join(cache, "pyright-python")) {
		env["PYRIGHT_PYTHON_CACHE_DIR"] = cache
	}
	for _, name := range passedOn {
		if value, ok := os.LookupEnv(name); ok && value != "latest" { // which would need the network
			env[name] = value
		}
	}
	return env
}
