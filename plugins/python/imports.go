package python

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const separator = string(filepath.Separator)

// An imported is one name that an import statement binds.
type imported struct {
	level   int    // the number of leading dots
	module  string // dotted
	name    string // what is taken from the module; empty for the module itself
	bound   string
	aliased bool
}

func (i imported) String() string {
	return fmt.Sprintf("from %s%s import %s as %s %t\n", strings.Repeat(".", i.level), i.module, i.name, i.bound, i.aliased)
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
			clause, i.bound, i.aliased = clause[:as], at(clause, as+1), true
		}
		i.module = strings.Join(clause, "")
		if s.tokens[0] == "from" {
			from := strings.Join(s.tokens[1:keyword], "")
			i.name, i.module = i.module, strings.TrimLeft(from, ".")
			i.level = len(from) - len(i.module)
		}
		list = append(list, i)
	}
	return list
}

func (src source) imports() (list []imported) {
	for s := range walk(src.body...) {
		list = append(list, s.imports()...)
	}
	return list
}

// route returns the modules that an import loads, outermost first.
//
// A module is a path with no extension. For an absolute import it is only the
// end of one, since any folder may be on the search path.
func (i imported) route(importer string) (modules []string) {
	module := ""
	if i.level > 0 {
		module = filepath.Join(importer, strings.Repeat("../", i.level))
		modules = append(modules, module)
	}
	for part := range strings.FieldsFuncSeq(i.module, func(r rune) bool { return r == '.' }) {
		module = filepath.Join(module, part)
		modules = append(modules, module)
	}
	return modules
}

// moduleOf returns the module that a file is.
func moduleOf(path string) string {
	path = strings.ReplaceAll(strings.TrimSuffix(path, filepath.Ext(path)), "-stubs"+separator, separator)
	return strings.TrimSuffix(path, separator+"__init__")
}

// mayBe reports whether an imported module can be a file.
func mayBe(module, path string) bool {
	own := moduleOf(path)
	return own == module || strings.HasSuffix(own, separator+module)
}

func isPackage(path string) bool { return strings.HasPrefix(filepath.Base(path), "__init__.") }

// submodules returns the modules of its own that a package loads, and so gains the names of.
func (src source) submodules(path string) (modules []string) {
	if !isPackage(path) {
		return nil
	}
	for _, i := range src.imports() {
		route := i.route(path)
		if len(route) > 0 && i.name != "" && i.name != reach.All {
			route = append(route, filepath.Join(route[len(route)-1], i.name))
		}
		for _, module := range route {
			if mayBe(filepath.Dir(module), path) {
				modules = append(modules, module)
			}
		}
	}
	for s := range walk(src.body...) {
		listed, _ := s.exports()
		for _, name := range listed {
			modules = append(modules, filepath.Join(moduleOf(path), name))
		}
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}

// presence is taken from a package that only has to be there. No declaration has this name.
const presence = "."

// A linker gathers what one file takes from other modules.
type linker struct {
	path    string
	imports []reach.Import
	seen    map[reach.Import]bool

	// By the name that an import binds. Any such name may be a module.
	bound  map[string][]string // the module that it stands for
	loaded map[string][]string // those that `import a.b` puts below it
}

func importsOf(path, text string) []reach.Import {
	src := parse(text)
	l := &linker{path: path, seen: map[reach.Import]bool{}, bound: map[string][]string{}, loaded: map[string][]string{}}
	for _, i := range src.imports() {
		l.bind(i)
	}
	// Who has the package has these modules too, and spells what it uses of them.
	for _, module := range src.submodules(path) {
		l.add(reach.Import{Module: module, Name: reach.All, PassesOn: true})
	}
	for s := range walk(src.body...) {
		if !slices.Contains(s.tokens, "import") && !s.isDocstring() {
			l.findUses(s)
		}
	}
	return slices.Clip(l.imports)
}

func (l *linker) add(i reach.Import) {
	if l.seen[i] {
		return
	}
	l.seen[i] = true
	// The tokens share the memory of the whole text.
	i.Module, i.Name, i.As = strings.Clone(i.Module), strings.Clone(i.Name), strings.Clone(i.As)
	l.imports = append(l.imports, i)
}

func (l *linker) bind(i imported) {
	route := i.route(l.path)
	if len(route) == 0 {
		return
	}
	last := route[len(route)-1]
	for _, module := range route[:len(route)-1] {
		l.add(reach.Import{Module: module, Name: presence, As: i.bound})
	}
	var relayed []string
	switch {
	case i.name == reach.All:
		l.add(reach.Import{Module: last, Name: reach.All, PassesOn: true})
		return
	case i.name != "":
		l.add(reach.Import{Module: last, Name: i.name, As: i.bound, PassesOn: true})
		relayed = []string{filepath.Join(last, i.name)}
	case i.aliased:
		relayed = []string{last}
	default:
		relayed = route
		l.loaded[i.bound] = append(l.loaded[i.bound], route[1:]...)
	}
	l.bound[i.bound] = append(l.bound[i.bound], relayed[0])
	if i.name == i.bound && mayBe(last, l.path) {
		return // one of the package's own submodules
	}
	for _, module := range relayed {
		l.add(reach.Import{Module: module, Name: reach.Whole, As: i.bound, PassesOn: true, Relayed: true})
	}
}

var dottedName = regexp.MustCompile(`[\pL_][\pL\pN_]*(\.[\pL_][\pL\pN_]*)+`)

func (l *linker) findUses(s *statement) {
	quoted := []string{s.hint} // an annotation or an f-string's field
	for i, token := range s.tokens {
		if isQuote(token[len(token)-1]) {
			quoted = append(quoted, token)
		}
		if l.bound[token] == nil || at(s.tokens, i-1) == "." {
			continue
		}
		chain := []string{token}
		for ; at(s.tokens, i+1) == "." && i+2 < len(s.tokens); i += 2 {
			chain = append(chain, s.tokens[i+2])
		}
		next := at(s.tokens, i+1)
		l.use(chain, next != "(" && next != "=")
	}
	if text := strings.Join(quoted, " "); strings.Contains(text, ".") {
		for _, name := range dottedName.FindAllString(text, -1) {
			l.use(strings.Split(name, "."), true)
		}
	}
}

// use takes in a name like a.b.c. If it is used as a value, it may be a whole module.
func (l *linker) use(chain []string, asValue bool) {
	for _, module := range l.bound[chain[0]] {
		for _, name := range chain[1:] {
			l.add(reach.Import{Module: module, Name: name, As: name})
			module += separator + name
		}
		if !asValue {
			continue
		}
		for _, whole := range append([]string{module}, l.loaded[chain[0]]...) {
			if fspath.Within(module, whole) {
				l.add(reach.Import{Module: whole, Name: reach.Whole, As: chain[len(chain)-1]})
			}
		}
	}
}
