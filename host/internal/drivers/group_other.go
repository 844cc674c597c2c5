//go:build !unix

package drivers

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr { return nil }

func killGroup(*os.Process) {}
