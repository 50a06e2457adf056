package pool

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/pipe"
)

// selfPath still leads to the running binary after an upgrade has replaced its file.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// relaxTimers gives this thread, and so the processes that it starts, a timer
// slack of 2 ms. Go's monitor thread would otherwise wake every 70 µs in each busy helper.
func relaxTimers() { _ = unix.Prctl(unix.PR_SET_TIMERSLACK, 2_000_000, 0, 0, 0) }

// privateResident leaves out the pages of the binary, which all children share.
func privateResident(pid int) int64 {
	var buffer [128]byte
	fields := bytes.Fields(readProc(pid, "statm", buffer[:]))
	if len(fields) < 3 {
		return 0
	}
	resident, _ := strconv.ParseInt(string(fields[1]), 10, 64)
	shared, _ := strconv.ParseInt(string(fields[2]), 10, 64)
	return (resident - shared) * int64(os.Getpagesize())
}

// faultedBytes is a page for each of the process's minor faults.
func faultedBytes(pid int) int64 {
	var buffer [256]byte
	stat := readProc(pid, "stat", buffer[:])
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 8 {
		return 0
	}
	faults, _ := strconv.ParseInt(string(fields[7]), 10, 64)
	return faults * int64(os.Getpagesize())
}

// readProc takes three system calls, where os.ReadFile takes ten. A dead process's file is empty.
func readProc(pid int, name string, buffer []byte) []byte {
	fd, err := unix.Open("/proc/"+strconv.Itoa(pid)+"/"+name, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = unix.Close(fd) }()
	n, _ := unix.Read(fd, buffer)
	return buffer[:max(n, 0)]
}

// cpuTime is the processor time that a process's threads have used.
func cpuTime(pid int) time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) encodes it
	var now unix.Timespec
	if unix.ClockGettime(^int32(pid)<<3|schedulerClock, &now) != nil {
		return 0
	}
	return time.Duration(now.Nano())
}

// runnable reports whether some thread of a process is running, or waits for a core or for the disk.
func runnable(pid int) bool {
	threads, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task") // a dead process has none
	for _, thread := range threads {
		var buffer [128]byte
		stat := readProc(pid, "task/"+thread.Name()+"/stat", buffer[:])
		// The state follows the thread's name, which is in parentheses.
		state := stat[bytes.LastIndexByte(stat, ')')+1:]
		if bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
			return true
		}
	}
	return false
}

// limitData lets the process map what a job with this memory limit may, beyond inUse. Zero for that
// means that it cannot be limited. With final, the limit can never be raised again.
func (p *process) limitData(inUse, memory int64, final bool) (err error) {
	if inUse == 0 {
		return nil
	}
	p.whileAlive(func() {
		var limit unix.Rlimit
		if err = unix.Prlimit(p.pid, unix.RLIMIT_DATA, nil, &limit); err != nil {
			return
		}
		limit.Cur = min(uint64(inUse+pipe.DataHeadroom(memory)), limit.Max)
		if final {
			limit.Max = limit.Cur
		}
		err = unix.Prlimit(p.pid, unix.RLIMIT_DATA, &limit, nil)
	})
	return err
}

func socketPair(nonblocking bool) (ours, theirs int, err error) {
	kind := unix.SOCK_STREAM | unix.SOCK_CLOEXEC
	if nonblocking {
		kind |= unix.SOCK_NONBLOCK
	}
	fds, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	return fds[0], fds[1], err
}
