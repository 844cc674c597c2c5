// Package svelte is the driver for Svelte's components, with svelte-language-server.
//
// Scripts belong to the TypeScript driver. This server reads them too, so the edit
// of one is also checked here, for what it does to components. A script must never
// be opened in this server, which would parse it as a component.
package svelte

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const (
	serverName   = "svelte-language-server"
	leastVersion = "0.18"
	installHint  = "npm install -g svelte-language-server typescript@5"
)

const preloadName = "preload.cjs"

//go:embed preload.cjs
var preload []byte

// Driver is the Svelte driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	read := append([]string{"*.json"}, scriptGlobs...)
	return []sdk.Language{{
		ID: "svelte", Extensions: map[string]string{".svelte": "svelte"}, InstallHint: installHint,
		Silencers: npm.Silencers, Install: npm.Install("svelte-language-server@0.18.4", "typescript@5.9.3"),
		RootMarkers: configGlobs, Inputs: read, Reads: read,
		Programs: strings.Fields("node svelteserver"),
		UsedIn:   []string{"*.astro", "*.mdx", "*.svx"},
		SkipDirs: []string{"node_modules"}, Toolchains: npm.Stores,
		Capabilities: sdk.Capabilities{Checks: true, Queries: []string{
			"textDocument/definition", "textDocument/hover", "textDocument/documentSymbol",
			methodReferences, methodRename, methodImplementation, methodSymbols,
		}},
	}}, nil
}

// Without these the server would watch the disk itself, and push its verdicts after a delay.
const capabilities = `{"textDocument": {"diagnostic": {}}, "workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}}`

// A package manager touches one of these in node_modules whenever it installs.
var installMarks = []string{".package-lock.json", ".modules.yaml", ".yarn-state.yml", ".yarn-integrity"}

// Discover implements [sdk.Driver]. One server serves all the packages of a project.
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	manifests, err := s.Files(ctx, "package.json")
	if err != nil {
		return sdk.Discovery{}, err
	}
	modules := moduleDirs(s.Project)
	for _, manifest := range manifests {
		if dir := filepath.Dir(manifest); dir != s.Project {
			modules = append(modules, filepath.Join(dir, "node_modules"))
		}
	}
	var places, marks []string
	for _, dir := range modules {
		places = append(places, filepath.Join(dir, ".bin", "svelteserver"))
		for _, mark := range installMarks {
			marks = append(marks, filepath.Join(dir, mark))
		}
	}
	d := s.Find(ctx, req, sdk.Search{Places: append(places, sdk.OnPath("svelteserver")...), Fix: installHint})
	if d.Server == nil {
		return d, nil
	}
	program := d.Server.Command[0]
	dir, version := packageOf(s, program)
	if problem := whyUnusable(dir, version); problem != "" {
		return sdk.Discovery{Searched: d.Searched, Broken: program + " " + problem, Fix: installHint}, nil
	}
	if err := npm.GrantAbove(ctx, s, s.Project); err != nil {
		return d, err
	}
	d.Coverage = "types and the compiler's checks, as by svelte-check"
	d.Server = &sdk.Server{
		Name: serverName, Version: version, Command: []string{program, "--stdio"},
		Env: map[string]string{
			"NODE_COMPILE_CACHE": filepath.Join(s.Cache, "node"),
			"NODE_OPTIONS":       `--require "` + filepath.ToSlash(filepath.Join(s.Home, preloadName)) + `"`,
		},
		HomeFiles:    map[string][]byte{preloadName: preload},
		Capabilities: json.RawMessage(capabilities),
		Watch:        append(marks, program),
		DriverShows:  scriptGlobs,
	}
	return d, nil
}

// packageOf returns the folder and version of the server's package, unless a version manager's shim hides them.
func packageOf(s *sdk.Session, program string) (dir, version string) {
	target, _ := filepath.EvalSymlinks(program)
	beside := filepath.Join(program, "..", "..", serverName) // pnpm writes a script, not a link
	for _, place := range []string{filepath.Join(target, "..", ".."), beside} {
		if found, _ := npm.Read(s, place); found.Name == serverName {
			dir, _ = filepath.EvalSymlinks(place)
			return dir, found.Version
		}
	}
	return "", ""
}

func whyUnusable(dir, version string) string {
	switch {
	case dir == "":
	case semver.Compare("v"+version, "v"+leastVersion) < 0:
		return fmt.Sprintf("is version %s, and the least that works is %s", version, leastVersion)
	case !fspath.Exists(filepath.Join(installed(dir, "typescript"), "lib", "typescript.js")):
		return "has no TypeScript older than 7 to run"
	}
	return ""
}

// Trace implements [sdk.Tracer]. Every script counts as read: the running server's
// graph tells which components it reaches, and here there is none.
func (d Driver) Trace(ctx context.Context, s *sdk.Session, paths []string) (map[string][]string, error) {
	components, err := s.Files(ctx)
	if len(components) == 0 {
		return nil, err
	}
	// Without a server, the host names the components as uncovered, and the script's own check stands.
	found, err := d.Discover(ctx, s, sdk.DiscoverRequest{Path: components[0]})
	if found.Server == nil {
		return nil, err
	}
	readers := map[string][]string{}
	for _, path := range paths {
		read := isScript(path) || matches(configGlobs, path)
		if !read {
			if read, err = isNamed(ctx, s, path); err != nil {
				return nil, err
			}
		}
		if read {
			readers[path] = components[:1]
		}
	}
	return readers, nil
}

// isNamed reports whether a source or a configuration has the name of a file.
func isNamed(ctx context.Context, s *sdk.Session, path string) (bool, error) {
	name := filepath.Base(path)
	words := slices.Collect(reach.Words(name))
	mentions, err := s.Search(ctx, words[:1], slices.Concat(sourceGlobs, configGlobs)...)
	for other := range mentions {
		if text, _ := reach.Read(s, other); strings.Contains(text, "/"+name) {
			return true, nil
		}
	}
	return false, err
}
