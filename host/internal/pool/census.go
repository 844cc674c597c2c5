package pool

import (
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
)

// A census is what is known of each language's files, until a file appears or goes.
type census struct {
	shape   uint64
	has     map[string]bool
	samples map[string][]string
}

// lockCensus returns the present one, with the project's lock held.
func (p *Project) lockCensus() census {
	shape := p.Shape()
	p.mu.Lock()
	if p.census.has == nil || p.census.shape != shape {
		p.census = census{shape, map[string]bool{}, map[string][]string{}}
	}
	return p.census
}

// Has reports whether the project has a source of a language, as of the last refresh.
func (p *Project) Has(l *drivers.Language) bool {
	c := p.lockCensus()
	defer p.mu.Unlock()
	if _, known := c.has[l.ID]; !known {
		c.has[l.ID] = len(p.Files(nil, l.IsSource)) > 0
	}
	return c.has[l.ID]
}

// Samples returns enough of a language's files to discover all its servers. The caller must not change them.
func (p *Project) Samples(l *drivers.Language) []string {
	catalog := p.Config().Catalog()
	c := p.lockCensus()
	defer p.mu.Unlock()
	if _, known := c.samples[l.ID]; !known {
		c.samples[l.ID] = p.sample(catalog, l)
	}
	return c.samples[l.ID]
}

// sample takes one file for each folder with a marker, since only there can a root begin.
func (p *Project) sample(catalog *drivers.Catalog, l *drivers.Language) (samples []string) {
	marked, sampled := map[string]bool{}, map[string]bool{}
	for _, marker := range p.Files(nil, l.AffectsDiscovery) {
		marked[filepath.Dir(marker)] = true
	}
	for _, path := range p.Files(nil, func(rel string) bool { return l.IsSource(rel) && (l.Checker || catalog.Source(rel, false) == l) }) {
		dir := filepath.Dir(path)
		for !marked[dir] && len(dir) > len(p.Root) {
			dir = filepath.Dir(dir)
		}
		if !sampled[dir] {
			sampled[dir], samples = true, append(samples, path)
		}
	}
	return samples
}
