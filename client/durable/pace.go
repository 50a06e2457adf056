package durable

import (
	"context"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// A journal's messages have from minPart to maxPart bytes. Those below minPart never wait their turn.
	minPart, firstPart, maxPart = 8 << 10, 64 << 10, 256 << 10
	// A full part that takes less than quickPart doubles the size, and one that takes more than slowPart halves it.
	// Both count beyond the quickest request, since distance is no sign of a queue.
	quickPart, slowPart = 100 * time.Millisecond, 400 * time.Millisecond
	// fullPart is the weight of a part of the current size. Two of those may be on their way.
	fullPart = 64
)

// pace keeps the journals of all of a store's runs from filling a slow link, which jobs and pings share.
type pace struct {
	size, quickest atomic.Int64
	sending        *semaphore.Weighted
}

func newPace() *pace {
	p := &pace{sending: semaphore.NewWeighted(2 * fullPart)}
	p.size.Store(firstPart)
	p.quickest.Store(math.MaxInt64)
	return p
}

func (p *pace) partSize() int { return int(p.size.Load()) }

// send makes a request that carries this many bytes, in either direction, once it is its turn.
func (p *pace) send(ctx context.Context, bytes int, request func() error) error {
	if bytes < minPart {
		_, err := p.time(request)
		return err
	}
	size := p.size.Load()
	weight := min(int64(bytes)*fullPart/size, 2*fullPart)
	if err := p.sending.Acquire(ctx, weight); err != nil {
		return err
	}
	defer p.sending.Release(weight)
	took, err := p.time(request)
	switch {
	case took > slowPart:
		p.size.Store(max(size/2, minPart))
	case took < quickPart && weight >= fullPart && err == nil:
		p.size.Store(min(size*2, maxPart))
	}
	return err
}

// time returns how much longer a request took than the quickest one before it.
func (p *pace) time(request func() error) (time.Duration, error) {
	began := time.Now()
	err := request()
	took, quickest := time.Since(began), time.Duration(p.quickest.Load())
	if took < quickest {
		p.quickest.Store(int64(took))
	}
	return took - quickest, err
}
