package navigate

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/pool"
	"github.com/houstonlsp/houston-lsp/host/internal/queue"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A Renaming is the new text of every file that a rename changes, and the result of checking it.
type Renaming struct {
	Files   []patch.File
	Edits   int
	Left    int // the files that would still have the old name as a word
	Proof   *check.Outcome
	Notices []string
}

// PlanRename works out a rename on the current text. An error is for the agent to read.
func PlanRename(ctx context.Context, queues *queue.Queues, p *pool.Project, args Arguments) (*Renaming, error) {
	args.NewName = strings.TrimSpace(args.NewName)
	if strings.ContainsFunc(args.NewName, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }) || len(args.NewName) > 1000 {
		return nil, fmt.Errorf("%q is not a name; give new_name as one identifier", text.Cut(args.NewName, 100))
	}
	q, err := newQuery(ctx, queues, p, args, true)
	if err != nil {
		return nil, err
	}
	if q.args.Symbol == args.NewName {
		return nil, fmt.Errorf("it is already named %q; choose another new_name", args.NewName)
	}
	feed := p.Follow(q.target.Language.Uses)
	defer feed.Close()
	var r *Renaming
	err = q.use(ctx, "textDocument/rename", func(ctx context.Context, turn queue.Turn) (err error) {
		if r, err = q.rename(ctx, turn); err != nil {
			return err
		}
		return q.prove(ctx, turn, r)
	})
	if err != nil {
		return nil, err
	}
	if source, err := p.Read(q.path); feed.Pending() || err != nil || source != q.source {
		return nil, errors.New("files changed while the rename was planned; try again")
	}
	r.Notices = q.Notices
	return r, nil
}

func (q *query) rename(ctx context.Context, turn queue.Turn) (*Renaming, error) {
	if len(q.Incomplete) > 0 {
		return nil, fmt.Errorf("refused, because it could miss some uses: %s", strings.Join(q.Incomplete, "; "))
	}
	answer, err := turn.Server.Rename(ctx, sdk.RenameRequest{Path: q.path, Position: q.position, Symbol: q.args.Symbol, NewName: q.args.NewName})
	if err != nil {
		return nil, fmt.Errorf("%w; check the symbol, and that new_name is a free, valid name", err)
	}
	byPath, err := q.textEdits(answer)
	if err != nil {
		return nil, err
	}
	r := &Renaming{}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		file := patch.File{Path: q.Rel(path)}
		if file.Before, err = q.ReadRaw(path); err == nil {
			file.After, err = text.Rename(file.Before, q.args.Symbol, byPath[path])
		}
		if err != nil {
			return nil, fmt.Errorf("refused, because %s can't be edited: %w", file.Path, err)
		}
		if file.After != file.Before {
			r.Files, r.Edits = append(r.Files, file), r.Edits+len(byPath[path])
		}
	}
	if len(r.Files) == 0 {
		return nil, fmt.Errorf("%s found nothing to rename there; point at a symbol that the project declares", q.target.Server.Name)
	}
	return r, nil
}

// prove checks the renamed text, and looks for the old name in it, since a server
// sees no use in code that it can't parse or type.
func (q *query) prove(ctx context.Context, turn queue.Turn, r *Renaming) (err error) {
	view := workspace.View{}
	for _, file := range r.Files {
		view[q.Abs(file.Path)] = new(text.Decode(file.After))
	}
	word := regexp.MustCompile(`(^|[^\pL\pN_])` + regexp.QuoteMeta(q.args.Symbol) + `($|[^\pL\pN_])`)
	reword := func(message string) string {
		return word.ReplaceAllString(message, "${1}"+strings.ReplaceAll(q.args.NewName, "$", "$$")+"${2}")
	}
	if r.Proof, err = turn.Checker.Plan(ctx, view, reword, q.Config().DependentsTimeout); err != nil {
		return fmt.Errorf("the renamed text could not be checked: %w", err)
	}
	for _, path := range q.Files(nil, q.target.Language.IsSource) {
		content, renamed := view[path]
		if !renamed {
			onDisk, _ := q.Read(path)
			content = &onDisk
		}
		if !strings.Contains(*content, q.args.Symbol) || !word.MatchString(*content) {
			continue
		}
		r.Left++
		if len(r.Proof.Found) == 0 && slices.Contains(r.Proof.Garbled, path) {
			return fmt.Errorf("refused, because it could miss some uses: %s mentions %s, and has an error that must be fixed first", q.Rel(path), q.args.Symbol)
		}
	}
	return nil
}

// textEdits reads a WorkspaceEdit, and refuses the whole of one that does more than edit the project's files.
func (q *query) textEdits(answer json.RawMessage) (map[string][]text.Edit, error) {
	var edit struct {
		Changes         map[string][]text.Edit
		DocumentChanges []struct {
			Kind         string
			TextDocument struct{ URI string }
			Edits        []text.Edit
		}
	}
	if len(answer) > 0 && json.Unmarshal(answer, &edit) != nil {
		return nil, fmt.Errorf("refused, because %s gave malformed edits", q.target.Server.Name)
	}
	if len(edit.DocumentChanges) > 0 {
		edit.Changes = map[string][]text.Edit{}
	}
	for _, change := range edit.DocumentChanges {
		if change.Kind != "" {
			return nil, errors.New("refused, because it would create, move or delete files; do that by hand, then fix the uses")
		}
		edit.Changes[change.TextDocument.URI] = append(edit.Changes[change.TextDocument.URI], change.Edits...)
	}
	byPath := map[string][]text.Edit{}
	for uri, edits := range edit.Changes {
		path, err := q.Resolve(sdk.Path(uri))
		switch {
		case err != nil:
			return nil, errors.New("refused, because it would change a file outside the project")
		case q.Credential(path):
			return nil, fmt.Errorf("refused, because it would change the credential file %s", q.Rel(path))
		case q.Skipped(path):
			return nil, fmt.Errorf("refused, because it would change %s, which is not one of the project's own sources", q.Rel(path))
		}
		byPath[path] = append(byPath[path], edits...)
	}
	return byPath, nil
}
