package workspace

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// MaxEntries is the number of files and folders in the largest project.
const MaxEntries = 1_000_000

// A file can change again within the resolution of its time stamp, so a stamp
// this young is not trusted alone.
const racyAge = 2 * time.Second

type stamp struct{ size, modified, changed int64 }

func stampOf(info fs.FileInfo) stamp {
	return stamp{info.Size(), info.ModTime().UnixNano(), changeTime(info)}
}

type kind uint8

const (
	regular kind = iota
	folder
	opaque // a link, a special file or a skipped folder
)

type entry struct {
	kind  kind
	racy  bool
	stamp stamp
	hash  *text.Hash // of the decoded text, if it is known
	words wordSet    // nil until a search needs it
	clock uint64     // when the index saw the last change
}

// An Index knows a project's files, and notices each change to them whoever
// makes it. Where the system reports changes, a refresh costs only what changed.
type Index struct {
	Root

	mu                sync.Mutex
	rules             Rules
	dirs              map[string]map[string]*entry // by folder, then name; nil until the first refresh
	count             int
	clock             uint64
	watcher           *watcher // nil where the tree must be walked
	feeds             map[*Feed]bool
	credentials       map[string]bool
	credentialLinks   map[string]string         // links with the name of a credential file, and their targets
	links             map[string]bool           // the opaque entries
	gitDir            string                    // the repository's common folder, or ""
	excludesStamp     string                    // of the rules that git keeps there
	secretSet         atomic.Pointer[secretSet] // as of some CredentialClock
	credentialChanges int
	ignored           map[string]bool    // what git ignores; nil when out of date
	inputs            map[string]*inputs // by reader
	shape             uint64             // grows when a file appears or goes
	unreadable        map[string]bool    // folders
	misnamed          map[string]bool    // paths that are not UTF-8, and may be gone
	rootInfo          fs.FileInfo
	log               changeLog
	outlines          map[string]outline // by folder, where there is no watcher
	lastIgnored       map[string]bool    // what git ignored when it was last asked
	wasRead           map[string]bool    // the files that have been read while there was no watcher
	detached          bool
}

// NewIndex returns an index that is filled by its first refresh.
func NewIndex(root Root, rules Rules) *Index {
	return &Index{
		Root: root, rules: rules, gitDir: CommonDir(Enclosing(string(root))),
		feeds: map[*Feed]bool{}, inputs: map[string]*inputs{}, unreadable: map[string]bool{},
		credentials: map[string]bool{}, credentialLinks: map[string]string{}, links: map[string]bool{},
		outlines: map[string]outline{}, wasRead: map[string]bool{}, misnamed: map[string]bool{},
	}
}

// Close releases the system's watches.
func (x *Index) Close() {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.unwatch()
}

func (x *Index) unwatch() {
	if x.watcher != nil {
		x.watcher.close()
		x.watcher = nil
	}
}

// SetRules applies new rules.
func (x *Index) SetRules(rules Rules) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.rules = rules
	if x.dirs != nil {
		x.scan(string(x.Root))
	}
}

// Detached reports whether the root folder was removed or replaced, which ends the index's use.
func (x *Index) Detached() bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.watcher != nil {
		x.catchUp()
	}
	// No event tells of a folder above the root that is replaced.
	now, err := os.Stat(string(x.Root))
	replaced := err == nil && x.rootInfo != nil && !os.SameFile(now, x.rootInfo)
	return x.detached || replaced || Absent(err)
}

// Refresh takes in every change that was complete before the call.
func (x *Index) Refresh() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.refresh()
}

func (x *Index) refresh() error {
	if excludes := Stamp(filepath.Join(x.gitDir, "info", "exclude")); x.gitDir != "" && excludes != x.excludesStamp {
		x.ignored, x.excludesStamp = nil, excludes
		x.shape++
	}
	switch {
	case x.dirs == nil:
		x.rootInfo, _ = os.Stat(string(x.Root))
		x.dirs, x.watcher = map[string]map[string]*entry{}, newWatcher(string(x.Root))
		fallthrough
	case x.watcher == nil || x.count > MaxEntries:
		x.scan(string(x.Root))
		if x.watcher == nil {
			x.visitRead()
		}
	default:
		x.catchUp()
	}
	if x.count > MaxEntries {
		return fault.New(fault.TooLarge, "the project has more than %d files; choose a narrower root", MaxEntries)
	}
	if err := x.gitObstacle(); err != nil {
		x.ignored = map[string]bool{}
		return err
	}
	if x.watcher == nil && x.ignored == nil { // the next walk needs it
		x.ignored = x.gitIgnored()
	}
	return nil
}

func (x *Index) catchUp() {
	paths, overflowed := x.watcher.drain()
	if overflowed {
		x.scan(string(x.Root))
	}
	for _, path := range paths {
		dir, name := filepath.Dir(path), filepath.Base(path)
		switch {
		case path == string(x.Root):
			x.detached = true
		case x.rules.isMarker(name) && x.entry(dir) != nil:
			x.visit(dir)
		case x.dirs[dir] != nil:
			x.visit(path)
		}
	}
}

// scan brings a folder and all below it up to date, and reports whether it is skipped.
func (x *Index) scan(dir string) (skipped bool) {
	if x.glance(dir) {
		return false
	}
	before, _ := os.Lstat(dir)
	// Watch before listing, so that nothing falls between the two.
	watch := x.watcher != nil && (dir == string(x.Root) || !x.rules.skipsName(filepath.Base(dir)))
	if watch && !x.watcher.add(dir) {
		x.unwatch()
	}
	entries, skipped := x.rules.list(x.Root, dir)
	if skipped {
		x.dropContents(dir) // the watch stays, in case the marker goes
		return true
	}
	delete(x.unreadable, dir)
	if len(entries) == 0 && !canList(dir) {
		x.unreadable[dir] = true
	}
	if x.dirs[dir] == nil {
		x.dirs[dir] = make(map[string]*entry, len(entries))
	}
	vanished := maps.Clone(x.dirs[dir])
	for _, e := range entries {
		delete(vanished, e.Name())
		if x.count <= MaxEntries {
			x.visit(filepath.Join(dir, e.Name()))
		}
	}
	for name := range vanished {
		x.drop(filepath.Join(dir, name))
	}
	x.noteOutline(dir, before)
	return false
}

func (x *Index) entry(path string) *entry { return x.dirs[filepath.Dir(path)][filepath.Base(path)] }

func (x *Index) put(path string, e *entry) {
	if x.entry(path) == nil {
		x.count++
		x.shape++
		x.ignored = nil
	}
	x.dirs[filepath.Dir(path)][filepath.Base(path)] = e
}

func (x *Index) visit(path string) {
	if !utf8.ValidString(path) { // the protocols can't carry it
		x.misnamed[path] = true
		return
	}
	info, err := os.Lstat(path)
	old := x.entry(path)
	if old != nil && (err != nil || (old.kind == regular) != info.Mode().IsRegular() || old.kind == folder && !info.IsDir()) {
		x.drop(path)
		old = nil
	}
	switch {
	case err != nil:
	case info.Mode().IsRegular():
		x.visitFile(path, old, stampOf(info))
	case info.IsDir() && !x.scan(path):
		x.put(path, &entry{kind: folder})
		delete(x.links, path)
	default:
		x.put(path, &entry{kind: opaque})
		x.links[path] = true
		x.noteCredentialLink(path)
	}
}

func (x *Index) visitFile(path string, old *entry, now stamp) {
	if old != nil && old.stamp == now && !old.racy {
		return
	}
	credential := x.Root.Credential(path)
	e := &entry{stamp: now}
	if credential || x.rules.Tracks(x.Rel(path)) || x.isInput(path) {
		e.racy = time.Since(time.Unix(0, max(now.modified, now.changed))) < racyAge
		if e.racy || old != nil && old.hash != nil {
			if content, err := x.Root.Read(path); err == nil {
				e.hash = new(text.Sum(content))
			}
		}
	}
	x.put(path, e)
	if old != nil && old.hash != nil && e.hash != nil && *old.hash == *e.hash {
		e.clock = old.clock
		if old.stamp != now {
			x.rewritten(path, old)
		}
		return
	}
	if credential {
		x.credentials[path] = true
	}
	e.clock = x.changed(path, old)
}

func (x *Index) drop(path string) {
	old := x.entry(path)
	if old == nil {
		return
	}
	x.dropContents(path)
	if x.watcher != nil {
		x.watcher.remove(path)
	}
	delete(x.dirs[filepath.Dir(path)], filepath.Base(path))
	delete(x.links, path)
	delete(x.credentialLinks, path)
	delete(x.wasRead, path)
	x.count--
	x.shape++
	switch old.kind {
	case regular:
		x.changed(path, old)
		delete(x.credentials, path)
	case opaque:
		x.ignored = nil
		x.log.add(path)
	}
}

func (x *Index) dropContents(dir string) {
	for name := range x.dirs[dir] {
		x.drop(filepath.Join(dir, name))
	}
	delete(x.dirs, dir)
	delete(x.outlines, dir)
	delete(x.unreadable, dir)
}

func (x *Index) changed(path string, old *entry) uint64 {
	if x.credentials[path] {
		x.credentialChanges++
	}
	if filepath.Base(path) == ".gitignore" {
		x.ignored = nil
	}
	for feed := range x.feeds {
		feed.record(path, old)
	}
	x.log.add(path)
	x.clock++
	return x.clock
}

// rewritten tells servers of a file that has its old text again. One may have read it while a formatter had emptied it.
func (x *Index) rewritten(path string, old *entry) {
	for feed := range x.feeds {
		if feed.reader != "" {
			feed.record(path, old)
		}
	}
}

// Read is [Root.Read], and remembers the text's hash for the file's next [Change].
func (x *Index) Read(path string) (string, error) {
	raw, info, err := x.read(path, MaxFileSize)
	if err != nil {
		return "", err
	}
	content := text.Decode(raw)
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.watcher == nil && x.wasIgnored(path) {
		x.wasRead[path] = true
	}
	if e := x.entry(path); e != nil && e.hash == nil && !e.racy && e.stamp == stampOf(info) {
		e.hash = new(text.Sum(content))
	}
	return content, nil
}

// Sum returns the hash of a file's text or, if it is too large to read, of its stamp.
func (x *Index) Sum(path string) text.Hash {
	x.mu.Lock()
	e := x.entry(path)
	if e != nil && e.hash != nil {
		defer x.mu.Unlock()
		return *e.hash
	}
	x.mu.Unlock()
	content, err := x.Read(path)
	if err != nil {
		content = Stamp(path)
	}
	return text.Sum(content)
}
