package golang

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Checks implements [sdk.CheckLister]: vet and the build of each module concerned,
// vet for each other target that it has files for, and golangci-lint where it is configured.
func (Driver) Checks(ctx context.Context, s *sdk.Session, edited []string) (list []sdk.Check, err error) {
	goCommand := findTool("go")
	modules, err := findModules(ctx, s)
	if err != nil || goCommand == "" {
		return nil, err
	}
	env, err := buildEnv(s, goCommand)
	if err != nil {
		return nil, err
	}
	main := userTarget(s, env)
	foreign, err := foreignFiles(ctx, s, main)
	if err != nil {
		return nil, err
	}
	for _, dir := range concernedModules(s, modules, edited) {
		c := sdk.Check{
			ID: "go", Command: "go vet ./... && go build ./...", Role: sdk.Confirms, Dir: dir, File: filepath.Join(dir, "go.mod"),
			Steps: []sdk.Step{checks.Step(goCommand, "vet", "./..."), checks.Step(goCommand, "build", "-buildvcs=false", "-o", os.DevNull, "./...")},
			Env:   env, HomeFiles: telemetryOff,
			Inputs: []string{"*"}, // any file can be embedded
			Watch:  []string{env["GOENV"], filepath.Join(env["GOMODCACHE"], "cache", "download")},
			Patterns: []string{
				`^(?:(?P<code>vet): )?(?P<file>\S.*?\.\w+):(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>.*)`,
				`(?P<message>function main is undeclared in the main package|import cycle not allowed.*|relocation target .* not defined)`,
			},
			Hides: `^vet |^syntax error|import cycle`, // vet names itself only for a package that does not compile
		}
		list = append(list, c)
		for _, t := range targetsIn(modules, dir, foreign) {
			list = append(list, t.vet(s, c, main))
		}
		linter := fspath.FirstProgram(append(sdk.OnPath("golangci-lint"), filepath.Join(env["GOPATH"], "bin", "golangci-lint"))...)
		if linter != "" && s.Nearest(c.File, ".golangci.*") != "" {
			c.ID, c.Command, c.Hides = "golangci-lint", "golangci-lint run", `^typecheck `
			c.Steps = []sdk.Step{checks.Step(linter, "run", "--fix=false", "--allow-parallel-runners", "--max-issues-per-linter=0", "--max-same-issues=0")}
			c.Patterns = []string{`^(?P<file>\S.*?\.\w+):(?P<line>\d+):(?:(?P<column>\d+):)? (?P<message>.*) \((?P<code>\w+)\)$`}
			list = append(list, c)
		}
	}
	if err := s.Trust(ctx, env["GOMODCACHE"], goRoot(goCommand)); err != nil {
		return nil, err
	}
	return list, s.Grant(ctx, append(modules.beside(s), modules.above(s)...)...)
}

// foreignFiles returns the target of each file that the main one leaves out.
func foreignFiles(ctx context.Context, s *sdk.Session, main target) (map[string]target, error) {
	files, err := s.Files(ctx)
	if err != nil {
		return nil, err
	}
	mayBeConstrained, err := s.Search(ctx, []string{"build"})
	homes := map[string]target{}
	for _, path := range files {
		if ignoredByGo(s.Project, path) || mayBeConstrained[path] == nil && main.takes(path, header{}) {
			continue
		}
		text, _ := reach.Read(s, path)
		h := parseHeader(path, text)
		if main.takes(path, h) {
			continue
		}
		if home, built := main.nearestTaking(path, h); built {
			homes[path] = home
		}
	}
	return homes, err
}

// targetsIn returns those of the foreign files that lie in one module.
func targetsIn(all modules, dir string, foreign map[string]target) (targets []target) {
	for _, path := range slices.Sorted(maps.Keys(foreign)) {
		if m := all.of(path); m != nil && m.dir == dir && !slices.Contains(targets, foreign[path]) {
			targets = append(targets, foreign[path])
		}
	}
	return targets[:min(len(targets), mostTargets)]
}

// vet turns the main target's check into one for this target.
func (t target) vet(s *sdk.Session, c sdk.Check, main target) sdk.Check {
	c.Variant = t.beside(main)
	c.Command = strings.Replace(c.Variant, "-tags=", "GOFLAGS=-tags=", 1) + " go vet ./..."
	c.Hides = `^syntax error|import cycle` // no server sees the rest here, and the build lists what vet stops at
	c.Env = maps.Clone(c.Env)
	maps.Copy(c.Env, t.env(s, c.Env))
	return c
}

// concernedModules returns the folders of those that hold the edited files, and of the project's others that may use these.
func concernedModules(s *sdk.Session, all modules, edited []string) []string {
	dirs := checks.Folders(edited, func(path string) string {
		if ignoredByGo(s.Project, path) {
			return ""
		}
		return s.Nearest(path, "go.mod")
	})
	for i := 0; i < len(dirs); i++ {
		manifest, _ := s.ReadFile(filepath.Join(dirs[i], "go.mod"))
		name := []byte(modfile.ModulePath(manifest))
		for _, m := range all {
			other, _ := s.ReadFile(filepath.Join(m.dir, "go.mod"))
			mayUse := m.work != "" || len(name) > 0 && bytes.Contains(other, name) && bytes.Contains(other, []byte("=>"))
			if mayUse && fspath.Within(s.Project, m.dir) && !slices.Contains(dirs, m.dir) {
				dirs = append(dirs, m.dir)
			}
		}
	}
	return dirs
}
