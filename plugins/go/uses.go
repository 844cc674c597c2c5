package golang

import (
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file says which of the files that spell a name gopls searches for its uses, and which can have any.

// appraiseSearch names a file that may use a symbol and that gopls will not search, and lists those that it is sure of.
func (st *state) appraiseSearch(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (incomplete string, resolved []string, err error) {
	mentions, err := s.Search(ctx, []string{req.Symbol})
	if err != nil {
		return "", nil, err
	}
	var unsearched []string
	for _, path := range slices.Sorted(maps.Keys(mentions)) {
		switch {
		case ignoredByGo(s.Root, path):
		case path != req.Path && st.whyUnsearched(s, req.Path, path, false) != "":
			unsearched = append(unsearched, path)
		case st.resolvesAll(s, req.Path, path):
			resolved = append(resolved, path)
		}
	}
	if len(unsearched) == 0 {
		return "", resolved, nil
	}
	homes, _ := locate(ctx, s, "definition", sdk.URI(req.Path), req.Position)
	if len(homes) == 0 || st.modules.of(homes[0].place().path) == nil {
		return "", resolved, ctx.Err() // the query itself will say if something is wrong
	}
	home := homes[0].place()
	canUse, err := st.canUse(ctx, s, home, req.Symbol)
	if err != nil {
		return "", nil, err
	}
	allTargets := req.Method == "textDocument/rename" && !isInterfaceMethod(s, homes[0], req.Symbol)
	for _, path := range unsearched {
		reason := st.whyUnsearched(s, req.Path, path, allTargets)
		if reason == "" || !canUse(path) {
			resolved = append(resolved, path)
		} else if incomplete == "" && st.canName(s, path, home.path, req.Symbol) {
			incomplete = fmt.Sprintf("%s mentions %s, but %s", path, req.Symbol, reason)
		}
	}
	return incomplete, resolved, nil
}

// resolvesAll reports whether the build that serves one file knows what each name in another means.
func (st *state) resolvesAll(s *sdk.Session, from, path string) bool {
	own, other := st.modules.of(from), st.modules.of(path)
	return own != nil && other != nil && own.build == other.build && !st.failing[path] && !st.header(s, path).cgo
}

// canUse returns a test for the files whose code has a name, and may mean by it what is declared at some place.
func (st *state) canUse(ctx context.Context, s *sdk.Session, home place, name string) (func(path string) bool, error) {
	if declaredInFunction(s, home.path, home.Line+1, name) {
		return func(string) bool { return false }, nil
	}
	// A method or field comes along with a value, also through packages in between.
	var above []string
	if owner, found := declarationsIn(s, home.path, name)[home]; token.IsExported(name) && (!found || owner != "") {
		if err := st.graph.Load(ctx, s); err != nil {
			return nil, err
		}
		above = st.graph.Above(home.path)
	}
	return func(path string) bool {
		if !slices.Contains(above, path) && !st.canName(s, path, home.path, name) {
			return false
		}
		text, _ := reach.Read(s, path)
		return identifiers(text)[name] || !st.outline(s, path).parses // an open quote swallows the code after it
	}, nil
}

// canName reports whether a file is in the package that declares a name, or imports it from there.
func (st *state) canName(s *sdk.Session, path, home, name string) bool {
	h, dir := st.header(s, path), filepath.Dir(home)
	leadsHome := func(i importSpec) bool { return st.modules.folder(path, i.path) == dir }
	return filepath.Dir(path) == dir && !h.isScript() || token.IsExported(name) && slices.ContainsFunc(h.imports, leadsHome)
}

// whyUnsearched returns "" if a query from one file covers another, or that has nothing to do with it.
func (st *state) whyUnsearched(s *sdk.Session, from, path string, allTargets bool) string {
	own, other := st.modules.of(from), st.modules.of(path)
	_, built := st.layout.homes[path]
	taken := allTargets && built || st.sameBuild(s, from, path)
	switch {
	case slices.Contains(st.modules.users(own), other) || slices.Contains(st.modules.users(other), own):
		return "is in another module, which gopls builds apart; a go.work would join them"
	case !taken:
		return "is built for another system or other tags, and gopls searches only one build"
	case !st.outline(s, path).parses:
		return "has a syntax error; fix that first"
	}
	return ""
}

// sameBuild reports whether the build that serves one file takes another. For a file
// of another system gopls chooses the build, which surely has only the files of every system.
func (st *state) sameBuild(s *sdk.Session, from, path string) bool {
	h := st.header(s, path)
	return st.inMain(from) && st.main.takes(path, h) || h.constraint == "" && target{}.takes(path, h)
}

// declaredInFunction reports whether a name declared on a line is one that no other file can see.
func declaredInFunction(s *sdk.Session, path string, line int, symbol string) bool {
	text, _ := reach.Read(s, path)
	file, positions := parseLeniently(text)
	return slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		f, ok := decl.(*ast.FuncDecl)
		return ok && f.Name.Name != symbol && positions.PositionFor(f.Pos(), false).Line <= line && line <= positions.PositionFor(f.End(), false).Line
	})
}

// declarationsIn finds a name's top-level declarations. Each method or field comes with its type's name.
func declarationsIn(s *sdk.Session, path, symbol string) map[place]string {
	text, _ := reach.Read(s, path)
	if !strings.Contains(text, symbol) {
		return nil
	}
	file, positions := parseLeniently(text)
	owners := map[place]string{}
	note := func(owner string, names ...*ast.Ident) {
		for _, name := range names {
			if name.Name == symbol {
				owners[place{path, reach.Position(text, positions.Position(name.Pos()).Offset)}] = owner
			}
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			note(receiverName(node), node.Name)
		case *ast.ValueSpec:
			note("", node.Names...)
		case *ast.TypeSpec:
			note("", node.Name)
			if structure, ok := node.Type.(*ast.StructType); ok {
				for _, field := range structure.Fields.List {
					note(node.Name.Name, field.Names...)
				}
			}
		}
		return false
	})
	return owners
}

// parseLeniently returns as much of a file as parses.
func parseLeniently(text string) (*ast.File, *token.FileSet) {
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
	return file, positions
}
