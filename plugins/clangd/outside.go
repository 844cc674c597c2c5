package clangd

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Each tracked header costs every check a stat, and some libraries have thousands.
const mostTracked = 1000

// outside knows the headers of libraries that the project includes. Their macros and
// templates can use a name of the project, or clash with it, where no file of ours spells it.
type outside struct {
	dirs       []string // where the flags say to look
	systemDirs []string

	located set      // the lookups that have been made
	files   set      // the headers that have been found
	unread  []string // those whose includes and words have yet to be read
	words   set

	hasStandardLibrary bool // a name with no extension is included, as those of C++ are
}

var (
	systemPatterns = []string{
		"/usr/local/include", "/usr/include", "/usr/include/*-linux-*", "/opt/homebrew/include",
		"/Library/Developer/CommandLineTools/SDKs/MacOSX.sdk/usr/include",
		"/Applications/Xcode.app/Contents/Developer/Platforms/MacOSX.platform/Developer/SDKs/MacOSX.sdk/usr/include",
	}
	libraryPatterns = []string{"c++/*", "c++/*/*-linux*"} // below those, for C++
)

func newOutside(s *sdk.Session, db *database, files []string) *outside {
	o := &outside{dirs: append(db.includeDirs(s.Project), s.Project), located: set{}, files: set{}, words: set{}}
	for _, name := range searchVariables {
		o.dirs = append(o.dirs, filepath.SplitList(os.Getenv(name))...)
	}
	hasCPP := slices.ContainsFunc(files, func(path string) bool { return !isC(path) && filepath.Ext(path) != ".h" })
	for _, pattern := range systemPatterns {
		patterns := []string{pattern}
		for _, library := range libraryPatterns {
			if hasCPP {
				patterns = append(patterns, filepath.Join(pattern, library))
			}
		}
		for _, pattern := range patterns {
			found, _ := filepath.Glob(pattern)
			o.systemDirs = append(o.systemDirs, found...)
		}
	}
	return o
}

// locate returns the real paths to which an include may lead, unless it has been looked for already.
// If the project lists a file of that name, only the system may have another.
func (o *outside) locate(from string, in include, listed bool) (paths []string) {
	if in.name == "" {
		return nil
	}
	var dirs []string
	switch {
	case o.located[in.module()]:
	case !listed:
		dirs = slices.Concat(o.dirs, o.systemDirs)
	case !in.quoted:
		dirs = o.systemDirs
	}
	o.located[in.module()] = true
	o.hasStandardLibrary = o.hasStandardLibrary || filepath.Ext(in.name) == ""
	if key := filepath.Dir(from) + in.module(); in.quoted && !listed && !o.located[key] {
		o.located[key] = true
		dirs = append(dirs, filepath.Dir(from))
	}
	for _, dir := range dirs {
		path := fspath.Resolve(dir, in.name)
		// Some files of /proc never end.
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.HasPrefix(path, "/proc/") {
			continue
		}
		if path, err := filepath.EvalSymlinks(path); err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// enter notes a header that the project includes, and returns the files that are worth tracking for it.
// An upgrade replaces all the headers of a system's package, so those behind the first are left unread.
func (o *outside) enter(s *sdk.Session, path string) (inputs []string) {
	if o.files[path] {
		return nil
	}
	o.files[path] = true
	for queue := []string{path}; len(queue) > 0; queue = queue[1:] {
		isSystem := slices.ContainsFunc(o.systemDirs, func(dir string) bool { return fspath.Within(dir, queue[0]) })
		if queue[0] == path || !isSystem && len(o.files) <= mostTracked {
			inputs = append(inputs, queue[0])
		}
		if isSystem || len(o.files) > mostTracked {
			o.unread = append(o.unread, queue[0])
		} else {
			queue = append(queue, o.read(s, queue[0])...)
		}
	}
	return inputs
}

// read takes in a header's words, and returns the new headers that it includes.
func (o *outside) read(s *sdk.Session, path string) (found []string) {
	text := textOf(s, path)
	note := func(word string) {
		if !o.words[word] {
			o.words[strings.Clone(word)] = true
		}
	}
	for t := range lex(text) {
		directive, rest := t.directive()
		switch {
		case t.isWord():
			note(t.text)
		case isInclude(directive):
			for _, header := range o.locate(path, includeIn(rest), false) {
				if !o.files[header] && !fspath.Within(s.Project, header) {
					o.files[header] = true
					found = append(found, header)
				}
			}
		default:
			for word := range reach.Words(rest) {
				note(word)
			}
		}
	}
	return found
}

// mentions reports whether the code of any header has a word.
func (o *outside) mentions(s *sdk.Session, word string) bool {
	for !o.words[word] && len(o.unread) > 0 {
		o.unread = append(o.unread[1:], o.read(s, o.unread[0])...)
	}
	return o.words[word]
}
