package reach

import (
	"cmp"
	"slices"
)

type searchFunc func(words []string) (wordsByFile map[string][]string, err error)

// sources is what the walks of one edit have learned of the project's texts.
type sources struct {
	graph  *Graph
	read   func(path string) string
	search searchFunc

	users    map[string]set // by word: the files that have it
	outlines map[string]outline
}

type outline struct {
	declarations []Declaration
	certain      bool
}

func (src *sources) outline(path string) outline {
	o, known := src.outlines[path]
	if !known {
		o.declarations, o.certain = src.graph.language.Declarations(path, src.read(path))
		src.outlines[path] = o
	}
	return o
}

// lookFor fills in the users of some words, with one search.
func (src *sources) lookFor(words []string) error {
	var unknown []string
	for _, word := range words {
		if src.users[word] == nil && word != All {
			src.users[word] = set{}
			unknown = append(unknown, word)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	found, err := src.search(unknown)
	for path, has := range found {
		for _, word := range has {
			src.users[word][path] = true
		}
	}
	// The search knows only listed files, so those that were added are read.
	for path := range src.graph.added {
		for word := range Words(src.read(path)) {
			if users := src.users[word]; users != nil {
				users[path] = true
			}
		}
	}
	return err
}

func (src *sources) mentions(path string, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return src.users[word][path] })
}

// usedBeyond reports whether a file that was not edited has any of some words.
func (src *sources) usedBeyond(words []string, changes []Change) bool {
	for _, word := range words {
		for path := range src.users[word] {
			if !isEdited(changes, path) {
				return true
			}
		}
	}
	return false
}

// rank moves forward the files that have the rarest of some words, since those are the likeliest to be broken.
func (src *sources) rank(files, words []string) error {
	if len(files) < 2 {
		return nil
	}
	if err := src.lookFor(words); err != nil {
		return err
	}
	likelihood := map[string]float64{}
	for _, word := range words {
		for path := range src.users[word] {
			likelihood[path] = max(likelihood[path], 1/float64(len(src.users[word])))
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return cmp.Compare(likelihood[b], likelihood[a]) })
	return nil
}
