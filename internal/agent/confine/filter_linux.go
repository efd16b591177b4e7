package confine

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Where a seccomp filter finds a system call's number, its architecture, and the low
// halves of its first two arguments.
const (
	numberAt = 0
	archAt   = 4
	firstAt  = 16
	secondAt = 24
)

// x32 is set in the numbers of amd64's other set of system calls.
const x32 = 0x40000000

// filter returns a seccomp program that closes the ways out which mounts cannot: Unix
// sockets, wherever they lie; typing into the terminal; the kernel's keyrings; and a
// namespace of the code's own, in which it could rearrange the mounts. With noSockets it
// refuses those of the network too.
func filter(noSockets bool) ([]byte, error) {
	arch, known := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox runs on amd64 and arm64, not on %s", runtime.GOARCH)
	}
	type step = unix.SockFilter
	load := func(at uint32) step { return step{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: at} }
	result := func(k uint32) step { return step{Code: unix.BPF_RET, K: k} }
	// skip passes over yes steps if the test holds, and else over no steps.
	skip := func(test uint16, k uint32, yes, no int) step {
		return step{Code: unix.BPF_JMP | test, K: k, Jt: uint8(yes), Jf: uint8(no)}
	}
	allow := result(unix.SECCOMP_RET_ALLOW)
	refuse, absent := result(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)), result(unix.SECCOMP_RET_ERRNO|uint32(unix.ENOSYS))

	steps := []step{load(archAt), skip(unix.BPF_JEQ, arch, 1, 0), absent, load(numberAt), skip(unix.BPF_JGE, x32, 0, 1), absent}
	on := func(call uint32, then ...step) {
		steps = append(append(steps, skip(unix.BPF_JEQ, call, 0, len(then))), then...)
	}
	if noSockets {
		on(unix.SYS_SOCKET, refuse)
	}
	on(unix.SYS_SOCKET, load(firstAt),
		skip(unix.BPF_JEQ, unix.AF_INET, 3, 0), skip(unix.BPF_JEQ, unix.AF_INET6, 2, 0), skip(unix.BPF_JEQ, unix.AF_NETLINK, 1, 0), refuse, allow)
	// One of a pair of datagram sockets can be pointed elsewhere.
	on(unix.SYS_SOCKETPAIR, load(secondAt), step{Code: unix.BPF_ALU | unix.BPF_AND, K: 0xf},
		skip(unix.BPF_JEQ, unix.SOCK_STREAM, 2, 0), skip(unix.BPF_JEQ, unix.SOCK_SEQPACKET, 1, 0), refuse, allow)
	on(unix.SYS_IOCTL, load(secondAt), skip(unix.BPF_JEQ, unix.TIOCSTI, 1, 0), skip(unix.BPF_JEQ, unix.TIOCLINUX, 0, 1), refuse, allow)
	for _, call := range []uint32{unix.SYS_CLONE, unix.SYS_UNSHARE} {
		on(call, load(firstAt), skip(unix.BPF_JSET, unix.CLONE_NEWUSER, 0, 1), refuse, allow)
	}
	// A filter cannot see what the first two are asked to do, and programs do without them.
	for _, call := range []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY} {
		on(call, absent)
	}
	return binary.Append(nil, binary.NativeEndian, append(steps, allow))
}
