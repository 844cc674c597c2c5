//go:build unix

package daemon

import (
	"io"
	"os"
	"syscall"
)

const detachable = true

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// ReadyPipe returns the pipe on which the starting client waits.
func ReadyPipe() io.Closer { return os.NewFile(3, "ready") }
