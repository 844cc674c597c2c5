package python

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	if s.Language == checkerID {
		return lint(ctx, s, req)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	verdict := sdk.Verdict{Files: v.manifests(req.Edits)}
	if v.failure != "" {
		for _, path := range req.Files {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Reason: v.failure})
		}
		return verdict, nil
	}
	for _, path := range req.Files {
		if !req.Dependents {
			if _, err := s.Open(ctx, path); err != nil {
				return sdk.Verdict{}, err
			}
		}
		file, err := v.pull(ctx, path)
		if err != nil {
			return sdk.Verdict{}, err
		}
		verdict.Files = append(verdict.Files, file)
	}

	dependents, err := v.dependents(ctx, req.Edits)
	if err != nil {
		return sdk.Verdict{}, err
	}
	for _, path := range dependents {
		switch {
		case slices.Contains(req.Files, path) || v.excluded(path):
		case v.foreign(path):
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Reason: "in a subproject with its own environment or configuration"})
		default:
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path})
		}
	}
	return verdict, nil
}

func (v server) pull(ctx context.Context, path string) (sdk.FileVerdict, error) {
	if v.hidden(path) {
		if _, err := v.Open(ctx, path); err != nil {
			return sdk.FileVerdict{Path: path, Reason: err.Error()}, ctx.Err()
		}
	}
	file, err := v.Pull(ctx, path)
	// Syntax errors belong to no rule. The parser goes on, but drops what it can't read.
	if slices.ContainsFunc(file.Diagnostics, func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error && d.Code == "" }) {
		file.State = sdk.Masked
	}
	return file, err
}

// manifests gives a verdict on those that were edited and, for the sake of a baseline, on the root's own.
func (v server) manifests(edits []sdk.Edit) (files []sdk.FileVerdict) {
	paths := set{}
	for _, edit := range edits {
		if !isSource(edit.Path) {
			paths[edit.Path] = true
		}
	}
	if len(edits) == 0 {
		paths[filepath.Join(v.Root, pyrightconfig)], paths[filepath.Join(v.Root, pyproject)] = true, true
	}
	for _, path := range paths.sorted() {
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		if content, err := v.ReadFile(path); err == nil {
			file.Diagnostics = syntaxError(path, content)
		}
		if v.failure != "" && len(file.Diagnostics) == 0 {
			file.State, file.Reason = sdk.Unreached, v.failure
		}
		files = append(files, file)
	}
	return files
}

// dependents returns the files that edits can affect, the likeliest first.
func (v server) dependents(ctx context.Context, edits []sdk.Edit) ([]string, error) {
	m := newImpact(v.read)
	everything := false
	for _, edit := range edits {
		if isSource(edit.Path) {
			m.edit(edit.Path, string(edit.Before), edit.Created || edit.Deleted)
			everything = everything || filepath.Base(edit.Path) == "__builtins__.pyi"
		} else {
			everything = everything || reconfigures(v.Session, edit)
		}
	}
	if everything {
		files, err := v.Files(ctx)
		return slices.DeleteFunc(files, v.foreign), err
	}
	relinked := choose(v.reportsCycles(), m.relinked, nil)
	if len(m.queue)+len(relinked) == 0 {
		return nil, nil
	}
	if err := v.loadGraph(ctx); err != nil {
		return nil, err
	}
	// A new cycle is reported in just one of its files, whichever sorts first.
	files := m.spread(v.linksTo)
	return append(files, slices.DeleteFunc(v.withImporters(relinked), func(path string) bool { return m.distance[path] > 0 })...), nil
}

// reportsCycles errs towards yes. The rule is on by default in a project that configures basedpyright.
func (v server) reportsCycles() bool {
	return v.config.namesCycles || len(v.config.files) > 0 && strings.HasPrefix(v.Server.Name, "basedpyright")
}
