package navigate

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/mention"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

var aboutAnImport = regexp.MustCompile(`(?i)import|export`)

// reimport mends the import of a name that has moved to another module. No server offers
// that, but each offers to import a name that is missing, so the old import is taken out first.
func (f *fixer) reimport(ctx context.Context, d sdk.Diagnostic) error {
	lines := f.lines(f.plan)
	name := wordAt(lines, d.Start)
	rest, ok := mention.WithoutImport(lines.Line(d.Start.Line), name)
	if name == "" || !ok || !aboutAnImport.MatchString(d.Message) {
		return nil
	}
	if rest != "" {
		rest += "\n"
	}
	trial := *f
	trial.plan, trial.done = &Plan{Files: slices.Clone(f.plan.Files), Edits: f.plan.Edits}, nil
	trial.args.Line = 0 // the name's uses are on other lines
	line := text.Range{Start: sdk.Position{Line: d.Start.Line}, End: sdk.Position{Line: d.Start.Line + 1}}
	err := f.apply(trial.plan, map[string][]text.Edit{f.at.path: {{Range: line, NewText: rest}}}, "")
	if err == nil {
		trial.errors, err = trial.errorsIn(ctx, trial.plan)
	}
	isUse := func(d sdk.Diagnostic) bool { return wordAt(trial.lines(trial.plan), d.Start) == name }
	use := slices.IndexFunc(trial.errors, isUse)
	if err != nil || use < 0 {
		return err
	}
	if err := trial.try(ctx, trial.errors[use], true); err != nil || len(trial.done) == 0 {
		return err
	}
	f.plan.Files, f.plan.Edits, f.done = trial.plan.Files, trial.plan.Edits, append(f.done, trial.done...)
	f.errors, err = f.errorsIn(ctx, f.plan)
	return err
}

func wordAt(lines text.Lines, start sdk.Position) string {
	end := lines.WordEnd(start)
	return strings.TrimSuffix(lines.From(start, end.Line), lines.From(end, end.Line))
}
