package python

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
)

// ty is quick enough to be asked about the whole project after every edit.

const (
	tyName   = "ty"
	tyConfig = "ty.toml"
)

var (
	tyTable    = regexp.MustCompile(`(?m)^\s*\[+tool\.ty[].]`)
	lowerBound = regexp.MustCompile(`(?:>=|~=|==)\s*[\d.]+`)
	tySkipped  = []string{"**/_build", "**/buck-out", "**/dist", "**/node_modules", "**/venv"}
)

// readTyConfig returns what the driver must know of a root's configuration for ty.
func readTyConfig(s *sdk.Session, root string) (c config) {
	path := filepath.Join(root, tyConfig)
	var options any = readTOML(s, path)
	if !fspath.Exists(path) {
		path = filepath.Join(root, pyproject)
		options = first(lookUp(readTOML(s, path), "tool.ty"))
	}
	content, err := s.ReadFile(path)
	if err == nil && (filepath.Base(path) == tyConfig || options != nil || tyTable.Match(content)) {
		c.files = []string{path}
	}
	c.platform = lookUpText(options, "environment.python-platform")
	c.ownRoots = lookUp(options, "environment.root") != nil
	oldest := lookUpText(readTOML(s, filepath.Join(root, pyproject)), "project.requires-python")
	c.version = cmp.Or(lookUpText(options, "environment.python-version"), lowerBound.FindString(oldest))
	if python := lookUpText(options, "environment.python"); python != "" {
		c.venv = fspath.Resolve(root, expandHome(python))
	}
	for _, dir := range lookUpTexts(options, "environment.extra-paths") {
		c.extraPaths = append(c.extraPaths, fspath.Resolve(root, expandHome(dir)))
	}
	for _, pattern := range slices.Concat(tySkipped, lookUpTexts(options, "src.exclude")) {
		switch {
		case strings.HasPrefix(pattern, "!"):
		case isTest("", "/"+pattern) || isTest("", "/"+pattern+"/"):
			c.testPatterns = append(c.testPatterns, pattern)
		default:
			c.exclude = append(c.exclude, filepath.Join(root, pattern))
		}
	}
	return c
}

// tySettings are added to the project's configuration: lists are joined, and single values replaced.
func tySettings(c config, env environment, extraPaths []string) (json.RawMessage, error) {
	environment := map[string]any{}
	switch {
	case env.interpreter == "":
		extraPaths = append(extraPaths, env.sites...)
	case c.venv == "" || env.origin == fromSettings:
		environment["python"] = cmp.Or(env.dir, env.interpreter)
	}
	extraPaths = slices.DeleteFunc(extraPaths, func(dir string) bool { return !fspath.Exists(dir) }) // ty would not load
	if len(extraPaths) > 0 {
		environment["extra-paths"] = extraPaths
	}
	sources := map[string][]string{"include": {"**"}}
	for _, pattern := range c.testPatterns {
		sources["exclude"] = append(sources["exclude"], "!"+pattern, "!"+strings.TrimSuffix(pattern, "/")+"/**")
	}
	return json.Marshal(map[string]any{tyName: map[string]any{
		"diagnosticMode": "workspace",
		"configuration":  map[string]any{"environment": environment, "src": sources},
	}})
}

func (v server) isTy() bool { return v.Server.Name == tyName }

// awaitTy returns once ty has loaded the project. If that fails, it says so first, and goes on with other settings.
func (v server) awaitTy(ctx context.Context) error {
	for after := sdk.Cursor(0); ; {
		n, err := v.Await(ctx, after, "window/showMessage", "client/registerCapability")
		if err != nil || n.Method == "client/registerCapability" {
			return err
		}
		after = n.Cursor
		var shown struct{ Type sdk.Severity }
		if json.Unmarshal(n.Params, &shown) == nil && shown.Type == sdk.Error {
			v.failure = "ty can't load the project's configuration or environment; run `ty check` to see why"
		}
	}
}

// pullWorkspace returns the diagnostics of every file that has any.
func (v server) pullWorkspace(ctx context.Context) (map[string][]sdk.Diagnostic, error) {
	// ty holds its answer until there is news. That this file is gone is always news.
	gone := map[string]string{"uri": sdk.URI(filepath.Join(v.Root, "no such module.py")), "value": "0"}
	var report struct {
		Items []struct {
			URI   string
			Items []sdk.Diagnostic
		}
	}
	err := v.Call(ctx, "workspace/diagnostic", map[string]any{"previousResultIds": []any{gone}}, &report)
	found := map[string][]sdk.Diagnostic{}
	for _, file := range report.Items {
		if path := sdk.Path(file.URI); len(file.Items) > 0 && isSource(path) && !v.foreign(path) {
			found[path] = file.Items
		}
	}
	return found, err
}

func (v server) diagnoseWithTy(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	found, err := v.pullWorkspace(ctx)
	if err != nil {
		return err
	}
	for _, path := range req.Files {
		switch {
		case found[path] != nil:
		case v.unlisted(path):
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: whyExcluded})
		default: // it is clean, or git ignores it
			file, err := v.pull(ctx, path, true)
			if err != nil {
				return err
			}
			found[path] = file.Diagnostics
		}
	}
	for _, path := range slices.Sorted(maps.Keys(found)) {
		verdict.Files = append(verdict.Files, tyVerdict(path, found[path]))
	}
	verdict.Rest = sdk.Final
	for _, edit := range req.Edits {
		verdict.Names = append(verdict.Names, lostNames(edit, v.read(edit.Path))...)
	}
	return v.listUnchecked(ctx, req, verdict)
}

func tyVerdict(path string, diagnostics []sdk.Diagnostic) sdk.FileVerdict {
	file := sdk.FileVerdict{Path: path, State: sdk.Final}
	for _, d := range diagnostics {
		if d.Code == "invalid-syntax" {
			file.State = sdk.Masked
		}
		d.Message, _, _ = strings.Cut(d.Message, "\n\ninfo: ") // advice, and lists of folders
		if d.Severity <= sdk.Warning {
			file.Diagnostics = append(file.Diagnostics, d)
		}
	}
	return file
}

// listUnchecked names the users of changed names that ty does not see. The graph is read only if there may be any.
func (v server) listUnchecked(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	mentions, err := v.Search(ctx, verdict.Names)
	maps.DeleteFunc(mentions, func(path string, _ []string) bool { return !v.foreign(path) && !v.unlisted(path) })
	if err != nil || len(mentions) == 0 {
		return err
	}
	dependents, err := v.graph.Dependents(ctx, v.Session, v.impactOf(req.Edits).changes)
	for _, path := range dependents {
		if mentions[path] != nil {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: choose(v.foreign(path), whyForeign, whyExcluded)})
		}
	}
	return err
}
