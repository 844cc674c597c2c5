package navigate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/route"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Plan is the new text of every file that a tool changes, and the result of checking it.
type Plan struct {
	Title string // such as "Rename a to b"
	Noun  string // such as "rename"
	Files []patch.File
	Edits int

	OldName *patch.OldName

	Check   *check.Result
	Backlog queue.Backlog // what the check had no time for

	Details    string   // lines for after the summary
	Doubtful   bool     // they list possible uses
	Incomplete []string // why the server may have missed something
	Notices    []string

	captured string // where a rename changes what a name means
}

// Plan runs a tool that changes files, on the current text. An error is for the agent to read.
func (n *Navigator) Plan(ctx context.Context, p *pool.Project, args Arguments) (*Plan, error) {
	began := time.Now()
	if err := args.validateName(); err != nil {
		return nil, err
	}
	q, err := n.newQuery(ctx, p, args)
	if err != nil {
		return nil, err
	}
	asked := q.target.Language
	if args.Tool.Name == Rename {
		q = q.widest(ctx)
	}
	answering := q.target.Language
	feed := p.Follow(func(rel string) bool { return asked.Uses(rel) || answering.Uses(rel) })
	defer feed.Close()
	method, draft := methodRename, turn.rename
	switch args.Tool.Name {
	case Move:
		method, draft = methodMove, turn.move
		if args.Symbol != "" {
			draft = turn.moveSymbol
		}
	case Fix:
		method, draft = methodActions, turn.fix
	}
	var plan *Plan
	err = q.use(ctx, method, func(ctx context.Context, t turn) (err error) {
		plan, err = draft(t, ctx)
		if err == nil {
			err = t.keepFormatted(ctx, plan)
		}
		return err
	})
	if err == nil {
		err = q.check(ctx, plan, began)
	}
	if err == nil && args.Tool.Name == Rename {
		err = cmp.Or(plan.refuseIfCaptured(), q.refuseIfGarbled(plan))
	}
	if err != nil {
		return nil, err
	}
	plan.OldName = q.oldName(plan.Files)
	if source, err := p.Read(q.at.path); feed.Pending() || err != nil || source != q.source {
		return nil, fmt.Errorf("files changed while the %s was planned; try again", plan.Noun)
	}
	plan.Incomplete, plan.Notices = q.Incomplete, q.Notices
	return plan, nil
}

// view returns the project as a plan would leave it.
func (q *query) view(files []patch.File) workspace.View {
	view := workspace.View{}
	for _, file := range files {
		view[q.project.Abs(file.Path)] = nil
		view[q.project.Abs(file.Destination())] = new(text.Decode(file.After))
	}
	return view
}

// check queues the plan's text like any change, so that queries go on beside it.
// No later report will have what it misses, so its dependents get most of the time.
func (q *query) check(ctx context.Context, plan *Plan, began time.Time) error {
	s := q.project.Config().Settings
	limits := queue.Limits{Edits: s.StartTimeout, Start: s.StartTimeout, Dependents: s.DependentsTimeout}
	if !s.DependentsTimeoutSet {
		limits.Dependents = max(s.DependentsTimeout, s.StartTimeout*3/4-time.Since(began))
	}
	request := check.Request{Mode: check.Plan, View: q.view(plan.Files), Reword: q.reword, DependentsTimeout: limits.Dependents}
	var edits []check.Edit
	for _, path := range slices.Sorted(maps.Keys(request.View)) {
		edit := check.Edit{Path: path}
		if content, err := q.project.Read(path); err == nil {
			edit.Before = &content
		}
		edits = append(edits, edit)
	}
	var parts []route.Part
	for _, target := range q.serversOf(ctx, plan) {
		parts = append(parts, route.Part{Target: target, Edits: edits})
	}
	plan.Check, plan.Backlog, _ = queue.Collect(ctx, limits, func(deliver func(*check.Result)) (*queue.Job, error) {
		return q.navigator.queues.SubmitParts(q.project, parts, request, deliver), nil
	})
	if ctx.Err() != nil {
		return ctx.Err()
	}
	for _, gap := range slices.Concat(plan.Backlog.Overdue, check.GapsOf(plan.Check.Gaps, check.Unchecked)) {
		if gap.Transient {
			return unavailable(q.project, errors.New("the new text could not be checked: "+gap.Cause))
		}
	}
	return nil
}

// serversOf returns the one that made a plan, and those of its files in other languages.
func (q *query) serversOf(ctx context.Context, plan *Plan) []*pool.Target {
	targets := []*pool.Target{q.target}
	for _, file := range plan.Files {
		other := &query{navigator: q.navigator, project: q.project, args: q.args, at: spot{path: q.project.Abs(file.Path)}}
		if !q.target.Language.IsSource(file.Path) && other.findServer(ctx) == nil && !slices.ContainsFunc(targets, other.target.Same) {
			targets = append(targets, other.target)
		}
	}
	return targets
}

// reword returns what a message that quotes the symbol, or the moved module, will say after the plan.
func (q *query) reword(message string) string {
	if q.args.Tool.Name == Move {
		return text.ReplaceWord(message, stem(q.args.Path), stem(q.args.NewPath))
	}
	return text.ReplaceWord(message, q.args.Symbol, q.args.NewName)
}

// textEdits reads a WorkspaceEdit, and refuses the whole of one that does more than edit the project's files.
func (t turn) textEdits(answer json.RawMessage) (map[string][]text.Edit, error) {
	var edit struct {
		Changes         map[string][]text.Edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []text.Edit
		}
	}
	if len(answer) > 0 && json.Unmarshal(answer, &edit) != nil {
		return nil, fmt.Errorf("refused, because %s gave malformed edits", t.target.Server.Name)
	}
	if len(edit.DocumentChanges) > 0 {
		edit.Changes = map[string][]text.Edit{}
	}
	for _, change := range edit.DocumentChanges {
		if change.Kind != "" {
			return nil, fmt.Errorf("refused, because it would create, move or delete files; move a file with %s", Move)
		}
		edit.Changes[change.TextDocument.URI] = append(edit.Changes[change.TextDocument.URI], change.Edits...)
	}
	byPath, p := map[string][]text.Edit{}, t.project
	for uri, edits := range edit.Changes {
		path, err := p.Resolve(sdk.Path(uri))
		switch {
		case len(edits) == 0:
			continue
		case err != nil && strings.HasPrefix(sdk.Path(uri), userdir.Cache()):
			return nil, errors.New("refused, because it would change code that the build generates, as for a name that is exported to another language; edit it by hand")
		case err != nil:
			return nil, errors.New("refused, because it would change a file outside the project")
		case p.Credential(path):
			return nil, fmt.Errorf("refused, because it would change the credential file %s", p.Rel(path))
		case p.Skipped(path):
			return nil, fmt.Errorf("refused, because it would change %s, which is not one of the project's own sources", p.Rel(path))
		}
		byPath[path] = append(byPath[path], edits...)
	}
	return byPath, nil
}

// apply makes edits to the plan's texts. If a name is given, each must be on it.
func (t turn) apply(plan *Plan, byPath map[string][]text.Edit, name string) error {
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		file := patch.File{Path: t.project.Rel(path)}
		i := slices.IndexFunc(plan.Files, func(f patch.File) bool { return f.Path == file.Path })
		var err error
		if i >= 0 {
			file = plan.Files[i]
		} else {
			file.Before, err = t.project.ReadRaw(path)
			file.After = file.Before
		}
		unedited := file.After
		if err == nil {
			file.After, err = text.Apply(unedited, name, byPath[path])
		}
		switch {
		case err != nil:
			return fmt.Errorf("refused, because %s can't be edited: %w", file.Path, err)
		case file.After == unedited:
			continue
		case i >= 0:
			plan.Files[i] = file
		default:
			plan.Files = append(plan.Files, file)
		}
		plan.Edits += len(byPath[path])
	}
	return nil
}
