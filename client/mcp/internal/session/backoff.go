package session

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/alarm"
)

const minDelay, maxDelay = 250 * time.Millisecond, 30 * time.Second

// Backoff spaces attempts ever wider, from a quarter of a second to half a minute.
// After an attempt that lasted longer than that, it starts afresh. The zero value is ready.
type Backoff struct {
	last  time.Time
	delay time.Duration
}

// Remaining is how long the next attempt has to wait.
func (b *Backoff) Remaining() time.Duration { return max(0, time.Until(b.last.Add(b.delay))) }

// Wait returns when the next attempt may begin, and counts it. It reports false if ctx ends first.
func (b *Backoff) Wait(ctx context.Context) bool {
	if time.Since(b.last) > maxDelay+b.delay {
		b.delay = 0
	}
	if alarm.Sleep(ctx, b.Remaining()) != nil {
		return false
	}
	b.last, b.delay = time.Now(), min(max(2*b.delay, minDelay), maxDelay)
	return true
}

// keepOpen calls listen, which holds a stream of the server's own messages open, until it returns false or the session ends.
func (s *Session) keepOpen(listen func() bool) {
	var retry Backoff
	for retry.Wait(s.ctx) && listen() {
		if time.Since(retry.last) > time.Second {
			retry.delay = 0 // A server may end a healthy stream whenever it likes.
		}
	}
}
