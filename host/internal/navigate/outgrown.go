package navigate

import (
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// This file finds the uses that a stored plan can't know of, because they were written after it.

// oldName returns what a plan takes away, or nil for a fix.
func (q *query) oldName(files []patch.File) *patch.OldName {
	if q.args.Tool.Name == Fix {
		return nil
	}
	word := q.args.Symbol
	if word == "" {
		word = stem(q.args.Path)
	}
	return &patch.OldName{Word: word, Mentions: countMentions(q.project, word, files)}
}

// countMentions counts a word outside prose, in each file that a plan leaves alone and that can use one of its files.
func countMentions(p *pool.Project, word string, files []patch.File) map[string]int {
	catalog, planned := p.Config().Catalog(), patch.Paths(files)
	counts := map[string]int{}
	for path := range p.Search(nil, []string{longestWord(word)}, mention.Searched) {
		rel := p.Rel(path)
		isUsable := func(home string) bool { return canUse(p, rel, home, catalog.Source(home, false)) }
		if slices.Contains(planned, rel) || !slices.ContainsFunc(planned, isUsable) {
			continue
		}
		content, _ := p.Read(path)
		isCode := catalog.Source(path, false) != nil
		for _, match := range mention.Find(rel, content, word, isCode) {
			if match.Kind != mention.Prose {
				counts[rel]++
			}
		}
	}
	return counts
}

// RefuseIfOutgrown fails if a file mentions a plan's old name more often than when the plan was made.
func RefuseIfOutgrown(p *pool.Project, plan *patch.Plan) error {
	if err := p.Refresh(); err != nil {
		return err
	}
	var users []string
	for rel, count := range countMentions(p, plan.OldName.Word, plan.Files) {
		if count > plan.OldName.Mentions[rel] {
			users = append(users, rel)
		}
	}
	if len(users) == 0 {
		return nil
	}
	slices.Sort(users)
	return fault.New(fault.Stale, "%s is mentioned in %s, which changed after the plan was made; nothing was written, so make the plan again",
		plan.OldName.Word, text.List(users, 10))
}
