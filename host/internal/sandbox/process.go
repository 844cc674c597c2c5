package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/houstonlsp/houston-lsp/sdk"
)

const (
	maxOutput = 64 << 20
	killGrace = 2 * time.Second
)

// A Tail keeps the end of what is written to it.
type Tail struct {
	Size int

	mu  sync.Mutex
	end []byte
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.end = append(t.end, p...)
	t.end = t.end[max(0, len(t.end)-t.Size):]
	return len(p), nil
}

// Bytes returns what it kept.
func (t *Tail) Bytes() []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return bytes.Clone(t.end)
}

// A Process is a running program. The caller closes Stdin and Stdout.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	cmd    *exec.Cmd
	stderr Tail
	stop   func()
	done   chan struct{}
}

// Start starts a program.
func (s *Sandbox) Start(c Command) (*Process, error) { return s.start(c, 4<<10) }

func (s *Sandbox) start(c Command, keptStderr int) (*Process, error) {
	l, err := s.plan(c)
	if err != nil {
		return nil, err
	}
	// Unlike those of exec.Cmd, these pipes can be read to their end after the exit.
	childIn, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	stdout, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer childOut.Close()

	p := &Process{Stdin: stdin, Stdout: stdout, stderr: Tail{Size: keptStderr}, done: make(chan struct{})}
	p.cmd = &exec.Cmd{Stdin: childIn, Stdout: childOut, Stderr: &p.stderr, WaitDelay: time.Second}
	if s.supervisor != "" && supervised {
		p.stop, err = startSupervised(p.cmd, s.supervisor, l)
	} else {
		p.cmd.Path, p.cmd.Args, p.cmd.Dir, p.cmd.Env = l.Args[0], l.Args, l.Dir, l.Env
		p.stop, err = startAlone(p.cmd)
	}
	if err != nil {
		return nil, errors.Join(err, stdin.Close(), stdout.Close())
	}
	go func() {
		_ = p.cmd.Wait()
		p.stop()
		_ = os.RemoveAll(l.Temp)
		close(p.done)
	}()
	return p, nil
}

// Pid returns that of the process below which all of the program runs.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Done is closed when the program and all that it started are gone.
func (p *Process) Done() <-chan struct{} { return p.done }

// Kill ends the program and all that it started, and waits for that.
func (p *Process) Kill() {
	p.stop()
	force := time.AfterFunc(killGrace, func() { _ = p.cmd.Process.Kill() })
	defer force.Stop()
	<-p.done
}

// Exit returns the exit code and the end of standard error, once the program is done.
func (p *Process) Exit() sdk.Output {
	<-p.done
	return sdk.Output{Stderr: p.stderr.Bytes(), ExitCode: p.cmd.ProcessState.ExitCode()}
}

// Run runs a program to its end.
func (s *Sandbox) Run(ctx context.Context, c Command, stdin []byte) (sdk.Output, error) {
	p, err := s.start(c, maxOutput/4)
	if err != nil {
		return sdk.Output{}, err
	}
	defer p.Stdout.Close()
	defer context.AfterFunc(ctx, func() {
		p.Kill()
		p.Stdout.Close()
	})()
	go func() {
		_, _ = p.Stdin.Write(stdin)
		p.Stdin.Close()
	}()
	stdout, err := io.ReadAll(io.LimitReader(p.Stdout, maxOutput+1))
	if len(stdout) > maxOutput {
		err = fmt.Errorf("its output is over the limit of %d MiB", maxOutput>>20)
		p.Kill()
	}
	out := p.Exit()
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	out.Stdout = stdout
	return out, err
}
