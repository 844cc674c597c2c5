package typescript

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// A workspaceEdit is LSP's, in either of its forms.
type workspaceEdit struct {
	Changes         map[string][]textEdit
	DocumentChanges []struct {
		Kind         string
		TextDocument struct{ URI string }
		Edits        []textEdit
	}
}

func (w workspaceEdit) byURI() (map[string][]textEdit, error) {
	edits := map[string][]textEdit{}
	for _, change := range w.DocumentChanges {
		if change.Kind != "" {
			return nil, errors.New("refused, because it would move another file")
		}
		edits[change.TextDocument.URI] = append(edits[change.TextDocument.URI], change.Edits...)
	}
	for uri, list := range w.Changes {
		edits[uri] = append(edits[uri], list...)
	}
	return edits, nil
}

// fileEdits are tsserver's form of the same.
type fileEdits []struct {
	FileName    string
	TextChanges []struct {
		Start, End struct{ Line, Offset int }
		NewText    string
	}
}

func (files fileEdits) byURI() map[string][]textEdit {
	edits := map[string][]textEdit{}
	for _, file := range files {
		uri := sdk.URI(filepath.FromSlash(file.FileName))
		for _, c := range file.TextChanges {
			edits[uri] = append(edits[uri], textEdit{span{position(c.Start.Line, c.Start.Offset), position(c.End.Line, c.End.Offset)}, c.NewText})
		}
	}
	return edits
}

// preferredFixes are those of tsserver that neither hide an error nor make up code.
var preferredFixes = setOf(strings.Fields(`import spelling addMissingAwait fixAwaitInSyncFunction forgottenThisPropertyAccess
	classSuperMustPrecedeThisAccess constructorForDerivedNeedSuperCall extendsInterfaceBecomesImplements fixOverrideModifier
	convertToTypeOnlyImport convertToTypeOnlyExport fixImportNonExportedMember addMissingNewOperator`)...)

// Fix implements [sdk.Fixer]. The front ends offer fixes only for the errors that they have pushed, so tsserver is asked.
func (Driver) Fix(ctx context.Context, s *sdk.Session, params json.RawMessage) (json.RawMessage, error) {
	if s.Server.Name == deno || s.Server.Name == native {
		return sdk.Fix(ctx, s, params)
	}
	var asked struct {
		TextDocument struct{ URI string }
		Range        span
		Context      struct{ Diagnostics [1]sdk.Diagnostic }
	}
	if err := json.Unmarshal(params, &asked); err != nil {
		return nil, err
	}
	code, err := strconv.Atoi(strings.TrimPrefix(asked.Context.Diagnostics[0].Code, "TS"))
	if err != nil {
		return nil, fmt.Errorf("the error is not the compiler's: %w", err)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return nil, err
	}
	path, start, end := sdk.Path(asked.TextDocument.URI), asked.Range.Start, asked.Range.End
	loaded, err := v.load(ctx, v.home(path), path)
	if err != nil {
		return nil, err
	}
	var fixes []struct {
		FixName, Description string
		Changes              fileEdits
	}
	err = v.tsserver(ctx, "getCodeFixes", object{
		"file": path, "projectFileName": filepath.ToSlash(loaded.config), "errorCodes": []int{code},
		"startLine": start.Line + 1, "startOffset": start.Character + 1, "endLine": end.Line + 1, "endOffset": end.Character + 1,
	}, &fixes)
	if err != nil {
		return nil, err
	}
	var actions []object
	for _, fix := range fixes {
		actions = append(actions, object{
			"title": fix.Description, "kind": "quickfix", "isPreferred": preferredFixes[fix.FixName], "edit": object{"changes": fix.Changes.byURI()},
		})
	}
	return json.Marshal(actions)
}
