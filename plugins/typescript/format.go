package typescript

import (
	"context"
	_ "embed"
	"encoding/json"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// Prettier takes half a second to start, so one run gets all the files.
//
//go:embed prettier.cjs
var runsPrettier string

// Format implements [sdk.Formatter], with the project's own biome or prettier.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	biome := tidy.Filter(s, func(path string) sdk.Command {
		dir, program := s.Nearest(path, biomeConfigs...), npm.Program(filepath.Dir(path), biomeID)
		if dir == "" || program == "" {
			return sdk.Command{}
		}
		rel, _ := filepath.Rel(dir, path)
		return sdk.Command{Dir: dir, Args: []string{program, "check", "--write", "--linter-enabled=false", "--colors=off", "--stdin-file-path=" + rel}}
	})
	prettier := func(ctx context.Context, texts tidy.Texts, _ bool) (wanted tidy.Texts) {
		paths := keep(sorted(texts), func(path string) bool { return installed(filepath.Dir(path), "prettier") != "" })
		node := fspath.FirstProgram(sdk.OnPath("node")...)
		if len(paths) == 0 || node == "" {
			return nil
		}
		input, _ := json.Marshal(texts)
		out, _ := s.Run(ctx, sdk.Command{Args: []string{node, "--eval", runsPrettier, installed(filepath.Dir(paths[0]), "prettier")}, Stdin: input})
		_ = json.Unmarshal(out.Stdout, &wanted) // one that does not run wants nothing
		return wanted
	}
	return tidy.Keep(ctx, s, edits, biome, prettier)
}
