package pool

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"time"

	"github.com/paddock/paddock/worker/internal/pipe"
)

type order struct {
	memory int64
	reply  chan<- spawned
}

type spawned struct {
	child *Child
	err   error
}

// spawnLoop starts every child from one thread, because a child is killed when the thread that started it ends.
func (p *Pool) spawnLoop() {
	runtime.LockOSThread()
	relaxTimers()
	fill := func(o order) {
		c, err := p.spawn(o.memory, false)
		o.reply <- spawned{c, err}
	}
	for {
		p.pace()
		// Jobs that wait come before spares, which later jobs would take.
		select {
		case o := <-p.orders:
			fill(o)
			continue
		default:
		}
		select {
		case o := <-p.orders:
			fill(o)
		case <-p.wake:
			// One at a time, so that orders get their turn.
			if memory := p.lacking(); memory > 0 {
				if _, err := p.spawn(memory, true); err == nil {
					p.topUp()
				}
			}
		case <-p.closing:
			return
		}
	}
}

var errClosed = errors.New("the node is shutting down")

func (p *Pool) spawn(memory int64, spare bool) (*Child, error) {
	settings := p.cfg.Settings
	settings.Memory = memory
	registered := make(chan struct{})
	defer close(registered)
	c, err := spawn(p.cfg.Path, settings, p.cfg.MaxFrame, p.onGreeting, func(c *Child) {
		<-registered
		p.forget(c)
	})
	if err != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.failed(err)
		return nil, err
	}
	go p.watchStart(c)
	p.starting = append(p.starting, c.started)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running.Add(1)
	p.all[c] = struct{}{}
	if p.closed {
		c.Discard()
		return nil, errClosed
	}
	c.Send(&pipe.Frame{Setup: &pipe.Setup{CodeCache: p.codeCache}})
	if spare {
		p.spares = append(p.spares, c)
	}
	return c, nil
}

// pace waits until no more children are starting than there are cores. A crowd
// of them starts no sooner, and takes the processor from the jobs that are running.
func (p *Pool) pace() {
	p.starting = slices.DeleteFunc(p.starting, func(started <-chan struct{}) bool {
		select {
		case <-started:
			return true
		default:
			return false
		}
	})
	if len(p.starting) <= p.cores {
		return
	}
	select {
	case <-p.starting[0]:
	case <-time.After(slowStart):
	case <-p.closing:
	}
	p.starting = slices.Delete(p.starting, 0, 1)
}

func (p *Pool) forget(c *Child) {
	defer p.running.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.all, c)
	if !c.wasReady && !c.isDiscarded() {
		_, err := c.greeting(nil)
		p.failed(err)
	}
	if i := slices.Index(p.spares, c); i >= 0 {
		p.spares = slices.Delete(p.spares, i, i+1)
		p.sparesChanged()
		p.armRefill(respawnDelay)
	}
}

func (p *Pool) order(ctx context.Context, memory int64) (*Child, error) {
	reply := make(chan spawned, 1)
	select {
	case p.orders <- order{memory, reply}:
		result := <-reply
		return result.child, result.err
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.closing:
		return nil, errClosed
	}
}

// lacking returns the memory limit of a spare that should be started, or zero.
func (p *Pool) lacking() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refillArmed = false
	switch {
	case p.closed:
		return 0
	case p.health.failure != nil:
		// One child at a time finds out whether they start again.
		if slices.ContainsFunc(p.spares, func(c *Child) bool { return !c.wasReady }) || len(p.spares) >= max(p.cfg.Spares, 1) {
			return 0
		}
		return p.cfg.Settings.Memory
	case p.cfg.Spares == 0:
		return 0
	case p.count(p.cfg.Settings.Memory) < p.cfg.Spares:
		return p.cfg.Settings.Memory
	case p.otherMemory != 0 && p.count(p.otherMemory) == 0:
		return p.otherMemory
	}
	return 0
}
