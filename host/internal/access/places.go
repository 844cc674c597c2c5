package access

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Tools keep credentials here. These stay hidden even where a grant holds them, as Cargo's home does.
var secretPlaces = strings.Fields(`
	~/.ssh ~/.gnupg ~/.aws ~/.azure ~/.kube ~/.docker ~/.password-store ~/.vault-token
	~/.netrc ~/_netrc ~/.git-credentials ~/.pgpass ~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.dockercfg ~/.env
	~/.cargo/credentials ~/.cargo/credentials.toml $CARGO_HOME/credentials $CARGO_HOME/credentials.toml
	~/.gem/credentials ~/.m2/settings.xml ~/.m2/settings-security.xml ~/.gradle/gradle.properties
	~/.terraform.d/credentials.tfrc.json ~/Library/Keychains $XDG_DATA_HOME/keyrings $XDG_DATA_HOME/uv/credentials
	~/.claude/.credentials.json ~/.codex/auth.json ~/.gemini/oauth_creds.json $XDG_DATA_HOME/opencode/auth.json
	$XDG_CONFIG_HOME/gcloud $XDG_CONFIG_HOME/gh $XDG_CONFIG_HOME/git/credentials
	$XDG_CONFIG_HOME/pypoetry $POETRY_CONFIG_DIR $XDG_CONFIG_HOME/hatch $HATCH_CONFIG`)

// These hold the files of many owners, so only the user can grant one of them, or a folder above one.
var sharedPlaces = strings.Fields(`
	~/Desktop ~/Documents ~/Downloads ~/go/src $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME $XDG_CACHE_HOME
	~/Library/Caches ~/Library/Preferences $TMPDIR /tmp /var/tmp /home /Users /etc /opt /run /srv /mnt /proc /dev`)

// The folders that the XDG variables stand for when they are unset.
var xdgDefaults = map[string][]string{
	"XDG_CONFIG_HOME": {".config", "Library/Application Support"}, "XDG_CACHE_HOME": {".cache", "Library/Caches"},
	"XDG_DATA_HOME": {".local/share"}, "XDG_STATE_HOME": {".local/state"},
}

// expand returns the paths that patterns such as ~/x and $NAME/x stand for.
// A variable may hold a list, and an XDG one stands for its default too.
func expand(patterns []string) (paths []string) {
	home, _ := os.UserHomeDir()
	for _, pattern := range patterns {
		first, rest, _ := strings.Cut(pattern, "/")
		starts := []string{first + "/"}
		if variable, ok := strings.CutPrefix(first, "$"); ok {
			starts = filepath.SplitList(os.Getenv(variable))
			for _, dir := range xdgDefaults[variable] {
				starts = append(starts, filepath.Join(home, dir))
			}
		} else if first == "~" {
			starts = []string{home}
		}
		for _, start := range starts {
			if filepath.IsAbs(start) {
				paths = append(paths, filepath.Join(start, rest))
			}
		}
	}
	return paths
}

// places are those lists on this machine, by their real paths.
type places struct {
	home            string // "" if there is none
	secrets, shared []string
}

func findPlaces(shown []string) places {
	var p places
	if home, err := os.UserHomeDir(); err == nil {
		p.home = resolved(home)
	}
	for _, place := range expand(secretPlaces) {
		isShown := slices.ContainsFunc(shown, func(path string) bool { return workspace.Within(place, path) })
		if !isShown {
			p.secrets = append(p.secrets, resolved(place))
		}
	}
	p.secrets = append(p.secrets, resolved(userdir.State()))
	if sockets, err := userdir.Runtime(); err == nil {
		p.secrets = append(p.secrets, resolved(sockets))
	}
	for _, place := range expand(sharedPlaces) {
		p.shared = append(p.shared, resolved(place))
	}
	return p
}

func (p places) isSecret(path string) bool { return withinAny(p.secrets, path) }

// isShared reports whether a folder is a shared place or lies above one, as the home folder does.
func (p places) isShared(dir string) bool {
	return slices.ContainsFunc(p.shared, func(place string) bool { return workspace.Within(dir, place) })
}

// isHiddenInHome reports whether a path lies where programs keep their own data.
func (p places) isHiddenInHome(path string) bool {
	if p.home == "" || !workspace.Within(p.home, path) {
		return false
	}
	entry, _, _ := strings.Cut(workspace.Root(p.home).Rel(path), "/")
	return strings.HasPrefix(entry, ".") || entry == "Library" || entry == "AppData"
}
