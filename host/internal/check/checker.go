// Package check finds the problems that an edit introduced, by comparing
// verdicts on the new text with verdicts on the old. It works in short steps,
// and leaves their order to its caller. It knows no language, and never takes
// silence for a verdict.
package check

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Server gives verdicts. [pool.Server] documents the methods.
type Server interface {
	Target() *pool.Target
	Run() uint64
	Notices() []string
	NeedsCopy(view workspace.View) bool
	Diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error)
	DiagnoseCopy(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error)
}

// A Checker runs the passes of one server, and keeps what they learn. Only the server's owner uses it.
type Checker struct {
	index  *workspace.Index
	server Server

	feed      *workspace.Feed
	version   int            // of the disk; it grows with each change that is taken in
	changedAt map[string]int // the version that brought each file's present text

	// Verdicts on the disk, kept because one edit's verdict is the next one's baseline.
	current, previous *Snapshot
	sincePrevious     map[string]workspace.Change
	cachedRun         uint64

	recent []*Pass // of live edits, oldest first
	trust  overlayTrust
	batch  batchSize
}

// NewChecker returns a checker for a server.
func NewChecker(index *workspace.Index, server Server) *Checker {
	language := server.Target().Language
	return &Checker{
		index: index, server: server, feed: index.FollowAs(language.ID, language.Uses),
		changedAt: map[string]int{}, sincePrevious: map[string]workspace.Change{},
	}
}

// refresh takes in what has changed on disk.
func (c *Checker) refresh() error {
	if err := c.index.Refresh(); err != nil {
		return err
	}
	changes := c.feed.Take()
	if len(changes) == 0 {
		return nil
	}
	c.version++
	if c.current != nil {
		c.previous, c.current = c.current, nil
		clear(c.sincePrevious)
	}
	for _, change := range changes {
		c.changedAt[change.Path] = c.version
		if _, known := c.sincePrevious[change.Path]; !known {
			c.sincePrevious[change.Path] = change
		}
	}
	return nil
}

// read returns a file's text in a view, or nil if it has none.
func (c *Checker) read(view workspace.View, path string) *string {
	if content, overridden := view[path]; overridden {
		return content
	}
	content, err := c.index.Read(path)
	if err != nil {
		return nil
	}
	return &content
}

func (c *Checker) isSource(path string) bool { return c.server.Target().Language.IsSource(path) }

// diagnose gets a verdict on a view, and takes in what changed meanwhile.
func (c *Checker) diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (*Snapshot, error) {
	return c.diagnoseOn(ctx, c.trust.broken && len(view) > 0, view, req)
}

func (c *Checker) diagnoseOn(ctx context.Context, onCopy bool, view workspace.View, req sdk.DiagnoseRequest) (*Snapshot, error) {
	ask := c.server.Diagnose
	if onCopy {
		ask = c.server.DiagnoseCopy
	}
	version := c.version
	verdict, err := ask(ctx, view, req)
	if err != nil {
		return nil, err
	}
	c.batch.declared = verdict.Batch
	if verdict.Widened {
		c.current, c.previous = nil, nil
	}
	s := c.snapshot(verdict, view, version)
	if err := c.refresh(); err != nil {
		return nil, err
	}
	if len(view) == 0 && version == c.version {
		c.remember(s)
	}
	return s, nil
}

func (c *Checker) snapshot(verdict sdk.Verdict, view workspace.View, version int) *Snapshot {
	s := newSnapshot(version)
	s.rest, s.restUnknown = verdict.Rest, verdict.RestUnknown
	s.ofLinter = c.server.Target().Language.Checker
	s.leave(verdict.Later)
	for _, file := range verdict.Files {
		path := filepath.Clean(file.Path)
		diagnostics := slices.DeleteFunc(reported(file.Diagnostics), c.ignores)
		for i := range diagnostics {
			if s.ofLinter {
				diagnostics[i].Source = linterMark + diagnostics[i].Source
			}
		}
		if len(diagnostics) > 0 {
			resolved, err := c.index.Resolve(path)
			if err != nil {
				continue
			}
			path = resolved
		}
		if !workspace.Within(string(c.index.Root), path) || c.index.Credential(path) || c.index.Skipped(path) {
			continue
		}
		if file.Uncovered != "" {
			s.uncovered[path] = file.Uncovered
		}
		if file.Uncovered != "" && s.lists(path) {
			continue
		}
		s.listed = append(s.listed, path)
		s.states[path], s.reasons[path] = file.State, file.Reason
		s.unaffected[path] = file.Unaffected
		if len(diagnostics) == 0 {
			continue
		}
		if content := c.read(view, path); content != nil {
			s.Files[path] = Known{*content, diagnostics}
		}
	}
	return s
}

func (c *Checker) ignores(d sdk.Diagnostic) bool {
	return slices.ContainsFunc(c.server.Target().Ignore, func(code string) bool { return strings.EqualFold(code, d.Code) })
}

func (c *Checker) remember(s *Snapshot) {
	if run := c.server.Run(); run != c.cachedRun {
		c.current, c.previous, c.cachedRun = nil, nil, run
	}
	if c.current == nil {
		c.current = newSnapshot(c.version)
	}
	c.current.merge(s)
}

// remembered returns the verdicts that are known to be about exactly this view, or nil.
func (c *Checker) remembered(view workspace.View) *Snapshot {
	if c.cachedRun != c.server.Run() {
		return nil
	}
	if len(view) == 0 {
		return c.current
	}
	if len(view) != len(c.sincePrevious) {
		return nil
	}
	for path, content := range view {
		change, changed := c.sincePrevious[path]
		if !changed || change.Existed != (content != nil) {
			return nil
		}
		if content != nil && (change.Was == nil || *change.Was != text.Sum(*content)) {
			return nil
		}
	}
	return c.previous
}
