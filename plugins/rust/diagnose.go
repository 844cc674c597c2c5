package rust

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
	"github.com/houstonlsp/houston-lsp/sdk/reach"
)

const (
	noManifest = "it is in no crate, since there is no Cargo.toml above it"
	notInBuild = "it is in no crate that cargo check builds here; declare it with `mod`, or see that no feature or cfg leaves it out"

	// wholeBuild is the batch size, since one run of cargo answers for any number of files.
	wholeBuild = 1 << 20
)

// Diagnose implements [sdk.Diagnoser].
func (Driver) Diagnose(ctx context.Context, s *sdk.Session, req sdk.DiagnoseRequest) (sdk.Verdict, error) {
	st, err := update(ctx, s)
	if err != nil {
		return sdk.Verdict{}, err
	}
	d := &diagnosis{state: st, session: s, req: req, files: findings{}, verdict: sdk.Verdict{Rest: sdk.Final, Batch: wholeBuild}}
	d.asked = slices.Clone(req.Files)
	for _, edit := range req.Edits {
		d.asked = appendNew(d.asked, edit.Path)
	}
	var workspaces []string
	for _, path := range d.asked {
		if isSource(path) || filepath.Base(path) == manifestName {
			workspaces = appendNew(workspaces, st.workspaceOf(s, path))
		} else { // an included file may lie anywhere
			workspaces = appendNew(workspaces, st.workspaceOf(s, filepath.Join(s.Root, manifestName)))
		}
	}
	if len(workspaces) == 0 { // a baseline for a manifest
		workspaces = appendNew(nil, st.workspaceOf(s, filepath.Join(s.Root, manifestName)))
	}
	for _, workspace := range workspaces {
		if err := d.checkOwn(ctx, workspace); err != nil {
			return sdk.Verdict{}, err
		}
	}
	d.related = workspaces
	if len(req.Edits) > 0 {
		includers, err := d.includingWorkspaces(ctx)
		if err != nil {
			return sdk.Verdict{}, err
		}
		reached := appendNew(slices.Clone(workspaces), includers...)
		users := slices.Concat(reached[len(workspaces):], st.users(s, appendNew(reached, s.Root)...))
		d.related = slices.Concat(workspaces, users)
		if err := d.checkUsers(ctx, users); err != nil {
			return sdk.Verdict{}, err
		}
	}
	changes := changesOf(s, req.Edits)
	d.verdict.Names = reach.Lost(changes)
	if !d.unloaded {
		if err := d.checkVariants(ctx, changes); err != nil {
			return sdk.Verdict{}, err
		}
	}
	if err := d.nameExamples(ctx); err != nil {
		return sdk.Verdict{}, err
	}
	return d.finish(), nil
}

// includingWorkspaces returns those that name an edited file by its path. Within one workspace, cargo sees to that.
func (d *diagnosis) includingWorkspaces(ctx context.Context) (workspaces []string, err error) {
	isElsewhere := func(dir string) bool {
		return d.workspaceOf(d.session, filepath.Join(dir, manifestName)) != d.session.Root
	}
	if !slices.ContainsFunc(d.packages, isElsewhere) {
		return nil, nil
	}
	readers, err := Driver{}.Trace(ctx, d.session, d.asked)
	for _, path := range d.asked {
		for _, reader := range readers[path] {
			workspaces = appendNew(workspaces, d.workspaceOf(d.session, reader))
		}
	}
	return workspaces, err
}

// finish turns the findings into the verdict.
func (d *diagnosis) finish() sdk.Verdict {
	for _, name := range slices.Sorted(maps.Keys(d.standIns)) {
		d.verdict.Notices = append(d.verdict.Notices, variableNotice(name, true))
	}
	for _, path := range d.req.Files {
		switch {
		case d.files[path] != nil || d.req.Purpose == sdk.ForDependents:
		case d.packageOf(d.session, path) == "":
			d.files.limit(path, sdk.Unreached, noManifest)
		default:
			d.files.limit(path, sdk.Unreached, notInBuild)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(d.files)) {
		file := d.files[path]
		slices.SortStableFunc(file.Diagnostics, func(a, b sdk.Diagnostic) int {
			return cmp.Or(a.Start.Line-b.Start.Line, a.Start.Character-b.Start.Character, cmp.Compare(a.Message, b.Message))
		})
		if d.verdict.Rest != sdk.Final || file.State != sdk.Final || len(file.Diagnostics) > 0 || file.Uncovered != "" {
			d.verdict.Files = append(d.verdict.Files, *file)
		}
	}
	return d.verdict
}

// A diagnosis is a verdict in the making.
type diagnosis struct {
	*state
	session *sdk.Session
	req     sdk.DiagnoseRequest
	asked   []string // the request's files and edits
	files   findings
	verdict sdk.Verdict

	related  []string // the workspaces asked about, and those that use them
	unloaded bool     // cargo could not load one of the first

	inMain    map[string]bool       // the files that the main build looked at
	builtSets map[featureSet]string // each with its obstacle, if any
}

// checkOwn checks a workspace that holds an edit. It tries the whole at once,
// because a part of it can get other features, and so be compiled a second time.
func (d *diagnosis) checkOwn(ctx context.Context, workspace string) error {
	s, limited := d.session, ctx
	edited, selection := d.editedPackages(workspace)
	if d.built[workspace] && len(d.req.Edits) > 0 && len(edited) > 0 && len(edited) < len(d.members(s, workspace)) {
		var cancel context.CancelFunc
		limited, cancel = context.WithTimeout(ctx, d.ownTime[workspace]+d.req.DependentsTimeout)
		defer cancel()
	}
	b, err := d.checkAll(limited, s, workspace)
	partial := err != nil && limited.Err() != nil && ctx.Err() == nil
	if partial {
		if b, err = d.check(ctx, s, workspace, workspace, append(selection, d.mainFlags(s, workspace, edited)...)...); err == nil {
			d.ownTime[workspace] = time.Since(b.began)
		}
	}
	if err != nil {
		return err
	}
	d.built[workspace] = d.built[workspace] || len(b.crates) > 0
	d.unloaded = d.unloaded || len(b.crates) == 0
	if !b.succeeded && len(d.verdict.Missing.Names) == 0 {
		d.verdict.Missing = d.missing(s, workspace, b.stderr)
	}
	if err := d.take(ctx, b, func(string) bool { return true }); err != nil || !partial {
		return err
	}
	d.verdict.Rest = sdk.Unreached
	sources, err := d.sources(ctx, s, workspace)
	for _, path := range sources {
		if d.files[path] == nil && !slices.Contains(edited, d.packageOf(s, path)) {
			d.files.limit(path, sdk.Unreached, "")
		}
	}
	return err
}

// editedPackages returns the folders of the packages asked about, and the flags
// that select them. There are none if the edit may be to the workspace itself.
func (d *diagnosis) editedPackages(workspace string) (dirs, flags []string) {
	for _, path := range d.asked {
		dir := d.packageOf(d.session, path)
		if d.workspaceOf(d.session, path) != workspace || slices.Contains(dirs, dir) {
			continue
		}
		name := d.at(d.session, dir).Package.Name
		if name == "" || !isSource(path) {
			return nil, nil
		}
		dirs, flags = append(dirs, dir), append(flags, "--package="+name)
	}
	return dirs, flags
}

// checkUsers checks other workspaces, for as long as dependents may take.
func (d *diagnosis) checkUsers(ctx context.Context, workspaces []string) error {
	s := d.session
	limited, cancel := context.WithTimeout(ctx, d.req.DependentsTimeout)
	defer cancel()
	for _, workspace := range workspaces {
		b, err := d.checkAll(limited, s, workspace)
		if err == nil && len(b.crates) > 0 {
			// It compiles the edited crate too, perhaps with other features.
			if err := d.take(ctx, b, func(path string) bool { return d.workspaceOf(s, path) == workspace }); err != nil {
				return err
			}
			continue
		}
		var reason string
		if err == nil {
			reason = b.obstacle()
		} else if limited.Err() == nil {
			reason = err.Error()
		}
		sources, err := d.sources(ctx, s, workspace)
		if err != nil {
			return err
		}
		for _, path := range sources {
			d.files.limit(path, sdk.Unreached, reason)
		}
	}
	return nil
}

// take adds a build's findings on the wanted files, and marks those that a failure kept it from.
func (d *diagnosis) take(ctx context.Context, b *build, wanted func(path string) bool) error {
	found, err := b.findings(d.layout)
	if err != nil {
		return err
	}
	for path, file := range found {
		if d.files[path] == nil && wanted(path) {
			d.files[path] = file
		}
	}
	for dir, p := range b.packages {
		if p.features != nil && wanted(filepath.Join(dir, manifestName)) {
			d.compiled[dir] = p
		}
	}
	for _, name := range slices.Sorted(slices.Values(b.unset)) {
		d.verdict.Notices = appendNew(d.verdict.Notices, variableNotice(name, false))
	}
	if strings.Contains(b.stderr, "NotPresent") {
		d.verdict.Notices = appendNew(d.verdict.Notices, scriptVariableNotice)
	}
	obstacle := b.obstacle()
	if obstacle == "" {
		return nil
	}
	d.verdict.Rest = min(d.verdict.Rest, sdk.Masked)
	reason := "it is in no crate that was compiled: " + obstacle
	if len(b.crates) == 0 {
		reason = "the workspace does not load: " + obstacle
	}
	for _, path := range d.asked {
		if d.workspaceOf(d.session, path) != b.workspace {
			continue
		}
		// With nothing compiled, even an old error of cargo's must not pass for clean.
		if len(b.crates) == 0 {
			d.files.limit(path, sdk.Unreached, reason)
		} else if d.files[path] == nil && slices.Contains(d.req.Files, path) {
			d.files.limit(path, sdk.Unreached, reason)
		}
	}
	sources, err := d.sources(ctx, d.session, b.workspace)
	for _, path := range sources {
		if d.files[path] == nil {
			d.files.limit(path, sdk.Masked, reason)
		}
	}
	return err
}
