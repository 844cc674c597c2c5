package clangd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const (
	databaseName = "compile_commands.json"
	flagsName    = "compile_flags.txt"
	configName   = ".clangd"

	regenerate = "generate it again, as with `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make`"

	// Every guessed folder is searched for every #include of every file.
	mostGuessedDirs = 100
)

// A database says how to compile the whole project. It merges those of its
// builds, and has made-up commands for the sources that lie outside them all.
type database struct {
	options options
	built   map[string]command // by file; those that a build lists
	madeUp  map[string]command // by file; from compile_flags.txt, or guessed
	builds  []*build           // those that have no database, the outermost first
	guessed []string           // the flags that find the project's headers

	configured []string // the texts of the project's .clangd files

	files   []string // where a database was found, or is most likely to appear
	used    []string // those that were read
	foreign string   // one that was made for another folder

	toolchains map[string]toolchain
}

func loadDatabase(ctx context.Context, s *sdk.Session) (*database, error) {
	db := &database{
		built: map[string]command{}, madeUp: map[string]command{}, toolchains: map[string]toolchain{},
		files: []string{filepath.Join(s.Project, databaseName), filepath.Join(s.Project, "build", databaseName)},
	}
	if err := s.Options(&db.options); err != nil {
		return nil, err
	}
	markers, err := s.Files(ctx, slices.Concat(flagFiles, buildMarkers)...)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(markers, func(a, b string) int { return len(filepath.Dir(a)) - len(filepath.Dir(b)) })
	covered, flags := set{}, map[string][]string{}
	settledIn := func(path string) string {
		parents := s.Parents(path)
		if i := slices.IndexFunc(parents, func(dir string) bool { return covered[dir] || flags[dir] != nil }); i >= 0 {
			return parents[i]
		}
		return ""
	}
	for _, marker := range slices.Insert(markers, 0, db.files[0]) {
		dir := filepath.Dir(marker)
		if filepath.Base(marker) == configName {
			db.configured = append(db.configured, textOf(s, marker))
		}
		switch {
		case filepath.Base(marker) == flagsName:
			flags[dir] = readFlags(s, marker)
		case !covered[dir] && (isFlagFile(marker) || !covered[settledIn(marker)]):
			covered[dir], err = db.read(ctx, s, findDatabase(s, dir))
			if err != nil {
				return nil, err
			}
		}
	}

	files, err := s.Files(ctx)
	db.guessed = guessFlags(s, files)
	unsettled := slices.DeleteFunc(slices.Clone(files), func(path string) bool { return settledIn(path) != "" })
	db.builds = findBuilds(slices.DeleteFunc(markers, func(path string) bool { return settledIn(path) != "" }), unsettled)
	// Headers borrow their commands, so a library that has nothing else needs a lender.
	if !slices.ContainsFunc(files, isSource) && flags[s.Project] != nil {
		files = append(files, filepath.Join(s.Project, "headers.cpp"))
	}
	for _, path := range files {
		dir := settledIn(path)
		switch {
		case !isSource(path) || db.isBuilt(path) || covered[dir]: // it borrows the command of a neighbour
		case dir != "":
			db.madeUp[path] = madeUpCommand(dir, flags[dir], path)
		default:
			db.madeUp[path] = madeUpCommand(s.Project, db.guessed, path)
		}
	}
	return db, err
}

var configuredDatabase = regexp.MustCompile(`CompilationDatabase:[ \t]*["']?([^"'#,}\r\n]+)`)

// findDatabase returns the database in a folder or else the newest in its build folders, or "".
func findDatabase(s *sdk.Session, dir string) string {
	config, _ := s.ReadFile(filepath.Join(dir, configName))
	if match := configuredDatabase.FindSubmatch(config); match != nil {
		if path := filepath.Join(fspath.Resolve(dir, strings.TrimSpace(string(match[1]))), databaseName); modified(path) != 0 {
			return path
		}
	}
	return newestInBuildFolder(dir, databaseName)
}

// newestInBuildFolder returns the path of a file in a folder, or in its likeliest build folder, or "".
func newestInBuildFolder(dir, file string) string {
	for _, pattern := range []string{".", "build", "*[bB]uild*", "*[bB]uild*/*", "out", "out/*", "out/build/*", "*"} {
		found, _ := fs.Glob(os.DirFS(dir), filepath.ToSlash(filepath.Join(pattern, file)))
		var newest string
		for _, name := range found {
			path := filepath.Join(dir, name)
			// Under any other name, only the build system's own files tell a build folder from a subproject.
			isBuild := pattern != "*" || modified(filepath.Join(path, "..", cacheName)) != 0 || modified(filepath.Join(path, "..", "build.ninja")) != 0
			if isBuild && modified(path) > modified(newest) {
				newest = path
			}
		}
		if newest != "" {
			return newest
		}
	}
	return ""
}

// modified returns a file's time stamp, or 0 if there is no such file.
func modified(path string) int64 {
	info, err := os.Stat(path)
	if err != nil {
		return 0
	}
	return max(1, info.ModTime().UnixNano())
}

// read adds the commands of a file, and reports whether it has any for the project.
func (db *database) read(ctx context.Context, s *sdk.Session, path string) (used bool, err error) {
	if path == "" {
		return false, nil
	}
	db.files = append(db.files, path)
	commands, err := readCommands(s, path)
	if err != nil {
		return false, fmt.Errorf("%s can't be read: %w", relative(s, path), err)
	}
	used = db.add(ctx, s, commands)
	if used {
		db.used = append(db.used, path)
	} else if len(commands) > 0 {
		db.foreign = relative(s, path)
	}
	return used, nil
}

// add keeps the first command for each of the project's files, and reports whether there were any.
func (db *database) add(ctx context.Context, s *sdk.Session, commands []command) (used bool) {
	for _, c := range commands {
		c = c.movedInto(s)
		if !fspath.Within(s.Project, c.File) {
			continue
		}
		used = true
		if !db.isBuilt(c.File) {
			db.built[c.File] = db.withToolchain(ctx, s, c)
		}
	}
	return used
}

func (db *database) isBuilt(path string) bool {
	_, built := db.built[path]
	return built
}

// commands returns one for each source that has its own, by file.
func (db *database) commands() map[string]command {
	all := maps.Clone(db.built)
	for path, c := range db.madeUp {
		if !db.isBuilt(path) && !db.isLeftOut(path) {
			all[path] = c
		}
	}
	return all
}

// isLeftOut reports whether a source lies in a build whose sources are known, and is not one of them.
func (db *database) isLeftOut(path string) bool {
	if !isSource(path) || db.isBuilt(path) || len(db.built) == 0 {
		return false
	}
	if b := db.buildOf(path); b != nil {
		return b.commands != nil
	}
	_, madeUp := db.madeUp[path]
	return !madeUp
}

func readFlags(s *sdk.Session, path string) []string {
	content, _ := s.ReadFile(path)
	flags := []string{}
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if line != "" {
			flags = append(flags, line)
		}
	}
	return flags
}

// guessFlags finds the project's headers. Most folders serve quoted names only, so as not to hide the system's.
func guessFlags(s *sdk.Session, files []string) []string {
	flags := map[string]bool{"-I" + s.Project: true}
	for _, path := range files {
		if !isHeader(path) || len(flags) >= mostGuessedDirs {
			continue
		}
		flags["-iquote"+filepath.Dir(path)] = true
		for _, dir := range s.Parents(path) {
			if name := filepath.Base(dir); name == "include" || name == "inc" {
				flags["-I"+dir] = true
			} else if name == "src" {
				flags["-iquote"+dir] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(flags))
}

// directory returns the folder in which a file is compiled, as far as that is known.
func (db *database) directory(path string) string {
	return cmp.Or(db.built[path].Directory, db.madeUp[path].Directory, filepath.Dir(path))
}

func (db *database) includeDirs(project string) []string {
	dirs := set{}
	extra := command{Directory: project, Arguments: db.options.Flags}
	for _, c := range append(slices.Collect(maps.Values(db.commands())), extra) {
		for _, dir := range c.values("-I", "-iquote", "-isystem", "-idirafter") {
			dirs[fspath.Resolve(c.Directory, dir)] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// folder names the place in the private home for the database and its index.
// clangd keeps an index when the macros change, so each set of them gets its own.
func (db *database) folder() string {
	macros := set{}
	for _, c := range append(slices.Collect(maps.Values(db.commands())), command{Arguments: db.options.Flags}) {
		for _, macro := range c.values("-D", "-U", "-std=") {
			// Some hold a version or a date, which would cost the index at every build.
			name, _, _ := strings.Cut(macro, `="`)
			macros[name] = true
		}
	}
	return fmt.Sprintf("build-%.6x", sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Keys(macros)))))
}

// relative returns a path as the user knows it.
func relative(s *sdk.Session, path string) string {
	name, _ := filepath.Rel(s.Project, path)
	return filepath.ToSlash(name)
}

var flagWord = regexp.MustCompile(`[^\s,="'\[\]]+`)

// forcedHeaders returns those that a source may get with no #include. An option for that has
// many spellings, so any header counts that its flags or a configuration of clangd's name.
func (db *database) forcedHeaders(path string) []string {
	flags := command{Arguments: slices.Concat(db.built[path].Arguments, db.madeUp[path].Arguments, db.options.Flags)}
	names := flags.values("-include", "-imacros")
	for _, text := range append(flags.Arguments, db.configured...) {
		if strings.Contains(text, "include") || strings.Contains(text, "imacros") || strings.Contains(text, "FI") {
			names = append(names, slices.DeleteFunc(flagWord.FindAllString(text, -1), func(word string) bool { return !isHeader(word) })...)
		}
	}
	return names
}
