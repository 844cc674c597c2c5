package check

import (
	"context"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

// outOfTime is why files are not reached when nobody will hear of them later.
const outOfTime = "out of time; raise dependentsTimeout to reach them"

const (
	listingBatch = 32

	// A batch grows while it takes less than this, so that a query hardly waits for it.
	briefStep = 20 * time.Millisecond
)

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

// A pathQueue is a set that keeps its order.
type pathQueue struct {
	order []string // may still hold removed paths
	has   map[string]bool
}

func (q *pathQueue) len() int { return len(q.has) }

func (q *pathQueue) push(path string) {
	if q.has == nil {
		q.has = map[string]bool{}
	}
	if !q.has[path] {
		q.has[path] = true
		q.order = append(q.order, path)
	}
}

func (q *pathQueue) remove(path string) { delete(q.has, path) }

func (q *pathQueue) first(n int) []string {
	for len(q.order) > 0 && !q.has[q.order[0]] {
		q.order = q.order[1:]
	}
	var paths []string
	taken := map[string]bool{}
	for _, path := range q.order {
		if len(paths) == n {
			break
		}
		if q.has[path] && !taken[path] {
			taken[path] = true
			paths = append(paths, path)
		}
	}
	return paths
}

// sweep gets the verdicts on the next batch of pending files.
func (p *Pass) sweep(ctx context.Context, others []*Pass) {
	c := p.checker
	size := c.batch.get()
	if p.mode == List {
		size = max(size, listingBatch)
	}
	if c.mayUseCopy(p.view) { // each step would start a server
		size = p.pending.len()
	}
	batch := p.pending.first(size)
	if err := c.refresh(); err != nil {
		p.sweepFailed(batch, err)
		return
	}
	existing := slices.DeleteFunc(slices.Clone(batch), func(path string) bool { return c.read(p.view, path) == nil })
	now := newSnapshot(c.version)
	if len(existing) > 0 {
		began := time.Now()
		var err error
		now, err = c.diagnose(ctx, p.view, sdk.DiagnoseRequest{Files: existing, Dependents: p.mode != List})
		if err != nil {
			if ctx.Err() == nil {
				p.sweepFailed(batch, err)
			}
			return
		}
		c.batch.learn(len(existing), time.Since(began))
	}
	p.swept(batch, now)
	for _, other := range others {
		if other != p && other.mode != List && p.mode != List {
			other.swept(batch, now)
		}
	}
}

// swept takes in a batch's verdict, if the pass was waiting for any of it.
func (p *Pass) swept(batch []string, now *Snapshot) {
	var mine []string
	for _, path := range batch {
		if p.pending.has[path] {
			p.pending.remove(path)
			mine = append(mine, path)
		}
	}
	if len(mine) == 0 {
		return
	}
	for _, path := range mine {
		if !now.lists(path) || now.State(path) != sdk.Unreached || now.isUncovered(path) {
			continue
		}
		if p.mode == List {
			p.requireVerdict(p.members[0], path, now)
		} else {
			p.tell(func(o *Outcome) { o.Miss(path, p.whyUnreached(now, path)) })
		}
	}
	p.observe(now)
	p.tell(func(o *Outcome) { o.Notices = appendNew(o.Notices, p.checker.server.Notices()...) })
	if p.mode == List {
		p.list(now, mine)
		return
	}
	// A file's verdict can show an error that lies in another, such as a header.
	for _, path := range sorted(now.Files) {
		if !slices.Contains(batch, path) {
			mine = append(mine, path)
		}
	}
	p.suspect(now, mine)
}

// sweepFailed leaves a batch pending once, since the next step restarts the server.
func (p *Pass) sweepFailed(batch []string, err error) {
	p.tries[batch[0]]++
	if p.tries[batch[0]] > 1 {
		p.giveUp(batch, err.Error())
		p.tell(func(o *Outcome) { o.Failed = true })
	}
}

func (p *Pass) giveUp(paths []string, reason string) {
	for _, path := range paths {
		p.pending.remove(path)
		if p.mode == List {
			p.members[0].outcome.Fail(reason, path)
		} else {
			p.tell(func(o *Outcome) { o.Miss(path, reason) })
		}
	}
}
