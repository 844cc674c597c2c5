package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is about the packages that a project depends on.

// Dependencies asks a driver which are missing, without starting the server.
func (p *Project) Dependencies(ctx context.Context, t *Target) (found sdk.Readiness, err error) {
	err = p.withoutServer(ctx, t, "the search for missing dependencies", func(ctx context.Context, driver *drivers.Process, s *drivers.Session) error {
		found, err = driver.Prepare(ctx, s, sdk.PrepareRequest{Path: t.path})
		return err
	})
	return found, err
}

// withoutServer runs some work on a target's driver alone.
func (p *Project) withoutServer(ctx context.Context, t *Target, what string, work func(context.Context, *drivers.Process, *drivers.Session) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, t.config.CheckTimeout, errors.New(what+" took too long"))
	defer cancel()
	driver, err := t.Language.Driver.Hold(ctx)
	if err != nil {
		return err
	}
	defer t.Language.Driver.Release()
	at := p.newSite(t.Language, p.grantsFor(t))
	defer at.close()
	if err := at.prepareHome(t.Server); err != nil {
		return err
	}
	return work(ctx, driver, at.session(t.Root, t.Server, nil))
}

// Notice says in a sentence what is missing, or returns "".
func (p *Project) Notice(t *Target, m sdk.Missing) string {
	if len(m.Names) == 0 {
		return ""
	}
	where := "the project"
	if t.Root != string(p.Root) {
		where = p.Rel(t.Root)
	}
	return text.OneLine(fmt.Sprintf("missing dependencies, which can cause false errors and hide real ones: %s. Servers have no network; run `%s` in %s",
		text.List(m.Names, 3), m.Fix, where), 1000)
}

// An Inventory holds the packages that each server had at some time.
type Inventory map[Key]installed

type installed struct {
	identity text.Hash // of the target, which an install changes
	packages []string
}

// ChangedPackages returns the present inventory, and the sources that use a package which has gone since
// an earlier one. A server that fails keeps its old installed, so that the next call tries again.
func (p *Project) ChangedPackages(ctx context.Context, before Inventory) (now Inventory, importers []string, failure error) {
	now = maps.Clone(before)
	if now == nil {
		now = Inventory{}
	}
	for _, t := range p.packageListers(ctx) {
		old, known := before[t.Key()]
		if old.identity == t.identity {
			continue
		}
		present, users, err := p.listPackages(ctx, t, old)
		if err == nil {
			now[t.Key()], importers = present, append(importers, users...)
		} else if known {
			failure = fmt.Errorf("the %s packages may have changed, and their users were not checked: %w", t.Language.ID, err)
		}
	}
	slices.Sort(importers)
	return now, slices.Compact(importers), failure
}

// packageListers returns the project's servers whose drivers list packages.
func (p *Project) packageListers(ctx context.Context) (targets []*Target) {
	for _, l := range p.Config().Catalog().Languages {
		if !l.Capabilities.Packages {
			continue
		}
		for _, path := range p.Samples(l) {
			// If there is no server, the next check says so.
			if t, err := p.Find(ctx, l, path); err == nil && !slices.ContainsFunc(targets, t.Same) {
				targets = append(targets, t)
			}
		}
	}
	return targets
}

func (p *Project) listPackages(ctx context.Context, t *Target, old installed) (present installed, importers []string, err error) {
	present.identity = t.identity
	err = p.withoutServer(ctx, t, "listing them", func(ctx context.Context, driver *drivers.Process, s *drivers.Session) error {
		if present.packages, err = driver.Packages(ctx, s); err != nil {
			return err
		}
		gone := slices.DeleteFunc(slices.Clone(old.packages), func(name string) bool { return slices.Contains(present.packages, name) })
		if len(gone) > 0 {
			importers, err = driver.Importers(ctx, s, gone)
		}
		return err
	})
	foreign := func(path string) bool { return !workspace.Within(t.Root, path) || !t.Language.IsSource(path) }
	return present, slices.DeleteFunc(importers, foreign), err
}
