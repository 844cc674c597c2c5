package clangd

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/toolchains"
)

// This file is about what clangd and the build tools may read outside the project.

// signature tells a header with no extension, as those of Eigen and Qt are, from any other file.
const signature = `(?m)^[ \t]*#[ \t]*(include[ \t]*["<]|ifndef[ \t]+\w+\s+#[ \t]*define|pragma[ \t]+once)`

// Package managers and the makers of boards keep libraries and compilers here.
var libraryPlaces = []string{
	"~/.conan/data", "~/.conan2/p", "$VCPKG_ROOT", "~/.vcpkg", "~/.hunter", "~/.xmake/packages", "$XDG_CACHE_HOME/bazel", "$CPM_SOURCE_CACHE",
	"~/.platformio/packages", "~/.espressif", "~/.arduino15/packages", "~/.pico-sdk", "~/.cmake/packages",
}

func toolchainPlaces() []string {
	places := []string{"$XDG_CONFIG_HOME/clangd/config.yaml", "$CMAKE_PREFIX_PATH", "$CMAKE_TOOLCHAIN_FILE"}
	for _, name := range searchVariables {
		places = append(places, "$"+name)
	}
	return slices.Concat(places, libraryPlaces, toolchains.C)
}

var folderInConfig = regexp.MustCompile(`-(?:I|isystem|iquote|include)["']?,?\s*["']?([^\s,\]"']+)`)

// grant names the folders and files that the commands, and the project's .clangd, give the compiler.
func (db *database) grant(ctx context.Context, s *sdk.Session) error {
	named := set{}
	for _, c := range db.commands() {
		for _, path := range c.values("-I", "-iquote", "-isystem", "-idirafter", "-iframework", "-F", "-include", "-imacros", "-isysroot", "--sysroot=") {
			named[fspath.Resolve(c.Directory, path)] = true
		}
	}
	config, _ := s.ReadFile(filepath.Join(s.Project, configName))
	for _, match := range folderInConfig.FindAllSubmatch(config, -1) {
		named[fspath.Resolve(s.Project, string(match[1]))] = true
	}
	maps.DeleteFunc(named, func(path string, _ bool) bool { return fspath.Within(s.Project, path) })
	return s.Grant(ctx, slices.Sorted(maps.Keys(named))...)
}

var absolutePath = regexp.MustCompile(`(?:^|^-\w+?|[=;])(/[^;]+)`)

// paths returns those in the user's own options.
func (o options) paths(project string) (paths []string) {
	for _, argument := range slices.Concat(o.absoluteFlags(project), o.CMakeArgs, o.MakeArgs) {
		for _, match := range absolutePath.FindAllStringSubmatch(argument, -1) {
			paths = append(paths, match[1])
		}
	}
	return paths
}
