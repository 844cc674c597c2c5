package host

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// DoctorLive is [Host.Doctor], and also shows each server in use a planted error. No file is written.
func (h *Host) DoctorLive(ctx context.Context, scope Scope) (Health, error) {
	health, err := h.Doctor(ctx, scope)
	if err != nil {
		return health, err
	}
	return in(ctx, h, scope, func(ctx context.Context, c call) (Health, error) {
		for i, server := range health.Servers {
			if server.InUse && server.Status == "found" {
				health.Servers[i].Live = c.probe(ctx, server, &health)
			}
		}
		return health, ctx.Err()
	})
}

// A file may be left out of the build, or have an error that hides ours, so a few are tried.
const probedFiles = 3

func (c call) probe(ctx context.Context, server ServerHealth, health *Health) (outcome string) {
	paths := c.Files(nil, func(rel string) bool {
		language := c.Config().Catalog().Source(rel, false)
		return language != nil && language.ID == server.ID && workspace.Within(c.Abs(server.Root), c.Abs(rel))
	})
	// Deeper files are sources; those at the top are often a tool's configuration.
	slices.SortStableFunc(paths, func(a, b string) int { return len(b) - len(a) })
	for _, path := range paths[:min(len(paths), probedFiles)] {
		reported, err := c.host.navigator.Probe(ctx, c.Project, path)
		if reported {
			return "reported the error planted in " + c.Rel(path)
		}
		outcome = "did not report the error planted in " + c.Rel(path)
		if err != nil {
			outcome += ": " + err.Error()
			break
		}
	}
	if outcome != "" {
		health.fault(server.ID, true, outcome, "run `houston-lsp diagnostics --log-level debug` on that file to see why")
	}
	return outcome
}
