package pool

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	// A project's private folder holds the project's path in this file, whose time stamp is the last use.
	markerName = "project"
	tempPrefix = "tmp"

	privateAge = 30 * 24 * time.Hour
)

func privateDir(root workspace.Root) string {
	cache := userdir.Cache()
	_ = os.MkdirAll(cache, 0o700)
	// Sandboxes go by real paths, and so do the answers of servers.
	if resolved, err := filepath.EvalSymlinks(cache); err == nil {
		cache = resolved
	}
	return filepath.Join(cache, userdir.Key(string(root)))
}

func markUsed(root workspace.Root) error {
	dir := privateDir(root)
	if now := time.Now(); os.Chtimes(filepath.Join(dir, markerName), now, now) == nil {
		return nil
	}
	// The tag keeps backups out, and our own index if the project holds the cache.
	tag := []byte("Signature: 8a477f597d28d172789f06886806bc55\n")
	return errors.Join(
		os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(filepath.Dir(dir), "CACHEDIR.TAG"), tag, 0o600),
		os.WriteFile(filepath.Join(dir, markerName), []byte(root), 0o600),
	)
}

// prune removes the private folders of projects that are gone or long unused.
func prune() {
	entries, _ := os.ReadDir(userdir.Cache())
	for _, entry := range entries {
		dir := filepath.Join(userdir.Cache(), entry.Name())
		if info, err := os.Stat(filepath.Join(dir, markerName)); err == nil && time.Since(info.ModTime()) > privateAge {
			removePrivate(dir)
		} else {
			removeIfOrphaned(dir)
		}
	}
}

func removeIfOrphaned(dir string) {
	if root, err := os.ReadFile(filepath.Join(dir, markerName)); err == nil && len(root) > 0 {
		if _, err := os.Stat(string(root)); workspace.Absent(err) {
			removePrivate(dir)
		}
	}
}

func removePrivate(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	// Some tools leave folders that their owner may not write to.
	if root, err := os.OpenRoot(dir); err == nil {
		defer root.Close()
		_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(name, 0o700)
			}
			return nil
		})
	}
	_ = os.RemoveAll(dir)
}
