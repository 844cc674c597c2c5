package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// tool makes a command whose arguments are the tool's required ones, and whose flags are the others.
func (a *app) tool(use, name, short string, then func(run, host.ToolResult) error) *cobra.Command {
	t := navigate.Tools[slices.IndexFunc(navigate.Tools, func(t navigate.Tool) bool { return t.Name == name })]
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if verb, want, _ := strings.Cut(use, " "); len(args) != len(t.Required) {
			return fmt.Errorf("%s takes %s", verb, want)
		}
		return nil
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) < len(t.Required) && t.Required[len(args)] == "path" {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	optional := map[string]any{}
	for _, key := range t.Optional {
		switch key {
		case "occurrence":
			optional[key] = cmd.Flags().Int(key, 1, "which match of SYMBOL on the line")
		case "include_declaration":
			optional[key] = cmd.Flags().Bool("include-declaration", true, "list the declaration too")
		case "path":
			optional[key] = cmd.Flags().String(key, "", "search only the language of this `file`")
		}
	}
	cmd.RunE = a.withHost(func(r run, args []string) error {
		for i, key := range t.Required {
			optional[key] = &args[i]
		}
		if path := optional["path"].(*string); *path != "" {
			*path = r.path(*path)
		}
		arguments, err := json.Marshal(optional)
		var result host.ToolResult
		if err == nil {
			err = r.call(rpc.CallTool, host.ToolRequest{Scope: r.scope(), Name: name, Arguments: arguments}, &result)
		}
		if err != nil {
			return err
		}
		if !result.IsError {
			return then(r, result)
		}
		if r.json {
			_ = printJSON(result)
		}
		fmt.Fprintln(os.Stderr, "houston-lsp:", userdir.ShowFolders(result.Text))
		return exitFor(fault.Kind(result.Kind))
	})
	return cmd
}

func printResult(r run, result host.ToolResult) error {
	if r.json {
		return printJSON(result)
	}
	fmt.Println(result.Text)
	printUnsaid(result.Notices, result.Text)
	return nil
}

func (a *app) queries() []*cobra.Command {
	return []*cobra.Command{
		a.tool("definition PATH LINE SYMBOL", navigate.Definition, "Show where a symbol is defined", printResult),
		a.tool("references PATH LINE SYMBOL", navigate.References, "List every use of a symbol", printResult),
		a.tool("hover PATH LINE SYMBOL", navigate.Hover, "Show a symbol's type and documentation", printResult),
		a.tool("outline PATH", navigate.DocumentSymbols, "List a file's symbols", printResult),
		a.tool("symbols QUERY", navigate.WorkspaceSymbols, "Find symbols by name across the project", printResult),
	}
}

func (a *app) rename() *cobra.Command {
	var yes, dryRun bool
	cmd := a.tool("rename PATH LINE SYMBOL NEW", navigate.Rename, "Rename a symbol everywhere: show the diff, ask, apply", func(r run, result host.ToolResult) error {
		plan := result.Plan
		if !r.json {
			printDiff(plan.Diff)
			fmt.Println(result.Text)
		}
		var err error
		if !dryRun {
			err = r.approveAndApply(plan, yes)
		}
		if r.json {
			_ = printJSON(struct {
				host.ToolResult
				Applied bool `json:"applied"`
			}{result, err == nil && !dryRun})
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "houston-lsp:", text.Printable(err.Error()))
			return exitFor(rpc.KindOf(err))
		} else if plan.Check.Errors > 0 {
			return exitProblems
		}
		return nil
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "apply without asking")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the diff, and write nothing")
	takesArguments := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if yes && dryRun {
			return errors.New("--yes and --dry-run exclude each other")
		}
		return takesArguments(cmd, args)
	}
	return cmd
}

func (r run) approveAndApply(plan *host.Plan, approved bool) error {
	allowed := !slices.ContainsFunc(plan.Files, func(f host.PlanFile) bool { return f.Decision != patch.Allow })
	switch interactive := isTerminal(os.Stdin) && isTerminal(os.Stdout) && !r.json; {
	case approved, allowed && (plan.Check.Errors == 0 || !interactive):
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
		return nil
	})
}

func (a *app) apply() *cobra.Command {
	return &cobra.Command{
		Use: "apply ID", Short: "Approve and apply a rename that was planned earlier",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: a.writer(rpc.Apply, "Applied"),
	}
}

func (a *app) revert() *cobra.Command {
	return &cobra.Command{
		Use: "revert [ID]", Short: "Undo the last or the named patch",
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: a.writer(rpc.Revert, "Reverted"),
	}
}
