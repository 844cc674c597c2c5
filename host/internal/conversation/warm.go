package conversation

import (
	"context"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// Warm has a file's server start and load its project in the background, unless it runs already.
func (s *Session) Warm(name string) error {
	path, content, err := s.source(name)
	if err != nil || content == nil || s.Config().Diagnostics == settings.Off {
		return err
	}
	language, service := s.Config().Catalog().Source(path, false), s.service
	serves := func(r pool.Running) bool {
		return r.Project == s.Root && r.Language == language.ID && workspace.Within(r.Root, path)
	}
	if language == nil || slices.ContainsFunc(service.Pool.Running(), serves) {
		return nil
	}
	service.Go(func() {
		job, err := service.Queues.Submit(service.life, s.Project, listing(check.List, []string{path}), func(*check.Result) {})
		if err != nil {
			return
		}
		defer job.Cancel()
		job.Wait(service.life, queue.Limits{Edits: time.Nanosecond, Start: time.Nanosecond, Dependents: time.Nanosecond}, nil) // so that it holds up nobody
		ctx, cancel := context.WithTimeout(service.life, s.Config().IdleTimeout)
		defer cancel()
		job.Finish(ctx)
	})
	return nil
}
