package clangd

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file has the project's own check: its build, through the link.

// The errors of linkers and build tools. Those of compilers have a usual form.
var buildPatterns = []string{
	"(?P<message>(?:undefined reference to|multiple definition of) [`'].*?'|(?:undefined|duplicate) symbol:? .*|cannot find -l\\S+[^:\\n])",
	`^ +(?P<message>"\S+", referenced from):`,
	`^(?:\S*make\S*|(?P<file>.+?):(?P<line>\d+)): \*\*\* (?P<message>[^\[].*)`,
	`^CMake Error at (?P<file>.+?):(?P<line>\d+).*:\n(?P<message>(?:  .*\n+){1,2})`,
	`^(?P<file>.+?):(?P<line>\d+):\d+: ERROR: (?P<message>.*)`,
	`^ninja: error: (?P<message>.*)`,
	`^cc1\w*: fatal error: (?:\S*/)?(?P<message>.*)`, // a source that the build lists is gone
	`^clang\S*: error: (?P<message>no such file or directory: .*)`,
}

// Projects in other languages have makefiles too, for tasks that are not ours to run.
var compilesC = regexp.MustCompile(`\$[({](?:CC|CXX|MAKE)\b|\b(?:gcc|clang|cc)\b|[gc]\+\+|\.(?:o|c|cc|cpp)\b`)

// Checks implements [sdk.CheckLister].
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return nil, err
	}
	markers, err := s.Files(ctx, append([]string{cmakeName, mesonName}, makefiles...)...)
	if err != nil {
		return nil, err
	}
	for _, b := range findBuilds(markers, edited) {
		isPart := func(outer sdk.Check) bool { return fspath.Within(outer.Dir, b.marker) }
		if c, ok := b.check(s, chosen); ok && !slices.ContainsFunc(list, isPart) {
			list = append(list, c)
		}
	}
	return list, s.Trust(ctx, chosen.paths(s.Project)...)
}

func (b *build) check(s *sdk.Session, chosen options) (c sdk.Check, ok bool) {
	c = sdk.Check{
		Dir: b.dir(), File: b.marker, Env: environment(), Inputs: []string{"*"}, Rebuilds: buildFiles,
		Patterns: buildPatterns, ErrorsOnly: true,
		Hides: ".", // whatever fails keeps its target from being linked
	}
	maps.Copy(c.Env, plainMessages)
	find := func(name string) string { return fspath.FirstProgram(sdk.OnPath(name)...) }
	jobs := strconv.Itoa(runtime.NumCPU())
	const database = `^[\s\[\]{},]*$|^ *"(?:file": "(?P<file>.*)"|\w+": .*),?$`

	switch filepath.Base(b.marker) {
	case cmakeName:
		cmake, args := find("cmake"), append(b.choices(s), chosen.CMakeArgs...)
		generator, keepGoing := "Unix Makefiles", []string{"--keep-going"}
		if find("ninja") != "" {
			generator, keepGoing = "Ninja", []string{"-k", "0"}
		}
		folder := checks.Cache(s, "cmake", b.marker, generator, args, environment())
		c.ID, c.Command, c.Listing = "cmake", "cmake -B build && cmake --build build", database
		c.Steps = []sdk.Step{
			checks.Generator(cmake, append([]string{"-S", ".", "-B", folder, "-G", generator, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"}, args...)...),
			checks.Step(cmake, append([]string{"--build", folder, "--parallel", jobs, "--"}, keepGoing...)...),
			checks.Step(cmake, "-E", "cat", filepath.Join(folder, databaseName)),
		}
	case mesonName:
		ninja, folder := find("ninja"), checks.Cache(s, "meson", b.marker, environment())
		c.ID, c.Command, c.Listing = "meson", "meson setup build && ninja -C build", database
		c.Steps = []sdk.Step{
			checks.Generator(find("meson"), mesonSetup(folder)...),
			checks.Step(ninja, "-C", folder, "-k", "0"),
			checks.Step(ninja, "-C", folder, "-t", "compdb", "c_COMPILER", "cpp_COMPILER"),
		}
	default:
		if !compilesC.MatchString(textOf(s, b.marker)) {
			return c, false
		}
		// Few makefiles know which objects a header concerns, or stay right when they run in parallel.
		c.ID, c.Command, c.Rebuilds = "make", "make", slices.Concat(buildFiles, globsOf(headerExtensions), fragmentGlobs)
		c.Writes = []string{"*.{o,lo,d,gch}", "{build,obj,objs,bin,out,lib,dist,.deps,.libs}"}
		c.Steps = []sdk.Step{checks.Step(find("make"), append([]string{"--keep-going"}, chosen.MakeArgs...)...)}
	}
	return c, !slices.ContainsFunc(c.Steps, func(step sdk.Step) bool { return step.Args[0] == "" })
}
