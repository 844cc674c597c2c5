package navigate

import (
	"os"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// oldName returns the word by which other files use what a plan renames or moves, or "".
func (args Arguments) oldName() string {
	if args.Tool.Name == Move && args.Symbol == "" {
		return stem(args.Path)
	}
	if args.Tool.Name == Fix {
		return ""
	}
	return args.Symbol
}

// RefuseIfOutgrown looks for uses that a stored plan can't know of: its old name, in code that has been written since.
func RefuseIfOutgrown(p *pool.Project, plan *patch.Plan) error {
	if err := p.Refresh(); err != nil {
		return err
	}
	var users []string
	planned := patch.Paths(plan.Files)
	for _, path := range p.Files(nil, mention.Searched) {
		rel := p.Rel(path)
		if slices.Contains(planned, rel) || !isWrittenSince(path, plan.Time) {
			continue
		}
		content, _ := p.Read(path)
		isCode := p.Config().Catalog().Source(path, false) != nil
		matches := mention.Find(rel, content, plan.OldName, isCode)
		if slices.ContainsFunc(matches, func(m mention.Match) bool { return m.Kind != mention.Prose }) {
			users = append(users, rel)
		}
	}
	if len(users) == 0 {
		return nil
	}
	return fault.New(fault.Stale, "%s is mentioned in %s, which changed after the plan was made; nothing was written, so make the plan again",
		plan.OldName, text.List(users, 10))
}

// isWrittenSince is false for a time stamp in the future, which would refuse every plan.
func isWrittenSince(path string, since time.Time) bool {
	info, err := os.Stat(path)
	return err == nil && info.ModTime().After(since) && info.ModTime().Before(time.Now())
}
