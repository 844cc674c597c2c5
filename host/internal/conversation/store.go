package conversation

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/projectcheck"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	maxConversations = 1000
	keptOnDisk       = 7 * 24 * time.Hour
)

// A store holds the conversations of a host.
type store struct {
	dir string // where named ones are kept for other processes; "" if they are not

	mu            sync.Mutex
	conversations *simplelru.LRU[string, *conversation]
}

func newStore(dir string) *store {
	s := &store{dir: dir}
	s.conversations, _ = simplelru.NewLRU[string, *conversation](maxConversations, nil)
	return s
}

// get returns a conversation, which begins at its first use.
func (s *store) get(name string) *conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, ok := s.conversations.Get(name)
	if ok {
		return c
	}
	c = &conversation{
		name: name, record: newRecord(), running: map[string]*work{}, packages: map[workspace.Root]pool.Inventory{},
		lateChecks: map[workspace.Root][]projectcheck.Outcome{}, earlyChecks: map[workspace.Root]*time.Timer{},
		texts: &texts{inMemory: map[textKey]string{}, known: map[textKey]bool{}},
	}
	if s.dir != "" && name != "" {
		c.dir = filepath.Join(s.dir, userdir.Key(name))
		c.texts.dir = filepath.Join(c.dir, "texts")
	}
	s.conversations.Add(name, c)
	return c
}

// A conversation is a record, and the work on it in this process.
type conversation struct {
	name string
	dir  string // "" if it is not stored

	mu       sync.Mutex // with the lock file, guards the record and the rest of this group
	record   *record
	texts    *texts
	stored   []byte           // the index as it was last read or written
	stamp    string           // of its file, then
	unsaved  error            // why it could not be written, until the model is told
	outdated []string         // files of earlier releases, to remove once their content is stored
	running  map[string]*work // by the ID of the change
	packages map[workspace.Root]pool.Inventory

	lateChecks map[workspace.Root][]projectcheck.Outcome // what project checks found after a stop

	inboxMu     sync.Mutex // taken last
	inbox       []delivery
	callers     int
	earlyChecks map[workspace.Root]*time.Timer
	used        time.Time
}

func newRecord() *record { return &record{Format: format, Projects: map[workspace.Root]*ledger{}} }

func (c *conversation) indexFile() string { return filepath.Join(c.dir, "index.json") }

// update gives a function the record as it stands, and stores what it makes of it.
// Several processes may serve one conversation, so they take turns here.
func (c *conversation) update(change func(*record)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dir != "" {
		defer c.lock()()
		c.load()
	}
	c.emptyInbox()
	change(c.record)
	if c.texts.damaged {
		c.record.Damaged, c.texts.damaged = true, false
	}
	if c.dir == "" || c.save() {
		c.texts.dropUnused(c.record)
	}
}

// lock keeps other processes out. If it can't, the save that follows says why.
func (c *conversation) lock() (unlock func()) {
	if workspace.Stamp(c.dir) == "" {
		userdir.Prune(filepath.Dir(c.dir), keptOnDisk)
		_ = os.MkdirAll(c.dir, 0o700)
	}
	lock := flock.New(filepath.Join(c.dir, "lock"))
	_ = lock.Lock()
	return func() { _ = lock.Close() }
}

// load takes up what another process has stored.
func (c *conversation) load() {
	stamp := workspace.Stamp(c.indexFile())
	if stamp == c.stamp {
		return
	}
	data, err := os.ReadFile(c.indexFile())
	fresh := &record{}
	switch {
	case err == nil && json.Unmarshal(data, fresh) == nil && fresh.isWhole():
		c.record, c.stored = fresh, data
		fresh.references(func(key textKey) { c.texts.known[key] = true })
	case c.stored != nil: // this process still has it, and writes it again
		c.stored = nil
	default:
		c.record.Damaged = true
	}
	c.stamp = stamp
}

func (r *record) isWhole() bool { return r.Format == format && r.Projects != nil }

// save reports whether the file holds the record.
func (c *conversation) save() bool {
	data, err := json.Marshal(c.record)
	if err == nil && !bytes.Equal(data, c.stored) {
		err = userdir.KeepBytes(c.indexFile(), data)
	}
	c.unsaved, c.texts.failure = cmp.Or(err, c.texts.failure, c.unsaved), nil
	if err != nil {
		return false
	}
	c.stored, c.stamp = data, workspace.Stamp(c.indexFile())
	for _, path := range c.outdated {
		_ = os.RemoveAll(path)
	}
	c.outdated = nil
	return true
}

// takeFailures returns what has gone wrong with the store, and takes it as told. It needs the lock.
func (c *conversation) takeFailures() (failures []string) {
	if c.record.Damaged || c.texts.damaged {
		failures = append(failures, "this conversation's record was damaged, so errors from its earlier edits may be untold; run `houston-lsp check`")
	}
	if c.unsaved != nil {
		failures = append(failures, "this conversation's record can't be stored, so errors may go untold: "+
			userdir.NameFolders(c.unsaved.Error())+"; make room there, or set XDG_STATE_HOME")
	}
	c.record.Damaged, c.texts.damaged, c.unsaved = false, false, nil
	return failures
}

// enter keeps the conversation from falling idle, until the returned function is called.
func (c *conversation) enter() (leave func()) {
	c.inboxMu.Lock()
	defer c.inboxMu.Unlock()
	c.callers++
	return func() {
		c.inboxMu.Lock()
		defer c.inboxMu.Unlock()
		c.callers--
		c.used = time.Now()
	}
}

// idle returns how long the conversation has had no caller.
func (c *conversation) idle() time.Duration {
	c.inboxMu.Lock()
	defer c.inboxMu.Unlock()
	if c.callers > 0 {
		return 0
	}
	return time.Since(c.used)
}

// A book is a project's ledger, with the texts that it refers to. It is valid during an update.
type book struct {
	*ledger
	texts *texts
}

// book needs the lock.
func (c *conversation) book(root workspace.Root) book {
	l := c.record.Projects[root]
	isNew := l == nil
	if isNew {
		l = &ledger{}
		c.record.Projects[root] = l
	}
	if l.Problems == nil {
		l.Problems = map[string][]*problemSet{}
	}
	if l.Uncovered == nil {
		l.Uncovered = map[string]string{}
	}
	if l.Said == nil {
		l.Said = map[string]bool{}
	}
	b := book{l, c.texts}
	if isNew && c.dir != "" {
		c.adoptLedger(root, b)
	}
	return b
}

// isNew reports whether a notice is new to the conversation, and takes it as said.
func (b book) isNew(notice string) bool {
	key := userdir.Key(notice)
	said := b.Said[key]
	b.Said[key] = true
	return !said
}
