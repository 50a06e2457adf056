package dispatch

import (
	"sync/atomic"
	"time"
)

// How long one search's finding spares others the trouble.
const (
	fullTTL     = time.Second
	noneIdleTTL = 40 * time.Millisecond
)

// Fleet is what one client's searches have lately learnt about the fleet.
// The zero value is ready, and it is safe for concurrent use.
type Fleet struct {
	lastFull     atomic.Pointer[finding]
	lastNoneIdle atomic.Pointer[time.Time]
}

type finding struct {
	need need
	at   time.Time
}

// need is what makes a node refuse one request and take another. A fleet that is full for one need says nothing about the rest.
type need struct {
	subject       string
	memory        int64
	retain, large bool
}

func (r Request) need() need {
	return need{subject: r.Subject, memory: r.Memory, retain: r.Retain, large: r.Size > largeRequest}
}

func (f *Fleet) foundFull(n need, now time.Time) { f.lastFull.Store(&finding{n, now}) }

func (f *Fleet) isFull(n need, now time.Time) bool {
	last := f.lastFull.Load()
	return last != nil && last.need == n && now.Sub(last.at) < fullTTL
}

func (f *Fleet) foundNoneIdle(now time.Time) { f.lastNoneIdle.Store(&now) }

func (f *Fleet) noneIdle(now time.Time) bool {
	last := f.lastNoneIdle.Load()
	return last != nil && now.Sub(*last) < noneIdleTTL
}
