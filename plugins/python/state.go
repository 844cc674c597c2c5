package python

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/plugins/internal/fspath"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A state is what the driver remembers of one server.
type state struct {
	loaded  bool
	failure string // why the server ignores the project's configuration
	config  config
	graph   *graph            // nil until needed
	roots   map[string]string // by folder
	unseen  set               // the files that are foreign, excluded or hidden; nil until needed

	importers map[string][]string // by file, until something changes
}

// A server is a session whose server has taken in every change.
type server struct {
	*sdk.Session
	*state
}

// With more changed files than this, it is quicker to have the server read them all again.
const mostResent = 100

func attach(ctx context.Context, s *sdk.Session) (server, error) {
	v := server{s, sdk.Memory[state](s)}
	if len(s.Changes) > 0 || v.importers == nil {
		v.importers = map[string][]string{}
	}
	reshaped := len(s.Changes) > mostResent
	for _, change := range s.Changes {
		reshaped = reshaped || change.Kind != sdk.Changed
		if change.Kind != sdk.Changed || !isSource(change.Path) {
			v.unseen = nil
		}
		if !isSource(change.Path) {
			clear(v.roots)
		} else if v.graph != nil {
			v.graph.update(s, change.Path)
		}
	}
	if !v.loaded {
		v.config, v.roots = readConfig(s, s.Root), map[string]string{}
		if err := v.awaitLoad(ctx, 0); err != nil {
			return v, err
		}
		v.loaded = true
	}
	if reshaped {
		return v, v.reload(ctx)
	}
	// Only a didChange is sure to reach a file's importers. A didOpen does not,
	// and the server acts late on events from outside the folders that it includes.
	for _, change := range s.Changes {
		if isSource(change.Path) {
			if _, err := s.Resend(ctx, change.Path, nil); err != nil {
				return v, v.reload(ctx) // it is gone again, or too large to open
			}
		}
	}
	return v, nil
}

// reload makes the server list the files again, and forget where imports led.
func (v server) reload(ctx context.Context) error {
	status, err := v.Status(ctx)
	if err != nil {
		return err
	}
	if err := v.Notify(ctx, "workspace/didChangeConfiguration", map[string]any{"settings": v.Server.Settings}); err != nil {
		return err
	}
	return v.awaitLoad(ctx, status.Cursor)
}

var (
	listed        = regexp.MustCompile(`^(Found \d+ source files?|No source files found\.)$`)
	configFailure = regexp.MustCompile(`^Config file .* could not be (parsed|read)`)
)

// awaitLoad returns once the server has listed the project's files. Until then it silently leaves out most.
func (v server) awaitLoad(ctx context.Context, after sdk.Cursor) error {
	for {
		n, err := v.Await(ctx, after, "window/logMessage")
		if err != nil {
			return err
		}
		var log struct{ Message string }
		_ = json.Unmarshal(n.Params, &log)
		if failure := configFailure.FindString(log.Message); failure != "" {
			v.failure = fmt.Sprintf("the Python project does not load: %s; correct that file", failure)
		}
		if after = n.Cursor; listed.MatchString(log.Message) {
			break
		}
	}
	// While it applies settings the server holds messages back, and may then take them out of order.
	_, err := v.Pull(ctx, filepath.Join(v.Root, "no such module.py"))
	return err
}

func (v server) read(path string) string {
	content, _ := v.ReadFile(path)
	return string(content)
}

func (v server) rootOf(path string) string {
	dir := filepath.Dir(path)
	if v.roots[dir] == "" {
		v.roots[dir] = rootOf(v.Session, path)
	}
	return v.roots[dir]
}

// foreign reports whether another server serves a file.
func (v server) foreign(path string) bool { return v.rootOf(path) != v.Root }

func (v server) excluded(path string) bool { return !v.foreign(path) && !v.config.covers(v.Root, path) }

// hidden reports whether a file is in a folder like .github, which the server passes over unless the file is open.
func (v server) hidden(path string) bool {
	return strings.Contains(strings.TrimPrefix(path, v.Root), string(filepath.Separator)+".")
}

func (v server) loadGraph(ctx context.Context) error {
	if v.graph != nil {
		return nil
	}
	g, err := readGraph(ctx, v.Session)
	if err == nil {
		v.graph = g
	}
	return err
}

// linksTo is [graph.linksTo], less the links from other roots that only share the module's name.
func (v server) linksTo(path string) map[string][]link {
	found, module := v.graph.linksTo(path), moduleOf(path)
	for importer, links := range found {
		root := v.rootOf(importer)
		if root == v.rootOf(path) {
			continue
		}
		found[importer] = slices.DeleteFunc(links, func(l link) bool {
			if filepath.IsAbs(l.module) {
				return false
			}
			own := func(other string) bool { return l.leadsTo(moduleOf(other)) && v.rootOf(other) == root }
			insidePackage := fspath.Exists(filepath.Join(module[:len(module)-len(l.module)], "__init__.py"))
			return insidePackage || slices.ContainsFunc(slices.Collect(maps.Keys(v.graph.providers[filepath.Base(module)])), own)
		})
	}
	maps.DeleteFunc(found, func(_ string, links []link) bool { return len(links) == 0 })
	return found
}

// withImporters returns some files and all that import them, however indirectly, nearest first.
func (v server) withImporters(paths []string) []string {
	var found []string
	for reached := (set{}); len(paths) > 0; paths = paths[1:] {
		if path := paths[0]; !reached[path] {
			reached[path], found = true, append(found, path)
			if _, known := v.importers[path]; !known {
				v.importers[path] = slices.Sorted(maps.Keys(v.linksTo(path)))
			}
			paths = append(paths, v.importers[path]...)
		}
	}
	return found
}
