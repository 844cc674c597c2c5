package typescript

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// An agent waits for a file's verdicts under this many further configurations. The rest come later.
const promptPrograms = 2

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	switch {
	case s.Language == eslintID:
		return eslint(ctx, s, req)
	case s.Language == biomeID:
		return biome(ctx, s, req)
	case s.Server.Name == deno:
		return diagnoseDeno(ctx, s, req)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	var verdict sdk.Verdict
	if verdict.Files, err = v.diagnoseManifests(ctx, req.Edits); err != nil {
		return sdk.Verdict{}, err
	}
	garbled := maps.Clone(v.garbled)
	for _, path := range req.Files {
		others := v.plan.others(path)
		if req.Quick && len(others) > promptPrograms {
			others = others[:promptPrograms]
			verdict.Later = sdk.Later{Files: append(verdict.Later.Files, path), Errors: true}
		}
		// What is edited once is often edited again, and an open file changes cheaply.
		file, err := v.diagnose(ctx, path, others, len(req.Edits) == 1)
		if err != nil {
			return sdk.Verdict{}, err
		}
		verdict.Files = append(verdict.Files, file)
		garbled[path] = garbled[path] || file.State == sdk.Masked
	}
	if len(req.Edits) == 0 {
		err = v.doubtOldPackages(ctx, verdict.Files)
		return verdict, err
	}
	err = v.addDependents(ctx, &verdict, req, garbled)
	v.index.graph.Explain(s, req, verdict.Files)
	return verdict, err
}

// problems are those of one file in one program.
type problems struct{ syntactic, semantic []sdk.Diagnostic }

// diagnose returns the verdict on one file, in its own program and some others.
func (v *server) diagnose(ctx context.Context, path string, others []*program, open bool) (sdk.FileVerdict, error) {
	if gap := v.whyBlind(path, nil); gap != "" {
		return sdk.FileVerdict{Path: path, Uncovered: gap}, nil
	}
	if v.isFlow(path) {
		return sdk.FileVerdict{Path: path, Uncovered: "it has Flow's types, which TypeScript can't read; add `flow check` to checkCommands"}, nil
	}
	file, err := v.diagnoseAtHome(ctx, path, open)
	for _, p := range others {
		if err == nil && file.State == sdk.Final {
			err = v.addProblemsIn(ctx, p, &file)
		}
	}
	if _, ok := errors.AsType[unreadable](err); ok || refused(err) {
		return sdk.FileVerdict{Path: path, Reason: err.Error()}, nil
	}
	return file, err
}

var flowPragma = regexp.MustCompile(`(?m)^\s*(?://|/?\*+)\s*@flow\b`)

func (v *server) isFlow(path string) bool {
	if !isJavaScript(path) {
		return false
	}
	text, _ := reach.Read(v.Session, path)
	return flowPragma.MatchString(text[:min(len(text), 2000)])
}

func (v *server) diagnoseAtHome(ctx context.Context, path string, open bool) (sdk.FileVerdict, error) {
	p, file := v.home(path), sdk.FileVerdict{Path: path, State: sdk.Final}
	// A configuration that the driver can't read, such as a pipe, could hang the server.
	if reason := v.failure(path, p, &project{}); reason != "" {
		return sdk.FileVerdict{Path: path, Reason: reason}, nil
	}
	loaded, err := v.load(ctx, p, path)
	if err != nil {
		return file, err
	}
	if reason := v.failure(path, p, loaded); reason != "" {
		return sdk.FileVerdict{Path: path, Reason: reason}, nil
	}
	known := path
	if p != nil {
		known = v.plan.pathIn(p, path)
	}
	if open && known == path {
		if err := v.keepOpen(ctx, path); err != nil {
			return file, err
		}
	}
	found, err := v.ask(ctx, known, loaded.config)
	if refused(err) { // the server does not have it where the plan does, and will find it a place
		p = nil
		if err = v.keepOpen(ctx, path); err == nil {
			found, err = v.ask(ctx, path, "")
		}
	}
	if err != nil {
		return file, err
	}
	found = v.sift(ctx, path, p, found)
	file.Diagnostics = slices.Concat(found.syntactic, found.semantic)
	file.Diagnostics = append(file.Diagnostics, v.missingAssets(path, file.Diagnostics)...)
	if len(found.syntactic) > 0 {
		file.State, file.Reason = sdk.Masked, "it has a syntax error"
	}
	v.garbled[path], v.parses[path] = file.State == sdk.Masked, file.State == sdk.Final
	return file, nil
}

// ask returns the problems of a file under a configuration or, given none, wherever the server has it.
func (v *server) ask(ctx context.Context, path, config string) (found problems, err error) {
	if v.Server.Name == native {
		return v.pull(ctx, path)
	}
	var both errgroup.Group
	if !v.parses[path] {
		both.Go(func() (err error) {
			found.syntactic, err = v.tsserverDiagnostics(ctx, "syntacticDiagnosticsSync", path, config)
			return err
		})
	}
	both.Go(func() (err error) {
		found.semantic, err = v.tsserverDiagnostics(ctx, "semanticDiagnosticsSync", path, config)
		return err
	})
	err = both.Wait()
	return found, err
}

// addProblemsIn adds those that a file has only in a further program.
func (v *server) addProblemsIn(ctx context.Context, p *program, file *sdk.FileVerdict) error {
	found, err := v.problemsIn(ctx, p, file.Path)
	for _, d := range v.sift(ctx, file.Path, p, problems{semantic: found}).semantic {
		if !slices.ContainsFunc(file.Diagnostics, func(have sdk.Diagnostic) bool { return have.Start == d.Start && have.Code == d.Code }) {
			d.Message = fmt.Sprintf("Under %s: %s", relative(v.Session, p.config.path), d.Message)
			file.Diagnostics = append(file.Diagnostics, d)
		}
	}
	return err
}

func (v *server) problemsIn(ctx context.Context, p *program, path string) ([]sdk.Diagnostic, error) {
	if v.Server.Name == native {
		return v.build(ctx, p.config, path)
	}
	loaded, err := v.load(ctx, p, path)
	if err != nil || loaded.config == "" || loaded.disabled {
		return nil, err
	}
	found, err := v.ask(ctx, v.plan.pathIn(p, path), loaded.config)
	if refused(err) && strings.Contains(err.Error(), "Could not find source file") { // the plan errs towards more
		return nil, nil
	}
	return found.semantic, err
}
