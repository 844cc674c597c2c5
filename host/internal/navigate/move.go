package navigate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// onFolder returns the query of a move that names a folder, or nil. The folder's commonest language plans it.
func (n *Navigator) onFolder(ctx context.Context, p *pool.Project, args Arguments) (*query, error) {
	named := args.Path
	if !filepath.IsAbs(named) {
		named = p.Abs(named)
	}
	folder, err := p.Resolve(args.Path)
	info, statErr := os.Lstat(filepath.Clean(named))
	switch {
	case err != nil || statErr != nil || info.Mode().IsRegular():
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("refused, because %s is a link or a special file; move it by hand, and a check will list what breaks", filepath.Base(named))
	case args.Symbol != "":
		return nil, errors.New("a symbol needs its file as path, and not a folder")
	}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	anchor, most, counts := "", 0, map[string]int{}
	for _, path := range filesIn(p, folder) {
		if language := p.Config().Catalog().Source(path, false); language != nil {
			counts[language.ID]++
			if counts[language.ID] > most {
				anchor, most = path, counts[language.ID]
			}
		}
	}
	if anchor == "" {
		return nil, fmt.Errorf("refused, because %s holds no sources; move it by hand", p.Rel(folder))
	}
	q, err := n.onFile(p, args, anchor)
	if err != nil {
		return nil, err
	}
	q.folder = folder
	return q, q.findServer(ctx)
}

func filesIn(p *pool.Project, folder string) []string {
	return p.Files(nil, func(rel string) bool { return workspace.Within(folder, p.Abs(rel)) })
}

func (t turn) move(ctx context.Context) (*Plan, error) {
	p, from := t.project, cmp.Or(t.folder, t.at.path)
	to, err := t.destination()
	if err != nil {
		return nil, err
	}
	files, err := t.movedFiles(from, to)
	if err != nil {
		return nil, err
	}
	request := sdk.MoveRequest{Path: from, NewPath: to}
	for _, file := range files {
		if t.target.Language.IsSource(file.Path) {
			request.Files = append(request.Files, p.Abs(file.Path))
		}
	}
	answer, err := t.askMove(ctx, request)
	if err != nil {
		return nil, err
	}
	byPath, err := t.textEdits(answer)
	if err != nil {
		return nil, err
	}
	for _, file := range files { // some servers name a moved file by its new path
		oldPath, newPath := p.Abs(file.Path), p.Abs(file.NewPath)
		if edits, found := byPath[newPath]; found {
			byPath[oldPath] = append(byPath[oldPath], edits...)
			delete(byPath, newPath)
		}
	}
	plan := &Plan{Title: fmt.Sprintf("Move %s to %s", p.Rel(from), p.Rel(to)), Noun: "move", Files: slices.Clone(files)}
	if err := t.apply(plan, byPath, ""); err != nil {
		return nil, err
	}
	t.noteLinks(from)
	left := t.leftoverPaths(from, byPath)
	left.possible = append(left.possible, t.strandedPaths(files, byPath)...)
	plan.Doubtful = len(left.possible) > 0
	plan.Details = left.possibleText(p.Index) + left.proseText(p.Index, listedProse)
	return plan, nil
}

// movedFiles returns a file, or all in a folder but what git ignores.
func (t turn) movedFiles(from, to string) (files []patch.File, err error) {
	p, paths := t.project, []string{from}
	if t.folder != "" {
		paths = filesIn(p, from)
		if err := t.refuseIfSplit(paths); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		raw, err := p.ReadRaw(path)
		if err != nil {
			return nil, err
		}
		if !utf8.ValidString(raw) && t.target.Language.IsSource(path) {
			return nil, fmt.Errorf("refused, because %s is not UTF-8; convert it first, or move it by hand", p.Rel(path))
		}
		files = append(files, patch.File{Path: p.Rel(path), NewPath: p.Rel(to + strings.TrimPrefix(path, from)), Before: raw, After: raw, Respelled: isRespelling(from, to)})
	}
	return files, nil
}

// isRespelling reports whether a move changes only the case of a name, on a file system that ignores it.
func isRespelling(from, to string) bool {
	return strings.EqualFold(from, to) && workspace.Stamp(to) != ""
}

// refuseIfSplit looks for what a patch can't carry, and a folder's move must not leave behind.
func (t turn) refuseIfSplit(carried []string) error {
	p := t.project
	return filepath.WalkDir(t.folder, func(path string, entry os.DirEntry, err error) error {
		switch {
		case err != nil:
			return errors.New("refused, because a part of the folder can't be read")
		case entry.IsDir() && p.Skipped(path):
			return filepath.SkipDir
		case p.Credential(path) || entry.Type()&os.ModeSymlink != 0:
			return fmt.Errorf("refused, because %s is a link or a credential file; move the folder by hand", p.Rel(path))
		case !entry.IsDir() && t.target.Language.IsSource(path) && !slices.Contains(carried, path):
			t.Incomplete = append(t.Incomplete, p.Rel(path)+" stays behind, since git ignores it")
		}
		return nil
	})
}

// noteLinks names the links that a move would leave dangling.
func (t turn) noteLinks(from string) {
	for _, link := range t.project.Links() {
		if target, err := filepath.EvalSymlinks(link); err == nil && workspace.Within(from, target) {
			t.Incomplete = append(t.Incomplete, "the link "+t.project.Rel(link)+" would lead nowhere")
		}
	}
}

// moveSymbol moves one declaration to another file, which may be new.
func (t turn) moveSymbol(ctx context.Context) (*Plan, error) {
	p, name := t.project, t.args.Symbol
	if !t.target.Language.Capabilities.SymbolMoves {
		return nil, fmt.Errorf("refused, because %s can't move a declaration; move it by hand, and a check will list what breaks", t.target.Server.Name)
	}
	symbols, err := t.symbolsOf(ctx, t.at.path)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(symbols, func(s *symbol) bool { return s.depth == 0 && s.at == t.at.Position }) {
		return nil, fmt.Errorf("refused, because %s is not a top-level declaration", name)
	}
	to, err := t.destination()
	if err != nil {
		return nil, err
	}
	answer, err := t.Server.Move(ctx, sdk.MoveRequest{Path: t.at.path, NewPath: to, Symbol: name, Position: t.at.Position})
	if err != nil {
		return nil, err
	}
	byPath, err := t.textEdits(answer)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Title: fmt.Sprintf("Move %s from %s to %s", name, p.Rel(t.at.path), p.Rel(to)), Noun: "move"}
	if workspace.Stamp(to) == "" {
		plan.Files = []patch.File{{Path: p.Rel(to), Created: true}}
	}
	if err := t.apply(plan, byPath, ""); err != nil {
		return nil, err
	}
	// A mock of the old file no longer stands in for the symbol.
	left := t.leftoverPaths(t.at.path, byPath)
	left.possible = slices.DeleteFunc(left.possible, func(s spot) bool {
		content, _ := p.Read(s.path)
		return text.ReplaceWord(content, name, "") == content || strings.Contains(text.Split(content).Line(s.Line), "from ")
	})
	plan.Doubtful, plan.Details = len(left.possible) > 0, left.possibleText(p.Index)
	return plan, nil
}

func (t turn) destination() (string, error) {
	p, from := t.project, cmp.Or(t.folder, t.at.path)
	to, err := p.Resolve(t.args.NewPath)
	if err != nil {
		return "", err
	}
	if respelled := filepath.Join(filepath.Dir(to), filepath.Base(t.args.NewPath)); to == from && respelled != from && isRespelling(from, respelled) && t.folder+t.args.Symbol == "" {
		return respelled, nil
	}
	info, statErr := os.Lstat(to)
	takesSymbol := t.args.Symbol != "" && statErr == nil && info.Mode().IsRegular() && to != from
	switch rel := p.Rel(to); {
	case statErr == nil && !takesSymbol || t.folder == "" && strings.HasSuffix(t.args.NewPath, "/"):
		return "", fmt.Errorf("refused, because %s exists or is a folder; give the whole new path", rel)
	case statErr != nil && !os.IsNotExist(statErr), workspace.Within(from, to):
		return "", fmt.Errorf("refused, because no file can be made at %s", rel)
	case p.Credential(to):
		return "", fmt.Errorf("refused, because %s would be a credential file", rel)
	case p.Skipped(to) || p.Skipped(from) || slices.Contains(strings.Split(rel, "/"), ".git"):
		return "", fmt.Errorf("refused, because %s or %s is not among the project's own sources", p.Rel(from), rel)
	case t.folder == "" && !t.target.Language.IsSource(to):
		return "", fmt.Errorf("refused, because %s would be a file of another language", rel)
	}
	return to, nil
}

// askMove leaves it to a driver that knows how, and else asks the server.
func (t turn) askMove(ctx context.Context, req sdk.MoveRequest) (answer json.RawMessage, err error) {
	language, server := t.target.Language, t.target.Server.Name
	switch {
	case t.folder != "" && !language.Capabilities.FolderMoves:
		return nil, fmt.Errorf("refused, because %s can't move a folder; move it by hand, and a check will list what breaks", server)
	case language.VouchesFor(methodMove):
		return t.Server.Move(ctx, req)
	case !t.Server.Offers("workspace.fileOperations.willRename", methodMove):
		return nil, fmt.Errorf("refused, because neither %s nor its driver can mend the imports of a moved file; move it by hand, and a check will list what breaks", server)
	}
	return answer, t.call(ctx, methodMove, object{"files": []object{{"oldUri": sdk.URI(req.Path), "newUri": sdk.URI(req.NewPath)}}}, &answer)
}
