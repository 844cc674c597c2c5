package golang

import (
	"context"
	"encoding/json"
	"errors"
	"go/parser"
	"go/token"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/edits"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Move implements [sdk.Mover], for a folder of packages. Each keeps its name, so only import paths change.
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	if slices.Contains(req.Files, req.Path) {
		return nil, errors.New("refused, because Go imports folders, and not files; move the package's folder, or the file by hand")
	}
	module := s.Nearest(req.Path, "go.mod")
	if module == "" || module != s.Nearest(req.NewPath, "go.mod") || fspath.Exists(filepath.Join(req.Path, "go.mod")) {
		return nil, errors.New("refused, because a package can be moved only within its module; move it by hand, and a check will list what breaks")
	}
	manifest, err := s.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return nil, err
	}
	importPath := func(folder string) string {
		return modfile.ModulePath(manifest) + filepath.ToSlash(strings.TrimPrefix(folder, module))
	}
	from, to := importPath(req.Path), importPath(req.NewPath)
	mentions, err := s.Search(ctx, slices.Collect(reach.Words(path.Base(from))))
	if err != nil {
		return nil, err
	}
	mended := edits.Set{}
	for file := range mentions {
		source, _ := reach.Read(s, file)
		positions := token.NewFileSet()
		parsed, _ := parser.ParseFile(positions, file, source, parser.ImportsOnly) // the plan's check tells of a syntax error
		if !isGo(file) || parsed == nil {
			continue
		}
		for _, spec := range parsed.Imports {
			imported, _ := strconv.Unquote(spec.Path.Value)
			if strings.HasPrefix(imported+"/", from+"/") {
				start := positions.Position(spec.Path.Pos()).Offset + 1
				mended.Replace(file, source, start, start+len(from), to)
			}
		}
	}
	return mended.JSON()
}
