package workspace

import (
	"os"
	"path/filepath"
	"time"
)

// This file keeps a walk cheap, where the system reports no changes and every refresh needs one.

// Watches reports whether the system tells the index of changes, as of the last refresh.
func (x *Index) Watches() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.watcher != nil
}

// An outline is what a walk must look at in an ignored folder whose own entries are as they were.
type outline struct {
	stamp   stamp
	folders []string
}

// glance brings a folder that git ignores up to date by its time stamp, which changes when an entry comes
// or goes. Of its files, only those that somebody reads are looked at. It reports whether that was enough.
func (x *Index) glance(dir string) bool {
	known, isOutlined := x.outlines[dir]
	if x.watcher != nil || !isOutlined || !x.wasIgnored(dir) {
		return false
	}
	if info, err := os.Lstat(dir); err != nil || stampOf(info) != known.stamp {
		return false
	}
	for _, folder := range known.folders {
		x.visit(folder)
	}
	return true
}

// noteOutline is called after a folder has been listed, with its stamp from before that.
func (x *Index) noteOutline(dir string, info os.FileInfo) {
	delete(x.outlines, dir)
	// A file system may give the next change the same time.
	const resolution = 50 * time.Millisecond
	isCoarse := info != nil && info.ModTime().Nanosecond() == 0
	if x.watcher != nil || info == nil || time.Since(info.ModTime()) < resolution || isCoarse && time.Since(info.ModTime()) < racyAge {
		return
	}
	known := outline{stamp: stampOf(info)}
	for name, e := range x.dirs[dir] {
		if e.kind == folder {
			known.folders = append(known.folders, filepath.Join(dir, name))
		}
	}
	x.outlines[dir] = known
}

func (x *Index) wasIgnored(path string) bool {
	if x.ignored != nil {
		x.lastIgnored = x.ignored
	}
	for ; len(path) > len(x.Root); path = filepath.Dir(path) {
		if x.lastIgnored[path] {
			return true
		}
	}
	return false
}

// visitRead looks at the files in ignored folders that a glance passes over, and that matter.
func (x *Index) visitRead() {
	visit := func(path string) {
		if e := x.entry(path); e != nil && x.wasIgnored(path) {
			if e.kind == folder {
				x.forgetOutlines(path)
			}
			x.visit(path)
		}
	}
	for path := range x.wasRead {
		visit(path)
	}
	for path := range x.credentials {
		visit(path)
	}
	for _, in := range x.inputs {
		for path := range in.named {
			visit(path)
		}
	}
}

func (x *Index) forgetOutlines(top string) {
	for _, folder := range x.outlines[top].folders {
		x.forgetOutlines(folder)
	}
	delete(x.outlines, top)
}
