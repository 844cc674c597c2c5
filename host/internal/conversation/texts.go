package conversation

import (
	"os"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// A textKey is the hash of a text.
type textKey string

func keyOf(content string) textKey { return textKey(userdir.Key(content)) }

// texts are a conversation's old texts, in files named by their keys.
type texts struct {
	dir      string             // "" if they live in memory only
	inMemory map[textKey]string // those that are in no file
	known    map[textKey]bool   // those that this process has put, or seen in use

	failure error // of the last write that failed
	damaged bool  // one was lost or altered
}

func (t *texts) file(key textKey) string { return filepath.Join(t.dir, filepath.Base(string(key))) }

// put keeps a text. If the disk fails, this process at least remembers it.
func (t *texts) put(content string) textKey {
	key := keyOf(content)
	t.known[key] = true
	if t.dir == "" {
		t.inMemory[key] = content
		return key
	}
	if info, err := os.Stat(t.file(key)); err == nil && info.Size() == int64(len(content)) {
		return key
	}
	if err := userdir.KeepBytes(t.file(key), []byte(content)); err != nil {
		t.inMemory[key], t.failure = content, err
	}
	return key
}

// get returns a text, or nil if it is lost.
func (t *texts) get(key textKey) *string {
	if content, ok := t.inMemory[key]; ok {
		return &content
	}
	content, err := os.ReadFile(t.file(key))
	if t.dir == "" || err != nil || keyOf(string(content)) != key {
		t.damaged = true
		return nil
	}
	return new(string(content))
}

// dropUnused removes the texts that a record no longer needs.
func (t *texts) dropUnused(r *record) {
	unused := t.known
	t.known = map[textKey]bool{}
	r.references(func(key textKey) {
		t.known[key] = true
		delete(unused, key)
	})
	delete(unused, "")
	if len(unused) == 0 {
		return
	}
	for _, l := range r.Projects {
		if l.Tree != nil {
			for _, v := range l.Tree.firstListing(t) {
				delete(unused, v.Text)
			}
		}
	}
	for key := range unused {
		delete(t.inMemory, key)
		if t.dir != "" {
			_ = os.Remove(t.file(key))
		}
	}
}
