// Package admission decides which jobs a node takes, and when they start. It owns
// the slots, the queue and the capacity to retain executions.
//
// Jobs start in order of arrival, except that small jobs may pass a large one that is first
// in the queue. They stop passing once the jobs that came before it have left it enough
// slots. It then waits only for those that have already passed, so it cannot starve.
package admission

import (
	"slices"
	"sync"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// Config is a node's capacity.
type Config struct {
	Slots, Queue, Retained int
	// SlotMemory is the memory limit that counts for one slot.
	SlotMemory int64
}

// Job is what a job asks for.
type Job struct {
	Memory int64
	// Retain reserves capacity for the execution that the job may leave behind.
	Retain bool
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
	busy int
	// reserved is the capacity to retain that executions hold, with the jobs that may become one.
	reserved int
	draining bool
}

// Ticket is a job's place in the queue, and then its slots.
type Ticket struct {
	controller    *Controller
	arrival       uint64
	slots, retain int
	granted       chan struct{}
}

// ErrDraining sends a job that has not started back to its caller, who offers it to another node.
var ErrDraining = protocol.NoWorkers.Faultf("the node is shutting down; try again")

// New returns a controller with every slot free.
func New(cfg Config) *Controller {
	return &Controller{cfg: cfg, changed: make(chan struct{}, 1), running: map[*Ticket]struct{}{}}
}

// Enter admits a job to its slots or to the queue, or says why it cannot.
func (c *Controller) Enter(job Job) (*Ticket, *protocol.Fault) {
	weight := int((job.Memory-1)/c.cfg.SlotMemory + 1)
	t := &Ticket{controller: c, slots: min(weight, c.cfg.Slots), granted: make(chan struct{})}
	if job.Retain {
		t.retain = max(min(weight, c.cfg.Retained), 1)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.draining:
		return nil, ErrDraining
	case c.reserved+t.retain > c.cfg.Retained:
		return nil, protocol.QueueOverflow.Faultf("the node has no room to retain another execution (limit %d); "+
			"release one, try again later, or raise --max-retained", c.cfg.Retained)
	case !c.wouldStart(t.slots) && (!job.MayWait || len(c.queue) >= c.cfg.Queue):
		return nil, protocol.QueueOverflow.Faultf("the node is full (%d slots, a queue of %d); "+
			"try again later, add nodes, or raise --slots or --queue", c.cfg.Slots, c.cfg.Queue)
	}
	wasFree := c.wouldStart(1)
	c.arrivals++
	t.arrival = c.arrivals
	c.reserved += t.retain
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
	} else if i := slices.Index(c.queue, t); i >= 0 {
		c.queue = slices.Delete(c.queue, i, i+1)
	}
	c.reserved -= t.retain
	t.retain = 0
	c.schedule(wasFree)
}

// KeepRetained takes the capacity to retain out of the ticket. It stays reserved until release is called.
func (t *Ticket) KeepRetained() (release func()) {
	c := t.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := t.retain
	t.retain = 0
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.reserved -= kept
	}
}

// schedule starts every waiting job that may start.
func (c *Controller) schedule(wasFree bool) {
	for i := 0; !c.draining && i < len(c.queue) && c.busy < c.cfg.Slots; {
		t := c.queue[i]
		switch {
		case c.busy+t.slots <= c.cfg.Slots:
			c.queue = slices.Delete(c.queue, i, i+1)
			c.running[t] = struct{}{}
			c.busy += t.slots
			close(t.granted)
		case i == 0 && !c.mayPass(t):
			i = len(c.queue)
		default:
			i++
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
	return !c.draining && c.busy+slots <= c.cfg.Slots && (len(c.queue) == 0 || c.mayPass(c.queue[0]))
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
