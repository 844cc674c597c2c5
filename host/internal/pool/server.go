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

// A server is a process and the connection to it.
type server struct {
	name    string
	process *sandbox.Process
	conn    *lsp.Conn
}

func (at *place) start(root string, config sdk.Server) (*server, error) {
	command, err := at.command(config, sdk.Command{Args: config.Command, Dir: root})
	if err != nil {
		return nil, err
	}
	log := at.project.pool.options.Log.Named(config.Name)
	log.Debug("starting", "command", config.Command, "root", root)
	process, err := at.config.Sandbox().Start(command)
	if err != nil {
		_ = os.RemoveAll(command.Temp)
		return nil, startError{fmt.Errorf("%s won't start: %w; see houston-lsp doctor", config.Name, err)}
	}
	return &server{config.Name, process, lsp.Connect(process.Stdout, process.Stdin, lsp.Config{
		Root: root, Server: config, Log: log, Read: at.read,
		LanguageID: func(path string) string {
			id, _ := at.language.LanguageID(path)
			return id
		},
	})}, nil
}

// read returns the text of a file that a driver or a query wants open.
func (at *place) read(path string) (string, error) {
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

func (s *server) ready(ctx context.Context) error {
	err := s.conn.Ready(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	return startError{fmt.Errorf("%s won't start: %w; see houston-lsp doctor", s.name, s.cause(err))}
}

func (s *server) dead() bool {
	select {
	case <-s.process.Done():
		return true
	default:
		return s.conn.Ended()
	}
}

// cause ends a server that failed, and prefers its last words to the error that they led to.
func (s *server) cause(err error) error {
	if s.dead() {
		select {
		case <-s.process.Done():
			err = s.process.Exit().Failure()
		case <-time.After(200 * time.Millisecond): // it is alive, but broke the protocol
		}
	}
	s.stop(false)
	return err
}

func (s *server) stop(polite bool) {
	s.conn.Close(polite)
	s.process.Kill()
}
