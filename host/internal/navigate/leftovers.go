package navigate

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// The server gets this long to say which matches are other symbols. The rest count as possible uses.
const resolvingTime = 5 * time.Second

const listedPossible = 30

// leftovers are the places where a text search finds a name, and the server found no use.
type leftovers struct{ possible, prose []spot }

// An othersKey names the matches of a word that the server has resolved to other symbols, until any file changes.
type othersKey struct {
	symbol spot
	clock  uint64
}

// leftovers searches all tracked text for the symbol's name.
func (t turn) leftovers(ctx context.Context, known []spot) (left leftovers) {
	name, p := t.args.Symbol, t.project
	isKnown := map[spot]bool{}
	for _, s := range known {
		isKnown[s] = true
		if s.Line == 0 { // the server may count a byte order mark
			s.Character--
			isKnown[s] = true
		}
	}
	inScope := t.scope(ctx, known)
	var inCode []spot
	for _, path := range slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(name)}, mention.Searched))) {
		content, _ := p.Read(path)
		isSource, isResolved := t.target.Language.IsSource(path), slices.Contains(t.resolved, path)
		for _, match := range mention.Find(p.Rel(path), content, name, isSource || t.isCode(path)) {
			s := spot{path, match.Position}
			switch {
			case isKnown[s] || !inScope(s, match) || match.Kind == mention.Code && (isResolved || !t.canUse(path)):
			case match.Kind == mention.Prose || match.InPath || !t.canUse(path):
				left.prose = append(left.prose, s)
			case match.Kind == mention.Code && isSource:
				inCode = append(inCode, s)
			default:
				left.possible = append(left.possible, s)
			}
		}
	}
	left.possible = append(t.unresolved(ctx, inCode, isKnown), left.possible...)
	return left
}

func (t turn) isCode(path string) bool {
	return t.project.Config().Catalog().Source(path, false) != nil
}

func (t turn) canUse(path string) bool {
	return canUse(t.project, t.project.Rel(path), t.project.Rel(t.at.path), t.target.Language)
}

// canUse is false if user is a source of a language that has no way to the names in home, whose language is own.
func canUse(p *pool.Project, user, home string, own *drivers.Language) bool {
	other := p.Config().Catalog().Source(user, false)
	if own == nil || other == nil || other.ID == own.ID || other.FromSettings {
		return true
	}
	return drivers.Match(own.UsedIn, user) || drivers.Match(other.UsedIn, home)
}

// scope returns a test for the matches that can be the symbol. One that is declared and
// used within a single function can be named elsewhere only as an argument.
func (t turn) scope(ctx context.Context, known []spot) func(spot, mention.Match) bool {
	anywhere := func(spot, mention.Match) bool { return true }
	symbols, _ := t.symbolsOf(ctx, t.at.path)
	holder := around(symbols, t.at.Position)
	if holder == nil || !holder.hasBody() || holder.name() == t.args.Symbol {
		return anywhere
	}
	inside := func(s spot) bool { return s.path == t.at.path && holder.holds(s.Position) }
	homes, outside, _ := t.places(ctx, methodDefinition, t.at, nil)
	isMember := mention.FollowsDot(text.Split(t.source), t.at.Position)
	if isMember || outside > 0 || len(homes) == 0 || slices.ContainsFunc(slices.Concat(homes, known), func(s spot) bool { return !inside(s) }) {
		return anywhere
	}
	return func(s spot, match mention.Match) bool {
		return inside(s) || match.Argument && t.target.Language.IsSource(s.path)
	}
}

// unresolved drops the matches that the server takes for another symbol.
func (t turn) unresolved(caller context.Context, matches []spot, isKnown map[spot]bool) (left []spot) {
	if len(matches) == 0 || !t.Server.Offers(providers[methodDefinition], methodDefinition) {
		return matches
	}
	ctx, cancel := context.WithTimeout(caller, resolvingTime)
	defer cancel()
	key := othersKey{t.at, t.project.Clock()}
	cached, _ := t.navigator.others.Get(key)
	isOther := map[spot]bool{}
	maps.Copy(isOther, cached)
	ownHomes, ownOutside, _ := t.places(ctx, methodDefinition, t.at, nil)
	isOwn := func(home spot) bool { return isKnown[home] || slices.Contains(ownHomes, home) }
	seen := map[spot]int{}
	for _, match := range matches {
		if _, asked := isOther[match]; asked || ctx.Err() != nil {
			continue
		}
		homes, outside, err := t.places(ctx, methodDefinition, match, nil)
		if err != nil {
			continue
		}
		isOther[match] = (len(homes) > 0 || outside > 0 && ownOutside == 0) && !slices.ContainsFunc(homes, isOwn)
		if !isOther[match] || len(homes) == 0 {
			continue
		}
		// One question settles all the uses of a symbol that keeps coming up.
		seen[homes[0]]++
		if seen[homes[0]] == 4 {
			uses, _, _ := t.places(ctx, methodReferences, match, withDeclaration(true))
			for _, use := range uses {
				isOther[use] = true
			}
		}
	}
	t.navigator.others.Add(key, isOther)
	return slices.DeleteFunc(matches, func(s spot) bool { return isOther[s] })
}

// atRisk drops the matches in unedited sources that lead to the same lines with a plan's
// texts as without, as a name of the file's own for a whole module does.
func (t turn) atRisk(caller context.Context, view workspace.View, matches []spot) []spot {
	ctx, cancel := context.WithTimeout(caller, resolvingTime)
	defer cancel()
	homes := map[spot][]spot{}
	for _, match := range matches {
		if view[match.path] != nil || !t.target.Language.IsSource(match.path) {
			continue
		}
		if found, _, _ := t.places(ctx, methodDefinition, match, nil); len(found) > 0 {
			homes[match] = found
		}
	}
	if len(homes) == 0 || t.Server.NeedsCopy(view) || t.Server.Show(ctx, view, t.at.path) != nil {
		return matches
	}
	return slices.DeleteFunc(matches, func(match spot) bool {
		if homes[match] == nil {
			return false
		}
		after, _, _ := t.places(ctx, methodDefinition, match, nil)
		return slices.EqualFunc(homes[match], after, sameLine)
	})
}

func sameLine(a, b spot) bool { return a.path == b.path && a.Line == b.Line }

func (l leftovers) possibleText(x *workspace.Index) string {
	return section(x, l.possible, "Possible uses, which the server does not see:", listedPossible)
}

func (l leftovers) proseText(x *workspace.Index, limit int) string {
	return section(x, l.prose, "In prose:", limit)
}

// section lists each line once.
func section(x *workspace.Index, spots []spot, heading string, limit int) string {
	spots = slices.CompactFunc(slices.Clone(spots), sameLine)
	if len(spots) == 0 {
		return ""
	}
	out, files := []string{"", heading}, newTable(x)
	for _, s := range spots[:min(len(spots), limit)] {
		var excerpt string
		if lines := files.source(s.path); lines != nil {
			excerpt, _ = lines.Excerpt(text.Shown(s.Position))
		}
		out = append(out, text.Printable(fmt.Sprintf("%s:%d  %s", x.Rel(s.path), s.Line+1, strings.TrimSpace(excerpt))))
	}
	if len(spots) > limit {
		out = append(out, "… and "+text.Count(len(spots)-limit, "more line"))
	}
	return strings.Join(out, "\n")
}

var (
	exports  = regexp.MustCompile(`^\s*export\b`)
	accessor = regexp.MustCompile(`^(?:get|set|is)(\p{Lu})(\w*)$`)
)

// standIns returns what goes with a renamed symbol by convention alone: its namesake in
// a file for another platform, such as price.web.ts, and an accessor's property in a template.
func (t turn) standIns(edited map[string][]text.Edit) (spots []spot) {
	p, name := t.project, t.args.Symbol
	family := func(path string) string {
		first, _, _ := strings.Cut(filepath.Base(path), ".")
		return filepath.Join(filepath.Dir(path), first)
	}
	families := map[string]bool{}
	for path := range edited {
		families[family(path)] = true
	}
	find := func(word string, inFile func(rel string) bool, accept func(text.Lines, mention.Match) bool) {
		for _, path := range slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(word)}, inFile))) {
			content, _ := p.Read(path)
			lines := text.Split(content)
			for _, match := range mention.Find(p.Rel(path), content, word, t.isCode(path)) {
				if match.Kind != mention.Prose && edited[path] == nil && accept(lines, match) {
					spots = append(spots, spot{path, match.Position})
				}
			}
		}
	}
	isTwin := func(rel string) bool { return families[family(p.Abs(rel))] && t.target.Language.IsSource(rel) }
	find(name, isTwin, func(lines text.Lines, m mention.Match) bool { return exports.MatchString(lines.Line(m.Line)) })
	if m := accessor.FindStringSubmatch(name); m != nil {
		isTemplate := func(rel string) bool { return mention.Searched(rel) && !t.isCode(rel) }
		find(strings.ToLower(m[1])+m[2], isTemplate, func(lines text.Lines, m mention.Match) bool { return mention.IsInExpression(lines, m.Position) })
	}
	return spots
}
