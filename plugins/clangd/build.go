package clangd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const (
	cmakeName = "CMakeLists.txt"

	mostBuilds     = 20
	longestAttempt = 3 * time.Minute
)

var (
	// The files that begin a build, the preferred first. Only CMake, Meson and make are asked for flags.
	makefiles    = []string{"GNUmakefile", "makefile", "Makefile"}
	buildMarkers = slices.Concat([]string{cmakeName, mesonName}, makefiles,
		[]string{"configure.ac", "BUILD.bazel", "MODULE.bazel", "WORKSPACE", "SConstruct", "platformio.ini", "xmake.lua"})

	// The files whose change can change the flags.
	buildFiles = slices.Concat([]string{cmakeName, mesonName, "meson.options", "meson_options.txt", "*.cmake", "*.mk", "*.h.in", "*.hpp.in"}, makefiles)

	plainMessages = map[string]string{"LC_ALL": "C"}
)

func isBuildFile(path string) bool {
	return slices.ContainsFunc(buildFiles, func(glob string) bool {
		matched, _ := filepath.Match(glob, filepath.Base(path))
		return matched
	})
}

// A build is one with no database, whose own tool is asked how it compiles.
type build struct {
	marker string

	commands []command // nil if they are not known
	failure  error
	fault    *fault // if the failure lies in the project's own files
}

// A fault is an error that a build tool found in one of its files.
type fault struct {
	path string
	sdk.Diagnostic
}

func (b *build) dir() string { return filepath.Dir(b.marker) }

// findBuilds returns those that hold any of some files. A CMakeLists.txt or meson.build below another is a part of it.
func findBuilds(markers, files []string) (builds []*build) {
	markers = slices.DeleteFunc(slices.Clone(markers), isFlagFile)
	preference := func(path string) int { return slices.Index(buildMarkers, filepath.Base(path)) }
	slices.SortStableFunc(markers, func(a, b string) int {
		if longer := len(filepath.Dir(a)) - len(filepath.Dir(b)); longer != 0 {
			return longer
		}
		return preference(a) - preference(b)
	})
	for _, marker := range markers {
		b := &build{marker: marker}
		isPart := func(outer *build) bool {
			name := filepath.Base(marker)
			return (name == cmakeName || name == mesonName) && filepath.Base(outer.marker) == name && fspath.Within(outer.dir(), marker)
		}
		holds := func(path string) bool { return fspath.Within(b.dir(), path) }
		if len(builds) < mostBuilds && !slices.ContainsFunc(builds, isPart) && slices.ContainsFunc(files, holds) {
			builds = append(builds, b)
		}
	}
	return builds
}

// buildOf returns the build around a file whose commands are known, or else the outermost, or nil.
func (db *database) buildOf(path string) *build {
	var outermost *build
	for _, b := range db.builds {
		switch {
		case !fspath.Within(b.dir(), path):
		case b.commands != nil:
			return b
		case outermost == nil:
			outermost = b
		}
	}
	return outermost
}

// configure asks each build for its commands, but for those that lie in one that has answered.
// A build that fails keeps those that it had in an earlier database.
func (db *database) configure(ctx context.Context, s *sdk.Session, earlier *database) error {
	for _, b := range db.builds {
		if db.buildOf(b.marker).commands != nil {
			continue
		}
		b.ask(ctx, s, db.options)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if b.commands == nil && earlier != nil {
			if i := slices.IndexFunc(earlier.builds, func(old *build) bool { return old.marker == b.marker }); i >= 0 {
				b.commands = earlier.builds[i].commands
			}
		}
		if !db.add(ctx, s, b.commands) {
			b.commands = nil
		}
	}
	return ctx.Err()
}

func (b *build) ask(ctx context.Context, s *sdk.Session, o options) {
	ctx, cancel := context.WithTimeout(ctx, longestAttempt)
	defer cancel()
	switch name := filepath.Base(b.marker); {
	case name == cmakeName:
		b.failure = b.askCMake(ctx, s, o.CMakeArgs)
	case name == mesonName:
		b.failure = b.askMeson(ctx, s)
	case slices.Contains(makefiles, name):
		b.failure = b.askMake(ctx, s, o.MakeArgs)
	default:
		b.failure = errors.New("only CMake, Meson and make can be asked")
	}
	switch {
	case ctx.Err() != nil:
		b.failure = fmt.Errorf("it took more than %s", longestAttempt)
	case b.failure == nil && b.commands == nil:
		b.failure = errors.New("it compiles no C or C++ file")
	}
}

// run runs a build tool in a private copy of the project, and puts the project's own paths in what it says.
func (b *build) run(ctx context.Context, s *sdk.Session, tool string, args ...string) (sdk.Output, error) {
	program, err := exec.LookPath(tool)
	if err != nil {
		return sdk.Output{}, fmt.Errorf("%s is not installed", tool)
	}
	env := environment()
	maps.Copy(env, plainMessages)
	out, err := s.Run(ctx, sdk.Command{Args: append([]string{program}, args...), Dir: b.dir(), Env: env, InTree: true})
	if err == nil {
		out.Stdout = []byte(strings.ReplaceAll(string(out.Stdout), out.Tree, s.Project))
		out.Stderr = []byte(strings.ReplaceAll(string(out.Stderr), out.Tree, s.Project))
	}
	return out, err
}

// blame notes an error in one of the build's files, and returns it.
func (b *build) blame(s *sdk.Session, tool, file, line, message string) error {
	message = strings.Join(strings.Fields(strings.ReplaceAll(message, s.Project+string(filepath.Separator), "")), " ")
	path := fspath.Resolve(b.dir(), file)
	number, _ := strconv.Atoi(line)
	if !fspath.Within(s.Project, path) {
		path, number = b.marker, 1
	}
	b.fault = &fault{path, sdk.Diagnostic{Start: sdk.Position{Line: max(0, number-1)}, Severity: sdk.Error, Source: tool, Message: message}}
	return errors.New(message)
}

// doubt says why a file's flags may not be those of its build, and the cure. It is empty if they are.
func (db *database) doubt(s *sdk.Session, path string) string {
	if c, built := db.built[path]; built {
		return c.doubt
	}
	b := db.buildOf(path)
	if b == nil || b.commands != nil || len(db.options.Flags) > 0 {
		return ""
	}
	if config, _ := s.ReadFile(filepath.Join(b.dir(), configName)); strings.Contains(string(config), "Add:") {
		return ""
	}
	return fmt.Sprintf("%s gave no flags (%v); %s", relative(s, b.marker), b.failure, provideFlags)
}
