package typescript

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Trace implements [sdk.Tracer].
func (Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	// Of a component or an asset, it only matters whether it is there. One that comes back cures an error at the next look.
	paths = slices.DeleteFunc(paths, func(path string) bool {
		return (isComponent(path) || isAsset(path)) && !nameMatches(path, lockFiles) && fspath.Exists(path)
	})
	if len(paths) == 0 {
		return nil, nil
	}
	x := newIndex()
	var err error
	if x.layout, err = readLayout(ctx, s); err != nil {
		return nil, err
	}
	readers := map[string][]string{}
	for _, path := range paths {
		if readers[path], err = x.searchImporters(ctx, s, path); err != nil {
			return nil, err
		}
		for _, c := range x.readersOf(path) {
			readers[path] = append(readers[path], c.path)
		}
		if dir := filepath.Dir(path); nameMatches(path, lockFiles) && x.packages[dir] != nil {
			readers[path] = append(readers[path], filepath.Join(dir, "package.json"))
		}
	}
	return readers, nil
}

// searchImporters reads only the sources that have the words of a file's name, since no graph is at hand.
func (x *index) searchImporters(ctx context.Context, s *sdk.Session, path string) (importers []string, err error) {
	name := filepath.Base(path)
	words := slices.Collect(reach.Words(strings.TrimSuffix(name, filepath.Ext(name))))
	if name == "index.json" {
		words = slices.AppendSeq(words, reach.Words(filepath.Base(filepath.Dir(path))))
	}
	candidates, err := s.Search(ctx, words)
	keys := x.keysOf(path)
	for _, candidate := range sorted(candidates) {
		text, _ := reach.Read(s, candidate)
		leadsThere := func(b binding) bool {
			return slices.ContainsFunc(x.resolve(candidate, b.module), func(key string) bool {
				return slices.Contains(keys, key) && (!strings.HasSuffix(key, "/") || strings.HasSuffix(b.module, name))
			})
		}
		if slices.ContainsFunc(parse(candidate, text).bindings(), leadsThere) {
			importers = append(importers, candidate)
		}
	}
	return importers, err
}
