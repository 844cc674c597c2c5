//go:build !linux

package workspace

import "io/fs"

// No other system can prove that it has reported every change so far, so the
// index walks the tree instead.
type watcher struct{}

func newWatcher(string) *watcher { return nil }

func (*watcher) close()                  {}
func (*watcher) add(string) bool         { return false }
func (*watcher) remove(string)           {}
func (*watcher) drain() ([]string, bool) { return nil, true }

func changeTime(fs.FileInfo) int64 { return 0 }
