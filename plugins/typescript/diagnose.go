package typescript

import (
	"context"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	if s.Language == checkerID {
		return eslint(ctx, s, req)
	}
	v, err := attach(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	files, err := v.diagnoseManifests(ctx, req.Edits)
	if err != nil {
		return sdk.Verdict{}, err
	}
	garbled, done := maps.Clone(v.garbled), map[string]bool{}
	for _, edit := range req.Edits {
		// What is edited once is often edited again, and an open file changes cheaply.
		if len(req.Edits) == 1 && slices.Contains(req.Files, edit.Path) {
			if err := v.keepOpen(ctx, edit.Path); err != nil {
				return sdk.Verdict{}, err
			}
		}
	}
	for _, path := range req.Files {
		file, err := v.diagnose(ctx, path)
		if err != nil {
			return sdk.Verdict{}, err
		}
		files, done[path], garbled[path] = append(files, file), true, garbled[path] || file.State == sdk.Masked
	}

	dependents, err := v.dependents(ctx, req.Edits, garbled)
	if err != nil {
		return sdk.Verdict{}, err
	}
	dependents = slices.DeleteFunc(dependents, func(path string) bool { return done[path] })
	swept, err := sdk.Sweep(ctx, req.DependentsTimeout, dependents, v.diagnose)
	return sdk.Verdict{Files: append(files, swept...)}, err
}
