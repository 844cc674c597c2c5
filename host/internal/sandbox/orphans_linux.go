package sandbox

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// supervisorAttributes wakes a frozen supervisor when the host dies, so that it sees its lifeline end.
func supervisorAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGCONT}
}

// adoptOrphans makes every descendant whose parent dies a child of this
// process, even one that left the process group.
func adoptOrphans() (*syscall.SysProcAttr, error) {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}, unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}

// killOrphans kills children until there are none; each death may hand over more.
func killOrphans() {
	for flags := syscall.WNOHANG; ; flags = 0 {
		if _, err := syscall.Wait4(-1, nil, flags, nil); errors.Is(err, syscall.ECHILD) {
			return
		}
		self := []byte(strconv.Itoa(os.Getpid()))
		entries, _ := os.ReadDir("/proc")
		for _, entry := range entries {
			pid, err := strconv.Atoi(entry.Name())
			if err != nil {
				continue
			}
			stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
			// After the name, which may hold anything, come the state and the parent.
			if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) > 1 && bytes.Equal(fields[1], self) {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	}
}
