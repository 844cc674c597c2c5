package pool

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/access"
)

var managerVariables = strings.Fields(`ASDF_DIR ASDF_DATA_DIR ASDF_CONFIG_FILE MISE_DATA_DIR MISE_CONFIG_DIR MISE_TRUSTED_CONFIG_PATHS
	PYENV_ROOT PYENV_VERSION NODENV_ROOT NODENV_VERSION GOENV_ROOT GOENV_VERSION RBENV_ROOT RBENV_VERSION VOLTA_HOME PROTO_HOME`)

// linkManagers lays links to the user's version managers, whose shims look for
// them in the home. It leaves alone what is there already.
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
	for _, place := range access.VersionManagers {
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
