package rust

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

var clippyTable = regexp.MustCompile(`(?m)^\s*\[(?:workspace\.)?lints\.clippy\]`)

// A set that can't be built here, as for want of an optional crate, fails alike before and after an edit.
const cargosOwnError = `^error: (?P<message>(?:failed to|no matching package|none of the selected).*)`

// Checks implements [sdk.CheckLister]. Diagnose runs the main `cargo check` itself, which leaves other feature sets and clippy.
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	var chosen options
	if err := s.Options(&chosen); err != nil {
		return nil, err
	}
	l, err := readLayout(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, workspace := range checks.Folders(edited, func(path string) string { return l.workspaceOf(s, path) }) {
		dir := s.Project
		if fspath.Within(s.Project, workspace) {
			dir = workspace
		}
		tools := findToolchain(s, dir)
		if fspath.FirstProgram(tools.analyzerPlaces()...) == "" || tools.cargo == "" {
			continue
		}
		manifest := filepath.Join(dir, manifestName)
		newCheck := func(id, program, verb string, flags ...string) sdk.Check {
			args := slices.Concat([]string{verb, "--all-targets"}, flags)
			env := tools.env()
			env["CARGO_TARGET_DIR"] = checks.Cache(s, id, dir, flags)
			env["CARGO_BUILD_BUILD_DIR"] = env["CARGO_TARGET_DIR"]
			maps.Copy(env, chosen.Env)
			return sdk.Check{
				ID: id, Command: "cargo " + strings.Join(args, " "), Dir: dir, File: manifest, Inputs: []string{"*"}, Env: env,
				Steps: []sdk.Step{checks.Step(program, append(args, "--keep-going", "--message-format=short")...)},
			}
		}

		list = append(list, sdk.Check{
			ID: "cargo", Command: "cargo check --all-targets", Role: sdk.ByServer, OnlyJudge: true,
			Dir: dir, File: manifest, Inputs: []string{"*.rs", manifestName},
		})
		for _, flags := range chosen.otherBuilds(s, l, workspace) {
			c := newCheck("cargo", tools.cargo, "check", flags...)
			c.Variant, c.Role = strings.Join(flags, " "), sdk.Confirms
			c.Patterns, c.Hides, c.ErrorsOnly = []string{cargosOwnError}, ".", true
			list = append(list, c)
		}
		if clippy := tools.clippyFor(s, manifest); clippy != "" {
			c := newCheck("clippy", clippy, "clippy", "--workspace")
			c.Hides = `^E\d+ `
			list = append(list, c)
		}
		if err := s.Trust(ctx, tools.cargoHome, tools.cargo); err != nil {
			return nil, err
		}
		if err := grantPackages(ctx, s, l, workspace); err != nil {
			return nil, err
		}
	}
	return list, nil
}

// clippyFor returns clippy, if it is installed and a workspace configures it; or else "".
func (t toolchain) clippyFor(s *sdk.Session, manifest string) string {
	content, _ := s.ReadFile(manifest)
	if s.Nearest(manifest, "clippy.toml", ".clippy.toml") == "" && !clippyTable.Match(content) {
		return ""
	}
	return fspath.FirstProgram(append([]string{filepath.Join(filepath.Dir(t.cargo), "cargo-clippy")}, sdk.OnPath("cargo-clippy")...)...)
}

// otherBuilds returns the flags of the sets that the user listed, or else of all features and of none, where that makes a difference.
func (o options) otherBuilds(s *sdk.Session, l *layout, workspace string) (builds [][]string) {
	var hasDefault, hasOthers bool
	for _, dir := range l.members(s, workspace) {
		m := l.at(s, dir)
		for _, names := range o.FeatureSets {
			if own := m.own(names); m.Package.Name != "" && len(own) == len(names) {
				set := featureSet{noDefault: true, features: strings.Join(own, ",")}
				builds = append(builds, append(set.flags(), "--package="+m.Package.Name))
			}
		}
		on := m.enabledBy(o.setOf(m, dir))
		hasDefault = hasDefault || len(on) > 0 && !slices.Equal(on, []string{"default"})
		hasOthers = hasOthers || len(on) < len(m.features())
	}
	if o.FeatureSets != nil {
		return builds
	}
	if hasOthers {
		builds = append(builds, []string{"--workspace", "--all-features"})
	}
	if hasDefault {
		builds = append(builds, []string{"--workspace", "--no-default-features"})
	}
	return builds
}
