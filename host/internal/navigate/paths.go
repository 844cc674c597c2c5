package navigate

import (
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file finds the paths that a move breaks, and that no server knows.

// leftoverPaths finds the lines that name a file or folder, and that no edit mends.
func (t turn) leftoverPaths(from string, edited map[string][]text.Edit) (left leftovers) {
	p := t.project
	rel := p.Rel(from)
	name := stem(rel)
	for _, file := range slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(name)}, mention.Searched))) {
		content, _ := p.Read(file)
		lines := text.Split(content)
		for _, match := range mention.Find(p.Rel(file), content, name, t.isCode(file)) {
			mended := touches(edited[file], match.Line)
			isHarmless := workspace.Within(from, file) && match.Kind == mention.Code
			if t.folder != "" && t.isCode(file) {
				// Paths within a folder move with it, and in code its bare name is mostly just a word.
				line := lines.Line(match.Line)
				isWord := !strings.Contains(line, "/"+name) && !strings.Contains(line, name+"/") && !strings.Contains(line, name+".")
				isHarmless = isHarmless || isWord || match.InPath && workspace.Within(from, file)
			}
			if mended || isHarmless || !mention.NamesFile(lines, match.Position, p.Rel(file), rel, existsIn(p.Root)) {
				continue
			}
			if match.Kind == mention.Prose {
				left.prose = append(left.prose, spot{file, match.Position})
			} else if match.Kind == mention.Text || !t.target.Language.IsSource(file) { // the check finds a broken import
				left.possible = append(left.possible, spot{file, match.Position})
			}
		}
	}
	return left
}

func touches(edits []text.Edit, line int) bool {
	return slices.ContainsFunc(edits, func(e text.Edit) bool { return e.Range.Start.Line <= line && line <= e.Range.End.Line })
}

var quotedPath = regexp.MustCompile(`["'\x60]([\pL\pN_./@-]*\pL[\pL\pN_./@-]*)["'\x60]`)

// strandedPaths finds the strings in moved files that lead to something from the old folder, and to nothing from the new one.
func (t turn) strandedPaths(files []patch.File, edited map[string][]text.Edit) (stranded []spot) {
	exists, destinations := existsIn(t.project.Root), map[string]bool{}
	for _, file := range files {
		for made := file.NewPath; made != "."; made = path.Dir(made) {
			destinations[made] = true
		}
	}
	for _, file := range files {
		source := t.project.Abs(file.Path)
		for n, line := range strings.Split(file.Before, "\n") {
			for _, quoted := range quotedPath.FindAllStringSubmatch(line, -1) {
				was, is := path.Join(path.Dir(file.Path), quoted[1]), path.Join(path.Dir(file.NewPath), quoted[1])
				if filepath.IsLocal(was) && exists(was) && !exists(is) && !destinations[is] && !touches(edited[source], n) {
					stranded = append(stranded, spot{source, sdk.Position{Line: n}})
				}
			}
		}
	}
	return stranded
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func existsIn(root workspace.Root) func(rel string) bool {
	return func(rel string) bool { return workspace.Stamp(root.Abs(rel)) != "" }
}
