package userdir

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2/maybe"
)

// Save writes a value as JSON, whole or not at all, for the user's eyes only.
func Save(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return maybe.WriteFile(path, data, 0o600)
}

// Keep is [Save] for what must outlast a process, but not a power cut. It does not wait for the disk.
func Keep(path string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return KeepBytes(path, data)
}

// KeepBytes is [Keep] for a file that is not JSON.
func KeepBytes(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	fresh := path + "." + rand.Text()
	if err := os.WriteFile(fresh, data, 0o600); err != nil {
		return errors.Join(err, os.Remove(fresh))
	}
	return os.Rename(fresh, path)
}

// Load reads what [Save] or [Keep] wrote.
func Load(path string, value any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

// Prune removes the entries of a folder that have not changed for some time.
func Prune(dir string, age time.Duration) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}
