package check

import (
	"github.com/houstonlsp/houston-lsp/sdk"
)

// This file is the last stage of a pass: what a driver left for later, so as to answer at once.

func (p *Pass) queueLater(later sdk.Later, quick bool) {
	for _, path := range later.Files {
		if quick {
			p.later.push(path)
		} else {
			p.pending.push(path)
		}
	}
	p.laterErrors = later.Errors
}

// OnlyLater reports whether all that is left is what nobody waits for.
func (p *Pass) OnlyLater() bool { return p.deepening || p.pending.len()+len(p.suspects) == 0 }

func (p *Pass) beginLater() {
	if p.later.len() > 0 && p.OnlyLater() {
		p.pending, p.later = p.later, pathQueue{}
		p.deepening = true
	}
}

// judgesQuickVerdict reports whether the suspects come from a verdict that left something for later.
func (p *Pass) judgesQuickVerdict() bool { return p.round.first && p.later.len() > 0 }
