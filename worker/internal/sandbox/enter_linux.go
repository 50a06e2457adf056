//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"errors"
	"os"
	"path"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/pipe"
)

// ProcAttr makes a child die with its node, and gives it its own process group so
// that a terminal's Ctrl-C reaches only the node. The kernel watches the thread
// that starts the child, so that thread must live as long as the node.
func ProcAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// Enter confines the calling process for good. Call it once, after everything
// that needs a file has been loaded. It fails only if the seccomp filter was
// asked for and cannot be installed; the report names whatever else is missing.
func Enter(opts Options) (Report, error) {
	// no_new_privs is set per thread, and the filter must be installed from the same one.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// The Go runtime creates its poller for the first timer, which the filter would refuse.
	time.AfterFunc(time.Hour, func() {}).Stop()

	var report Report
	need := func(name string, err error) {
		if err != nil {
			report.Missing = append(report.Missing, name)
		}
	}
	var err error
	report.LastFD, err = closeDescriptors()
	need(missingDescriptors, err)
	if opts.DataHeadroom > 0 {
		used, err := dataInUse()
		if err == nil {
			err = limitData(used + uint64(opts.DataHeadroom))
		}
		if err == nil {
			report.DataInUse = int64(used)
		}
		need(missingDataLimit, err)
	}
	need(missingNoCore, forbidCoreDumps())
	need(missingNoNewPrivs, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	if opts.Seccomp {
		err := install(compile(allowList(opts.Profile, uint32(os.Getpid()))), opts.Profile == Go)
		need(missingSeccomp, err)
		if err != nil {
			return report, seccompUnavailable(err)
		}
	}
	return report, nil
}

// forbidCoreDumps needs both steps: a core_pattern that pipes to a program ignores the limit.
func forbidCoreDumps() error {
	return errors.Join(unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}

func limitData(bytes uint64) error {
	var inherited unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_DATA, &inherited); err != nil {
		return err
	}
	limit := min(bytes, inherited.Max)
	if err := unix.Setrlimit(unix.RLIMIT_DATA, &unix.Rlimit{Cur: limit, Max: limit}); err != nil {
		return err
	}
	// A kernel may accept the limit and ignore it, as Linux does with ignore_rlimit_data.
	excess, err := unix.Mmap(-1, 0, int(limit), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS|unix.MAP_NORESERVE)
	if errors.Is(err, unix.ENOMEM) {
		return nil
	}
	if err != nil {
		return err
	}
	return errors.Join(errors.New("the limit is not enforced"), unix.Munmap(excess))
}

// dataInUse is the size of the mappings that RLIMIT_DATA counts.
func dataInUse() (uint64, error) {
	status, err := os.ReadFile("/proc/self/status")
	if err != nil {
		return 0, err
	}
	_, rest, _ := bytes.Cut(status, []byte("\nVmData:"))
	digits, _, _ := bytes.Cut(rest, []byte("kB"))
	kib, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 10, 64)
	return kib << 10, err
}

// closeDescriptors closes what the node was itself handed by its parent, and what
// an embedding application's initialisers opened. It returns the highest that it left open.
func closeDescriptors() (last int, err error) {
	dir, err := os.Open("/proc/self/fd")
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(-1)
	if err != nil {
		return 0, err
	}
	dirFD := int(dir.Fd())
	for _, name := range names {
		fd, err := strconv.Atoi(name)
		if err != nil {
			return 0, err
		}
		switch {
		case fd == dirFD:
		case fd <= pipe.HelperFD || belongsToRuntime(dirFD, fd, name):
			last = max(last, fd)
		default:
			// Linux releases the descriptor even when close reports an error.
			_ = unix.Close(fd)
		}
	}
	return last, nil
}

// belongsToRuntime recognises the Go runtime's poller, and the cgroup files from
// which it keeps GOMAXPROCS up to date.
func belongsToRuntime(dirFD, fd int, name string) bool {
	if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err != nil || flags&unix.FD_CLOEXEC == 0 {
		return false // It came through exec.
	}
	var target [unix.PathMax]byte
	n, err := unix.Readlinkat(dirFD, name, target[:])
	if err != nil {
		return false
	}
	switch path.Base(string(target[:n])) {
	case "anon_inode:[eventpoll]", "anon_inode:[eventfd]", "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us":
		return true
	}
	return false
}
