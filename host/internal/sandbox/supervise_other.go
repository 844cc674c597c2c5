//go:build !unix

package sandbox

import (
	"errors"
	"os/exec"
)

const supervised = false

func startSupervised(*exec.Cmd, string, *launch) (func(), error) { return nil, errors.ErrUnsupported }

func supervise() error { return errors.ErrUnsupported }
