package conversation

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// broughtByGit returns the files to which a command has only brought a text from a commit
// or stash that existed before it, as a checkout, a rebase or a pull does.
func (l *look) broughtByGit(ctx context.Context, differences []difference) (brought []string) {
	if len(differences) == 0 {
		return nil
	}
	paths := make([]string, len(differences))
	for i, d := range differences {
		paths[i] = d.path
	}
	for _, source := range l.gitSources(ctx) {
		theirs := l.session.At(ctx, &workspace.Base{Commit: source.Commit}, paths, l.sizeLimit)
		var unchanged workspace.View
		if source.Parent != "" {
			unchanged = l.session.At(ctx, &workspace.Base{Commit: source.Parent}, paths, l.sizeLimit)
		}
		for _, d := range differences {
			content, known := theirs[d.path]
			// A stash is a whole tree, but brings only what it changed.
			if before, hasParent := unchanged[d.path]; hasParent && text.Same(before, content) {
				continue
			}
			if known && l.comesFrom(d, content) {
				brought = append(brought, d.path)
			}
		}
	}
	return brought
}

// gitSources returns those of the open commands.
func (l *look) gitSources(ctx context.Context) (sources []workspace.Origin) {
	for _, open := range l.record.Calls {
		mark, marked := open.Git[l.session.Root]
		if !marked {
			continue
		}
		if tips := l.book.texts.get(mark.Tips); tips != nil {
			sources = append(sources, l.session.OriginsSince(ctx, workspace.Refs{Head: mark.Head, Stashes: mark.Stashes, Tips: *tips})...)
		}
	}
	return sources
}

// comesFrom reports whether a file now has a commit's text, or that merged with the text that it had.
func (l *look) comesFrom(d difference, theirs *string) bool {
	switch {
	case theirs == nil:
		return d.now.Stamp == ""
	case keyOf(*theirs) == d.now.Text:
		return true
	case d.now.Text == "" || d.was.Text == "":
		return false
	}
	ours, now := l.book.texts.get(d.was.Text), l.book.texts.get(d.now.Text)
	return ours != nil && now != nil && isMerge(*ours, *theirs, *now)
}

// isMerge reports whether a text has only lines of two others, and all that they share.
func isMerge(ours, theirs, merged string) bool {
	inOurs, inTheirs, inMerged := linesOf(ours), linesOf(theirs), linesOf(merged)
	for line := range inMerged {
		if !inOurs[line] && !inTheirs[line] {
			return false
		}
	}
	return !slices.ContainsFunc(slices.Collect(maps.Keys(inOurs)), func(line string) bool { return inTheirs[line] && !inMerged[line] })
}

func linesOf(content string) map[string]bool {
	lines := map[string]bool{}
	for line := range strings.Lines(content) {
		lines[strings.TrimRight(line, "\r\n")] = true
	}
	return lines
}
