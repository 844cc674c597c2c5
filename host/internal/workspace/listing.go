package workspace

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Skipped reports whether a path lies in a folder that the index passes over.
func (x *Index) Skipped(path string) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	for dir := filepath.Dir(path); len(dir) > len(x.Root); dir = filepath.Dir(dir) {
		if e := x.entry(dir); e != nil {
			return e.kind == opaque
		}
	}
	return false
}

// Shape returns a number that changes when a file appears or goes.
func (x *Index) Shape() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.shape
}

// Clock returns a number that grows with each change to any file.
func (x *Index) Clock() uint64 {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.clock
}

// Links returns the project's links and skipped folders, which may lead out of it.
func (x *Index) Links() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	return slices.Sorted(maps.Keys(x.links))
}

// each calls visit for every entry that git does not ignore and, without
// descending into them, for those that it does. The caller holds the lock.
func (x *Index) each(dir string, visit func(path string, e *entry, ignored bool)) {
	if x.ignored == nil {
		x.ignored = x.gitIgnored()
	}
	prefix := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
	for name, e := range x.dirs[dir] {
		path := prefix + name
		visit(path, e, x.ignored[path])
		if e.kind == folder && !x.ignored[path] {
			x.each(path, visit)
		}
	}
}

// Files lists, sorted, the files of a view that match, but for credential
// files and what git ignores.
func (x *Index) Files(view View, match func(rel string) bool) []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.dirs == nil {
		_ = x.refresh() // a project that is too large fails its next refresh too
	}
	var files []string
	x.each(string(x.Root), func(path string, e *entry, ignored bool) {
		if _, overridden := view[path]; e.kind == regular && !ignored && !overridden && match(x.Rel(path)) && !x.credentials[path] {
			files = append(files, path)
		}
	})
	for path, content := range view {
		if content != nil && match(x.Rel(path)) {
			files = append(files, path)
		}
	}
	slices.Sort(files)
	return files
}

// Unreadable returns the folders that can't be listed, but for those that git ignores.
func (x *Index) Unreadable() (dirs []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if len(x.unreadable) == 0 {
		return nil
	}
	x.each(string(x.Root), func(path string, _ *entry, ignored bool) {
		if x.unreadable[path] && !ignored {
			dirs = append(dirs, path)
		}
	})
	slices.Sort(dirs)
	return dirs
}

// Misnamed returns the files whose names are not UTF-8, and which are therefore in no other list.
func (x *Index) Misnamed() []string {
	x.mu.Lock()
	defer x.mu.Unlock()
	maps.DeleteFunc(x.misnamed, func(path string, _ bool) bool { return Stamp(path) == "" })
	return slices.Sorted(maps.Keys(x.misnamed))
}

// LinksTo returns the project's links that lead to a file, and have its extension.
func (x *Index) LinksTo(path string) (links []string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for link := range x.links {
		if filepath.Ext(link) != filepath.Ext(path) {
			continue
		}
		if target, err := filepath.EvalSymlinks(link); err == nil && target == path && link != path {
			links = append(links, link)
		}
	}
	slices.Sort(links)
	return links
}
