//go:build unix

package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
)

const (
	supervised = true
	lifelineFD = 3
)

// startSupervised starts the supervisor, and sends it the launch over a pipe
// that then serves as its lifeline. The pipe ends however the host does, whereas
// a parent-death signal would fire when the starting thread ends.
func startSupervised(cmd *exec.Cmd, supervisor string, l *launch) (stop func(), err error) {
	childEnd, lifeline, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args, cmd.Dir = supervisor, []string{supervisor, superviseCommand}, "/"
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GOMAXPROCS=1"}
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{childEnd}, supervisorAttributes()
	err = cmd.Start()
	childEnd.Close()
	if err != nil {
		return nil, errors.Join(err, lifeline.Close())
	}
	go func() { _ = json.NewEncoder(lifeline).Encode(l) }()
	return func() {
		lifeline.Close()
		_ = cmd.Process.Signal(syscall.SIGCONT)
	}, nil
}

// supervise runs one launch until it ends or the lifeline does, kills whatever
// is left, and exits with the program's code.
func supervise() error {
	runtime.LockOSThread() // the child's parent-death signal is tied to this thread
	syscall.CloseOnExec(lifelineFD)
	lifeline := os.NewFile(lifelineFD, "lifeline")
	var l launch
	if err := json.NewDecoder(lifeline).Decode(&l); err != nil {
		return fmt.Errorf("this command is for the host's own use: %w", err)
	}
	defer os.RemoveAll(l.Temp)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	if l.LowPriority {
		_ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 19) // of this thread, which the child inherits
	}
	child, err := l.start()
	if err != nil {
		return err
	}
	// The host must see the end of these when the program closes them.
	os.Stdin.Close()
	os.Stdout.Close()
	go func() {
		_, _ = io.Copy(io.Discard, lifeline)
		signals <- syscall.SIGHUP
	}()
	go func() {
		<-signals
		_ = child.Kill()
	}()

	var status syscall.WaitStatus
	for {
		if pid, err := syscall.Wait4(-1, &status, 0, nil); pid == child.Pid || errors.Is(err, syscall.ECHILD) {
			break
		}
	}
	_ = syscall.Kill(-child.Pid, syscall.SIGKILL)
	killOrphans()
	_ = os.RemoveAll(l.Temp)
	if status.Signaled() {
		syscall.Exit(128 + int(status.Signal()))
	}
	syscall.Exit(status.ExitStatus())
	return nil
}

func (l *launch) start() (*os.Process, error) {
	program, err := exec.LookPath(l.Args[0])
	if err != nil {
		return nil, err
	}
	files := []*os.File{os.Stdin, os.Stdout, os.Stderr}
	if l.Filter != nil {
		filter, writer, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		defer filter.Close()
		if _, err := writer.Write(l.Filter); err != nil {
			return nil, err
		}
		writer.Close()
		files = append(files, filter)
	}
	attributes, err := adoptOrphans()
	if err != nil {
		return nil, err
	}
	return os.StartProcess(program, l.Args, &os.ProcAttr{Dir: l.Dir, Env: l.Env, Files: files, Sys: attributes})
}
