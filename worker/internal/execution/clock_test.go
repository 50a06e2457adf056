package execution

import (
	"testing"
	"time"
)

// account reports CPU time in ticks, as the kernel does.
type account struct {
	used     time.Duration
	runnable bool
}

func (a *account) CPU() time.Duration { return a.used.Truncate(4 * time.Millisecond) }
func (a *account) Runnable() bool     { return a.runnable }

func TestRunClockChargesEachMomentOnce(t *testing.T) {
	const step = 10 * time.Millisecond
	now, child := time.Unix(1, 0), new(account)
	clock := newRunClock(child, now)
	for _, phase := range []struct {
		name     string
		claims   activity
		timer    time.Duration
		cpuShare time.Duration // in percent
		runnable bool
		want     time.Duration
	}{
		{"computing", working, 0, 100, true, time.Second},
		{"computing on a tenth of a core", working, 0, 10, true, time.Second / 10},
		{"waiting for a core", working, 0, 0, true, 0},
		{"waiting for a tool", awaitingCaller, 0, 0, false, 0},
		{"sleeping", sleeping, time.Hour, 0, false, time.Second},
		{"waiting for a native fetch", sleeping, 0, 0, false, time.Second},
		{"a short sleep and a long wait for a core", sleeping, time.Second / 10, 0, true, time.Second / 10},
		{"computing while it claims to wait", awaitingCaller, 0, 100, true, time.Second},
		{"being stopped while it claims to work", working, 0, 0, false, time.Second},
	} {
		before, until := clock.read(), time.Time{}
		if phase.timer > 0 {
			until = now.Add(phase.timer)
		}
		child.runnable = phase.runnable
		clock.set(phase.claims, until, now)
		for range time.Second / step {
			now = now.Add(step)
			child.used += step * phase.cpuShare / 100
			clock.set(phase.claims, until, now)
			clock.read()
		}
		if got := clock.read() - before; (got - phase.want).Abs() > step {
			t.Errorf("a second of %s cost %s, want %s", phase.name, got, phase.want)
		}
	}
}
