package conversation

import (
	"crypto/rand"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is the life of a pending change in the ledger: it is added, perhaps merged with others, and settled.

// add stores a new change.
func (b book) add(c change) *change {
	c.ID = rand.Text()
	if c.Edits == nil {
		c.Edits = map[string]oldFile{}
	}
	b.Pending = append(b.Pending, &c)
	return &c
}

func (b book) remove(c *change) {
	b.Pending = slices.DeleteFunc(b.Pending, func(other *change) bool { return other.ID == c.ID })
}

// store returns edits in the form of the ledger.
func (b book) store(edits []check.Edit) map[string]oldFile {
	stored := map[string]oldFile{}
	for _, edit := range edits {
		old := oldFile{Unknown: edit.Unknown, NewPackages: edit.NewPackages}
		if edit.Before != nil {
			old.Text = b.texts.put(*edit.Before)
		}
		stored[edit.Path] = old
	}
	return stored
}

// editsOf undoes [book.store].
func (b book) editsOf(c *change) (edits []check.Edit) {
	for _, path := range slices.Sorted(maps.Keys(c.Edits)) {
		old := c.Edits[path]
		edit := check.Edit{Path: path, Unknown: old.Unknown, NewPackages: old.NewPackages}
		if old.Text != "" {
			edit.Before = b.texts.get(old.Text)
			edit.Unknown = edit.Before == nil
		}
		edits = append(edits, edit)
	}
	return edits
}

// include adds a later edit. A file keeps its first old text.
func (c *change) include(path string, old oldFile) {
	first, known := c.Edits[path]
	if !known {
		first = old
	}
	first.NewPackages = first.NewPackages || old.NewPackages
	c.Edits[path] = first
}

// merge replaces some changes by one that has them all, or returns nil if there are none.
// It has a new ID, so a process that is still working on one of them can't settle it.
func (b book) merge(match func(*change) bool) *change {
	var merged *change
	for _, c := range slices.Clone(b.Pending) {
		if !match(c) {
			continue
		}
		if merged == nil {
			merged = b.add(change{Waits: nextReport, Outside: c.Outside})
		}
		merged.TooLarge = merged.TooLarge || c.TooLarge
		for path, old := range c.Edits {
			merged.include(path, old)
		}
		b.remove(c)
	}
	return merged
}

// isDue reports whether another try may do better than the last.
func (c *change) isDue() bool {
	for path, stamp := range c.MaskedBy {
		if stamp != workspace.Stamp(path) {
			return true
		}
	}
	return c.Waits == nextReport
}

// observeMasks notes which masks a verdict shows to stand, and which to be lifted.
func (b book) observeMasks(v *check.Verdict) {
	for _, c := range b.Pending {
		for path := range c.MaskedBy {
			if state := v.File(path).State; state == sdk.Masked {
				c.MaskedBy[path] = workspace.Stamp(path)
			} else if state > sdk.Masked {
				c.MaskedBy[path] = "lifted"
			}
		}
	}
}

// settle ends the work on a change. What got no verdict stays in the ledger.
func (b book) settle(w *work, finished bool) {
	i := slices.IndexFunc(b.Pending, func(c *change) bool { return c.ID == w.id })
	if i < 0 { // another process has taken it over
		return
	}
	c := b.Pending[i]
	c.TooLarge = c.TooLarge || w.isTooLarge
	left := leftBy(w.gaps)
	switch {
	case !finished:
		return
	case left.mayPass && w.mode == check.Live:
		c.Waits = nextReport
	case len(left.unchecked) > 0 || left.unreached:
		c.Waits = endOfTurn
	case len(left.masks) > 0:
		c.Waits, c.MaskedBy = unmasking, left.masks
	default:
		b.remove(c)
	}
	if !left.unreached && len(left.masks) == 0 {
		maps.DeleteFunc(c.Edits, func(path string, _ oldFile) bool { return !left.unchecked[path] })
	}
}

// leftovers are what a check's gaps come to.
type leftovers struct {
	unchecked map[string]bool
	unreached bool
	masks     masks
	mayPass   bool // some failure may not come again
}

func leftBy(gaps []check.Gap) leftovers {
	left := leftovers{unchecked: map[string]bool{}, masks: masks{}}
	for _, gap := range gaps {
		left.mayPass = left.mayPass || gap.Transient
		switch gap.Kind {
		case check.Unchecked:
			left.unchecked[gap.Path] = true
		case check.Unreached:
			left.unreached = true
		case check.Hidden:
			left.masks[gap.Path] = workspace.Stamp(gap.Path)
		}
	}
	return left
}

// So many gaps wait for the next report. The change itself stays pending, so the stop has the rest.
const mostKeptGaps = 1000

// keep enters a result for a later report.
func (b book) keep(r *check.Result, outside bool) {
	b.keepUntold(r.Problems, outside)
	b.noteUncovered(r.Gaps, outside)
	b.Doubts = append(b.Doubts, r.Doubts[:min(len(r.Doubts), mostKeptGaps-len(b.Doubts))]...)
	for _, gap := range r.Gaps {
		isWorthTelling := gap.Kind == check.Unchecked || gap.Kind == check.Unreached || gap.Kind == check.Uncovered
		if isWorthTelling && len(b.Gaps) < mostKeptGaps {
			b.Gaps = append(b.Gaps, gap)
		}
	}
}

func (b book) noteUncovered(gaps []check.Gap, outside bool) {
	for _, gap := range gaps {
		if gap.Kind == check.Uncovered && !outside {
			b.Uncovered[gap.Path] = gap.Cause
		}
	}
}
