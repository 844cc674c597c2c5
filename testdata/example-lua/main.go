// Command houston-lsp-driver-lua is a driver that checks only the files an edit can reach, and has a project check.
package main

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const server = "lua-language-server"

var (
	requireCall  = regexp.MustCompile(`require\W+(?:\w+[./])*(\w+)`)
	plainComment = regexp.MustCompile(`(?m)^\s*-- .*`) // three dashes would begin an annotation
)

// A file answers to its last name, which may match too many, and never too few.
var lua = reach.Language{
	Imports: func(_, text string) (imports []reach.Import) {
		for _, call := range requireCall.FindAllStringSubmatch(text, -1) {
			imports = append(imports, reach.Import{Module: call[1], Name: reach.All, PassesOn: true})
		}
		return imports
	},
	Declarations: func(_, text string) ([]reach.Declaration, bool) {
		return []reach.Declaration{{Names: []string{reach.All}, Text: plainComment.ReplaceAllString(text, "")}}, true
	},
	Keys: func(path string) []string {
		return []string{strings.TrimSuffix(filepath.Base(path), ".lua"), filepath.Base(filepath.Dir(path))}
	},
	Resolve: func(_, module string) []string { return []string{module} },
}

type driver struct{}

func (driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	return []sdk.Language{{ID: "lua", Extensions: map[string]string{".lua": "lua"}, Capabilities: sdk.Capabilities{Checks: true}}}, nil
}

func (driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	d := s.Find(ctx, req, sdk.Search{Places: sdk.OnPath(server)})
	if d.Server != nil {
		d.Server.Command = append(d.Server.Command, "--logpath="+s.Cache, "--metapath="+s.Cache)
		d.Server.Settings = json.RawMessage(`{"Lua": {"diagnostics": {"workspaceDelay": -1}}}`)
	}
	return d, nil
}

func (driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	memory := sdk.Memory[struct{ graph *reach.Graph }](s)
	if memory.graph == nil {
		memory.graph = reach.NewGraph(lua)
	}
	memory.graph.Update(s)
	verdict, err := sdk.Diagnose(ctx, s, sdk.DiagnoseRequest{Purpose: req.Purpose, Files: req.Files})
	if err != nil {
		return verdict, err
	}
	var changes []reach.Change
	for _, edit := range req.Edits {
		changes = append(changes, memory.graph.Change(s, edit))
	}
	dependents, err := memory.graph.Dependents(ctx, s, changes)
	for _, path := range dependents {
		verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, State: sdk.Unreached})
	}
	return verdict, err
}

var _ sdk.CheckLister = driver{}

// Checks catches what the pruning can't see, such as a global.
func (driver) Checks(_ context.Context, s *sdk.Session, _ []string) ([]sdk.Check, error) {
	program := fspath.FirstProgram(sdk.OnPath(server)...)
	if program == "" {
		return nil, nil
	}
	return []sdk.Check{{
		ID: "luals", Command: server + " --check .", Role: sdk.Confirms,
		Dir: s.Project, File: filepath.Join(s.Project, ".luarc.json"), Inputs: []string{"*.lua", ".luarc.json"},
		Steps:    []sdk.Step{checks.Step(program, "--check", sdk.InCopy, "--checklevel=Error", "--logpath="+s.Cache, "--metapath="+s.Cache)},
		Patterns: []string{`(?P<file>\S+\.lua):(?P<line>\d+):(?P<column>\d+) \[(?P<severity>\w+)\] (?P<message>.*)`},
	}}, nil
}

func main() { sdk.Serve(driver{}) }
