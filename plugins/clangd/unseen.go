package clangd

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// unseenUse names a place where the symbol may be used without clangd's
// knowledge: in a branch of an #if that is not taken, or in code that does not compile.
func (st *state) unseenUse(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (string, error) {
	suspects, err := st.suspects(ctx, s, req.Symbol)
	if len(suspects) == 0 {
		return "", err
	}
	if err := st.narrow(ctx, s, req, suspects); err != nil {
		return "", err
	}
	for _, path := range slices.Sorted(maps.Keys(suspects)) {
		if _, err := st.parse(ctx, s, path, true); err != nil {
			return "", err
		}
		for _, place := range suspects[path] {
			if id, err := symbolAt(ctx, s, path, place); err != nil {
				return "", err
			} else if id == "" {
				return fmt.Sprintf("%s:%d has that name in code that an #if leaves out or that does not compile, where clangd sees no uses",
					relative(s, path), place.Line+1), nil
			}
		}
	}
	return "", nil
}

// suspects returns, by file, the places of a name in conditional code and in files with errors.
func (st *state) suspects(ctx context.Context, s *sdk.Session, name string) (map[string][]sdk.Position, error) {
	found, err := s.Search(ctx, []string{name})
	suspects := map[string][]sdk.Position{}
	for path := range found {
		text := textOf(s, path)
		blocks := []block{{tokens: tokensOf(text)}}
		if !st.flawed[path] {
			blocks = blocksOf(blocks[0].tokens)
		}
		for _, b := range blocks {
			for _, t := range b.tokens {
				if t.text == name {
					suspects[path] = append(suspects[path], reach.Position(text, t.offset))
				}
			}
		}
	}
	return suspects, err
}

// The USR of a parameter or local variable has its file and offset.
var localID = regexp.MustCompile(`^c:[^@]+@\d+@`)

// narrow drops the suspects that are known uses, and those where the symbol is out of scope.
func (st *state) narrow(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest, suspects map[string][]sdk.Position) error {
	var found []struct {
		URI   string
		Range struct{ Start sdk.Position }
	}
	params := document(req.Path)
	params["position"], params["context"] = req.Position, map[string]bool{"includeDeclaration": true}
	if err := s.Call(ctx, "textDocument/references", params, &found); err != nil {
		return err
	}
	uses := map[string][]int{}
	for _, use := range found {
		uses[sdk.Path(use.URI)] = append(uses[sdk.Path(use.URI)], use.Range.Start.Line)
	}
	files := slices.Collect(maps.Keys(uses))
	files = append(files, st.Above(files...)...)
	inScope := func(path string, _ int) bool { return slices.Contains(files, path) }

	id, err := symbolAt(ctx, s, req.Path, req.Position)
	if lines := uses[req.Path]; localID.MatchString(id) && len(lines) > 0 {
		first, last := slices.Min(lines), functionEnd(s, req.Path, slices.Max(lines))
		inScope = func(path string, line int) bool { return path == req.Path && first <= line && line <= last }
	}
	for path, places := range suspects {
		suspects[path] = slices.DeleteFunc(places, func(p sdk.Position) bool {
			return slices.Contains(uses[path], p.Line) || !inScope(path, p.Line)
		})
		if len(suspects[path]) == 0 {
			delete(suspects, path)
		}
	}
	return err
}

// functionEnd returns a line at or past the end of the function that holds another.
func functionEnd(s *sdk.Session, path string, line int) int {
	content, _ := s.ReadFile(path)
	lines := strings.Split(string(content), "\n")
	for line < len(lines) && !strings.HasPrefix(lines[line], "}") {
		line++
	}
	return line
}

// symbolAt returns the USR of the symbol at a place in an open document, or "".
func symbolAt(ctx context.Context, s *sdk.Session, path string, place sdk.Position) (string, error) {
	var symbols []struct{ USR string }
	params := document(path)
	params["position"] = place
	if err := s.Call(ctx, "textDocument/symbolInfo", params, &symbols); err != nil || len(symbols) == 0 {
		return "", err
	}
	return symbols[0].USR, nil
}
