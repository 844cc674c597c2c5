package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/houstonlsp/houston-lsp/host"
	"github.com/houstonlsp/houston-lsp/host/internal/front/daemon"
	"github.com/houstonlsp/houston-lsp/host/internal/front/hook"
	"github.com/houstonlsp/houston-lsp/host/internal/front/mcp"
	"github.com/houstonlsp/houston-lsp/host/internal/front/rpc"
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
	var batch bool
	cmd := &cobra.Command{
		Use: "hook", Short: "Answer a hook of a coding agent", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("houston-lsp has a bug: %v", cause)
				}
			}()
			open := func(root string) (*daemon.Client, error) { return a.open(cmd.Context(), root) }
			return hook.Run(cmd.Context(), os.Stdin, os.Stdout, hook.Options{Root: a.root, Batch: batch, Open: open})
		},
	}
	cmd.Flags().BoolVar(&batch, "batch", false, "leave the check to the hook for the whole turn, which must be set up too")
	return cmd
}
