package sandbox

import (
	"fmt"
	"runtime"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// The system call numbers of the architectures for which the filter is right:
// those that are little-endian and have no socketcall.
var architectures = map[string]struct{ audit, socket, socketpair, keyctl uint32 }{
	"amd64":   {unix.AUDIT_ARCH_X86_64, 41, 53, 250},
	"arm64":   {unix.AUDIT_ARCH_AARCH64, 198, 199, 219},
	"riscv64": {unix.AUDIT_ARCH_RISCV64, 198, 199, 219},
}

// seccompFilter denies every way to reach a socket. A network namespace alone
// would leave the Unix sockets in the file system open. With loopback it allows
// IP sockets, which is safe only in such a namespace.
func seccompFilter(loopback bool) ([]bpf.RawInstruction, error) {
	arch, ok := architectures[runtime.GOARCH]
	if !ok {
		return nil, fmt.Errorf("there is no seccomp filter for %s", runtime.GOARCH)
	}
	const (
		numberOffset, archOffset, firstArgumentOffset, secondArgumentOffset = 0, 4, 16, 24

		x32Calls       = 0x40000000
		socketTypeBits = 0xf
	)
	allow := bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	deny := bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	when := func(test bpf.JumpTest, value uint32) bpf.JumpIf {
		return bpf.JumpIf{Cond: test, Val: value, SkipFalse: 1}
	}
	ip := deny
	if loopback {
		ip = allow
	}
	return bpf.Assemble([]bpf.Instruction{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		when(bpf.JumpNotEqual, arch.audit), deny,
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
		when(bpf.JumpGreaterOrEqual, x32Calls), deny,
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: arch.socket, SkipFalse: 6},
		bpf.LoadAbsolute{Off: firstArgumentOffset, Size: 4},
		when(bpf.JumpEqual, unix.AF_INET), ip,
		when(bpf.JumpEqual, unix.AF_INET6), ip,
		deny,
		when(bpf.JumpEqual, unix.SYS_IO_URING_SETUP), deny,
		when(bpf.JumpEqual, arch.keyctl), deny, // the user's keyring
		when(bpf.JumpNotEqual, arch.socketpair), allow,
		// Servers talk to their children over connected pairs, but a datagram pair can send to any address.
		bpf.LoadAbsolute{Off: secondArgumentOffset, Size: 4},
		bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: socketTypeBits},
		when(bpf.JumpEqual, unix.SOCK_STREAM), allow,
		when(bpf.JumpEqual, unix.SOCK_SEQPACKET), allow,
		deny,
	})
}
