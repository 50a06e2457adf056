// Package worker is a node of the fleet: it takes programs from NATS, runs each
// in a child process, and relays its tool calls to the caller.
//
// The node never runs or parses a program. By default a child is the running
// binary: importing this package lets it take such a process over before main.
// The initialisers of other packages may run in each child; [Config.ChildPath]
// names a separate binary instead.
package worker

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
	_ "github.com/paddock/paddock/worker/internal/child" // lets this binary be a child
	"github.com/paddock/paddock/worker/internal/egress"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
)

// Node serves jobs until it is shut down.
type Node struct {
	cfg       Config
	nc        *nats.Conn
	subjects  protocol.Subjects
	id        string
	started   time.Time
	engine    string
	sandbox   string
	pool      *pool.Pool
	admission *admission
	transport *http.Transport
	telemetry *telemetry

	// draining ends when shutdown starts, and aborted when its grace is over.
	draining, aborted context.Context
	drain, abort      context.CancelFunc
	shutdown          sync.Once
	// cutShort says that the end of the grace has ended a job.
	cutShort atomic.Bool
	// offers is the subscription to the run group; others last until the node has stopped.
	offers *nats.Subscription
	others []*nats.Subscription
	// background counts the goroutines that end once draining has.
	background sync.WaitGroup

	// held is the bytes of requests that have not started and of results that are not acknowledged.
	held atomic.Int64

	mu         sync.RWMutex
	byAttempt  map[string]*exchange
	byReply    map[string]*exchange
	stopping   bool // no more exchanges are opened
	exchanges  *sync.WaitGroup
	executions map[*execution]struct{}
	closed     []*execution // oldest first, while they still answer
}

// Start starts a node on a connection, which it borrows. It returns once a child
// has proved to work and, if the connection is up, the server knows of the node.
func Start(nc *nats.Conn, cfg Config) (*Node, error) {
	if nc == nil {
		return nil, errors.New("a node needs a NATS connection")
	}
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, nc: nc, id: rand.Text(), started: time.Now(),
		admission: &admission{slots: cfg.Slots, queueLimit: cfg.Queue, retainLimit: cfg.MaxRetained, changed: make(chan struct{}, 1)},
		byAttempt: map[string]*exchange{}, byReply: map[string]*exchange{}, executions: map[*execution]struct{}{},
		exchanges: new(sync.WaitGroup),
	}
	if n.subjects, err = protocol.NewSubjects(cfg.Prefix); err != nil {
		return nil, err
	}
	if n.transport, err = egress.NewTransport(cfg.Egress.PublicOnly, cfg.Egress.Allow); err != nil {
		return nil, err
	}
	if err := n.startPool(); err != nil {
		return nil, fmt.Errorf("starting a child process: %w", err)
	}
	n.draining, n.drain = withFault(context.Background(), errDraining)
	n.aborted, n.abort = withFault(context.Background(), errAborted)
	if n.telemetry, err = newTelemetry(n); err == nil {
		err = n.subscribe()
	}
	if err != nil {
		_ = n.Shutdown(context.Background())
		return nil, err
	}
	cfg.Logger.Debug("node started", "name", cfg.Name, "engine", n.engine, "sandbox", n.sandbox,
		"slots", cfg.Slots, "queue", cfg.Queue, "retained", cfg.MaxRetained)
	return n, nil
}

// withFault returns a context whose cause, once it is cancelled, is fault.
func withFault(parent context.Context, fault *protocol.Fault) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	return ctx, func() { cancel(fault) }
}

func (n *Node) startPool() (err error) {
	var ready *pipe.Ready
	n.pool, ready, err = pool.Start(pool.Config{
		Path:     n.cfg.ChildPath,
		Settings: pipe.Settings{Memory: n.cfg.Limits.Memory, Runs: n.cfg.RunsPerChild, Seccomp: !n.cfg.SandboxOff},
		MaxFrame: n.cfg.MaxMessage + pipe.Slack,
		Spares:   n.cfg.Spares, MaxIdle: max(n.cfg.Spares, n.cfg.Slots),
	})
	if err != nil {
		return err
	}
	n.engine, n.sandbox = ready.Engine, "on"
	if len(ready.Missing) > 0 {
		n.sandbox = "missing " + strings.Join(ready.Missing, ", ")
		n.cfg.Logger.Warn("this system cannot confine children fully", "missing", ready.Missing)
	}
	if n.cfg.SandboxOff {
		n.sandbox = "off"
		n.cfg.Logger.Warn("children run without the seccomp filter")
	}
	return nil
}

// Ready returns nil if the node can be given jobs, and otherwise why not. A busy node is ready.
func (n *Node) Ready() error {
	switch {
	case n.draining.Err() != nil:
		return errors.New("the node is shutting down")
	case !n.nc.IsConnected():
		return errors.New("the node is not connected to NATS")
	}
	return nil
}

// Status describes the node and its load.
func (n *Node) Status() protocol.NodeStatus {
	busy, queued := n.admission.load()
	n.mu.RLock()
	retained := len(n.executions)
	n.mu.RUnlock()
	return protocol.NodeStatus{
		ID: n.id, Name: n.cfg.Name, Version: Version(), Engine: n.engine, Sandbox: n.sandbox,
		Uptime: time.Since(n.started), Draining: n.draining.Err() != nil,
		Slots: n.cfg.Slots, Busy: busy, QueueLimit: n.cfg.Queue, Queued: queued,
		RetainLimit: n.cfg.MaxRetained, Retained: retained, Children: n.pool.Size(),
	}
}

// Shutdown stops taking jobs, hands queued ones back to their callers, closes
// retained executions, and waits for running jobs. If ctx ends first, it tells
// their callers WORKER_LOST and returns ctx's error. Either way every child is
// gone when it returns, and the connection is left open. It may be called twice.
func (n *Node) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.abort)()
	n.shutdown.Do(func() {
		n.admission.drain()
		n.drain()
		if n.offers != nil {
			// Offers already on their way are still answered, so that their callers need not wait.
			_ = n.offers.Drain()
		}
		n.closeIdleExecutions()
		n.flush()
		// While the jobs finish, status and release are still served. Nothing that opens from here on can start a job.
		n.awaitExchanges(false)
		n.awaitExchanges(true)
		n.background.Wait()
		n.forgetClosedExecutions(0)
		for _, sub := range n.others {
			_ = sub.Unsubscribe()
		}
		n.flush()
		n.abort()
		n.pool.Close()
		n.transport.CloseIdleConnections()
		n.telemetry.close()
	})
	if n.cutShort.Load() {
		return ctx.Err()
	}
	return nil
}

// awaitExchanges waits for the exchanges that are open now. With last, no more are opened.
func (n *Node) awaitExchanges(last bool) {
	n.mu.Lock()
	open := n.exchanges
	n.exchanges, n.stopping = new(sync.WaitGroup), last
	n.mu.Unlock()
	open.Wait()
}

func (n *Node) flush() {
	if n.nc.IsConnected() {
		_ = n.nc.FlushTimeout(time.Second) // callers make up for what is lost
	}
}

// Engine names the V8 that this binary runs programs on.
func Engine() string { return engine.Name() }

// Version is Paddock's module version as the build recorded it, or "devel".
func Version() string { return version() }

var version = sync.OnceValue(func() string {
	const module = "github.com/paddock/paddock"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Replace == nil && strings.HasPrefix(m.Version, "v") {
				return m.Version
			}
		}
	}
	return "devel"
})
