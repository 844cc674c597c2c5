package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The folders in which systems and their package managers install programs.
var systemFolders = strings.Fields(`
	/usr /bin /sbin /lib /lib32 /lib64 /libx32
	/nix/store /nix/var/nix/profiles /run/current-system /gnu/store /snap /var/lib/snapd/snap /var/lib/gems /var/lib/ghc
	/opt/homebrew /opt/local /opt/rh /home/linuxbrew/.linuxbrew
	/System/Library /Library/Developer /Library/Frameworks /Library/Java /Applications/Xcode*.app
	/sys/devices/system/cpu /sys/fs/cgroup /sys/kernel/mm`)

// Services keep their passwords in /etc, so only what toolchains need of it is readable.
var systemSettings = strings.Fields(`
	ld.so.* ld-musl-* alternatives passwd group nsswitch.conf hosts localtime os-release
	ssl/openssl.cnf crypto-policies pki/java static profiles
	java* maven/m2.conf maven/logging m2.conf python* clang*`)

// System returns the files and folders that any program may need in order to run.
func System() []string { return slices.Clone(system()) }

var system = sync.OnceValue(func() (paths []string) {
	patterns := slices.Clone(systemFolders)
	for _, name := range systemSettings {
		patterns = append(patterns, "/etc/"+name)
	}
	// Some sites keep home folders under /usr.
	var homes []string
	if home, err := os.UserHomeDir(); err == nil && home != "/" {
		homes = existing([]string{home})
	}
	for _, pattern := range patterns {
		found, _ := filepath.Glob(pattern)
		for _, path := range found {
			if withinAny(homes, path) {
				paths = append(paths, path)
			} else {
				paths = append(paths, Around(path, homes)...)
			}
		}
	}
	return paths
})
