package check

import (
	"context"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file gets the verdicts on a change's queued files, a batch at a time.

// A batch grows while it takes less than this, so that a query hardly waits for it.
const briefStep = 20 * time.Millisecond

// A batchSize is how many files one step asks about.
type batchSize struct {
	declared int // by the driver
	learned  int // from the time of the last batch
}

func (b *batchSize) get() int { return max(1, b.declared, b.learned) }

func (b *batchSize) learn(files int, took time.Duration) {
	perFile := max(took/time.Duration(files), time.Microsecond)
	b.learned = min(int(briefStep/perFile), 2*b.get())
}

// nextBatch returns the files to ask about, and to what end.
func (c *Checker) nextBatch(p *Pending, view workspace.View) ([]string, sdk.Purpose) {
	size := c.batch.get()
	if c.mayUseCopy(view) { // each step would start a server
		size = p.active()
	}
	switch {
	case p.named.len() > 0:
		return p.named.first(size), sdk.ForDependents
	case p.skipped.len() > 0:
		return p.skipped.first(max(size, firstBatch)), sdk.ForListing
	}
	return p.dependents.first(size), sdk.ForDependents
}

func (c *Checker) askNext(ctx context.Context, p *Pending) {
	refreshErr := c.disk.refresh()
	view := c.revisionAfter(p)
	batch, purpose := c.nextBatch(p, view)
	if len(batch) == 0 {
		return
	}
	if refreshErr != nil {
		p.giveUp(batch, refreshErr)
		return
	}
	existing := slices.DeleteFunc(slices.Clone(batch), func(path string) bool { return c.read(view, path) == nil })
	for _, path := range batch {
		if !slices.Contains(existing, path) {
			p.dequeue(path)
		}
	}
	if len(existing) == 0 {
		return
	}

	began := time.Now()
	v, _, err := c.ask(ctx, view, sdk.DiagnoseRequest{Purpose: purpose, Files: existing})
	switch {
	case ctx.Err() != nil && err != nil:
	case err != nil:
		p.retryOnce(existing, err)
	case !c.disk.stood(v.diskID, slices.Concat(existing, sorted(p.after)), view):
		p.voidVerdict(existing)
	default:
		c.batch.learn(len(existing), time.Since(began))
		c.share(p, v, view, existing)
	}
}

// share gives a batch's verdict to every change that waits for it, on the same revision.
func (c *Checker) share(p *Pending, v *Verdict, view workspace.View, batch []string) {
	c.receive(p, v, view, batch)
	if len(view) > 0 || !p.Mode.compares() {
		return
	}
	for _, other := range c.open {
		if other != p && other.Mode.compares() && len(c.revisionAfter(other)) == 0 {
			c.receive(other, v, nil, batch)
		}
	}
}

// receive takes in a batch's verdict, if the change was waiting for any of it.
func (c *Checker) receive(p *Pending, v *Verdict, view workspace.View, batch []string) {
	var answered []string
	for _, path := range batch {
		if c.settle(p, v, path) {
			answered = append(answered, path)
		}
	}
	if len(answered) == 0 {
		return
	}
	c.observe(p, v, view, nil)
	p.result.Notify(c.server.Notices()...)
	if !p.Mode.compares() {
		p.list(v, answered)
		return
	}
	// A file's verdict can show an error that lies in another, such as a header.
	for _, path := range sorted(v.Problems()) {
		if !slices.Contains(batch, path) {
			answered = append(answered, path)
		}
	}
	c.noteProblems(p, v, answered)
}

// settle takes a file off a change's queues, and reports whether it was in one.
func (c *Checker) settle(p *Pending, v *Verdict, path string) bool {
	file := v.File(path)
	isMissing := file.State == sdk.Unreached && !file.isUncovered()
	switch {
	case p.named.remove(path):
		if isMissing { // a driver may pass over a dependent, but this file was named
			p.skipped.push(path)
			return false
		}
	case p.skipped.remove(path):
		if isMissing {
			p.result.Fail(c.whyUnreached(file), path)
		}
	case p.dependents.remove(path):
		if isMissing && v.names(path) {
			p.addGap(Gap{Kind: Unreached, Path: path, Cause: c.whyUnreached(file)})
		}
	default:
		return false
	}
	return true
}

// dequeue takes a file off the queues, and says what it is if it never gets a verdict.
func (p *Pending) dequeue(path string) GapKind {
	if p.named.remove(path) || p.skipped.remove(path) {
		return Unchecked
	}
	p.dependents.remove(path)
	return Unreached
}

// retryOnce leaves a batch queued after its first failure, since the next step restarts the server.
func (p *Pending) retryOnce(batch []string, failure error) {
	p.voided[batch[0]]++
	if p.voided[batch[0]] > 1 {
		p.giveUp(batch, failure)
	}
}

// voidVerdict leaves a batch queued, because its revision no longer stood when the verdict came.
func (p *Pending) voidVerdict(batch []string) {
	p.voided[batch[0]]++
	if p.voided[batch[0]] >= mostVoided {
		p.giveUp(batch, errRestless)
	}
}

func (p *Pending) giveUp(paths []string, cause error) {
	for _, path := range paths {
		p.addGap(Gap{Kind: p.dequeue(path), Path: path, Cause: cause.Error(), Transient: true})
	}
}
