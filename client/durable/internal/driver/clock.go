package driver

import (
	"time"

	"github.com/paddock/paddock/client/durable/internal/journal"
)

// clock measures the time between outcomes, for the program's timers. It stands still unless the program is live.
type clock struct {
	// last is when the last outcome was recorded, or zero while the clock stands still.
	last time.Time
	// idleSince is when the program began to wait for the next, or zero while it is busy.
	idleSince time.Time
}

func (c *clock) stamp(now time.Time) journal.Clock {
	stamp := journal.Clock{Time: now.UnixMicro()}
	switch {
	case c.last.IsZero():
		return stamp
	case c.idleSince.IsZero():
		stamp.Busy = now.Sub(c.last).Microseconds()
	default:
		stamp.Busy, stamp.Waited = c.idleSince.Sub(c.last).Microseconds(), now.Sub(c.idleSince).Microseconds()
	}
	*c = clock{last: now}
	return stamp
}
