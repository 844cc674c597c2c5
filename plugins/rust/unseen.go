package rust

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const (
	turnItOn  = "turn it on in the setting languages.rust.features"
	notLinked = "is in no crate that is built here; if a feature brings it in, " + turnItOn
)

// unseen names a place that may use a symbol, and that rust-analyzer will not search.
func (st *state) unseen(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest, workspace string) (string, error) {
	a := st.analyzer
	if linked, err := a.isLinked(ctx, s, req.Path); err != nil || !linked {
		return fmt.Sprintf("%s %s", req.Path, notLinked), err
	}
	if !queries.SeeksUses(req.Method) {
		return "", nil
	}
	users, err := s.Search(ctx, []string{req.Symbol})
	if err != nil {
		return "", err
	}
	workspaces := append(st.users(s, workspace), workspace)
	var visible *scope
	for _, path := range slices.Sorted(maps.Keys(users)) {
		if !slices.Contains(workspaces, st.workspaceOf(s, path)) {
			continue
		}
		doubtful, err := st.doubtfulUses(ctx, s, path, req.Symbol)
		if err == nil && len(doubtful) > 0 && visible == nil {
			visible, err = scopeOf(ctx, s, req)
		}
		if err != nil {
			return "", err
		}
		for _, at := range doubtful {
			if !visible.holds(path, at.Line) {
				continue
			}
			// A name that has a definition is one that the server has looked at.
			if homes, err := locate(ctx, s, "textDocument/definition", path, at); err != nil || len(homes) == 0 {
				return fmt.Sprintf("%s:%d mentions %s, %s", path, at.Line+1, req.Symbol, st.whyUnseen(s, path, at)), err
			}
		}
	}
	return "", nil
}

// whyUnseen completes a sentence about one of the doubtful uses.
func (st *state) whyUnseen(s *sdk.Session, path string, at sdk.Position) string {
	if !st.analyzer.linked[path] {
		return "and that file " + notLinked
	}
	text, _ := reach.Read(s, path)
	o, offset := st.outlines.Get(s, path), reach.Offset(text, at)
	for _, r := range slices.Backward(o.regions) {
		switch {
		case r.attributeOnly || !r.holds(offset) || anyHolds(o.macros, offset):
		case len(r.when.features()) > 0:
			return fmt.Sprintf("under cfg(%s), where rust-analyzer does not look; for a feature, %s", r.when, turnItOn)
		default:
			return fmt.Sprintf("under cfg(%s), where rust-analyzer does not look", r.when)
		}
	}
	return "in a macro, where rust-analyzer does not look"
}

// doubtfulUses returns the places of a name in a file that rust-analyzer may pass over.
func (st *state) doubtfulUses(ctx context.Context, s *sdk.Session, path, name string) (places []sdk.Position, err error) {
	linked, err := st.analyzer.isLinked(ctx, s, path)
	o := st.outlines.Get(s, path)
	if err != nil || linked && len(o.regions)+len(o.macros) == 0 {
		return nil, err
	}
	text, _ := reach.Read(s, path)
	for _, offset := range o.uses(text, name) {
		if !linked || o.guards(offset) {
			places = append(places, reach.Position(text, offset))
		}
	}
	return places, nil
}

func (a *analyzer) isLinked(ctx context.Context, s *sdk.Session, path string) (bool, error) {
	if linked, known := a.linked[path]; known {
		return linked, nil
	}
	// The parent of a crate's root is its manifest.
	parents, err := locate(ctx, s, "experimental/parentModule", path, sdk.Position{})
	if err == nil {
		a.linked[path] = len(parents) > 0
	}
	return len(parents) > 0, err
}

type lineRange struct{ Start, End sdk.Position }

type location struct {
	URI   string
	Range lineRange
}

// locate asks for the places that go with a position. There are none in a file that the server does not know.
func locate(ctx context.Context, s *sdk.Session, method, path string, at sdk.Position) ([]location, error) {
	var answer json.RawMessage
	err := s.Call(ctx, method, map[string]any{"textDocument": map[string]string{"uri": sdk.URI(path)}, "position": at}, &answer)
	if _, refused := errors.AsType[*sdk.ResponseError](err); refused {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	places := make([]location, 1)
	if answer[0] == '{' {
		err = json.Unmarshal(answer, &places[0])
	} else {
		err = json.Unmarshal(answer, &places)
	}
	return places, err
}

// A scope is the lines of one file from which a name can be seen. The zero scope is everywhere.
type scope struct {
	path string
	lineRange
}

func (sc *scope) holds(path string, line int) bool {
	return sc.path == "" || sc.path == path && sc.Start.Line <= line && line <= sc.End.Line
}

// scopeOf narrows a name that is declared inside a function to that function.
func scopeOf(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (*scope, error) {
	homes, err := locate(ctx, s, "textDocument/definition", req.Path, req.Position)
	if err != nil || len(homes) != 1 {
		return &scope{}, err
	}
	type symbol struct {
		Kind                  int
		Range, SelectionRange lineRange
		Children              []symbol
	}
	const method, function = 6, 12
	var symbols []symbol
	if s.Call(ctx, "textDocument/documentSymbol", map[string]any{"textDocument": map[string]string{"uri": homes[0].URI}}, &symbols) != nil {
		return &scope{}, ctx.Err()
	}
	for i := 0; i < len(symbols); i++ {
		outer, path, home := symbols[i], sdk.Path(homes[0].URI), homes[0].Range.Start
		if sc := (&scope{path, outer.Range}); (outer.Kind == method || outer.Kind == function) && sc.holds(path, home.Line) && outer.SelectionRange.Start != home {
			return sc, nil
		}
		symbols = append(symbols, outer.Children...)
	}
	return &scope{}, nil
}
