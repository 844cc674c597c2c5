package check

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is the first step of a check: the verdict on the edited files, which also names the dependents.

const (
	// A change gives up on a file whose verdict has been overtaken by a write this often.
	mostVoided = 5

	// Of a change with many files, the first step asks about only so many, so that it holds up nobody.
	firstBatch = 32
	manyFiles  = 2 * firstBatch
)

var errRestless = errors.New("files kept changing during the check; try again when they rest")

// Begin gets the first verdict for one change, or for several live ones, the oldest first.
// If an edited file is written meanwhile, the verdict is void, and the changes have still not begun.
func (c *Checker) Begin(ctx context.Context, changes []*Pending) error {
	if !changes[0].Mode.compares() {
		return c.beginListing(ctx, changes[0])
	}
	c.awaitWriters(ctx, changes)
	if err := c.disk.refresh(); err != nil {
		return err
	}
	for _, p := range changes {
		c.readEdits(p)
	}
	view, req := changes[0].View, c.firstRequest(changes)
	v, answer, err := c.ask(ctx, view, req)
	if err != nil {
		return err
	}
	for _, p := range changes {
		if c.disk.stood(v.diskID, sorted(p.after), view) {
			continue
		}
		p.voided[""]++
		if p.voided[""] == mostVoided {
			return errRestless
		}
		return nil
	}
	for _, p := range changes {
		c.start(p, req, v, answer)
	}
	return nil
}

// A formatter empties a file, and then writes it. It gets this long.
const slowestWrite = 250 * time.Millisecond

// awaitWriters waits for an edited file that has only just been emptied. No event says that more will come.
func (c *Checker) awaitWriters(ctx context.Context, changes []*Pending) {
	const interval = 5 * time.Millisecond
	justEmptied := func(edit Edit) bool {
		if edit.Before == nil || *edit.Before == "" {
			return false
		}
		info, err := os.Stat(edit.Path)
		return err == nil && info.Size() == 0 && time.Since(info.ModTime()).Abs() < slowestWrite
	}
	for _, p := range changes {
		for p.Mode == Live && slices.ContainsFunc(p.Edits, justEmptied) {
			select {
			case <-time.After(interval):
			case <-ctx.Done():
				return
			}
		}
	}
}

// readEdits fixes the revision that a change is about.
func (c *Checker) readEdits(p *Pending) {
	p.after, p.before, p.unknown, p.upgraded = workspace.View{}, workspace.View{}, nil, map[string]bool{}
	p.read, p.arrived = c.disk.id, c.disk.id
	for _, edit := range p.Edits {
		content := c.read(p.View, edit.Path)
		unchanged := text.Same(content, edit.Before)
		if edit.NewPackages {
			p.upgraded[edit.Path] = true
		}
		if edit.NewPackages && unchanged { // it is a dependent, and no edit
			continue
		}
		p.after[edit.Path] = content
		if edit.Unknown {
			p.unknown = append(p.unknown, edit.Path)
		} else if !unchanged {
			p.before[edit.Path] = edit.Before
			p.arrived = min(p.arrived, c.disk.touchedAt[edit.Path])
		}
	}
}

// firstRequest asks about the edited files. A file that several changes wrote has the old text of the first.
func (c *Checker) firstRequest(changes []*Pending) sdk.DiagnoseRequest {
	req := sdk.DiagnoseRequest{Purpose: sdk.ForEdits, Quick: true}
	asked := map[string]bool{}
	for _, p := range changes {
		req.Quick = req.Quick && p.Quick
		req.Explain = req.Explain || p.Explain
		if c.server.Target().Server.Standalone {
			req.DependentsTimeout = p.DependentsTimeout
		}
		for _, edit := range p.Edits {
			content, isEdit := p.after[edit.Path]
			if !isEdit || asked[edit.Path] {
				continue
			}
			asked[edit.Path] = true
			if content != nil && c.isSource(edit.Path) {
				req.Files = append(req.Files, edit.Path)
			}
			e := sdk.Edit{Path: edit.Path, Created: edit.Before == nil, Deleted: content == nil}
			if edit.Before != nil {
				e.Before = []byte(*edit.Before)
			}
			req.Edits = append(req.Edits, e)
		}
	}
	if len(req.Files) > manyFiles && !c.mayUseCopy(changes[0].View) {
		req.Files = req.Files[:firstBatch]
	}
	return req
}

// start takes in the first verdict.
func (c *Checker) start(p *Pending, req sdk.DiagnoseRequest, v *Verdict, answer sdk.Verdict) {
	p.began, p.stage = time.Now(), awaited
	p.result.Notify(c.server.Notices()...)
	c.noteEdited(p, req, v)
	c.observe(p, v, p.View, answer.Names)
	if p.Explain {
		c.explain(p, v, answer)
	}
	if len(p.before)+len(p.unknown)+len(p.upgraded) > 0 {
		c.queueDependents(p, v, answer)
		c.queueDeferred(p, answer.Later, req.Quick)
		c.noteLikely(p, answer.Names)
		c.noteProblems(p, v, slices.Concat(req.Files, v.order))
	}
	if len(p.candidates) > 0 && p.named.len() == 0 {
		p.stage = firstVerdict
	}
	c.record(p)
}

// noteEdited queues the edited files that the first verdict had no room for, and names those that it failed on.
func (c *Checker) noteEdited(p *Pending, req sdk.DiagnoseRequest, v *Verdict) {
	for _, edit := range p.Edits {
		path, file := edit.Path, v.File(edit.Path)
		isOwed := p.after[path] != nil && c.isSource(path)
		isLeftOver := isOwed && !slices.Contains(req.Files, path)
		switch {
		case file.isUncovered():
			continue
		case !p.edits(path), file.State != sdk.Unreached && (!isLeftOver || v.lookedAt(path)):
		case isLeftOver:
			p.named.push(path)
		case isOwed || v.names(path):
			p.result.Fail(c.whyUnreached(file), path)
		}
		p.result.Checked = true
	}
}

func (c *Checker) whyUnreached(file FileVerdict) string {
	return cmp.Or(file.Reason, c.server.Target().Server.Name+" gave no verdict on it; try again")
}

func (c *Checker) queueDependents(p *Pending, v *Verdict, answer sdk.Verdict) {
	for _, path := range sorted(p.upgraded) {
		if !p.edits(path) {
			p.dependents.push(path)
		}
	}
	for _, path := range v.order {
		switch file := v.Files[path]; {
		case p.edits(path), file.State != sdk.Unreached, file.isUncovered():
		case file.Reason == "":
			p.dependents.push(path)
		default:
			p.addGap(Gap{Kind: Unreached, Path: path, Cause: file.Reason})
		}
	}
	if !answer.RestUnknown {
		return
	}
	target := c.server.Target()
	for _, path := range c.index.Files(p.View, target.Language.IsSource) {
		if workspace.Within(target.Root, path) && !p.edits(path) && !v.names(path) {
			p.dependents.push(path)
		}
	}
}

func (c *Checker) noteLikely(p *Pending, names []string) {
	p.likely = maps.Clone(p.upgraded)
	if p.dependents.len() == 0 || len(names) == 0 {
		return
	}
	for path := range c.index.Search(p.View, names, func(rel string) bool { return p.dependents.has[c.index.Abs(rel)] }) {
		p.likely[path] = true
	}
}

func (c *Checker) queueDeferred(p *Pending, later sdk.Later, quick bool) {
	queue := &p.dependents
	if quick {
		queue = &p.deferred
	}
	for _, path := range later.Files {
		queue.push(path)
	}
	p.deferredErrors = later.Errors
}

// observe passes on what a verdict tells besides problems.
func (c *Checker) observe(p *Pending, v *Verdict, view workspace.View, names []string) {
	for _, path := range v.order {
		if reason := v.Files[path].uncovered; reason != "" {
			p.addGap(Gap{Kind: Uncovered, Path: path, Cause: reason, Names: names})
		}
	}
	if len(view) == 0 {
		p.result.Verdicts = append(p.result.Verdicts, v)
	}
}

// record makes a change that has begun known to the others.
func (c *Checker) record(p *Pending) {
	if p.Mode == Live {
		for _, earlier := range c.open {
			for path := range p.after {
				earlier.replaced[path] = true
			}
		}
	}
	if p.Mode == Live && len(p.before) > 0 {
		c.recent = append(c.recent, p)
		c.recent = slices.Delete(c.recent, 0, max(0, len(c.recent)-recentChanges))
	}
	if !p.Done() {
		c.open = append(c.open, p)
	}
}

// revisionAfter returns the view that shows the project as a change left it.
// That is the disk, but for edited files that have been written since, by someone who has not asked for a check.
func (c *Checker) revisionAfter(p *Pending) workspace.View {
	if p.Mode == Plan {
		return maps.Clone(p.View)
	}
	view := workspace.View{}
	for path, content := range p.after {
		if c.disk.touchedAt[path] > p.read && !p.replaced[path] && !text.Same(content, c.read(nil, path)) {
			view[path] = content
		}
	}
	if c.mayUseCopy(view) { // a second server costs more than this is worth
		return nil
	}
	return view
}
