// Package userdir names the folders in which houston-lsp keeps a user's files.
package userdir

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const product = "houston-lsp"

func under(variable string, fallback func() (string, error)) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, product)
	}
	if dir, err := fallback(); err == nil {
		return filepath.Join(dir, product)
	}
	// With no home folder, nothing outlives the temporary one.
	dir, _ := Runtime()
	return filepath.Join(dir, strings.ToLower(variable))
}

// Config holds the settings and the user's drivers.
func Config() string { return under("XDG_CONFIG_HOME", os.UserConfigDir) }

// Cache holds the private folders of sandboxed programs. It can be deleted.
func Cache() string { return under("XDG_CACHE_HOME", os.UserCacheDir) }

// State holds what no sandbox may see or change: plans, journals and sessions.
func State() string {
	return under("XDG_STATE_HOME", func() (string, error) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "state"), err
	})
}

// Memory holds what is better kept than lost, such as the old texts of hooks.
// It is State if that can be written, and else lies in Runtime.
func Memory() (string, error) {
	err := Writable(State())
	if err == nil {
		return State(), nil
	}
	runtime, otherErr := Runtime()
	if otherErr != nil || Writable(runtime) != nil {
		return State(), fmt.Errorf("houston-lsp's state folder can't be written: %w; set XDG_STATE_HOME", err)
	}
	return filepath.Join(runtime, "state"), nil
}

// Writable creates a folder if need be, and says why no file can be made in it.
func Writable(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return canWrite(dir)
}

// Scratch returns a folder in which to make private ones for sockets: Runtime, or else the system's temporary folder.
func Scratch() string {
	if dir, err := Runtime(); err == nil && canWrite(dir) == nil {
		return dir
	}
	if len(os.TempDir()) > longestSocketDir && unix {
		return "/tmp"
	}
	return os.TempDir()
}

// A socket's whole path must fit in about a hundred bytes.
const longestSocketDir = 40

// Runtime creates the folder for sockets, which only the user can enter.
func Runtime() (string, error) {
	dir := runtimeDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	if info, err := os.Lstat(dir); err != nil || !private(info) {
		return "", fmt.Errorf("%s is not a folder that only you can enter; remove it, or set XDG_RUNTIME_DIR", dir)
	}
	return dir, nil
}

func runtimeDir() string {
	// The last that fits wins. Agents often start MCP servers without XDG_RUNTIME_DIR, hence its usual value.
	parent := "/tmp"
	for _, dir := range []string{os.TempDir(), fmt.Sprint("/run/user/", os.Getuid()), os.Getenv("XDG_RUNTIME_DIR")} {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && filepath.IsAbs(dir) && (len(dir) <= longestSocketDir || !unix) {
			parent = dir
		}
	}
	return filepath.Join(parent, fmt.Sprintf("%s-%d", product, os.Getuid()))
}

// Key returns a short file name that stands for the parts.
func Key(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}
