package clangd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const (
	leastVersion       = 14 // the first that can be shown the old text of a header
	renameLimitVersion = 16 // the first that can be told to rename in more than 50 files
)

// ourConfig follows the user's own, so that clangd reports what a compiler would, and all of it.
const ourConfig = `
---
CompileFlags:
  Add: %s
  Remove: [-Wfatal-errors]
Diagnostics:
  UnusedIncludes: None
  MissingIncludes: None
Index:
  StandardLibrary: No
`

// With -pedantic, clangd takes the empty preamble of a whole parse for an empty unit.
var ourFlags = []string{"-ferror-limit=0", "-Wno-unknown-warning-option", "-Wno-empty-translation-unit"}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	d, version := findServer(ctx, s, req)
	if d.Server == nil {
		return d, nil
	}
	if err := s.Options(new(options)); err != nil {
		return sdk.Discovery{Searched: d.Searched, Broken: err.Error(), Fix: "mend the settings"}, nil
	}
	db, err := loadDatabase(ctx, s)
	if err != nil {
		return sdk.Discovery{Searched: d.Searched, Broken: err.Error(), Fix: regenerate}, ctx.Err()
	}
	if db.foreign != "" && d.Broken == "" {
		d.Broken, d.Fix = db.foreign+" lists no file of this project, and is not used", regenerate
	}
	if err := describeServer(s, d.Server, version, db); err != nil {
		return d, err
	}
	if err := db.grant(ctx, s); err != nil {
		return d, err
	}
	if req.Verify {
		d.Coverage, d.Gaps = coverage(ctx, s, db)
	}
	return d, nil
}

// findServer returns the first clangd that is new enough, and its major version, or zero if that is not known.
func findServer(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (d sdk.Discovery, version int) {
	all := places()
	var broken, fix string
	for rest := all; ; rest = placesAfter(rest, d.Server.Command[0]) {
		d = s.Find(ctx, req, sdk.Search{Places: rest, Fix: installHint, Probe: func(clangd string) sdk.Command {
			return sdk.Command{Args: []string{clangd, "--version"}}
		}})
		d.Searched, d.Broken, d.Fix = all, cmp.Or(broken, d.Broken), cmp.Or(fix, d.Fix)
		if d.Server == nil {
			return d, 0
		}
		version = cmp.Or(major(d.Server.Version), installedVersion(d.Server.Command[0]))
		if version == 0 || version >= leastVersion {
			return d, version
		}
		broken = cmp.Or(d.Broken, fmt.Sprintf("%s is version %d, and the least that works is %d", d.Server.Command[0], version, leastVersion))
		fix = "install a newer one, as with apt install clangd-19 or brew install llvm"
	}
}

// placesAfter returns those that follow a program's own, which may lack its .exe.
func placesAfter(places []string, program string) []string {
	i := slices.IndexFunc(places, func(place string) bool { return fspath.FirstProgram(place) == program })
	return places[max(i, 0)+1:]
}

func major(version string) int {
	first, _, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	n, _ := strconv.Atoi(first)
	return n
}

// libraryDir returns the folder that holds a clangd's own headers, or "".
func libraryDir(clangd string) string {
	program, err := filepath.EvalSymlinks(clangd)
	if err != nil {
		return ""
	}
	return filepath.Join(program, "..", "..", "lib")
}

// installedVersion reads it from the name of the folder of those headers, which is quicker
// than running the program. If it is wrong, the start fails, and the host asks to verify.
func installedVersion(clangd string) int {
	folders, _ := os.ReadDir(filepath.Join(libraryDir(clangd), "clang"))
	if len(folders) != 1 {
		return 0
	}
	return major(folders[0].Name())
}

func describeServer(s *sdk.Session, server *sdk.Server, version int, db *database) error {
	commands := []command{}
	if !db.isLive() {
		commands = slices.AppendSeq(commands, maps.Values(db.commands()))
		slices.SortFunc(commands, func(a, b command) int { return cmp.Compare(a.File, b.File) })
	}
	database, err := json.Marshal(commands)
	if err != nil {
		return err
	}
	added, err := json.Marshal(slices.Concat(ourFlags, db.options.absoluteFlags(s.Project)))
	if err != nil {
		return err
	}
	configDir, _ := os.UserConfigDir()
	configFile := filepath.Join(configDir, "clangd", "config.yaml")
	config, _ := s.ReadFile(configFile)
	config = fmt.Appendf(config, ourConfig, added)

	program, folder := server.Command[0], db.folder()
	server.Watch = append([]string{configFile, program}, db.files...)
	server.Command = append(server.Command,
		// The index is written beside the database, so clangd gets a private one.
		"--compile-commands-dir="+filepath.Join(s.Home, folder),
		"--background-index="+strconv.FormatBool(s.Project == s.Origin),
		"--use-dirty-headers", "--clang-tidy=false", "--log=error", "--limit-results=0", "--limit-references=0",
	)
	if version == 0 || version >= renameLimitVersion {
		server.Command = append(server.Command, "--rename-file-limit=0")
	}
	server.HomeFiles = map[string][]byte{
		filepath.Join(folder, databaseName): database,
		".config/clangd/config.yaml":        config, "Library/Preferences/clangd/config.yaml": config,
	}
	server.Env = environment()
	server.Env["XDG_CONFIG_HOME"] = filepath.Join(s.Home, ".config")
	server.Read = db.options.paths(s.Project)
	server.Capabilities = json.RawMessage(`{"window": {"implicitWorkDoneProgressCreate": true}}`)
	server.SeesUnsaved = true
	return nil
}

// absoluteFlags takes the folders in the user's flags from the project's root, wherever a file is compiled.
func (o options) absoluteFlags(project string) []string {
	flags := slices.Clone(o.Flags)
	for i, flag := range o.Flags {
		for _, option := range []string{"-I", "-iquote", "-isystem"} {
			if dir, ok := strings.CutPrefix(flag, option); ok && dir != "" {
				flags[i] = option + fspath.Resolve(project, dir)
			} else if ok && i+1 < len(flags) {
				flags[i+1] = fspath.Resolve(project, flags[i+1])
			}
		}
	}
	return flags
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
