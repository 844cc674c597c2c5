package check

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A blaming gives each new problem of a comparison to the change that caused it.
//
// A problem on a line that a change wrote is that change's. For the others, a
// baseline for each author tells whose they are. Between the changes of one
// author a guess will do, since the same agent reads all their reports.
type blaming struct {
	*comparison
	newestFirst []*Pending
	diffs       map[*Pending]diff

	shares map[*Pending]match.Files
	rest   match.Files        // the problems that nobody has been given
	failed map[*Pending]error // those whose baseline failed, and who may have caused the rest
}

// blame returns each change's problems, and the files that must stay pending because nobody could be blamed for theirs.
func (k *comparison) blame(ctx context.Context) (shares map[*Pending]match.Files, unblamed map[*Pending][]Gap) {
	if len(k.changes) == 1 || len(k.fresh) == 0 {
		return map[*Pending]match.Files{k.lead: k.fresh}, nil
	}
	b := &blaming{
		comparison: k, newestFirst: slices.Clone(k.changes), diffs: map[*Pending]diff{},
		shares: map[*Pending]match.Files{}, rest: k.fresh, failed: map[*Pending]error{},
	}
	slices.Reverse(b.newestFirst)
	for _, change := range k.changes {
		b.diffs[change] = diffOf(change)
	}
	b.byLine()
	b.byAuthor(ctx)
	if len(b.failed) == 0 { // no author caused them alone
		b.guess(b.rest, b.newestFirst)
		return b.shares, nil
	}

	// A guess would charge one author, and tell another that its edit was clean.
	unblamed = map[*Pending][]Gap{}
	for change, err := range b.failed {
		for _, path := range sorted(b.rest) {
			unblamed[change] = append(unblamed[change], Gap{Kind: Unreached, Path: path, Cause: err.Error(), Transient: true})
		}
	}
	return b.shares, unblamed
}

func (b *blaming) give(change *Pending, path string, d sdk.Diagnostic) {
	if b.shares[change] == nil {
		b.shares[change] = match.Files{}
	}
	share := b.shares[change]
	share[path] = match.Known{Text: b.fresh[path].Text, Diagnostics: append(share[path].Diagnostics, d)}
}

func (b *blaming) byLine() {
	b.rest = b.rest.Filter(func(path string, d sdk.Diagnostic) bool {
		for _, change := range b.newestFirst {
			if b.diffs[change].wrote(path, d.Start.Line) && text.Same(change.after[path], new(b.fresh[path].Text)) {
				b.give(change, path, d)
				return false
			}
		}
		return true
	})
}

func (b *blaming) byAuthor(ctx context.Context) {
	var authors []string
	changesOf := map[string][]*Pending{}
	for _, change := range b.newestFirst {
		if changesOf[change.Author] == nil {
			authors = append(authors, change.Author)
		}
		changesOf[change.Author] = append(changesOf[change.Author], change)
	}
	for _, author := range authors {
		if len(authors) == 1 || len(b.rest) == 0 {
			return
		}
		before := workspace.View{}
		for _, change := range changesOf[author] {
			maps.Copy(before, change.before)
		}
		old, err := b.baselineOf(ctx, before, b.rest)
		if err != nil {
			for _, change := range changesOf[author] {
				b.failed[change] = err
			}
			continue
		}
		caused := match.Subtract(b.rest, old.Problems()).Filter(func(path string, d sdk.Diagnostic) bool {
			return old.File(path).State >= match.Level(d)
		})
		b.guess(caused, changesOf[author])
		b.rest = match.Subtract(b.rest, caused)
	}
}

// guess gives each problem to the change that looks most like its cause, or else the first.
func (b *blaming) guess(problems match.Files, changes []*Pending) {
	for path, file := range problems {
		lines := text.Split(file.Text)
		for _, d := range file.Diagnostics {
			problem := lines.Line(d.Start.Line) + " " + d.Message
			likeliest := slices.MaxFunc(changes, func(x, y *Pending) int {
				return b.diffs[x].likeness(path, problem) - b.diffs[y].likeness(path, problem)
			})
			b.give(likeliest, path, d)
		}
	}
}

// A diff is what one change did to the text.
type diff struct {
	lines map[string]text.LineMap // by path
	words map[string]bool         // on the lines that it removed or added
}

func diffOf(p *Pending) diff {
	d := diff{map[string]text.LineMap{}, map[string]bool{}}
	for path, before := range p.before {
		lines := text.Compare(orEmpty(before), orEmpty(p.after[path]))
		d.lines[path] = lines
		for _, word := range words(lines.Changed()) {
			d.words[word] = true
		}
	}
	return d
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

func (d diff) wrote(path string, line int) bool {
	lines, edited := d.lines[path]
	return edited && lines.NewHunk(line) > 0
}

// likeness is higher the more a problem looks like a result of the change.
func (d diff) likeness(path, problem string) (score int) {
	if _, edited := d.lines[path]; edited {
		score++
	}
	for _, word := range words(problem) {
		if d.words[word] {
			score++
		}
	}
	return score
}
