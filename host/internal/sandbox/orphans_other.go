//go:build unix && !linux

package sandbox

import "syscall"

// These systems can't adopt orphans, so only the process group is killed.
func adoptOrphans() (*syscall.SysProcAttr, error) { return &syscall.SysProcAttr{Setpgid: true}, nil }

func killOrphans() {}

func supervisorAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
