package reach

// DependentsAmong is [Graph.Dependents] for a project that is given as texts by path, as in a test.
func (l Language) DependentsAmong(texts map[string]string, changes ...Change) []string {
	g := NewGraph(l)
	g.importers, g.linked = map[string]map[string][]Import{}, map[string][]string{}
	for path, text := range texts {
		g.link(path, l.Imports(path, text))
	}
	search := func(words []string) (map[string][]string, error) {
		found := map[string][]string{}
		for path, text := range texts {
			for _, word := range words {
				if Occurrences(text, word) != nil {
					found[path] = append(found[path], word)
				}
			}
		}
		return found, nil
	}
	files, _ := g.dependents(changes, func(path string) string { return texts[path] }, search) // only a search can fail
	return files
}
