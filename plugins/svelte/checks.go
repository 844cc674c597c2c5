package svelte

import (
	"context"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
)

// Checks implements [sdk.CheckLister], with svelte-check for each edited package that depends on it.
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	for _, dir := range checks.Folders(edited, func(path string) string { return s.Nearest(path, "package.json") }) {
		manifest, _ := npm.Read(s, dir)
		program := npm.Program(dir, "svelte-check")
		if !manifest.DependsOn("svelte-check") || program == "" {
			continue
		}
		c := sdk.Check{
			ID: "svelte-check", Command: "svelte-check", Role: sdk.Confirms, Dir: dir, File: filepath.Join(dir, "package.json"),
			Steps:    []sdk.Step{checks.Step(program, "--output", "machine", "--threshold", "error")},
			Inputs:   []string{"*.{svelte,ts,mts,js,mjs,json,html}"},
			Watch:    []string{filepath.Dir(filepath.Dir(program))},
			Writes:   []string{kitDir, "**/node_modules/.{vite,vite-temp}"},
			Rebuilds: append([]string{"+*"}, configGlobs...),
			Patterns: []string{`^\d+ (?P<severity>ERROR) "(?P<file>.*?)" (?P<line>\d+):(?P<column>\d+) "(?P<message>.*)"$`},
		}
		if fspath.Exists(filepath.Join(dir, "tsconfig.json")) {
			c.Steps[0].Args = append(c.Steps[0].Args, "--tsconfig", "./tsconfig.json")
		}
		if kit := npm.Program(dir, "svelte-kit"); kit != "" && manifest.DependsOn("@sveltejs/kit") {
			c.Command, c.Steps = "svelte-kit sync && svelte-check", append([]sdk.Step{checks.Generator(kit, "sync")}, c.Steps...)
		}
		list = append(list, c)
		if err := npm.GrantAbove(ctx, s, dir); err != nil {
			return nil, err
		}
	}
	return list, nil
}
