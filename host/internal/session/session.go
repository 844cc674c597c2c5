// Package session remembers, for one conversation in one project, the texts it
// has seen, the notices it has been given, the problems it has introduced and
// the edits that are still owed a verdict.
package session

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	maxSessions  = 1000
	maxTexts     = 100_000
	maxTextBytes = 256 << 20 // over all sessions; the texts used longest ago go first
	keptOnDisk   = 7 * 24 * time.Hour
)

// A Store holds the sessions of a host.
type Store struct {
	dir string

	mu        sync.Mutex
	sessions  *simplelru.LRU[key, *Session]
	texts     *simplelru.LRU[textKey, *string]
	textBytes int
}

type key struct {
	root workspace.Root
	name string
}

type textKey struct {
	key
	path string
}

// NewStore returns a store. Given a folder, it keeps the ledgers of named
// sessions there, where other processes find them.
func NewStore(dir string) *Store {
	s := &Store{dir: dir}
	s.sessions, _ = simplelru.NewLRU[key, *Session](maxSessions, nil)
	s.texts, _ = simplelru.NewLRU(maxTexts, func(_ textKey, content *string) { s.textBytes -= size(content) })
	return s
}

func size(content *string) int {
	if content == nil {
		return 0
	}
	return len(*content)
}

// A Session is one conversation.
type Session struct {
	store *Store
	key   key

	mu       sync.Mutex // taken before a job's
	ledger   ledger
	stamp    string // of the file that the ledger came from
	debts    []*Debt
	accounts map[string]*account // by the paths of those debts
	callers  int
	used     time.Time
	packages pool.Inventory
}

// A ledger is what a session's edits have left behind. It is stored as JSON, so its fields keep their names.
type ledger struct {
	Introduced problems // those that the conversation has been told of
	Late       problems // those found after their edit's report
	Outside    problems // those of the late ones that are not its doing
	Cured      problems // those of either kind that went away while an edit was unchecked
	Said       []string // notices

	// What the next report must say of earlier edits: doubts about the late problems, and files that were missed.
	Caveats, Misses []string

	// Unchecked holds the edits whose checks have not finished, each with its
	// first old text. The next check takes up those that are not Parked.
	Unchecked map[string]check.Edit
	Parked    map[string]masks
}

// Get returns a session, which begins at its first use.
func (s *Store) Get(root workspace.Root, name string) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	session, ok := s.sessions.Get(key{root, name})
	if !ok {
		session = &Session{store: s, key: key{root, name}, accounts: map[string]*account{}}
		s.sessions.Add(session.key, session)
	}
	return session
}

// Saw records a file's text, or nil for no file, as the default old text of its next edit.
func (s *Session) Saw(path string, content *string) {
	store := s.store
	store.mu.Lock()
	defer store.mu.Unlock()
	store.texts.Remove(textKey{s.key, path})
	store.texts.Add(textKey{s.key, path}, content)
	for store.textBytes += size(content); store.textBytes > maxTextBytes; {
		store.texts.RemoveOldest()
	}
}

// LastSeen returns what Saw recorded.
func (s *Session) LastSeen(path string) (content *string, ok bool) {
	s.store.mu.Lock()
	defer s.store.mu.Unlock()
	return s.store.texts.Get(textKey{s.key, path})
}

// SawPackages records which are installed.
func (s *Session) SawPackages(now pool.Inventory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.packages = now
}

// Packages returns what SawPackages recorded.
func (s *Session) Packages() pool.Inventory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.packages
}

// Enter keeps the session from falling idle, until the returned function is called.
func (s *Session) Enter() (leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.callers--
		s.used = time.Now()
	}
}

// Idle returns how long the session has had no caller.
func (s *Session) Idle() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.callers > 0 {
		return 0
	}
	return time.Since(s.used)
}

// update gives change the ledger, under the lock, and stores it if change says that it differs.
func (s *Session) update(change func(*ledger) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.store.dir != "" && s.key.name != ""
	file := filepath.Join(s.store.dir, userdir.Key(string(s.key.root), s.key.name)+".json")
	if s.ledger.Unchecked == nil {
		s.ledger = newLedger()
	}
	if stored && workspace.Stamp(file) != s.stamp {
		s.ledger, s.stamp = newLedger(), workspace.Stamp(file)
		_ = userdir.Load(file, &s.ledger)
	}
	if change(&s.ledger) && stored {
		if _, err := os.Stat(file); err != nil {
			userdir.Prune(s.store.dir, keptOnDisk)
		}
		_ = userdir.Keep(file, s.ledger)
		s.stamp = workspace.Stamp(file)
	}
}

func newLedger() ledger {
	return ledger{
		Introduced: problems{}, Late: problems{}, Outside: problems{}, Cured: problems{},
		Unchecked: map[string]check.Edit{}, Parked: map[string]masks{},
	}
}

// Unsaid reports whether a notice is new to the session, and takes it as said.
func (s *Session) Unsaid(notice string) (unsaid bool) {
	s.update(func(l *ledger) bool {
		unsaid = !slices.Contains(l.Said, notice)
		if unsaid {
			l.Said = append(l.Said, notice)
		}
		return unsaid
	})
	return unsaid
}
