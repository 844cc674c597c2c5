package pool

import (
	"context"
	"fmt"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/workspace"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// Slow set-up is given up only after this long.
const longestSetUp = 15 * time.Minute

// A lastingCommand is one that goes on after the operation which began it.
type lastingCommand struct {
	done   chan struct{}
	output sdk.Output
	err    error
}

// execLasting starts a command, or joins the same one if it is still running.
func (at *site) execLasting(ctx context.Context, server sdk.Server, view workspace.View, c sdk.Command) (sdk.Output, error) {
	p, key := at.project, fmt.Sprint(at.language.ID, c.Dir, c.Args)
	entry, isRunning := p.lasting.LoadOrStore(key, &lastingCommand{done: make(chan struct{})})
	command := entry.(*lastingCommand)
	if !isRunning {
		p.Go(func(life context.Context) {
			defer close(command.done)
			defer p.lasting.Delete(key)
			life, cancel := context.WithTimeout(life, longestSetUp)
			defer cancel()
			own := p.newSite(at.language, at.grants)
			defer own.close()
			command.output, command.err = own.exec(life, server, view, c)
		})
	}
	select {
	case <-command.done:
		return command.output, command.err
	case <-ctx.Done():
		return sdk.Output{}, context.Cause(ctx)
	}
}
