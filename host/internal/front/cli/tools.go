package cli

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/navigate"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// argumentsOf returns the tool's arguments that so many of a command's stand for, or nil.
func argumentsOf(t navigate.Tool, count int) []string {
	forms := [][]string{t.Required}
	if t.Required[0] == "symbol" {
		forms = append(forms, slices.Concat([]string{"path", "line"}, t.Required))
	} else if slices.Contains(t.Optional, "line") {
		forms = append(forms, slices.Concat(t.Required, []string{"line"}))
	}
	for _, form := range forms {
		if len(form) == count {
			return form
		}
	}
	return nil
}

// addFlags returns, by argument, where each flag's value will be.
func addFlags(cmd *cobra.Command, t navigate.Tool) map[string]any {
	values, flags := map[string]any{}, cmd.Flags()
	for _, key := range t.Optional {
		switch key {
		case "occurrence":
			values[key] = flags.Int(key, 1, "which match of SYMBOL on the line")
		case "include_declaration":
			values[key] = flags.Bool("include-declaration", true, "list the declaration too")
		case "allow_incomplete":
			values[key] = flags.Bool("allow-incomplete", false, "give the plan even if it may miss uses; it then always asks")
		case "context":
			values[key] = flags.Int(key, 0, "show so many `lines` around each use")
		case "symbol":
			values[key] = flags.String(key, "", "move only the top-level declaration of this `name`")
		case "offset":
			values[key] = flags.Int(key, 0, "skip so many uses")
		case "depth":
			values[key] = flags.Int(key, 1, "how many levels to show, at most 3")
		case "direction":
			values[key] = flags.String(key, "in", "in for callers, out for callees")
		case "path":
			values[key] = flags.String(key, "", "look for NAME only in this `file`, or for QUERY only in its language")
		}
	}
	return values
}

// tool makes a command whose arguments are the tool's required ones, and whose flags are the others.
func (a *app) tool(use, name, short string, then func(run, host.ToolResult) error) *cobra.Command {
	t, _ := navigate.Find(name)
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if verb, want, _ := strings.Cut(use, " "); argumentsOf(t, len(args)) == nil {
			return fmt.Errorf("%s takes %s", verb, want)
		}
		return nil
	}
	cmd.ValidArgsFunction = func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) == 0 && name != navigate.WorkspaceSymbols || name == navigate.Move {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	values, full := addFlags(cmd, t), false
	if name == navigate.Definition || name == navigate.DocumentSymbols {
		cmd.Flags().BoolVar(&full, "source", false, "print source or signatures, as the tool does for a model, in place of plain rows")
	}
	cmd.RunE = a.withHost(func(r run, args []string) error {
		for i, key := range argumentsOf(t, len(args)) {
			values[key] = &args[i]
		}
		for _, key := range []string{"path", "new_path"} {
			if path, _ := values[key].(*string); path != nil && *path != "" {
				*path = r.argument(*path, name == navigate.Move)
			}
		}
		arguments, err := json.Marshal(values)
		var result host.ToolResult
		if err == nil {
			err = r.call(rpc.CallTool, host.ToolRequest{Scope: r.scope(), Name: name, Arguments: arguments, Rows: !full}, &result)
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
	const symbol = " {NAME | PATH LINE SYMBOL}"
	return []*cobra.Command{
		a.tool("definition"+symbol, navigate.Definition, "Show where a symbol is defined", printResult),
		a.tool("references"+symbol, navigate.References, "List every use of a symbol, and what may be one", printResult),
		a.tool("implementations"+symbol, navigate.Implementations, "List what implements an interface or its method", printResult),
		a.tool("calls"+symbol, navigate.Calls, "Show the tree of a function's callers or callees", printResult),
		a.tool("hover"+symbol, navigate.Hover, "Show a symbol's type and documentation", printResult),
		a.tool("outline PATH", navigate.DocumentSymbols, "List a file's symbols", printResult),
		a.tool("symbols QUERY", navigate.WorkspaceSymbols, "Find symbols by name across the project", printResult),
	}
}

// argument is [run.path], but may keep a link, which a move must not take for its target.
func (r run) argument(name string, keepsLink bool) string {
	for _, path := range []string{name, r.Root.Abs(name)} {
		if info, err := os.Lstat(path); keepsLink && err == nil && info.Mode()&os.ModeSymlink != 0 {
			absolute, _ := filepath.Abs(path)
			return absolute
		}
	}
	return r.path(name)
}
