package queue

import (
	"context"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
)

// This file is the order of work.

type step func(context.Context)

// choose returns the most urgent step, or nil: a query, then a check that someone waits for, then the others, then deferred files.
func (o *owner) choose() step {
	if q := o.nextQuery(); q != nil {
		return func(ctx context.Context) { o.answer(ctx, q) }
	}
	o.dropCancelled()
	if next := o.chooseAmong((*task).hasWaiter); next != nil {
		return next
	}
	isForeground := func(t *task) bool { return !t.pending.Begun() || !t.pending.IsBackground() }
	if next := o.chooseAmong(isForeground); next != nil {
		return next
	}
	if len(o.begun) > 0 {
		oldest := o.begun[0]
		return func(ctx context.Context) { o.advanceInBackground(ctx, oldest) }
	}
	return nil
}

// chooseAmong puts edited files before dependents, and among dependents those of the newest change first.
func (o *owner) chooseAmong(wanted func(*task) bool) step {
	var newest *task
	for _, t := range o.begun {
		if !wanted(t) {
			continue
		}
		if t.pending.IsUrgent() {
			return func(ctx context.Context) { o.advance(ctx, t) }
		}
		newest = t
	}
	if tasks := o.takeFresh(wanted); len(tasks) > 0 {
		return func(ctx context.Context) { o.begin(ctx, tasks) }
	}
	if newest == nil {
		return nil
	}
	return func(ctx context.Context) { o.advance(ctx, newest) }
}

func (o *owner) dropCancelled() {
	for _, t := range slices.Clone(o.begun) {
		if t.isCancelled() {
			o.finish(t)
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.tasks -= len(o.fresh)
	o.fresh = slices.DeleteFunc(o.fresh, (*task).isCancelled)
	o.tasks += len(o.fresh)
}

// takeFresh takes the oldest wanted task, and the others that can share its first verdict.
// A check of a file's older text is merged into that of its latest, wanted or not.
func (o *owner) takeFresh(wanted func(*task) bool) (taken []*task) {
	o.mu.Lock()
	defer o.mu.Unlock()
	first := slices.IndexFunc(o.fresh, wanted)
	if first < 0 {
		return nil
	}
	lead := o.fresh[first]
	chosen, files := map[*task]bool{lead: true}, map[string]bool{}
	for _, t := range o.fresh {
		if canShare(lead) && canShare(t) && wanted(t) {
			chosen[t] = true
			for _, edit := range t.pending.Edits {
				files[edit.Path] = true
			}
		}
	}
	o.fresh = slices.DeleteFunc(o.fresh, func(t *task) bool {
		overlaps := canShare(t) && slices.ContainsFunc(t.pending.Edits, func(edit check.Edit) bool { return files[edit.Path] })
		if chosen[t] || overlaps {
			taken = append(taken, t)
		}
		return chosen[t] || overlaps
	})
	return taken
}

func canShare(t *task) bool {
	return t.pending.Mode == check.Live && !slices.ContainsFunc(t.pending.Edits, func(edit check.Edit) bool { return edit.Unknown })
}
