package typescript

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

const (
	eslintID     = "eslint"
	eslintHint   = "npm init @eslint/config"
	flatConfig   = "eslint.config.*"
	legacyConfig = ".eslintrc*"
)

// discoverESLint finds nothing for a file with no configuration, since eslint has no default rules.
func discoverESLint(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) sdk.Discovery {
	root, flat := eslintRoot(s, req.Path)
	if root == "" {
		return sdk.Discovery{Searched: []string{filepath.Join(s.Project, flatConfig), filepath.Join(s.Project, legacyConfig)}}
	}
	// A package may install eslint for itself, below a shared configuration.
	for _, dir := range s.Parents(req.Path) {
		if fspath.Within(root, dir) && isFile(inModules([]string{dir}, ".bin/eslint")[0]) {
			root = dir
		}
	}
	d := findLinter(ctx, s, req, root)
	if d.Server != nil {
		d.Server.Env = map[string]string{"ESLINT_USE_FLAT_CONFIG": fmt.Sprint(flat), "NODE_COMPILE_CACHE": filepath.Join(s.Cache, "node")}
	}
	return d
}

// findLinter looks for the program of the session's checker, which the project configures in root.
func findLinter(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, root string) sdk.Discovery {
	dirs := moduleDirs(s, root)
	d := s.Find(ctx, req, sdk.Search{
		Places: append(inModules(dirs, ".bin/"+s.Language), sdk.OnPath(s.Language)...),
		Fix:    "reinstall " + s.Language + ", and check that node is on PATH", Probe: versionProbe,
	})
	d.Root, d.Configured = root, true
	if d.Server != nil {
		d.Server.Standalone = true
		d.Server.Watch = installMarks(dirs)
	}
	return d
}

func eslintRoot(s *sdk.Session, path string) (dir string, flat bool) {
	if dir := s.Nearest(path, flatConfig); dir != "" {
		return dir, true
	}
	// Legacy configurations cascade, so the outermost is the root.
	for _, parent := range s.Parents(path) {
		var manifest struct{ ESLintConfig any }
		file := filepath.Join(parent, "package.json")
		if content, err := s.ReadFile(file); err == nil {
			_ = json.Unmarshal(content, &manifest)
		}
		if manifest.ESLintConfig != nil || s.Nearest(file, legacyConfig) == parent {
			dir = parent
		}
	}
	return dir, false
}

func eslint(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	var verdict sdk.Verdict
	for _, path := range req.Files {
		content, err := s.ReadFile(path)
		if err != nil {
			return verdict, err
		}
		args := []string{s.Server.Command[0], "--format", "json", "--stdin", "--stdin-filename", path}
		out, err := s.Run(ctx, sdk.Command{Args: args, Stdin: content})
		if err != nil {
			return verdict, err
		}
		file, ok := parseESLint(string(out.Stdout))
		if !ok || out.ExitCode != 0 && len(file.Diagnostics) == 0 {
			// The cause comes first, between a banner and a stack trace.
			cause, _, _ := strings.Cut(string(out.Stderr), "\n    at ")
			out.Stderr = []byte(strings.Replace(cause, "Oops! Something went wrong! :(", "", 1))
			return verdict, fmt.Errorf("eslint failed: %w; make `eslint %s` work", out.Failure(), relative(s, path))
		}
		file.Path = path
		verdict.Files = append(verdict.Files, file)
	}
	return verdict, nil
}

// parseESLint reads the report on one file. It is the last line, since a configuration may print too.
func parseESLint(stdout string) (file sdk.FileVerdict, ok bool) {
	var reports []struct {
		Messages []struct {
			RuleID, Message        string
			Severity, Line, Column int
			Fatal                  bool
		}
	}
	stdout = strings.TrimSpace(stdout)
	if json.Unmarshal([]byte(stdout[strings.LastIndexByte(stdout, '\n')+1:]), &reports) != nil {
		return file, false
	}
	file.State = sdk.Final
	for _, report := range reports {
		for _, m := range report.Messages {
			d := sdk.Diagnostic{Start: position(m.Line, m.Column), Severity: sdk.Warning, Code: m.RuleID, Source: eslintID, Message: m.Message}
			if m.Severity == 2 {
				d.Severity = sdk.Error
			}
			if m.Fatal {
				file.State = sdk.Masked
			}
			if m.RuleID != "" || !strings.HasPrefix(m.Message, "File ignored") {
				file.Diagnostics = append(file.Diagnostics, d)
			}
		}
	}
	return file, true
}

// position converts a line and column that count from 1.
func position(line, column int) sdk.Position {
	return sdk.Position{Line: max(1, line) - 1, Character: max(1, column) - 1}
}
