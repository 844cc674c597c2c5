package workspace

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"
)

// maxPolled bounds the files whose stamps one reader has compared on every call.
const maxPolled = 20_000

// inputs are the files and folders that a reader has named. The index watches
// those among the project's own files, and polls the others.
type inputs struct {
	named  map[string]bool
	globs  []string         // of absolute paths, among the project's own files
	polled map[string]stamp // each file in or below the named paths
}

func (in *inputs) has(path string) bool {
	matches := func(glob string) bool { return doublestar.MatchUnvalidated(glob, filepath.ToSlash(path)) }
	if in != nil && slices.ContainsFunc(in.globs, matches) {
		return true
	}
	for ; in != nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if in.named[path] {
			return true
		}
	}
	return false
}

// isInput needs the lock.
func (x *Index) isInput(path string) bool {
	for _, in := range x.inputs {
		if in.has(path) {
			return true
		}
	}
	return false
}

// watches reports whether a refresh would notice a change at a path. It needs the lock.
func (x *Index) watches(path string) bool {
	for at := path; Within(string(x.Root), at) && at != string(x.Root); at = filepath.Dir(at) {
		if e := x.entry(at); e != nil {
			return e.kind != opaque
		}
	}
	return Within(string(x.Root), path)
}

// inputsOf needs the lock.
func (x *Index) inputsOf(reader string) *inputs {
	if x.inputs[reader] == nil {
		x.inputs[reader] = &inputs{named: map[string]bool{}, polled: map[string]stamp{}}
	}
	return x.inputs[reader]
}

// AddGlobs makes a reader's feeds follow the project's files whose absolute paths match.
func (x *Index) AddGlobs(reader string, globs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	in := x.inputsOf(reader)
	for _, glob := range globs {
		if doublestar.ValidatePattern(glob) && !slices.Contains(in.globs, glob) {
			in.globs = append(in.globs, glob)
		}
	}
}

// AddInputs makes a reader's feeds follow more files and folders, anywhere. Those
// that are new to it and have changed since some time go to the feeds, and are returned.
func (x *Index) AddInputs(reader string, paths []string, since time.Time) (changed []string, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	in := x.inputsOf(reader)
	for _, path := range paths {
		path = filepath.Clean(path)
		if !filepath.IsAbs(path) || in.has(path) {
			continue
		}
		stamps := x.stampsBelow(path)
		if !x.watches(path) {
			if len(in.polled)+len(stamps) > maxPolled {
				return changed, fmt.Errorf("the build reads more than %d files from outside the project's own, which is the limit", maxPolled)
			}
			maps.Copy(in.polled, stamps)
		}
		in.named[path] = true
		for file, s := range stamps {
			if time.Unix(0, max(s.modified, s.changed)).After(since) {
				changed = append(changed, file)
			}
		}
		if len(stamps) == 0 && since.IsZero() {
			changed = append(changed, path)
		}
	}
	for _, path := range changed {
		x.tell(reader, path, true)
	}
	slices.Sort(changed)
	return changed, nil
}

// PollInputs gives a reader's feeds the changes to those of its inputs that nothing watches.
func (x *Index) PollInputs(reader string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	in := x.inputs[reader]
	if in == nil {
		return
	}
	now := map[string]stamp{}
	for path := range in.named {
		if !x.watches(path) {
			maps.Copy(now, x.stampsBelow(path))
		}
	}
	for path, s := range now {
		if old, existed := in.polled[path]; old != s {
			x.tell(reader, path, existed)
		}
	}
	for path := range in.polled {
		if _, exists := now[path]; !exists {
			x.tell(reader, path, true)
		}
	}
	in.polled = now
}

func (x *Index) tell(reader, path string, existed bool) {
	var old *entry
	if existed {
		old = &entry{}
	}
	for feed := range x.feeds {
		if feed.reader == reader {
			feed.add(path, old)
		}
	}
}

// stampsBelow returns the stamp of a file, or of those in a folder but for its own dependencies.
func (x *Index) stampsBelow(top string) map[string]stamp {
	stamps := map[string]stamp{}
	add := func(path string) bool {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			stamps[path] = stampOf(info)
		}
		return len(stamps) <= maxPolled
	}
	add(top)
	if len(stamps) == 0 {
		Root(top).Walk(x.rules, add)
	}
	return stamps
}

// IgnoredInputs returns the files that some build reads, though git ignores them.
func (x *Index) IgnoredInputs() (paths []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, in := range x.inputs {
		for path := range in.named {
			if e := x.entry(path); e != nil && e.kind == regular && x.isIgnored(path) {
				paths = append(paths, path)
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
