package engine

// // Each child would otherwise look up the C library's functions anew.
// #cgo LDFLAGS: -Wl,-z,now
// #include "bridge.h"
import "C"

import (
	"fmt"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// CanFork says that [Guest.StartTemplate] works on this system.
const CanFork = true

// PrepareToFork makes each fork cheaper, as far as the system allows. Call it before the sandbox.
func PrepareToFork() {
	C.paddock_prefer_huge_code_pages()
	// A template has no use for Go's heap, which Go reserves in aligned blocks, and where it keeps goroutines' stacks.
	const arena = 64 << 20
	var local byte
	start := uintptr(unsafe.Pointer(&local)) &^ (arena - 1)
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, start, arena, unix.MADV_WIPEONFORK)
}

// StartTemplate forks a template, which has this thread's seccomp filter and none of the Go runtime.
// It serves the node's requests on descriptor 0. This process should exit once it has reported the pid.
func (*Guest) StartTemplate(t Template) (pid int, err error) {
	result := C.paddock_start_template(C.paddock_template{
		child_filter: cBytes(t.ChildFilter), pid_placeholder: C.unsigned(t.PIDPlaceholder),
		// On Linux, this string is the process's own argument memory.
		argv0:   cBytes(unsafe.Slice(unsafe.StringData(os.Args[0]), len(os.Args[0]))),
		last_fd: C.int(t.LastFD), out_of_memory_status: C.int(t.OutOfMemoryStatus),
	})
	if result < 0 {
		return 0, fmt.Errorf("forking: %w", syscall.Errno(-result))
	}
	return int(result), nil
}
