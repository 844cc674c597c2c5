package navigate

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

func (t turn) move(ctx context.Context) (*Plan, error) {
	p := t.project
	to, err := t.destination()
	if err != nil {
		return nil, err
	}
	raw, err := p.ReadRaw(t.at.path)
	if err != nil {
		return nil, err
	}
	moved := patch.File{Path: p.Rel(t.at.path), NewPath: p.Rel(to), Before: raw, After: raw}
	if !utf8.ValidString(raw) {
		return nil, fmt.Errorf("refused, because %s is not UTF-8; convert it first", moved.Path)
	}
	answer, err := t.askMove(ctx, to)
	if err != nil {
		return nil, err
	}
	byPath, err := t.textEdits(answer)
	if err != nil {
		return nil, err
	}
	if edits, byNewName := byPath[to]; byNewName {
		byPath[t.at.path] = append(byPath[t.at.path], edits...)
		delete(byPath, to)
	}
	plan := &Plan{Title: fmt.Sprintf("Move %s to %s", moved.Path, moved.NewPath), Noun: "move", Files: []patch.File{moved}}
	if err := t.apply(plan, byPath, ""); err != nil {
		return nil, err
	}
	left := t.leftoverPaths(byPath)
	plan.Doubtful = len(left.possible) > 0
	plan.Details = left.possibleText(p.Index) + left.proseText(p.Index, listedProse)
	return plan, nil
}

func (t turn) destination() (string, error) {
	p := t.project
	to, err := p.Resolve(t.args.NewPath)
	if err != nil {
		return "", err
	}
	_, statErr := os.Lstat(to)
	switch rel := p.Rel(to); {
	case statErr == nil || strings.HasSuffix(t.args.NewPath, "/"):
		return "", fmt.Errorf("refused, because %s exists or is a folder; give the file's whole new path", rel)
	case !os.IsNotExist(statErr):
		return "", fmt.Errorf("refused, because no file can be made at %s", rel)
	case p.Credential(to):
		return "", fmt.Errorf("refused, because %s would be a credential file", rel)
	case p.Skipped(to) || p.Skipped(t.at.path) || slices.Contains(strings.Split(rel, "/"), ".git"):
		return "", fmt.Errorf("refused, because %s or %s is not among the project's own sources", p.Rel(t.at.path), rel)
	case !t.target.Language.IsSource(to):
		return "", fmt.Errorf("refused, because %s would be a file of another language", rel)
	}
	return to, nil
}

// askMove leaves it to a driver that knows how, and else asks the server.
func (t turn) askMove(ctx context.Context, to string) (answer json.RawMessage, err error) {
	if t.target.Language.VouchesFor(methodMove) {
		return t.Server.Move(ctx, sdk.MoveRequest{Path: t.at.path, NewPath: to})
	}
	if !t.Server.Offers("workspace.fileOperations.willRename", methodMove) {
		return nil, fmt.Errorf("refused, because neither %s nor its driver can mend the imports of a moved file; move it by hand, and a check will list what breaks", t.target.Server.Name)
	}
	return answer, t.call(ctx, methodMove, object{"files": []object{{"oldUri": sdk.URI(t.at.path), "newUri": sdk.URI(to)}}}, &answer)
}

// leftoverPaths finds the lines that name the file, and that no edit mends.
func (t turn) leftoverPaths(edited map[string][]text.Edit) (left leftovers) {
	p := t.project
	rel := p.Rel(t.at.path)
	name := stem(rel)
	for _, file := range slices.Sorted(maps.Keys(p.Search(nil, []string{longestWord(name)}, mention.Searched))) {
		content, _ := p.Read(file)
		lines := text.Split(content)
		for _, match := range mention.Find(p.Rel(file), content, name, t.isCode(file)) {
			mended := slices.ContainsFunc(edited[file], func(e text.Edit) bool { return e.Range.Start.Line <= match.Line && match.Line <= e.Range.End.Line })
			inOwnImport := file == t.at.path && match.Kind == mention.Code
			if mended || inOwnImport || !mention.NamesFile(lines, match.Position, p.Rel(file), rel, existsIn(p.Root)) {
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

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

func existsIn(root workspace.Root) func(rel string) bool {
	return func(rel string) bool { return workspace.Stamp(root.Abs(rel)) != "" }
}
