//go:build !linux

package workspace

// No other system can prove that it has reported every change so far, so the
// index walks the tree instead.
type watcher struct{}

func newWatcher(string) *watcher { return nil }

func (*watcher) close()                  {}
func (*watcher) add(string) bool         { return false }
func (*watcher) remove(string)           {}
func (*watcher) drain() ([]string, bool) { return nil, true }
