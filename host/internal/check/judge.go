package check

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A suspect is a file that has problems, or is masked, in a verdict on the new text.
type suspect struct {
	Known
	state   sdk.State
	reason  string
	version int // of the disk
}

// A round is the judging of the suspects that have gathered. Servers are slow to
// turn from the new text to the old and back, so rounds grow further apart.
type round struct {
	first bool      // it has the suspects of the first verdict, which are judged in one step
	due   time.Time // zero while there are no suspects
}

// suspect notes those of some files that must be judged.
func (p *Pass) suspect(now *Snapshot, paths []string) {
	for _, path := range paths {
		file, state := now.Files[path], now.State(path)
		if state != sdk.Unreached {
			p.states[path] = state
		}
		if p.view != nil { // warnings would cost a plan a baseline of every file that it touches
			file = file.Filter(func(d sdk.Diagnostic) bool { return d.Severity == sdk.Error })
		}
		if state == sdk.Masked {
			p.noteMask(path, file)
		} else if len(file.Diagnostics) == 0 || now.unaffected[path] {
			continue
		}
		if seen, ok := p.seen[path]; ok && len(Subtract(Files{path: file}, Files{path: seen})) == 0 {
			continue
		}
		if waiting, ok := p.suspects[path]; ok && waiting.Text == file.Text {
			file = file.With(waiting.Known)
		}
		p.seen[path] = file
		p.suspects[path] = suspect{file, state, now.reasons[path], now.version}
	}
	if len(p.suspects) > 0 && p.round.due.IsZero() {
		p.round.due = time.Now().Add(max(time.Second, time.Since(p.began)))
	}
}

func (p *Pass) noteMask(path string, file Known) {
	p.tell(func(o *Outcome) {
		o.Masked = true
		if file.Errors() > 0 {
			o.Garbled = append(o.Garbled, path)
		}
	})
}

func (p *Pass) mustJudge() bool {
	return len(p.suspects) > 0 && (p.round.first || p.pending.len() == 0 || !time.Now().Before(p.round.due))
}

// judge decides which problems of the next suspects are new.
func (p *Pass) judge(ctx context.Context) {
	if err := p.checker.refresh(); err == nil {
		p.requeueChanged()
	}
	if len(p.suspects) > 0 {
		t := p.nextTrial()
		t.run(ctx)
		if ctx.Err() != nil {
			return
		}
		p.conclude(t)
	}
	if len(p.suspects) == 0 {
		p.round = round{}
	}
}

// requeueChanged asks again about the suspects whose verdicts are out of date.
func (p *Pass) requeueChanged() {
	for _, path := range sorted(p.suspects) {
		if p.checker.changedAt[path] <= p.suspects[path].version || !p.checker.isSource(path) {
			continue
		}
		delete(p.suspects, path)
		delete(p.seen, path)
		p.tries[path]++
		if p.tries[path] < attempts {
			p.pending.push(path)
		} else {
			p.giveUp([]string{path}, errRestless.Error())
		}
	}
}

// A trial is the judging of some suspects that have the same baseline.
type trial struct {
	pass     *Pass
	suspects map[string]suspect
	before   workspace.View // how the baseline differs from the new text
	told     []Files        // what other passes have reported of that difference

	old      *Snapshot
	failure  error // why there is no baseline
	found    Files
	doubtful []string // files whose problems may be old
	blamed   *blaming
}

func (p *Pass) nextTrial() *trial {
	c, paths := p.checker, sorted(p.suspects)
	partners := c.partners(p, paths[0])
	t := &trial{pass: p, suspects: map[string]suspect{}, before: maps.Clone(p.before), told: []Files{p.found}}
	for _, partner := range partners {
		maps.Copy(t.before, partner.before)
		t.told = append(t.told, partner.found)
	}
	size := c.batch.get()
	if p.round.first || c.mayUseCopy(p.viewOf(t.before)) {
		size = len(paths)
	}
	for _, path := range paths {
		if len(t.suspects) == size {
			break
		}
		if slices.Equal(c.partners(p, path), partners) {
			t.suspects[path] = p.suspects[path]
		}
	}
	return t
}

// viewOf returns the view that shows some old texts. Those of a plan are on the disk.
func (p *Pass) viewOf(before workspace.View) workspace.View {
	if p.view != nil {
		return nil
	}
	return before
}

func (t *trial) run(ctx context.Context) {
	p := t.pass
	t.old, t.found = newSnapshot(0), Files{}
	for path, s := range t.suspects {
		if len(s.Diagnostics) > 0 {
			t.found[path] = s.Known
		}
	}
	if len(p.blind) == 0 && len(t.found) > 0 {
		t.compare(ctx)
	}
	t.found = t.subtract(t.told...)
	t.blamed = p.blame(ctx, t.found)
}

// compare cuts what is found down to the problems that the old text did not have.
func (t *trial) compare(ctx context.Context) {
	p := t.pass
	old, err := p.baseline(ctx, t.before, t.found)
	if err != nil {
		t.failure, t.doubtful = err, sorted(t.found)
		return
	}
	t.old = old
	excuses := old.Files.filter(func(path string, d sdk.Diagnostic) bool {
		if p.upgraded[path] && d.Severity == sdk.Error {
			t.doubtful = appendNew(t.doubtful, path)
			return false
		}
		return true
	})
	sets := append(slices.Clip(t.told), excuses)
	if p.reword != nil {
		sets = append(sets, old.Files.reworded(p.reword))
	}
	t.found, t.told = t.subtract(sets...), nil
	t.lookBehindMasks(ctx)
	t.confirm(ctx)
}

// subtract gives the matcher every edited file, since a problem may have moved between them.
func (t *trial) subtract(sets ...Files) Files {
	now := maps.Clone(t.found)
	for path, content := range t.pass.texts {
		if _, listed := now[path]; listed || !t.pass.round.first {
			continue
		}
		now[path] = Known{}
		if content != nil {
			now[path] = Known{Text: *content}
		}
	}
	return Subtract(now, sets...)
}

// confirm drops what is not this pass's doing, where the disk has changed under it.
func (t *trial) confirm(ctx context.Context) {
	p, c := t.pass, t.pass.checker
	if p.view != nil {
		t.confirmPlan(ctx)
		return
	}
	// The baseline has later changes that the verdict lacked, and these may have cured the problem.
	for path := range t.found {
		if t.suspects[path].version != c.version {
			t.keepIfIn(ctx, nil, false)
			break
		}
	}
	// A later edit of the same file may have caused it.
	own := workspace.View{}
	for path := range p.before {
		if c.changedAt[path] > p.version {
			own[path] = p.texts[path]
		}
	}
	if len(own) > 0 {
		t.keepIfIn(ctx, own, c.trust.broken)
	}
}

// confirmPlan asks a copy, since a server that sees only part of a plan finds errors that are not there.
func (t *trial) confirmPlan(ctx context.Context) {
	if c := t.pass.checker; c.doubtsOverlays(t.pass.view) {
		t.keepIfIn(ctx, t.pass.view, true)
	}
}

// keepIfIn drops the problems that a view is known not to have.
func (t *trial) keepIfIn(ctx context.Context, view workspace.View, onCopy bool) {
	c := t.pass.checker
	files := c.sourcesIn(view, sorted(t.found))
	if len(files) == 0 {
		return
	}
	again, err := c.diagnoseOn(ctx, onCopy, view, sdk.DiagnoseRequest{Files: files})
	if err != nil {
		return
	}
	absent := Subtract(t.found, again.Files)
	t.found = t.found.filter(func(path string, d sdk.Diagnostic) bool {
		return again.State(path) < Level(d) || !slices.Contains(absent[path].Diagnostics, d)
	})
}

// conclude hands a trial's result to the members.
func (p *Pass) conclude(t *trial) {
	for path := range t.suspects {
		delete(p.suspects, path)
		p.judgedAt[path] = p.checker.version
	}
	p.found = p.found.With(t.found)
	for m, found := range t.blamed.shares {
		m.outcome.Found = m.outcome.Found.With(found)
		if caveat := t.caveat(found); caveat != "" {
			m.outcome.Caveats = appendNew(m.outcome.Caveats, caveat)
		}
	}
	t.blamed.leaveOwed()
	p.noteHidden(t)
}

func (t *trial) caveat(found Files) string {
	root := t.pass.checker.index.Root
	if len(t.pass.blind) > 0 {
		return fmt.Sprintf("could not compare with the old text of %s, so all problems are listed and some may be old", names(root, t.pass.blind))
	}
	doubtful := slices.DeleteFunc(slices.Clone(t.doubtful), func(path string) bool { return len(found[path].Diagnostics) == 0 })
	if len(doubtful) == 0 {
		return ""
	}
	var cause string
	switch first := doubtful[0]; {
	case t.failure != nil:
		cause = "the old text got no verdict" + aside(t.failure.Error())
	case t.pass.upgraded[first]:
		cause = "a package that they use was replaced or removed, so there is nothing to compare with"
	case t.old.State(first) == sdk.Unreached:
		cause = "the old text got no verdict" + aside(t.old.reasons[first])
	default:
		cause = "an earlier problem hid them" + aside(t.old.reasons[first])
	}
	return fmt.Sprintf("the problems in %s may be old: %s", names(root, doubtful), cause)
}
