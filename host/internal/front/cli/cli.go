// Package cli is the command line: flags, terminals and exit statuses over package host.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
)

// An exit is an exit status, as an error that has already been explained.
type exit int

const (
	exitProblems  exit = 1 // new errors, or a refusal
	exitUsage     exit = 2
	exitUnchecked exit = 3
)

func (e exit) Error() string { return fmt.Sprint("exit status ", int(e)) }

func exitFor(kind fault.Kind) exit {
	switch kind {
	case fault.Stale, fault.Refused, fault.WriteFailed:
		return exitProblems
	case fault.Cancelled, fault.Unavailable, fault.Internal:
		return exitUnchecked
	default:
		return exitUsage
	}
}

// version is set by `make dist`.
var version string

// An app is the flags that every command takes.
type app struct {
	root, config, logLevel string
	json, noDaemon         bool

	log hclog.Logger // set once the command line has proved well formed
}

// Main runs a command line, and returns the exit status.
func Main(args []string) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	a := &app{}
	root := a.command()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	status, explained := errors.AsType[exit](err)
	if err != nil && !explained {
		status = a.explain(cmd, err)
	}
	if cmd.Name() == "hook" || cmd == root && slices.Contains(args, "hook") {
		return 0 // any other status would block the agent's tool call
	}
	if status == exitUnchecked {
		explainConfinement(ctx)
	}
	return int(status)
}

func (a *app) explain(cmd *cobra.Command, err error) exit {
	kind, message := rpc.KindOf(err), text.Printable(err.Error())
	fmt.Fprintln(os.Stderr, "houston-lsp:", message)
	if a.log == nil {
		kind = fault.InvalidParams
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
	}
	if a.json && cmd.GroupID != forAgents {
		_ = printJSON(map[string]any{"error": map[string]any{"message": message, "data": map[string]fault.Kind{"kind": kind}}})
	}
	return exitFor(kind)
}

const (
	forChecking = "checking"
	forCode     = "code"
	forAgents   = "agents"
	forUpkeep   = "upkeep"
)

func (a *app) command() *cobra.Command {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
	}
	root := &cobra.Command{
		Use: "houston-lsp", Version: cmp.Or(version, "(devel)"), SilenceErrors: true, SilenceUsage: true,
		Short: "The errors that an edit introduced, navigation and a safe rename, from your own language servers",
		Long: "houston-lsp reports the errors that an edit introduced, anywhere in the project, and offers\n" +
			"type-aware navigation and a safe rename. It runs your own language servers in a sandbox.\n\n" +
			"Exit status: 0 fine, 1 new errors or a refusal, 2 wrong usage or settings, 3 not (all) checked.",
		PersistentPreRunE: func(*cobra.Command, []string) error {
			level := hclog.LevelFromString(a.logLevel)
			if level == hclog.NoLevel {
				return fmt.Errorf("--log-level must be trace, debug, info, warn, error or off, not %q", a.logLevel)
			}
			a.log = hclog.New(&hclog.LoggerOptions{Level: level, Output: os.Stderr})
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.root, "root", "", "the project's `folder` (default: the enclosing git work tree, else the current folder)")
	flags.StringVar(&a.config, "config", "", "the settings `file` (default: houston-lsp/settings.json in your config folder)")
	flags.BoolVar(&a.json, "json", false, "print the objects of the serve protocol")
	flags.BoolVar(&a.noDaemon, "no-daemon", strings.EqualFold(os.Getenv("HOUSTON_LSP_DAEMON"), "off"), "run the servers in this process, and stop them at its end")
	flags.StringVar(&a.logLevel, "log-level", cmp.Or(os.Getenv("HOUSTON_LSP_LOG"), "warn"), "the `level` of logs on stderr; debug and trace imply --no-daemon")
	_ = root.MarkPersistentFlagDirname("root")
	_ = root.MarkPersistentFlagFilename("config", "json")
	_ = root.RegisterFlagCompletionFunc("log-level", cobra.FixedCompletions(strings.Fields("trace debug info warn error off"), cobra.ShellCompDirectiveNoFileComp))

	cobra.EnableCommandSorting = false
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group(forChecking, "Checking:", a.check(), a.diagnostics())
	group(forCode, "Navigating and changing code:", append(a.queries(), a.plans()...)...)
	group(forAgents, "Serving agents:", a.serve(), a.mcp(), a.hook())
	group(forUpkeep, "Setting up:", a.init(), a.install(), a.doctor(), a.status(), a.stop())
	root.AddCommand(&cobra.Command{Use: daemon.Command, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		return daemon.Run(cmd.Context(), os.Stdin, daemon.ReadyPipe())
	}})
	return root
}

func (a *app) open(ctx context.Context, root string) (*daemon.Client, error) {
	return daemon.Open(ctx, root, a.config, a.log, !a.noDaemon && !a.log.IsDebug())
}

// A run is a command with its host.
type run struct {
	*app
	*daemon.Client
	ctx context.Context
}

func (a *app) withHost(do func(r run, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		client, err := a.open(cmd.Context(), a.root)
		if err != nil {
			return err
		}
		defer client.Close()
		return do(run{a, client, cmd.Context()}, args)
	}
}

func (r run) scope() host.Scope { return host.Scope{Root: string(r.Root)} }

// call shows progress while it waits.
func (r run) call(method string, params, result any) error {
	defer r.showProgress()()
	return r.Call(r.ctx, method, params, result)
}

// path takes a name from the current folder or, as results are written, from the root.
func (r run) path(name string) string {
	here, err := filepath.Abs(name)
	if err != nil || name == "" || filepath.IsAbs(name) {
		return name
	}
	_, outside := r.Root.Resolve(here)
	existsHere, existsAtRoot := workspace.Stamp(here) != "", workspace.Stamp(r.Root.Abs(name)) != ""
	if existsAtRoot && (!existsHere || outside != nil) || !existsHere && outside != nil {
		return name
	}
	if outside != nil {
		return here
	}
	resolved, _ := r.Root.Resolve(here)
	return r.Root.Rel(resolved)
}

func printJSON(v any) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	out.SetEscapeHTML(false)
	return out.Encode(v)
}
