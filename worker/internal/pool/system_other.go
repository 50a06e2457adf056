//go:build !linux

package pool

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func selfPath() (string, error) { return os.Executable() }

func relaxTimers() {}

func privateResident(int) int64 { return 0 }

func faultedBytes(int) int64 { return 0 }

func cpuTime(int) time.Duration { return 0 }

func runnable(int) bool { return false }

func (*process) limitData(int64, int64, bool) error { return nil }

func socketPair(nonblocking bool) (ours, theirs int, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
	if err != nil {
		return 0, 0, err
	}
	for _, fd := range fds {
		unix.CloseOnExec(fd)
		_ = unix.SetNonblock(fd, nonblocking) // it cannot fail on a new socket
	}
	return fds[0], fds[1], nil
}
