package svelte

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	// The server sleeps for 200 ms before each pull, so they are sent together.
	batch = 24

	unparsed = "-1" // the code of an error that keeps a component from being translated to TypeScript
)

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	st, err := attach(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	files, err := st.pullAll(ctx, s, req.Files)
	if err != nil {
		return sdk.Verdict{}, err
	}
	verdict := sdk.Verdict{Files: files, Batch: batch}
	if err := st.addDependents(ctx, s, req, &verdict); err != nil {
		return sdk.Verdict{}, err
	}
	st.graph.Explain(s, req, verdict.Files)
	for _, file := range files {
		if !s.Overridden(file.Path) {
			st.garbled[file.Path] = file.State == sdk.Masked
		}
	}
	return verdict, nil
}

func (st *state) pullAll(ctx context.Context, s *sdk.Session, paths []string) ([]sdk.FileVerdict, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	if err := st.show(ctx, s, paths); err != nil {
		return nil, err
	}
	files, errs := make([]sdk.FileVerdict, len(paths)), make([]error, len(paths))
	var pulls sync.WaitGroup
	for i, path := range paths {
		files[i] = sdk.FileVerdict{Path: path, Uncovered: st.whyUncheckable(s, path)}
		if files[i].Uncovered != "" {
			continue
		}
		if _, err := s.Open(ctx, path); err != nil {
			files[i].Reason = err.Error()
			continue
		}
		pulls.Go(func() { files[i], errs[i] = pull(ctx, s, path) })
	}
	pulls.Wait()
	for i, file := range files {
		if errs[i] != nil {
			return nil, errs[i]
		}
		if file.State != sdk.Unreached {
			delete(st.unshown, file.Path)
		}
	}
	return files, ctx.Err()
}

// whyUncheckable says why the server's errors in a component would be nonsense, or returns "".
func (st *state) whyUncheckable(s *sdk.Session, path string) string {
	switch {
	case installed(filepath.Dir(path), "svelte") == "": // it would use a Svelte 4 of its own
		return "the package svelte is not installed; install the project's dependencies, as with `npm install`"
	case st.layout.isUnsynced(s, path):
		return unsyncedGap
	}
	return ""
}

// A configuration that does not load, or a preprocessor that writes to the project, is no fault of a component.
var setupFailure = regexp.MustCompile(`^Error in (?:svelte|vite)\.config|\b(?:EROFS|EACCES|EPERM)\b`)

func pull(ctx context.Context, s *sdk.Session, path string) (sdk.FileVerdict, error) {
	var report struct {
		ResultID string
		Items    []sdk.Diagnostic
	}
	if err := s.Call(ctx, "textDocument/diagnostic", object{"textDocument": object{"uri": sdk.URI(path)}}, &report); err != nil {
		return sdk.FileVerdict{}, err
	}
	// A part of the server that fails reports no problems, and is left out of the ID.
	if !strings.Contains(report.ResultID, `"ts"`) {
		return sdk.FileVerdict{}, errors.New(serverName + " could not load TypeScript's project; run `npx svelte-check` to see why")
	}
	file := sdk.FileVerdict{Path: path, State: sdk.Final}
	for _, d := range report.Items {
		fromCompiler := d.Source == "svelte" && d.Severity == sdk.Error
		switch {
		case fromCompiler && setupFailure.MatchString(d.Message):
			file.Uncovered = "its types are checked, but Svelte's compiler could not be set up: " + strings.Join(strings.Fields(d.Message), " ")
			continue
		case d.Code == unparsed:
			file.State = sdk.Masked
		case fromCompiler:
			file.State = min(file.State, sdk.WarningsMasked)
		}
		file.Diagnostics = append(file.Diagnostics, d)
	}
	return file, nil
}
