package pool

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/houstonlsp/houston-lsp/host/internal/fault"
	"github.com/houstonlsp/houston-lsp/host/internal/lsp"
	"github.com/houstonlsp/houston-lsp/host/internal/sandbox"
	"github.com/houstonlsp/houston-lsp/sdk"
)

// A process is a running server and the connection to it.
type process struct {
	name  string
	child *sandbox.Process
	conn  *lsp.Conn

	confinement confinement
}

func (at *site) start(root string, config sdk.Server, heard func()) (*process, error) {
	command, err := at.command(config, sdk.Command{Args: config.Command, Dir: root})
	if err != nil {
		return nil, err
	}
	confined := at.confinement(command.Policy)
	log := at.project.pool.options.Log.Named(config.Name)
	log.Debug("starting", "command", config.Command, "root", root)
	child, err := at.config.Sandbox().Start(command)
	if err != nil {
		_ = os.RemoveAll(command.Temp)
		return nil, startError{fmt.Errorf("%s won't start: %w; see houston-lsp doctor", config.Name, err)}
	}
	return &process{config.Name, child, lsp.Connect(child.Stdout, child.Stdin, lsp.Config{
		Root: root, Server: config, Log: log, Read: at.read, Heard: heard,
		LanguageID: func(path string) string {
			id, _ := at.language.LanguageID(path)
			return id
		},
	}), confined}, nil
}

// read returns the text of a file that a driver or a query wants open.
func (at *site) read(path string) (string, error) {
	if at.onCopy != nil {
		return at.onCopy.Read(path)
	}
	path, err := at.project.Resolve(path)
	if err != nil {
		return "", err
	}
	if at.project.Credential(path) {
		return "", fault.New(fault.Refused, "%s is a credential file", at.project.Rel(path))
	}
	return at.project.Read(path)
}

func (p *process) ready(ctx context.Context) error {
	err := p.conn.Ready(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return startError{fmt.Errorf("%s won't start: %w; see houston-lsp doctor", p.name, p.cause(err))}
}

func (p *process) dead() bool {
	select {
	case <-p.child.Done():
		return true
	default:
		return p.conn.Ended()
	}
}

// cause ends a server that failed, and prefers its last words to the error that they led to.
func (p *process) cause(err error) error {
	if p.dead() {
		select {
		case <-p.child.Done():
			err = p.child.Exit().Failure()
		case <-time.After(200 * time.Millisecond): // it is alive, but broke the protocol
		}
	}
	p.stop(false)
	return err
}

func (p *process) stop(polite bool) {
	p.conn.Close(polite)
	p.child.Kill()
}
