package drivers

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Language is what a driver described, and the driver that serves it.
type Language struct {
	sdk.Language
	Driver  *Driver
	Entry   *sdk.Entry // if it is made from the settings
	Beside  bool       // another server has some of its files too
	Shadows []string   // the drivers that claim its ID too, and lost
}

// LanguageID returns the LSP language id of a file that has one of the extensions.
func (l *Language) LanguageID(file string) (id string, ok bool) {
	name := strings.ToLower(file[strings.LastIndexAny(file, `/\`)+1:])
	for i := range len(name) {
		if name[i] == '.' {
			if id, ok := l.Extensions[name[i:]]; ok {
				return id, true
			}
		}
	}
	return "", false
}

// IsSource reports whether a file has one of the extensions.
func (l *Language) IsSource(file string) bool {
	_, ok := l.LanguageID(file)
	return ok
}

// PlainExtensions returns the extensions that no credential file has.
func (l *Language) PlainExtensions() (plain []string) {
	for extension := range l.Extensions {
		if !workspace.IsCredential("secrets" + extension) {
			plain = append(plain, extension)
		}
	}
	return plain
}

// IsManifest reports whether a root-relative path is checked as a manifest.
func (l *Language) IsManifest(rel string) bool { return Match(l.Manifests, rel) }

// AffectsDiscovery reports whether a change to a file repeats discovery.
func (l *Language) AffectsDiscovery(rel string) bool {
	return l.IsManifest(rel) || Match(l.RootMarkers, rel)
}

// Uses reports whether the server must hear of a change to a file.
func (l *Language) Uses(rel string) bool {
	return l.IsSource(rel) || l.AffectsDiscovery(rel) || Match(l.Inputs, rel)
}

// MayRead reports whether a file of another kind may be an input of the build.
func (l *Language) MayRead(rel string) bool {
	return Match(l.Reads, rel) && !l.IsSource(rel) && !l.IsManifest(rel)
}

// Every driver knows these queries, which are older than capabilities.
var firstQueries = []string{
	"textDocument/definition", "textDocument/references", "textDocument/hover",
	"textDocument/documentSymbol", "textDocument/rename", "workspace/symbol",
}

// VouchesFor reports whether the driver can tell when the answer to an LSP request is complete.
func (l *Language) VouchesFor(method string) bool {
	if len(l.Capabilities.Queries) == 0 {
		return slices.Contains(firstQueries, method)
	}
	return slices.Contains(l.Capabilities.Queries, method)
}

// Match reports whether a root-relative path matches any of a driver's globs.
func Match(globs []string, rel string) bool {
	name := path.Base(rel)
	return slices.ContainsFunc(globs, func(glob string) bool {
		if strings.Contains(glob, "/") {
			return doublestar.MatchUnvalidated(glob, rel)
		}
		return doublestar.MatchUnvalidated(glob, name)
	})
}
