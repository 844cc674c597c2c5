package golang

import (
	"context"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"slices"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

type span struct {
	Start sdk.Position `json:"start"`
	End   sdk.Position `json:"end"`
}

type location struct {
	URI   string
	Range span
}

type textEdit struct {
	Range   span   `json:"range"`
	NewText string `json:"newText"`
}

func locate(ctx context.Context, s *sdk.Session, method, uri string, at sdk.Position) (found []location, err error) {
	err = s.Call(ctx, "textDocument/"+method, map[string]any{
		"textDocument": map[string]string{"uri": uri}, "position": at, "context": map[string]bool{"includeDeclaration": true},
	}, &found)
	return found, err
}

// Rename implements [sdk.Renamer]. With an interface's method, gopls renames only the
// implementations that the interface's own package assigns to it. This adds the project's others.
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	answer, err := sdk.Rename(ctx, s, req)
	if err != nil {
		return nil, err
	}
	homes, _ := locate(ctx, s, "definition", sdk.URI(req.Path), req.Position)
	if len(homes) != 1 || !isInterfaceMethod(s, homes[0], req.Symbol) {
		return answer, ctx.Err()
	}
	var edit struct {
		Changes         map[string][]textEdit
		DocumentChanges []struct {
			TextDocument struct{ URI string }
			Edits        []textEdit
		}
	}
	edit.Changes = map[string][]textEdit{}
	if err := json.Unmarshal(answer, &edit); err != nil {
		return nil, err
	}
	for _, change := range edit.DocumentChanges {
		edit.Changes[change.TextDocument.URI] = append(edit.Changes[change.TextDocument.URI], change.Edits...)
	}
	has := func(l location) bool {
		return slices.ContainsFunc(edit.Changes[l.URI], func(e textEdit) bool { return e.Range.Start == l.Range.Start })
	}
	implementations, err := locate(ctx, s, "implementation", homes[0].URI, homes[0].Range.Start)
	if err != nil {
		return nil, err
	}
	for _, method := range implementations {
		if path := sdk.Path(method.URI); has(method) || !fspath.Within(s.Project, path) || ignoredByGo(s.Project, path) {
			continue
		}
		uses, err := locate(ctx, s, "references", method.URI, method.Range.Start)
		if err != nil {
			return nil, err
		}
		for _, use := range uses {
			// The references include calls through other interfaces, which keep their names.
			if declared, _ := locate(ctx, s, "definition", use.URI, use.Range.Start); !has(use) && slices.Contains(declared, method) {
				edit.Changes[use.URI] = append(edit.Changes[use.URI], textEdit{use.Range, req.NewName})
			}
		}
	}
	return json.Marshal(map[string]any{"changes": edit.Changes})
}

func isInterfaceMethod(s *sdk.Session, home location, name string) (found bool) {
	content, _ := s.ReadFile(sdk.Path(home.URI))
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", content, parser.SkipObjectResolution)
	for node := range ast.Preorder(file) {
		if declared, ok := node.(*ast.InterfaceType); ok {
			found = found || slices.ContainsFunc(declared.Methods.List, func(method *ast.Field) bool {
				return len(method.Names) == 1 && method.Names[0].Name == name && positions.PositionFor(method.Pos(), false).Line == home.Range.Start.Line+1
			})
		}
	}
	return found
}
