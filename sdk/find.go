package sdk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// OnPath returns the place of each name in each folder of PATH, in the order
// of the names, whether or not it is there. It leaves out relative folders.
func OnPath(names ...string) []string {
	var places []string
	for _, name := range names {
		for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
			if place := filepath.Join(dir, name); filepath.IsAbs(dir) && !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
	}
	return places
}

// Parents returns the folders that hold path, from its own up to the project's root.
func (s *Session) Parents(path string) []string {
	var dirs []string
	for dir := filepath.Dir(path); len(dir) > len(s.Project); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	return append(dirs, s.Project)
}

// Nearest returns the first of [Session.Parents] with an entry that matches
// one of the markers, which are names or globs, or "" if there is none.
func (s *Session) Nearest(path string, markers ...string) string {
	for _, dir := range s.Parents(path) {
		for _, marker := range markers {
			if found, _ := fs.Glob(os.DirFS(dir), marker); len(found) > 0 {
				return dir
			}
		}
	}
	return ""
}

// A Search is a list of places where a server may be installed.
type Search struct {
	Places []string // absolute paths of programs, the preferred first

	// Probe returns a command that exits with 0 if the program works, and prints
	// its version. Without one, a program is taken on trust.
	Probe func(program string) Command

	Fix string // what to do about a program that is there but does not work
}

// Find returns a discovery for the first place that holds a program, with the
// Name, Command and, if the request asks to verify, the Version of its Server
// set. The caller adds the rest.
func (s *Session) Find(ctx context.Context, req DiscoverRequest, search Search) Discovery {
	d := Discovery{Searched: search.Places}
	for _, place := range search.Places {
		program, err := exec.LookPath(place)
		if _, statErr := os.Lstat(place); err != nil && statErr != nil {
			continue
		}
		var version string
		if err == nil && req.Verify && search.Probe != nil {
			version, err = s.probe(ctx, search.Probe(program))
		}
		if err == nil {
			d.Server = &Server{Name: filepath.Base(place), Version: version, Command: []string{program}}
			break
		}
		if execErr, ok := errors.AsType[*exec.Error](err); ok {
			err = execErr.Err
		}
		d.Broken, d.Fix = cmp.Or(d.Broken, fmt.Sprintf("%s does not run: %v", place, err)), search.Fix
	}
	return d
}

var versionPattern = regexp.MustCompile(`v?\d+\.\d+[\w.+-]*`)

func (s *Session) probe(ctx context.Context, c Command) (version string, err error) {
	out, err := s.Run(ctx, c)
	if err != nil {
		return "", err
	}
	if out.ExitCode != 0 {
		return "", out.Failure()
	}
	return string(versionPattern.Find(slices.Concat(out.Stdout, out.Stderr))), nil
}

// Failure describes a command that went wrong by its exit code and the end of
// its standard error, on one line.
func (o Output) Failure() error {
	const tail = 400
	words := strings.Fields(string(o.Stderr[max(0, len(o.Stderr)-tail):]))
	return errors.New(strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", o.ExitCode, strings.Join(words, " ")), ": "))
}
