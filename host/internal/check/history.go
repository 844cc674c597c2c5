package check

import (
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const keptPasses = 32

func (c *Checker) record(p *Pass) {
	c.recent = append(c.recent, p)
	c.recent = slices.Delete(c.recent, 0, max(0, len(c.recent)-keptPasses))
}

// partners returns the passes that judged a file while p's edit was on disk
// already. Each took that edit for part of its own baseline, so an error that
// either would cause alone has not been reported. The last to judge undoes both.
func (c *Checker) partners(p *Pass, path string) []*Pass {
	if p.mode != Live {
		return nil
	}
	var partners []*Pass
	for _, other := range slices.Backward(c.recent) {
		at, judged := other.judgedAt[path]
		if other == p || !judged || at < p.arrived || c.superseded(other) {
			continue
		}
		if !other.overlaps(p) && !slices.ContainsFunc(partners, other.overlaps) {
			partners = append(partners, other)
		}
	}
	return partners
}

func (c *Checker) superseded(p *Pass) bool {
	for path := range p.before {
		if c.changedAt[path] > p.version {
			return true
		}
	}
	return false
}

func (p *Pass) overlaps(other *Pass) bool {
	for path := range p.before {
		if _, shared := other.before[path]; shared {
			return true
		}
	}
	return false
}

// beforeMask returns the old texts of the unbroken run of edits, just before
// p, under which a file was below a level. It takes only the members that keep accepts.
func (c *Checker) beforeMask(p *Pass, path string, level sdk.State, keep func(*member) bool) workspace.View {
	view := workspace.View{}
	for _, earlier := range slices.Backward(c.recent[:max(0, slices.Index(c.recent, p))]) {
		state, lookedAt := earlier.states[path]
		if state >= level {
			break
		}
		for _, m := range earlier.members {
			if lookedAt && keep(m) {
				maps.Copy(view, m.before)
			}
		}
	}
	return view
}
