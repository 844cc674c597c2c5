package clangd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/edits"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

var includeLine = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*include[ \t]*(["<]([^">\r\n]+)[">])`)

// Move implements [sdk.Mover], for headers. It rewrites every #include, also those that an #if leaves out.
func (Driver) Move(ctx context.Context, s *sdk.Session, req sdk.MoveRequest) (json.RawMessage, error) {
	if !isHeader(req.Path) || !isHeader(req.NewPath) {
		return nil, errors.New("refused, because the build names its source files, and only a header's includes can be mended; move it by hand")
	}
	name := filepath.Base(req.Path)
	namesakes, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	namesakes = slices.DeleteFunc(namesakes, func(path string) bool { return path == req.Path || filepath.Base(path) != name })
	mentions, err := s.Search(ctx, slices.Collect(reach.Words(strings.TrimSuffix(name, filepath.Ext(name)))))
	if err != nil {
		return nil, err
	}
	delete(mentions, req.Path)

	set := edits.Set{}
	for _, path := range append(slices.Sorted(maps.Keys(mentions)), req.Path) {
		text, _ := reach.Read(s, path)
		for _, at := range includeLine.FindAllStringSubmatchIndex(text, -1) {
			quoted, spelled := text[at[2]] == '"', filepath.FromSlash(text[at[4]:at[5]])
			beside := filepath.Join(filepath.Dir(path), spelled)
			foundBeside := quoted && fspath.Exists(beside)
			searched := func(header string) bool { return strings.HasSuffix(header, string(filepath.Separator)+spelled) }
			switch searchDir := strings.TrimSuffix(req.Path, spelled); {
			case foundBeside && beside == req.Path:
				set.Replace(path, text, at[2], at[3], quotedFrom(path, req.NewPath))
			case foundBeside && path == req.Path:
				set.Replace(path, text, at[2], at[3], quotedFrom(req.NewPath, beside))
			case foundBeside || !searched(req.Path):
			case slices.ContainsFunc(namesakes, searched):
				return nil, fmt.Errorf("refused, because the #include of %s in %s may mean another header of that name", spelled, path)
			case strings.HasPrefix(req.NewPath, searchDir):
				set.Replace(path, text, at[4], at[5], filepath.ToSlash(strings.TrimPrefix(req.NewPath, searchDir)))
			default:
				set.Replace(path, text, at[2], at[3], quotedFrom(path, req.NewPath))
			}
		}
	}
	return set.JSON()
}

func quotedFrom(includer, header string) string {
	rel, _ := filepath.Rel(filepath.Dir(includer), header) // both are absolute
	return `"` + filepath.ToSlash(rel) + `"`
}
