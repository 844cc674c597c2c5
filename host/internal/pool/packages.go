package pool

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is about the packages that a project depends on.

// Dependencies asks a driver which are installed and which are missing, without starting the server.
func (p *Project) Dependencies(ctx context.Context, t *Target) (sdk.Readiness, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.config.CheckTimeout, errors.New("the search for missing dependencies took too long"))
	defer cancel()
	driver, err := t.Language.Driver.Hold(ctx)
	if err != nil {
		return sdk.Readiness{}, err
	}
	defer t.Language.Driver.Release()
	at := p.newSite(t.Language)
	defer at.close()
	if err := at.prepareHome(t.Server); err != nil {
		return sdk.Readiness{}, err
	}
	return driver.Prepare(ctx, at.session(t.Root, t.Server, nil), sdk.PrepareRequest{Path: t.path})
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
		text.List(m.Names, 10), m.Fix, where), 1000)
}

// An Inventory holds the packages that each server had at some time.
type Inventory map[Key]stock

type stock struct {
	identity text.Hash // of the target, which an install changes
	packages []string
}

// Restock returns the present inventory, and the sources that use a package which has gone since an earlier one.
func (p *Project) Restock(ctx context.Context, before Inventory) (now Inventory, importers []string) {
	now = Inventory{}
	for _, l := range p.Config().Catalog().Languages {
		if !l.Capabilities.Packages {
			continue
		}
		for _, path := range p.Samples(l) {
			t, err := p.Find(ctx, l, path)
			if err != nil { // the next check says so
				continue
			}
			if _, done := now[t.Key()]; !done {
				present, users := p.restock(ctx, t, before[t.Key()])
				now[t.Key()], importers = present, append(importers, users...)
			}
		}
	}
	slices.Sort(importers)
	return now, slices.Compact(importers)
}

// restock keeps the old stock after a failure, so that the next call tries again.
func (p *Project) restock(ctx context.Context, t *Target, old stock) (present stock, importers []string) {
	if old.identity == t.identity {
		return old, nil
	}
	found, err := p.Dependencies(ctx, t)
	if err != nil {
		return old, nil
	}
	present = stock{t.identity, found.Packages}
	gone := slices.DeleteFunc(slices.Clone(old.packages), func(name string) bool { return slices.Contains(present.packages, name) })
	if len(gone) == 0 {
		return present, nil
	}
	readers, err := p.trace(ctx, t.Language, gone)
	if err != nil {
		return old, nil
	}
	for _, paths := range readers {
		importers = append(importers, paths...)
	}
	return present, slices.DeleteFunc(importers, func(path string) bool { return !workspace.Within(t.Root, path) || !t.Language.IsSource(path) })
}
