// Package pool starts a node's processes, and watches them live and die: templates,
// the children that they fork, and the helpers that children borrow.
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

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/sandbox"
)

const (
	// refillDelay keeps a replacement's start from competing with a short job for the core.
	refillDelay = 100 * time.Millisecond
	// retireDelay lets a result reach its caller before the kernel tears one process down and builds another.
	retireDelay = time.Millisecond
	// After a process fails to start, another is tried, at a delay that doubles between these.
	minRetry = 50 * time.Millisecond
	maxRetry = time.Second
	// spareThreads, beyond one for each core, allow for system calls that block.
	spareThreads = 8
)

// Config configures a [Pool].
type Config struct {
	// Path is the binary of templates and helpers. Empty means the running one.
	Path     string
	Settings pipe.Settings
	// MaxRecord bounds a record from a child.
	MaxRecord int
	// Spares is how many children to keep ready.
	Spares           int
	ForksPerTemplate int
	// Packages are loaded in every template, unless it is nil.
	Packages *Packages
}

// Pool starts and reaps every process of a node, and holds the spare children.
type Pool struct {
	cfg      Config
	launcher *launcher
	helpers  *helpers

	// These tell the forker that a job needs a child, that a spare may be lacking, and that a child has crashed.
	orders        chan chan<- forked
	wake, crashed chan struct{}
	// changed is signalled when Err may have changed.
	changed chan struct{}
	closing context.Context
	close   context.CancelFunc
	// running counts the forker and every child.
	running sync.WaitGroup
	stopped sync.Once

	mu       sync.Mutex
	spares   []*Child
	children map[*Child]struct{}
	// refill wakes the forker, and is running if refillArmed.
	refill      *time.Timer
	refillArmed bool
	// failure is why the last child could not be made, and retry is the delay before the next try.
	failure error
	retry   time.Duration
}

// Start starts a pool. It waits for the first template and the first helper, and returns what they lack.
func Start(cfg Config) (*Pool, pipe.Ready, error) {
	var err error
	if cfg.Path == "" {
		cfg.Path, err = selfPath()
	} else {
		cfg.Path, err = filepath.Abs(cfg.Path)
	}
	if err != nil {
		return nil, pipe.Ready{}, fmt.Errorf("finding the child's binary: %w", err)
	}
	// Children can use up a limit on processes, which would end the node at its next need of a thread.
	sandbox.ReserveThreads(runtime.GOMAXPROCS(0) + spareThreads)
	p := &Pool{
		cfg: cfg, orders: make(chan chan<- forked), children: map[*Child]struct{}{},
		wake: make(chan struct{}, 1), crashed: make(chan struct{}, 1), changed: make(chan struct{}, 1),
	}
	p.closing, p.close = context.WithCancel(context.Background())
	p.refill = time.AfterFunc(time.Hour, func() { alarm.Wake(p.wake) })
	p.launcher = newLauncher(p.closing, cfg.Path, cfg.Settings, cfg.Packages)
	p.helpers = newHelpers(p.launcher, p.changed)

	helped := make(chan error, 1)
	go func() { helped <- p.helpers.startFirst() }()
	first, err := startTemplate(p.launcher, cfg.ForksPerTemplate)
	for errors.Is(err, errSpoiled) {
		first, err = startTemplate(p.launcher, cfg.ForksPerTemplate)
	}
	helperErr := <-helped
	if err == nil {
		p.running.Go(func() { (&forker{pool: p}).run(first) })
	}
	if err = cmp.Or(err, helperErr); err != nil {
		p.Close()
		return nil, pipe.Ready{}, err
	}
	alarm.Wake(p.wake)
	return p, first.ready, nil
}

// Take returns a spare child, or nil if there is none, or no helper to prepare its program.
func (p *Pool) Take() *Child {
	if p.helpers.err() != nil {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.armRefill(refillDelay)
	if len(p.spares) == 0 {
		return nil
	}
	c := p.spares[0]
	p.removeSpare(0)
	return c
}

// Await returns a new child, waiting for it to be forked.
func (p *Pool) Await(ctx context.Context) (*Child, error) {
	if err := p.helpers.err(); err != nil {
		return nil, err
	}
	reply := make(chan forked, 1)
	select {
	case p.orders <- reply:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-p.closing.Done():
		return nil, errClosed
	}
	select {
	case result := <-reply:
		return result.child, result.err
	case <-ctx.Done():
		go func() {
			if result := <-reply; result.err == nil {
				p.Retire(result.child)
			}
		}()
		return nil, ctx.Err()
	}
}

// Retire ends a child that is unused, or whose job ended in good order. No child runs a second program.
func (p *Pool) Retire(c *Child) {
	time.AfterFunc(retireDelay, func() {
		c.Discard()
		alarm.Wake(p.wake)
	})
}

// adopt makes a child of a process that has just been forked.
func (p *Pool) adopt(process *process, from *template) *Child {
	c := newChild(process, from, p.helpers)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.children[c] = struct{}{}
	if p.closing.Err() != nil {
		c.Discard()
	}
	p.running.Go(func() {
		c.live(p.cfg.MaxRecord)
		p.forget(c)
	})
	return c
}

func (p *Pool) forget(c *Child) {
	if c.crashed {
		alarm.Wake(p.crashed)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.children, c)
	if i := slices.Index(p.spares, c); i >= 0 {
		p.removeSpare(i)
		p.armRefill(refillDelay)
	}
}

// lacksSpare reports whether a spare should be forked. After a failure, one finds out whether that works again.
func (p *Pool) lacksSpare() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.refillArmed = false
	return len(p.spares) < p.cfg.Spares || p.failure != nil && len(p.spares) == 0
}

// addSpare takes a child, or nil if none could be forked.
func (p *Pool) addSpare(c *Child) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, alive := p.children[c]; !alive {
		p.armRefill(max(p.retry, minRetry))
		return
	}
	p.spares = append(p.spares, c)
	alarm.Wake(p.wake)
}

// removeSpare needs the lock.
func (p *Pool) removeSpare(i int) {
	p.spares = slices.Delete(p.spares, i, i+1)
	if p.failure != nil {
		alarm.Wake(p.changed)
	}
}

// armRefill needs the lock.
func (p *Pool) armRefill(delay time.Duration) {
	if !p.refillArmed && p.closing.Err() == nil {
		p.refillArmed = true
		p.refill.Reset(delay)
	}
}

// setHealth notes whether a child could be made.
func (p *Pool) setHealth(failure error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure != nil || failure != nil {
		alarm.Wake(p.changed)
	}
	p.failure = failure
	if failure == nil {
		p.retry = 0
		return
	}
	p.retry = min(max(2*p.retry, minRetry), maxRetry)
	p.armRefill(p.retry)
}

// Err says why the pool cannot serve a job: it has no child and cannot make one, or likewise no helper. It keeps trying by itself.
func (p *Pool) Err() error {
	if err := p.helpers.err(); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.spares) > 0 {
		return nil
	}
	return p.failure
}

// Changed is signalled when [Pool.Err] may have changed.
func (p *Pool) Changed() <-chan struct{} { return p.changed }

// Size is the number of live children.
func (p *Pool) Size() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.children)
}

// Close kills every process, and waits until all are gone. It may be called twice.
func (p *Pool) Close() {
	p.stopped.Do(func() {
		p.mu.Lock()
		p.close()
		p.refill.Stop()
		for c := range p.children {
			c.Discard()
		}
		p.mu.Unlock()
		p.running.Wait()
		p.helpers.wait()
		p.launcher.close()
	})
}
