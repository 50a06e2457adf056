package child

import (
	"errors"
	"io"

	"golang.org/x/sys/unix"

	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/helper"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

// spareThreads serve the processor, the poller, and hand-overs between them.
const spareThreads = 4

// serveHelper serves one lease after another. The node starts each by sending
// the socket that leads to a child, and is sent one byte when it is over.
func serveHelper(settings pipe.Settings) error {
	engine.PrepareProcess()
	engine.ExitWhenOutOfMemory(sandbox.ExitOutOfMemory)
	helper.Warm()
	sandbox.ReserveThreads(spareThreads)
	report, err := confine(settings, sandbox.Go, 0)
	if err := greet(pipe.Ready{DataInUse: report.DataInUse, Missing: report.Missing}, err); err != nil {
		return err
	}
	for {
		child, err := receiveSocket()
		if err != nil {
			return err
		}
		_ = helper.Serve(&eager{socket: child}) // a child that dies, or talks nonsense, harms only itself
		_ = unix.Close(int(child))
		if _, err := socket(pipe.NodeFD).Write([]byte{0}); err != nil {
			return err
		}
	}
}

// eager is a child's socket. Once the child makes requests in a loop, it stays awake a few
// microseconds for the next, since waking a core costs more than a short request does.
type eager struct {
	socket
	replies int
	replied bool
}

func (e *eager) Write(p []byte) (int, error) {
	e.replies++
	e.replied = true
	return e.socket.Write(p)
}

func (e *eager) Read(p []byte) (int, error) {
	if e.replied && e.replies > 8 {
		linger(e.socket)
	}
	e.replied = false
	return e.socket.Read(p)
}

func receiveSocket() (socket, error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, size, _, _, err := unix.Recvmsg(pipe.NodeFD, make([]byte, 1), control, 0)
	switch {
	case errors.Is(err, unix.EINTR):
		return receiveSocket()
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return 0, errors.New("a lease came without its socket")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return 0, err
	}
	return socket(fds[0]), nil
}
