package typescript

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
)

// A compiler is an installed typescript package. The zero value is none.
type compiler struct{ dir, version string }

func compilerAt(s *sdk.Session, dir string) compiler {
	if p, ok := npm.Read(s, dir); ok {
		return compiler{resolved(dir), "v" + p.Version}
	}
	return compiler{}
}

// versionOf returns that of the package of a program's own name that it is part of, or "".
func versionOf(s *sdk.Session, program string) string {
	beside := filepath.Join(filepath.Dir(filepath.Dir(program)), filepath.Base(program)) // pnpm writes a script, not a link
	for _, dir := range append(ancestors(filepath.Dir(resolved(program))), beside) {
		if r, _ := npm.Read(s, dir); r.Name == filepath.Base(program) {
			return r.Version
		}
	}
	return ""
}

// A project that needs TypeScript 6 for its tools installs 7 under the first of these.
var compilerPackages = []string{"@typescript/native", "typescript"}

// compilerIn returns the first that is installed in one of the folders, and that folder.
func compilerIn(s *sdk.Session, dirs []string) (compiler, string) {
	for _, dir := range dirs {
		for _, place := range inModules([]string{dir}, compilerPackages...) {
			if c := compilerAt(s, place); c.dir != "" {
				return c, dir
			}
		}
	}
	return compiler{}, ""
}

// compilerBeside returns the one that a server's own code would import.
func compilerBeside(s *sdk.Session, program string) compiler {
	c, _ := compilerIn(s, ancestors(filepath.Dir(resolved(program))))
	return c
}

func compilerOnPath(s *sdk.Session) compiler {
	for _, place := range sdk.OnPath("tsc") {
		if c := compilerAt(s, filepath.Dir(filepath.Dir(resolved(place)))); isFile(place) && c.dir != "" {
			return c
		}
	}
	return compiler{}
}

func (c compiler) isNative() bool { return semver.Compare(semver.Major(c.version), "v7") >= 0 }

func (c compiler) hasTsserver() bool { return isFile(c.tsserver()) }

// takesFileEvents reports whether tsserver can leave the watching of files to its client.
func (c compiler) takesFileEvents() bool { return semver.Compare(c.version, "v5.4.4") >= 0 }

func (c compiler) tsserver() string {
	if c.dir == "" {
		return ""
	}
	return filepath.Join(c.dir, "lib", "tsserver.js")
}

// program returns TypeScript 7's executable or, failing that, the script that launches it.
func (c compiler) program() string {
	platform := strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(runtime.GOOS + "-" + runtime.GOARCH)
	for _, path := range inModules(ancestors(c.dir), "@typescript/typescript-"+platform+"/lib/tsc") {
		if isFile(path) || isFile(path+".exe") {
			return path
		}
	}
	return filepath.Join(c.dir, "bin", "tsc")
}

// chooseCompiler returns the project's own TypeScript for a file, if it has one.
// One server does for the whole project, but for packages that install another version.
func chooseCompiler(s *sdk.Session, path string, packages []string) (root string, c compiler) {
	shared, _ := compilerIn(s, moduleDirs(s, s.Project))
	if shared.dir == "" {
		for _, dir := range packages {
			c, _ := compilerIn(s, []string{dir})
			shared = cmp.Or(shared, c)
			if c.dir != "" && c.version != shared.version {
				shared = compiler{}
				break
			}
		}
	}
	if own, dir := compilerIn(s, s.Parents(path)); own.dir != "" && own.version != shared.version {
		return dir, own
	}
	return s.Project, shared
}

// packageDirs returns the project's folder, and then those in it that have a package.json.
func packageDirs(ctx context.Context, s *sdk.Session) ([]string, error) {
	files, err := s.Files(ctx, "package.json")
	dirs := []string{s.Project}
	for _, file := range files {
		if dir := filepath.Dir(file); dir != s.Project {
			dirs = append(dirs, dir)
		}
	}
	return dirs, err
}

// moduleDirs returns the folders whose node_modules serve dir, nearest first. The
// project may be one package of a workspace, so packages above it count too.
func moduleDirs(s *sdk.Session, dir string) []string {
	return slices.DeleteFunc(ancestors(dir), func(dir string) bool {
		return !fspath.Within(s.Project, dir) && !isFile(filepath.Join(dir, "package.json"))
	})
}

func inModules(dirs []string, names ...string) []string {
	var paths []string
	for _, dir := range dirs {
		for _, name := range names {
			paths = append(paths, filepath.Join(dir, "node_modules", filepath.FromSlash(name)))
		}
	}
	return paths
}

// installMarks lists what changes when packages are installed, which no server is told of.
func installMarks(dirs []string) []string {
	marks := inModules(dirs, "")
	for _, modules := range slices.Clone(marks) {
		if _, err := os.Stat(modules); err == nil {
			for _, name := range []string{"@types", ".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml"} {
				marks = append(marks, filepath.Join(modules, name))
			}
		}
	}
	for _, dir := range dirs {
		marks = append(marks, filepath.Join(dir, pnpLoader))
	}
	return marks
}

// ancestors returns dir and the folders above it.
func ancestors(dir string) []string {
	dirs := []string{dir}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Dir(dir))
	}
	return dirs
}

func resolved(path string) string {
	target, _ := filepath.EvalSymlinks(path)
	return cmp.Or(target, path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func relative(s *sdk.Session, path string) string {
	rel, _ := filepath.Rel(s.Project, path)
	return filepath.ToSlash(rel)
}
