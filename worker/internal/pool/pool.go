// Package pool starts child processes ahead of time, and watches them live and die.
package pool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

const (
	// startTimeout bounds the wait for a child's greeting.
	startTimeout = 20 * time.Second
	// slowStart is how long one child that is starting can hold up the next.
	slowStart = 100 * time.Millisecond
	// refillDelay keeps a replacement's start-up from competing with a short job for the core.
	refillDelay = 100 * time.Millisecond
	// retireDelay lets a result reach its caller before the kernel tears one process down and builds another.
	retireDelay = time.Millisecond
	// spareThreads, beyond one for each core, allow for system calls that block.
	spareThreads = 8
	// respawnDelay paces the replacement of spares that die on their own.
	respawnDelay = 200 * time.Millisecond
)

// Config configures a [Pool].
type Config struct {
	// Path is the child's binary. Empty means the running one.
	Path string
	// Settings are those of the spares. A job may ask for another Memory.
	Settings pipe.Settings
	// MaxFrame bounds a frame from a child.
	MaxFrame int
	// Spares is how many children to keep ready, and MaxIdle how many once reused ones come back.
	Spares, MaxIdle int
}

// Pool starts and reaps every child of a node, and holds the spares.
type Pool struct {
	cfg    Config
	cores  int
	orders chan order
	refill *time.Timer
	// wake asks the spawning thread to top up the spares.
	wake    chan struct{}
	closing chan struct{}
	running sync.WaitGroup // the spawning thread and every child
	// starting belongs to the spawning thread.
	starting []<-chan struct{}

	mu     sync.Mutex
	spares []*Child
	all    map[*Child]struct{}
	// otherMemory is the last limit asked for that is not the default. One spare is kept for it.
	otherMemory int64
	codeCache   []byte
	refillArmed bool
	closed      bool
	health      health
}

// Start starts a pool. It waits for the first child, and returns its greeting.
func Start(cfg Config) (*Pool, *pipe.Ready, error) {
	var err error
	if cfg.Path == "" {
		cfg.Path, err = selfPath()
	} else {
		cfg.Path, err = filepath.Abs(cfg.Path)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("finding the child's binary: %w", err)
	}
	p := &Pool{
		cfg: cfg, cores: runtime.GOMAXPROCS(0), orders: make(chan order),
		wake: make(chan struct{}, 1), closing: make(chan struct{}), all: map[*Child]struct{}{},
		health: health{changed: make(chan struct{}, 1)},
	}
	// Children can use up a limit on processes, which would end the node at its next need of a thread.
	sandbox.ReserveThreads(p.cores + spareThreads)
	p.refill = time.AfterFunc(time.Hour, p.topUp)
	p.running.Go(p.spawnLoop)

	c, err := p.order(context.Background(), cfg.Settings.Memory)
	var ready *pipe.Ready
	if err == nil {
		ready, err = await(context.Background(), c)
	}
	if err != nil {
		p.Close()
		return nil, nil, cmp.Or(p.Err(), err)
	}
	// This child has seen no program, so what it says can be trusted.
	p.mu.Lock()
	p.codeCache = ready.CodeCache
	p.mu.Unlock()
	p.Return(c)
	p.topUp()
	return p, ready, nil
}

func (p *Pool) count(memory int64) (n int) {
	for _, c := range p.spares {
		if c.memory == memory {
			n++
		}
	}
	return n
}

func (p *Pool) topUp() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *Pool) armRefill(delay time.Duration) {
	if !p.refillArmed && !p.closed {
		p.refillArmed = true
		p.refill.Reset(delay)
	}
}

// Take returns a child with a fresh isolate, or nil if none is ready at this moment.
func (p *Pool) Take(memory int64) *Child {
	c := p.takeSpare(memory, true)
	if c == nil {
		return nil
	}
	if _, err := await(context.Background(), c); err != nil {
		return nil
	}
	return c
}

// Await returns a child with a fresh isolate, waiting for one to start if need be.
func (p *Pool) Await(ctx context.Context, memory int64) (c *Child, err error) {
	for range 3 { // a spare may be killed before its turn comes
		if c = p.takeSpare(memory, false); c == nil {
			if c, err = p.order(ctx, memory); err != nil {
				return nil, err
			}
		}
		if _, err = await(ctx, c); err == nil {
			return c, nil
		}
		if ctx.Err() != nil || errors.Is(err, errSlowStart) {
			break
		}
	}
	return nil, err
}

// takeSpare removes the oldest spare with this limit from the pool.
func (p *Pool) takeSpare(memory int64, onlyReady bool) *Child {
	p.mu.Lock()
	defer p.mu.Unlock()
	if memory != p.cfg.Settings.Memory && memory != p.otherMemory {
		p.spares = slices.DeleteFunc(p.spares, func(c *Child) bool {
			if c.memory == p.otherMemory {
				c.Discard()
			}
			return c.memory == p.otherMemory
		})
		p.otherMemory = memory
	}
	p.armRefill(refillDelay)
	i := slices.IndexFunc(p.spares, func(c *Child) bool {
		return c.memory == memory && (!onlyReady || c.greeted || len(c.frames) > 0)
	})
	if i < 0 {
		return nil
	}
	c := p.spares[i]
	p.spares = slices.Delete(p.spares, i, i+1)
	p.sparesChanged()
	return c
}

var errSlowStart = fmt.Errorf("the child was not ready after %s; is its binary Paddock's?", startTimeout)

// await waits for a child's greeting, unless that has been read. It discards a child that fails.
func await(ctx context.Context, c *Child) (ready *pipe.Ready, err error) {
	if !c.greeted {
		timeout := time.NewTimer(startTimeout)
		defer timeout.Stop()
		select {
		case frame := <-c.frames:
			ready, err = c.greeting(frame)
		case <-timeout.C:
			err = errSlowStart
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	c.greeted = err == nil
	select {
	case <-c.exited:
		if err == nil {
			_, err = c.greeting(nil)
		}
	default:
	}
	if err != nil {
		c.Discard()
	}
	return ready, err
}

// Return takes back a child that is unused, or whose job ended in good order. It is reused unless
// it has had its runs, has grown, or is not needed.
func (p *Pool) Return(c *Child) {
	// What an earlier run left mapped counts against the next run's limit.
	reusable := c.runs == 0 || c.runs < p.cfg.Settings.Runs && c.peakGrowth() <= min(c.memory/4, 32<<20)
	p.mu.Lock()
	wanted := !p.closed && len(p.spares) < p.cfg.MaxIdle && (c.memory == p.cfg.Settings.Memory || c.memory == p.otherMemory)
	if reusable && wanted {
		p.spares = append(p.spares, c)
		p.sparesChanged()
	}
	p.mu.Unlock()
	switch {
	case !reusable:
		time.AfterFunc(retireDelay, func() {
			c.Discard()
			p.topUp()
		})
	case !wanted:
		c.Discard()
	}
}

// Size is the number of live children.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.all)
}

// Close kills every child, and waits until all are gone.
func (p *Pool) Close() {
	p.mu.Lock()
	if !p.closed {
		p.closed = true
		p.refill.Stop()
		close(p.closing)
	}
	for c := range p.all {
		c.Discard()
	}
	p.mu.Unlock()
	p.running.Wait()
}
