package generic

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var (
	// An interpreter's argument with one of these is the server itself, which reads what lies beside it.
	scriptExtensions = strings.Fields(".js .mjs .cjs .py .rb .pl .lua .php .phar .jar .dll .sh")

	settingsExtensions = strings.Fields(".json .jsonc .yaml .yml .toml .ini .conf .cfg .xml")

	pathInJSON = regexp.MustCompile(`"(/[^"\\]+)"`)
)

// namedPaths returns the folders, programs and files of settings that the user's entry names outside the project.
func namedPaths(s *sdk.Session, root string, server sdk.Server) (paths []string) {
	var words []string
	for _, argument := range server.Command[1:] {
		words = append(words, argument[strings.IndexByte(argument, '=')+1:])
	}
	for _, value := range server.Env {
		words = append(words, filepath.SplitList(value)...)
	}
	for _, match := range pathInJSON.FindAllSubmatch(slices.Concat(server.Settings, server.InitializationOptions), -1) {
		words = append(words, string(match[1]))
	}
	for _, word := range words {
		path := fspath.Resolve(root, word)
		info, err := os.Stat(path)
		if err != nil || fspath.Within(s.Project, path) || fspath.Within(s.Home, path) {
			continue
		}
		isScript := slices.Contains(scriptExtensions, filepath.Ext(path))
		if isScript && !fspath.Within(filepath.Dir(path), s.Origin) {
			paths = append(paths, filepath.Dir(path))
		}
		if isScript || info.Mode()&0o111 != 0 || slices.Contains(settingsExtensions, filepath.Ext(path)) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
