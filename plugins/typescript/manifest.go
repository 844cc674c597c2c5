package typescript

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// diagnoseManifests reports on those that were edited. A request for a baseline
// names no manifests, but comes on a private copy in which they differ.
func (v *server) diagnoseManifests(ctx context.Context, edits []sdk.Edit) (files []sdk.FileVerdict, err error) {
	var paths []string
	for _, edit := range edits {
		if !isSource(edit.Path) && !edit.Deleted {
			paths = append(paths, edit.Path)
		}
	}
	if len(edits) == 0 && v.Project != v.Origin {
		if paths, err = v.copiedManifests(ctx, dataGlobs...); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		content, _ := v.ReadFile(path)
		switch {
		case v.index.byPath[path] != nil:
			if file.Diagnostics, err = v.configErrors(ctx, path); err != nil {
				file.State, file.Reason = sdk.Unreached, err.Error()
			}
		case len(v.index.readersOf(path)) > 0:
			if err := readJSON(v.Session, path, new(any)); err != nil {
				file.Diagnostics = []sdk.Diagnostic{{Severity: sdk.Error, Source: "json", Message: err.Error()}}
			}
		case filepath.Ext(path) == ".json":
			file.Diagnostics = jsonErrors(content)
		}
		files = append(files, file)
	}
	return files, ctx.Err()
}

// copiedManifests returns the manifests of a private copy, and some other files, that differ from the project's.
func (v *server) copiedManifests(ctx context.Context, others ...string) ([]string, error) {
	paths, err := v.Files(ctx, slices.Concat(manifests, others)...)
	return keep(paths, func(path string) bool {
		ours, _ := v.ReadFile(path)
		theirs, _ := v.ReadFile(v.original(path))
		return !bytes.Equal(ours, theirs)
	}), err
}

// original returns the path in the user's own folder of one in a private copy.
func (v *server) original(path string) string {
	return filepath.Join(v.Origin, relative(v.Session, path))
}

func jsonErrors(content []byte) []sdk.Diagnostic {
	syntax, invalid := errors.AsType[*json.SyntaxError](json.Unmarshal(content, new(any)))
	if !invalid {
		return nil
	}
	line := bytes.Count(content[:max(0, syntax.Offset-1)], []byte("\n"))
	return []sdk.Diagnostic{{Start: sdk.Position{Line: line}, Severity: sdk.Error, Source: "json", Message: syntax.Error()}}
}

// configErrors asks the compiler. The servers only push these, at no certain
// time, and only for a configuration that an open file has loaded.
func (v *server) configErrors(ctx context.Context, path string) ([]sdk.Diagnostic, error) {
	args := []string{v.Server.Command[0]}
	if v.Server.Name != native {
		node, err := exec.LookPath("node")
		tsc := filepath.Join(v.Server.Env[compilerVar], "lib", "tsc.js")
		if _, statErr := os.Stat(tsc); err != nil || statErr != nil || !filepath.IsAbs(tsc) {
			return nil, errors.New("there is no tsc to check it with; run `npm install --save-dev typescript`")
		}
		args = []string{node, tsc}
	}
	args = append(args, "--project", path, "--listFilesOnly", "--pretty", "false")
	out, err := v.Run(ctx, sdk.Command{Args: args, Dir: filepath.Dir(path)})
	if err != nil {
		return nil, err
	}
	if out.ExitCode != 0 && !tscError.Match(out.Stdout) {
		return nil, fmt.Errorf("tsc failed: %w", out.Failure())
	}
	byFile := parseErrors(string(out.Stdout))
	return slices.DeleteFunc(slices.Concat(byFile[filepath.Base(path)], byFile[""]), func(d sdk.Diagnostic) bool { return d.Code == noInputs }), nil
}

var tscError = regexp.MustCompile(`(?m)^(?:(.+)\((\d{1,9}),(\d{1,9})\): )?error (TS\d+): (.*)$`)

// noInputs is no fault in a configuration that is only a base, or is written before its sources.
const noInputs = "TS18003"

// parseErrors returns those in the compiler's output, by the file that it names for each, if any.
func parseErrors(output string) map[string][]sdk.Diagnostic {
	byFile := map[string][]sdk.Diagnostic{}
	for _, m := range tscError.FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(m[2])
		column, _ := strconv.Atoi(m[3])
		byFile[m[1]] = append(byFile[m[1]], sdk.Diagnostic{Start: position(line, column), Severity: sdk.Error, Code: m[4], Source: "ts", Message: strings.TrimSpace(m[5])})
	}
	return byFile
}
