package queue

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

// A part is the edits that one server covers.
type part struct {
	target *pool.Target
	edits  []check.Edit
}

// A division is the sharing out of one request's edits.
type division struct {
	project  *pool.Project
	config   *pool.Config
	outcome  *check.Outcome // for the edits that no server gets
	parts    []part
	failures map[*drivers.Language]error
}

// divide gives each edit to the servers that cover it, and notes the others in the outcome.
func divide(ctx context.Context, p *pool.Project, request check.Request, o *check.Outcome) ([]part, error) {
	d := &division{project: p, config: p.Config(), outcome: o, failures: map[*drivers.Language]error{}}
	if err := p.Refresh(); err != nil {
		return nil, err
	}
	var readers map[string][]pool.Reader
	if request.Mode != check.List {
		readers = p.Readers(ctx, check.Paths(request.Edits))
	}
	for _, edit := range request.Edits {
		covered, skips := d.toOwnServers(ctx, edit)
		d.toReaders(edit, readers[edit.Path], covered)
		if !covered {
			d.explain(edit.Path, skips, len(readers[edit.Path]) > 0)
		}
	}
	return d.parts, ctx.Err()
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
			d.outcome.Fail(err.Error(), edit.Path)
		} else {
			d.assign(target, edit)
		}
	}
	if covered && d.project.Misencoded(edit.Path) {
		d.outcome.Fail("it is not saved as UTF-8, so its compiler rejects it; convert it", edit.Path)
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
			d.outcome.Notices = append(d.outcome.Notices, "a build in another language may read the edited files, and was not checked: "+reader.Failure.Error())
		default:
			d.outcome.Fail(reader.Failure.Error(), edit.Path)
		}
	}
}

// explain notes why a file has no server of its own. Only what the user chose, or never installed, is a skip.
func (d *division) explain(path string, skips []string, isRead bool) {
	catalog, rel := d.config.Catalog(), d.project.Rel(path)
	on := d.config.Off() == ""
	switch {
	case on && catalog.Blind() != "":
		d.outcome.Fail(catalog.Blind(), path)
	case isRead && len(skips) > 0 && catalog.Source(path, false) != nil: // a server that only reads a source says nothing of the problems in it
		d.outcome.Uncover(path, skips[0])
	case len(skips) == 0 && on && catalog.Undescribed() != "" && !mention.IsDocument(rel):
		d.outcome.Uncover(path, "no working driver claims it, and "+catalog.Undescribed())
	case isRead:
	case len(skips) > 0:
		d.outcome.Skips = append(d.outcome.Skips, skips[0])
	default:
		d.outcome.Skips = append(d.outcome.Skips, d.config.Uncovered(rel))
	}
}

func (d *division) assign(target *pool.Target, edit check.Edit) {
	i := slices.IndexFunc(d.parts, func(p part) bool { return p.target.Same(target) })
	if i < 0 {
		i, d.parts = len(d.parts), append(d.parts, part{target: target})
	}
	d.parts[i].edits = append(d.parts[i].edits, edit)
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
