package conversation

import (
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	maxSeen      = 100_000
	maxSeenBytes = 256 << 20
)

// seenTexts holds the text that each conversation last read or checked in a file.
// It is the old text of an edit that comes with none. Those used longest ago go first.
type seenTexts struct {
	mu    sync.Mutex
	texts *simplelru.LRU[seenKey, *string] // nil for no file
	bytes int
}

type seenKey struct{ conversation, path string }

func newSeenTexts() *seenTexts {
	s := &seenTexts{}
	s.texts, _ = simplelru.NewLRU(maxSeen, func(_ seenKey, content *string) { s.bytes -= sizeOf(content) })
	return s
}

func sizeOf(content *string) int {
	if content == nil {
		return 0
	}
	return len(*content)
}

func (s *seenTexts) set(key seenKey, content *string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts.Remove(key)
	s.texts.Add(key, content)
	s.bytes += sizeOf(content)
	for s.bytes > maxSeenBytes {
		s.texts.RemoveOldest()
	}
}

func (s *seenTexts) get(key seenKey) (content *string, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.texts.Get(key)
}
