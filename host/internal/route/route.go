// Package route decides which servers a file concerns.
package route

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
)

// A Part is the edits that one server covers.
type Part struct {
	Target *pool.Target
	Edits  []check.Edit
}

// A division is the sharing out of one request's edits.
type division struct {
	project  *pool.Project
	config   *pool.Config
	result   *check.Result // for the edits that no server gets
	parts    []Part
	failures map[*drivers.Language]error
}

// Divide gives each edit to the servers that cover it. The result tells of the edits that none gets.
func Divide(ctx context.Context, p *pool.Project, request check.Request) ([]Part, *check.Result, error) {
	d := &division{project: p, config: p.Config(), result: &check.Result{}, failures: map[*drivers.Language]error{}}
	if err := p.Refresh(); err != nil {
		return nil, nil, err
	}
	var readers map[string][]pool.Reader
	if request.Mode != check.List && request.Mode != check.Recheck {
		readers = p.Readers(ctx, check.Paths(request.Edits))
	}
	for _, edit := range request.Edits {
		covered, skips := d.toOwnServers(ctx, edit)
		d.toReaders(edit, readers[edit.Path], covered)
		if !covered {
			d.explain(edit.Path, skips, len(readers[edit.Path]) > 0)
		}
	}
	return d.parts, d.result, ctx.Err()
}

// toOwnServers gives an edit to those of its file's languages, or says why each has none.
func (d *division) toOwnServers(ctx context.Context, edit check.Edit) (covered bool, skips []string) {
	for _, l := range languagesOf(d.config, d.project.Rel(edit.Path)) {
		beside := covered && l.Checker
		if beside && d.config.Diagnostics != settings.ServerAndChecker {
			break
		}
		target, err := d.find(ctx, l, edit.Path)
		if skip, ok := errors.AsType[*pool.Skip](err); ok {
			skips = append(skips, skip.Reason)
			continue
		}
		if beside && err == nil && !target.Configured {
			continue
		}
		covered = true
		if err != nil {
			d.result.Fail(err.Error(), edit.Path)
		} else {
			d.assign(target, edit)
		}
	}
	if covered && d.project.Misencoded(edit.Path) {
		d.result.Fail("it is not saved as UTF-8, so its compiler rejects it; convert it", edit.Path)
	}
	return covered, skips
}

// toReaders gives an edit to the servers of other languages whose builds read its file.
func (d *division) toReaders(edit check.Edit, readers []pool.Reader, covered bool) {
	for _, reader := range readers {
		switch {
		case reader.Failure == nil:
			d.assign(reader.Target, edit)
		case covered: // one language's broken driver must not cost another's files their verdicts
			d.result.Notices = append(d.result.Notices, "a build in another language may read the edited files, and was not checked: "+reader.Failure.Error())
		default:
			d.result.Fail(reader.Failure.Error(), edit.Path)
		}
	}
}

// explain notes why a file has no server of its own. Only what the user chose, or never installed, is a skip.
func (d *division) explain(path string, skips []string, isRead bool) {
	catalog, rel := d.config.Catalog(), d.project.Rel(path)
	on := d.config.Off() == ""
	switch {
	case on && catalog.Blind() != "":
		d.result.Fail(catalog.Blind(), path)
	case isRead && len(skips) > 0 && catalog.Source(path, false) != nil: // a server that only reads a source says nothing of the problems in it
		d.uncover(path, skips[0])
	case len(skips) == 0 && on && catalog.Undescribed() != "" && !mention.IsDocument(rel):
		d.uncover(path, "no working driver claims it, and "+catalog.Undescribed())
	case isRead:
	case len(skips) > 0:
		d.result.Skips = append(d.result.Skips, skips[0])
	default:
		d.result.Skips = append(d.result.Skips, d.config.Uncovered(rel))
	}
}

func (d *division) uncover(path, reason string) {
	d.result.Gaps = append(d.result.Gaps, check.Gap{Kind: check.Uncovered, Path: path, Cause: reason})
}

func (d *division) assign(target *pool.Target, edit check.Edit) {
	i := slices.IndexFunc(d.parts, func(p Part) bool { return p.Target.Same(target) })
	if i < 0 {
		i, d.parts = len(d.parts), append(d.parts, Part{Target: target})
	}
	d.parts[i].Edits = append(d.parts[i].Edits, edit)
}

// languagesOf returns those that could check a file: servers, then checkers.
func languagesOf(config *pool.Config, rel string) []*drivers.Language {
	var languages []*drivers.Language
	catalog := config.Catalog()
	for _, l := range catalog.Languages {
		if !l.Checker && (l == catalog.Source(rel, false) || l.Beside && l.IsSource(rel) || l.IsManifest(rel)) {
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
func (d *division) find(ctx context.Context, l *drivers.Language, path string) (*pool.Target, error) {
	p := d.project
	if err := d.config.Forbids(l); err != nil {
		return nil, err
	}
	switch {
	case d.failures[l] != nil:
		return nil, d.failures[l]
	case p.Credential(path):
		return nil, &pool.Skip{Reason: p.Rel(path) + " is a credential file, which is never checked"}
	case p.Skipped(path):
		return nil, &pool.Skip{Reason: p.Rel(path) + " is in a folder of dependencies or caches, which is not checked"}
	case !l.IsSource(path) && !p.Has(l):
		return nil, &pool.Skip{Reason: fmt.Sprintf("the project has no %s files for %s to affect", l.ID, p.Rel(path))}
	}
	target, err := p.Find(ctx, l, path)
	if _, skipped := errors.AsType[*pool.Skip](err); !skipped {
		d.failures[l] = err
	}
	return target, err
}
