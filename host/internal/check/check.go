// Package check finds the problems that an edit introduced, by comparing a
// verdict on the new text with one on the old. It knows no language, and never
// takes silence for a verdict.
package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// An Edit is a file that has been written, or deleted, and what it was.
type Edit struct {
	Path    string
	Before  *string // nil if there was no such file
	Unknown bool    // nobody knows what it was
}

// An Outcome is what a check found, and what it could not find out.
type Outcome struct {
	Found     Files
	Verdicts  bool // some server gave one
	Unchecked []Failure
	Unreached map[string]string // dependents, each with the reason if it is not lack of time
	Masked    bool
	Garbled   []string // the files whose own errors may hide others
	Skips     []string // why some files had no server
	Notices   []string // true of the project, so worth saying once
	Caveats   []string // true of this check
}

// A Failure is why some files went unchecked.
type Failure struct {
	Paths []string
	Cause string
}

func newOutcome() *Outcome { return &Outcome{Found: Files{}, Unreached: map[string]string{}} }

// Add merges another outcome into this one.
func (o *Outcome) Add(other *Outcome) {
	for path, file := range other.Found {
		o.Found[path] = Known{file.Text, reported(slices.Concat(o.Found[path].Diagnostics, file.Diagnostics))}
	}
	maps.Copy(o.Unreached, other.Unreached)
	o.Verdicts, o.Masked = o.Verdicts || other.Verdicts, o.Masked || other.Masked
	o.Unchecked = append(o.Unchecked, other.Unchecked...)
	o.Skips = append(o.Skips, other.Skips...)
	o.Notices = append(o.Notices, other.Notices...)
	o.Caveats = append(o.Caveats, other.Caveats...)
}

type mode int

const (
	liveEdit mode = iota // just made, perhaps at the same time as others
	pastEdit             // compared with a commit or a plan, on its own
	listAll              // no comparison
)

// Edits returns the problems that some edits introduced. They are live if an
// agent has just made them, rather than being differences from a commit.
func Edits(ctx context.Context, p *pool.Project, edits []Edit, live bool) (*Outcome, error) {
	if live {
		return run(ctx, p, liveEdit, edits)
	}
	return run(ctx, p, pastEdit, edits)
}

// All returns every problem in some files.
func All(ctx context.Context, p *pool.Project, paths []string) (*Outcome, error) {
	edits := make([]Edit, len(paths))
	for i, path := range paths {
		edits[i].Path = path
	}
	return run(ctx, p, listAll, edits)
}

// View returns the errors that writing a view to disk would introduce. Reword
// turns an old message into what the same problem would say in the view.
func View(ctx context.Context, l *pool.Lease, view workspace.View, reword func(string) string) (*Outcome, error) {
	var edits []Edit
	for _, path := range slices.Sorted(maps.Keys(view)) {
		content, err := l.Read(path)
		if err != nil {
			return nil, err
		}
		edits = append(edits, Edit{Path: path, Before: &content})
	}
	return (&comparison{Lease: l, mode: pastEdit, edits: edits, after: view, reword: reword}).run(ctx)
}

// A share is the edits that one server covers.
type share struct {
	target *pool.Target
	edits  []Edit
}

func run(ctx context.Context, p *pool.Project, m mode, edits []Edit) (*Outcome, error) {
	outcome := newOutcome()
	shares, err := divide(ctx, p, edits, outcome)
	if err != nil {
		return nil, err
	}
	parts := make([]*Outcome, len(shares))
	var wg sync.WaitGroup
	for i, s := range shares {
		wg.Go(func() { parts[i] = s.check(ctx, p, m) })
	}
	wg.Wait()
	for _, part := range parts {
		outcome.Add(part)
	}
	return outcome, ctx.Err()
}

func (s *share) check(ctx context.Context, p *pool.Project, m mode) (outcome *Outcome) {
	fail := func(err error) {
		failure := Failure{Cause: err.Error()}
		for _, edit := range s.edits {
			failure.Paths = append(failure.Paths, edit.Path)
		}
		outcome = newOutcome()
		outcome.Unchecked = []Failure{failure}
	}
	defer func() {
		if cause := recover(); cause != nil {
			fail(fmt.Errorf("houston-lsp has a bug: %v", cause))
		}
	}()
	err := p.Use(ctx, s.target, pool.Alone, func(ctx context.Context, l *pool.Lease) (err error) {
		outcome, err = (&comparison{Lease: l, mode: m, edits: s.edits}).run(ctx)
		return err
	})
	if err != nil {
		fail(err)
	}
	return outcome
}

// divide gives each edit to the servers that cover it, and notes the others in the outcome.
func divide(ctx context.Context, p *pool.Project, edits []Edit, o *Outcome) ([]*share, error) {
	config := p.Config()
	var shares []*share
	refresh := sync.OnceValue(p.Refresh)
	failures := map[*drivers.Language]error{}
	for _, edit := range edits {
		var skips []string
		covered := false
		for _, l := range languagesOf(config, p.Rel(edit.Path)) {
			if covered && l.Checker {
				break
			}
			var target *pool.Target
			err := config.Forbids(l)
			if err == nil {
				if err := refresh(); err != nil {
					return nil, err
				}
				target, err = find(ctx, p, l, edit.Path, failures)
			}
			if skip, ok := errors.AsType[*pool.Skip](err); ok {
				skips = append(skips, skip.Reason)
				continue
			}
			if covered = true; err != nil {
				o.fail(edit.Path, err)
			} else if i := slices.IndexFunc(shares, func(s *share) bool { return s.target.Same(target) }); i >= 0 {
				shares[i].edits = append(shares[i].edits, edit)
			} else {
				shares = append(shares, &share{target, []Edit{edit}})
			}
		}
		if !covered && len(skips) == 0 {
			skips = []string{config.Uncovered(p.Rel(edit.Path))}
		}
		if !covered {
			o.Skips = append(o.Skips, skips[0])
		}
	}
	return shares, nil
}

// languagesOf returns those that could check a file: servers, then a checker to fall back on.
func languagesOf(config *pool.Config, rel string) []*drivers.Language {
	var languages []*drivers.Language
	catalog := config.Catalog()
	for _, l := range catalog.Languages {
		if !l.Checker && (l == catalog.Source(rel, false) || l.IsManifest(rel)) {
			languages = append(languages, l)
		}
	}
	if checker := catalog.Source(rel, true); checker != nil && config.Diagnostics == settings.ServerOrChecker {
		languages = append(languages, checker)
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
	case !l.IsSource(path) && len(p.Files(nil, l.IsSource)) == 0:
		return nil, &pool.Skip{Reason: fmt.Sprintf("the project has no %s files for %s to affect", l.ID, p.Rel(path))}
	}
	target, err := p.Find(ctx, l, path)
	if _, skipped := errors.AsType[*pool.Skip](err); !skipped {
		failures[l] = err
	}
	return target, err
}

func (o *Outcome) fail(path string, err error) {
	if i := slices.IndexFunc(o.Unchecked, func(f Failure) bool { return f.Cause == err.Error() }); i >= 0 {
		o.Unchecked[i].Paths = append(o.Unchecked[i].Paths, path)
		return
	}
	o.Unchecked = append(o.Unchecked, Failure{[]string{path}, err.Error()})
}

func names(root workspace.Root, paths []string) string {
	var rels []string
	for _, path := range paths {
		rels = append(rels, root.Rel(path))
	}
	return text.List(rels, 3)
}
