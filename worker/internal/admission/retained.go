package admission

import (
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

// A retained execution is charged what it holds. A step of it starts only once its worst case
// fits beside the others, so whatever it holds afterwards fits too.

// retained is the account of all retained executions, and of the jobs that may become one.
type retained struct {
	count int
	// own is what they held when last idle, and charged is that with the worst case of each that runs.
	own, charged int64
	// origins counts them by template. Each template but the first adds its memory, which is shared.
	origins map[time.Time]int
	shared  int64
}

func (r *retained) ofTemplates() int64 { return r.shared * int64(max(len(r.origins)-1, 0)) }

// Holding is one retained execution's part of the account.
type Holding struct {
	controller *Controller
	// reserved is its worst case while it runs.
	own, reserved int64
	origin        time.Time
	released      bool
}

func (h *Holding) charge() int64 { return max(h.own, h.reserved) }

// change keeps the account in step with a holding, which may be nil. It needs the lock.
func (h *Holding) change(apply func(*Holding)) {
	if h == nil || h.released {
		return
	}
	r := &h.controller.retained
	count := func(sign int) {
		r.own += int64(sign) * h.own
		r.charged += int64(sign) * h.charge()
		if r.origins[h.origin] += sign; r.origins[h.origin] == 0 || h.origin.IsZero() {
			delete(r.origins, h.origin)
		}
	}
	count(-1)
	apply(h)
	count(1)
}

// release needs the lock.
func (h *Holding) release() {
	h.change(func(h *Holding) {
		h.controller.retained.count--
		*h = Holding{controller: h.controller, released: true}
	})
}

// Keep has the execution that the job leaves behind stay on the account, until it is released.
func (t *Ticket) Keep() *Holding {
	t.controller.mu.Lock()
	defer t.controller.mu.Unlock()
	t.kept = true
	return t.holding
}

// Set says what the execution holds: bytes of its own, and those that it shares with others from the template of this origin.
func (h *Holding) Set(own, shared int64, origin time.Time) {
	c := h.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	wasFree := c.wouldStart(1)
	h.change(func(h *Holding) { h.own, h.origin = min(own, c.cfg.RetainedMemory), origin })
	c.retained.shared = shared
	c.schedule(wasFree)
}

// Release takes the execution off the account. It may be called twice.
func (h *Holding) Release() {
	c := h.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	wasFree := c.wouldStart(1)
	h.release()
	c.schedule(wasFree)
}

// fits reports whether the job's worst case has room now.
func (c *Controller) fits(t *Ticket) bool {
	return t.holding == nil || c.retained.charged+c.retained.ofTemplates()+max(t.worstCase-t.holding.charge(), 0) <= c.cfg.RetainedMemory
}

// checkRetained refuses a job that waiting for other jobs would not help.
func (c *Controller) checkRetained(t *Ticket) *protocol.Fault {
	if t.holding == nil {
		return nil
	}
	held := c.retained.own + c.retained.ofTemplates()
	switch {
	case !t.kept && c.retained.count >= c.cfg.Retained:
		return protocol.QueueOverflow.Faultf("the node has no room to retain another execution (limit %d); try again later", c.cfg.Retained).
			WithOperator("release one, or raise --max-retained")
	// The last quarter is left for the executions that there are, or none of them could take another step.
	case !t.kept && held > c.cfg.RetainedMemory/4*3, held+max(t.worstCase-t.holding.own, 0) > c.cfg.RetainedMemory:
		return c.noMemory()
	}
	return nil
}

func (c *Controller) noMemory() *protocol.Fault {
	return protocol.QueueOverflow.Faultf("the node's sessions and retained executions hold or may need too much of their %s of memory for this job to start; "+
		"try again later", format.Size(c.cfg.RetainedMemory)).
		WithOperator("release some, or raise --retained-memory")
}

// LacksMemory returns a fault if the job waits for retained memory, and else nil.
func (t *Ticket) LacksMemory() *protocol.Fault {
	c := t.controller
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fits(t) {
		return nil
	}
	return c.noMemory()
}

// RetainedMemory is what retained executions are charged.
func (c *Controller) RetainedMemory() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.retained.charged + c.retained.ofTemplates()
}
