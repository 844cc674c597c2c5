package python

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// Poetry, Pipenv and Hatch keep a project's environment in a folder of their own,
// under a hash of the project's path. Asking them would take a second, and their home.

var storeVariables = []string{
	"XDG_CACHE_HOME", "XDG_DATA_HOME", "POETRY_CACHE_DIR", "POETRY_CONFIG_DIR", "POETRY_VIRTUALENVS_PATH",
	"WORKON_HOME", "PIPENV_CUSTOM_VENV_NAME", "HATCH_DATA_DIR", "HATCH_CONFIG", "UV_PROJECT_ENVIRONMENT",
}

// A store is where a tool may keep a project's environment.
type store struct {
	tool   string
	places []string // the preferred first
	watch  []string // these change when it makes or picks another
}

// stores returns those of the tools that may manage a folder.
func stores(s *sdk.Session, dir string) (found []store) {
	dir = inOrigin(s, dir)
	if fspath.Exists(filepath.Join(dir, "Pipfile")) {
		found = append(found, pipenvStore(s, dir))
	}
	if !fspath.Exists(filepath.Join(dir, pyproject)) {
		return found
	}
	if place := os.Getenv("UV_PROJECT_ENVIRONMENT"); place != "" && dir == s.Origin {
		place = fspath.Resolve(dir, place)
		found = append(found, store{"uv", []string{place}, []string{filepath.Join(place, "pyvenv.cfg")}})
	}
	return append(found, poetryStore(s, dir), hatchStore(s, dir))
}

func pathHash(path string) string {
	sum := sha256.Sum256([]byte(path))
	return base64.URLEncoding.EncodeToString(sum[:6])
}

func poetryStore(s *sdk.Session, dir string) store {
	configDir := folderFrom("POETRY_CONFIG_DIR", userFolder("XDG_CONFIG_HOME", "~/.config", "Application Support", "pypoetry"))
	local, global := readTOML(s, filepath.Join(dir, "poetry.toml")), readTOML(s, filepath.Join(configDir, "config.toml"))
	setting := func(variable, key, otherwise string) string {
		return expandHome(cmp.Or(os.Getenv(variable), lookUpText(local, key), lookUpText(global, key), otherwise))
	}
	cache := setting("POETRY_CACHE_DIR", "cache-dir", userFolder("XDG_CACHE_HOME", "~/.cache", "Caches", "pypoetry"))
	home := setting("POETRY_VIRTUALENVS_PATH", "virtualenvs.path", "{cache-dir}/virtualenvs")
	home = fspath.Resolve(dir, strings.ReplaceAll(home, "{cache-dir}", cache))

	// There is one for each version of Python, and `poetry env use` records a choice.
	choices := filepath.Join(home, "envs.toml")
	places := glob(home, "*-"+pathHash(dir)+"-py*")
	slices.SortFunc(places, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(b, a)) })
	for name, choice := range readTOML(s, choices) {
		if strings.HasSuffix(name, "-"+pathHash(dir)) {
			places = slices.Insert(places, 0, filepath.Join(home, name+"-py"+lookUpText(choice, "minor")))
		}
	}
	if len(places) == 0 {
		return store{"Poetry", nil, []string{home}}
	}
	return store{"Poetry", places, []string{choices}}
}

func pipenvStore(s *sdk.Session, dir string) store {
	home := fspath.Resolve(dir, folderFrom("WORKON_HOME", filepath.Join(folderFrom("XDG_DATA_HOME", "~/.local/share"), "virtualenvs")))
	var places []string
	named, _ := s.ReadFile(filepath.Join(dir, ".venv"))
	if name := cmp.Or(strings.TrimSpace(string(named)), os.Getenv("PIPENV_CUSTOM_VENV_NAME")); name != "" {
		places = append(places, fspath.Resolve(choose(filepath.Base(name) == name, home, dir), name))
	}
	places = append(places, glob(home, "*-"+pathHash(filepath.Join(dir, "Pipfile"))+"*")...)
	return store{"Pipenv", places, choose(len(places) == 0, []string{home}, nil)}
}

func hatchStore(s *sdk.Session, dir string) store {
	configDir := userFolder("XDG_CONFIG_HOME", "~/.config", "Application Support", "hatch")
	global := readTOML(s, folderFrom("HATCH_CONFIG", filepath.Join(configDir, "config.toml")))
	manifest := readTOML(s, filepath.Join(dir, pyproject))
	data := cmp.Or(lookUpText(global, "dirs.data"), userFolder("XDG_DATA_HOME", "~/.local/share", "Application Support", "hatch"))
	home := cmp.Or(lookUpText(global, "dirs.env.virtual"), filepath.Join(folderFrom("HATCH_DATA_DIR", data), "env", "virtual"))
	home = fspath.Resolve(dir, expandHome(home))

	// The default environment has the project's name. The others are for tests, linters and the like.
	name := normalName(lookUpText(manifest, "project.name"))
	own := choose(fspath.Within(dir, home), home, filepath.Join(home, name, hatchHash(dir)))
	places := slices.Concat([]string{filepath.Join(own, name)}, glob(own, "hatch-test*"), glob(own, "test*"), glob(own, "dev*"))
	path := cmp.Or(lookUpText(readTOML(s, filepath.Join(dir, "hatch.toml")), "envs.default.path"), lookUpText(manifest, "tool.hatch.envs.default.path"))
	if path != "" {
		places = slices.Insert(places, 0, fspath.Resolve(dir, expandHome(path)))
	}
	return store{"Hatch", places, []string{filepath.Join(places[0], "pyvenv.cfg")}}
}

// thisSystem decides where tools keep their files. Tests set another.
var thisSystem = runtime.GOOS

// userFolder returns a tool's folder under an XDG one or, on macOS with none set, one of ~/Library.
func userFolder(variable, otherwise, inLibrary, tool string) string {
	if thisSystem == "darwin" {
		otherwise = "~/Library/" + inLibrary
	}
	return filepath.Join(folderFrom(variable, otherwise), tool)
}

// hatchHash is that of a project's folder. Hatch folds its case where the file system usually does.
func hatchHash(dir string) string {
	if thisSystem == "darwin" || thisSystem == "windows" {
		dir = strings.ToLower(dir)
	}
	return pathHash(dir)
}

// userBase returns where `pip install --user` has put packages, or "".
func userBase() string {
	if versions := glob(expandHome("~/Library/Python"), "3.*"); thisSystem == "darwin" && len(versions) > 0 {
		return slices.MaxFunc(versions, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
	}
	if fspath.Exists(expandHome("~/.local/lib")) {
		return expandHome("~/.local")
	}
	return ""
}

func folderFrom(variable, otherwise string) string {
	return expandHome(cmp.Or(os.Getenv(variable), otherwise))
}

func expandHome(path string) string {
	rest, inHome := strings.CutPrefix(path, "~/")
	home, err := os.UserHomeDir()
	return choose(inHome && err == nil, filepath.Join(home, rest), path)
}
