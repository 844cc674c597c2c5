package navigate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/houstonlsp/houston-lsp/host/internal/check"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// This file finds the renames that compile, and yet change what a name means: the new name hides another, or is hidden.

// captured names a line whose names lead elsewhere after a rename, or returns "".
func (t turn) captured(caller context.Context, plan *Plan) string {
	ctx, cancel := context.WithTimeout(caller, resolvingTime)
	defer cancel()
	before, after := map[string]string{}, map[string]string{}
	for _, file := range plan.Files {
		old := text.Decode(file.Before)
		if t.target.Language.IsSource(file.Path) && text.ReplaceWord(old, t.args.NewName, "") != old {
			path := t.project.Abs(file.Path)
			before[path], after[path] = old, text.Decode(file.After)
		}
	}
	view := t.view(plan.Files)
	if len(before) == 0 || t.Server.NeedsCopy(view) || t.Server.Show(ctx, nil, t.at.path) != nil {
		return ""
	}
	was := t.homesByLine(ctx, before)
	if t.Server.Show(ctx, view, t.at.path) != nil {
		return ""
	}
	is := t.homesByLine(ctx, after)
	for _, line := range slices.SortedFunc(maps.Keys(was), compareSpots) {
		if ctx.Err() == nil && len(was[line]) > 0 && len(is[line]) > 0 && !slices.Equal(was[line], is[line]) {
			return fmt.Sprintf("at %s:%d, %s would mean something else than now", t.project.Rel(line.path), line.Line+1, t.args.NewName)
		}
	}
	return ""
}

// refuseIfCaptured leaves a clash that the check has found to stand beside the diff.
func (plan *Plan) refuseIfCaptured() error {
	if plan.captured == "" || plan.Check.Problems[check.Servers].Errors() > 0 {
		return nil
	}
	return fault.New(fault.Refused, "%w", refusal(fmt.Sprintf("refused, because %s; choose another new_name", plan.captured)))
}

// homesByLine returns, for each line of some texts, the lines at which the old and the new name in it are declared.
func (t turn) homesByLine(ctx context.Context, texts map[string]string) map[spot][]spot {
	homes := map[spot][]spot{}
	for path, content := range texts {
		for _, name := range []string{t.args.Symbol, t.args.NewName} {
			for _, match := range mention.Find(t.project.Rel(path), content, name, true) {
				if match.Kind != mention.Code {
					continue
				}
				found, outside, _ := t.places(ctx, methodDefinition, spot{path, match.Position}, nil)
				if outside > 0 {
					found = append(found, spot{}) // stands for all that is not the project's
				}
				line := lineOf(spot{path, match.Position})
				for _, home := range found {
					homes[line] = append(homes[line], lineOf(home))
				}
				slices.SortFunc(homes[line], compareSpots)
				homes[line] = slices.Compact(homes[line])
			}
		}
	}
	return homes
}

func lineOf(s spot) spot {
	s.Character = 0
	return s
}
