package drivertest

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

const hostPackage = "github.com/houstonlsp/houston-lsp/host/cmd/houston-lsp"

var builds sync.Map // by package: a func() (string, error)

// Build compiles a main package, with the race detector if the test has it, and
// returns the path of the program. It is named after the package's folder, and is alone in its own.
func Build(t testing.TB, mainPackage string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(mainPackage, sync.OnceValues(func() (string, error) { return build(mainPackage) }))
	program, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("building %s: %v", mainPackage, err)
	}
	return program
}

func goCommand(dir string, args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// build runs go in the package's own folder, so that a driver's module need not
// require what the host does. The program is kept, which spares the next test a link.
func build(mainPackage string) (string, error) {
	dir, err := goCommand("", "list", "-e", "-find", "-f", "{{.Dir}}", mainPackage)
	if err != nil || dir == "" {
		return "", fmt.Errorf("there is no such package: %w", err)
	}
	cache, err := goCommand("", "env", "GOCACHE")
	if err != nil {
		return "", err
	}
	info, _ := debug.ReadBuildInfo()
	race := info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	key := sha256.Sum256(fmt.Append(nil, dir, race))
	out := filepath.Join(filepath.Dir(cache), "houston-lsp-drivertest", fmt.Sprintf("%x", key[:8]))
	if err := os.MkdirAll(out, 0o755); err != nil {
		return "", err
	}
	lock := flock.New(out + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	program := filepath.Join(out, filepath.Base(dir))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}
	_, err = goCommand(dir, "build", fmt.Sprintf("-race=%t", race), "-o", program, ".")
	return program, err
}

// Need returns the path of a program. If it is not on PATH the test is skipped
// with the hint or, where the variable CI is set, fails.
func Need(t testing.TB, program, installHint string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if err != nil && os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed: %s", program, installHint)
	} else if err != nil {
		t.Skipf("%s is not installed: %s", program, installHint)
	}
	return path
}
