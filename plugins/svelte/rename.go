package svelte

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

type span struct {
	Start sdk.Position `json:"start"`
	End   sdk.Position `json:"end"`
}

type textEdit struct {
	Range   span   `json:"range"`
	NewText string `json:"newText"`
}

type location struct {
	URI   string
	Range span
}

// A renaming gathers the edits of one rename.
type renaming struct {
	*sdk.Session
	old, name string
	changes   map[string][]textEdit // by URI
}

var identifier = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*$`)

// Rename implements [sdk.Renamer].
//
// The server stops at the import of a name, and writes `a as b`. It can't be asked at a declaration in
// a script. So each importing component is renamed on its own, and scripts are edited at the references.
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	if !identifier.MatchString(req.NewName) {
		return nil, fmt.Errorf("%q is not an identifier", req.NewName)
	}
	if store, ok := strings.CutPrefix(req.Symbol, "$"); ok {
		return nil, fmt.Errorf("%s is a rune or the value of a store; for a store, rename %s where it is imported or declared", req.Symbol, store)
	}
	r := &renaming{s, req.Symbol, req.NewName, map[string][]textEdit{}}
	imported, err := r.inComponent(ctx, req.Path, req.Position)
	if err == nil && imported.URI != "" {
		err = r.everywhere(ctx, imported)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(object{"changes": r.changes})
}

// inComponent takes the server's edits from one place, and returns the import at which they stop, if any.
func (r *renaming) inComponent(ctx context.Context, path string, position sdk.Position) (imported location, err error) {
	if _, err := r.Open(ctx, path); err != nil {
		return imported, err
	}
	params := at(path, position)
	params["newName"] = r.name
	var answer struct{ Changes map[string][]textEdit }
	err = r.Call(ctx, methodRename, params, &answer)
	for uri, edits := range answer.Changes {
		for _, edit := range edits {
			if edit.NewText == r.old+" as "+r.name {
				edit.NewText, imported = r.name, location{uri, edit.Range}
			}
			r.add(uri, edit)
		}
	}
	return imported, err
}

// add keeps the first edit of each place.
func (r *renaming) add(uri string, edit textEdit) {
	if !r.has(location{uri, edit.Range}) {
		uri = sdk.URI(sdk.Path(uri))
		r.changes[uri] = append(r.changes[uri], edit)
	}
}

// has reports whether an edit overlaps a place. That of a shorthand attribute takes in its braces.
func (r *renaming) has(l location) bool {
	return slices.ContainsFunc(r.changes[sdk.URI(sdk.Path(l.URI))], func(edit textEdit) bool {
		return precedes(edit.Range.Start, l.Range.End) && precedes(l.Range.Start, edit.Range.End)
	})
}

func precedes(a, b sdk.Position) bool {
	return a.Line < b.Line || a.Line == b.Line && a.Character < b.Character
}

// everywhere renames an imported name at its declaration and in its other importers.
func (r *renaming) everywhere(ctx context.Context, imported location) error {
	params := at(sdk.Path(imported.URI), imported.Range.Start)
	params["context"] = object{"includeDeclaration": true}
	var references []location
	if err := r.Call(ctx, methodReferences, params, &references); err != nil {
		return err
	}
	// Imports come first, since the server's edits from there know about shorthands and stores.
	for _, importsOnly := range []bool{true, false} {
		for _, l := range references {
			if err := r.rename(ctx, l, importsOnly); err != nil {
				return err
			}
		}
	}
	return nil
}

var (
	inClause   = regexp.MustCompile(`\b(?:import|export)\b[\w\s,$]*\{[^{}]*$`)
	listBefore = regexp.MustCompile(`[{,]\s*$`)
	listAfter  = regexp.MustCompile(`^\s*[,}]`)
	aliasAfter = regexp.MustCompile(`^\s+as\b`)
)

func (r *renaming) rename(ctx context.Context, l location, importsOnly bool) error {
	path := sdk.Path(l.URI)
	if !fspath.Within(r.Project, path) || strings.Contains(filepath.ToSlash(path[len(r.Project):]), "/node_modules/") {
		return errors.New("refused, because it would change a dependency or a file outside the project")
	}
	text, _ := reach.Read(r.Session, path)
	start, end := reach.Offset(text, l.Range.Start), reach.Offset(text, l.Range.End)
	if r.has(l) || start > end || text[start:end] != r.old || strings.Contains(path, kitDir) {
		return nil
	}
	before, after := text[:start], text[end:]
	listed := inClause.MatchString(before)
	switch {
	case importsOnly && isComponent(path) && listed && !aliasAfter.MatchString(after):
		_, err := r.inComponent(ctx, path, l.Range.Start)
		return err
	case importsOnly:
	case isScript(path) && !listed && listBefore.MatchString(before) && listAfter.MatchString(after) && inBraces(before):
		r.add(l.URI, textEdit{l.Range, r.old + ": " + r.name}) // a shorthand property keeps its key
	default:
		r.add(l.URI, textEdit{l.Range, r.name})
	}
	return nil
}

// inBraces reports whether the innermost open bracket at the end of a script's text is the brace of an object.
func inBraces(text string) bool {
	depth := 0
	for i := len(text) - 1; i >= 0; i-- {
		switch text[i] {
		case ')', ']', '}':
			depth++
		case '(', '[', '{':
			if depth == 0 {
				return text[i] == '{' && !strings.HasSuffix(text[:i], "$")
			}
			depth--
		}
	}
	return false
}
