package navigate

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/sdk"
)

const mostFixed = 40 // errors are tried in one plan

// An action is an LSP CodeAction. Its command is never run.
type action struct {
	Title       string
	Kind        string
	IsPreferred bool
	Disabled    any
	Edit        json.RawMessage
	Data        json.RawMessage

	raw json.RawMessage
}

var (
	addsImport   = regexp.MustCompile(`(?i)^(add|update|insert)?\s*(an? |missing )?(import|#?include)\b|^from \S+ import\b`)
	hidesAnError = regexp.MustCompile(`(?i)ignore|suppress|disable|noqa|nolint`)
)

// A fixer makes one fix at a time, and asks about the new text, since two fixes of one text may clash.
type fixer struct {
	turn
	plan   *Plan
	errors []sdk.Diagnostic // of the text as it stands in the plan
	done   []string
	open   []string // choices that are left to the agent

	keepsQuiet bool // the server does not give the errors itself
}

func (t turn) fix(ctx context.Context) (*Plan, error) {
	t.Incomplete = nil // the check proves a fix, whatever the server has not seen
	rel := t.project.Rel(t.at.path)
	f := &fixer{turn: t, plan: &Plan{Title: "Fix " + rel, Noun: "fix"}}
	var err error
	if f.errors, err = f.errorsIn(ctx, f.plan); err != nil {
		return nil, err
	}
	if len(f.errors) == 0 && t.args.Line > 0 {
		return nil, fmt.Errorf("%s:%d has no error to fix", rel, t.args.Line)
	} else if len(f.errors) == 0 {
		return nil, fmt.Errorf("%s has no errors to fix", rel)
	}
	for _, importsOnly := range []bool{true, false} {
		tried := map[string]bool{}
		for range mostFixed {
			key := func(d sdk.Diagnostic) string { return d.Message + f.lines(f.plan).Line(d.Start.Line) }
			i := slices.IndexFunc(f.errors, func(d sdk.Diagnostic) bool { return !tried[key(d)] })
			if i < 0 {
				break
			}
			tried[key(f.errors[i])] = true
			d := f.errors[i]
			err := f.try(ctx, d, importsOnly)
			if err == nil && importsOnly && slices.Contains(f.errors, d) {
				err = f.reimport(ctx, d)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if len(f.plan.Files) == 0 {
		return nil, refusal(fmt.Sprintf("%s has no fix that it prefers for the errors in %s.%s", t.target.Server.Name, rel, f.rest()))
	}
	f.plan.Details = "\n- " + strings.Join(f.done, "\n- ") + f.rest()
	return f.plan, nil
}

func (f *fixer) clean(words string) string {
	return text.OneLine(f.project.Scrub(words, f.source), maxRow)
}

// rest lists what is left for the agent.
func (f *fixer) rest() (out string) {
	if len(f.errors) > 0 {
		out = "\nLeft unfixed:"
	}
	for _, d := range f.errors[:min(len(f.errors), 10)] {
		out += fmt.Sprintf("\n%s:%d  %s", text.Printable(f.project.Rel(f.at.path)), d.Start.Line+1, f.clean(d.Message))
	}
	if len(f.open) > 0 {
		out += "\nThe server offers, with no preference: " + text.List(f.open, 10)
	}
	return out
}

func (f *fixer) lines(plan *Plan) text.Lines {
	if content := f.view(plan.Files)[f.at.path]; content != nil {
		return text.Split(*content)
	}
	return text.Split(f.source)
}

// errorsIn returns the errors that the file, or the line in question, has in a plan's text.
func (f *fixer) errorsIn(ctx context.Context, plan *Plan) (errors []sdk.Diagnostic, err error) {
	view := f.view(plan.Files)
	verdict, err := f.Server.Diagnose(ctx, view, sdk.DiagnoseRequest{Purpose: sdk.ForListing, Files: []string{f.at.path}})
	wanted := func(int) bool { return true }
	if f.args.Line > 0 {
		moved := text.Compare(f.source, f.lines(plan).Text())
		wanted = func(line int) bool {
			kept, ok := moved.Kept(f.args.Line - 1)
			return ok && kept == line || !ok && moved.NewHunk(line) == moved.OldHunk(f.args.Line-1)
		}
	}
	for _, file := range verdict.Files {
		if file.Path == f.at.path && file.State == sdk.Unreached {
			return nil, fmt.Errorf("%s can't be checked: %s", f.project.Rel(f.at.path), file.Reason+file.Uncovered)
		}
		for _, d := range file.Diagnostics {
			if file.Path == f.at.path && d.Severity == sdk.Error && wanted(d.Start.Line) {
				errors = append(errors, d)
			}
		}
	}
	return errors, err
}

// try adds the fix for one error to the plan, if there is a clear one and it does away with the error.
func (f *fixer) try(ctx context.Context, d sdk.Diagnostic, importsOnly bool) error {
	if err := f.Server.Show(ctx, f.view(f.plan.Files), f.at.path); err != nil {
		return err
	}
	actions := f.actions(ctx, d)
	imports := slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return !addsImport.MatchString(a.Title) })
	if len(imports) == 0 && importsOnly {
		imports = f.importsByCompletion(ctx, d)
	}
	if importsOnly {
		actions = imports
	} else if len(imports) > 0 {
		return nil // another spelling is no cure for a name that could be imported
	}
	preferred := slices.DeleteFunc(slices.Clone(actions), func(a action) bool { return !a.IsPreferred })
	if len(preferred) == 0 && importsOnly {
		preferred = actions
	}
	if len(preferred) != 1 {
		for _, a := range actions {
			f.open = appendNew(f.open, f.clean(a.Title))
		}
		return ctx.Err()
	}
	return f.take(ctx, preferred[0], d)
}

func (f *fixer) take(ctx context.Context, a action, d sdk.Diagnostic) error {
	if len(a.Edit) == 0 {
		_ = f.call(ctx, "codeAction/resolve", a.raw, &a)
	}
	next := &Plan{Files: slices.Clone(f.plan.Files), Edits: f.plan.Edits}
	byPath, err := f.textEdits(a.Edit)
	if err != nil || f.apply(next, byPath, "") != nil || next.Edits == f.plan.Edits {
		return ctx.Err()
	}
	errors, err := f.errorsIn(ctx, next)
	count := func(list []sdk.Diagnostic) int {
		return len(slices.DeleteFunc(slices.Clone(list), func(other sdk.Diagnostic) bool { return other.Message != d.Message }))
	}
	if err == nil && count(errors) < count(f.errors) {
		f.plan.Files, f.plan.Edits, f.errors = next.Files, next.Edits, errors
		f.done = append(f.done, f.clean(a.Title))
	}
	return err
}

// actions returns the quick fixes for an error. Servers know a diagnostic by its exact form, so their own is sent back where they gave one.
func (f *fixer) actions(ctx context.Context, d sdk.Diagnostic) (actions []action) {
	span := object{"start": d.Start, "end": f.lines(f.plan).WordEnd(d.Start)}
	diagnostic := object{"range": span, "message": d.Message, "severity": d.Severity, "source": d.Source, "code": d.Code}
	if number, err := strconv.Atoi(d.Code); err == nil {
		diagnostic["code"] = number
	}
	if !f.keepsQuiet {
		own := f.Server.OwnDiagnostic(ctx, f.at.path, d)
		f.keepsQuiet = own == nil
		_ = json.Unmarshal(own, &diagnostic)
	}
	params, _ := json.Marshal(object{
		"textDocument": object{"uri": sdk.URI(f.at.path)}, "range": diagnostic["range"],
		"context": object{"diagnostics": []object{diagnostic}, "only": []string{"quickfix"}},
	})
	var answer []json.RawMessage
	offered, _ := f.Server.Actions(ctx, f.view(f.plan.Files), params) // the error is then listed as unfixed
	_ = json.Unmarshal(offered, &answer)
	for _, raw := range answer {
		a := action{raw: raw}
		_ = json.Unmarshal(raw, &a)
		repeated := slices.ContainsFunc(actions, func(other action) bool { return other.Title == a.Title })
		if len(a.Edit)+len(a.Data) > 0 && a.Disabled == nil && !repeated && (addsImport.MatchString(a.Title) || !hidesAnError.MatchString(a.Title)) {
			actions = append(actions, a)
		}
	}
	return actions
}

// importsByCompletion is for the servers that offer an import only when a name is completed.
func (f *fixer) importsByCompletion(ctx context.Context, d sdk.Diagnostic) (actions []action) {
	lines := f.lines(f.plan)
	end := lines.WordEnd(d.Start)
	word := wordAt(lines, d.Start)
	if word == "" || !strings.Contains(d.Message, word) || !f.Server.Offers("completionProvider", "textDocument/completion") {
		return nil
	}
	var list struct {
		Items []struct {
			Label               string
			AdditionalTextEdits []text.Edit
		}
	}
	_ = f.call(ctx, "textDocument/completion", spot{f.at.path, end}.params(), &list)
	for _, item := range list.Items {
		if item.Label != word {
			continue
		}
		if len(item.AdditionalTextEdits) == 0 {
			return nil // the name is in scope
		}
		edit, _ := json.Marshal(object{"changes": object{sdk.URI(f.at.path): item.AdditionalTextEdits}})
		title := "Add import: " + strings.Trim(item.AdditionalTextEdits[0].NewText, ", \r\n")
		if !slices.ContainsFunc(actions, func(a action) bool { return a.Title == title }) {
			actions = append(actions, action{Title: title, Edit: edit})
		}
	}
	return actions
}
