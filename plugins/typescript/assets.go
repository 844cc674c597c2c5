package typescript

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about imports of files that only a bundler reads. A wildcard
// declaration makes the compiler accept any such path, whether or not it leads anywhere.

var (
	// The server never reads these. YAML is not among them, since it may be a lock file.
	unreadGlobs = []string{"*.{css,scss,sass,less,styl,svg,png,jpg,jpeg,gif,webp,avif,ico,woff,woff2,ttf,mp3,mp4,webm,wasm,html,txt,md,csv,graphql,gql,glsl}"}

	assetGlobs = append([]string{"*.{yaml,yml}"}, unreadGlobs...)
)

func isAsset(path string) bool { return matchesAny(assetGlobs, path) }

// withoutQuery cuts what a bundler takes for options, as in "./logo.svg?url".
func withoutQuery(specifier string) string {
	path, _, _ := strings.Cut(specifier, "?")
	return path
}

// existsInView reads no file on disk, which may be a large one.
func existsInView(s *sdk.Session, path string) bool {
	if s.Overridden(path) {
		_, err := s.ReadFile(path)
		return err == nil
	}
	return fspath.Exists(path)
}

// missingAssets returns an error for each such import of a file that leads nowhere, unless the compiler has one on its line.
func (v *server) missingAssets(path string, known []sdk.Diagnostic) (found []sdk.Diagnostic) {
	for _, specifier := range v.index.modulesOf(path) {
		name := withoutQuery(specifier)
		claims := func(c *config) bool { return c.claims(name) }
		isOwn := isRelative(name) || slices.ContainsFunc(v.index.configsNear(path), claims) && installed(filepath.Dir(path), packageName(name)) == ""
		// A source can have such a name too, as "./theme.css" may be theme.css.ts.
		isThere := func(target string) bool { return existsInView(v.Session, target) || len(v.index.files[target]) > 0 }
		if !isAsset(name) || !isOwn || slices.ContainsFunc(v.index.targets(path, name), isThere) {
			continue
		}
		text, _ := reach.Read(v.Session, path)
		at := reach.Position(text, strings.Index(text, specifier)-1)
		if !slices.ContainsFunc(known, func(d sdk.Diagnostic) bool { return d.Start.Line == at.Line }) {
			found = append(found, sdk.Diagnostic{
				Start: at, Severity: sdk.Error, Source: sdk.OwnFinding, Code: "missing-asset", Message: fmt.Sprintf("There is no file '%s'.", name),
			})
		}
	}
	return found
}
