package python

import (
	"bytes"
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// This file corrects the server where the interpreter, or the tool that runs a file, knows better.

var inlineMetadata = regexp.MustCompile(`(?ms)^# /// script\s*$(.*?)^# ///\s*$`)

// ownRequirements returns those that a file gets when it is run, and that the project's environment lacks.
func (v server) ownRequirements(path, text string) []requirement {
	var document map[string]any
	if block := inlineMetadata.FindStringSubmatch(text); block != nil {
		_ = toml.Unmarshal([]byte(strings.ReplaceAll(block[1], "\n#", "\n")), &document)
		return requirementLines(lookUpTexts(document, "dependencies"), true)
	}
	if name := filepath.Base(path); name == "setup.py" || name == "hatch_build.py" {
		document = readTOML(v.Session, filepath.Join(filepath.Dir(path), pyproject))
		return requirementLines(append(lookUpTexts(document, "build-system.requires"), "setuptools"), true)
	}
	return nil
}

// excuseOtherMeans drops the errors of imports that a file resolves by its own requirements, or by adding to sys.path.
func (v server) excuseOtherMeans(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) (err error) {
	for _, edit := range req.Edits {
		v.altered[filepath.Base(moduleOf(edit.Path))] = !edit.Created && !edit.Deleted
	}
	for i, file := range verdict.Files {
		verdict.Files[i].Diagnostics = slices.DeleteFunc(file.Diagnostics, func(d sdk.Diagnostic) bool {
			match := unresolvedImport.FindStringSubmatch(d.Message)
			if match == nil {
				return false
			}
			module, text := match[1], v.read(file.Path)
			provides := func(r requirement) bool {
				return slices.ContainsFunc(likelyModules(r.name), func(likely string) bool { return strings.EqualFold(likely, module) })
			}
			if slices.ContainsFunc(v.ownRequirements(file.Path, text), provides) {
				return true
			}
			if req.Purpose == sdk.ForDependents && v.altered[module] {
				verdict.Files[i].Uncovered = "it imports " + module + " by a search path that the server lacks; add that folder to pyright's extraPaths"
			}
			if !v.extendsSearchPath(file.Path) {
				return false
			}
			var candidates []string
			candidates, err = v.Files(ctx, module+".py", "**/"+module+"/__init__.py")
			return len(candidates) > 0
		})
	}
	return err
}

// extendsSearchPath reports whether a file, or one that pytest runs before it, changes sys.path.
func (v server) extendsSearchPath(path string) bool {
	runBefore := []string{path}
	for _, dir := range v.Parents(path) {
		runBefore = append(runBefore, filepath.Join(dir, "conftest.py"))
	}
	return slices.ContainsFunc(runBefore, func(path string) bool { return strings.Contains(v.read(path), "sys.path") })
}

var (
	pytestConfigs = []string{"pytest.ini", pyproject, "tox.ini", "setup.cfg"}
	pytestPath    = regexp.MustCompile(`(?m)^pythonpath\s*=\s*(\[[^\]]*\]|.*)`)
	pathWord      = regexp.MustCompile(`[^\s,"'\[\]]+`)
)

// pytestPaths returns the folders that pytest's configuration puts on the search path.
func pytestPaths(s *sdk.Session, root string) (dirs []string) {
	for _, name := range pytestConfigs {
		content, _ := s.ReadFile(filepath.Join(root, name))
		if setting := pytestPath.FindSubmatch(content); setting != nil {
			for _, dir := range pathWord.FindAllString(string(setting[1]), -1) {
				dirs = append(dirs, fspath.Resolve(root, dir))
			}
		}
	}
	return dirs
}

// addFailingCycles looks at the files that were asked about by name. A dependent's cycle passes through one of those.
func (v server) addFailingCycles(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	if req.Purpose == sdk.ForDependents {
		return nil
	}
	if err := v.graph.Load(ctx, v.Session); err != nil {
		return err
	}
	for i, file := range verdict.Files {
		if file.State != sdk.Final || !slices.Contains(req.Files, file.Path) || len(v.graph.Importers(file.Path)) == 0 {
			continue
		}
		if found := v.failingCycle(file.Path); found != nil {
			verdict.Files[i].Diagnostics, verdict.Files[i].Unaffected = slices.Concat(file.Diagnostics, found), false
		}
	}
	return nil
}

const readsTOML = `import sys, tomllib
try: tomllib.load(sys.stdin.buffer)
except tomllib.TOMLDecodeError as error: print(error)`

var tomlFault = regexp.MustCompile(`(.*) \(at line (\d+), column (\d+)\)`)

// addTOMLErrors asks the interpreter about a pyproject.toml that we can read, since its parser takes an older TOML than ours.
func (v server) addTOMLErrors(ctx context.Context, files []sdk.FileVerdict) error {
	for i, file := range files {
		if filepath.Base(file.Path) != pyproject || len(file.Diagnostics) > 0 || v.env.interpreter == "" {
			continue
		}
		content, _ := v.ReadFile(file.Path)
		if !bytes.ContainsAny(content, `{\`) { // the newer forms are of inline tables and escapes
			continue
		}
		if string(content) != v.lastTOML.text {
			out, err := v.Run(ctx, sdk.Command{Args: []string{v.env.interpreter, "-I", "-S", "-c", readsTOML}, Stdin: content})
			if err != nil {
				return err
			}
			v.lastTOML.text, v.lastTOML.fault = string(content), string(out.Stdout)
		}
		if match := tomlFault.FindStringSubmatch(v.lastTOML.fault); match != nil {
			line, _ := strconv.Atoi(match[2])
			column, _ := strconv.Atoi(match[3])
			at := sdk.Position{Line: line - 1, Character: column - 1}
			files[i].Diagnostics = []sdk.Diagnostic{{Start: at, Severity: sdk.Error, Source: "tomllib", Message: "pip can't read this file: " + match[1]}}
		}
	}
	return nil
}
