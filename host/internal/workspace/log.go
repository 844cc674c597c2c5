package workspace

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

const keptChanges = 20_000

// A changeLog lists the latest changes, for readers in other processes, which can't hold a [Feed].
type changeLog struct {
	id      string // tells this index from others; empty until somebody asks
	dropped int
	paths   []string
}

func (l *changeLog) add(path string) {
	if l.id == "" {
		return
	}
	l.paths = append(l.paths, path)
	if len(l.paths) > 2*keptChanges {
		l.dropped += len(l.paths) - keptChanges
		l.paths = slices.Clone(l.paths[len(l.paths)-keptChanges:])
	}
}

// ChangedSince returns the files that refreshes have found changed since an earlier
// call, but for those that git ignores. It is not complete if the cursor is unknown or too old.
func (x *Index) ChangedSince(cursor string) (paths []string, next string, complete bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	l := &x.log
	if l.id == "" {
		l.id = rand.Text()
	}
	next = fmt.Sprint(l.id, " ", l.dropped+len(l.paths))
	id, number, _ := strings.Cut(cursor, " ")
	from, err := strconv.Atoi(number)
	if err != nil || id != l.id || from < l.dropped || from > l.dropped+len(l.paths) {
		return nil, next, false
	}
	paths = slices.Compact(slices.Sorted(slices.Values(l.paths[from-l.dropped:])))
	return slices.DeleteFunc(paths, x.isIgnored), next, true
}

// isIgnored needs the lock.
func (x *Index) isIgnored(path string) bool {
	if x.ignored == nil {
		x.ignored = x.gitIgnored()
	}
	for ; len(path) > len(x.Root); path = filepath.Dir(path) {
		if x.ignored[path] {
			return true
		}
	}
	return false
}
