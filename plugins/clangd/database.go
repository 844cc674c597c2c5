package clangd

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	databaseName = "compile_commands.json"
	flagsName    = "compile_flags.txt"
	configName   = ".clangd"

	regenerate = "generate it again, as with `cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON` or `bear -- make`"

	// Every guessed folder is searched for every #include of every file.
	mostGuessedDirs = 100
)

// A command is an entry of compile_commands.json.
type command struct {
	Directory string   `json:"directory"`
	File      string   `json:"file"`
	Arguments []string `json:"arguments"`
	Command   string   `json:"command,omitempty"`
}

// values returns what the command gives to any of the options, joined to them or not.
func (c command) values(options ...string) []string {
	var values []string
	for i, argument := range c.Arguments {
		for _, option := range options {
			if value, ok := strings.CutPrefix(argument, option); ok && value != "" {
				values = append(values, value)
			} else if ok && i+1 < len(c.Arguments) {
				values = append(values, c.Arguments[i+1])
			}
		}
	}
	return values
}

// A database says how to compile the whole project. It merges those of its
// builds, and has made-up commands for the sources that lie outside them all.
type database struct {
	commands []command
	built    map[string]command // by file; those that a build lists
	files    []string           // where a database was found, or is most likely to appear
	foreign  string             // one that was made for another folder
}

func loadDatabase(ctx context.Context, s *sdk.Session) (*database, error) {
	markers, err := s.Files(ctx, databaseName, flagsName, configName, "CMakeLists.txt", "meson.build", "Makefile")
	if err != nil {
		return nil, err
	}
	db := &database{commands: []command{}, built: map[string]command{}, files: []string{
		filepath.Join(s.Project, databaseName), filepath.Join(s.Project, "build", databaseName),
	}}
	covered, flags := map[string]bool{}, map[string][]string{}
	isCovered := func(path string) bool {
		return slices.ContainsFunc(s.Parents(path), func(dir string) bool { return covered[dir] })
	}
	slices.SortStableFunc(markers, func(a, b string) int { return len(filepath.Dir(a)) - len(filepath.Dir(b)) })
	for _, marker := range slices.Insert(markers, 0, db.files[0]) {
		dir := filepath.Dir(marker)
		if filepath.Base(marker) == flagsName {
			flags[dir] = readFlags(s, marker)
		} else if !covered[dir] && (isManifest(marker) || !isCovered(marker)) {
			if covered[dir], err = db.read(s, findDatabase(s, dir)); err != nil {
				return nil, err
			}
		}
	}

	files, err := s.Files(ctx)
	guessed := guessFlags(s, files)
	for _, path := range files {
		if _, built := db.built[path]; built || !isSource(path) {
			continue
		}
		c := command{Directory: s.Project, File: path, Arguments: guessed}
		if i := slices.IndexFunc(s.Parents(path), func(dir string) bool { return flags[dir] != nil || covered[dir] }); i >= 0 {
			if c.Directory = s.Parents(path)[i]; covered[c.Directory] {
				continue // clangd borrows the command of a neighbour
			}
			c.Arguments = flags[c.Directory]
		}
		c.Arguments = slices.Concat([]string{"clang"}, c.Arguments, []string{path})
		db.commands = append(db.commands, c)
	}
	// Headers borrow their commands too, so a library that has nothing else needs a lender.
	if len(db.commands) == 0 && flags[s.Project] != nil {
		lender := filepath.Join(s.Project, "headers.cpp")
		db.commands = []command{{Directory: s.Project, File: lender, Arguments: slices.Concat([]string{"clang"}, flags[s.Project], []string{lender})}}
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
	for _, pattern := range []string{".", "build", "*[bB]uild*", "*[bB]uild*/*", "out", "out/*", "out/build/*", "*"} {
		found, _ := fs.Glob(os.DirFS(dir), filepath.ToSlash(filepath.Join(pattern, databaseName)))
		var newest string
		for _, name := range found {
			path := filepath.Join(dir, name)
			// Under any other name, only the build system's own files tell a build folder from a subproject.
			isBuild := pattern != "*" || modified(filepath.Join(path, "..", "CMakeCache.txt")) != 0 || modified(filepath.Join(path, "..", "build.ninja")) != 0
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
func (db *database) read(s *sdk.Session, path string) (used bool, err error) {
	if path == "" {
		return false, nil
	}
	db.files = append(db.files, path)
	var commands []command
	content, err := s.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(content, &commands)
	}
	name, _ := filepath.Rel(s.Project, path)
	if err != nil {
		return false, fmt.Errorf("%s can't be read: %w", name, err)
	}
	for _, c := range commands {
		if c, err = c.normalized(s, filepath.Dir(path)); err != nil {
			return false, fmt.Errorf("%s has a bad command for %s: %w", name, filepath.Base(c.File), err)
		}
		if _, seen := db.built[c.File]; !seen && fspath.Within(s.Project, c.File) {
			db.built[c.File], db.commands = c, append(db.commands, c)
		}
		used = used || fspath.Within(s.Project, c.File)
	}
	if !used && len(commands) > 0 {
		db.foreign = name
	}
	return used, nil
}

// normalized has a list of arguments, and real, absolute paths into the session's own tree.
func (c command) normalized(s *sdk.Session, dir string) (_ command, err error) {
	if len(c.Arguments) == 0 {
		if runtime.GOOS == "windows" {
			c.Command = filepath.ToSlash(c.Command)
		}
		c.Arguments, err = shellquote.Split(c.Command)
	}
	move := func(text string) string {
		if s.Project == s.Origin || strings.Contains(text, s.Project) {
			return text
		}
		return strings.Replace(text, s.Origin, s.Project, 1)
	}
	for i, argument := range c.Arguments {
		c.Arguments[i] = move(argument)
	}
	c.Command, c.Directory = "", move(fspath.Resolve(dir, c.Directory))
	if c.File = move(fspath.Resolve(c.Directory, c.File)); !fspath.Within(s.Project, c.File) {
		if target, err := filepath.EvalSymlinks(c.File); err == nil {
			c.File = move(target)
		}
	}
	return c, err
}

func readFlags(s *sdk.Session, path string) []string {
	content, _ := s.ReadFile(path)
	flags := []string{}
	for line := range strings.Lines(string(content)) {
		if line = strings.TrimSpace(line); line != "" {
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
	if i := slices.IndexFunc(db.commands, func(c command) bool { return c.File == path }); i >= 0 {
		return db.commands[i].Directory
	}
	return filepath.Dir(path)
}

func (db *database) includeDirs() []string {
	dirs := map[string]bool{}
	for _, c := range db.commands {
		for _, dir := range c.values("-I", "-iquote", "-isystem", "-idirafter") {
			dirs[fspath.Resolve(c.Directory, dir)] = true
		}
	}
	return slices.Sorted(maps.Keys(dirs))
}

// folder names the place in the private home for the database and its index.
// clangd keeps an index when the macros change, so each set of them gets its own.
func (db *database) folder() string {
	macros := map[string]bool{}
	for _, c := range db.commands {
		for _, macro := range c.values("-D", "-U", "-std=") {
			// Some hold a version or a date, which would cost the index at every build.
			name, _, _ := strings.Cut(macro, `="`)
			macros[name] = true
		}
	}
	return fmt.Sprintf("build-%.6x", sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Keys(macros)))))
}
