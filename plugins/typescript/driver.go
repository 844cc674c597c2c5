// Package typescript is the driver for TypeScript and JavaScript:
// typescript-language-server, vtsls or TypeScript 7's own server, with Vue in
// the first two; Deno's server for its projects; and eslint and biome as checkers.
//
// None of the servers can say which files an edit affects, and asking about all
// of them takes seconds. So the driver reads an outline of each source itself,
// and errs on the side of too many dependents wherever it is unsure.
//
// A server checks a file under one configuration, or none. So the driver also
// plans which programs hold each file, and shows the server configurations for them.
package typescript

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
)

const installHint = "npm install -g typescript-language-server@5 typescript@5"

// The servers. The first two are front ends to tsserver.
const (
	tls    = "typescript-language-server"
	vtsls  = "vtsls"
	native = "tsc"
	deno   = "deno"
)

// compilerVar, in the server's environment, names the folder of the TypeScript that it runs.
const compilerVar = "HOUSTON_LSP_TYPESCRIPT"

// leastTLS is the first typescript-language-server that passes requests on to tsserver.
const leastTLS = "4.4"

// Driver is the TypeScript and JavaScript driver.
type Driver struct{}

// Describe implements [sdk.Driver].
func (Driver) Describe(context.Context, sdk.DescribeRequest) ([]sdk.Language, error) {
	skipped, scripts := []string{"node_modules"}, maps.Clone(extensions)
	delete(scripts, ".vue")
	return []sdk.Language{{
		ID: "typescript", Extensions: extensions, InstallHint: installHint, SkipDirs: skipped,
		Manifests: slices.Concat(manifests, denoFiles), Inputs: slices.Concat(dataGlobs, componentGlobs),
		Reads: slices.Concat(dataGlobs, lockFiles, componentGlobs, assetGlobs), UsedIn: componentGlobs,
		CheckInputs: append([]string{legacyConfig}, templateGlobs...),
		Signature:   `^#!.*\b(node|tsx|bun|deno)\b`,
		Programs:    strings.Fields("node deno tsc typescript-language-server vtsls"),
		Toolchains:  append([]string{"$DENO_DIR", "$XDG_CACHE_HOME/deno"}, npm.Stores...),
		Variables:   []string{"DENO_DIR", "XDG_CACHE_HOME"}, Silencers: npm.Silencers,
		Install:      npm.Install("typescript-language-server@5.3.0", "typescript@5.9.3"),
		Capabilities: sdk.Capabilities{Queries: queries, Packages: true, Checks: true, FolderMoves: true, SymbolMoves: true, Formats: true},
	}, {
		ID: eslintID, Programs: []string{eslintID}, Extensions: scripts, InstallHint: eslintHint, SkipDirs: skipped, Checker: true, Toolchains: npm.Stores,
		RootMarkers: []string{flatConfig, legacyConfig, "package.json"},
	}, {
		ID: biomeID, Programs: []string{biomeID}, Extensions: scripts, InstallHint: biomeHint, SkipDirs: skipped, Checker: true, Toolchains: npm.Stores, RootMarkers: biomeConfigs,
	}}, nil
}

// Discover implements [sdk.Driver].
func (Driver) Discover(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	if err := npm.GrantAbove(ctx, s, s.Project); err != nil {
		return sdk.Discovery{}, err
	}
	switch s.Language {
	case eslintID:
		return discoverESLint(ctx, s, req), nil
	case biomeID:
		return discoverBiome(ctx, s, req), nil
	}
	if s.Nearest(req.Path, denoFiles...) == "" {
		return discoverTypeScript(ctx, s, req)
	}
	l, err := readLayout(ctx, s)
	if err != nil {
		return sdk.Discovery{}, err
	}
	if d := discoverDeno(ctx, s, req, l); d.Server != nil || d.Broken != "" {
		return d, nil
	}
	d, err := discoverTypeScript(ctx, s, req)
	if !l.isDeno(req.Path) && l.isDeno(filepath.Join(d.Root, denoFiles[0])) { // a root has only one server
		d.Root = max(nearest(l.byFolder, req.Path), nearest(l.packages, req.Path))
	}
	return d, err
}

func discoverTypeScript(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest) (sdk.Discovery, error) {
	packages, err := packageDirs(ctx, s)
	if err != nil {
		return sdk.Discovery{}, err
	}
	root, own := chooseCompiler(s, req.Path, packages)
	dirs := moduleDirs(s, root)
	if root == s.Project {
		dirs = append(dirs, packages[1:]...)
	}

	d := sdk.Discovery{Root: root, Searched: serverPlaces(s, own, dirs)}
	for _, place := range d.Searched {
		found := try(ctx, s, req, place, own, vueTools(dirs))
		d.Server, d.Broken, d.Fix = found.Server, cmp.Or(d.Broken, found.Broken), cmp.Or(d.Fix, found.Fix)
		if d.Server != nil {
			d.Server.Watch = append(installMarks(dirs), d.Server.Command[0])
			break
		}
	}
	if req.Verify && d.Server != nil {
		err = describeCoverage(ctx, s, &d)
	}
	return d, err
}

// serverPlaces lists the programs to try, the preferred first.
func serverPlaces(s *sdk.Session, own compiler, dirs []string) []string {
	var places []string
	if own.isNative() {
		places = append(places, own.program())
	}
	for _, dir := range dirs {
		places = append(places, inModules([]string{dir}, ".bin/"+tls, ".bin/"+vtsls)...)
	}
	places = append(places, sdk.OnPath(tls, vtsls)...)
	if global := compilerOnPath(s); own.dir == "" && global.isNative() {
		places = append(places, global.program())
	}
	return places
}

func try(ctx context.Context, s *sdk.Session, req sdk.DiscoverRequest, place string, own compiler, vue string) sdk.Discovery {
	d := s.Find(ctx, req, sdk.Search{Places: []string{place}, Fix: "reinstall it, and check that node is on PATH", Probe: versionProbe})
	if d.Server == nil {
		return d
	}
	server, used := d.Server, own
	server.Name = strings.TrimSuffix(server.Name, ".exe")
	if version := cmp.Or(server.Version, versionOf(s, place)); server.Name == tls && version != "" && semver.Compare("v"+version, "v"+leastTLS) < 0 {
		return sdk.Discovery{Broken: fmt.Sprintf("%s is version %s, and the least that works is %s", place, version, leastTLS), Fix: installHint}
	}
	if server.Name == native {
		server.Command = append(server.Command, "--lsp", "--stdio")
		server.Settings = encode(settings())
		return d
	}
	if !used.hasTsserver() {
		used = compilerBeside(s, place)
	}
	if !used.hasTsserver() && server.Name == tls {
		// A shim hides where the package is, and so whether it has a TypeScript.
		used = compilerOnPath(s)
		if !used.hasTsserver() && strings.Contains(resolved(place), filepath.Join("node_modules", tls)) {
			return sdk.Discovery{Broken: place + " has no TypeScript older than 7 to run", Fix: installHint}
		}
	}
	if !used.hasTsserver() {
		used = compiler{}
	}
	server.HomeFiles = map[string][]byte{}
	if version := pnpVersion(s); version != "" {
		used, server.HomeFiles = pnpStandIn(s, version)
	}
	server.Command = append(server.Command, "--stdio")
	server.SeesUnsaved, server.DriverHides, server.DriverShows = true, true, unreadGlobs
	server.Env = map[string]string{compilerVar: used.dir, "NODE_COMPILE_CACHE": filepath.Join(s.Cache, "node")}
	server.HomeFiles["node_modules/"+pluginName+"/index.js"] = plugin
	plugins := []object{{"name": pluginName, "location": s.Home, "enableForWorkspaceTypeScriptVersions": true}}
	if vue != "" {
		server.Env[vueVar] = vue
		server.HomeFiles["node_modules/"+vuePluginName+"/index.js"] = vuePlugin
		plugins = append(plugins, object{"name": vuePluginName, "location": s.Home, "enableForWorkspaceTypeScriptVersions": true, "languages": []string{"vue"}})
	}
	if server.Name == vtsls {
		server.Settings = vtslsSettings(used, plugins)
		// Without links, a definition starts where its statement does, not at the name.
		server.Capabilities = json.RawMessage(`{"textDocument": {"definition": {"linkSupport": true}}}`)
		return d
	}
	// Its own pushes go unused, and would compete with our requests.
	server.Capabilities = json.RawMessage(`{"textDocument": {"publishDiagnostics": null}}`)
	server.InitializationOptions = encode(object{
		"disableAutomaticTypingAcquisition": true,
		"plugins":                           plugins,
		"preferences":                       object{"providePrefixAndSuffixTextForRename": true, "includePackageJsonAutoImports": "off"},
		"tsserver":                          object{"path": used.tsserver(), "useSyntaxServer": "never", "useClientFileWatcher": used.takesFileEvents() && pnpVersion(s) == ""},
	})
	return d
}

func versionProbe(program string) sdk.Command {
	return sdk.Command{Args: []string{program, "--version"}}
}

// settings are those of the editor that vtsls and TypeScript 7 were written for.
func settings() object {
	language := object{
		"disableAutomaticTypeAcquisition": true,
		"reportStyleChecksAsWarnings":     false,
		"preferences":                     object{"useAliasesForRenames": true, "renameMatchingJsxTags": false, "includePackageJsonAutoImports": "off"},
		"tsserver":                        object{"useSyntaxServer": "never"},
	}
	return object{"typescript": language, "javascript": language, "js/ts": language}
}

func vtslsSettings(c compiler, plugins []object) json.RawMessage {
	all, own := settings(), object{"tsserver": object{"globalPlugins": plugins}}
	all["typescript"].(object)["validate"] = object{"enable": false} // as with the pushes of typescript-language-server
	if c.dir != "" {
		own["typescript"] = object{"globalTsdk": filepath.Dir(c.tsserver())}
	}
	all["vtsls"] = own
	return encode(all)
}

type object = map[string]any

func encode(o object) json.RawMessage {
	data, _ := json.Marshal(o)
	return data
}
