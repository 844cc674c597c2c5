package golang

import (
	"path/filepath"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// Only the linker notices a program with no main, so the driver looks for that itself.

// program returns the files of a folder's package main, sorted.
func (d *diagnosis) program(dir string) []string {
	return slices.DeleteFunc(slices.Sorted(slices.Values(d.state.layout.folders[dir])), func(path string) bool {
		return isTest(path) || !d.state.inMain(path) || d.header(path).pkg != "main"
	})
}

// checkPrograms gives an error to the first file of each program that has no main.
func (d *diagnosis) checkPrograms() {
	mayHaveMain := func(path string) bool {
		o := d.outline(path)
		return !o.parses || slices.ContainsFunc(o.declarations, func(d reach.Declaration) bool { return d.Names[0] == "main" })
	}
	for path, file := range d.files {
		if !d.state.inMain(path) || d.header(path).pkg != "main" || file.State == sdk.Unreached || ignoredByGo(d.Project, path) {
			continue
		}
		files := d.program(filepath.Dir(path))
		if len(files) == 0 || files[0] != path || slices.ContainsFunc(files, mayHaveMain) {
			continue
		}
		text, _ := reach.Read(d.Session, path)
		file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{
			Start: reach.Position(text, d.header(path).clause), Severity: sdk.Error, Source: "linker", Message: "function main is undeclared in the main package",
		})
		d.files[path] = file
	}
}
