package python

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// An imported is one name that an import statement binds.
type imported struct {
	level  int    // the number of leading dots
	module string // dotted
	name   string // what is taken from the module; empty for the module itself
	bound  string
}

func (i imported) String() string {
	return fmt.Sprintf("from %s%s import %s as %s\n", strings.Repeat(".", i.level), i.module, i.name, i.bound)
}

func (s *statement) imports() (list []imported) {
	keyword := slices.Index(s.tokens, "import")
	if keyword < 0 {
		return nil
	}
	clauses := slices.DeleteFunc(slices.Clone(s.tokens[keyword+1:]), func(token string) bool { return nesting(token) != 0 })
	for _, clause := range split(clauses, ",") {
		i := imported{bound: clause[0]}
		if as := slices.Index(clause, "as"); as >= 0 {
			clause, i.bound = clause[:as], at(clause, as+1)
		}
		if i.module = strings.Join(clause, ""); s.tokens[0] == "from" {
			from := strings.Join(s.tokens[1:keyword], "")
			i.name, i.module = i.module, strings.TrimLeft(from, ".")
			i.level = len(from) - len(i.module)
		}
		list = append(list, i)
	}
	return list
}

// A link is a file's dependence on a module, which need not exist.
type link struct {
	// module is the path of the module, with no extension. For an absolute import
	// it is only the end of it: any folder may be on the search path.
	module string
	name   string // what the file takes from it, if not all that it has
	bound  string
}

func linksOf(path string, src source) (links []link) {
	for s := range walk(src.body...) {
		for _, i := range s.imports() {
			// The tokens share the memory of the whole text.
			name, bound, module := strings.Clone(i.name), strings.Clone(i.bound), ""
			if i.level > 0 {
				module = filepath.Join(path, strings.Repeat("../", i.level))
			}
			for part := range strings.FieldsFuncSeq(i.module, func(r rune) bool { return r == '.' }) {
				if module != "" { // a package on the way must be there, but `from` takes none of its names
					links = append(links, link{module, choose(name == "", "", "."), bound})
				}
				submodule := filepath.Join(module, part)
				if (link{module: module}).leadsTo(moduleOf(path)) { // a package gains the name of each of its own that it imports
					links = append(links, link{submodule, "", strings.Clone(part)})
				}
				module = submodule
			}
			if links = append(links, link{module, name, bound}); name != "" && name != anyName {
				links = append(links, link{filepath.Join(module, name), "", bound})
			}
		}
	}
	return links
}

func choose[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

// moduleOf returns a file's path as a [link] has it.
func moduleOf(path string) string {
	const separator = string(filepath.Separator)
	path = strings.ReplaceAll(strings.TrimSuffix(path, filepath.Ext(path)), "-stubs"+separator, separator)
	return strings.TrimSuffix(path, separator+"__init__")
}

func (l link) leadsTo(module string) bool {
	return module == l.module || strings.HasSuffix(module, string(filepath.Separator)+l.module)
}

// A graph knows who may import what, in the whole project.
type graph struct {
	links     map[string][]link
	importers map[string]set // by the last part of a module's name
	providers map[string]set // likewise
}

type set map[string]bool

func (s set) sorted() []string { return slices.Sorted(maps.Keys(s)) }

func insert(sets map[string]set, key, value string) {
	if sets[key] == nil {
		sets[key] = set{}
	}
	sets[key][value] = true
}

func readGraph(ctx context.Context, s *sdk.Session) (*graph, error) {
	files, err := s.Files(ctx)
	g := &graph{map[string][]link{}, map[string]set{}, map[string]set{}}
	for _, path := range files {
		g.update(s, path)
	}
	return g, err
}

func (g *graph) update(s *sdk.Session, path string) {
	for _, l := range g.links[path] {
		delete(g.importers[filepath.Base(l.module)], path)
	}
	delete(g.links, path)
	delete(g.providers[filepath.Base(moduleOf(path))], path)
	if content, err := s.ReadFile(path); err == nil {
		g.add(path, string(content))
	}
}

func (g *graph) add(path, content string) {
	g.links[path] = linksOf(path, parse(content))
	insert(g.providers, filepath.Base(moduleOf(path)), path)
	for _, l := range g.links[path] {
		insert(g.importers, filepath.Base(l.module), path)
	}
}

// linksTo returns the links that may lead to a file, by the file that has them.
func (g *graph) linksTo(path string) map[string][]link {
	module, found := moduleOf(path), map[string][]link{}
	for importer := range g.importers[filepath.Base(module)] {
		for _, l := range g.links[importer] {
			if l.leadsTo(module) {
				found[importer] = append(found[importer], l)
			}
		}
	}
	return found
}
