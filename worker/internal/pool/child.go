package pool

import (
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/transit"
)

// Child is a process that runs one execution. Nothing that it does can block its holder.
//
// It has one holder at a time: the pool while it is a spare, and then whoever took it. Only
// the holder sends to it or reads its frames. Anyone may measure it, and the pool kills it on closing.
type Child struct {
	process *process
	helpers *helpers
	// resident and dataInUse are what it had from its template.
	resident, dataInUse int64
	// origin stands for that template.
	origin time.Time
	// use is its use of helpers. Their lock guards it.
	use helperUse

	frames    chan *pipe.Frame
	proceed   chan struct{}
	discarded chan struct{}
	discard   sync.Once
	// exited closes once the process is reaped, and death and crashed are set.
	exited  chan struct{}
	death   Death
	crashed bool

	writeMu sync.Mutex
	// unwritten is what the socket had no space for. A goroutine is writing it whenever backlog is not zero.
	unwritten [][]byte
	backlog   atomic.Int64
	drained   chan struct{}
}

func newChild(p *process, from *template, h *helpers) *Child {
	return &Child{
		process: p, helpers: h, resident: from.resident + from.ready.Margin, dataInUse: from.ready.DataInUse, origin: from.started,
		frames: make(chan *pipe.Frame, 1), discarded: make(chan struct{}), exited: make(chan struct{}),
		proceed: make(chan struct{}, 1), drained: make(chan struct{}, 1),
	}
}

// live reads the child's frames until it dies, and then reaps it.
func (c *Child) live(maxRecord int) {
	violation := c.readFrames(maxRecord)
	c.death = c.process.reap()
	helperDeath := c.helpers.abandon(c)
	select {
	case <-c.discarded:
		c.death = Death{Cause: "was stopped by its node"}
	default:
		if violation != nil {
			c.death = Death{Cause: "sent a malformed frame"}
		}
		c.crashed = violation != nil || c.death.crashed
		if helperDeath != nil {
			c.death = Death{OutOfMemory: helperDeath.OutOfMemory, Cause: "lost its helper, which " + helperDeath.Cause}
		}
	}
	close(c.frames)
	close(c.exited)
}

// readFrames returns nil when the socket closes, and an error if the child writes nonsense.
func (c *Child) readFrames(maxRecord int) error {
	for {
		if size := pipe.NextSize(c.process.reader); size > transit.Small && size <= maxRecord && !c.awaitRoom(size) {
			return nil
		}
		frame, err := pipe.Read(c.process.reader, maxRecord)
		if isHangUp(err) {
			return nil
		} else if err != nil {
			return err
		}
		if frame.WantsHelper {
			c.helpers.request(c)
		}
		select {
		case c.frames <- frame:
		case <-c.discarded:
			return nil
		}
	}
}

// awaitRoom announces a large record, and reports whether it is to be read.
func (c *Child) awaitRoom(size int) bool {
	select {
	case c.frames <- &pipe.Frame{Coming: size}:
	case <-c.discarded:
		return false
	}
	select {
	case <-c.proceed:
		return true
	case <-c.discarded:
		return false
	}
}

// Proceed has the record read that a frame has announced as coming. Until then, no other frame is delivered.
func (c *Child) Proceed() { alarm.Wake(c.proceed) }

// Frames delivers what the child writes, and is closed after the child's death.
func (c *Child) Frames() <-chan *pipe.Frame { return c.frames }

// Exited is closed after the child's death.
func (c *Child) Exited() <-chan struct{} { return c.exited }

// Death says how the child died. It waits for that.
func (c *Child) Death() Death {
	<-c.exited
	return c.death
}

// Start gives the child a job. With its program it gets its memory limit, and a helper to prepare it.
func (c *Child) Start(job *pipe.Job) {
	if job.Program != nil {
		if c.process.limitData(c.dataInUse, job.Limits.Memory, true) != nil {
			c.Kill()
		}
		c.helpers.begin(c, job.Limits.Memory)
	}
	c.send(pipe.AppendJob(nil, job))
}

// Answer queues answers for the child.
func (c *Child) Answer(answers []message.Answer) {
	var out pipe.Output
	for _, answer := range answers {
		out = pipe.AppendAnswer(out, answer)
	}
	c.send(out)
}

// Interrupt asks the child to say where its program is and to end the job, which it does once the program waits.
func (c *Child) Interrupt() { c.send(pipe.AppendInterrupt(nil)) }

// Preempt has it do so although the program is running. It is not heeded at every moment, so it has to be repeated.
func (c *Child) Preempt() { c.process.signal(pipe.InterruptSignal) }

func (c *Child) send(out pipe.Output) {
	c.writeMu.Lock()
	defer c.writeMu.Unlock()
	for _, data := range out {
		if c.backlog.Load() == 0 {
			if data = data[c.writeNow(data):]; len(data) > 0 {
				go c.writeBacklog()
			}
		}
		if len(data) > 0 {
			c.unwritten = append(c.unwritten, data)
			c.backlog.Add(int64(len(data)))
		}
	}
}

// writeNow writes as much as the socket takes without waiting.
func (c *Child) writeNow(data []byte) (n int) {
	if raw, err := c.process.conn.SyscallConn(); err == nil {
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
		_, _ = c.process.conn.Write(data) // it fails only once the child is dead, which Frames reports
		c.writeMu.Lock()
		c.backlog.Add(-int64(len(data)))
	}
	alarm.Wake(c.drained)
}

// Drained is signalled when the backlog has become zero.
func (c *Child) Drained() <-chan struct{} { return c.drained }

// Backlog is how many bytes wait for the child to read them.
func (c *Child) Backlog() int { return int(c.backlog.Load()) }

// These measures include the child's helpers. They are zero, or false, where the system does not tell.

// CPU is the processor time that the child has used.
func (c *Child) CPU() time.Duration { return cpuTime(c.process.pid) + c.helpers.cpu(c) }

// Growth is how far the child's private resident memory has grown since it was forked.
func (c *Child) Growth() int64 {
	growth := max(privateResident(c.process.pid)-c.resident, 0)
	if h, _ := c.helpers.of(c); h != nil {
		growth += h.growth()
	}
	return growth
}

// Footprint is the memory that a child keeps in use.
type Footprint struct {
	// Own errs on the high side. It is zero where the system does not tell.
	Own int64
	// Shared is its template's memory, which stays in use for as long as any child with the same Origin lives.
	Shared int64
	Origin time.Time
}

// overhead allows for a child's page tables, its sockets, and what the kernel and the node keep about it.
const overhead = 640 << 10

// Footprint measures the child.
func (c *Child) Footprint() Footprint {
	f := Footprint{Shared: c.resident, Origin: c.origin}
	if c.resident > 0 {
		// A copy of one of the template's pages does not show as growth, but each took a fault.
		f.Own = c.Growth() + min(faultedBytes(c.process.pid), c.resident) + overhead
	}
	return f
}

// Runnable reports whether the child is running, or waits for a core, the disk or a free helper.
func (c *Child) Runnable() bool {
	h, waits := c.helpers.of(c)
	return waits || runnable(c.process.pid) || h != nil && runnable(h.process.pid)
}

// Freeze stops the process, so that it can use no CPU, and keeps no helper.
func (c *Child) Freeze() {
	c.process.signal(syscall.SIGSTOP)
	c.helpers.reclaim(c)
}

// Thaw undoes [Child.Freeze].
func (c *Child) Thaw() { c.process.signal(syscall.SIGCONT) }

// Kill kills the process, and any helper that it has. What it had written is still delivered, followed by the close of Frames.
func (c *Child) Kill() {
	c.process.kill()
	c.helpers.killHelperOf(c)
}

// Discard kills the process and drops whatever it had written. It may be called twice.
func (c *Child) Discard() {
	c.discard.Do(func() {
		close(c.discarded)
		c.process.kill()
	})
}
