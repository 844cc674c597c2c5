package python

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/queries"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Prepare implements [sdk.Preparer].
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	if req.Method == "" {
		return dependencies(ctx, s)
	}
	v, err := attach(ctx, s)
	if err != nil || req.Method == "textDocument/documentSymbol" {
		return sdk.Readiness{}, err
	}
	if v.failure != "" || !queries.SeeksUses(req.Method) {
		return sdk.Readiness{Incomplete: v.failure}, nil
	}
	at := place{req.Path, req.Position}
	if stub := req.Path + "i"; regexp.MustCompile(`(?m)^\s*(async )?(def |class )?` + regexp.QuoteMeta(req.Symbol) + `\b`).MatchString(v.read(stub)) {
		return sdk.Readiness{Incomplete: fmt.Sprintf("other modules see %s through %s; ask there", req.Symbol, stub)}, nil
	}
	if users := v.fixtureUsers(ctx, req); len(users) > 0 {
		return sdk.Readiness{Incomplete: fmt.Sprintf("%s is a fixture, which pytest passes by name to parameters in %s", req.Symbol, strings.Join(users, ", "))}, nil
	}
	_, incomplete, err := v.openUsers(ctx, at, req.Symbol)
	return sdk.Readiness{Incomplete: incomplete}, err
}

// fixtureUsers returns, if a symbol is a pytest fixture, the files that ask for it. A server takes each parameter for a new symbol.
func (v server) fixtureUsers(ctx context.Context, req sdk.PrepareRequest) (users []string) {
	name := regexp.QuoteMeta(req.Symbol)
	fixture := regexp.MustCompile(`(?m)^\s*@[\w.]*fixture\b(\([^)]*\))?\s*(@.*\s*)*(async )?def ` + name + `\(`)
	if !fixture.MatchString(v.read(req.Path)) {
		return nil
	}
	parameter := regexp.MustCompile(`def \w+\([^)]*\b` + name + `\b`)
	mentions, _ := v.Search(ctx, []string{req.Symbol})
	for _, path := range slices.Sorted(maps.Keys(mentions)) {
		if parameter.MatchString(v.read(path)) {
			users = append(users, path)
		}
	}
	return users
}

// openUsers opens the excluded files that may use a symbol, since the server
// searches them only then. It says why, if some user can't be searched.
func (v server) openUsers(ctx context.Context, at place, symbol string) (opened []string, incomplete string, err error) {
	unseen, err := v.unseenUsers(ctx, at, symbol)
	for _, path := range unseen {
		if v.foreign(path) {
			return nil, fmt.Sprintf("%s mentions %s, but has another environment or configuration, and so another server; search its text", path, symbol), nil
		}
		if v.isTy() {
			return nil, fmt.Sprintf("%s mentions %s, but the configuration of ty excludes it; search its text", path, symbol), nil
		}
		if _, err := v.Open(ctx, path); err != nil {
			return nil, fmt.Sprintf("%s mentions %s, but could not be searched: %v", path, symbol, err), ctx.Err()
		}
	}
	return unseen, "", err
}

type place struct {
	path     string
	position sdk.Position
}

type location struct {
	URI   string
	Range span
}

type span struct {
	Start sdk.Position `json:"start"`
	End   sdk.Position `json:"end"`
}

func (s span) in(text string) string {
	start := reach.Offset(text, s.Start)
	return text[start:max(start, reach.Offset(text, s.End))]
}

func (v server) locate(ctx context.Context, method string, at place) (found []location, err error) {
	err = v.Call(ctx, method, map[string]any{
		"textDocument": map[string]string{"uri": sdk.URI(at.path)}, "position": at.position, "context": map[string]bool{"includeDeclaration": true},
	}, &found)
	return found, err
}

// unseenUsers returns the files that may use a symbol, and that the server does not search by itself.
func (v server) unseenUsers(ctx context.Context, at place, symbol string) ([]string, error) {
	mentions, err := v.Search(ctx, []string{symbol})
	maps.DeleteFunc(mentions, func(path string, _ []string) bool { return !v.foreign(path) && !v.unlisted(path) })
	if err != nil || len(mentions) == 0 {
		return nil, err
	}
	if err := v.graph.Load(ctx, v.Session); err != nil {
		return nil, err
	}
	homes, err := v.definitions(ctx, at)
	if err != nil {
		return nil, err
	}
	var paths []string
	for _, home := range homes {
		paths = append(paths, home.path)
	}
	users := append(v.graph.Above(paths...), paths...)
	return slices.DeleteFunc(users, func(path string) bool { return mentions[path] == nil }), nil
}
