package daemon

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// detach lets a command outlive this process. Windows hands down only the standard files.
func detach(cmd *exec.Cmd, ready *os.File) {
	cmd.Stdout = ready
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW | windows.CREATE_NEW_PROCESS_GROUP}
}

// ReadyPipe returns the pipe on which the starting client waits.
func ReadyPipe() io.Closer { return os.Stdout }
