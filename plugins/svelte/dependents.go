package svelte

import (
	"context"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/kit/npm"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A layout says loosely where imports lead: a relative one to its path, and any other to
// the files that are named as it ends, or to all those of the package that it names.
type layout struct {
	packages map[string]string   // names, by folder
	aliases  map[string][]string // the targets of those that have no wildcard
	configs  string              // all their texts
	apps     []string            // the folders that SvelteKit generates files for
}

var aliasEntry = regexp.MustCompile(`"([^"*]+)"\s*:\s*(?:\[|\{\s*"\w+"\s*:)?\s*"([^"*]*/[^"*]*)"`)

func readLayout(ctx context.Context, s *sdk.Session) (*layout, error) {
	paths, err := s.Files(ctx, "package.json", "tsconfig*.json", "jsconfig*.json")
	l := &layout{packages: map[string]string{}, aliases: map[string][]string{}}
	for _, path := range paths {
		dir := filepath.Dir(path)
		text, _ := reach.Read(s, path)
		if filepath.Base(path) == "package.json" {
			p, _ := npm.Read(s, dir)
			l.packages[dir] = p.Name
		} else if strings.Contains(text, kitDir+"/tsconfig") && !slices.Contains(l.apps, dir) {
			l.apps = append(l.apps, dir)
			generated, _ := reach.Read(s, filepath.Join(dir, kitDir, "tsconfig.json"))
			text += generated
		}
		l.configs += text
	}
	for _, m := range aliasEntry.FindAllStringSubmatch(l.configs, -1) {
		l.aliases[m[1]] = append(l.aliases[m[1]], m[2])
	}
	return l, err
}

// isConfig reports whether a file configures the server, or is extended by one that does.
func (l *layout) isConfig(path string) bool {
	return matches(configGlobs, path) || filepath.Ext(path) == ".json" && strings.Contains(l.configs, "/"+filepath.Base(path)+`"`)
}

func nameKey(path string) string {
	return "name:" + strings.TrimLeft(filepath.Base(stem(path)), "$@~#")
}

func (l *layout) keysOf(path string) []string {
	dir := filepath.Dir(path)
	keys := []string{stem(path), nameKey(path)}
	if filepath.Base(stem(path)) == "index" {
		keys = append(keys, dir, nameKey(dir))
	}
	for root, name := range l.packages {
		if name != "" && fspath.Within(root, path) {
			keys = append(keys, "package:"+name)
		}
	}
	return append(keys, routeKeysOf(path)...)
}

func (l *layout) resolve(importer, module string) (keys []string) {
	if module == routeModule {
		return routesAbove(importer)
	}
	if strings.HasPrefix(module, ".") {
		return []string{stem(filepath.Join(filepath.Dir(importer), module))}
	}
	for _, target := range append([]string{module}, l.aliases[module]...) {
		keys = append(keys, nameKey(target))
	}
	segments := strings.Split(module, "/")
	if strings.HasPrefix(module, "@") && len(segments) > 1 {
		return append(keys, "package:"+segments[0]+"/"+segments[1])
	}
	return append(keys, "package:"+segments[0])
}

const scriptGap = "it uses a component whose properties or exports changed, and only svelte-check checks a script against those; run `npx svelte-check`"

// addDependents lists the components that some edits can affect.
func (st *state) addDependents(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest, verdict *sdk.Verdict) error {
	var changes []reach.Change
	var restated []string // the components that state other properties or exports now
	for _, edit := range req.Edits {
		before := string(edit.Before)
		after, _ := reach.Read(s, edit.Path)
		if st.layout.isConfig(edit.Path) || declaresGlobals(edit.Path, before) || declaresGlobals(edit.Path, after) {
			verdict.RestUnknown = true
		}
		change := st.graph.Change(s, edit)
		// Its importers have seen a component that could not be parsed as one with no type.
		if st.garbled[edit.Path] {
			change.Changed = append(change.Changed, reach.All)
		}
		changes = append(changes, change)
		if isComponent(edit.Path) && !edit.Created && signatureOf(before) != signatureOf(after) {
			restated = append(restated, edit.Path)
			verdict.Names = append(verdict.Names, strings.TrimSuffix(filepath.Base(edit.Path), filepath.Ext(edit.Path)))
		}
	}
	reached, err := st.graph.Dependents(ctx, s, changes)
	if err != nil {
		return err
	}
	for _, path := range reached {
		if isComponent(path) {
			verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path})
			continue
		}
		text, _ := reach.Read(s, path)
		verdict.RestUnknown = verdict.RestUnknown || declaresGlobals(path, text)
	}
	for _, component := range restated {
		for _, path := range slices.Sorted(maps.Keys(st.graph.Importers(component))) {
			if text, _ := reach.Read(s, path); isScript(path) && fspath.Exists(component) && usesComponent(text, component) {
				verdict.Files = append(verdict.Files, sdk.FileVerdict{Path: path, Uncovered: scriptGap})
			}
		}
	}
	return nil
}
