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
	Was, Now        *text.Hash // of its texts, if they are known
}

// IsRewrite reports whether the file is known to have the text that it had.
func (c Change) IsRewrite() bool { return c.Was != nil && c.Now != nil && *c.Was == *c.Now }

// A Feed collects, for one reader, the changes that refreshes of an index find.
type Feed struct {
	index   *Index
	reader  string // whose inputs it follows too
	match   func(rel string) bool
	pending map[string]Change
}

// Follow starts a feed of changes to the files that match, credential files aside.
func (x *Index) Follow(match func(rel string) bool) *Feed { return x.FollowAs("", match) }

// FollowAs is [Index.Follow], and also follows what [Index.AddInputs] is given for a reader.
func (x *Index) FollowAs(reader string, match func(rel string) bool) *Feed {
	x.mu.Lock()
	defer x.mu.Unlock()
	feed := &Feed{x, reader, match, map[string]Change{}}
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
	wanted := f.match(f.index.Rel(path)) || f.index.inputs[f.reader].has(path)
	if wanted && !f.index.credentials[path] {
		f.add(path, old)
	}
}

func (f *Feed) add(path string, old *entry) {
	if _, known := f.pending[path]; known {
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
		if change.Exists {
			change.Now = now.hash
		}
		if f.index.inputs[f.reader].has(path) && !f.index.watches(path) {
			change.Exists = Stamp(path) != ""
		}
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
