package typescript

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Move implements [sdk.Mover].
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	if req.Symbol != "" && (s.Server.Name == deno || s.Server.Name == native) {
		return nil, fmt.Errorf("refused, because %s can't move a declaration; move it by hand", s.Server.Name)
	}
	if s.Server.Name == deno {
		return sdk.Move(ctx, s, req)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return nil, err
	}
	// The host may have closed some of the files that Prepare opened.
	if _, err := v.loadAll(ctx, v.index.allAbove(append(req.Files, req.Path))); err != nil {
		return nil, err
	}
	plan, mend := v.editsForMove, v.mendRelativePaths
	if req.Symbol != "" {
		plan, mend = v.editsForSymbol, v.mendReexports
	}
	edits, err := plan(ctx, req)
	if err == nil {
		err = mend(ctx, req, edits)
	}
	for config := range v.shown { // the server has another text of these than the disk
		delete(edits, sdk.URI(config))
	}
	return encode(object{"changes": edits}), err
}

func (v *server) editsForMove(ctx context.Context, req sdk.MoveRequest) (map[string][]textEdit, error) {
	if v.Server.Name != native {
		var files fileEdits
		err := v.tsserver(ctx, "getEditsForFileRename", object{"oldFilePath": req.Path, "newFilePath": req.NewPath}, &files)
		return files.byURI(), err
	}
	answer, err := sdk.Move(ctx, v.Session, req)
	if err != nil {
		return nil, err
	}
	var edit workspaceEdit
	if err := json.Unmarshal(answer, &edit); err != nil {
		return nil, err
	}
	return edit.byURI()
}

func (v *server) editsForSymbol(ctx context.Context, req sdk.MoveRequest) (map[string][]textEdit, error) {
	var answer struct {
		Edits               fileEdits
		NotApplicableReason string
	}
	line, offset := req.Position.Line+1, req.Position.Character+1
	source, _ := reach.Read(v.Session, req.Path)
	if err := v.tsserver(ctx, "configure", object{"file": req.Path, "formatOptions": indentOf(source)}, nil); err != nil {
		return nil, err
	}
	err := v.tsserver(ctx, "getEditsForRefactor", object{
		"file": req.Path, "startLine": line, "startOffset": offset, "endLine": line, "endOffset": offset + 1,
		"refactor": "Move to file", "action": "Move to file", "interactiveRefactorArguments": object{"targetFile": filepath.ToSlash(req.NewPath)},
	}, &answer)
	if err == nil && len(answer.Edits) == 0 {
		err = errors.New("refused, because TypeScript can't move that declaration. " + answer.NotApplicableReason)
	}
	edits := answer.Edits.byURI()
	for uri, list := range edits {
		source, _ := reach.Read(v.Session, sdk.Path(uri))
		end := reach.Position(source, len(source))
		// tsserver puts a new file's text before its first line, and counts a last line break into its line.
		exact := func(p sdk.Position) sdk.Position {
			switch {
			case p.Line < 0:
				return sdk.Position{}
			case p.Line == end.Line-1 && end.Character == 0 && p != reach.Position(source, reach.Offset(source, p)):
				return end
			}
			return p
		}
		for i, edit := range list {
			list[i].Range = span{exact(edit.Range.Start), exact(edit.Range.End)}
		}
	}
	return edits, err
}

// relativePath matches what a bundler or a test runner resolves from the file's folder.
var relativePath = regexp.MustCompile(`(?:\b(?:from|import|require|new URL)|\.(?:mock|doMock|unmock|requireActual|importActual|glob))\s*\(?\s*["'](\.\.?/[^"'?#\n]*)`)

// mendRelativePaths mends those of moved files that the compiler does not resolve: assets and mocks.
func (v *server) mendRelativePaths(_ context.Context, req sdk.MoveRequest, edits map[string][]textEdit) error {
	for _, path := range req.Files {
		source, _ := reach.Read(v.Session, path)
		newPath, uri := req.NewPath+strings.TrimPrefix(path, req.Path), sdk.URI(path)
		for _, at := range relativePath.FindAllStringSubmatchIndex(source, -1) {
			place := spanOf(source, at[2], at[3])
			target := filepath.Join(filepath.Dir(path), source[at[2]:at[3]])
			isMended := slices.ContainsFunc(slices.Concat(edits[uri], edits[sdk.URI(newPath)]), func(e textEdit) bool { return e.Range.Start.Line == place.Start.Line })
			if !isMended && !fspath.Within(req.Path, target) && filepath.Dir(path) != filepath.Dir(newPath) {
				edits[uri] = append(edits[uri], textEdit{place, specifierFor(newPath, target)})
			}
		}
	}
	return nil
}

var namedReexport = regexp.MustCompile(`(export\s+(?:type\s+)?)\{([^}]*)\}\s*from\s*(["'])(\.[^"']*)["'](;?)`)

// mendReexports follows a moved declaration in `export { } from`, which TypeScript leaves as it is.
func (v *server) mendReexports(ctx context.Context, req sdk.MoveRequest, edits map[string][]textEdit) error {
	mentions, err := v.Search(ctx, []string{req.Symbol})
	isSymbol := regexp.MustCompile(`^\s*(type\s+)?` + regexp.QuoteMeta(req.Symbol) + `(\s|$)`).MatchString
	bare := func(path string) string { return strings.TrimSuffix(path, filepath.Ext(path)) }
	for path := range mentions {
		source, _ := reach.Read(v.Session, path)
		for _, at := range namedReexport.FindAllStringSubmatchIndex(source, -1) {
			part := func(n int) string { return source[at[2*n]:at[2*n+1]] }
			keyword, items, quote, specifier, end := part(1), strings.Split(part(2), ","), part(3), part(4), part(5)
			target := filepath.Join(filepath.Dir(path), specifier)
			moved := slices.IndexFunc(items, isSymbol)
			if moved < 0 || target != bare(req.Path) && bare(target) != bare(req.Path) {
				continue
			}
			statement := func(list, from string) string {
				return keyword + "{ " + strings.Trim(list, ", \t\r\n") + " } from " + quote + from + quote + end
			}
			now := statement(items[moved], specifierFor(path, bare(req.NewPath)+strings.TrimPrefix(target, bare(req.Path))))
			if others := strings.Join(slices.Delete(items, moved, moved+1), ","); strings.TrimSpace(others) != "" {
				now = statement(others, specifier) + "\n" + now
			}
			edits[sdk.URI(path)] = append(edits[sdk.URI(path)], textEdit{spanOf(source, at[0], at[1]), now})
		}
	}
	return err
}

func specifierFor(importer, target string) string {
	rel, _ := filepath.Rel(filepath.Dir(importer), target)
	if strings.HasPrefix(rel, "..") {
		return filepath.ToSlash(rel)
	}
	return "./" + filepath.ToSlash(rel)
}

func spanOf(source string, start, end int) span {
	return span{reach.Position(source, start), reach.Position(source, end)}
}

var firstIndent = regexp.MustCompile(`\{\r?\n(\t| +)`)

// indentOf returns the options under which tsserver, which prints moved code anew, indents as a text does.
func indentOf(source string) object {
	indent := "  "
	if m := firstIndent.FindStringSubmatch(source); m != nil {
		indent = m[1]
	}
	return object{"indentSize": len(indent), "tabSize": len(indent), "convertTabsToSpaces": indent != "\t"}
}
