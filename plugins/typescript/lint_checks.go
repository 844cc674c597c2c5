package typescript

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/checks"
)

// This file has the linters that the project configures and has installed.

// No built-in format of eslint's has a line for each problem.
//
//go:embed formatter.cjs
var formatter []byte

const formatterName = "formatter.cjs"

var lintInputs = slices.Concat(codeGlobs, []string{"*.{svelte,astro}", legacyConfig, ".eslintignore", ".gitignore"})

func lintChecks(s *sdk.Session, edited []string) (list []sdk.Check) {
	code := slices.DeleteFunc(slices.Clone(edited), func(path string) bool { return matchesAny(templateGlobs, path) })
	eslintDir := func(path string) string {
		dir, _ := eslintRoot(s, path)
		return dir
	}
	for _, dir := range checks.Folders(code, eslintDir) {
		if f := (folder{Session: s, dir: dir}); f.own(eslintID) != "" {
			list = append(list, f.eslintCheck())
		}
	}
	for _, dir := range checks.Folders(code, func(path string) string { return s.Nearest(path, biomeConfigs...) }) {
		if f := (folder{Session: s, dir: dir}); f.own(biomeID) != "" {
			list = append(list, f.biomeCheck())
		}
	}
	return list
}

func (f folder) lintCheck(id, command string, args ...string) sdk.Check {
	return sdk.Check{
		ID: id, Command: command, Dir: f.dir, File: filepath.Join(f.dir, "package.json"), Steps: []sdk.Step{checks.Step(f.own(id), args...)},
		Inputs: lintInputs, Watch: installMarks(moduleDirs(f.Session, f.dir)),
	}
}

// eslintCheck takes every file and keeps no cache, since a rule about types or imports can fail in a file that has not changed.
func (f folder) eslintCheck() sdk.Check {
	_, flat := eslintRoot(f.Session, filepath.Join(f.dir, "package.json"))
	c := f.lintCheck(eslintID, "eslint .", ".", "--no-error-on-unmatched-pattern", "--format", filepath.Join(f.Home, formatterName))
	if !flat {
		c.Steps[0].Args = append(c.Steps[0].Args, "--ext", ".js,.jsx,.cjs,.mjs,.ts,.tsx,.vue")
	}
	c.HomeFiles = map[string][]byte{formatterName: formatter}
	c.Env = map[string]string{"ESLINT_USE_FLAT_CONFIG": fmt.Sprint(flat), "NODE_COMPILE_CACHE": filepath.Join(f.Cache, "node")}
	c.Writes = []string{"**/node_modules/.cache", "dist", "build", "coverage"} // CI has none of the user's output to lint
	c.Patterns = []string{`^(?P<severity>error|warning)\t(?P<file>.*?)\t(?P<line>\d+)\t(?P<column>\d+)\t(?P<code>.*?)\t(?P<message>.*)`}
	return c
}

func (f folder) biomeCheck() sdk.Check {
	c := f.lintCheck(biomeID, "biome lint", "lint", "--reporter=github", "--max-diagnostics=none", "--no-errors-on-unmatched", "--colors=off")
	c.Patterns = []string{`^::(?P<severity>\w+) title=(?P<code>[^,]*),file=(?P<file>.*?),line=(?P<line>\d+),endLine=\d+,col=(?P<column>\d+),endColumn=\d+::(?P<message>.*)`}
	return c
}
