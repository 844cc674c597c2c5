package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
)

// A part is the edits that one server covers.
type part struct {
	target *pool.Target
	edits  []check.Edit
}

// divide gives each edit to the servers that cover it, and notes the others in the outcome.
func divide(ctx context.Context, p *pool.Project, request check.Request, o *check.Outcome) ([]part, error) {
	config := p.Config()
	var parts []part
	failures := map[*drivers.Language]error{}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	var readers map[string][]pool.Reader
	if request.Mode != check.List {
		readers = p.Readers(ctx, check.Paths(request.Edits))
	}
	for _, edit := range request.Edits {
		var skips []string
		covered := false
		for _, l := range languagesOf(config, p.Rel(edit.Path)) {
			beside := covered && l.Checker
			if beside && config.Diagnostics != settings.ServerAndChecker {
				break
			}
			var target *pool.Target
			err := config.Forbids(l)
			if err == nil {
				target, err = find(ctx, p, l, edit.Path, failures)
			}
			if skip, ok := errors.AsType[*pool.Skip](err); ok {
				skips = append(skips, skip.Reason)
				continue
			}
			if beside && err == nil && !target.Configured {
				continue
			}
			covered = true
			if err != nil {
				o.Fail(err.Error(), edit.Path)
			} else {
				parts = assign(parts, target, edit)
			}
		}
		if covered && p.Misencoded(edit.Path) {
			o.Fail("it is not saved as UTF-8, so its compiler rejects it; convert it", edit.Path)
		}
		// A server that only reads a source says nothing of the problems in it.
		if !covered && len(skips) > 0 && len(readers[edit.Path]) > 0 && config.Catalog().Source(edit.Path, false) != nil {
			o.Uncover(edit.Path, skips[0])
		}
		for _, reader := range readers[edit.Path] {
			covered = true
			if reader.Failure != nil {
				o.Fail(reader.Failure.Error(), edit.Path)
			} else {
				parts = assign(parts, reader.Target, edit)
			}
		}
		if blind := config.Catalog().Blind(); blind != "" && config.Off() == "" {
			o.Fail(blind, edit.Path)
		} else if !covered {
			skips = append(skips, config.Uncovered(p.Rel(edit.Path)))
			o.Skips = append(o.Skips, skips[0])
		}
	}
	for _, d := range config.Catalog().Drivers {
		if len(o.Skips) > 0 && d.Failure != "" && len(d.Languages) == 0 {
			o.Notices = append(o.Notices, "files may go unchecked, because "+d.Failure)
		}
	}
	return parts, ctx.Err()
}

func assign(parts []part, target *pool.Target, edit check.Edit) []part {
	i := slices.IndexFunc(parts, func(p part) bool { return p.target.Same(target) })
	if i < 0 {
		return append(parts, part{target, []check.Edit{edit}})
	}
	parts[i].edits = append(parts[i].edits, edit)
	return parts
}

// languagesOf returns those that could check a file: servers, then checkers.
func languagesOf(config *pool.Config, rel string) []*drivers.Language {
	var languages []*drivers.Language
	catalog := config.Catalog()
	for _, l := range catalog.Languages {
		if !l.Checker && (l == catalog.Source(rel, false) || l.IsManifest(rel)) {
			languages = append(languages, l)
		}
	}
	for _, l := range catalog.Languages {
		if l.Checker && l.IsSource(rel) && config.UsesCheckers() {
			languages = append(languages, l)
		}
	}
	return languages
}

// find tries a driver that has failed only once in a check, since failing can take seconds.
func find(ctx context.Context, p *pool.Project, l *drivers.Language, path string, failures map[*drivers.Language]error) (*pool.Target, error) {
	switch {
	case failures[l] != nil:
		return nil, failures[l]
	case p.Credential(path):
		return nil, &pool.Skip{Reason: p.Rel(path) + " is a credential file, which is never checked"}
	case p.Skipped(path):
		return nil, &pool.Skip{Reason: p.Rel(path) + " is in a folder of dependencies or caches, which is not checked"}
	case !l.IsSource(path) && !p.Has(l):
		return nil, &pool.Skip{Reason: fmt.Sprintf("the project has no %s files for %s to affect", l.ID, p.Rel(path))}
	}
	target, err := p.Find(ctx, l, path)
	if _, skipped := errors.AsType[*pool.Skip](err); !skipped {
		failures[l] = err
	}
	return target, err
}
