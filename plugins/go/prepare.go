package golang

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Prepare implements [sdk.Preparer]. gopls holds a query until its build has
// loaded, so what is left is to say what lies outside that build.
func (Driver) Prepare(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (sdk.Readiness, error) {
	st, err := update(ctx, s)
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
	if err := loadChanged(ctx, s, nil); err != nil {
		return ready, err
	}
	switch {
	case req.Method == "textDocument/documentSymbol":
	case h.failure != "":
		ready.Incomplete = "the Go project does not load: " + h.failure
	case req.Method == "workspace/symbol":
		err = st.openBuilds(ctx, s, st.modules)
	case isStray(ctx, s, req.Path):
		err = fmt.Errorf("gopls can't answer for %s: %s", req.Path, notInPackage)
	case req.Method == "textDocument/references" || req.Method == "textDocument/rename":
		ready.Incomplete, err = st.unseenUses(ctx, s, req)
	}
	return ready, err
}

func isStray(ctx context.Context, s *sdk.Session, path string) bool {
	if content, _ := s.ReadFile(path); matches(userBuild(), path, content) {
		return false
	}
	inPackage, err := load(ctx, s, path)
	return err == nil && !inPackage
}

// unseenUses names a file that may use a symbol, and that gopls will not search.
func (st *state) unseenUses(ctx context.Context, s *sdk.Session, req sdk.PrepareRequest) (string, error) {
	unseen, err := st.outsideBuild(ctx, s, req.Path)
	if err != nil {
		return "", err
	}
	word := regexp.MustCompile(`\b` + regexp.QuoteMeta(req.Symbol) + `\b`)
	maps.DeleteFunc(unseen, func(_ string, content []byte) bool {
		return !bytes.Contains(content, []byte(req.Symbol)) || !word.Match(content)
	})
	if len(unseen) == 0 {
		return "", nil
	}
	homes, _ := locate(ctx, s, "definition", sdk.URI(req.Path), req.Position)
	if len(homes) == 0 {
		return "", ctx.Err() // the query itself will say what is wrong
	}
	home := sdk.Path(homes[0].URI)
	m := st.modules.of(home)
	if m == nil || declaredInFunction(s, home, homes[0].Range.Start.Line+1, req.Symbol) {
		return "", nil
	}
	importPath := `"` + m.path + filepath.ToSlash(strings.TrimPrefix(filepath.Dir(home), m.dir)) + `"`
	for _, path := range slices.Sorted(maps.Keys(unseen)) {
		reaches := filepath.Dir(path) == filepath.Dir(home) || token.IsExported(req.Symbol) && bytes.Contains(unseen[path], []byte(importPath))
		if reaches && names(unseen[path], req.Symbol) {
			return fmt.Sprintf("%s mentions %s, but does not parse, or is outside this build because of its constraints or its module; search its text", path, req.Symbol), nil
		}
	}
	return "", nil
}

// outsideBuild returns the texts of the files that are related to a file's build but not in it.
func (st *state) outsideBuild(ctx context.Context, s *sdk.Session, path string) (map[string][]byte, error) {
	own := st.modules.of(path)
	related := slices.DeleteFunc(slices.Clone(st.modules), func(m *module) bool {
		return !slices.Contains(st.modules.users(own), m) && !slices.Contains(st.modules.users(m), own)
	})
	if st.excluded != nil && len(related) == 0 && st.excluded[path] == nil {
		return maps.Clone(st.excluded), nil
	}
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	if st.excluded == nil {
		st.excluded = map[string][]byte{}
		for _, file := range files {
			st.classify(s, file)
		}
	}
	unseen := maps.Clone(st.excluded)
	for _, file := range files {
		// A file for another system is served by a build for that system, which leaves out ours.
		if foreign := st.excluded[path] != nil; foreign || slices.Contains(related, st.modules.of(file)) {
			content, _ := s.ReadFile(file)
			if !foreign || !plainName(file) || constrained(content) || systemSuffix(file) {
				unseen[file] = content
			}
		}
	}
	delete(unseen, path)
	return unseen, nil
}

func (st *state) classify(s *sdk.Session, path string) {
	delete(st.excluded, path)
	content, err := s.ReadFile(path)
	if err == nil && !ignoredByGo(s.Root, path) && (!matches(userBuild(), path, content) || !parses(content)) {
		st.excluded[path] = content
	}
}

func parses(content []byte) bool {
	_, err := parser.ParseFile(token.NewFileSet(), "", content, parser.SkipObjectResolution)
	return err == nil
}

func names(content []byte, symbol string) bool {
	var tokens scanner.Scanner
	tokens.Init(token.NewFileSet().AddFile("", -1, len(content)), content, nil, 0)
	for {
		if _, kind, literal := tokens.Scan(); kind == token.EOF || kind == token.IDENT && literal == symbol {
			return kind != token.EOF
		}
	}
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
