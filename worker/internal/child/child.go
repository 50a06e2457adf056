// Package child is the processes that a node starts: templates, whose forks run programs,
// and helpers. Importing it makes any binary able to be either: its initialiser takes
// over a process that a node started as one, and never returns.
package child

import (
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

func init() {
	if len(os.Args) < 2 || !strings.HasPrefix(os.Args[1], pipe.RoleFlag) {
		return
	}
	// Not on the main thread, whose stack V8 can locate only by parsing /proc/self/maps, again and again.
	go func() {
		if err := serve(pipe.Role(strings.TrimPrefix(os.Args[1], pipe.RoleFlag))); err != nil && !errors.Is(err, io.EOF) {
			fmt.Fprintf(os.Stderr, "%q\n", err)
			os.Exit(1)
		}
		unix.Exit(0)
	}()
	select {}
}

func serve(role pipe.Role) error {
	// Every thread's stack counts against the memory limit, and esbuild's goroutines are quicker on one.
	runtime.GOMAXPROCS(1)
	settings, err := pipe.ParseArgv(os.Args)
	switch {
	case err != nil:
		return greet(pipe.Ready{}, err)
	case role == pipe.RoleHelper:
		return serveHelper(settings)
	}
	runtime.LockOSThread()
	return serveTemplate(settings)
}

// greet tells the node that the process is ready, or else returns the failure that it has reported.
func greet(ready pipe.Ready, failure error) error {
	_, err := socket(pipe.NodeFD).Write(pipe.AppendReady(nil, ready, failure))
	return errors.Join(failure, err)
}

// confine enters the sandbox. The node lowers the limit on data for each job.
func confine(settings pipe.Settings, profile sandbox.Profile, margin int64) (sandbox.Report, error) {
	headroom := pipe.DataHeadroom(settings.MaxMemory) + margin
	if raceEnabled {
		headroom = 0 // the detector's shadow memory would count
	}
	return sandbox.Enter(sandbox.Options{Profile: profile, Seccomp: settings.Seccomp, DataHeadroom: headroom})
}

// socket blocks in plain system calls. Go's poller would hand each record from one thread to another.
type socket int

func (s socket) Read(p []byte) (int, error) {
	for {
		n, err := unix.Read(int(s), p)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

func (s socket) Write(p []byte) (written int, err error) {
	for written < len(p) {
		n, err := unix.Write(int(s), p[written:])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return written, err
		}
		written += max(n, 0)
	}
	return written, nil
}
