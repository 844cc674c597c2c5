package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/kit/fspath"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A state is what the driver remembers of one server. The server restarts when
// its configuration, its environment or the installed packages change.
type state struct {
	starts   reach.Cache[[]startStep]
	lastTOML struct{ text, fault string } // what the interpreter was last asked about

	loaded  bool
	failure string // why the server ignores the project's configuration
	notices []string

	config     config
	env        environment
	editables  []string
	frameworks []*framework // those that lack stubs

	faulty  set // the files whose last verdict had errors
	altered set // the last names of the modules that were edited in place

	links    links
	mirrored map[string]int // the version of each document that is open through a link

	graph     *reach.Graph
	current   *sdk.Session      // for the graph's questions
	roots     map[string]string // by folder
	providers map[string]set    // files, by the last part of their module's name; nil until needed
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
	v.current = s
	if !v.loaded {
		if err := v.load(ctx); err != nil {
			return v, err
		}
	}
	v.graph.Update(s)
	v.starts.Parse = startStepsOf
	v.starts.Update(s)
	var changed []string
	reshaped := false
	for _, change := range s.Changes {
		switch {
		case isSource(change.Path) && change.Kind == sdk.Changed:
			changed = append(changed, change.Path)
		case isSource(change.Path), filepath.Base(change.Path) == typedMarker:
			reshaped, v.providers = true, nil
		default:
			clear(v.roots)
		}
	}
	if reshaped {
		if err := v.links.find(ctx, s); err != nil {
			return v, err
		}
	}
	if err := v.mirror(ctx); err != nil {
		return v, err
	}
	if v.isTy() { // it acts on the host's events at once
		return v, nil
	}
	if reshaped || len(changed) > mostResent {
		return v, v.reload(ctx)
	}
	// Only a didChange is sure to reach a file's importers. A didOpen does not,
	// and the server acts late on events from outside the folders that it includes.
	for _, path := range changed {
		if _, err := s.Resend(ctx, path, nil); err != nil {
			return v, v.reload(ctx) // it is gone again, too large to open or not the project's
		}
	}
	return v, nil
}

func (v server) load(ctx context.Context) (err error) {
	st := v.state
	v.faulty, v.altered, v.links, v.mirrored = set{}, set{}, links{}, map[string]int{}
	v.graph = reach.NewGraph(language(v.links, func(importer string, i reach.Import, path string) bool {
		return server{st.current, st}.leadsTo(importer, i, path)
	}))
	v.config, v.roots = configOf(v.Session, v.Server.Name, v.Root), map[string]string{}
	v.env, err = findEnvironment(ctx, v.Session, v.Root, v.config)
	if err != nil {
		return err
	}
	v.editables = v.env.editables(v.Session)
	v.frameworks = v.env.frameworksWithoutStubs()
	if err := v.links.find(ctx, v.Session); err != nil {
		return err
	}
	if _, err := v.Track(ctx, v.foldersOutside()...); err != nil {
		v.notices = []string{fmt.Sprintf("changes to editable installs may go unseen: %v", err)}
	}
	if v.isTy() {
		err = v.awaitTy(ctx)
	} else {
		err = v.awaitLoad(ctx, 0)
	}
	v.loaded = err == nil
	return err
}

// foldersOutside returns those beside the project whose sources it imports as they are.
func (v server) foldersOutside() []string {
	dirs := slices.Concat(v.editables, v.config.extraPaths, filepath.SplitList(v.Server.Env["PYTHONPATH"]))
	dirs = slices.AppendSeq(dirs, maps.Values(v.links))
	return slices.DeleteFunc(dirs, func(dir string) bool {
		return !filepath.IsAbs(dir) || fspath.Within(v.Origin, dir) || fspath.Within(dir, v.Origin) || isSite(dir)
	})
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

const methodNotFound = -32601

// awaitLoad returns once the server has listed the project's files. Until then it silently leaves out most.
func (v server) awaitLoad(ctx context.Context, after sdk.Cursor) error {
	for {
		n, err := v.Await(ctx, after, "window/logMessage")
		if err != nil {
			return err
		}
		after = n.Cursor
		var log struct{ Message string }
		_ = json.Unmarshal(n.Params, &log)
		if failure := configFailure.FindString(log.Message); failure != "" {
			v.failure = loadFailure(failure)
		}
		if listed.MatchString(log.Message) {
			break
		}
	}
	// While it applies settings the server holds messages back, and may then take them out of order.
	_, err := v.Pull(ctx, filepath.Join(v.Root, "no such module.py"))
	if refusal, ok := errors.AsType[*sdk.ResponseError](err); ok && refusal.Code == methodNotFound {
		r := releaseOf(v.Server.Name)
		return fmt.Errorf("%s; %s", r.tooOld(v.Server.Version), r.upgrade())
	}
	return err
}

func (v server) read(path string) string {
	text, _ := reach.Read(v.Session, path)
	return text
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

// unlisted reports whether the server passes over a file. pyright does so
// in folders like .github too, and sees any file that is open.
func (v server) unlisted(path string) bool {
	return v.config.standing(v.Root, path) != included || !v.isTy() && strings.Contains(strings.TrimPrefix(path, v.Root), separator+".")
}
