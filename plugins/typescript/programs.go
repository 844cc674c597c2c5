package typescript

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// A program is a set of sources that are checked together, under one configuration.
type program struct {
	// config is the project's own. If guessed is set, it is only the likeliest for
	// some files that none holds, and may be nil.
	config  *config
	guessed bool

	dir        string
	javaScript bool     // of a guessed program: its roots are
	untyped    bool     // and none of them asks for types
	roots      []string // what it includes, sorted; the rest is imported
	members    set
	bridge     bridge
}

// name tells programs apart, and lasts when they are planned again.
func (p *program) name() string {
	name := p.dir
	if p.config != nil {
		name = p.config.path
	}
	switch {
	case p.untyped:
		return name + ", plain JavaScript"
	case p.javaScript:
		return name + ", JavaScript"
	case p.guessed:
		return name + ", other files"
	}
	return name
}

func (p *program) hasRoot(path string) bool {
	_, found := slices.BinarySearch(p.roots, path)
	return found
}

// A plan says which programs check each file.
type plan struct {
	*index
	programs []*program
	holders  map[string][]*program // by file; the first is the one that a server would choose
}

func newPlan(x *index, root string) *plan {
	p := &plan{index: x, holders: map[string][]*program{}}
	files := keep(x.graph.Files(), x.reads)
	for _, c := range x.configs {
		if x.isBuilt(c) {
			p.add(&program{config: c, dir: c.dir(), roots: keep(files, func(path string) bool { return p.isRoot(c, path) })})
		}
	}
	for path, holders := range p.holders {
		if len(holders) > 1 {
			slices.SortStableFunc(holders, func(a, b *program) int { return p.distance(a, path) - p.distance(b, path) })
		}
	}

	guesses := map[string]*program{}
	for _, path := range files {
		if len(p.holders[path]) == 0 && !x.isDeno(path) && !isBundle(path) {
			guess := p.guessFor(path, root)
			guess = cmp.Or(guesses[guess.name()], guess)
			guess.roots = append(guess.roots, path)
			guesses[guess.name()] = guess
		}
	}
	for _, name := range sorted(guesses) {
		p.add(guesses[name])
	}
	return p
}

// isBundle reports whether a file is JavaScript that nobody wrote by hand, and that would slow any program.
func isBundle(path string) bool {
	const largest = 1 << 20
	info, err := os.Stat(path)
	return isJavaScript(path) && (strings.HasSuffix(stem(path), ".min") || err == nil && info.Size() > largest)
}

func (p *plan) isRoot(c *config, path string) bool {
	// One that names no files leaves those of inner projects to them.
	if c.byDefault && (!fspath.Within(c.dir(), path) || len(nearest(p.byFolder, path)) > len(c.dir())) {
		return false
	}
	return c.includes(path) || slices.ContainsFunc(p.aliasesOf(path), c.includes)
}

func (p *plan) add(program *program) {
	members := closure(program.roots, func(path string) []string {
		return keep(p.edges[path], func(path string) bool { return p.reads(path) && (program.guessed || program.config.compiles(path)) })
	})
	names := set{}
	for _, path := range members {
		for _, specifier := range p.modulesOf(path) {
			if name := packageName(specifier); name != "" && p.byName[name] != nil {
				names[name] = true
			}
		}
	}
	program.bridge = p.bridge(program.dir, program.config, names)
	program.members = setOf(members...)
	p.programs = append(p.programs, program)
	if program.guessed {
		members = program.roots
	}
	// The compiler does not check the files of a project that it refers to.
	referred := p.referredBy(program)
	for _, path := range members {
		if program.guessed || !slices.ContainsFunc(referred, func(c *config) bool { return c.includes(path) }) {
			p.holders[path] = append(p.holders[path], program)
		}
	}
}

func (p *plan) referredBy(program *program) (referred []*config) {
	for _, path := range program.references() {
		referred = append(referred, p.withReferences(p.byPath[path])...)
	}
	return slices.DeleteFunc(referred, func(c *config) bool { return c == program.config })
}

func (p *program) references() []string {
	var own []string
	if p.config != nil && !p.javaScript {
		own = p.config.references
	}
	return slices.Concat(own, slices.DeleteFunc(slices.Clone(p.bridge.references), func(path string) bool { return slices.Contains(own, path) }))
}

// distance is lower the sooner a server would choose a program for a file.
func (p *plan) distance(program *program, path string) int {
	findable := p.findable(path)
	i := slices.Index(findable, program.config)
	switch {
	case i < 0:
		return 2 * len(findable)
	case program.config.includes(path):
		return i
	}
	return len(findable) + i
}

// isFoundBy reports whether opening a file makes a server load a program.
func (p *plan) isFoundBy(program *program, path string) bool {
	holders := p.holders[path]
	return !program.guessed && len(holders) > 0 && holders[0] == program && slices.Contains(p.findable(path), program.config) &&
		(program.config.includes(path) || len(p.aliasesOf(path)) == 0)
}

// guessFor returns a program for a file that the project's configurations leave out.
// It takes after the nearest of them, or the largest of those that the nearest refers to.
func (p *plan) guessFor(path, root string) *program {
	guess := &program{guessed: true, javaScript: isJavaScript(path) || p.isUntyped(path), untyped: p.isUntyped(path), dir: cmp.Or(nearest(p.packages, path), root)}
	if !fspath.Within(root, guess.dir) {
		guess.dir = root
	}
	findable, most := p.findable(path), -1
	for _, other := range p.programs {
		inside := other.dir == nearest(p.byFolder, path) || fspath.Within(other.dir, path)
		if inside && slices.Contains(findable, other.config) && len(other.roots) > most {
			guess.config, guess.dir, most = other.config, other.dir, len(other.roots)
		}
	}
	return guess
}

// others returns the further programs that hold a file, but for those with the same rules as one before.
func (p *plan) others(path string) (others []*program) {
	holders := p.holders[path]
	if len(holders) < 2 {
		return nil
	}
	seen := setOf(holders[0].config.rules)
	for _, program := range holders[1:] {
		if c := program.config; !seen[c.rules] && c.failure == "" {
			seen[c.rules] = true
			others = append(others, program)
		}
	}
	return others
}

// pathIn returns the path under which a program knows a file.
func (p *plan) pathIn(program *program, path string) string {
	if program.guessed || program.config.includes(path) {
		return path
	}
	aliases := p.aliasesOf(path)
	if i := slices.IndexFunc(aliases, func(alias string) bool { return fspath.Within(program.dir, alias) }); i >= 0 {
		return aliases[i]
	}
	return path
}

// compiledWith returns the files that can see the global declarations of another.
func (p *plan) compiledWith(path string) (files []string) {
	users := append(p.graph.Above(path), path)
	for _, program := range p.programs {
		if p.sees(program, users) {
			files = append(files, keep(sorted(program.members), func(path string) bool { return slices.Contains(p.holders[path], program) })...)
		}
	}
	return files
}

// sees reports whether a program may have any of some files, which need not exist any more.
func (p *plan) sees(program *program, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		c := program.config
		switch {
		case program.members[path]:
			return true
		case c != nil && !program.javaScript && (p.isRoot(c, path) || p.loadsAsTypes(c, path)):
			return true
		}
		return program.guessed && !p.graph.Has(path) && fspath.Within(program.dir, path)
	})
}

// loadsAsTypes reports whether the options types and typeRoots may bring a file in.
func (p *plan) loadsAsTypes(c *config, path string) bool {
	places := c.joinAll(c.dir(), slices.Concat(c.types, stringsIn(c.options["typeRoots"])))
	for _, name := range c.types {
		places = append(places, p.byName[packageName(name)]...)
	}
	return slices.ContainsFunc(places, func(place string) bool { return fspath.Within(place, path) || stem(place) == stem(path) }) ||
		c.options["typeRoots"] != nil && filepath.Base(path) == "index.d.ts"
}
