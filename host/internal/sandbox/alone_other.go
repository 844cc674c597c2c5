//go:build !windows

package sandbox

import "os/exec"

// startAlone starts a program that has no supervisor.
func startAlone(cmd *exec.Cmd) (stop func(), err error) {
	return func() { _ = cmd.Process.Kill() }, cmd.Start()
}
