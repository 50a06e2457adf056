//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"
)

// A call that is not allowed fails with EPERM instead of killing the process, because V8
// and the C library try to open files such as /proc/self/maps and carry on without them.

// allowList is every system call that the process pid may make under a profile.
func allowList(profile Profile, pid uint32) []rule {
	if profile == Template {
		// Each child narrows tgkill to its own pid.
		return slices.Concat(childRules(), forkRules(), []rule{{call: unix.SYS_TGKILL}})
	}
	return slices.Concat(childRules(), goRules(), []rule{signalSelf(pid)})
}

// signalSelf lets abort raise its signal, and Go preempt a goroutine.
func signalSelf(pid uint32) rule {
	return rule{call: unix.SYS_TGKILL, arg: 0, mask: exactly, oneOf: []uint32{pid}}
}

// childRules are what V8 and the C library need. With signalSelf, they are all that a forked child has.
func childRules() []rule {
	const (
		// RLIMIT_DATA counts neither shared mappings nor stacks.
		mappingKind = unix.MAP_ANONYMOUS | unix.MAP_SHARED | unix.MAP_GROWSDOWN | unix.MAP_HUGETLB

		futexWait, futexWake, futexWaitBitset = 0, 1, 9
		futexPrivate, futexRealtime           = 128, 256
	)
	return append([]rule{
		// Waiting and waking, but none of the requeueing or priority-inheriting operations.
		{call: unix.SYS_FUTEX, arg: 1, mask: ^uint32(futexPrivate | futexRealtime), oneOf: []uint32{futexWait, futexWake, futexWaitBitset}},

		// Its sockets. Nothing here makes a descriptor.
		{call: unix.SYS_READ},
		{call: unix.SYS_WRITE},
		{call: unix.SYS_WRITEV}, // The C library's message before an abort.
		{call: unix.SYS_CLOSE},
		{call: unix.SYS_PPOLL},

		// Memory. Executable pages stay allowed, for V8's compilers.
		{call: unix.SYS_MMAP, arg: 3, mask: mappingKind, oneOf: []uint32{unix.MAP_ANONYMOUS}},
		{call: unix.SYS_MUNMAP},
		{call: unix.SYS_MPROTECT},
		{call: unix.SYS_PKEY_MPROTECT}, // V8 guards its code pages with protection keys.
		{call: unix.SYS_MREMAP},        // realloc of a large block.
		{call: unix.SYS_BRK},
		{call: unix.SYS_MADVISE, arg: 2, mask: exactly, oneOf: []uint32{
			unix.MADV_DONTNEED, unix.MADV_FREE, unix.MADV_HUGEPAGE, unix.MADV_NOHUGEPAGE, unix.MADV_DONTFORK, unix.MADV_DONTDUMP,
		}},

		{call: unix.SYS_SCHED_YIELD},
		{call: unix.SYS_SCHED_GETAFFINITY}, // pthread_getattr_np, by which Go and V8 find a thread's stack.
		{call: unix.SYS_GETPID},
		{call: unix.SYS_GETTID},
		{call: unix.SYS_EXIT},
		{call: unix.SYS_EXIT_GROUP},

		{call: unix.SYS_RT_SIGACTION},
		{call: unix.SYS_RT_SIGPROCMASK},
		{call: unix.SYS_RT_SIGRETURN},
		{call: unix.SYS_SIGALTSTACK},
		{call: unix.SYS_RESTART_SYSCALL}, // Resumes a sleep after the node's SIGSTOP and SIGCONT.

		// Time and entropy.
		{call: unix.SYS_NANOSLEEP},
		{call: unix.SYS_CLOCK_NANOSLEEP},
		{call: unix.SYS_CLOCK_GETTIME},
		{call: unix.SYS_CLOCK_GETRES},
		{call: unix.SYS_GETTIMEOFDAY},
		{call: unix.SYS_GETRANDOM},
		{call: unix.SYS_GETRUSAGE},
		{call: unix.SYS_SYSINFO}, // glibc reads the size of memory from it without checking for failure.
	}, archRules()...)
}

// forkRules are what a template needs beyond a child, and what each child gives up.
func forkRules() []rule {
	return []rule{
		// A process, but no thread and no namespace.
		{call: unix.SYS_CLONE, arg: 0, mask: exactly, oneOf: []uint32{unix.CLONE_PARENT | uint32(unix.SIGCHLD)}},
		{call: unix.SYS_RECVMSG}, // A child's sockets, from the node.
		{call: unix.SYS_DUP3},
		{call: unix.SYS_GETPPID},
		{call: unix.SYS_PRCTL, arg: 0, mask: exactly, oneOf: []uint32{unix.PR_SET_PDEATHSIG, unix.PR_SET_NAME}},
		{call: unix.SYS_SECCOMP, arg: 0, mask: exactly, oneOf: []uint32{unix.SECCOMP_SET_MODE_FILTER}},
	}
}

// goRules are what a helper needs beyond a child.
func goRules() []rule {
	const (
		thread      = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_THREAD
		threadExtra = unix.CLONE_SYSVSEM | unix.CLONE_SETTLS | unix.CLONE_PARENT_SETTID | unix.CLONE_CHILD_CLEARTID
	)
	return []rule{
		{call: unix.SYS_RECVMSG}, // A child's socket, from the node.
		{call: unix.SYS_PREAD64}, // The Go runtime rereads its cgroup's CPU quota.
		{call: unix.SYS_EPOLL_PWAIT},

		// Threads, but no process and no namespace.
		{call: unix.SYS_CLONE, arg: 0, mask: ^uint32(threadExtra), oneOf: []uint32{thread}},
		// A filter cannot read clone3's flags. On ENOSYS the C library falls back to clone.
		{call: unix.SYS_CLONE3, refuse: unix.ENOSYS},
		{call: unix.SYS_RSEQ}, // glibc aborts if a new thread cannot register.
		{call: unix.SYS_SET_ROBUST_LIST},
	}
}

// ChildFilter is the filter that a forked child adds to its template's, as the bytes of a classic BPF
// program. It takes away the template's own calls, and nothing more, so it is quick to install.
func ChildFilter() []byte {
	rules := []rule{signalSelf(PIDPlaceholder)}
	for _, r := range forkRules() {
		rules = append(rules, rule{call: r.call, refuse: unix.EPERM})
	}
	// The template's filter has already refused any other architecture.
	program := append(match([]unix.SockFilter{load(callOffset)}, rules), verdict(unix.SECCOMP_RET_ALLOW))
	text, _ := binary.Append(nil, binary.NativeEndian, program) // its size is fixed
	return text
}
