package python_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/houstonlsp/houston-lsp/plugins/internal/testrig"
	"github.com/houstonlsp/houston-lsp/sdk/drivertest"
)

func python(t testing.TB, args ...string) {
	out, err := exec.Command(drivertest.Need(t, "python3", "install Python"), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

var keeping sync.Mutex

// kept returns a folder among the test tools, which fill lays the first time.
func kept(t testing.TB, name string, fill func(dir string)) string {
	keeping.Lock()
	defer keeping.Unlock()
	dir := testrig.Tools(filepath.Join("corpus", strings.ReplaceAll(name, "==", "-")))
	if _, err := os.Stat(dir); err != nil {
		testrig.Must(t, os.RemoveAll(dir+".new"))
		fill(dir + ".new")
		testrig.Must(t, os.Rename(dir+".new", dir))
	}
	return dir
}

// installed returns a folder that holds just some pinned packages.
func installed(t testing.TB, pins ...string) string {
	return kept(t, pins[0], func(dir string) {
		python(t, append([]string{"-m", "pip", "install", "--no-deps", "--no-compile", "--target", dir}, pins...)...)
	})
}

// sourceRelease returns the folder of a package's source distribution, which has its tests.
func sourceRelease(t testing.TB, name, version string) string {
	release := name + "-" + version
	dir := kept(t, release+"-source", func(dir string) {
		python(t, "-m", "pip", "download", "--no-deps", "--no-binary", name, "--dest", dir, name+"=="+version)
		python(t, "-m", "tarfile", "--extract", filepath.Join(dir, release+".tar.gz"), dir)
	})
	return filepath.Join(dir, release)
}

func copyFolders(t testing.TB, from, to string, names ...string) {
	for _, name := range names {
		testrig.Must(t, os.CopyFS(filepath.Join(to, name), os.DirFS(filepath.Join(from, name))))
	}
}

func writeFile(t testing.TB, root, name, text string) {
	testrig.Must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o644))
}

// layEnvironment gives a project a .venv whose packages are those of a folder.
func layEnvironment(t testing.TB, root, packages string) {
	python(t, "-m", "venv", "--without-pip", filepath.Join(root, ".venv"))
	sites, _ := filepath.Glob(filepath.Join(root, ".venv", "lib", "*", "site-packages"))
	testrig.Must(t, os.Remove(sites[0]))
	testrig.Must(t, os.Symlink(packages, sites[0]))
}

func installDjango(t testing.TB) string {
	return installed(t, "django==5.2.7", "asgiref==3.8.1", "sqlparse==0.5.3")
}

// installTy returns the program. It stays off PATH, where it would stand in for an absent pyright.
func installTy(t testing.TB) string { return filepath.Join(installed(t, "ty==1.5.0"), "bin", "ty") }
