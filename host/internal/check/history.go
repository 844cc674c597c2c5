package check

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const keptChecks = 32

// A history is what earlier checks learned from one server.
type history struct {
	feed   *workspace.Feed
	serial int            // of the check in hand
	seenAt map[string]int // the check that first saw each file's current text; 0 if all did

	last    *snapshot // the latest verdict on the disk
	lastRun uint64
	vetted  uint64                      // the run that was tested for reading the disk
	since   map[string]workspace.Change // how the disk differs from what that was about

	errors, warnings record
	probed           map[string]bool // files for which a baseline was taken just to fill the records
	recent           []pastCheck
}

type pastCheck struct {
	serial   int
	before   workspace.View
	reported Files
}

func historyOf(l *pool.Lease) *history {
	return pool.Memo(l, func() *history {
		return &history{
			feed: l.Follow(l.Target.Language.Uses), seenAt: map[string]int{}, since: map[string]workspace.Change{},
			errors:   record{level: sdk.WarningsMasked, files: map[string]*Known{}},
			warnings: record{level: sdk.Final, files: map[string]*Known{}},
			probed:   map[string]bool{},
		}
	})
}

// absorb takes in what has changed on disk.
func (h *history) absorb() {
	for _, change := range h.feed.Take() {
		h.seenAt[change.Path] = h.serial
		if _, known := h.since[change.Path]; !known {
			h.since[change.Path] = change
		}
	}
}

func (h *history) remember(s *snapshot) {
	h.errors.add(s)
	h.warnings.add(s)
}

// lastWas reports whether the latest verdict was about exactly this view.
func (h *history) lastWas(l *pool.Lease, view workspace.View) bool {
	if h.last == nil || h.lastRun != l.Run() || len(view) != len(h.since) {
		return false
	}
	for path, content := range view {
		change, changed := h.since[path]
		if !changed || change.Existed != (content != nil) || content != nil && (change.Was == nil || *change.Was != text.Sum(*content)) {
			return false
		}
	}
	return true
}

// overlapping widens a baseline by the earlier edits whose checks already saw
// this one's text. Each of those took this edit for part of its own baseline, so
// an error that either would cause alone has not been reported. It also returns
// what they did report.
func (h *history) overlapping(before workspace.View) (shared workspace.View, reported []Files) {
	earliest := h.serial
	for path := range before {
		earliest = min(earliest, h.seenAt[path])
	}
	shared = maps.Clone(before)
	for _, past := range slices.Backward(h.recent) {
		superseded := false
		for path := range past.before {
			_, taken := shared[path]
			superseded = superseded || taken || h.seenAt[path] > past.serial
		}
		if past.serial >= earliest && !superseded {
			maps.Copy(shared, past.before)
			reported = append(reported, past.reported)
		}
	}
	return shared, reported
}

func (h *history) checked(before workspace.View, reported Files) {
	h.recent = append(h.recent, pastCheck{h.serial, before, reported})
	h.recent = slices.Delete(h.recent, 0, max(0, len(h.recent)-keptChecks))
}
