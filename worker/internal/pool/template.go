package pool

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/paddock/paddock/worker/internal/pipe"
)

// forkTimeout is how long a template that does not answer is waited for.
const forkTimeout = 5 * time.Second

var errTemplateGone = errors.New("the template died")

// template is a process that has the runtime loaded, and forks children. Where it cannot
// fork, it is its own one child. The pool's forking goroutine owns it.
type template struct {
	process *process
	ready   pipe.Ready
	started time.Time
	// resident is its private resident memory, with which every child starts.
	resident int64
	// left is how many more children it may give.
	left int
	// pids has the answer to each request, and is closed once the template has been reaped.
	pids chan int32
}

func startTemplate(l *launcher, forks int) (*template, error) {
	p, ready, forget, err := l.launch(pipe.RoleTemplate)
	if err != nil {
		return nil, err
	}
	// From here its owner ends it. Killed in the middle of a fork, it would leave a child that nobody knows to reap.
	forget()
	t := &template{process: p, ready: ready, started: time.Now(), resident: privateResident(p.pid), left: 1}
	if ready.PID != 0 {
		t.left, t.pids = forks, make(chan int32, 1)
		go t.readAnswers()
	}
	return t, nil
}

func (t *template) readAnswers() {
	defer close(t.pids)
	defer t.process.reap()
	var answer [4]byte
	for {
		if _, err := io.ReadFull(t.process.reader, answer[:]); err != nil {
			return
		}
		t.pids <- int32(binary.NativeEndian.Uint32(answer[:]))
	}
}

// fork returns the process of a new child.
func (t *template) fork() (*process, error) {
	if t.pids == nil {
		t.left = 0
		return t.process, nil
	}
	child, theirs, err := newProcess()
	if err != nil {
		return nil, err
	}
	err = t.process.sendSockets(theirs[:]...)
	theirs.close()
	if err != nil {
		t.process.kill()
	}
	stuck := time.AfterFunc(forkTimeout, t.process.kill)
	pid, alive := <-t.pids
	stuck.Stop()
	if pid > 0 {
		t.left--
		child.pid = int(pid)
		return child, nil
	}
	child.closeSockets()
	if !alive {
		return nil, errTemplateGone
	}
	return nil, fmt.Errorf("forking: %w", syscall.Errno(-pid))
}

// close ends the template, and waits for that. Its children live on.
func (t *template) close() {
	switch {
	case t.pids != nil:
		t.process.kill()
		for range t.pids { // It waits for the channel to close.
		}
	case t.left > 0:
		t.process.reap()
	}
}
