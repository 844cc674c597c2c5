package sandbox

import "golang.org/x/sys/unix"

func canReadEnvironment(pid int) bool {
	_, err := unix.SysctlRaw("kern.procargs2", pid)
	return err == nil
}
