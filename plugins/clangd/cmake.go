package clangd

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const cacheName = "CMakeCache.txt"

var cmakeError = regexp.MustCompile(`(?m)^CMake Error at (.+?):(\d+).*:\n((?:  .*\n+){1,2})`)

func (b *build) askCMake(ctx context.Context, s *sdk.Session, args []string) error {
	// CMake ties a build folder to the place of its sources, so that place is needed first.
	out, err := b.run(ctx, s, "cmake", "--version")
	if err != nil {
		return err
	}
	tree := out.Tree
	args = append(b.choices(s), args...)
	folder := filepath.Join(s.Home, fmt.Sprintf("cmake-%.6x", sha256.Sum256(fmt.Append(nil, tree, b.marker, args, environment()))))
	// Precompiled headers and unity builds would include the files of the copy.
	args = slices.Concat([]string{"-S", ".", "-B", folder}, args,
		[]string{"-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON", "-DCMAKE_UNITY_BUILD=OFF"})
	if _, err := exec.LookPath("make"); err != nil {
		args = append([]string{"-GNinja"}, args...)
	}
	out, err = b.run(ctx, s, "cmake", args...)
	if err != nil {
		return err
	}
	// After a failure, this is what the last success left.
	commands, _ := readCommands(s, filepath.Join(folder, databaseName))
	for _, c := range commands {
		b.commands = append(b.commands, c.rewritten(func(text string) string { return strings.ReplaceAll(text, tree, s.Project) }))
	}
	if out.ExitCode == 0 {
		return nil
	}
	if match := cmakeError.FindStringSubmatch(string(out.Stderr)); match != nil {
		return b.blame(s, "cmake", match[1], match[2], match[3])
	}
	return out.Failure()
}

var cacheEntry = regexp.MustCompile(`(?m)^([\w.+-]+):(?:BOOL|STRING|PATH|FILEPATH|UNINITIALIZED)=([^\r\n]+)`)

// choices returns the options with which the user has configured a build folder of their own, if they have.
func (b *build) choices(s *sdk.Session) (args []string) {
	cache := newestInBuildFolder(filepath.Join(s.Origin, relative(s, b.dir())), cacheName)
	if cache == "" {
		return nil
	}
	folder := filepath.Dir(cache)
	for _, entry := range cacheEntry.FindAllStringSubmatch(textOf(s, cache), -1) {
		name, value := entry[1], entry[2]
		ofThatFolder := strings.Contains(value, folder) || name == "CMAKE_MAKE_PROGRAM" || strings.HasPrefix(name, "FETCHCONTENT_")
		if !ofThatFolder && !strings.HasSuffix(value, "NOTFOUND") {
			args = append(args, "-D"+entry[0])
		}
	}
	// There is no network here, but that build has fetched what the project needs.
	fetched, _ := filepath.Glob(filepath.Join(folder, "_deps", "*-src"))
	for _, dir := range fetched {
		name := strings.ToUpper(strings.TrimSuffix(filepath.Base(dir), "-src"))
		args = append(args, "-DFETCHCONTENT_SOURCE_DIR_"+name+"="+dir)
	}
	return args
}
