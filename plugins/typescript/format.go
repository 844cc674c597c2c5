package typescript

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/kit/tidy"
)

// These take half a second or more to start, so one run gets all the files.
var (
	//go:embed prettier.cjs
	runsPrettier string
	//go:embed sorter.cjs
	sortsImports string
)

// Format implements [sdk.Formatter], with the project's own biome, eslint and prettier.
func (Driver) Format(ctx context.Context, s *sdk.Session, edits []sdk.Edit) (json.RawMessage, error) {
	biome := tidy.Filter(s, func(path string) sdk.Command {
		dir, program := s.Nearest(path, biomeConfigs...), npm.Program(filepath.Dir(path), biomeID)
		if dir == "" || program == "" {
			return sdk.Command{}
		}
		rel, _ := filepath.Rel(dir, path)
		return sdk.Command{Dir: dir, Args: []string{program, "check", "--write", "--linter-enabled=false", "--colors=off", "--stdin-file-path=" + rel}}
	})
	eslint := scriptTool(s, eslintID, sortsImports, func(path string) string {
		dir, _ := eslintRoot(s, path)
		return dir
	})
	prettier := scriptTool(s, "prettier", runsPrettier, func(string) string { return s.Project })
	return tidy.Keep(ctx, s, edits, biome, eslint, prettier)
}

// scriptTool returns a tool that runs a script on an installed package. folderOf says where it runs for a file, or "" if it does not.
func scriptTool(s *sdk.Session, name, script string, folderOf func(path string) string) tidy.Tool {
	type run struct{ dir, library string }
	node := fspath.FirstProgram(sdk.OnPath("node")...)
	return func(ctx context.Context, texts tidy.Texts, _ bool) tidy.Texts {
		inputs := map[run]tidy.Texts{}
		for path, text := range texts {
			r := run{folderOf(path), installed(filepath.Dir(path), name)}
			if r.dir == "" || r.library == "" || node == "" {
				continue
			}
			if inputs[r] == nil {
				inputs[r] = tidy.Texts{}
			}
			inputs[r][path] = text
		}
		wanted := tidy.Texts{}
		for r, some := range inputs {
			input, _ := json.Marshal(some)
			out, _ := s.Run(ctx, sdk.Command{Args: []string{node, "--eval", script, r.library}, Dir: r.dir, Stdin: input})
			lastLine := out.Stdout[bytes.LastIndexByte(out.Stdout, '\n')+1:] // a configuration may print too
			_ = json.Unmarshal(lastLine, &wanted)                            // one that does not run wants nothing
		}
		return wanted
	}
}
