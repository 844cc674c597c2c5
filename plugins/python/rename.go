package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

var identifier = regexp.MustCompile(`^[_\pL\p{Nl}][\pL\p{Nl}\p{Nd}\p{Mn}\p{Mc}\p{Pc}]*$`)

// Rename implements [sdk.Renamer]. The server takes any text for a name, leaves
// a method's overrides behind, and passes over the files that the configuration
// excludes, as it often does tests.
func (Driver) Rename(ctx context.Context, s *sdk.Session, req sdk.RenameRequest) (json.RawMessage, error) {
	if !identifier.MatchString(req.NewName) || slices.Contains(keywords, req.NewName) {
		return nil, fmt.Errorf("%q can't be a name in Python", req.NewName)
	}
	v, changes := server{s, sdk.Memory[state](s)}, changes{}
	v.current = s
	if err := v.rename(ctx, req, changes); err != nil || len(changes) == 0 {
		return json.RawMessage("null"), err
	}
	relatives, err := v.relatives(ctx, place{req.Path, req.Position}, req.Symbol)
	if err != nil {
		return nil, err
	}
	for _, relative := range relatives {
		req.Path, req.Position = relative.path, relative.position
		if err := v.rename(ctx, req, changes); err != nil {
			return nil, err
		}
	}
	return json.Marshal(map[string]any{"changes": changes})
}

type textEdit struct {
	Range   span   `json:"range"`
	NewText string `json:"newText"`
}

// changes are text edits by URI.
type changes map[string][]textEdit

func (c changes) add(uri string, edit textEdit) {
	if !slices.Contains(c[uri], edit) {
		c[uri] = append(c[uri], edit)
	}
}

// rename adds the edits for one declaration.
func (v server) rename(ctx context.Context, req sdk.RenameRequest, to changes) error {
	at := place{req.Path, req.Position}
	if _, err := v.Open(ctx, req.Path); err != nil {
		return err
	}
	unseen, incomplete, err := v.openUsers(ctx, at, req.Symbol)
	if err != nil || incomplete != "" && !req.AllowIncomplete {
		return cmp.Or(err, errors.New(incomplete))
	}
	answer, err := sdk.Rename(ctx, v.Session, req)
	if err != nil {
		return err
	}
	var edit struct {
		Changes         changes
		DocumentChanges []struct {
			TextDocument struct{ URI string }
			Edits        []textEdit
		}
	}
	if err := json.Unmarshal(answer, &edit); err != nil {
		return err
	}
	for uri, edits := range edit.Changes {
		for _, e := range edits {
			to.add(uri, e)
		}
	}
	for _, change := range edit.DocumentChanges {
		for _, e := range change.Edits {
			to.add(change.TextDocument.URI, e)
		}
	}
	// The references have what a rename leaves out: pyright's unlisted files, and all that ty finds behind `import a as a`.
	if len(to) == 0 || len(unseen) == 0 && !v.isTy() {
		return nil
	}
	uses, err := v.locate(ctx, "textDocument/references", at)
	for _, use := range uses {
		path := sdk.Path(use.URI)
		if !slices.Contains(unseen, path) && !v.isTy() {
			continue
		}
		if use.Range.in(v.read(path)) == req.Symbol {
			to.add(use.URI, textEdit{use.Range, req.NewName})
		}
	}
	return err
}
