package cli

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/houstonlsp/houston-lsp/host/internal/text"
	"github.com/houstonlsp/houston-lsp/host/internal/userdir"
)

// explainConfinement says why nothing could be checked, if a model has run this command in its agent's sandbox.
func explainConfinement(ctx context.Context) {
	if err := confinement(ctx); err != nil {
		fmt.Fprintf(os.Stderr, "houston-lsp: this process is confined, as in a coding agent's sandbox: %s\n"+
			"Use the MCP tools, such as lsp_check, which run outside it; or run the command with no sandbox.\n", text.OneLine(err.Error(), 300))
	}
}

// confinement tries the two things that servers can't be started without.
func confinement(ctx context.Context) error {
	if err := userdir.Writable(userdir.Cache()); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(userdir.Scratch(), "try")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", filepath.Join(dir, "socket"))
	if err != nil {
		return err
	}
	return listener.Close()
}
