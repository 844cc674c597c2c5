package pool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A version manager puts shims on PATH, which look in the user's home for the
// real program. A sandbox has a home of its own, so it gets links to those
// places. They are read-only there, and hold no credentials.
var managerPlaces = []string{
	".asdf", ".asdfrc", ".tool-versions", ".pyenv", ".nodenv", ".goenv", ".rbenv", ".jenv", ".volta", ".proto", ".nvm", ".sdkman",
	".local/share/mise", ".config/mise", ".local/state/mise/trusted-configs",
}

var managerVariables = strings.Fields(`ASDF_DIR ASDF_DATA_DIR ASDF_CONFIG_FILE MISE_DATA_DIR MISE_CONFIG_DIR MISE_TRUSTED_CONFIG_PATHS
	PYENV_ROOT PYENV_VERSION NODENV_ROOT NODENV_VERSION GOENV_ROOT GOENV_VERSION RBENV_ROOT RBENV_VERSION VOLTA_HOME PROTO_HOME`)

// linkManagers lays those links, where the home has nothing of that name yet.
func (at *site) linkManagers() {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return
	}
	home, err := os.OpenRoot(at.home)
	if err != nil {
		return
	}
	defer home.Close()
	for _, place := range managerPlaces {
		target := filepath.Join(userHome, place)
		if _, err := os.Stat(target); err == nil {
			_ = home.MkdirAll(filepath.Dir(place), 0o700)
			_ = home.Symlink(target, place)
		}
	}
}

// managerEnv returns the variables that say where the managers are, and which version to run.
func managerEnv() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		choosesVersion := strings.HasSuffix(name, "_VERSION") && (strings.HasPrefix(name, "ASDF_") || strings.HasPrefix(name, "MISE_"))
		if choosesVersion || slices.Contains(managerVariables, name) {
			env[name] = value
		}
	}
	return env
}
