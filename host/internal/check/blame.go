package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// blame gives each new problem to one member of a pass.
//
// A problem on a line that a member wrote is that member's. For the others, a
// baseline for each conversation tells whose they are. Between the edits of one
// conversation a guess will do, since the same agent reads all their reports.
func (p *Pass) blame(ctx context.Context, found Files) map[*member]Files {
	if len(found) == 0 {
		return nil
	}
	if len(p.members) == 1 {
		return map[*member]Files{p.members[0]: found}
	}
	shares := map[*member]Files{}
	give := func(m *member, path string, d sdk.Diagnostic) {
		if shares[m] == nil {
			shares[m] = Files{}
		}
		shares[m][path] = Known{found[path].Text, append(shares[m][path].Diagnostics, d)}
	}
	changes := map[*member]change{}
	for _, m := range p.members {
		changes[m] = p.changeOf(m)
	}
	rest := found.filter(func(path string, d sdk.Diagnostic) bool {
		i := slices.IndexFunc(p.members, func(m *member) bool { return changes[m].wrote(path, d.Start.Line) })
		if i >= 0 {
			give(p.members[i], path, d)
		}
		return i < 0
	})
	guess := func(problems Files, members []*member) {
		for path, file := range problems {
			lines := text.Split(file.Text)
			for _, d := range file.Diagnostics {
				likeness := func(m *member) int { return changes[m].likeness(path, lines.Line(d.Start.Line)+" "+d.Message) }
				give(slices.MaxFunc(members, func(a, b *member) int { return likeness(a) - likeness(b) }), path, d)
			}
		}
	}

	conversations := map[string][]*member{}
	for _, m := range p.members {
		conversations[m.Conversation] = append(conversations[m.Conversation], m)
	}
	for _, name := range sorted(conversations) {
		if len(conversations) == 1 || len(rest) == 0 {
			break
		}
		before := workspace.View{}
		for _, m := range conversations[name] {
			maps.Copy(before, m.before)
		}
		if old, err := p.baseline(ctx, before, rest); err == nil {
			caused := Subtract(rest, old.Files).filter(func(path string, d sdk.Diagnostic) bool { return old.State(path) >= Level(d) })
			guess(caused, conversations[name])
			rest = Subtract(rest, caused)
		}
	}
	guess(rest, p.members)
	return shares
}

// A change is what one member did to the text.
type change struct {
	lines map[string]text.LineMap // by path
	words map[string]bool         // on the lines that it removed or added
}

func (p *Pass) changeOf(m *member) change {
	c := change{map[string]text.LineMap{}, map[string]bool{}}
	for path, before := range m.before {
		lines := text.Compare(orEmpty(before), orEmpty(p.texts[path]))
		c.lines[path] = lines
		for _, word := range words(lines.Changed()) {
			c.words[word] = true
		}
	}
	return c
}

func orEmpty(content *string) string {
	if content == nil {
		return ""
	}
	return *content
}

func words(s string) []string {
	return strings.FieldsFunc(s, func(r rune) bool { return !text.InWord(r) })
}

func (c change) wrote(path string, line int) bool {
	lines, edited := c.lines[path]
	return edited && lines.NewHunk(line) > 0
}

// likeness is higher the more a problem looks like a result of the change.
func (c change) likeness(path, problem string) (score int) {
	if _, edited := c.lines[path]; edited {
		score++
	}
	for _, word := range words(problem) {
		if c.words[word] {
			score++
		}
	}
	return score
}
