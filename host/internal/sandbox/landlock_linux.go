package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"unsafe"

	"github.com/landlock-lsm/go-landlock/landlock"
	access "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Before this version, Landlock lets a program truncate any file.
const leastLandlock = 3

// landlockBackend runs houston-lsp once more, to confine itself and become the
// program. The supervisor stays outside, where the program can't trace it.
func landlockBackend(c Config) backend {
	return backend{"landlock", func(l *launch, p Policy) error {
		if version, err := access.LandlockGetABIVersion(); err != nil || version < leastLandlock {
			return fmt.Errorf("the kernel does not offer version %d or later", leastLandlock)
		}
		p.Blank = nil // Landlock can only allow, and to allow their siblings would leave out every later file
		l.setPolicy(p)
		l.Args = append([]string{c.Supervisor, confineCommand}, l.Args...)
		return nil
	}}
}

func confine(args []string) error {
	runtime.LockOSThread() // capabilities and the filter belong to the thread that will exec
	var p Policy
	if err := json.Unmarshal([]byte(os.Getenv(PolicyVariable)), &p); err != nil || len(args) == 0 {
		return errors.New("this command is for the host's own use")
	}
	program, err := exec.LookPath(args[0])
	if err != nil {
		return err
	}
	if err := errors.Join(os.Unsetenv(PolicyVariable), restrictFiles(p), dropCapabilities(), installFilter()); err != nil {
		return err
	}
	return fmt.Errorf("exec %s: %w", program, syscall.Exec(program, args, os.Environ()))
}

func restrictFiles(p Policy) error {
	devices := []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"}
	rules := []landlock.Rule{
		// Tools list the folders above a project, and a right to a folder reaches all below it.
		landlock.PathAccess(access.AccessFSReadDir, "/"),
		landlock.RWFiles(devices...).IgnoreIfMissing(),
		landlock.RODirs("/proc"),
		landlock.RWDirs(p.Write...).WithRefer(),
	}
	for _, path := range p.Read {
		for _, part := range Around(path, p.Hide) {
			rules = append(rules, readable(part))
		}
	}
	if err := landlock.V6.BestEffort().Restrict(rules...); err != nil {
		return fmt.Errorf("landlock: %w", err)
	}
	return nil
}

func readable(path string) landlock.Rule {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return landlock.RODirs(path).IgnoreIfMissing()
	}
	return landlock.ROFiles(path).IgnoreIfMissing()
}

// dropCapabilities matters for root. With no_new_privs, exec does not give them back.
func dropCapabilities() error {
	var none [2]unix.CapUserData
	return errors.Join(
		unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0),
		unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]),
	)
}

func installFilter() error {
	raw, err := seccompFilter(false)
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, instruction := range raw {
		filter[i] = unix.SockFilter{Code: instruction.Op, Jt: instruction.Jt, Jf: instruction.Jf, K: instruction.K}
	}
	program := &unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(program))); errno != 0 {
		return fmt.Errorf("seccomp: %w", errno)
	}
	return nil
}
