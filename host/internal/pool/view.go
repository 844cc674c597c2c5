package pool

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A tracker works out how the view differs from the last one that a reader was shown.
type tracker struct {
	feed *workspace.Feed
	view workspace.View
}

func (t *tracker) advance(view workspace.View) []sdk.Change {
	onDisk := map[string]workspace.Change{}
	for _, c := range t.feed.Take() {
		onDisk[c.Path] = c
	}
	for _, overrides := range []workspace.View{t.view, view} {
		for path := range overrides {
			if _, known := onDisk[path]; !known {
				exists := workspace.Stamp(path) != ""
				onDisk[path] = workspace.Change{Path: path, Existed: exists, Exists: exists}
			}
		}
	}
	var changes []sdk.Change
	for _, path := range slices.Sorted(maps.Keys(onDisk)) {
		change := sdk.Change{Path: path, Kind: sdk.Changed}
		if !view.Has(path, onDisk[path].Exists) {
			change.Kind = sdk.Deleted
		} else if !t.view.Has(path, onDisk[path].Existed) {
			change.Kind = sdk.Created
		}
		changes = append(changes, change)
	}
	t.view = view
	return changes
}

// withLinks repeats each change under the names that links give its file.
func (p *Project) withLinks(changes []sdk.Change) []sdk.Change {
	for _, change := range changes {
		for _, link := range p.LinksTo(change.Path) {
			changes = append(changes, sdk.Change{Path: link, Kind: change.Kind})
		}
	}
	return changes
}

// overlays returns a view as open documents, if this server can be shown it that way.
func (p *Project) overlays(t *Target, view workspace.View) (map[string]string, bool) {
	config, overlays := t.Server, map[string]string{}
	for path, content := range view {
		onDisk, rel := workspace.Stamp(path) != "", p.Rel(path)
		switch {
		case len(p.LinksTo(path)) > 0: // the server would read the disk's text under those names
			return nil, false
		case (content != nil && onDisk || config.DriverHides) && drivers.Match(config.DriverShows, rel) && !t.Language.AffectsDiscovery(rel):
		case !t.Language.IsSource(path) || t.Language.IsManifest(rel):
			return nil, false
		case content != nil && (onDisk || config.SeesUnsaved):
			overlays[path] = *content
		case content == nil && config.DriverHides:
		case content == nil && onDisk && config.Tombstone != "":
			overlays[path] = config.Tombstone
		case content != nil || onDisk:
			return nil, false
		}
	}
	return overlays, true
}

// session brings the server, if one is wanted, and the driver up to date with a view.
func (r *run) session(ctx context.Context, view workspace.View, connected bool) (*drivers.Session, error) {
	session := r.site.session(r.target.Root, r.target.Server, view)
	r.excuseCommands(session)
	session.Track, session.Grant = r.track, r.grant
	var s *process
	if connected {
		var err error
		if s, err = r.connect(ctx); err != nil {
			return nil, err
		}
	}
	if err := r.project.Refresh(); err != nil {
		return nil, err
	}
	if connected {
		overlays, _ := r.project.overlays(r.target, view)
		if err := s.conn.Present(overlays, r.project.withLinks(r.forServer.advance(nil))); err != nil {
			return nil, err
		}
		session.Conn = s.conn
	}
	for _, c := range r.forDriver.advance(view) {
		if c.Kind != sdk.Changed || r.unsentChanges[c.Path] != sdk.Created {
			r.unsentChanges[c.Path] = c.Kind
		}
	}
	for _, path := range slices.Sorted(maps.Keys(r.unsentChanges)) {
		session.Changes = append(session.Changes, sdk.Change{Path: path, Kind: r.unsentChanges[path]})
	}
	r.project.pool.mu.Lock()
	defer r.project.pool.mu.Unlock()
	session.Run, session.LiveRuns = r.id, slices.Collect(maps.Keys(r.project.pool.runs))
	return session, nil
}

// grant ends the operation if the server must start again to read the paths.
func (r *run) grant(paths []string) error {
	r.site.grant(paths)
	if r.lacksGrant() {
		return sdk.ErrRestart
	}
	return nil
}

// track adds inputs, and tells the server at once of those that it may have read before they changed.
func (r *run) track(paths []string) ([]string, error) {
	if err := r.grant(paths); err != nil {
		return nil, err
	}
	changed, err := r.project.AddInputs(r.target.Language.ID, paths, r.began)
	if process := r.running(); process != nil && len(changed) > 0 {
		var events []sdk.Change
		for _, path := range changed {
			events = append(events, sdk.Change{Path: path, Kind: sdk.Changed})
		}
		err = errors.Join(err, process.conn.Announce(events))
	}
	return changed, err
}

// excuseCommands keeps a long build from being taken for a stuck server.
func (r *run) excuseCommands(session *drivers.Session) {
	exec := session.Exec
	session.Exec = func(ctx context.Context, c sdk.Command) (sdk.Output, error) {
		defer r.watchdog.excuse()()
		return exec(ctx, c)
	}
}

// diagnoseOnCopy shows a view to a second server, which lives for this one verdict.
func (r *run) diagnoseOnCopy(ctx context.Context, view workspace.View, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	r.site.mu.Lock()
	defer r.site.mu.Unlock()
	if err := r.site.show(view); err != nil {
		return sdk.Verdict{}, err
	}
	at, tree := r.site.copied(), r.site.copy
	files := make([]string, len(req.Files))
	for i, path := range req.Files {
		files[i] = tree.In(path)
	}
	req.Files, req.Edits = files, slices.Clone(req.Edits)
	for i := range req.Edits {
		req.Edits[i].Path = tree.In(req.Edits[i].Path)
	}

	d, err := r.project.discoverAt(ctx, at, view, tree.In(r.target.path), r.target.Server.Version != "")
	if err != nil {
		return sdk.Verdict{}, err
	}
	if d.Server == nil || len(d.Server.Command) == 0 {
		return sdk.Verdict{}, errors.New("no server was found for the old text")
	}
	if !workspace.Within(tree.Path, d.Root) {
		d.Root = tree.Path
	}
	grantServer(at.grants, at.language, *d.Server)
	if err := at.prepareHome(*d.Server); err != nil {
		return sdk.Verdict{}, err
	}
	s, err := at.start(d.Root, *d.Server, r.watchdog.hear)
	if err != nil {
		return sdk.Verdict{}, errors.New(err.Error()) // not a startError, which would count against the first server
	}
	defer s.stop(false)
	if err := s.conn.Ready(ctx); err != nil {
		return sdk.Verdict{}, s.cause(err)
	}
	session := at.session(d.Root, *d.Server, view)
	session.Conn = s.conn
	r.excuseCommands(session)
	verdict, err := r.driver.Diagnose(ctx, session, req)
	for i, path := range verdict.Later.Files {
		verdict.Later.Files[i] = tree.Out(path)
	}
	for i := range verdict.Files {
		file := &verdict.Files[i]
		file.Uncovered = tree.Out(file.Uncovered)
		file.Path, file.Reason = tree.Out(file.Path), tree.Out(file.Reason)
		for j := range file.Diagnostics {
			file.Diagnostics[j].Message = tree.Out(file.Diagnostics[j].Message)
		}
	}
	return verdict, err
}
