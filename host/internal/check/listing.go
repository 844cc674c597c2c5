package check

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/match"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file lists all the problems of some files, with no comparison.

func (c *Checker) beginListing(ctx context.Context, p *Pending) error {
	if err := c.disk.refresh(); err != nil {
		return err
	}
	paths := Paths(p.Edits)
	if p.Mode == Recheck && c.server.IsCurrent(ctx) {
		paths = c.listKnown(p, paths)
	}

	// A driver checks a manifest only as an edit.
	req := sdk.DiagnoseRequest{Purpose: sdk.ForListing}
	var first, rest []string
	for _, path := range paths {
		isFirst := len(req.Files) < firstBatch && (p.Mode == List || len(paths) <= firstBatch)
		switch {
		case !c.isSource(path):
			req.Edits = append(req.Edits, sdk.Edit{Path: path, Created: true})
			first = append(first, path)
		case isFirst:
			req.Files = append(req.Files, path)
			first = append(first, path)
		default:
			rest = append(rest, path)
		}
	}
	if len(first) > 0 {
		v, _, err := c.ask(ctx, nil, req)
		if err != nil {
			return err
		}
		c.listFirst(p, v, first)
	}

	// Files that had a verdict before are in the build, and cost least as a batch of dependents.
	queue := &p.skipped
	if p.Mode == Recheck {
		queue = &p.named
	}
	for _, path := range rest {
		queue.push(path)
	}
	p.stage = awaited
	p.result.Checked = p.result.Checked || len(rest) > 0
	c.record(p)
	return nil
}

func (c *Checker) listFirst(p *Pending, v *Verdict, paths []string) {
	p.result.Notify(c.server.Notices()...)
	c.observe(p, v, nil, nil)
	for _, path := range paths {
		file := v.File(path)
		if file.isUncovered() {
			continue
		}
		p.result.Checked = true
		if file.State == sdk.Unreached && (c.isSource(path) || v.names(path)) {
			p.result.Fail(c.whyUnreached(file), path)
		}
	}
	p.list(v, paths)
}

// listKnown lists the files that have a whole verdict on the present revision, and returns the others.
func (c *Checker) listKnown(p *Pending, paths []string) (rest []string) {
	known := c.disk.recall(c.server.Run(), nil)
	if known == nil {
		return paths
	}
	v := &Verdict{Source: c.source(), Files: map[string]FileVerdict{}, diskID: c.disk.id}
	rest = slices.DeleteFunc(paths, func(path string) bool {
		if file := known.File(path); known.lookedAt(path) && !file.Shallow {
			v.Files[path] = file
		}
		return v.names(path)
	})
	p.result.Checked = len(v.Files) > 0
	p.result.Verdicts = append(p.result.Verdicts, v)
	p.list(v, sorted(v.Files))
	return rest
}

func (p *Pending) list(v *Verdict, paths []string) {
	for _, path := range paths {
		file := v.File(path)
		if len(file.Diagnostics) > 0 {
			p.result.Problems = p.result.Problems.With(v.Source, match.Files{path: file.Known})
		}
		if file.State == sdk.Masked {
			p.addGap(Gap{Kind: Hidden, Path: path, Cause: file.Reason})
		}
	}
}
