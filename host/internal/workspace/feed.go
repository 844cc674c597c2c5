package workspace

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// A Change is how a file differs from what it was when its feed was last taken.
type Change struct {
	Path            string
	Existed, Exists bool
	Was             *text.Hash // of the text that it had, if that is known
}

// A Feed collects, for one reader, the changes that refreshes of an index find.
type Feed struct {
	index   *Index
	match   func(rel string) bool
	pending map[string]Change
}

// Follow starts a feed of changes to the files that match, credential files aside.
func (x *Index) Follow(match func(rel string) bool) *Feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	feed := &Feed{x, match, map[string]Change{}}
	x.feeds[feed] = true
	return feed
}

// Close ends the feed.
func (f *Feed) Close() {
	f.index.mu.Lock()
	defer f.index.mu.Unlock()
	delete(f.index.feeds, f)
}

func (f *Feed) record(path string, old *entry) {
	if _, known := f.pending[path]; known || !f.match(f.index.Rel(path)) || f.index.credentials[path] {
		return
	}
	change := Change{Path: path, Existed: old != nil}
	if old != nil {
		change.Was = old.hash
	}
	f.pending[path] = change
}

// Take returns the changes since the last call, by path. A file that changed
// and changed back is among them, since a server may have read it in between.
func (f *Feed) Take() []Change {
	f.index.mu.Lock()
	defer f.index.mu.Unlock()
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(f.pending)) {
		change, now := f.pending[path], f.index.entry(path)
		change.Exists = now != nil && now.kind == regular
		changes = append(changes, change)
	}
	clear(f.pending)
	return changes
}

// Pending reports whether Take would return anything.
func (f *Feed) Pending() bool {
	f.index.mu.Lock()
	defer f.index.mu.Unlock()
	return len(f.pending) > 0
}
