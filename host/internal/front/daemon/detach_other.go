//go:build !unix

package daemon

import (
	"io"
	"syscall"
)

const detachable = false

func detached() *syscall.SysProcAttr { return nil }

// ReadyPipe returns nothing of use: commands work in their own process here.
func ReadyPipe() io.Closer { return io.NopCloser(nil) }
