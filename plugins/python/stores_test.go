package python

import (
	"os"
	"path/filepath"
	"testing"
)

func TestFoldersOnAMac(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_DATA_HOME", "")
	t.Setenv("XDG_CACHE_HOME", "/cache")
	defer func(was string) { thisSystem = was }(thisSystem)
	thisSystem = "darwin"
	for _, version := range []string{"3.9", "3.12"} {
		if err := os.MkdirAll(filepath.Join(home, "Library", "Python", version), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range [][2]string{
		{userBase(), home + "/Library/Python/3.12"},
		{userFolder("XDG_DATA_HOME", "~/.local/share", "Application Support", "hatch"), home + "/Library/Application Support/hatch"},
		{userFolder("XDG_CACHE_HOME", "~/.cache", "Caches", "pypoetry"), "/cache/pypoetry"},
		{hatchHash("/Users/Me/Shop"), pathHash("/users/me/shop")},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}
