package typescript

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

var (
	identifier = regexp.MustCompile(`^#?[\pL\p{Nl}_$][\pL\p{Nl}\p{Mn}\p{Mc}\p{Nd}\p{Pc}$]*$`)
	keywords   = strings.Fields(`await break case catch class const continue debugger default delete do else enum export
		extends false finally for function if implements import in instanceof interface let new null package private
		protected public return static super switch this throw true try typeof var void while with yield`)
)

type span struct {
	Start sdk.Position `json:"start"`
	End   sdk.Position `json:"end"`
}

type textEdit struct {
	Range   span   `json:"range"`
	NewText string `json:"newText"`
}

// A spot is the start of a name.
type spot struct {
	path string
	sdk.Position
}

type renaming struct {
	*server
	old, name string
}

// Rename implements [sdk.Renamer].
//
// With aliases on, a server stops at each import and export, and writes `a as b`.
// With them off, it breaks shorthand properties. So they stay on, and the rename
// starts at the declaration and is taken up again wherever it stops.
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	if !identifier.MatchString(req.NewName) || slices.Contains(keywords, req.NewName) {
		return nil, fmt.Errorf("%q is a keyword, or not an identifier", req.NewName)
	}
	if s.Server.Name == deno {
		return sdk.Rename(ctx, s, req)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return nil, err
	}
	// The host may have closed some of the files that Prepare opened.
	if _, err := v.loadUsers(ctx, req.Path, req.Symbol, v.index.importersOfAny); err != nil {
		return nil, err
	}
	r, asked := renaming{v, req.Symbol, req.NewName}, spot{req.Path, req.Position}
	edits, err := r.from(ctx, asked)
	if err == nil && r.leavesAlias(edits) {
		edits, err = r.fromOrigin(ctx, asked, edits)
	}
	if err == nil {
		err = r.followAutoImports(ctx, edits)
	}
	changes := map[string][]textEdit{}
	for at, edit := range edits {
		changes[sdk.URI(at.path)] = append(changes[sdk.URI(at.path)], edit)
	}
	for uri := range changes {
		script := scriptOf.Replace(sdk.Path(uri))
		if text, _ := reach.Read(s, script); changes[sdk.URI(script)] == nil && len(reach.Occurrences(text, req.Symbol)) > 0 {
			return nil, fmt.Errorf("refused, because it would change a declaration file but not %s, which that describes", relative(s, script))
		}
	}
	return encode(object{"changes": changes}), err
}

var scriptOf = strings.NewReplacer(".d.ts", ".js", ".d.mts", ".mjs", ".d.cts", ".cjs")

// from renames at a spot, and again at each export that would have kept the old name.
func (r renaming) from(ctx context.Context, start spot) (map[spot]textEdit, error) {
	edits := map[spot]textEdit{}
	for queue := []spot{start}; len(queue) > 0; queue = queue[1:] {
		var answer workspaceEdit
		if err := r.callAt(ctx, "textDocument/rename", queue[0], object{"newName": r.name}, &answer); err != nil {
			return nil, err
		}
		byURI, err := answer.byURI()
		if err != nil {
			return nil, err
		}
		for uri, list := range byURI {
			for _, edit := range list {
				at := spot{sdk.Path(uri), edit.Range.Start}
				if _, seen := edits[at]; seen {
					continue
				}
				if edit.NewText == r.name+" as "+r.old {
					edit.NewText, queue = r.name, append(queue, at)
				}
				edits[at] = edit
			}
		}
	}
	return edits, nil
}

func (r renaming) leavesAlias(edits map[spot]textEdit) bool {
	for _, edit := range edits {
		if edit.NewText == r.old+" as "+r.name {
			return true
		}
	}
	return false
}

// fromOrigin renames an imported name where it was given: at its declaration, or
// in an `export { a as name }`. Failing both, it returns the local edits.
func (r renaming) fromOrigin(ctx context.Context, asked spot, local map[spot]textEdit) (map[spot]textEdit, error) {
	for _, method := range []string{"textDocument/definition", "textDocument/references"} {
		origins, err := r.locate(ctx, method, asked)
		if err != nil {
			return nil, err
		}
		for _, origin := range origins {
			before, after := r.around(origin)
			if after[:wordLength(after)] != r.old || method == "textDocument/references" && !strings.HasSuffix(strings.TrimSpace(before), "as") {
				continue
			}
			edits, err := r.from(ctx, origin)
			if _, reaches := edits[asked]; err != nil || reaches && !r.leavesAlias(edits) {
				return edits, err
			}
		}
	}
	return local, nil
}

// locate asks for the definitions or the references of a name.
func (r renaming) locate(ctx context.Context, method string, at spot) (spots []spot, err error) {
	var found []struct {
		URI, TargetURI              string
		Range, TargetSelectionRange span
	}
	err = r.callAt(ctx, method, at, object{"context": object{"includeDeclaration": true}}, &found)
	for _, location := range found {
		spots = append(spots, spot{sdk.Path(cmp.Or(location.TargetURI, location.URI)), cmp.Or(location.TargetSelectionRange, location.Range).Start})
	}
	return spots, err
}

func (r renaming) callAt(ctx context.Context, method string, at spot, params object, answer any) error {
	if !fspath.Within(r.Project, at.path) || slices.Contains(strings.Split(relative(r.Session, at.path), "/"), "node_modules") {
		return errors.New("refused, because it would change a dependency or a file outside the project")
	}
	if err := r.keepOpen(ctx, at.path); err != nil {
		return err
	}
	params["textDocument"], params["position"] = object{"uri": sdk.URI(at.path)}, at.Position
	return r.Call(ctx, method, params, answer)
}

// around returns what precedes a spot on its line, and all that follows it.
func (r renaming) around(at spot) (before, after string) {
	text, _ := reach.Read(r.Session, at.path)
	offset := reach.Offset(text, at.Position)
	return text[strings.LastIndexByte(text[:offset], '\n')+1 : offset], text[offset:]
}
