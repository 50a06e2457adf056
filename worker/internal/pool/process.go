package pool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/pipe"
)

// startTimeout bounds the wait for a greeting.
const startTimeout = 20 * time.Second

// process is a template, a child or a helper, and the node's ends of its sockets.
// Whoever reads conn must call reap once, when that ends.
type process struct {
	pid    int
	conn   *os.File
	reader *bufio.Reader
	// output is read only after its death. helperFD is for a helper that serves it.
	output, helperFD int

	mu sync.Mutex
	// gone says that its pid and its descriptors may be another's by now.
	gone bool
}

// sockets are a process's own ends, in the order that a template expects them.
type sockets [3]int

const (
	toNode = iota
	toHelper
	toOutput
)

func (s sockets) close() {
	for _, fd := range s {
		if fd > 0 {
			_ = unix.Close(fd)
		}
	}
}

// newProcess makes the sockets of a process that has yet to be started.
func newProcess() (_ *process, theirs sockets, err error) {
	var ours sockets
	for i := range ours {
		// Nobody reads the output while the process lives, so writing it must never wait.
		if ours[i], theirs[i], err = socketPair(i == toOutput); err != nil {
			break
		}
	}
	if err == nil {
		err = unix.SetNonblock(ours[toNode], true)
	}
	if err != nil {
		ours.close()
		theirs.close()
		return nil, sockets{}, os.NewSyscallError("socketpair", err)
	}
	p := &process{conn: os.NewFile(uintptr(ours[toNode]), "child"), helperFD: ours[toHelper], output: ours[toOutput]}
	p.reader = bufio.NewReaderSize(p.conn, 8<<10)
	return p, theirs, nil
}

// sendSockets passes descriptors to the process, with one byte. It does not wait.
func (p *process) sendSockets(fds ...int) error {
	raw, err := p.conn.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Write(func(fd uintptr) bool {
		sent = unix.Sendmsg(int(fd), []byte{0}, unix.UnixRights(fds...), nil, 0)
		return true
	})
	return errors.Join(err, sent)
}

// greeting waits for the first record of a template or a helper. It reaps one that fails.
func (p *process) greeting() (pipe.Ready, error) {
	_ = p.conn.SetReadDeadline(time.Now().Add(startTimeout))
	record, err := pipe.ReadRecord(p.reader, 64<<10)
	_ = p.conn.SetReadDeadline(time.Time{})
	var ready pipe.Ready
	if err == nil {
		if ready, err = pipe.ParseReady(record); err == nil {
			return ready, nil
		}
	}
	death := p.reap()
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the child was not ready after %s; is its binary Paddock's?", startTimeout)
	case isHangUp(err):
		err = fmt.Errorf("before it was ready, the child %s: %s", death.Cause, death.Stderr)
	}
	return ready, err
}

// isHangUp reports whether a read failed because the process has closed its socket, perhaps with input unread.
func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET)
}

// whileAlive calls use unless the process has been reaped, and keeps it from being reaped meanwhile.
func (p *process) whileAlive(use func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.gone {
		use()
	}
}

func (p *process) signal(signal syscall.Signal) {
	p.whileAlive(func() { _ = unix.Kill(p.pid, signal) })
}

func (p *process) kill() { p.signal(syscall.SIGKILL) }

// replace puts a fork in the place of the process that made it, which has nothing more to do.
func (p *process) replace(pid int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, _ = killAndWait(p.pid)
	p.pid = pid
}

// reap makes sure that the process is dead, collects it, and works out why it died.
func (p *process) reap() Death {
	p.mu.Lock()
	p.gone = true
	p.mu.Unlock()
	status, err := killAndWait(p.pid)
	defer p.closeSockets()
	if err != nil {
		return Death{Cause: "vanished"}
	}
	return explain(status, p.output)
}

func (p *process) closeSockets() {
	_ = p.conn.Close()
	_ = unix.Close(p.output)
	_ = unix.Close(p.helperFD)
}

// reapGroup collects the template of a process that died before it could name it. That template
// is in the process's group, and exits by itself now that its socket is closed.
func reapGroup(leader int) {
	for {
		if _, err := unix.Wait4(-leader, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func killAndWait(pid int) (status unix.WaitStatus, err error) {
	_ = unix.Kill(pid, syscall.SIGKILL)
	for {
		if _, err = unix.Wait4(pid, &status, 0, nil); !errors.Is(err, unix.EINTR) {
			return status, err
		}
	}
}
