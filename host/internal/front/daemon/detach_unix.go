//go:build unix

package daemon

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// detach lets a command outlive this process.
func detach(cmd *exec.Cmd, ready *os.File) {
	cmd.ExtraFiles = []*os.File{ready}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

// ReadyPipe returns the pipe on which the starting client waits.
func ReadyPipe() io.Closer { return os.NewFile(3, "ready") }
