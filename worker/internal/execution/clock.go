package execution

import "time"

// activity is what a child says that it is doing.
type activity int

const (
	working activity = iota
	// sleeping is a wait for a timer or a native fetch.
	sleeping
	awaitingCaller
)

// stallAfter is how long a working child may use no CPU before the kernel is asked why.
const stallAfter = 50 * time.Millisecond

// process is the kernel's account of a child.
type process interface {
	CPU() time.Duration
	Runnable() bool
}

// runClock charges a step for the CPU that its child uses and the time that it sleeps,
// and not for waiting for a core. CPU always counts, so a child gains nothing by claiming
// to be idle. A child that claims to work, and neither runs nor waits for a core, is asleep.
// Where the system keeps no account, that rule charges all of a working child's time.
type runClock struct {
	child      process
	cpuAtStart time.Duration

	// The activity began at the time since. If until is not zero, a timer ends it then, and the child works.
	activity     activity
	since, until time.Time

	slept time.Duration
	// cpu is the last reading, and stalled the time spent working since it last rose.
	cpu, stalled time.Duration
}

func newRunClock(child process, now time.Time) *runClock {
	cpu := child.CPU()
	return &runClock{child: child, cpuAtStart: cpu, cpu: cpu, since: now}
}

// set accounts for the time up to now, and notes what the child does next.
func (c *runClock) set(next activity, until, now time.Time) {
	elapsed := now.Sub(c.since)
	waited := elapsed
	switch {
	case c.activity == working:
		waited = 0
	case !c.until.IsZero():
		waited = min(max(c.until.Sub(c.since), 0), elapsed)
	}
	if c.activity == sleeping {
		c.slept += waited
	}
	c.stalled += elapsed - waited
	c.activity, c.since, c.until = next, now, until
}

// read returns the time charged, as of the last call of set.
func (c *runClock) read() time.Duration {
	if cpu := c.child.CPU(); cpu > c.cpu {
		c.cpu, c.stalled = cpu, 0
	}
	if c.stalled >= stallAfter {
		if !c.child.Runnable() {
			c.slept += c.stalled
		}
		c.stalled = 0
	}
	return c.cpu - c.cpuAtStart + c.slept
}
