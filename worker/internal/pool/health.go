package pool

import (
	"slices"
	"time"

	"github.com/paddock/paddock/worker/internal/pipe"
)

// After a child fails to start, another is tried, at a delay that doubles between these.
const (
	minRetry = 50 * time.Millisecond
	maxRetry = time.Second
)

// health is whether children can be started. The pool's lock guards it.
type health struct {
	// failure is why the last start failed, or nil if it succeeded.
	failure error
	retry   time.Duration
	changed chan struct{}
}

// Err says why the pool has no child to give and cannot start one. The pool keeps trying by itself.
func (p *Pool) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.ContainsFunc(p.spares, func(c *Child) bool { return c.wasReady }) {
		return nil
	}
	return p.health.failure
}

// Changed is signalled when [Pool.Err] may have changed.
func (p *Pool) Changed() <-chan struct{} { return p.health.changed }

// sparesChanged needs the lock.
func (p *Pool) sparesChanged() {
	if p.health.failure == nil {
		return
	}
	p.armRefill(p.health.retry)
	select {
	case p.health.changed <- struct{}{}:
	default:
	}
}

// failed notes a child that did not start. It needs the lock.
func (p *Pool) failed(err error) {
	p.health.failure = err
	p.health.retry = min(max(2*p.health.retry, minRetry), maxRetry)
	p.sparesChanged()
}

func (p *Pool) onGreeting(c *Child, frame *pipe.Frame) {
	_, err := c.greeting(frame)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failed(err)
		c.Discard()
		return
	}
	c.wasReady = true
	p.sparesChanged()
	p.health.failure, p.health.retry = nil, 0
}

// watchStart ends a child that never speaks, which no job may be waiting for.
func (p *Pool) watchStart(c *Child) {
	timeout := time.NewTimer(startTimeout)
	defer timeout.Stop()
	select {
	case <-c.started:
	case <-timeout.C:
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failed(errSlowStart)
		c.Discard()
	}
}
