package pool

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

// Child is a child process. Nothing that it does can block its holder.
//
// It has one holder at a time: the pool while it is a spare, and then whoever took it, until
// that returns or discards it. Only the holder uses runs and greeted, or reads its frames.
// Anyone may measure it, and the pool kills it on closing, whoever holds it.
type Child struct {
	memory  int64
	process *os.Process
	pid     int
	// runs counts the programs that it has been given.
	runs int
	// greeted says that its greeting has been read, and no job has followed.
	greeted bool
	// wasReady says that it has once been ready. The pool's lock guards it.
	wasReady bool
	// baseline is its private resident memory when it first became ready.
	baseline atomic.Int64

	// started closes when it has first spoken, or has died.
	started   chan struct{}
	frames    chan *pipe.Frame
	discarded chan struct{}
	discard   sync.Once
	// exited closes once the process is reaped and death is set.
	exited chan struct{}
	death  Death

	stdin   *os.File
	writeMu sync.Mutex
	// unwritten is what the pipe had no space for. A goroutine is writing it whenever backlog is not zero.
	unwritten [][]byte
	backlog   atomic.Int64
}

// spawn starts a child. The kernel kills it when the calling thread ends. onGreeting is given its first frame.
func spawn(path string, settings pipe.Settings, maxFrame int, onGreeting func(*Child, *pipe.Frame), onExit func(*Child)) (*Child, error) {
	var ours, theirs [3]*os.File
	defer closeAll(theirs[:])
	for i := range ours {
		read, write, err := os.Pipe()
		if err != nil {
			closeAll(ours[:])
			return nil, err
		}
		ours[i], theirs[i] = read, write
		if i == 0 {
			ours[i], theirs[i] = write, read
		}
	}
	process, err := os.StartProcess(path, settings.Argv(), &os.ProcAttr{Dir: "/", Env: []string{}, Files: theirs[:], Sys: sandbox.ProcAttr()})
	if err != nil {
		closeAll(ours[:])
		return nil, err
	}
	// Standard error is read only after the child's death, so it must never wait for space.
	_ = syscall.SetNonblock(int(theirs[2].Fd()), true)

	c := &Child{
		memory: settings.Memory, process: process, pid: process.Pid, stdin: ours[0],
		started: make(chan struct{}), frames: make(chan *pipe.Frame, 1), discarded: make(chan struct{}), exited: make(chan struct{}),
	}
	go func() {
		violation := c.readFrames(ours[1], maxFrame, onGreeting)
		c.reap(ours[2], violation)
		closeAll(ours[:])
		close(c.frames)
		close(c.exited)
		onExit(c)
	}()
	return c, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		if f != nil {
			_ = f.Close()
		}
	}
}

// readFrames returns nil when the pipe closes, and an error if the child writes nonsense.
func (c *Child) readFrames(stdout *os.File, maxFrame int, onGreeting func(*Child, *pipe.Frame)) error {
	reader := bufio.NewReaderSize(stdout, 8<<10)
	_, _ = reader.Peek(1) // the first read meets any error again
	close(c.started)
	for first := true; ; first = false {
		frame, err := pipe.Read(reader, maxFrame)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		if first {
			c.baseline.Store(privateResident(c.pid))
			onGreeting(c, frame)
		}
		select {
		case c.frames <- frame:
		case <-c.discarded:
			return nil
		}
	}
}

// Frames delivers what the child writes, and is closed after the child's death.
func (c *Child) Frames() <-chan *pipe.Frame { return c.frames }

// Exited is closed after the child's death.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// Death says how the child died. It waits for that.
func (c *Child) Death() Death {
	<-c.exited
	return c.death
}

// Start gives the child a job.
func (c *Child) Start(job *pipe.Job) {
	if job.Program != nil {
		c.runs++
	}
	c.greeted = false
	c.Send(&pipe.Frame{Job: job})
}

// AskPosition asks where the program is, whether it is waiting or running. The child may not answer.
func (c *Child) AskPosition() {
	c.Send(&pipe.Frame{Locate: true})
	_ = c.process.Signal(pipe.LocateSignal)
}

// Send queues a frame for the child.
func (c *Child) Send(frame *pipe.Frame) {
	data := pipe.Append(nil, frame)
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	if c.backlog.Load() == 0 {
		data = data[c.writeNow(data):]
		if len(data) == 0 {
			return
		}
		go c.writeBacklog()
	}
	c.unwritten = append(c.unwritten, data)
	c.backlog.Add(int64(len(data)))
}

// writeNow writes as much as the pipe takes without waiting.
func (c *Child) writeNow(data []byte) (n int) {
	if raw, err := c.stdin.SyscallConn(); err == nil {
		_ = raw.Write(func(fd uintptr) bool {
			n, _ = syscall.Write(int(fd), data) // the slow path meets any error again
			return true
		})
	}
	return max(n, 0)
}

func (c *Child) writeBacklog() {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	for len(c.unwritten) > 0 {
		data := c.unwritten[0]
		c.unwritten[0], c.unwritten = nil, c.unwritten[1:]
		c.writeMu.Unlock()
		_, _ = c.stdin.Write(data) // it fails only once the child is dead, which Frames reports
		c.writeMu.Lock()
		c.backlog.Add(-int64(len(data)))
	}
}

// Backlog is how many bytes wait for the child to read them.
func (c *Child) Backlog() int { return int(c.backlog.Load()) }

// Growth is how far the child's private resident memory has grown since it
// started, or zero where the system does not tell.
func (c *Child) Growth() int64 {
	resident := privateResident(c.pid)
	if resident == 0 {
		return 0
	}
	return max(resident-c.baseline.Load(), 0)
}

// peakGrowth is the most that the child has grown. Unlike Growth, it does not
// depend on how far the child has got with freeing its last isolate.
func (c *Child) peakGrowth() int64 {
	if peak := peakPrivateResident(c.pid); peak > 0 {
		return peak - c.baseline.Load()
	}
	return c.Growth() // the system keeps no peak
}

// Freeze stops the process, so that it can use no CPU.
func (c *Child) Freeze() { _ = c.process.Signal(syscall.SIGSTOP) }

// Thaw undoes [Child.Freeze].
func (c *Child) Thaw() { _ = c.process.Signal(syscall.SIGCONT) }

// Kill kills the process. What it had written is still delivered, followed by the close of Frames.
func (c *Child) Kill() { _ = c.process.Kill() }

// Discard kills the process and drops whatever it had written. It may be called twice.
func (c *Child) Discard() {
	c.discard.Do(func() {
		c.Kill()
		close(c.discarded)
	})
}

func (c *Child) isDiscarded() bool {
	select {
	case <-c.discarded:
		return true
	default:
		return false
	}
}

// greeting checks the frame that says that the child is ready.
func (c *Child) greeting(frame *pipe.Frame) (*pipe.Ready, error) {
	switch {
	case frame == nil:
		return nil, fmt.Errorf("before it was ready, the child %s: %s", c.Death().Cause, c.Death().Stderr)
	case frame.Ready == nil:
		return nil, errors.New("the child spoke before it was ready")
	case frame.Ready.Version != pipe.Version:
		return nil, errors.New("the child's binary is of another version than the node's")
	case frame.Ready.Error != "":
		return nil, errors.New(frame.Ready.Error)
	}
	return frame.Ready, nil
}
