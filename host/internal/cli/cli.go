// Package cli is the command line: flags, terminals and exit statuses over package host.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
)

// An exit is an exit status, as an error that has already been explained.
type exit int

const (
	exitProblems  exit = 1 // new errors, or a refusal
	exitUsage     exit = 2
	exitUnchecked exit = 3
)

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

// version is set by `make dist`.
var version string

// An app is the flags that every command takes.
type app struct {
	root, config, logLevel string
	json                   bool
	running                bool // the command line was well formed
}

// Main runs a command line, and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	a := &app{}
	root := a.command()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if status, ok := errors.AsType[exit](err); ok || err == nil {
		return int(status)
	}
	fmt.Fprintln(os.Stderr, "houston-lsp:", text.Printable(err.Error()))
	if !a.running {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return int(exitUsage)
	}
	switch rpc.KindOf(err) {
	case fault.Stale, fault.Refused, fault.WriteFailed:
		return int(exitProblems)
	case fault.Cancelled, fault.Internal:
		return int(exitUnchecked)
	default:
		return int(exitUsage)
	}
}

func (a *app) command() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	root := &cobra.Command{
		Use: "houston-lsp", Version: version, SilenceErrors: true, SilenceUsage: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			a.running = true
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.root, "root", "", "the project")
	flags.StringVar(&a.config, "config", "", "the settings file")
	flags.StringVar(&a.logLevel, "log-level", cmp.Or(os.Getenv("HOUSTON_LSP_LOG"), "warn"), "trace, debug, info, warn, error or off")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	root.AddCommand(&cobra.Command{
		Use: "serve", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			log := hclog.New(&hclog.LoggerOptions{Level: hclog.LevelFromString(a.logLevel), Output: os.Stderr})
			h, err := host.New(host.Options{Root: a.root, SettingsFile: a.config, Logger: log})
			if err != nil {
				return err
			}
			defer h.Close()
			rpc.Of(h).Serve(cmd.Context(), os.Stdin, os.Stdout)
			return nil
		},
	})
	return root
}
