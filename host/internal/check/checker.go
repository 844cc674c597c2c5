// Package check finds the problems that a change introduced, by comparing a
// verdict on the new revision with one on the old: see compare.go.
//
// A change is a [Pending] until every file that it can affect has been compared.
// The work goes in short steps, whose order is left to the caller. The package
// knows no language, and never takes silence for a verdict.
package check

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Server gives verdicts. [pool.Server] documents the methods.
type Server interface {
	Target() *pool.Target
	Run() uint64
	IsCurrent(ctx context.Context) bool
	Notices() []string
	NeedsCopy(view workspace.View) bool
	Diagnose(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error)
	DiagnoseCopy(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error)
}

// A Checker does the checks of one server. Only the server's owner uses it.
type Checker struct {
	index  *workspace.Index
	server Server
	disk   disk

	open   []*Pending // those that have begun and have files left, oldest first
	recent []*Pending // the latest live ones, finished or not, oldest first

	overlays overlayTrust
	batch    batchSize
}

// So many live changes are kept, for the old texts of a baseline.
const recentChanges = 32

// NewChecker returns a checker for a server.
func NewChecker(index *workspace.Index, server Server) *Checker {
	language := server.Target().Language
	return &Checker{index: index, server: server, disk: disk{
		index: index, feed: index.FollowAs(language.ID, language.Uses),
		touchedAt: map[string]diskID{}, sincePrevious: map[string]workspace.Change{},
	}}
}

// Advance takes the next step for a change that has begun. Its verdicts also serve
// the others that wait for them. A step that ctx ends is taken again by the next call.
func (c *Checker) Advance(ctx context.Context, p *Pending) {
	for _, other := range c.open {
		other.beginDeferred()
	}
	if p.mustCompare() {
		c.compareNext(ctx, p)
	} else {
		c.askNext(ctx, p)
	}
	c.open = slices.DeleteFunc(c.open, (*Pending).Done)
}

// Drop ends the work on a change.
func (c *Checker) Drop(p *Pending) {
	c.open = slices.DeleteFunc(c.open, func(other *Pending) bool { return other == p })
}

func (c *Checker) source() Source {
	if l := c.server.Target().Language; l.Beside {
		return Source("server " + l.ID)
	}
	if c.server.Target().Language.Checker {
		return Linters
	}
	return Servers
}

func (c *Checker) isSource(path string) bool { return c.server.Target().Language.IsSource(path) }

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

// sourcesIn returns those of some files that a server can be asked about in a view.
func (c *Checker) sourcesIn(view workspace.View, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !c.isSource(path) || c.read(view, path) == nil })
}

// ask gets a verdict on a view, and takes in what changed meanwhile. It also returns the driver's own answer.
func (c *Checker) ask(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (*Verdict, sdk.Verdict, error) {
	if c.overlays.ignored && len(view) > 0 {
		return c.askBy(ctx, c.server.DiagnoseCopy, view, req)
	}
	return c.askBy(ctx, c.server.Diagnose, view, req)
}

type diagnoseFunc func(context.Context, workspace.View, sdk.DiagnoseRequest) (sdk.Verdict, error)

func (c *Checker) askBy(ctx context.Context, diagnose diagnoseFunc, view workspace.View, req sdk.DiagnoseRequest) (*Verdict, sdk.Verdict, error) {
	answer, err := diagnose(ctx, view, req)
	if err != nil {
		return nil, answer, err
	}
	c.batch.declared = answer.Batch
	if answer.Widened {
		c.disk.forget()
	}
	v := c.newVerdict(answer, view)
	if err := c.disk.refresh(); err != nil {
		return nil, answer, err
	}
	if len(view) == 0 && v.diskID == c.disk.id {
		c.disk.remember(c.server.Run(), v)
	}
	return v, answer, nil
}
