package host_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The project and the settings of the examples.
var (
	project  string
	settings []byte
)

func TestMain(m *testing.M) {
	if _, err := exec.LookPath("gopls"); err != nil && os.Getenv("CI") == "" {
		fmt.Println("skipping the examples: gopls is not installed; run `make test`")
		return
	}
	dir, err := os.MkdirTemp("", "examples")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	project = filepath.Join(dir, "fleet")
	settings = fmt.Appendf(nil, `{"pluginDirs": [%q], "lspEnabled": "always"}`, dir)
	err = errors.Join(
		exec.Command("go", "build", "-o", dir, "./cmd/...", "../plugins/go/cmd/...").Run(),
		os.Setenv("XDG_STATE_HOME", filepath.Join(dir, "state")), os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache")),
		os.Mkdir(project, 0o755),
		os.WriteFile(filepath.Join(project, "go.mod"), []byte("module example.com/fleet\n\ngo 1.22\n"), 0o644),
		os.WriteFile(filepath.Join(project, "fuel.go"), []byte("package fleet\n\nfunc Range(litres int) int { return litres * 14 }\n"), 0o644),
		os.WriteFile(filepath.Join(project, "route.go"), []byte("package fleet\n\nvar Longest = Range(40)\n"), 0o644),
	)
	if err != nil {
		panic(err)
	}
	m.Run()
}
