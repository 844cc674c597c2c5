package host

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// This file serves a request that has several roots, as one request to each.

// rootsOf returns a scope's own root, and then its others.
func (h *Host) rootsOf(scope Scope) ([]workspace.Root, error) {
	first, err := h.rootOf(scope)
	if err != nil {
		return nil, public(err)
	}
	roots := []workspace.Root{first}
	for _, name := range scope.Roots {
		root, err := workspace.NewRoot(name)
		if err != nil {
			return nil, public(err)
		}
		if !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	return roots, nil
}

// holder returns the first root that has a path. If none has, the scope's own will say so.
func holder(roots []workspace.Root, path string) workspace.Root {
	for _, root := range roots {
		if _, err := root.Resolve(path); err == nil && filepath.IsAbs(path) {
			return root
		}
	}
	return roots[0]
}

// narrow returns the scope of the one root that has a path, and that root if it is not the scope's own.
func (h *Host) narrow(scope Scope, path string) (narrowed Scope, other workspace.Root) {
	if len(scope.Roots) == 0 {
		return scope, ""
	}
	roots, err := h.rootsOf(scope)
	if err != nil || holder(roots, path) == roots[0] {
		return scope, ""
	}
	other = holder(roots, path)
	return Scope{Root: string(other), Session: scope.Session}, other
}

// across joins a report from each root that has one of some paths or, given none, from all.
func (h *Host) across(ctx context.Context, scope Scope, paths []string, do func(ctx context.Context, c call, isHere func(path string) bool) (Report, error)) (all Report, err error) {
	roots, err := h.rootsOf(scope)
	if err != nil {
		return Report{}, err
	}
	for _, root := range roots {
		isHere := func(path string) bool { return len(roots) == 1 || holder(roots, path) == root }
		if len(paths) > 0 && !slices.ContainsFunc(paths, isHere) {
			continue
		}
		r, err := in(ctx, h, Scope{Root: string(root), Session: scope.Session}, func(ctx context.Context, c call) (Report, error) {
			return do(ctx, c, isHere)
		})
		if err != nil {
			return Report{}, err
		}
		if root != roots[0] {
			r.makeAbsolute(root)
		}
		all = all.with(r)
	}
	return all, nil
}

// within returns the paths that a filter accepts.
func within(paths []string, isHere func(string) bool) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !isHere(path) })
}

func inRoot(root workspace.Root, said string) string {
	if said == "" {
		return ""
	}
	return "In " + text.Printable(string(root)) + ":\n" + said
}

func (r *Report) makeAbsolute(root workspace.Root) {
	r.Text, r.Unchecked = inRoot(root, r.Text), convert(r.Unchecked, root.Abs)
	for i, p := range r.Problems {
		r.Problems[i].Path = root.Abs(p.Path)
	}
	for i, gap := range r.Uncovered {
		r.Uncovered[i].Path = root.Abs(gap.Path)
	}
	for i, s := range r.Silenced {
		r.Silenced[i].Path = root.Abs(s.Path)
	}
	for i, e := range r.Explained {
		r.Explained[i].Path = root.Abs(e.Path)
	}
}

func (r *ToolResult) makeAbsolute(root workspace.Root) {
	r.Text = inRoot(root, r.Text)
	for i, l := range r.Locations {
		r.Locations[i].Path = root.Abs(l.Path)
	}
	if r.Plan == nil {
		return
	}
	for i, f := range r.Plan.Files {
		r.Plan.Files[i].Path = root.Abs(f.Path)
	}
	if stored, err := patch.Load(root, r.Plan.ID); err == nil {
		r.Plan.Patch = patch.Envelope(convert(stored.Files, func(f patch.File) patch.File {
			f.Path = root.Abs(f.Path)
			if f.NewPath != "" {
				f.NewPath = root.Abs(f.NewPath)
			}
			return f
		}))
	}
	r.Plan.Check.makeAbsolute(root)
}

func (r Report) with(other Report) Report {
	if r.Status == "" {
		return other
	}
	order := []Status{Problems, Unchecked, Clean, Skipped}
	if slices.Index(order, other.Status) < slices.Index(order, r.Status) {
		r.Status, r.Reason = other.Status, other.Reason
	}
	r.Text = strings.TrimSpace(r.Text + "\n" + other.Text)
	r.Progress = strings.TrimSpace(r.Progress + "\n" + other.Progress)
	r.Complete = r.Complete && other.Complete
	r.Notices = append(r.Notices, other.Notices...)
	r.Problems = append(r.Problems, other.Problems...)
	r.Unchecked = append(r.Unchecked, other.Unchecked...)
	r.Uncovered = append(r.Uncovered, other.Uncovered...)
	r.Silenced = append(r.Silenced, other.Silenced...)
	r.Checks = append(r.Checks, other.Checks...)
	r.Explained = append(r.Explained, other.Explained...)
	r.Errors += other.Errors
	r.Warnings += other.Warnings
	r.Unreached += other.Unreached
	r.Fixed += other.Fixed
	r.Remaining += other.Remaining
	return r
}
