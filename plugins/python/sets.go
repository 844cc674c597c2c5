package python

import (
	"maps"
	"slices"
)

type set map[string]bool

func (s set) add(items ...string) {
	for _, item := range items {
		s[item] = true
	}
}

func (s set) has(item string) bool { return s[item] }

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func insert(sets map[string]set, key, value string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][value] = true
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
