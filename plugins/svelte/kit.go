package svelte

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// This file is about SvelteKit, which generates the types of a page's data from the scripts of its route.

const (
	kitDir = ".svelte-kit"

	// routeModule stands among a route's imports for the scripts that its data comes from.
	routeModule = "\x00route"

	unsyncedGap = "SvelteKit has not generated the types that it needs; run `npx svelte-kit sync`"
)

var loaderGlobs = []string{"+page*.[jt]s", "+layout*.[jt]s"}

func isRouteFile(path string) bool { return strings.HasPrefix(filepath.Base(path), "+") }

// routeKeysOf returns the folder in and below which routes take types from a file, if there is one.
func routeKeysOf(path string) []string {
	dir := filepath.Dir(path)
	switch {
	case matches(loaderGlobs, path):
		return []string{"route:" + dir}
	case filepath.Base(dir) == "params":
		return []string{"route:" + filepath.Dir(dir)}
	}
	return nil
}

func routesAbove(path string) (keys []string) {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		keys = append(keys, "route:"+dir)
	}
	return keys
}

// generated returns what the server reads of the files that SvelteKit writes, which git ignores.
func (l *layout) generated() (paths []string) {
	for _, app := range l.apps {
		for _, name := range []string{"tsconfig.json", "ambient.d.ts", "non-ambient.d.ts", "types"} {
			paths = append(paths, filepath.Join(app, kitDir, name))
		}
	}
	return paths
}

// appOf returns the folder of the app that holds a file, and that of the types which are generated for its route.
func (l *layout) appOf(path string) (app, types string) {
	for _, dir := range l.apps {
		if fspath.Within(dir, path) && len(dir) > len(app) {
			app, types = dir, filepath.Join(dir, kitDir, "types", filepath.Dir(path)[len(dir):])
		}
	}
	return app, types
}

// proxyOf returns the generated copy of a route's script from which its page takes types, or "".
func (l *layout) proxyOf(path string) string {
	app, types := l.appOf(path)
	proxy := filepath.Join(types, "proxy"+filepath.Base(path))
	if app == "" || !matches(loaderGlobs, path) || !fspath.Exists(proxy) {
		return ""
	}
	return proxy
}

var (
	annotation    = regexp.MustCompile(`(export\s+const\s+(?:load|actions))\s*:\s*([^=]+?)\s*=`)
	docAnnotation = regexp.MustCompile(`@type\s*(\{[^}]*\}\s*\*/\s*export\s+(?:const|function|async\s+function)\s+(?:load|actions)\b)`)
)

// proxyText stands for the copy of a script that SvelteKit would generate now, in which what load returns is
// inferred. An assignment has the type of its right side, whose parameters get their types from the left.
func proxyText(script string) string {
	script = annotation.ReplaceAllString(script, "$1 = ({} as { stated: $2 }).stated =")
	return docAnnotation.ReplaceAllString(script, "@satisfies $1")
}

var takesData = regexp.MustCompile(`\$props\(|\bexport\s+let\b|\$types\b`)

// isUnsynced reports whether a component needs generated files that are missing, or older than a script of its route.
func (l *layout) isUnsynced(s *sdk.Session, path string) bool {
	app, dir := l.appOf(path)
	if app == "" {
		return false
	}
	if !fspath.Exists(filepath.Join(app, kitDir, "tsconfig.json")) {
		return true
	}
	if text, _ := reach.Read(s, path); !matches([]string{"+page*", "+layout*"}, path) || !takesData.MatchString(text) {
		return false
	}
	types, ok := reach.Read(s, filepath.Join(dir, "$types.d.ts"))
	for _, name := range []string{"+page", "+page.server", "+layout", "+layout.server"} {
		script := filepath.Join(filepath.Dir(path), name)
		ts, _ := reach.Read(s, script+".ts")
		js, _ := reach.Read(s, script+".js")
		if len(reach.Occurrences(ts+js, "load")) > 0 && !strings.Contains(types, name+".js") {
			return true
		}
	}
	return !ok
}
