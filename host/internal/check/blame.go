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

// A blaming gives each new problem of a pass to one of its members.
//
// A problem on a line that a member wrote is that member's. For the others, a
// baseline for each conversation tells whose they are. Between the edits of one
// conversation a guess will do, since the same agent reads all their reports.
type blaming struct {
	pass    *Pass
	changes map[*member]change
	shares  map[*member]Files

	rest    Files             // the problems that nobody has been given
	untried map[*member]error // those whose baseline failed, and who may have caused the rest
}

func (p *Pass) blame(ctx context.Context, found Files) *blaming {
	b := &blaming{pass: p, changes: map[*member]change{}, shares: map[*member]Files{}, rest: found, untried: map[*member]error{}}
	if len(found) == 0 {
		return b
	}
	if len(p.members) == 1 {
		b.shares[p.members[0]], b.rest = found, nil
		return b
	}
	for _, m := range p.members {
		b.changes[m] = p.changeOf(m)
	}
	b.byLine()
	b.byConversation(ctx)
	if len(b.untried) == 0 { // no conversation caused them alone
		b.guess(b.rest, p.members)
		b.rest = nil
	}
	return b
}

func (b *blaming) give(m *member, path string, d sdk.Diagnostic) {
	if b.shares[m] == nil {
		b.shares[m] = Files{}
	}
	b.shares[m][path] = Known{b.rest[path].Text, append(b.shares[m][path].Diagnostics, d)}
}

func (b *blaming) byLine() {
	members := b.pass.members
	b.rest = b.rest.filter(func(path string, d sdk.Diagnostic) bool {
		i := slices.IndexFunc(members, func(m *member) bool { return b.changes[m].wrote(path, d.Start.Line) })
		if i >= 0 {
			b.give(members[i], path, d)
		}
		return i < 0
	})
}

func (b *blaming) byConversation(ctx context.Context) {
	conversations := map[string][]*member{}
	for _, m := range b.pass.members {
		conversations[m.Conversation] = append(conversations[m.Conversation], m)
	}
	for _, name := range sorted(conversations) {
		if len(conversations) == 1 || len(b.rest) == 0 {
			return
		}
		before := workspace.View{}
		for _, m := range conversations[name] {
			maps.Copy(before, m.before)
		}
		old, err := b.pass.baseline(ctx, before, b.rest)
		if err != nil {
			for _, m := range conversations[name] {
				b.untried[m] = err
			}
			continue
		}
		caused := Subtract(b.rest, old.Files).filter(func(path string, d sdk.Diagnostic) bool { return old.State(path) >= Level(d) })
		b.guess(caused, conversations[name])
		b.rest = Subtract(b.rest, caused)
	}
}

// guess gives each problem to the member whose change looks most like its cause.
func (b *blaming) guess(problems Files, members []*member) {
	for path, file := range problems {
		lines := text.Split(file.Text)
		for _, d := range file.Diagnostics {
			likeness := func(m *member) int { return b.changes[m].likeness(path, lines.Line(d.Start.Line)+" "+d.Message) }
			b.give(slices.MaxFunc(members, func(x, y *member) int { return likeness(x) - likeness(y) }), path, d)
		}
	}
}

// leaveOwed keeps the files of the rest owed to whoever may have broken them.
// A guess would charge one conversation, and tell another that its edit was clean.
func (b *blaming) leaveOwed() {
	for m, err := range b.untried {
		for path := range b.rest {
			m.outcome.Miss(path, err.Error())
			m.outcome.Failed = true
		}
	}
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
