package pool

import (
	"errors"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/worker/internal/pipe"
)

const (
	// helperPatience is how long a child waits for a busy helper before another is started.
	helperPatience = 5 * time.Millisecond
	// helperIdleLife is how long a helper lives unused, unless it is the last.
	helperIdleLife = 30 * time.Second
	// leaseGrace is how long a helper gets to end its lease once its child has no more use for it.
	leaseGrace = time.Second
	// A helper is replaced once it has grown by maxHelperGrowth, since that would count against
	// the next job. It takes more than growthCPU in a lease to grow much.
	maxHelperGrowth = 12 << 20
	growthCPU       = time.Millisecond
)

// helpers lends helper processes to children, one child at a time, and starts more as they are needed.
type helpers struct {
	launcher *launcher
	// changed is signalled when err may have changed.
	changed chan<- struct{}
	running sync.WaitGroup

	mu sync.Mutex
	// idle has the most recently used last.
	idle           []*helper
	waiting        []*Child
	live, starting int
	// grow starts another helper if one is still needed, and is running if growArmed.
	grow      *time.Timer
	growArmed bool
	// failure is why the last start failed, and retry is the delay before the next try.
	failure error
	retry   time.Duration
}

type helper struct {
	process *process
	// resident and dataInUse are what it started with.
	resident, dataInUse int64

	// These are under the lock of helpers.
	memory int64
	// child has the lease, which began when the helper had used cpuBefore. leases counts them.
	child     *Child
	cpuBefore time.Duration
	leases    int
	// killed keeps it from another lease, since it may have ended its last just before the signal.
	killed bool
}

// helperUse is one child's use of helpers.
type helperUse struct {
	memory int64
	helper *helper
	// wanted says that it has asked for a lease that has not begun.
	wanted bool
	// cpu is what its past leases took.
	cpu time.Duration
	// lost is the death of a helper that it had.
	lost *Death
}

func newHelpers(l *launcher, changed chan<- struct{}) *helpers {
	hs := &helpers{launcher: l, changed: changed}
	hs.grow = time.AfterFunc(time.Hour, hs.onGrow)
	return hs
}

func (h *helper) growth() int64 { return max(privateResident(h.process.pid)-h.resident, 0) }

// kill needs the lock of helpers.
func (h *helper) kill() {
	h.killed = true
	h.process.kill()
}

func (hs *helpers) startFirst() error {
	hs.mu.Lock()
	hs.starting++
	hs.mu.Unlock()
	return hs.start()
}

// start starts a helper that has been counted as starting.
func (hs *helpers) start() error {
	p, ready, forget, err := hs.launcher.launch(pipe.RoleHelper)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.starting--
	if hs.failure != nil || err != nil {
		alarm.Wake(hs.changed)
	}
	hs.failure = err
	if err != nil {
		hs.retry = min(max(2*hs.retry, minRetry), maxRetry)
		hs.failIfNone()
		hs.armGrow()
		return err
	}
	hs.retry = 0
	hs.live++
	h := &helper{process: p, resident: privateResident(p.pid), dataInUse: ready.DataInUse}
	hs.running.Go(func() {
		defer forget()
		hs.watch(h)
	})
	hs.free(h)
	return nil
}

// watch reads the byte that ends each lease, until the helper dies.
func (hs *helpers) watch(h *helper) {
	expire := time.AfterFunc(helperIdleLife, func() { hs.expire(h) })
	defer expire.Stop()
	var err error
	for {
		if _, err = h.process.reader.ReadByte(); err != nil {
			break
		}
		expire.Reset(helperIdleLife)
		hs.endLease(h)
	}
	death := h.process.reap()

	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.live--
	hs.removeIdle(h)
	if c := h.child; c != nil {
		c.use.helper = nil
		// A reset means that it died with the lease unread, so another helper can take the child's request.
		if errors.Is(err, syscall.ECONNRESET) && !h.killed {
			c.use.wanted = true
			hs.waiting = slices.Insert(hs.waiting, 0, c)
			hs.match()
		} else {
			c.lose(death)
		}
	}
	if hs.failure != nil {
		alarm.Wake(hs.changed)
	}
	hs.armGrow()
}

// lose ends a child whose request no helper will answer. It needs the lock of helpers.
func (c *Child) lose(death Death) {
	c.use.lost = &death
	c.process.kill()
}

// begin requests the lease that comes with every program.
func (hs *helpers) begin(c *Child, memory int64) {
	hs.mu.Lock()
	c.use.memory = memory
	hs.mu.Unlock()
	hs.request(c)
}

// request gives a child a helper, as soon as one is free and its last lease is over.
func (hs *helpers) request(c *Child) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if c.use.wanted {
		return
	}
	c.use.wanted = true
	if c.use.helper == nil {
		hs.waiting = append(hs.waiting, c)
		hs.match()
	}
}

// match starts what leases it can. It needs the lock.
func (hs *helpers) match() {
	for len(hs.waiting) > 0 && len(hs.idle) > 0 {
		c, h := hs.waiting[0], hs.idle[len(hs.idle)-1]
		var err error
		if h.memory != c.use.memory {
			h.memory = c.use.memory
			err = h.process.limitData(h.dataInUse, h.memory, false)
		}
		h.cpuBefore = cpuTime(h.process.pid)
		leased := false
		c.process.whileAlive(func() {
			if err == nil {
				err = h.process.sendSockets(c.process.helperFD)
			}
			leased = err == nil
		})
		if err != nil {
			hs.retire(h)
			continue
		}
		hs.waiting = slices.Delete(hs.waiting, 0, 1)
		if leased {
			hs.removeIdle(h)
			h.child = c
			h.leases++
			c.use.helper, c.use.wanted = h, false
		}
	}
	hs.armGrow()
}

func (hs *helpers) endLease(h *helper) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	c := h.child
	if c == nil {
		hs.retire(h) // it has spoken out of turn
		return
	}
	used := max(cpuTime(h.process.pid)-h.cpuBefore, 0)
	h.child, c.use.helper = nil, nil
	c.use.cpu += used
	if c.use.wanted {
		hs.waiting = append(hs.waiting, c)
	}
	if h.killed || used > growthCPU && h.growth() > maxHelperGrowth {
		hs.retire(h)
		hs.match()
		return
	}
	hs.free(h)
}

// free needs the lock.
func (hs *helpers) free(h *helper) {
	hs.idle = append(hs.idle, h)
	hs.match()
}

// retire needs the lock.
func (hs *helpers) retire(h *helper) {
	hs.removeIdle(h)
	h.kill()
}

func (hs *helpers) removeIdle(h *helper) {
	if i := slices.Index(hs.idle, h); i >= 0 {
		hs.idle = slices.Delete(hs.idle, i, i+1)
	}
}

func (hs *helpers) expire(h *helper) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if len(hs.idle) > 1 && slices.Contains(hs.idle, h) {
		hs.retire(h)
	}
}

// needsMore needs the lock.
func (hs *helpers) needsMore() bool {
	wanted := len(hs.waiting)
	if hs.live == 0 {
		wanted = max(wanted, 1)
	}
	return hs.starting < min(wanted, runtime.GOMAXPROCS(0)) && hs.launcher.closing.Err() == nil
}

// armGrow needs the lock.
func (hs *helpers) armGrow() {
	if !hs.growArmed && hs.needsMore() {
		hs.growArmed = true
		hs.grow.Reset(max(helperPatience, hs.retry))
	}
}

func (hs *helpers) onGrow() {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.growArmed = false
	if hs.needsMore() {
		hs.starting++
		hs.running.Go(func() { _ = hs.start() }) // it keeps the error
		hs.armGrow()
	}
}

// failIfNone ends the children that wait for a helper when there is none to wait for. It needs the lock.
func (hs *helpers) failIfNone() {
	if hs.live+hs.starting > 0 {
		return
	}
	for _, c := range hs.waiting {
		c.lose(Death{Cause: "could not be started"})
	}
	hs.waiting = nil
}

// err says why there is no helper.
func (hs *helpers) err() error {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if hs.live > 0 {
		return nil
	}
	return hs.failure
}

// of returns the helper that a child has, and whether it waits for one.
func (hs *helpers) of(c *Child) (h *helper, waits bool) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return c.use.helper, c.use.helper == nil && c.use.wanted
}

// cpu is the processor time that helpers have used for a child.
func (hs *helpers) cpu(c *Child) time.Duration {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := c.use.helper; h != nil {
		return c.use.cpu + max(cpuTime(h.process.pid)-h.cpuBefore, 0)
	}
	return c.use.cpu
}

// reclaim kills the helper of a child that has no more use for one, unless the lease ends in good time.
func (hs *helpers) reclaim(c *Child) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	hs.waiting = slices.DeleteFunc(hs.waiting, func(waiter *Child) bool { return waiter == c })
	c.use.wanted = false
	h := c.use.helper
	if h == nil {
		return
	}
	lease := h.leases
	time.AfterFunc(leaseGrace, func() {
		hs.mu.Lock()
		defer hs.mu.Unlock()
		if h.child == c && h.leases == lease {
			h.kill()
		}
	})
}

// killHelperOf kills any helper that a child has.
func (hs *helpers) killHelperOf(c *Child) {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	if h := c.use.helper; h != nil {
		h.kill()
	}
}

// abandon reclaims from a child that has died, and returns the death of any helper that it lost.
func (hs *helpers) abandon(c *Child) *Death {
	hs.reclaim(c)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return c.use.lost
}

// wait returns once every helper is gone, after the pool has started to close.
func (hs *helpers) wait() {
	hs.mu.Lock()
	hs.grow.Stop()
	hs.mu.Unlock()
	hs.running.Wait()
}
