//go:build amd64 || arm64

package sandbox

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/pipe"
)

const (
	helperFlag = "-sandbox-helper"
	// headroom leaves space for the race detector's shadow memory.
	headroom = 512 << 20
)

// Enter cannot be undone, so each test runs this binary again in one of these roles.
func TestMain(m *testing.M) {
	if len(os.Args) < 3 || os.Args[1] != helperFlag {
		os.Exit(m.Run())
	}
	map[string]func([]string){
		"attempt": tryAttempt, "i386": callAsI386, "x32": callAsX32, "echo": echo, "data": mapAroundTheLimit,
		"descriptors": listDescriptors, "lacking": enterOnLackingKernel, "node": startChildAndWait, "time": timeEnter,
		"forked": tryAsForked,
	}[os.Args[2]](os.Args[3:])
	// os.Exit would write coverage files and wait for the race detector.
	unix.Exit(0)
}

func helper(t testing.TB, args ...string) *exec.Cmd {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), self, append([]string{helperFlag}, args...)...)
	cmd.Dir = t.TempDir()
	return cmd
}

func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	text, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return strings.TrimSpace(string(text))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func mustEnter(opts Options) {
	report, err := Enter(opts)
	must(err)
	if len(report.Missing) > 0 {
		panic(fmt.Sprintf("%+v", report))
	}
}

// echo answers each line after doing what a child does: new threads, timers, collection, entropy and polling.
func echo([]string) {
	mustEnter(Options{Seccomp: true, DataHeadroom: headroom})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var threads sync.WaitGroup
		for range 4 {
			threads.Go(func() {
				runtime.LockOSThread()
				time.Sleep(time.Millisecond)
				must(second(rand.Read(make([]byte, 1<<20))))
			})
		}
		threads.Wait()
		runtime.GC()
		if _, err := unix.Poll([]unix.PollFd{{Fd: 0, Events: unix.POLLIN}}, 1); !errors.Is(err, unix.EINTR) {
			must(err)
		}
		fmt.Println(lines.Text())
	}
}

// converse starts cmd, and returns a function that sends it a line and reads one back.
func converse(t *testing.T, cmd *exec.Cmd) func(string) string {
	in, err := cmd.StdinPipe()
	must(err)
	out, err := cmd.StdoutPipe()
	must(err)
	cmd.Stderr = os.Stderr
	must(cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() })
	lines := bufio.NewScanner(out)
	return func(line string) string {
		fmt.Fprintln(in, line)
		if !lines.Scan() {
			t.Fatal("the helper died")
		}
		return lines.Text()
	}
}

func TestConfinedProcessWorksAndCanBeSupervised(t *testing.T) {
	cmd := helper(t, "echo")
	say := converse(t, cmd)
	say("ready")
	pid := cmd.Process.Pid
	for i := range 10 {
		must(unix.Kill(pid, unix.SIGSTOP))
		must(unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WSTOPPED, nil))
		must(unix.Kill(pid, unix.SIGCONT))
		if line := strconv.Itoa(i); say(line) != line {
			t.Fatal("wrong echo")
		}
	}
	if _, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)); err != nil {
		t.Error(err)
	}
	const schedulerClock = 2
	var used unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|schedulerClock), &used); err != nil || used.Nano() == 0 {
		t.Errorf("CPU clock: %v, %v", used, err)
	}
}

func TestKernelShowsThePostureOnEveryThread(t *testing.T) {
	cmd := helper(t, "echo")
	converse(t, cmd)("ready")
	proc := fmt.Sprintf("/proc/%d/", cmd.Process.Pid)

	threads, _ := filepath.Glob(proc + "task/*/status")
	if len(threads) < 2 {
		t.Fatalf("threads: %v", threads)
	}
	for _, thread := range threads {
		// A thread may have ended since the listing.
		if status, err := os.ReadFile(thread); err == nil && !regexp.MustCompile(`NoNewPrivs:\s+1\nSeccomp:\s+2\n`).Match(status) {
			t.Errorf("%s is not confined:\n%s", thread, status)
		}
	}
	limits, err := os.ReadFile(proc + "limits")
	must(err)
	if !regexp.MustCompile(`Max core file size\s+0\s+0\s`).Match(limits) {
		t.Errorf("core dumps are allowed:\n%s", limits)
	}
	if data := regexp.MustCompile(`Max data size\s+(\d+)\s+(\d+)`).FindStringSubmatch(string(limits)); data == nil || data[1] != data[2] {
		t.Errorf("the data limit can be raised:\n%s", limits)
	}
}

func mapAroundTheLimit([]string) {
	mustEnter(Options{DataHeadroom: headroom})
	for _, size := range []int{headroom * 5 / 4, headroom / 2} {
		_, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
		fmt.Println(err)
	}
	fmt.Println(unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0))
}

func TestDataLimitHoldsAndProcessIsNotDumpable(t *testing.T) {
	if got, want := output(t, helper(t, "data")), "cannot allocate memory\n<nil>\n0 <nil>"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func listDescriptors([]string) {
	const inherited = pipe.HelperFD + 1
	opened, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	must(err)
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	must(err)
	list := func() {
		for _, fd := range []int{0, 1, 2, pipe.HelperFD, inherited, opened, socket} {
			fmt.Print(unix.Fstat(fd, &unix.Stat_t{}) == nil, " ")
		}
	}
	list()
	mustEnter(Options{})
	list()
}

func TestOnlyThePipesStayOpen(t *testing.T) {
	// An inherited eventfd must not pass for the Go runtime's own.
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	must(err)
	cmd := helper(t, "descriptors")
	event := os.NewFile(uintptr(fd), "eventfd")
	defer event.Close()
	cmd.ExtraFiles = []*os.File{event, event} // The first is in the place of the socket to a helper.
	if got, want := output(t, cmd), "true true true true true true true "+"true true true true false false false"; got != want {
		t.Errorf("open before and after: got %q, want %q", got, want)
	}
}

type outcome struct {
	Report Report
	Error  string
}

// enterOnLackingKernel plays a kernel without some feature, by a filter of its own.
func enterOnLackingKernel(args []string) {
	allow := verdict(unix.SECCOMP_RET_ALLOW)
	runtime.LockOSThread()
	must(unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	must(install(map[string][]unix.SockFilter{
		missingSeccomp: {load(callOffset), ifEqual(unix.SYS_SECCOMP, 0, 1), fail(unix.ENOSYS), allow},
		// Setting a limit reports success and does nothing.
		missingDataLimit: {load(callOffset), ifEqual(unix.SYS_PRLIMIT64, 0, 3), load(argsOffset + 2*8), ifEqual(0, 1, 0), fail(0), allow},
	}[args[0]], true))
	report, err := Enter(Options{Seccomp: true, DataHeadroom: headroom})
	must(json.NewEncoder(os.Stdout).Encode(outcome{report, fmt.Sprint(err)}))
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for missing, wantError := range map[string]string{missingSeccomp: `seccomp.*--sandbox=off`, missingDataLimit: `^<nil>$`} {
		var got outcome
		must(json.Unmarshal([]byte(output(t, helper(t, "lacking", missing))), &got))
		if !slices.Equal(got.Report.Missing, []string{missing}) || !regexp.MustCompile(wantError).MatchString(got.Error) {
			t.Errorf("without %s: %+v", missing, got)
		}
	}
}

// startChildAndWait plays a node whose child shares its standard input and output.
func startChildAndWait([]string) {
	runtime.LockOSThread()
	child := exec.Command("/proc/self/exe", helperFlag, "echo")
	child.Stdin, child.Stdout, child.SysProcAttr = os.Stdin, os.Stdout, ProcAttr()
	must(child.Start())
	if group, _ := unix.Getpgid(child.Process.Pid); group != child.Process.Pid {
		panic("the child shares its node's process group")
	}
	must(child.Wait())
}

func TestChildDiesWithItsNode(t *testing.T) {
	// The test keeps the child's input open, so that only the kernel's signal can end it.
	childIn, in, err := os.Pipe()
	must(err)
	defer in.Close()
	out, childOut, err := os.Pipe()
	must(err)
	defer out.Close()
	node := helper(t, "node")
	node.Stdin, node.Stdout, node.Stderr = childIn, childOut, os.Stderr
	must(errors.Join(node.Start(), childIn.Close(), childOut.Close(), out.SetReadDeadline(time.Now().Add(time.Minute))))

	fmt.Fprintln(in)
	must(second(out.Read(make([]byte, 1))))
	must(node.Process.Kill())
	if err := node.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the node ended with %v", err)
	}
	if _, err := io.ReadAll(out); err != nil {
		t.Errorf("the child outlived its node: %v", err)
	}
}

func timeEnter([]string) {
	start := time.Now()
	mustEnter(Options{Seccomp: true, DataHeadroom: headroom})
	fmt.Println(time.Since(start))
}

// BenchmarkEnter reports the median time that Enter takes in a new process.
func BenchmarkEnter(b *testing.B) {
	var times []time.Duration
	for b.Loop() {
		took, err := time.ParseDuration(output(b, helper(b, "time")))
		must(err)
		times = append(times, took)
	}
	slices.Sort(times)
	b.ReportMetric(float64(times[len(times)/2]), "ns/op")
}
