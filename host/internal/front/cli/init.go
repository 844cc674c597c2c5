package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host/internal/drivers"
	"github.com/houstonlsp/houston-lsp/host/internal/front/setup"
	"github.com/houstonlsp/houston-lsp/host/internal/patch"
	"github.com/houstonlsp/houston-lsp/host/internal/settings"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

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

func (a *app) applyCommand(root workspace.Root, id string) string {
	self := a.self()
	return setup.Quote(slices.Concat(self[:1], []string{"apply", id, "--root", string(root)}, self[1:]))
}

// ownVariables decide which settings, folders and daemon a process gets.
var ownVariables = strings.Fields("XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_RUNTIME_DIR HOUSTON_LSP HOUSTON_LSP_DAEMON HOUSTON_LSP_LOG")

func (a *app) setupOptions(root workspace.Root, catalog *drivers.Catalog) setup.Options {
	variables := slices.Clone(ownVariables)
	for _, l := range catalog.Languages {
		variables = append(variables, l.Variables...)
	}
	slices.Sort(variables)
	return setup.Options{Root: root, Command: a.self(), Variables: slices.Compact(variables)}
}

func (a *app) init() *cobra.Command {
	var dryRun, remove, user bool
	cmd := &cobra.Command{
		Use: "init AGENT", Short: "Add hooks and the MCP server to an agent's configuration",
		Long:      "Add houston-lsp to an agent's configuration in this project, or update it there, and keep all else.\nAGENT is one of " + strings.Join(setup.Agents(), ", ") + ".",
		ValidArgs: setup.Agents(),
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("init takes one of %s", strings.Join(setup.Agents(), ", "))
			}
			return nil
		},
		RunE: func(_ *cobra.Command, args []string) error {
			root, err := workspace.NewRoot(a.root)
			if err != nil {
				return err
			}
			s, err := settings.Load(a.config)
			if err != nil && a.config != "" && !remove {
				return err
			} else if err != nil { // doctor tells of that
				s, _ = settings.Parse(nil, "")
			}
			options := a.setupOptions(root, (&drivers.Registry{Log: a.log}).Catalog(s, false))
			options.User, options.Remove = user, remove
			changes, steps, err := setup.Plan(args[0], options)
			if err == nil && !dryRun {
				err = setup.Write(options, changes)
			}
			if err != nil {
				return err
			}
			return a.printSetup(changes, dryRun, steps)
		},
	}
	cmd.Flags().BoolVar(&user, "user", false, "use the agent's configuration for all your projects, in place of this project's")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show the changes, and write nothing")
	cmd.Flags().BoolVar(&remove, "remove", false, "take houston-lsp out again")
	return cmd
}

func (a *app) printSetup(changes []setup.Change, dryRun bool, steps []string) error {
	paths, files := []string{}, []patch.File{}
	for _, change := range changes {
		paths = append(paths, change.Path)
		files = append(files, patch.File{Path: strings.TrimPrefix(change.Path, "/"), Before: change.Before, After: change.After})
	}
	switch {
	case a.json:
		return printJSON(map[string]any{"files": paths, "diff": patch.Diff(files), "written": !dryRun, "steps": append([]string{}, steps...)})
	case len(changes) == 0:
		fmt.Println("Nothing to change.")
	case dryRun:
		printDiff(patch.Diff(files))
	default:
		fmt.Println(text.Printable("Updated " + strings.Join(paths, " and ") + "."))
		if len(steps) > 0 {
			fmt.Println("Still to do:\n- " + strings.Join(steps, "\n- "))
		}
	}
	return nil
}
