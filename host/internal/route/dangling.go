package route

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file finds the code that still spells the path of a deleted file, in any language.

// So many deletions are no slip, and would take long to search for.
const mostDeletions = 200

var pathToken = regexp.MustCompile(`[\pL\pN_@~$./-]+`)

// Deleted returns the files that some edits have removed.
func Deleted(edits []check.Edit) (paths []string) {
	for _, edit := range edits {
		if (edit.Before != nil || edit.Unknown) && workspace.Stamp(edit.Path) == "" {
			paths = append(paths, edit.Path)
		}
	}
	return paths
}

// Dangling returns a gap for each file that still spells a path to one of some that are gone.
func Dangling(p *pool.Project, deleted []string) (gaps []check.Gap) {
	if len(deleted) == 0 || len(deleted) > mostDeletions || p.Refresh() != nil {
		return nil
	}
	byWord := map[string][]string{}
	for _, gone := range deleted {
		name := path.Base(p.Rel(gone))
		words := strings.FieldsFunc(strings.TrimSuffix(name, path.Ext(name)), func(r rune) bool { return !text.InWord(r) })
		if len(words) > 0 && !mention.IsDocument(name) {
			byWord[words[0]] = append(byWord[words[0]], p.Rel(gone))
		}
	}
	isCode := func(rel string) bool {
		return mention.Searched(rel) && !mention.IsDocument(rel) && !strings.HasSuffix(rel, "ignore")
	}
	users := p.Search(nil, slices.Collect(maps.Keys(byWord)), isCode)
	for _, user := range slices.Sorted(maps.Keys(users)) {
		content, _ := p.Read(user)
		for _, word := range users[user] {
			if line, gone := firstDangling(p, p.Rel(user), content, word, byWord[word]); gone != "" {
				cause := fmt.Sprintf("line %d still names %s, which no longer exists", line, gone)
				gaps = append(gaps, check.Gap{Kind: check.Uncovered, Path: user, Cause: cause, Names: []string{gone}})
				break
			}
		}
	}
	return gaps
}

func firstDangling(p *pool.Project, from, content, word string, deleted []string) (line int, gone string) {
	lines := text.Split(content)
	for _, match := range mention.Find(from, content, word, true) {
		if match.Kind == mention.Prose {
			continue
		}
		for _, token := range pathToken.FindAllString(lines.Line(match.Line), -1) {
			if i := slices.IndexFunc(deleted, func(rel string) bool { return spells(p, from, token, rel) }); i >= 0 {
				return match.Line + 1, deleted[i]
			}
		}
	}
	return 0, ""
}

// spells reports whether a token in one file is a path to another, or through it, and to no file that exists.
func spells(p *pool.Project, from, token, target string) bool {
	if strings.HasPrefix(token, "./") || strings.HasPrefix(token, "../") {
		if joined := path.Join(path.Dir(from), token); joined == target || strings.HasPrefix(joined, target+"/") {
			return true
		}
	}
	// It may start at the root, at a folder that is served, or wherever a program runs. A bare word is no path.
	tail := "/" + strings.TrimLeft(token, "./@~")
	if !strings.HasSuffix("/"+target, tail) || !strings.ContainsAny(tail[1:], "./") {
		return false
	}
	return len(p.Files(nil, func(rel string) bool { return strings.HasSuffix("/"+rel, tail) })) == 0
}
