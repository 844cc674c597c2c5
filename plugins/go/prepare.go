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

	"github.com/houstonlsp/houston-lsp/plugins/internal/queries"
	"github.com/houstonlsp/houston-lsp/plugins/internal/reach"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Prepare implements [sdk.Preparer]. gopls holds a query until its build has
// loaded, so what is left is to say what lies outside that build.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	begin := attach
	if req.Method == "" {
		begin = update
	}
	st, err := begin(ctx, s)
	if err != nil {
		return sdk.Readiness{}, err
	}
	own := st.modules
	if m := st.modules.of(req.Path); m != nil && req.Method != "" && req.Method != "workspace/symbol" {
		own = modules{m}
	}
	h, err := st.healthOf(ctx, s, own)
	ready := sdk.Readiness{Missing: h.missing}
	if err != nil || req.Method == "" {
		return ready, err
	}
	if err := st.loadChanged(ctx, s, nil); err != nil {
		return ready, err
	}
	switch {
	case req.Method == "textDocument/documentSymbol":
	case h.failure != "":
		ready.Incomplete = "the Go project does not load: " + h.failure
	case req.Method == "workspace/symbol":
		err = st.openBuilds(ctx, s, st.modules)
	case st.isStray(ctx, s, req.Path):
		err = fmt.Errorf("gopls can't answer for %s: %s", req.Path, notInPackage)
	case queries.SeeksUses(req.Method):
		ready.Incomplete, err = st.unseenUses(ctx, s, req)
	}
	return ready, err
}

func (st *state) isStray(ctx context.Context, s *sdk.Session, path string) bool {
	if st.main.takes(path, st.header(s, path)) {
		return false
	}
	inPackage, err := load(ctx, s, path)
	return err == nil && !inPackage
}

// unseenUses names a file that may use a symbol, and that gopls will not search.
func (st *state) unseenUses(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (string, error) {
	users, err := s.Search(ctx, []string{req.Symbol})
	if err != nil {
		return "", err
	}
	unseen := slices.DeleteFunc(slices.Sorted(maps.Keys(users)), func(path string) bool {
		return path == req.Path || ignoredByGo(s.Root, path) || st.whyUnsearched(s, req.Path, path, false) == ""
	})
	if len(unseen) == 0 {
		return "", nil
	}
	homes, _ := locate(ctx, s, "definition", sdk.URI(req.Path), req.Position)
	if len(homes) == 0 {
		return "", ctx.Err() // the query itself will say what is wrong
	}
	home := sdk.Path(homes[0].URI)
	if st.modules.of(home) == nil || declaredInFunction(s, home, homes[0].Range.Start.Line+1, req.Symbol) {
		return "", nil
	}
	allTargets := req.Method == "textDocument/rename" && !isInterfaceMethod(s, homes[0], req.Symbol)
	for _, path := range unseen {
		text, _ := reach.Read(s, path)
		reason := st.whyUnsearched(s, req.Path, path, allTargets)
		if reason != "" && st.canName(s, path, home, req.Symbol) && identifiers(text)[req.Symbol] {
			return fmt.Sprintf("%s mentions %s, but %s", path, req.Symbol, reason), nil
		}
	}
	return "", nil
}

// canName reports whether a file is in the package that declares a name, or imports it from there.
func (st *state) canName(s *sdk.Session, path, home, name string) bool {
	h, dir := st.header(s, path), filepath.Dir(home)
	leadsHome := func(i importSpec) bool { return st.modules.folder(i.path) == dir }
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
	content, _ := s.ReadFile(path)
	positions := token.NewFileSet()
	file, _ := parser.ParseFile(positions, "", content, parser.SkipObjectResolution)
	return slices.ContainsFunc(file.Decls, func(decl ast.Decl) bool {
		f, ok := decl.(*ast.FuncDecl)
		return ok && f.Name.Name != symbol && positions.PositionFor(f.Pos(), false).Line <= line && line <= positions.PositionFor(f.End(), false).Line
	})
}
