package navigate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const listedProse = 10

func (args Arguments) validateName() error {
	strange := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) }
	if strings.ContainsFunc(args.NewName, strange) || len(args.NewName) > 1000 {
		return fmt.Errorf("%q is not a name; give new_name as one identifier", text.Cut(args.NewName, 100))
	}
	return nil
}

func (t turn) rename(ctx context.Context) (*Plan, error) {
	name := t.args.Symbol
	if name == t.args.NewName {
		return nil, fmt.Errorf("it is already named %q; choose another new_name", name)
	}
	if len(t.Incomplete) > 0 && !t.args.AllowIncomplete {
		uses, _, _ := t.places(ctx, methodReferences, t.at, withDeclaration(true))
		return nil, t.refuseAsIncomplete(strings.Join(t.Incomplete, "; "), t.leftovers(ctx, append(uses, t.at)).possibleText(t.project.Index))
	}
	request := sdk.RenameRequest{Path: t.at.path, Position: t.at.Position, Symbol: name, NewName: t.args.NewName, AllowIncomplete: t.args.AllowIncomplete}
	answer, err := t.Server.Rename(ctx, request)
	if _, fromServer := errors.AsType[*sdk.ResponseError](err); fromServer {
		return nil, fmt.Errorf("%w%s", err, t.likelyCause(err))
	} else if err != nil {
		return nil, err
	}
	byPath, err := t.textEdits(answer)
	if err != nil {
		return nil, err
	}
	plan := &Plan{Title: fmt.Sprintf("Rename %s to %s", name, t.args.NewName), Noun: "rename"}
	if err := t.apply(plan, byPath, name); err != nil {
		return nil, err
	}
	if len(plan.Files) == 0 {
		return nil, t.whyNothingToRename(ctx)
	}
	left := t.leftovers(ctx, t.renamed(byPath))
	left.possible = t.atRisk(ctx, t.view(plan.Files), left.possible)
	left.possible = append(left.possible, t.standIns(byPath)...)
	plan.captured = t.captured(ctx, plan)
	plan.Doubtful = len(left.possible) > 0
	plan.Details = left.possibleText(t.project.Index) + left.proseText(t.project.Index, listedProse)
	return plan, nil
}

// renamed returns the places of the name that some edits touch. An edit may be on a part of it, or beside it.
func (t turn) renamed(byPath map[string][]text.Edit) (spots []spot) {
	for path, edits := range byPath {
		content, _ := t.project.Read(path)
		lines := text.Split(content)
		for _, edit := range edits {
			for n := edit.Range.Start.Line; n <= edit.Range.End.Line; n++ {
				found, _ := lines.Find(n, t.args.Symbol)
				for _, start := range found {
					end := sdk.Position{Line: n, Character: start.Character + len(utf16.Encode([]rune(t.args.Symbol)))}
					if comparePositions(start, edit.Range.End) <= 0 && comparePositions(edit.Range.Start, end) <= 0 {
						spots = append(spots, spot{path, start})
					}
				}
			}
		}
	}
	return spots
}

func (q *query) refuseAsIncomplete(cause, lines string) error {
	return fault.New(fault.Refused, "%w", refusal(fmt.Sprintf("refused, because it could miss some uses: %s%s\nWith allow_incomplete you get the plan anyway.", cause, lines)))
}

// likelyCause completes a server's refusal.
func (t turn) likelyCause(err error) string {
	switch {
	case strings.Contains(err.Error(), "has errors"):
		return "; fix those first"
	case strings.Contains(err.Error(), t.args.NewName):
		return "; choose a free, valid new_name"
	case len(t.Notices) > 0:
		return "; " + t.Notices[0]
	}
	return ""
}

func (t turn) whyNothingToRename(ctx context.Context) error {
	homes, outside, _ := t.places(ctx, methodDefinition, t.at, nil)
	homes = slices.DeleteFunc(homes, func(home spot) bool { return t.project.Skipped(home.path) })
	problem := t.target.Server.Name + " found nothing to rename there"
	switch {
	case len(homes) > 0:
		return fmt.Errorf("%s: it can't rename a declaration of the form at %s:%d; edit what %s lists by hand",
			problem, t.project.Rel(homes[0].path), homes[0].Line+1, References)
	case outside > 0:
		return fmt.Errorf("%s: a dependency declares %s", problem, t.args.Symbol)
	}
	return fmt.Errorf("%s: it can't tell what %s refers to, as on a value of unknown type; ask at its declaration", problem, t.args.Symbol)
}

// refuseIfGarbled looks for the old name in files with syntax errors, since a server sees no use in code that it can't parse.
func (q *query) refuseIfGarbled(plan *Plan) error {
	if len(plan.Check.Problems) > 0 {
		return nil
	}
	view := q.view(plan.Files)
	var spots []spot
	for _, gap := range check.GapsOf(plan.Check.Gaps, check.Garbled) {
		path := gap.Path
		content, _ := q.project.Read(path)
		if view[path] != nil {
			content = *view[path]
		}
		lines := text.Split(content)
		for n := range lines.Len() {
			if found, whole := lines.Find(n, q.args.Symbol); whole {
				spots = append(spots, spot{path, found[0]})
			}
		}
	}
	if len(spots) == 0 {
		return nil
	}
	cause := fmt.Sprintf("%s mentions %s, and has an error that must be fixed first", q.project.Rel(spots[0].path), q.args.Symbol)
	if q.args.AllowIncomplete {
		q.Incomplete = append(q.Incomplete, cause)
		return nil
	}
	return q.refuseAsIncomplete(cause, section(q.project.Index, spots, "In files with such errors:", listedPossible))
}
