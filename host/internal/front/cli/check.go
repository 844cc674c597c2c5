package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

func (a *app) check() *cobra.Command {
	var since, before, format string
	var timeout time.Duration
	var explain, quick bool
	cmd := &cobra.Command{
		Use:   "check [FILE|FOLDER...]",
		Short: "List the problems introduced since a commit, wherever they show",
		Long:  "List the problems that changes to the named files and folders, or to all changed and untracked files,\nintroduced anywhere in the project. Prints nothing if there are none.",
		Args: func(cmd *cobra.Command, args []string) error {
			switch flags := cmd.Flags(); {
			case flags.Changed("before") && (len(args) != 1 || flags.Changed("since") || before == ""):
				return errors.New("--before takes a file, and goes with exactly one FILE and no --since")
			case format != "text" && formats[format] == nil:
				return fmt.Errorf("--format must be text, github or sarif, not %q", format)
			case since == "":
				return errors.New("--since takes a git revision")
			}
			return nil
		},
		RunE: a.withHost(func(r run, args []string) error {
			req := host.CheckRequest{Scope: r.scope(), Since: since, WaitAll: true, Explain: explain, ProjectChecks: !quick}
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
			return r.report(format, rpc.Check, rpc.CheckParams{CheckRequest: req, Timeout: rpc.Within(timeout)})
		}),
	}
	cmd.Flags().StringVar(&since, "since", "HEAD", "the git `revision` to compare with")
	cmd.Flags().StringVar(&before, "before", "", "compare with the text in this `file` instead")
	cmd.Flags().StringVar(&format, "format", "text", "text, github (annotations) or sarif")
	cmd.Flags().BoolVar(&explain, "explain", false, "also say why each file was checked, and which project checks ran")
	cmd.Flags().BoolVar(&quick, "quick", false, "ask only the language servers, and not the project's own checks")
	timeoutFlag(cmd, &timeout)
	return cmd
}

func timeoutFlag(cmd *cobra.Command, timeout *time.Duration) {
	const usage = "report what is known after this `time`, such as 30s (default: wait for every file)"
	cmd.Flags().Func("timeout", usage, func(value string) (err error) {
		*timeout, err = time.ParseDuration(value)
		if err != nil || *timeout < time.Millisecond {
			return errors.New("it must be a time above zero with its unit, such as 30s or 2m")
		}
		return nil
	})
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
	var timeout time.Duration
	cmd := &cobra.Command{
		Use: "diagnostics [FILE|FOLDER...]", Short: "List all the problems that files, or the whole project, have now",
		RunE: a.withHost(func(r run, args []string) error {
			req := host.DiagnosticsRequest{Scope: r.scope(), WaitAll: true}
			for _, name := range args {
				req.Paths = append(req.Paths, r.path(name))
			}
			if len(args) == 0 {
				req.Paths = []string{"."}
			}
			return r.report("text", rpc.Diagnostics, rpc.DiagnosticsParams{DiagnosticsRequest: req, Timeout: rpc.Within(timeout)})
		}),
	}
	timeoutFlag(cmd, &timeout)
	return cmd
}

func (r run) report(format, method string, req any) error {
	var report host.Report
	if err := r.call(method, req, &report); err != nil {
		return err
	}
	if printForCI := formats[format]; printForCI != nil {
		if err := printForCI(report); err != nil {
			return err
		}
	} else if r.json {
		if err := printJSON(report); err != nil {
			return err
		}
	} else {
		report.Text, report.Reason = userdir.ShowFolders(report.Text), userdir.ShowFolders(report.Reason)
		printReport(report, r.source)
		printUnsaid(report.Notices, report.Text)
		printUnnamed(report)
		request, _ := req.(rpc.CheckParams)
		printExplained(report, request.Explain)
	}
	switch {
	case report.Errors > 0:
		return exitProblems
	case report.Status == host.Skipped:
		fmt.Fprintln(os.Stderr, "houston-lsp: nothing was checked:", report.Reason)
		return exitUnchecked
	case len(report.Unchecked)+report.Unreached+len(report.Uncovered) > 0, slices.ContainsFunc(report.Checks, isOpen) && !report.Complete:
		return exitUnchecked
	}
	return nil
}

func (r run) source(rel string) string {
	content, _ := r.Root.Read(r.Root.Abs(rel))
	return content
}

func isOpen(c host.ProjectCheck) bool { return c.State == "pending" || c.State == "unavailable" }

// printUnsaid makes up for the daemon, to which all commands are one session that has been told before.
func printUnsaid(notices []string, said string) {
	for _, notice := range notices {
		if !strings.Contains(said, notice) {
			fmt.Printf("[%s]\n", notice)
		}
	}
}

// printUnnamed does the same for uncovered files, and lists those that the text only counts.
func printUnnamed(report host.Report) {
	for _, gap := range report.Uncovered {
		if !strings.Contains(report.Text, gap.Path) {
			fmt.Println(text.Printable(fmt.Sprintf("[%s can't be checked here: %s]", gap.Path, gap.Reason)))
		}
	}
}

func printExplained(report host.Report, asked bool) {
	for _, file := range report.Explained {
		fmt.Println(text.OneLine(fmt.Sprintf("checked %s: %s", file.Path, file.Reason), 1000))
	}
	for _, c := range report.Checks {
		if asked {
			fmt.Println(text.OneLine(fmt.Sprintf("project check %s (%s): %s", c.ID, c.Command, c.State), 1000))
		}
	}
}
