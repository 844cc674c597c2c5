package python

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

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
		err = v.giveUp(ctx, req, &verdict)
		return verdict, err
	}
	verdict.Notices = slices.Concat(v.notices, v.stalePins(req.Edits))
	if v.isTy() {
		err = v.diagnoseWithTy(ctx, req, &verdict)
	} else {
		err = v.diagnoseWithPyright(ctx, req, &verdict)
	}
	if err != nil {
		return sdk.Verdict{}, err
	}
	if err := v.nameOtherSystems(ctx, req.Edits, &verdict); err != nil {
		return sdk.Verdict{}, err
	}
	if err := v.softenGuesses(ctx, &verdict); err != nil {
		return sdk.Verdict{}, err
	}
	if err := v.excuseOtherMeans(ctx, req, &verdict); err != nil {
		return sdk.Verdict{}, err
	}
	if err := errors.Join(v.addFailingCycles(ctx, req, &verdict), v.addTOMLErrors(ctx, verdict.Files)); err != nil {
		return sdk.Verdict{}, err
	}
	if err := v.excuseMissing(ctx, req, &verdict); err != nil {
		return sdk.Verdict{}, err
	}
	v.graph.Explain(s, req, verdict.Files)
	err = v.maskReplaced(ctx, &verdict)
	return verdict, err
}

// giveUp is the verdict of a project that does not load. The edit that broke it masks every file.
func (v server) giveUp(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	for _, path := range req.Files {
		verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Reason: v.failure})
	}
	if !slices.ContainsFunc(req.Edits, func(edit sdk.Edit) bool { return isConfiguration(edit.Path) }) {
		return nil
	}
	files, err := v.Files(ctx)
	for _, path := range files {
		if !slices.Contains(req.Files, path) && !v.foreign(path) {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, State: sdk.Masked, Reason: v.failure})
		}
	}
	return err
}

func (v server) diagnoseWithPyright(ctx context.Context, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	m := v.impactOf(req.Edits)
	verdict.Names = m.lost
	for _, path := range req.Files {
		file, err := v.pull(ctx, path, req.Purpose != sdk.ForDependents)
		if err != nil {
			return err
		}
		if req.Purpose.FollowsEdits() {
			v.faulty[path] = slices.ContainsFunc(file.Diagnostics, func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error })
		}
		i := slices.IndexFunc(req.Edits, func(edit sdk.Edit) bool { return edit.Path == path })
		if i >= 0 && len(file.Diagnostics) > 0 && m.empty() {
			file.Unaffected = onlyElsewhere(string(req.Edits[i].Before), v.read(path), file.Diagnostics)
		}
		verdict.Files = append(verdict.Files, file)
	}
	return v.listDependents(ctx, req, m, verdict)
}

const (
	whyIgnored  = "the configuration of the Python server ignores it"
	whyExcluded = "the configuration of the Python server excludes it"
	whyForeign  = "it is in a subproject with its own environment or configuration; check it there"
)

func (v server) pull(ctx context.Context, path string, edited bool) (sdk.FileVerdict, error) {
	if v.config.standing(v.Root, path) == ignored {
		return sdk.FileVerdict{Path: path, Uncovered: whyIgnored}, nil
	}
	if edited || v.unlisted(path) {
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

func (v server) listDependents(ctx context.Context, req sdk.DiagnoseRequest, m impact, verdict *sdk.Verdict) error {
	dependents, err := v.dependents(ctx, m)
	if err != nil || len(dependents) == 0 {
		return err
	}
	unlikely, err := v.unlikely(ctx, req.Edits, choose(req.Quick, dependents, nil))
	if err != nil {
		return err
	}
	mentions, err := v.Search(ctx, m.lost)
	listed := set{}
	listed.add(req.Files...)
	for _, path := range dependents {
		if listed[path] {
			continue
		}
		listed.add(path)
		file := sdk.FileVerdict{Path: path}
		switch standing := v.config.standing(v.Root, path); {
		case v.foreign(path):
			file.Uncovered = whyForeign
		case standing == included, standing == outside, standing == excluded && isTest(v.Root, path):
			if unlikely[path] {
				verdict.Later = sdk.Later{Files: append(verdict.Later.Files, path), Errors: true}
				continue
			}
		case mentions[path] == nil:
			continue
		default:
			file.Uncovered = choose(standing == ignored, whyIgnored, whyExcluded)
		}
		verdict.Files = append(verdict.Files, file)
	}
	return err
}

// manifests gives a verdict on those that were edited and, for the sake of a baseline, on the root's own.
func (v server) manifests(edits []sdk.Edit) (files []sdk.FileVerdict) {
	paths := set{}
	for _, edit := range edits {
		if !isSource(edit.Path) {
			paths.add(edit.Path)
		}
	}
	if len(edits) == 0 {
		paths.add(filepath.Join(v.Root, pyrightconfig), filepath.Join(v.Root, pyproject))
		paths.add(v.config.files...)
	}
	for _, path := range paths.sorted() {
		file := sdk.FileVerdict{Path: path, State: sdk.Final}
		if content, err := v.ReadFile(path); err == nil && isConfiguration(path) {
			file.Diagnostics = syntaxError(path, content)
		}
		if v.failure != "" && len(file.Diagnostics) == 0 {
			file.State, file.Reason = sdk.Unreached, v.failure
		}
		files = append(files, file)
	}
	return files
}

func loadFailure(cause string) string {
	return fmt.Sprintf("the Python project does not load: %s; correct that file", cause)
}
