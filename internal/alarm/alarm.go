// Package alarm wakes event loops: at once, or with a timer that need not be reset at every turn.
package alarm

import (
	"context"
	"time"
)

// Alarm wakes its owner in time. It may also wake it early, because moving a timer
// at every packet would cost more than the odd needless turn of the loop.
type Alarm struct {
	// C delivers the wake-up, after which the owner calls [Alarm.Set] again.
	C     <-chan time.Time
	timer *time.Timer
	due   time.Time
}

// Set makes sure that C delivers no later than due.
func (a *Alarm) Set(due, now time.Time) {
	switch {
	case a.timer == nil:
		a.timer = time.NewTimer(due.Sub(now))
		a.C = a.timer.C
	case now.Before(a.due) && !a.due.After(due):
		return
	default:
		a.timer.Reset(due.Sub(now))
	}
	a.due = due
}

// Wake wakes the loop that receives from c, which has room for one. It never waits: a wake-up that is pending will do.
func Wake(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// Sleep waits for d, or fails when ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}
