//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"fmt"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// rule decides one system call.
type rule struct {
	call uint32
	// With oneOf, the call is allowed only if argument number arg, under mask, has
	// one of those values. Only the low 32 bits are compared, so this suits
	// arguments whose high bits the kernel ignores, and no pointer.
	arg   uint32
	mask  uint32
	oneOf []uint32
	// refuse, if set, fails the call with this error.
	refuse unix.Errno
}

// exactly is the mask that compares every bit.
const exactly = ^uint32(0)

// Offsets into the kernel's struct seccomp_data. Both architectures are little-endian.
const (
	callOffset = 0
	archOffset = 4
	argsOffset = 16
)

// compile turns rules into classic BPF. Call numbers are matched for equality, so
// amd64's x32 calls, which have a high bit set, match no rule.
func compile(rules []rule) []unix.SockFilter {
	slices.SortFunc(rules, func(a, b rule) int { return cmp.Compare(a.call, b.call) })
	// Under another ABI, such as int 0x80, the same numbers mean other calls.
	head := []unix.SockFilter{load(archOffset), ifEqual(auditArch, 1, 0), verdict(unix.SECCOMP_RET_KILL_PROCESS), load(callOffset)}
	return search(head, rules)
}

// search appends a binary search of sorted rules. The kernel runs a new filter
// once for every call number, so a plain list would slow each child's start.
func search(program []unix.SockFilter, rules []rule) []unix.SockFilter {
	const fewRules = 6
	if len(rules) <= fewRules {
		return append(match(program, rules), fail(unix.EPERM))
	}
	low, high := rules[:len(rules)/2], rules[len(rules)/2:]
	branch := len(program)
	program = search(append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JGE | unix.BPF_K, K: high[0].call}), low)
	program[branch].Jt = uint8(len(program) - branch - 1)
	return search(program, high)
}

// match appends each rule in turn. A call that none matches falls through.
func match(program []unix.SockFilter, rules []rule) []unix.SockFilter {
	for _, r := range rules {
		body := r.body()
		program = append(append(program, ifEqual(r.call, 0, len(body))), body...)
	}
	return program
}

// body runs once the call number has matched. Every path through it ends in a verdict.
func (r rule) body() []unix.SockFilter {
	switch {
	case r.refuse != 0:
		return []unix.SockFilter{fail(r.refuse)}
	case r.oneOf == nil:
		return []unix.SockFilter{verdict(unix.SECCOMP_RET_ALLOW)}
	}
	body := []unix.SockFilter{load(argsOffset + 8*r.arg), {Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: r.mask}}
	for i, value := range r.oneOf {
		body = append(body, ifEqual(value, len(r.oneOf)-i, 0))
	}
	return append(body, fail(unix.EPERM), verdict(unix.SECCOMP_RET_ALLOW))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func ifEqual(value uint32, skipIfSo, skipIfNot int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: uint8(skipIfSo), Jf: uint8(skipIfNot)}
}

func verdict(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

func fail(errno unix.Errno) unix.SockFilter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

// install puts the filter on this thread or, with its no_new_privs, on every thread.
func install(program []unix.SockFilter, everyThread bool) error {
	var flags uintptr
	if everyThread {
		flags = unix.SECCOMP_FILTER_FLAG_TSYNC
	}
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	thread, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&header)))
	if errno != 0 {
		return errno
	}
	if thread != 0 {
		return fmt.Errorf("thread %d has a different filter already", thread)
	}
	return nil
}
