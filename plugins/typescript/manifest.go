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
		if paths, err = v.copiedManifests(ctx); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		if filepath.Base(path) == "package.json" {
			content, _ := v.ReadFile(path)
			file.Diagnostics = jsonErrors(content)
		} else if file.Diagnostics, err = v.configErrors(ctx, path); err != nil {
			file.State, file.Reason = sdk.Unreached, err.Error()
		}
		files = append(files, file)
	}
	return files, ctx.Err()
}

func (v *server) copiedManifests(ctx context.Context) (differing []string, err error) {
	paths, err := v.Files(ctx, manifests...)
	for _, path := range paths {
		ours, _ := v.ReadFile(path)
		if theirs, _ := v.ReadFile(filepath.Join(v.Origin, relative(v.Session, path))); !bytes.Equal(ours, theirs) {
			differing = append(differing, path)
		}
	}
	return differing, err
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
	return parseConfigErrors(string(out.Stdout), filepath.Base(path)), nil
}

var tscError = regexp.MustCompile(`(?m)^(?:(.+)\((\d{1,9}),(\d{1,9})\): )?error (TS\d+): (.*)$`)

// noInputs is no fault in a configuration that is only a base, or is written before its sources.
const noInputs = "TS18003"

// parseConfigErrors returns the errors in the named file, and those that are in none.
func parseConfigErrors(output, name string) (found []sdk.Diagnostic) {
	for _, m := range tscError.FindAllStringSubmatch(output, -1) {
		line, _ := strconv.Atoi(m[2])
		column, _ := strconv.Atoi(m[3])
		if (m[1] == name || m[1] == "") && m[4] != noInputs {
			found = append(found, sdk.Diagnostic{Start: position(line, column), Severity: sdk.Error, Code: m[4], Source: "ts", Message: strings.TrimSpace(m[5])})
		}
	}
	return found
}
