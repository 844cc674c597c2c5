package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

func (a *app) plans() []*cobra.Command {
	return []*cobra.Command{
		a.plan("rename {NAME | PATH LINE SYMBOL} NEW", navigate.Rename, "Rename a symbol everywhere: show the diff, ask, apply"),
		a.plan("move PATH NEW_PATH", navigate.Move, "Move a file and mend its imports: show the diff, ask, apply"),
		a.plan("fix PATH [LINE]", navigate.Fix, "Make the server's preferred fixes in a file: show the diff, ask, apply"),
		a.apply(), a.revert(),
	}
}

// consent is the flags that say whether to apply a plan.
type consent struct{ yes, dryRun, ifClean bool }

func (a *app) plan(use, name, short string) *cobra.Command {
	var c consent
	cmd := a.tool(use, name, short, func(r run, result host.ToolResult) error {
		if !r.json {
			printDiff(result.Plan.Diff)
			fmt.Println(result.Text)
		}
		err := r.approveAndApply(result, c)
		if r.json {
			_ = printJSON(struct {
				host.ToolResult
				Applied bool `json:"applied"`
			}{result, err == nil && !c.dryRun})
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "houston-lsp:", text.Printable(err.Error()))
			return exitFor(rpc.KindOf(err))
		} else if result.Plan.Check.Errors > 0 {
			return exitProblems
		}
		return nil
	})
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "apply without asking")
	cmd.Flags().BoolVar(&c.ifClean, "if-clean", false, "write nothing unless the plan is complete and has no errors")
	cmd.Flags().BoolVar(&c.dryRun, "dry-run", false, "show the diff, and write nothing")
	takesArguments := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if c.yes && c.dryRun {
			return errors.New("--yes and --dry-run exclude each other")
		}
		return takesArguments(cmd, args)
	}
	return cmd
}

func (r run) approveAndApply(result host.ToolResult, c consent) error {
	plan := result.Plan
	switch interactive := isTerminal(os.Stdin) && isTerminal(os.Stdout) && !r.json; {
	case c.ifClean && (plan.Check.Errors > 0 || !plan.Check.Complete):
		return fault.New(fault.Refused, "nothing was written, because the plan has errors or may be incomplete")
	case c.dryRun:
		return nil
	case c.yes, rpc.Allowed(result) && (plan.Check.Errors == 0 || !interactive):
	case !interactive:
		return fault.New(fault.Refused, "nothing was written, because there is no terminal to ask on; pass --yes, or run: %s", r.applyCommand(r.Root, plan.ID))
	case !confirm(r.ctx, "Apply this patch?"):
		return fault.New(fault.Refused, "nothing was written")
	}
	var written host.PatchResult
	err := r.call(rpc.Apply, host.PatchRequest{Scope: r.scope(), ID: plan.ID}, &written)
	if err == nil && !r.json {
		printWritten("Applied", written)
	}
	return err
}

func printWritten(verb string, written host.PatchResult) {
	fmt.Printf("%s patch %s: %s\n", verb, written.ID, text.Printable(text.List(written.Files, 20)))
}

func (a *app) writer(method, verb string) func(*cobra.Command, []string) error {
	return a.withHost(func(r run, args []string) error {
		if len(args) == 0 && r.RolledBack != "" { // the user means that one, not the patch before it
			return fault.New(fault.Refused, "patch %s was interrupted, and has now been rolled back; no other was reverted", r.RolledBack)
		}
		var written host.PatchResult
		if err := r.call(method, host.PatchRequest{Scope: r.scope(), ID: strings.Join(args, "")}, &written); err != nil {
			return err
		} else if r.json {
			return printJSON(written)
		}
		printWritten(verb, written)
		return r.checkWritten(written.ID, method == rpc.Revert)
	})
}

// checkWritten checks a patch that has just been written, since the project may have outgrown its plan.
func (r run) checkWritten(id string, reverted bool) error {
	plan, err := patch.Load(r.Root, id)
	if err != nil {
		return err
	}
	if reverted && strings.HasPrefix(plan.Title, "Fix ") { // its errors come back, as the user means them to
		return nil
	}
	req := host.CheckRequest{Scope: r.scope(), WaitAll: true, Outside: true}
	for _, f := range plan.Files {
		oldPath, newPath, old := f.Path, f.Destination(), f.Before
		if reverted {
			oldPath, newPath, old = newPath, oldPath, f.After
		}
		req.Changes = append(req.Changes, host.Change{Path: oldPath, Before: &old, Created: f.Created && !reverted})
		if newPath != oldPath {
			req.Changes = append(req.Changes, host.Change{Path: newPath, Created: true})
		}
	}
	var report host.Report
	if r.call(rpc.Check, rpc.CheckParams{CheckRequest: req}, &report) != nil || report.Errors == 0 {
		return nil // the patch is written all the same
	}
	fmt.Println("[diagnostics:", text.Count(report.Errors, "new error"), "after this patch]")
	for _, p := range report.Problems {
		printProblem(p, r.source)
	}
	return exitProblems
}

func (a *app) apply() *cobra.Command {
	return &cobra.Command{
		Use: "apply ID", Short: "Approve and apply a plan that was made earlier",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: a.writer(rpc.Apply, "Applied"),
	}
}

func (a *app) revert() *cobra.Command {
	return &cobra.Command{
		Use: "revert [ID]", Short: "Undo the last or the named patch",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: a.writer(rpc.Revert, "Reverted"),
	}
}
