package workspace

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// What is larger is generated, or data.
const largestSearched = 8 << 20

// A wordSet holds the sorted hashes of a text's words. A collision only adds a file to a search's result.
type wordSet []uint32

var wordSeed = maphash.MakeSeed()

func hashWord(word string) uint32 { return uint32(maphash.String(wordSeed, word)) }

func newWordSet(content string) wordSet {
	distinct := map[uint32]struct{}{}
	if !text.Binary(content) {
		for word := range strings.FieldsFuncSeq(content, func(r rune) bool { return !text.InWord(r) }) {
			distinct[hashWord(word)] = struct{}{}
		}
	}
	set := make(wordSet, 0, len(distinct))
	for hash := range distinct {
		set = append(set, hash)
	}
	slices.Sort(set)
	return set
}

// Search returns those of [Index.Files] that have any of some words, each with the
// words that it has. It passes over binary and huge files, and reads no file twice.
func (x *Index) Search(view View, words []string, match func(rel string) bool) map[string][]string {
	hashes := make([]uint32, len(words))
	for i, word := range words {
		hashes[i] = hashWord(word)
	}
	found := map[string][]string{}
	for _, path := range x.Files(view, match) {
		set := x.wordsOf(view, path)
		for i, hash := range hashes {
			if _, has := slices.BinarySearch(set, hash); has {
				found[path] = append(found[path], words[i])
			}
		}
	}
	return found
}

func (x *Index) wordsOf(view View, path string) wordSet {
	if content := view[path]; content != nil {
		return newWordSet(*content)
	}
	x.mu.Lock()
	e := x.entry(path)
	if e == nil || e.words != nil || e.stamp.size > largestSearched {
		defer x.mu.Unlock()
		return e.knownWords()
	}
	x.mu.Unlock()

	raw, info, err := x.read(path, MaxFileSize)
	if err != nil {
		return nil
	}
	set := newWordSet(text.Decode(raw))
	// A young file can change again under the same stamp, which a refresh notices only in a racy entry.
	settled := e.racy || time.Since(info.ModTime()) > racyAge
	if settled && e.stamp == stampOf(info) {
		x.mu.Lock()
		defer x.mu.Unlock()
		e.words = set
	}
	return set
}

func (e *entry) knownWords() wordSet {
	if e == nil {
		return nil
	}
	return e.words
}
