package rust

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"

	"github.com/houstonlsp/houston-lsp/plugins/internal/checks"
	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

var clippyTable = regexp.MustCompile(`(?m)^\s*\[(?:workspace\.)?lints\.clippy\]`)

// Checks implements [sdk.CheckLister]. Diagnose runs `cargo check` itself, so only clippy is left to run.
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return nil, err
	}
	known := manifests{}
	for _, workspace := range checks.Folders(edited, func(path string) string { return known.workspaceOf(s, path) }) {
		dir := s.Project
		if fspath.Within(s.Project, workspace) {
			dir = workspace
		}
		tools := findToolchain(s, dir)
		if fspath.FirstProgram(tools.analyzerPlaces()...) == "" || tools.cargo == "" {
			continue
		}
		c := sdk.Check{
			ID: "cargo", Command: "cargo check --all-targets", Role: sdk.ByServer, OnlyJudge: true,
			Dir: dir, File: filepath.Join(dir, manifestName), Inputs: []string{"*.rs", manifestName},
		}
		list = append(list, c)

		manifest, _ := s.ReadFile(c.File)
		clippy := fspath.FirstProgram(append([]string{filepath.Join(filepath.Dir(tools.cargo), "cargo-clippy")}, sdk.OnPath("cargo-clippy")...)...)
		if clippy == "" || s.Nearest(c.File, "clippy.toml", ".clippy.toml") == "" && !clippyTable.Match(manifest) {
			continue
		}
		c.ID, c.Command, c.Role, c.OnlyJudge = "clippy", "cargo clippy --all-targets", sdk.Adds, false
		c.Steps = []sdk.Step{checks.Step(clippy, "clippy", "--workspace", "--all-targets", "--keep-going", "--message-format=short")}
		c.Inputs, c.Hides, c.Env = []string{"*"}, `^E\d+ `, tools.env()
		c.Env["CARGO_TARGET_DIR"] = checks.Cache(s, "clippy", dir)
		maps.Copy(c.Env, chosen.Env)
		list = append(list, c)
		if err := s.Trust(ctx, tools.cargoHome, tools.cargo); err != nil {
			return nil, err
		}
		if err := grantPackages(ctx, s, workspace); err != nil {
			return nil, err
		}
	}
	return list, nil
}
