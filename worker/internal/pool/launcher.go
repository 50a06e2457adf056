package pool

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"

	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

var errClosed = errors.New("the node is shutting down")

// launcher executes templates and helpers, all from one thread. The kernel kills
// them, and the templates' children, when that thread ends.
type launcher struct {
	path     string
	settings pipe.Settings
	// packages may be nil.
	packages *Packages
	// closing ends when the pool closes, which kills all that has been launched.
	closing context.Context
	work    chan func()
}

func newLauncher(closing context.Context, path string, settings pipe.Settings, packages *Packages) *launcher {
	settings.Packages = packages != nil
	l := &launcher{path: path, settings: settings, packages: packages, closing: closing, work: make(chan func())}
	go func() {
		runtime.LockOSThread()
		relaxTimers()
		for work := range l.work {
			work()
		}
	}()
	return l
}

// close ends the thread. Every process must be gone.
func (l *launcher) close() { close(l.work) }

// launch returns a process that is ready. It is killed when the pool closes, unless keep has been called.
func (l *launcher) launch(role pipe.Role) (_ *process, _ pipe.Ready, keep func() bool, err error) {
	if l.closing.Err() != nil {
		return nil, pipe.Ready{}, nil, errClosed
	}
	p, theirs, err := newProcess()
	if err != nil {
		return nil, pipe.Ready{}, nil, err
	}
	done := make(chan struct{})
	l.work <- func() {
		defer close(done)
		files := []uintptr{uintptr(theirs[toNode]), uintptr(theirs[toOutput]), uintptr(theirs[toOutput]), uintptr(theirs[toHelper])}
		p.pid, err = syscall.ForkExec(l.path, l.settings.Argv(role), &syscall.ProcAttr{Dir: "/", Env: []string{}, Files: files, Sys: sandbox.ProcAttr()})
	}
	<-done
	theirs.close()
	if err != nil {
		p.closeSockets()
		return nil, pipe.Ready{}, nil, &os.PathError{Op: "fork/exec", Path: l.path, Err: err}
	}
	keep = context.AfterFunc(l.closing, p.kill)
	if role == pipe.RoleTemplate && l.packages != nil {
		if err := l.packages.load(p); err != nil {
			keep()
			return nil, pipe.Ready{}, nil, err
		}
	}
	ready, err := p.greeting()
	if err != nil {
		keep()
		reapGroup(p.pid)
		return nil, ready, nil, err
	}
	if ready.PID != 0 {
		p.replace(ready.PID)
	}
	if l.closing.Err() != nil {
		p.kill() // the first kill may have reached only the process that forked it
	}
	return p, ready, keep, nil
}
