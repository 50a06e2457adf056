package child

import "golang.org/x/sys/unix"

// tightenTimers gives this thread the usual timer slack. Every child inherits it.
func tightenTimers() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, 50_000, 0, 0, 0) }

// linger returns once s has input, or after a few microseconds.
func linger(s socket) {
	input := []unix.PollFd{{Fd: int32(s), Events: unix.POLLIN}}
	for range 50 {
		if ready, _ := unix.Poll(input, 0); ready > 0 {
			return
		}
		unix.RawSyscallNoError(unix.SYS_SCHED_YIELD, 0, 0, 0)
	}
}
