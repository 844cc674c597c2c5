package typescript

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

// A state is what the driver remembers of one run of a server.
type state struct {
	options options
	index   *index
	words   reach.Cache[string] // for workspace symbols
	plan    *plan               // nil if the last attempt to make one failed

	loaded    map[string]*project // by the name of the program
	standIns  map[string]standIn  // likewise
	amended   map[string]string   // the project's own configurations that the server has with another text
	ghosts    map[string]string   // the sources that the view and the disk do not both have
	shown     map[string]string   // all those, and the stand-ins'
	imaginary map[string]string   // the open documents that the host does not know of
	version   int                 // of the last of those
	tracked   set                 // the imports of installed packages that the host follows

	garbled set // the sources that had syntax errors when last seen
	parses  set // those that had none, and have not changed since
	unsaved set // the files that the view has had with another text than the disk's

	builds map[string]map[string][]sdk.Diagnostic // by configuration, then file; until anything changes
}

// options are those of the setting languages.typescript.
type options struct{ PlainJavaScript bool }

func optionsOf(s *sdk.Session) (options, error) {
	o := options{PlainJavaScript: true}
	err := s.Options(&o)
	return o, err
}

// A project is a program as the server has it.
type project struct {
	config   string // empty if the server has it otherwise than planned
	anchor   string // a file that keeps it loaded while open
	disabled bool   // tsserver found it too large
}

// A server is a session with its state up to date.
type server struct {
	*sdk.Session
	*state
	open      set
	refreshed set // the anchors that have been asked about in this operation
}

func attach(ctx context.Context, s *sdk.Session) (*server, error) {
	v := &server{s, sdk.Memory[state](s), set{}, set{}}
	status, err := s.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, d := range status.Open {
		v.open[d.Path] = true
	}
	started := v.index != nil
	if !started {
		if err := v.start(ctx); err != nil {
			return nil, err
		}
	}
	v.words.Update(s)
	for _, change := range s.Changes {
		v.parses[change.Path] = false
		v.unsaved[change.Path] = s.Overridden(change.Path)
		v.builds = nil
	}
	hasOtherGhosts, err := v.updateGhosts(ctx)
	if err != nil {
		return nil, err
	}
	reload, err := v.replan(ctx)
	if err == nil {
		err = errors.Join(v.show(ctx), v.forget(ctx, v.probe()), v.catchUp(ctx, started && reload || hasOtherGhosts))
	}
	if err != nil {
		v.plan = nil
	}
	return v, err
}

func (v *server) start(ctx context.Context) error {
	options, err := optionsOf(v.Session)
	if err == nil && v.Server.Name != native {
		err = v.loadPlugin(ctx)
	}
	x := newIndex()
	if err == nil {
		x.vueGap, err = v.vueGap(ctx)
	}
	if err == nil {
		*v.state = state{
			options: options, index: x, words: reach.Cache[string]{Parse: distinctWords},
			standIns: map[string]standIn{}, imaginary: map[string]string{},
			tracked: set{}, garbled: set{}, parses: set{}, unsaved: set{},
		}
	}
	return err
}

// replan brings the plan, and what the server is shown, up to date. It reports whether the server must read its projects again.
func (v *server) replan(ctx context.Context) (reload bool, err error) {
	l := v.index.layout
	if v.plan == nil || slices.ContainsFunc(v.Changes, func(c sdk.Change) bool { return l.dependsOn(c.Path) }) {
		clear(v.parses)
		reload = true
		if l, err = readLayout(ctx, v.Session); err != nil {
			return false, err
		}
	}
	moved, err := v.index.update(ctx, v.Session, l)
	if err != nil || !moved {
		return reload, err
	}
	v.plan, v.loaded = newPlan(v.index, v.Project), map[string]*project{}
	amended := v.amendments()
	reload = reload || !maps.Equal(amended, v.amended)
	v.amended = amended
	if err := errors.Join(v.dropOldStandIns(ctx), v.show(ctx)); err != nil {
		return false, err
	}
	rewritten, err := v.trackPackages(ctx)
	return reload || rewritten, err
}

func (v *server) keepOpen(ctx context.Context, path string) error {
	if _, imaginary := v.imaginary[path]; imaginary || v.open[path] {
		return nil
	}
	if _, err := v.Open(ctx, path); err != nil {
		return cmp.Or[error](ctx.Err(), unreadable{err})
	}
	v.open[path] = true
	return nil
}

// An unreadable error is the host's refusal to open a file, which costs only that file its answer.
type unreadable struct{ error }

// home returns the program that checks a file first, or nil.
func (v *server) home(path string) *program {
	if holders := v.plan.holders[path]; len(holders) > 0 {
		return holders[0]
	}
	return nil
}

// load returns the project of a program, once the server can answer for a file of it.
// It opens one file of each, since every open file slows each later edit.
func (v *server) load(ctx context.Context, p *program, path string) (*project, error) {
	if p == nil {
		return &project{anchor: path}, v.keepOpen(ctx, path)
	}
	loaded := v.loaded[p.name()]
	if loaded == nil {
		var err error
		if loaded, err = v.openProject(ctx, p, path); err != nil {
			return nil, err
		}
		v.loaded[p.name()] = loaded
	}
	switch {
	case loaded.config == "":
		return loaded, v.keepOpen(ctx, path)
	case v.open[path] && v.plan.isFoundBy(p, path):
		return loaded, nil
	}
	if err := v.keepOpen(ctx, loaded.anchor); err != nil || v.plan.isFoundBy(p, path) {
		return loaded, err
	}
	return loaded, v.refresh(ctx, loaded.anchor)
}

func (v *server) openProject(ctx context.Context, p *program, path string) (*project, error) {
	candidates := append([]string{path}, p.roots...)
	if i := slices.IndexFunc(candidates, func(path string) bool { return v.plan.isFoundBy(p, path) }); i >= 0 {
		if err := v.keepOpen(ctx, candidates[i]); err != nil {
			return nil, err
		}
		return v.confirm(ctx, p.config.path, candidates[i])
	}
	in, known := v.standIns[p.name()]
	if !known {
		in = v.newStandIn(p)
		v.standIns[p.name()] = in
	}
	if err := errors.Join(v.show(ctx), v.imagine(ctx, in.anchor, "typescript", "")); err != nil {
		return nil, err
	}
	return v.confirm(ctx, in.config, in.anchor)
}

// confirm asks whether an open file has made the server load a configuration.
func (v *server) confirm(ctx context.Context, config, anchor string) (*project, error) {
	if v.Server.Name == native {
		return &project{config: config, anchor: anchor}, nil
	}
	return v.tsserverProject(ctx, config, anchor)
}

func (v *server) failure(path string, p *program, loaded *project) string {
	if loaded.disabled {
		return "tsserver gave up on " + relative(v.Session, loaded.config) + ", which has too much JavaScript; exclude built files there"
	}
	if p == nil {
		return v.index.failure(path, nil)
	}
	return v.index.failure(path, p.config)
}

func document(path string) object { return object{"textDocument": object{"uri": sdk.URI(path)}} }

func refused(err error) bool {
	_, ok := errors.AsType[*sdk.ResponseError](err)
	return ok
}
