//go:build amd64 || arm64

package sandbox

import (
	"encoding/binary"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// forkSibling clones as a template does. It prints the pid, since the test has to reap that process.
func forkSibling() error {
	pid, _, errno := syscall.RawSyscall(unix.SYS_CLONE, unix.CLONE_PARENT|uintptr(unix.SIGCHLD), 0, 0)
	if errno != 0 {
		return errno
	}
	if pid == 0 {
		_, _, _ = syscall.RawSyscall(unix.SYS_EXIT_GROUP, 0, 0, 0)
	}
	return second(fmt.Print(pid))
}

// A forkedCall is a call, and what a template and its child each get for it.
type forkedCall struct {
	try             func() error
	template, child unix.Errno
}

func forkedCalls() map[string]forkedCall {
	parent, self := os.Getppid(), os.Getpid()
	givenUp := func(try func() error) forkedCall { return forkedCall{try: try, child: unix.EPERM} }
	never := func(try func() error) forkedCall { return forkedCall{try, unix.EPERM, unix.EPERM} }
	// Without CLONE_VM the kernel finds these flags invalid, so a filter that let them through would show as EINVAL.
	clone := func(flags uintptr) func() error {
		return func() error { return call(unix.SYS_CLONE, flags|unix.CLONE_SIGHAND) }
	}
	calls := map[string]forkedCall{
		"clone a sibling": givenUp(forkSibling),
		"receive sockets": givenUp(func() error {
			_, _, _, _, err := unix.Recvmsg(0, make([]byte, 1), nil, unix.MSG_PEEK) //nolint:dogsled // Only the error matters.
			return err
		}),
		"dup3":                        givenUp(func() error { return unix.Dup3(0, 100, 0) }),
		"find its parent":             givenUp(func() error { return call(unix.SYS_GETPPID) }),
		"outlive its parent":          givenUp(func() error { return unix.Prctl(unix.PR_SET_PDEATHSIG, 0, 0, 0, 0) }),
		"add a filter":                givenUp(func() error { return install([]unix.SockFilter{verdict(unix.SECCOMP_RET_ALLOW)}, false) }),
		"signal its parent by tgkill": givenUp(func() error { return unix.Tgkill(parent, parent, harmless) }),
		"signal its parent by tgkill, with its own id in the high bits": givenUp(func() error {
			return call(unix.SYS_TGKILL, uintptr(self)<<32|uintptr(parent), uintptr(parent), uintptr(harmless))
		}),
		"signal itself":         {try: func() error { return unix.Tgkill(self, self, harmless) }},
		"add a filter by prctl": never(func() error { return unix.Prctl(unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, 0, 0, 0) }),
		"clone a thread":        never(clone(unix.CLONE_THREAD)),
		"clone a namespace":     never(clone(unix.CLONE_PARENT | uintptr(unix.SIGCHLD) | unix.CLONE_NEWUSER)),
	}
	for _, a := range attempts() {
		if _, listed := calls[a.name]; !listed {
			calls[a.name] = never(a.try)
		}
	}
	return calls
}

// tryAsForked exits with the error number that a template or its child gets for a call.
func tryAsForked(args []string) {
	c := forkedCalls()[args[0]]
	// The filters are on this thread alone, and allow too little for Go's collector.
	debug.SetGCPercent(-1)
	runtime.LockOSThread()
	mustEnter(Options{Profile: Template, Seccomp: true})
	if args[1] == "child" {
		text := ChildFilter()
		program := make([]unix.SockFilter, len(text)/binary.Size(unix.SockFilter{}))
		must(second(binary.Decode(text, binary.NativeEndian, program)))
		for i := range program {
			if program[i].K == PIDPlaceholder {
				program[i].K = uint32(os.Getpid())
			}
		}
		must(install(program, false))
	}
	errno, _ := c.try().(unix.Errno) //nolint:errorlint // System calls return it bare.
	unix.Exit(int(errno))
}

func TestAChildGivesUpItsTemplatesCalls(t *testing.T) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	defer unix.Close(pair[0])
	must(second(unix.Write(pair[0], []byte{0}))) // for recvmsg to find
	socket := os.NewFile(uintptr(pair[1]), "socket")
	defer socket.Close()

	for name, c := range forkedCalls() {
		t.Run(name, func(t *testing.T) {
			for role, want := range map[string]unix.Errno{"template": c.template, "child": c.child} {
				cmd := helper(t, "forked", name, role)
				var complaints strings.Builder
				cmd.Stdin, cmd.Stderr = socket, &complaints
				printed, _ := cmd.Output()
				if sibling, err := strconv.Atoi(string(printed)); err == nil {
					must(second(unix.Wait4(sibling, nil, 0, nil)))
				}
				if got := cmd.ProcessState.ExitCode(); got != int(want) || complaints.Len() > 0 {
					t.Errorf("%s: got %d (%v), want %d (%v)\n%s", role, got, unix.Errno(got), want, want, &complaints)
				}
			}
		})
	}
}
