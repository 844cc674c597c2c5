package check

import (
	"cmp"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// explain notes why each file of a change is checked. The driver's own words come first.
func (c *Checker) explain(p *Pending, v *Verdict, answer sdk.Verdict) {
	name := c.server.Target().Server.Name
	general := "it may be affected, as far as " + name + " can tell"
	if len(answer.Names) > 0 {
		general = "it may use " + text.List(slices.Sorted(slices.Values(answer.Names)), 5)
	}
	reasons := map[string]string{}
	if answer.RestUnknown {
		for _, path := range c.index.Files(p.View, c.server.Target().Language.IsSource) {
			reasons[path] = name + " can't tell which files the change affects"
		}
	}
	for _, path := range answer.Later.Files {
		reasons[path] = general
	}
	for _, path := range v.order {
		if !v.Files[path].isUncovered() {
			reasons[path] = cmp.Or(v.Files[path].why, general)
		}
	}
	for path := range p.upgraded {
		reasons[path] = "a package that it uses was replaced"
	}
	for path, content := range p.after {
		reasons[path] = "it was changed"
		if content == nil {
			delete(reasons, path)
		}
	}
	p.result.Reasons = reasons
}
