// The race detector's shadow memory would count against the data limit.

//go:build !race

package engine_test

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"testing"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

const goCrashStatus = 2

var crashes = map[string]struct {
	// fewThreads sets a limit on processes that allows no new thread.
	fewThreads bool
	// mayKill leaves out the seccomp filter, which refuses killThisThread.
	mayKill bool
	run     func(*engine.Isolate)
	status  int
	prints  string
}{
	"thread without room for its stack": {run: func(*engine.Isolate) { fillMemory(); startThreads() }, status: sandbox.ExitOutOfMemory, prints: "pthread_create failed"},
	"thread beyond the process limit":   {fewThreads: true, run: func(*engine.Isolate) { startThreads() }, status: goCrashStatus, prints: "pthread_create failed"},

	"abort":                         {run: func(*engine.Isolate) { raise(unix.SIGABRT) }, status: goCrashStatus, prints: "SIGABRT"},
	"abort at the limit":            {run: func(*engine.Isolate) { fillMemory(); raise(unix.SIGABRT) }, status: sandbox.ExitOutOfMemory},
	"abort after a failed malloc":   {run: func(iso *engine.Isolate) { failMalloc(iso); raise(unix.SIGABRT) }, status: sandbox.ExitOutOfMemory},
	"abort sent by kill":            {mayKill: true, run: func(iso *engine.Isolate) { failMalloc(iso); killThisThread(unix.SIGABRT) }, status: goCrashStatus, prints: "SIGABRT"},
	"trap at the limit":             {run: func(*engine.Isolate) { fillMemory(); raise(unix.SIGTRAP) }, status: sandbox.ExitOutOfMemory},
	"trap after a failed malloc":    {run: func(iso *engine.Isolate) { failMalloc(iso); raise(unix.SIGTRAP) }, status: goCrashStatus, prints: "SIGTRAP"},
	"null pointer":                  {run: func(*engine.Isolate) { followNull() }, status: goCrashStatus, prints: "panic: runtime error"},
	"null pointer at the limit":     {run: func(*engine.Isolate) { fillMemory(); followNull() }, status: sandbox.ExitOutOfMemory},
	"null pointer from a malloc":    {run: func(iso *engine.Isolate) { failMalloc(iso); followNull() }, status: sandbox.ExitOutOfMemory},
	"null pointer that Go recovers": {run: func(*engine.Isolate) { defer func() { fmt.Print(recover()) }(); followNull() }, prints: "nil pointer"},
}

func init() { roles["crash"] = crash }

func crash(name string) {
	// Go must not be the one to run out, so its heap gets room in advance and its background work stops.
	runtime.MemProfileRate = 0
	runtime.KeepAlive(make([]byte, 16<<20))
	runtime.GC()
	debug.SetGCPercent(-1)
	engine.Configure(16<<20, 16<<20)
	engine.ExitWhenOutOfMemory(sandbox.ExitOutOfMemory)
	iso := engine.New()
	if crashes[name].fewThreads {
		if os.Getuid() == 0 {
			const nobody = 65534
			must(0, syscall.Setuid(nobody)) // The limit does not bind root.
		}
		must(0, unix.Setrlimit(unix.RLIMIT_NPROC, &unix.Rlimit{}))
	}
	must(sandbox.Enter(sandbox.Options{Seccomp: !crashes[name].mayKill, DataHeadroom: 128 << 20}))
	crashes[name].run(iso)
}

// fillMemory leaves too little for a thread's stack, but enough for Go to carry on.
func fillMemory() {
	take := func() ([]byte, error) {
		return unix.Mmap(-1, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	}
	var last []byte
	for range 1024 {
		block, err := take()
		if err != nil {
			break
		}
		last = block
	}
	must(0, unix.Munmap(last))
}

// failMalloc has one large request refused, which leaves plenty of memory.
func failMalloc(iso *engine.Isolate) { eval(iso, "try { new ArrayBuffer(2 ** 30) } catch {}") }

func startThreads() {
	for range 32 {
		go func() {
			runtime.LockOSThread()
			select {}
		}()
	}
	time.Sleep(testkit.Patience)
}

func raise(signal unix.Signal) { must(0, unix.Tgkill(os.Getpid(), unix.Gettid(), signal)) }

// killThisThread sends a signal that is marked as kill's.
func killThisThread(signal unix.Signal) {
	info := unix.Siginfo{Signo: int32(signal)}
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_TGSIGQUEUEINFO, uintptr(os.Getpid()), uintptr(unix.Gettid()), uintptr(signal), uintptr(unsafe.Pointer(&info)), 0, 0)
}

var null *int

func followNull() { *null = 1 }

func TestOnlyACrashForWantOfMemoryExitsAsOne(t *testing.T) {
	for name, c := range crashes {
		t.Run(name, func(t *testing.T) {
			cmd := helper(t, "crash", name)
			output, err := cmd.CombinedOutput()
			if cmd.ProcessState.ExitCode() != c.status || !strings.Contains(string(output), c.prints) {
				t.Errorf("got %v, want status %d and %q in:\n%.1000s", err, c.status, c.prints, output)
			}
		})
	}
}
