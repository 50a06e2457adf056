// Package admission decides which jobs a node takes, and when they start. It owns
// the slots, the queue and the capacity to retain executions (see retained.go).
//
// Jobs start in order of arrival, except that small jobs may pass a large one that is first
// in the queue. They stop passing once the jobs that came before it have left it enough
// slots. It then waits only for those that have already passed, so it cannot starve.
package admission

import (
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// Config is a node's capacity.
type Config struct {
	Slots, Queue, Retained int
	// SlotMemory is the memory limit that counts for one slot.
	SlotMemory int64
	// RetainedMemory is what all retained executions may hold.
	RetainedMemory int64
}

// Job is what a job asks for.
type Job struct {
	Memory int64
	// Retain reserves capacity for the execution that the job may leave behind.
	Retain bool
	// Holding is the execution that the job is a further step of, if any.
	Holding *Holding
	// WorstCase is the most that either execution can hold afterwards.
	WorstCase int64
	// MayWait allows a place in the queue.
	MayWait bool
}

// Controller admits a node's jobs. It is safe for concurrent use.
type Controller struct {
	cfg     Config
	changed chan struct{}

	mu       sync.Mutex
	arrivals uint64
	queue    []*Ticket
	running  map[*Ticket]struct{}
	// busy is the slots that running jobs hold.
	busy     int
	retained retained
	draining bool
}

// Ticket is a job's place in the queue, and then its slots.
type Ticket struct {
	controller *Controller
	arrival    uint64
	slots      int
	granted    chan struct{}
	// holding is the execution that the job may grow to worstCase. Unless it is kept, it ends with the ticket.
	holding   *Holding
	worstCase int64
	kept      bool
}

// ErrDraining sends a job that has not started back to its caller, who offers it to another node.
var ErrDraining = protocol.NoWorkers.Faultf("the node is shutting down; try again")

// New returns a controller with every slot free.
func New(cfg Config) *Controller {
	return &Controller{cfg: cfg, changed: make(chan struct{}, 1), running: map[*Ticket]struct{}{}, retained: retained{origins: map[time.Time]int{}}}
}

// Enter admits a job to its slots or to the queue, or says why it cannot.
func (c *Controller) Enter(job Job) (*Ticket, *protocol.Fault) {
	weight := int((job.Memory-1)/c.cfg.SlotMemory + 1)
	t := &Ticket{
		controller: c, slots: min(weight, c.cfg.Slots), granted: make(chan struct{}),
		holding: job.Holding, kept: !job.Retain, worstCase: min(job.WorstCase, c.cfg.RetainedMemory),
	}
	if job.Retain {
		t.holding = &Holding{controller: c}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.draining {
		return nil, ErrDraining
	}
	if fault := c.checkRetained(t); fault != nil {
		return nil, fault
	}
	switch mustStart := !job.MayWait || len(c.queue) >= c.cfg.Queue; {
	case mustStart && !c.fits(t):
		return nil, c.noMemory()
	case mustStart && !c.wouldStart(t.slots):
		return nil, protocol.QueueOverflow.Faultf("the node is full (%d slots, a queue of %d); try again later", c.cfg.Slots, c.cfg.Queue).
			WithOperator("add nodes, or raise --slots or --queue")
	case job.Retain:
		c.retained.count++
	}
	wasFree := c.wouldStart(1)
	c.arrivals++
	t.arrival = c.arrivals
	c.queue = append(c.queue, t)
	c.schedule(wasFree)
	return t, nil
}

// Granted is closed once the job has its slots.
func (t *Ticket) Granted() <-chan struct{} { return t.granted }

// Leave gives up the place or the slots, and any capacity to retain that was not kept. It may be called twice.
func (t *Ticket) Leave() {
	c := t.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	wasFree := c.wouldStart(1)
	if _, running := c.running[t]; running {
		delete(c.running, t)
		c.busy -= t.slots
		t.holding.change(func(h *Holding) { h.reserved = 0 })
	} else if i := slices.Index(c.queue, t); i >= 0 {
		c.queue = slices.Delete(c.queue, i, i+1)
	}
	if !t.kept {
		t.holding.release()
	}
	c.schedule(wasFree)
}

// schedule starts every waiting job that may start. One that waits for memory holds up no other.
func (c *Controller) schedule(wasFree bool) {
	for i, first := 0, true; !c.draining && i < len(c.queue) && c.busy < c.cfg.Slots; {
		t := c.queue[i]
		switch {
		case !c.fits(t):
			i++
		case c.busy+t.slots <= c.cfg.Slots:
			c.queue = slices.Delete(c.queue, i, i+1)
			c.running[t] = struct{}{}
			c.busy += t.slots
			t.holding.change(func(h *Holding) { h.reserved = t.worstCase })
			close(t.granted)
		case first && !c.mayPass(t):
			i = len(c.queue)
		default:
			i, first = i+1, false
		}
	}
	if c.wouldStart(1) != wasFree {
		alarm.Wake(c.changed)
	}
}

// mayPass reports whether the jobs that arrived before first are enough to keep it waiting.
func (c *Controller) mayPass(first *Ticket) bool {
	earlier := 0
	for t := range c.running {
		if t.arrival < first.arrival {
			earlier += t.slots
		}
	}
	return earlier+first.slots > c.cfg.Slots
}

// wouldStart reports whether a job that arrives now would get its slots at once.
func (c *Controller) wouldStart(slots int) bool {
	first := slices.IndexFunc(c.queue, c.fits)
	return !c.draining && c.busy+slots <= c.cfg.Slots && (first < 0 || c.mayPass(c.queue[first]))
}

// HasFreeSlot reports whether a job of the default size would start at once.
func (c *Controller) HasFreeSlot() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.wouldStart(1)
}

// Changed is signalled when [Controller.HasFreeSlot] may have changed.
func (c *Controller) Changed() <-chan struct{} { return c.changed }

// Drain admits and starts no more jobs.
func (c *Controller) Drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draining = true
}

// Load returns the slots in use and the jobs that wait.
func (c *Controller) Load() (busy, queued int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.busy, len(c.queue)
}
