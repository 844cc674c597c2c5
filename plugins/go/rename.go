package golang

import (
	"context"
	"encoding/json"
	"go/ast"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

type span struct {
	Start sdk.Position `json:"start"`
	End   sdk.Position `json:"end"`
}

type location struct {
	URI   string
	Range span
}

func (l location) place() place { return place{sdk.Path(l.URI), l.Range.Start} }

// A place is where a name starts.
type place struct {
	path string
	sdk.Position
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

// A renaming is the server's edits, and those that the driver adds to them.
type renaming struct {
	*sdk.Session
	sdk.RenameRequest
	state   *state
	changes map[string][]textEdit // by URI
}

// Rename implements [sdk.Renamer].
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	st, err := attach(ctx, s)
	if err != nil {
		return nil, err
	}
	answer, err := sdk.Rename(ctx, s, req)
	if err != nil {
		return nil, err
	}
	changes, onlyText := textEdits(answer)
	homes, _ := locate(ctx, s, "definition", sdk.URI(req.Path), req.Position)
	if len(homes) != 1 || !onlyText {
		return answer, ctx.Err()
	}
	if err := refuseIfNeverRun(s, homes[0].place(), req); err != nil {
		return nil, err
	}
	r := &renaming{s, req, st, changes}
	if isInterfaceMethod(s, homes[0], req.Symbol) {
		err = r.addImplementations(ctx, homes[0])
	} else {
		err = r.addOtherTargets(ctx, homes[0].place())
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string]any{"changes": r.changes})
}

// textEdits reads a WorkspaceEdit that moves no file.
func textEdits(answer json.RawMessage) (changes map[string][]textEdit, ok bool) {
	var edit struct {
		Changes         map[string][]textEdit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []textEdit
		}
	}
	if json.Unmarshal(answer, &edit) != nil {
		return nil, false
	}
	changes = map[string][]textEdit{}
	note := func(uri string, edits []textEdit) {
		uri = sdk.URI(sdk.Path(uri)) // gopls may escape other characters
		changes[uri] = append(changes[uri], edits...)
	}
	for uri, edits := range edit.Changes {
		note(uri, edits)
	}
	for _, change := range edit.DocumentChanges {
		if change.Kind != "" {
			return nil, false
		}
		note(change.TextDocument.URI, change.Edits)
	}
	return changes, true
}

func (r *renaming) has(p place) bool {
	return slices.ContainsFunc(r.changes[sdk.URI(p.path)], func(e textEdit) bool { return e.Range.Start == p.Position })
}

func (r *renaming) add(p place) {
	if r.has(p) {
		return
	}
	uri, end := sdk.URI(p.path), sdk.Position{Line: p.Line, Character: p.Character + reach.Units(r.Symbol)}
	r.changes[uri] = append(r.changes[uri], textEdit{span{p.Position, end}, r.NewName})
}

// addImplementations adds the project's others to those that gopls renames with an
// interface's method, which are only the ones that the interface's own package assigns to it.
func (r *renaming) addImplementations(ctx context.Context, home location) error {
	s := r.Session
	implementations, err := locate(ctx, s, "implementation", home.URI, home.Range.Start)
	if err != nil {
		return err
	}
	for _, method := range implementations {
		if p := method.place(); r.has(p) || !fspath.Within(s.Project, p.path) || ignoredByGo(s.Project, p.path) {
			continue
		}
		uses, err := locate(ctx, s, "references", method.URI, method.Range.Start)
		if err != nil {
			return err
		}
		for _, use := range uses {
			// The references include calls through other interfaces, which keep their names.
			if declared, _ := locate(ctx, s, "definition", use.URI, use.Range.Start); slices.Contains(declared, method) {
				r.add(use.place())
			}
		}
	}
	return nil
}

func isInterfaceMethod(s *sdk.Session, home location, name string) (found bool) {
	text, _ := reach.Read(s, sdk.Path(home.URI))
	file, positions := parseLeniently(text)
	for node := range ast.Preorder(file) {
		if declared, ok := node.(*ast.InterfaceType); ok {
			found = found || slices.ContainsFunc(declared.Methods.List, func(method *ast.Field) bool {
				return len(method.Names) == 1 && method.Names[0].Name == name && positions.PositionFor(method.Pos(), false).Line == home.Range.Start.Line+1
			})
		}
	}
	return found
}
