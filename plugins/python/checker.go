package python

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const checkerHint = "pip install ruff"

func discoverChecker(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, root string, env environment) sdk.Discovery {
	places := slices.Concat(env.programs("ruff"), sdk.OnPath("ruff"), env.programs("pyflakes"), sdk.OnPath("pyflakes"))
	d := s.Find(ctx, req, sdk.Search{Places: places, Fix: "pip install --force-reinstall ruff", Probe: func(program string) sdk.Command {
		return sdk.Command{Args: []string{program, "--version"}, Env: pythonEnv()}
	}})
	d.Root = root
	if d.Server != nil {
		d.Server.Standalone, d.Server.Env = true, pythonEnv()
		d.Server.Watch = append(env.programs("ruff"), venvMarkers(s, []string{root})...)
		d.Configured = d.Server.Name == "ruff" && ruffDir(s, req.Path) != ""
	}
	return d
}

var ruffTable = regexp.MustCompile(`(?m)^\s*\[+tool\.ruff[].]`)

// ruffDir returns the nearest folder above a path that holds a configuration of ruff, or "".
// Like ruff, it passes over a pyproject.toml that has no table for it.
func ruffDir(s *sdk.Session, path string) string {
	for _, dir := range s.Parents(path) {
		content, _ := s.ReadFile(filepath.Join(dir, pyproject))
		if ruffTable.Match(content) || fspath.Exists(filepath.Join(dir, "ruff.toml")) || fspath.Exists(filepath.Join(dir, ".ruff.toml")) {
			return dir
		}
	}
	return ""
}

func lint(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	var verdict sdk.Verdict
	for _, path := range req.Files {
		content, err := s.ReadFile(path)
		if err != nil {
			return verdict, err
		}
		command, read := sdk.Command{Args: s.Server.Command, Dir: filepath.Dir(path), Stdin: content}, parsePyflakes
		if !fspath.Exists(command.Dir) {
			command.Dir = s.Root
		}
		if s.Server.Name == "ruff" {
			// A project's configuration can turn fixes on, which would print the fixed text instead.
			command.Args, read = append(slices.Clip(command.Args),
				"check", "--no-cache", "--no-fix", "--no-fix-only", "--output-format=json", "--stdin-filename", path, "-"), parseRuff
		}
		out, err := s.Run(ctx, command)
		if err != nil {
			return verdict, err
		}
		file, ok := read(out, strings.Split(string(content), "\n"))
		if !ok || out.ExitCode > 1 || out.ExitCode != 0 && len(file.Diagnostics) == 0 {
			return verdict, fmt.Errorf("%s failed: %w", s.Server.Name, out.Failure())
		}
		file.Path = path
		verdict.Files = append(verdict.Files, file)
	}
	return verdict, nil
}

// The rules for what fails when it runs: undefined names, and syntax that only the compiler rejects.
var ruffErrors = []string{"F821", "F822", "F823", "F404", "F406", "F407", "F621", "F622", "F701", "F702", "F704", "F706", "F707"}

func parseRuff(out sdk.Output, lines []string) (file sdk.FileVerdict, ok bool) {
	var findings []struct {
		Code, Message string
		Location      struct{ Row, Column int }
	}
	if json.Unmarshal(out.Stdout, &findings) != nil {
		return file, false
	}
	file.State = sdk.Final
	for _, f := range findings {
		syntax := f.Code == "invalid-syntax" || f.Code == "E999" || f.Code == "" // newest first
		if syntax {
			file.State = sdk.Masked
		}
		line, text := lineAt(lines, f.Location.Row)
		before := []rune(text)
		before = before[:max(1, min(f.Location.Column, len(before)+1))-1]
		file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{
			Start:    sdk.Position{Line: line, Character: reach.Units(string(before))},
			Severity: choose(syntax || slices.Contains(ruffErrors, f.Code), sdk.Error, sdk.Warning),
			Code:     f.Code, Source: "ruff", Message: f.Message,
		})
	}
	return file, true
}

var (
	pyflakesFinding = regexp.MustCompile(`(?m)^<stdin>:(\d{1,9}):(?:(\d{1,9}):?)? (.*?)\r?$`)
	pyflakesError   = regexp.MustCompile(`^undefined name |referenced before assignment$|^'\w+' (outside|not properly in) `)
)

// parsePyflakes reads lints from standard output, and a syntax error from standard error.
func parsePyflakes(out sdk.Output, lines []string) (file sdk.FileVerdict, ok bool) {
	file.State = sdk.Final
	matches := pyflakesFinding.FindAllStringSubmatch(string(out.Stdout), -1)
	if match := pyflakesFinding.FindStringSubmatch(string(out.Stderr)); match != nil {
		file.State, matches = sdk.Masked, [][]string{match}
	}
	for _, match := range matches {
		row, _ := strconv.Atoi(match[1])
		column, _ := strconv.Atoi(match[2])
		line, text := lineAt(lines, row)
		before := text[:max(0, min(column-1, len(text)))]
		file.Diagnostics = append(file.Diagnostics, sdk.Diagnostic{
			Start:    sdk.Position{Line: line, Character: reach.Units(before)},
			Severity: choose(file.State == sdk.Masked || pyflakesError.MatchString(match[3]), sdk.Error, sdk.Warning),
			Source:   "pyflakes", Message: match[3],
		})
	}
	return file, true
}

// lineAt returns the index and the text of the line nearest to a row, which counts from 1.
func lineAt(lines []string, row int) (int, string) {
	i := max(1, min(row, len(lines))) - 1
	return i, lines[i]
}
