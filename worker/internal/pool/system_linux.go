package pool

import (
	"bytes"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// selfPath still leads to the running binary after an upgrade has replaced its file.
func selfPath() (string, error) { return "/proc/self/exe", nil }

// relaxTimers gives this thread, and so the children that it starts, a timer
// slack of 2 ms. Go's monitor thread would otherwise wake every 70 µs in each busy child.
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

// peakPrivateResident is the most that privateResident has been, or a little less.
func peakPrivateResident(pid int) int64 {
	var buffer [4 << 10]byte
	status := readProc(pid, "status", buffer[:])
	size := func(label string) int64 {
		_, rest, _ := bytes.Cut(status, []byte(label))
		number, _, _ := bytes.Cut(rest, []byte("kB"))
		kib, _ := strconv.ParseInt(string(bytes.TrimSpace(number)), 10, 64)
		return kib << 10
	}
	return size("\nVmHWM:") - size("\nRssFile:") - size("\nRssShmem:")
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

// CPU is the processor time that the child's threads have used, or zero where the system does not tell.
func (c *Child) CPU() time.Duration {
	const schedulerClock = 2 // as clock_getcpuclockid(3) encodes it
	var now unix.Timespec
	if unix.ClockGettime(^int32(c.pid)<<3|schedulerClock, &now) != nil {
		return 0
	}
	return time.Duration(now.Nano())
}

// Runnable reports whether some thread of the child is running, or waits for a core or for the disk.
func (c *Child) Runnable() bool {
	threads, _ := os.ReadDir("/proc/" + strconv.Itoa(c.pid) + "/task") // a dead process has none
	for _, thread := range threads {
		var buffer [128]byte
		stat := readProc(c.pid, "task/"+thread.Name()+"/stat", buffer[:])
		// The state follows the thread's name, which is in parentheses.
		state := stat[bytes.LastIndexByte(stat, ')')+1:]
		if bytes.HasPrefix(state, []byte(" R")) || bytes.HasPrefix(state, []byte(" D")) {
			return true
		}
	}
	return false
}
