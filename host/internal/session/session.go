// Package session remembers, for one conversation in one project, the texts it
// has seen, the notices it has been given and the problems it has introduced.
package session

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

const (
	maxSessions  = 1000
	maxTexts     = 100_000
	maxTextBytes = 256 << 20 // over all sessions; the texts used longest ago go first
	keptPerFile  = 16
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

	mu     sync.Mutex
	ledger Ledger
	stamp  string // of the file that the ledger came from
}

// A Ledger is what a session's edits have left behind.
type Ledger struct {
	Introduced map[string][]check.Known // by path, as each check reported them
	Unchecked  map[string]check.Edit    // edits that have had no verdict, with their first old text
	Said       []string
}

// Get returns a session, which begins at its first use.
func (s *Store) Get(root workspace.Root, name string) *Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	session, ok := s.sessions.Get(key{root, name})
	if !ok {
		session = &Session{store: s, key: key{root, name}}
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

// update gives change the ledger, and stores it if change says that it differs.
func (s *Session) update(change func(*Ledger) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stored := s.store.dir != "" && s.key.name != ""
	file := filepath.Join(s.store.dir, userdir.Key(string(s.key.root), s.key.name)+".json")
	if stored && workspace.Stamp(file) != s.stamp {
		s.ledger, s.stamp = Ledger{}, workspace.Stamp(file)
		_ = userdir.Load(file, &s.ledger)
	}
	if s.ledger.Introduced == nil || s.ledger.Unchecked == nil {
		s.ledger.Introduced, s.ledger.Unchecked = map[string][]check.Known{}, map[string]check.Edit{}
	}
	if change(&s.ledger) && stored {
		if _, err := os.Stat(file); err != nil {
			userdir.Prune(s.store.dir, keptOnDisk)
		}
		_ = userdir.Save(file, s.ledger)
		s.stamp = workspace.Stamp(file)
	}
}

// Unsaid reports whether a notice is new to the session, and takes it as said.
func (s *Session) Unsaid(notice string) (unsaid bool) {
	s.update(func(l *Ledger) bool {
		if unsaid = !slices.Contains(l.Said, notice); unsaid {
			l.Said = append(l.Said, notice)
		}
		return unsaid
	})
	return unsaid
}

// Owe enters edits that have had no verdict.
func (s *Session) Owe(edits []check.Edit) {
	var failure check.Failure
	for _, edit := range edits {
		failure.Paths = append(failure.Paths, edit.Path)
	}
	s.Record(edits, &check.Outcome{Unchecked: []check.Failure{failure}})
}

// Record enters the outcome of a check of some edits.
func (s *Session) Record(edits []check.Edit, o *check.Outcome) {
	failed := map[string]bool{}
	for _, failure := range o.Unchecked {
		for _, path := range failure.Paths {
			failed[path] = true
		}
	}
	s.update(func(l *Ledger) bool {
		for _, edit := range edits {
			if _, owed := l.Unchecked[edit.Path]; failed[edit.Path] && !owed {
				l.Unchecked[edit.Path] = edit
			}
		}
		for path, found := range o.Found {
			kept := l.Introduced[path]
			if len(kept) >= keptPerFile {
				// Fold the oldest into the next, so that a long session stays small.
				merged := check.Known{Text: kept[1].Text, Diagnostics: slices.Concat(kept[1].Diagnostics, check.Follow(kept[0], kept[1].Text))}
				kept = append([]check.Known{merged}, kept[2:]...)
			}
			l.Introduced[path] = append(kept, found)
		}
		return l.followMoves(edits) || len(failed)+len(o.Found) > 0
	})
}

// followMoves hands the problems of deleted files to those created with them. A
// check takes a moved problem for an old one, but it is still the session's.
func (l *Ledger) followMoves(edits []check.Edit) (changed bool) {
	var homeless []check.Known
	for _, edit := range edits {
		if len(l.Introduced[edit.Path]) > 0 && workspace.Stamp(edit.Path) == "" {
			homeless = append(homeless, l.Introduced[edit.Path]...)
		}
	}
	for _, edit := range edits {
		if len(homeless) > 0 && edit.Before == nil && workspace.Stamp(edit.Path) != "" {
			l.Introduced[edit.Path], changed = append(l.Introduced[edit.Path], homeless[:min(len(homeless), keptPerFile)]...), true
		}
	}
	return changed
}

// TakeUnchecked removes and returns the edits that are owed a verdict.
func (s *Session) TakeUnchecked() (edits []check.Edit) {
	s.update(func(l *Ledger) bool {
		for _, path := range slices.Sorted(maps.Keys(l.Unchecked)) {
			edits = append(edits, l.Unchecked[path])
		}
		clear(l.Unchecked)
		return len(edits) > 0
	})
	return edits
}

// Introduced returns the files in which the session has introduced problems, and those problems.
func (s *Session) Introduced() (paths []string, sets []check.Files) {
	s.update(func(l *Ledger) bool {
		paths = slices.Sorted(maps.Keys(l.Introduced))
		for path, reports := range l.Introduced {
			for i, known := range reports {
				if i == len(sets) {
					sets = append(sets, check.Files{})
				}
				sets[i][path] = known
			}
		}
		return false
	})
	return paths, sets
}
