package fleet

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	// startTimeout allows for a machine that is very busy.
	startTimeout = time.Minute
	// maxLog is how much of a process's newest output is kept.
	maxLog = 8 << 20
)

// Process is a broker or a node, through all its restarts. Its methods are safe for concurrent use.
type Process struct {
	binary    string
	args, env []string
	// readyLine is the log message that says that it has started, and settle waits for whatever must follow that.
	readyLine string
	settle    func() error

	mu    sync.Mutex
	life  *life
	log   []byte
	admin string
}

// life is one start of a process.
type life struct {
	owner *Process
	cmd   *exec.Cmd
	// partial is the unfinished log line, until the process is ready.
	partial       []byte
	ready, exited chan struct{}
	err           error
}

// Write takes the process's output.
func (l *life) Write(data []byte) (int, error) {
	p := l.owner
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.log = append(p.log, data...); len(p.log) > 2*maxLog {
		p.log = slices.Clone(p.log[len(p.log)-maxLog:])
	}
	for rest := append(l.partial, data...); !isClosed(l.ready); {
		line, after, whole := bytes.Cut(rest, []byte("\n"))
		if l.partial, rest = line, after; !whole {
			break
		}
		var entry struct{ Msg, Addr string }
		_ = json.Unmarshal(line, &entry) // other output says nothing about readiness
		switch entry.Msg {
		case "admin listening":
			p.admin = entry.Addr
		case p.readyLine:
			l.partial = nil
			close(l.ready)
		}
	}
	return len(data), nil
}

func (p *Process) start() error {
	l := &life{owner: p, cmd: exec.Command(p.binary, p.args...), ready: make(chan struct{}), exited: make(chan struct{})}
	l.cmd.Env, l.cmd.Stdout, l.cmd.Stderr = append(Environ(), p.env...), l, l
	exited, err := Spawn(l.cmd)
	if err != nil {
		return err
	}
	go func() {
		l.err = <-exited
		close(l.exited)
	}()
	p.mu.Lock()
	p.life = l
	p.mu.Unlock()
	select {
	case <-l.ready:
		if p.settle != nil {
			err = p.settle()
		}
	case <-l.exited:
		err = fmt.Errorf("it ended (%s)", l.cmd.ProcessState)
	case <-time.After(startTimeout):
		err = fmt.Errorf("it was not ready after %s", startTimeout)
	}
	if err != nil {
		p.Kill()
		return fmt.Errorf("starting paddock %s: %w\n%s", p.args[0], err, p.Log())
	}
	return nil
}

// Spawn starts a command that, on Linux, is killed when the calling process
// dies. The channel delivers the result of its Wait.
func Spawn(cmd *exec.Cmd) (exited <-chan error, err error) {
	started, done := make(chan error), make(chan error, 1)
	cmd.SysProcAttr = dieWithParent()
	go func() {
		// The kernel's signal comes when the spawning thread ends, so this one is held until the command does.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			done <- cmd.Wait()
		}
	}()
	return done, <-started
}

// Environ is this process's environment without its PADDOCK_*, NATS_* and OTEL_*
// variables, which would point a command at some other fleet or collector.
func Environ() []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PADDOCK_") || strings.HasPrefix(entry, "OTEL_") || strings.HasPrefix(entry, "NATS_")
	})
}

func (p *Process) current() *life {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.life
}

// PID is the process id of the latest start.
func (p *Process) PID() int { return p.current().cmd.Process.Pid }

// Log returns the newest output of all its starts, at least 8 MiB of it. Log lines are JSON.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return string(p.log)
}

// Signal sends a signal, and does nothing if the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.current().cmd.Process.Signal(signal) }

// Wait waits for the process to end, and returns an error unless its exit status was 0.
func (p *Process) Wait() error {
	l := p.current()
	<-l.exited
	return l.err
}

// Kill sends SIGKILL and waits for the process to end.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	_ = p.Wait()
}

// Terminate sends SIGTERM and then does as [Process.Wait]. A node takes up to its grace.
func (p *Process) Terminate() error {
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Restart starts a process that has ended, with the same arguments, and waits until it is ready.
func (p *Process) Restart() error {
	if p.Running() {
		return errors.New("the process is still running; kill or terminate it first")
	}
	return p.start()
}

// Running reports whether the latest start has yet to end.
func (p *Process) Running() bool { return !isClosed(p.current().exited) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
