package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
	"github.com/houstonlsp/houston-lsp/host/internal/front/mcp"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/front/setup"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func (a *app) serve() *cobra.Command {
	return &cobra.Command{
		Use: "serve", Short: "Speak JSON-RPC on stdio, for a program that embeds houston-lsp", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := host.New(host.Options{Root: a.root, SettingsFile: a.config, Logger: a.log})
			if err != nil {
				return err
			}
			defer h.Close()
			rpc.Of(h).Serve(cmd.Context(), os.Stdin, os.Stdout)
			return nil
		},
	}
}

func (a *app) mcp() *cobra.Command {
	return &cobra.Command{
		Use: "mcp", Short: "Offer the tools and the check over MCP on stdio", Args: cobra.NoArgs,
		RunE: a.withHost(func(r run, _ []string) error { return mcp.Serve(r.ctx, r.Client, version, r.applyCommand) }),
	}
}

func (a *app) hook() *cobra.Command {
	return &cobra.Command{
		Use: "hook", Short: "Answer a hook of Claude Code, Codex CLI or Gemini CLI", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("houston-lsp has a bug: %v", cause)
				}
			}()
			return hook.Run(cmd.Context(), os.Stdin, os.Stdout, a.root, func(root string) (*daemon.Client, error) {
				return a.open(cmd.Context(), root)
			})
		},
	}
}

// self returns how others should run this program with these settings: by name, if that finds it.
func (a *app) self() []string {
	command := []string{"houston-lsp"}
	if own, err := os.Executable(); err == nil {
		found, _ := exec.LookPath(command[0])
		ownInfo, _ := os.Stat(own)
		if foundInfo, err := os.Stat(found); err != nil || !os.SameFile(ownInfo, foundInfo) {
			command[0] = own
		}
	}
	if config, err := filepath.Abs(a.config); err == nil && a.config != "" {
		command = append(command, "--config", config)
	}
	return command
}

func (r run) applyCommand(id string) string {
	self := r.self()
	return setup.Quote(slices.Concat(self[:1], []string{"apply", id, "--root", string(r.Root)}, self[1:]))
}

func (a *app) init() *cobra.Command {
	var dryRun, remove bool
	cmd := &cobra.Command{
		Use: "init AGENT", Short: "Add hooks and the MCP server to an agent's configuration in this project",
		Long:      "Add houston-lsp to an agent's configuration in this project, and keep all else in it.\nAGENT is one of " + strings.Join(setup.Agents(), ", ") + ".",
		ValidArgs: setup.Agents(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("init takes one of %s", strings.Join(setup.Agents(), ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			root, err := workspace.NewRoot(a.root)
			if err == nil && a.config != "" && !remove {
				_, err = settings.Load(a.config)
			}
			if err != nil {
				return err
			}
			changes, advice, err := setup.Plan(root, args[0], a.self(), remove)
			if err == nil && !dryRun {
				err = setup.Write(root, changes)
			}
			if err != nil {
				return err
			}
			if remove || dryRun {
				advice = ""
			}
			return a.printSetup(changes, dryRun, advice)
		},
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes, and write nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "take houston-lsp out again")
	return cmd
}

func (a *app) printSetup(changes []setup.Change, dryRun bool, advice string) error {
	paths, files := []string{}, []patch.File{}
	for _, change := range changes {
		paths, files = append(paths, change.Path), append(files, patch.File(change))
	}
	switch {
	case a.json:
		return printJSON(map[string]any{"files": paths, "diff": patch.Diff(files), "written": !dryRun})
	case len(changes) == 0:
		fmt.Println("Nothing to change.")
	case dryRun:
		printDiff(patch.Diff(files))
	default:
		fmt.Println(strings.TrimSpace("Updated " + strings.Join(paths, " and ") + ". " + advice))
	}
	return nil
}
