package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func (a *app) check() *cobra.Command {
	var since, before string
	cmd := &cobra.Command{
		Use:   "check [FILE...]",
		Short: "List the problems introduced since a commit, wherever they show",
		Long:  "List the problems that changes to the named files, or to all changed and untracked ones,\nintroduced anywhere in the project. Prints nothing if there are none.",
		Args: func(cmd *cobra.Command, args []string) error {
			switch flags := cmd.Flags(); {
			case flags.Changed("before") && (len(args) != 1 || flags.Changed("since") || before == ""):
				return errors.New("--before takes a file, and goes with exactly one FILE and no --since")
			case since == "":
				return errors.New("--since takes a git revision")
			}
			return nil
		},
		RunE: a.withHost(func(r run, args []string) error {
			req := host.CheckRequest{Scope: r.scope(), Since: since}
			for _, name := range args {
				req.Changes = append(req.Changes, host.Change{Path: r.path(name)})
			}
			if before != "" {
				old, err := readOld(before)
				if err != nil {
					return err
				}
				req.Since, req.Changes[0].Before = "", &old
			}
			return r.report(rpc.Check, req)
		}),
	}
	cmd.Flags().StringVar(&since, "since", "HEAD", "the git `revision` to compare with")
	cmd.Flags().StringVar(&before, "before", "", "compare with the text in this `file` instead")
	return cmd
}

// readOld also takes a pipe, as from a shell's <(...).
func readOld(name string) (string, error) {
	file, err := os.Open(name)
	var raw []byte
	if err == nil {
		defer file.Close()
		raw, err = io.ReadAll(io.LimitReader(file, workspace.MaxFileSize+1))
	}
	old := text.Decode(string(raw))
	switch {
	case err != nil:
		return "", fault.New(fault.NotAFile, "--before: %w", err)
	case len(raw) > workspace.MaxFileSize:
		return "", fault.New(fault.TooLarge, "--before: %s is over the limit of %d MiB for a file", name, workspace.MaxFileSize>>20)
	case text.Binary(old):
		return "", fault.New(fault.BinaryFile, "--before: %s is a binary file", name)
	}
	return old, nil
}

func (a *app) diagnostics() *cobra.Command {
	return &cobra.Command{
		Use: "diagnostics FILE...", Short: "List all the problems that files have now", Args: cobra.MinimumNArgs(1),
		RunE: a.withHost(func(r run, args []string) error {
			req := host.DiagnosticsRequest{Scope: r.scope()}
			for _, name := range args {
				req.Paths = append(req.Paths, r.path(name))
			}
			return r.report(rpc.Diagnostics, req)
		}),
	}
}

func (r run) report(method string, req any) error {
	var report host.Report
	if err := r.call(method, req, &report); err != nil {
		return err
	}
	if r.json {
		if err := printJSON(report); err != nil {
			return err
		}
	} else {
		printReport(report, func(rel string) string {
			content, _ := r.Root.Read(r.Root.Abs(rel))
			return content
		})
		printUnsaid(report.Notices, report.Text)
	}
	switch {
	case report.Errors > 0:
		return exitProblems
	case report.Status == host.Skipped:
		fmt.Fprintln(os.Stderr, "houston-lsp: nothing was checked:", report.Reason)
		return exitUnchecked
	case len(report.Unchecked)+report.Unreached > 0:
		return exitUnchecked
	}
	return nil
}

// printUnsaid makes up for the daemon, to which all commands are one session that has been told before.
func printUnsaid(notices []string, said string) {
	for _, notice := range notices {
		if !strings.Contains(said, notice) {
			fmt.Printf("[%s]\n", notice)
		}
	}
}
