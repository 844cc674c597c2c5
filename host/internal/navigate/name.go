package navigate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file finds a symbol by its name, with as many of its containers as the agent gave.

const (
	fewFiles       = 4  // are outlined with no search for symbols
	mostOutlined   = 60 // files of one server
	mostCompared   = 8  // candidates, to see whether they are one symbol
	listedMatching = 20
)

// A candidate is a symbol of the wanted name.
type candidate struct {
	group *group
	spots []spot   // its declarations
	full  []string // its folders, its file less the extension, its containers and its name
	own   int      // how many of those are the containers and the name
}

func (n *Navigator) byName(ctx context.Context, p *pool.Project, args Arguments) (*query, error) {
	wanted := splitName(strings.ReplaceAll(args.Symbol, "/", "."))
	name := wanted[len(wanted)-1]
	files, err := n.filesWith(ctx, p, args, name)
	if err != nil {
		return nil, err
	}
	doubts := &Result{}
	var all []candidate
	if len(files) > 0 {
		groups, err := n.byServer(ctx, p, args, inLanguagesOf(p, wanted, files), doubts)
		if err != nil {
			return nil, err
		}
		if all, err = candidatesIn(ctx, groups, wanted, doubts); err != nil {
			return nil, err
		}
	}
	matching := merged(ctx, best(all, wanted))
	switch {
	case len(matching) > 1:
		return nil, fault.New(fault.InvalidParams, "%q is ambiguous; give one of these as symbol:%s", args.Symbol, list(p, matching, all))
	case len(matching) == 0 && len(all) > 0:
		return nil, fault.New(fault.NotFound, "no symbol is named %q; the nearest are:%s", args.Symbol, list(p, all, all))
	case len(matching) == 0:
		return nil, n.unknown(ctx, p, args, name, files)
	}
	args.Symbol = name
	q, err := n.onFile(p, args, matching[0].spots[0].path)
	if err != nil {
		return nil, err
	}
	q.target, q.at, q.named = matching[0].group.target, matching[0].spots[0], matching[0].spots
	for _, doubt := range doubts.Incomplete {
		q.Incomplete = append(q.Incomplete, "the name may have another declaration: "+doubt)
	}
	return q, nil
}

// filesWith returns the sources that have a word, or the one that the agent named.
func (n *Navigator) filesWith(ctx context.Context, p *pool.Project, args Arguments, name string) ([]string, error) {
	if args.Path != "" {
		q, err := n.onFile(p, args, args.Path)
		if err == nil {
			err = q.findServer(ctx)
		}
		if err != nil {
			return nil, err
		}
		return []string{q.at.path}, nil
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(name)}, isSource(p)))), nil
}

func isSource(p *pool.Project) func(rel string) bool {
	catalog := p.Config().Catalog()
	return func(rel string) bool { return catalog.Source(rel, false) != nil }
}

func longestWord(name string) (longest string) {
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !text.InWord(r) }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return longest
}

// candidatesIn fails only if every server does.
func candidatesIn(ctx context.Context, groups []*group, wanted []string, doubts *Result) (all []candidate, err error) {
	var errs []error
	for _, g := range groups {
		g.args.Symbol = wanted[len(wanted)-1]
		found, err := g.candidates(ctx, wanted)
		all = append(all, found...)
		if err != nil {
			errs = append(errs, err)
			doubts.Incomplete = append(doubts.Incomplete, err.Error())
		}
	}
	if len(errs) == len(groups) {
		return nil, errors.Join(errs...)
	}
	return all, nil
}

func (g *group) candidates(ctx context.Context, wanted []string) (found []candidate, err error) {
	paths := g.paths
	if len(paths) > fewFiles {
		if declaring := g.declaring(ctx, wanted); len(declaring) > 0 {
			paths = declaring
		}
	}
	err = g.use(ctx, methodOutline, func(ctx context.Context, t turn) error {
		for _, file := range paths[:min(len(paths), mostOutlined)] {
			symbols, err := t.symbolsOf(ctx, file)
			if err != nil {
				return err
			}
			rel := g.project.Rel(file)
			folders := strings.FieldsFunc(strings.TrimSuffix(rel, path.Ext(rel)), func(r rune) bool { return r == '/' || r == '.' })
			if g.target.Language.FolderIsPackage {
				folders = strings.FieldsFunc(path.Dir(rel), func(r rune) bool { return r == '/' || r == '.' })
			}
			for _, s := range t.declarationsOf(ctx, file, symbols, wanted) {
				found = append(found, candidate{g, []spot{{file, s.at}}, slices.Concat(folders, s.chain), len(s.chain)})
			}
		}
		return nil
	})
	return found, err
}

// declarationsOf returns the symbols of a file that have the last part of a name.
func (t turn) declarationsOf(ctx context.Context, file string, symbols []*symbol, wanted []string) (found []*symbol) {
	name, container := wanted[len(wanted)-1], ""
	if len(wanted) > 1 {
		container = wanted[len(wanted)-2]
	}
	for _, s := range symbols {
		// A constructor has the name of its class, and is meant only if the name is given twice.
		if s.name() == name && (s.kind != "constructor" || container == name || len(s.chain) < 2 || s.chain[len(s.chain)-2] != name) {
			found = append(found, s)
		}
	}
	for _, s := range symbols {
		isWithin := func(member *symbol) bool { return s.holds(member.at) }
		if s.name() == container && !s.hasBody() && !slices.ContainsFunc(found, isWithin) {
			found = append(found, t.unlistedMember(ctx, file, s, name)...)
		}
	}
	return found
}

// unlistedMember finds a member that outlines leave out, as they do those of a type alias. It is a word that is its own definition.
func (t turn) unlistedMember(ctx context.Context, file string, container *symbol, name string) []*symbol {
	source, _ := t.project.Read(file)
	lines := text.Split(source)
	for n := container.start.Line; n <= container.end.Line; n++ {
		found, whole := lines.Find(n, name)
		for _, at := range found {
			if !whole || !container.holds(at) || at == container.at {
				continue
			}
			if homes, _, _ := t.places(ctx, methodDefinition, spot{file, at}, nil); slices.Contains(homes, spot{file, at}) {
				return []*symbol{{chain: append(slices.Clone(container.chain), name), at: at}}
			}
		}
	}
	return nil
}

// declaring asks the server which files declare a name. Those that have its container come first.
func (g *group) declaring(ctx context.Context, wanted []string) (paths []string) {
	name := wanted[len(wanted)-1]
	queries := slices.Compact([]string{strings.Join(wanted[max(0, len(wanted)-2):], "."), name})
	if len(wanted) > 1 {
		queries = append(queries, wanted[len(wanted)-2]) // for a member that is not listed
	}
	_ = g.use(ctx, methodSymbols, func(ctx context.Context, t turn) error {
		var others []string
		for _, query := range queries {
			var symbols []wireSymbol
			_ = t.call(ctx, methodSymbols, object{"query": query}, &symbols)
			for _, s := range symbols {
				parts, file := splitName(s.Name), sdk.Path(s.Location.URI)
				switch {
				case !slices.Contains(queries, parts[len(parts)-1]) || !slices.Contains(g.paths, file):
				case len(wanted) > 1 && strings.Contains(file+s.ContainerName+s.Name, wanted[len(wanted)-2]):
					paths = appendNew(paths, file)
				default:
					others = append(others, file)
				}
			}
		}
		paths = appendNew(paths, others...)
		return nil
	})
	return paths
}

func appendNew(list []string, items ...string) []string {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// best returns the candidates that a qualified name fits most closely. Its parts must come in order, but may skip some.
func best(all []candidate, wanted []string) []candidate {
	exactly := func(c candidate) bool { return slices.Equal(c.full[max(0, len(c.full)-len(wanted)):], wanted) }
	loosely := func(c candidate) bool {
		rest := wanted
		for _, part := range c.full {
			if len(rest) > 0 && part == rest[0] {
				rest = rest[1:]
			}
		}
		return len(rest) == 0
	}
	// A package's name is followed by the symbol's, with no file between.
	byPackage := func(c candidate) bool {
		return len(wanted) > c.own && loosely(c) && slices.Equal(c.full[len(c.full)-c.own:], wanted[len(wanted)-c.own:])
	}
	for _, fits := range []func(candidate) bool{exactly, byPackage, loosely} {
		if matching := slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return !fits(c) }); len(matching) > 0 {
			return matching
		}
	}
	return nil
}

// merged joins the candidates that are one symbol: overloads, a prototype and its body, an import and what it names.
func merged(ctx context.Context, candidates []candidate) (distinct []candidate) {
	var reached [][]spot
	for _, c := range candidates {
		homes := slices.Clone(c.spots)
		if len(candidates) > 1 && len(candidates) <= mostCompared {
			c.group.at = c.spots[0]
			_ = c.group.use(ctx, methodDefinition, func(ctx context.Context, t turn) error {
				found, _, err := t.places(ctx, methodDefinition, c.spots[0], nil)
				homes = append(homes, found...)
				return err
			})
		}
		same := -1
		for i, other := range distinct {
			shared := slices.ContainsFunc(homes, func(home spot) bool { return slices.Contains(reached[i], home) })
			if shared || other.spots[0].path == c.spots[0].path && slices.Equal(other.full, c.full) {
				same = i
			}
		}
		if same < 0 {
			distinct, reached = append(distinct, c), append(reached, homes)
			continue
		}
		distinct[same].spots = slices.Concat(distinct[same].spots, c.spots)
		reached[same] = append(reached[same], homes...)
	}
	return distinct
}

// list gives each candidate the shortest name that tells it from all others.
func list(p *pool.Project, candidates, all []candidate) (rows string) {
	for _, c := range candidates[:min(len(candidates), listedMatching)] {
		length := min(max(c.own, 2), len(c.full))
		for ; length < len(c.full); length++ {
			rival := func(other candidate) bool { return !slices.Contains(c.spots, other.spots[0]) }
			if !slices.ContainsFunc(best(all, c.full[len(c.full)-length:]), rival) {
				break
			}
		}
		rows += fmt.Sprintf("\n%s  %s:%d", strings.Join(c.full[len(c.full)-length:], "."), p.Rel(c.spots[0].path), c.spots[0].Line+1)
	}
	if len(candidates) > listedMatching {
		rows += "\n… and " + text.Count(len(candidates)-listedMatching, "more candidate")
	}
	return rows
}

// unknown says what the agent may have meant.
func (n *Navigator) unknown(ctx context.Context, p *pool.Project, args Arguments, name string, mentioning []string) error {
	problem := fmt.Sprintf("the project declares no symbol named %q", args.Symbol)
	if args.Path != "" {
		problem = fmt.Sprintf("%s declares no symbol named %q; for a local or imported one, give its line too", p.Rel(mentioning[0]), args.Symbol)
	} else if len(mentioning) > 0 {
		problem += fmt.Sprintf("; for a local or a dependency's, give path and line, as in %s", p.Rel(mentioning[0]))
	}
	var nearest []string
	for _, words := range p.Search(nil, misspellings(name), isSource(p)) {
		nearest = appendNew(nearest, words...)
	}
	slices.Sort(nearest)
	// Servers match by letters in order, so half of a name finds more than all of it.
	for _, query := range []string{name, string([]rune(name)[:(len([]rune(name))+1)/2])} {
		if len(nearest) > 0 {
			break
		}
		if found, err := n.workspaceSymbols(ctx, p, Arguments{Query: query, Path: args.Path}); err == nil && len(found.Locations) > 0 {
			rows := strings.Split(found.Text, "\n")
			return fault.New(fault.NotFound, "%s. The nearest are:\n%s", problem, strings.Join(rows[:min(8, len(rows))], "\n"))
		}
	}
	if len(nearest) > 0 {
		problem += ". The nearest names are " + text.List(nearest, 8)
	}
	return fault.New(fault.NotFound, "%s", problem)
}

// misspellings returns the words that are one slip away from a name.
func misspellings(name string) (words []string) {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
	if len(name) > 60 {
		return nil
	}
	for i := range len(name) + 1 {
		before, after := name[:i], name[i:]
		rest := after[min(1, len(after)):]
		words = append(words, before+rest)
		if len(after) > 1 {
			words = append(words, before+after[1:2]+after[:1]+after[2:])
		}
		for _, letter := range letters {
			words = append(words, before+string(letter)+after, before+string(letter)+rest)
		}
	}
	return slices.DeleteFunc(words, func(word string) bool { return word == name || word == "" })
}

// inLanguagesOf drops the files of the languages in which a name's qualifier stands nowhere, so that their servers need not start.
func inLanguagesOf(p *pool.Project, wanted, files []string) []string {
	if len(wanted) < 2 {
		return files
	}
	qualifier := longestWord(wanted[len(wanted)-2])
	mentions, catalog := p.Search(nil, []string{qualifier}, isSource(p)), p.Config().Catalog()
	languages := map[*drivers.Language]bool{}
	for _, path := range files {
		if mentions[path] != nil || strings.Contains(p.Rel(path), qualifier) {
			languages[catalog.Source(path, false)] = true
		}
	}
	if len(languages) == 0 {
		return files
	}
	return slices.DeleteFunc(slices.Clone(files), func(path string) bool { return !languages[catalog.Source(path, false)] })
}
