// Package clangd is the driver for C and C++.
package clangd

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const installHint = "install clangd: apt install clangd, dnf install clang-tools-extra or brew install llvm"

var (
	sourceExtensions = []string{".c", ".cc", ".cpp", ".cxx", ".c++"}
	headerExtensions = []string{".h", ".hh", ".hpp", ".hxx", ".h++", ".inl", ".ipp", ".tcc", ".tpp"}

	// Other languages use these names too, so they are followed but not claimed.
	fragmentGlobs = []string{"*.inc", "*.def"}

	// These add to the folders in which a compiler looks for headers.
	searchVariables = []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT", "INCLUDE"}
)

func isSource(path string) bool {
	return slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(path)))
}

func isHeader(path string) bool {
	return slices.Contains(headerExtensions, strings.ToLower(filepath.Ext(path)))
}

func isC(path string) bool { return filepath.Ext(path) == ".c" }

func isManifest(path string) bool {
	name := filepath.Base(path)
	return name == databaseName || name == flagsName || name == configName
}

// Driver is the C and C++ driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	extensions := map[string]string{}
	for _, extension := range slices.Concat(sourceExtensions, headerExtensions) {
		extensions[extension] = "cpp"
	}
	extensions[".c"], extensions[".h"] = "c", "c"
	return []sdk.Language{{
		ID: "clangd", Extensions: extensions, InstallHint: installHint,
		Manifests: []string{databaseName, flagsName, configName}, Inputs: fragmentGlobs,
		Variables: append([]string{"XDG_CONFIG_HOME"}, searchVariables...),
	}}, nil
}

// ourConfig follows the user's own, so that clangd reports what a compiler would, and all of it.
const ourConfig = `
---
CompileFlags:
  Add: [-ferror-limit=0, -Wno-unknown-warning-option]
  Remove: [-Wfatal-errors]
Diagnostics:
  UnusedIncludes: None
  MissingIncludes: None
Index:
  StandardLibrary: No
`

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	d := s.Find(ctx, req, sdk.Search{Places: places(), Fix: installHint, Probe: func(clangd string) sdk.Command {
		return sdk.Command{Args: []string{clangd, "--version"}}
	}})
	if d.Server == nil {
		return d, nil
	}
	db, err := loadDatabase(ctx, s)
	if err != nil {
		return sdk.Discovery{Searched: d.Searched, Broken: err.Error(), Fix: regenerate}, ctx.Err()
	}
	if db.foreign != "" && d.Broken == "" {
		d.Broken, d.Fix = db.foreign+" lists no file of this project, and is not used", regenerate
	}
	commands, err := json.Marshal(db.commands)
	if err != nil {
		return d, err
	}
	configDir, _ := os.UserConfigDir()
	configFile := filepath.Join(configDir, "clangd", "config.yaml")
	config, _ := os.ReadFile(configFile)
	config = append(config, ourConfig...)

	server, folder := d.Server, db.folder()
	server.Watch = append([]string{configFile, server.Command[0]}, db.files...)
	server.Command = append(server.Command,
		// The index is written beside the database, so clangd gets a private one.
		"--compile-commands-dir="+filepath.Join(s.Home, folder),
		"--background-index="+strconv.FormatBool(s.Project == s.Origin),
		"--use-dirty-headers", "--clang-tidy=false", "--log=error",
		"--limit-results=0", "--limit-references=0", "--rename-file-limit=0",
	)
	server.HomeFiles = map[string][]byte{
		filepath.Join(folder, databaseName): commands,
		".config/clangd/config.yaml":        config, "Library/Preferences/clangd/config.yaml": config,
	}
	server.Env = map[string]string{"XDG_CONFIG_HOME": filepath.Join(s.Home, ".config")}
	for _, name := range searchVariables {
		if value, ok := os.LookupEnv(name); ok {
			server.Env[name], server.Read = value, append(server.Read, filepath.SplitList(value)...)
		}
	}
	if program, err := filepath.EvalSymlinks(server.Command[0]); err == nil {
		server.Read = append(server.Read, filepath.Join(program, "..", "..", "lib")) // clang's own headers
	}
	server.Read = append(server.Read, slices.DeleteFunc(db.includeDirs(), func(dir string) bool { return fspath.Within(s.Project, dir) })...)
	server.Capabilities = json.RawMessage(`{"window": {"implicitWorkDoneProgressCreate": true}}`)
	server.SeesUnsaved = true
	return d, nil
}

// places lists clangd, then its versioned names with the newest first, then Homebrew's, which is kept off PATH.
func places() []string {
	version := func(path string) int {
		_, suffix, _ := strings.Cut(filepath.Base(path), "-")
		n, _ := strconv.Atoi(suffix)
		return n
	}
	var versioned []string
	for _, pattern := range sdk.OnPath("clangd-[0-9]*") {
		found, _ := filepath.Glob(pattern)
		versioned = append(versioned, found...)
	}
	slices.SortStableFunc(versioned, func(a, b string) int { return cmp.Compare(version(b), version(a)) })
	return slices.Concat(sdk.OnPath("clangd"), versioned, []string{"/opt/homebrew/opt/llvm/bin/clangd", "/usr/local/opt/llvm/bin/clangd"})
}
