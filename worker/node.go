// Package worker is a node of the fleet: it takes programs from NATS, runs each
// in a child process, and relays its tool calls to the caller.
//
// The node never runs or parses a program. Children are forked from a template, and
// borrow helpers. Both are by default the running binary: importing this package lets it take
// such a process over before main. The initialisers of other packages may run there; [Config.ChildPath]
// names a separate binary instead.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	_ "github.com/paddock/paddock/worker/internal/child" // lets this binary be a child
	"github.com/paddock/paddock/worker/internal/egress"
	"github.com/paddock/paddock/worker/internal/engine"
	"github.com/paddock/paddock/worker/internal/execution"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
	"github.com/paddock/paddock/worker/internal/transit"
)

const (
	// maxWaitingSteps bounds the invocations and programs that wait for one execution.
	maxWaitingSteps = 1024
	// maxMaxWhole keeps a packet under the 64 MiB that a NATS server lets wait for a connection.
	maxMaxWhole = 60 << 20
)

var errAborted = protocol.WorkerLost.Faultf("the node shut down before the job finished; the call log says what took effect")

// Node serves jobs until it is shut down.
type Node struct {
	// These never change.
	cfg             Config
	nc              *nats.Conn
	subjects        protocol.Subjects
	id              string
	started         time.Time
	engine          string
	sandbox         string
	packages        string
	executionConfig *execution.Config
	// maxWhole is the message bound without fragments.
	maxWhole int

	// Each of these owns its state and its lock, and knows nothing of the node.
	pool          *pool.Pool
	admission     *admission.Controller
	attempts      *attempts
	flow          *link.Flow
	jobs          *jobs
	executions    *executions
	subscriptions *subscriptions
	telemetry     *telemetry

	// draining ends when shutdown starts, and aborted when its grace is over.
	draining, aborted context.Context
	drain, abort      context.CancelFunc
	// stop is the rest of the shutdown, and runs once.
	stop func()
	// cutShort says that the end of the grace has ended a job.
	cutShort     atomic.Bool
	warnOfImport sync.Once
}

// Start starts a node on a connection, which it borrows. It returns once a child
// has proved to work and, if the connection is up, the server knows of the node.
func Start(nc *nats.Conn, cfg Config) (*Node, error) {
	if nc == nil {
		return nil, errors.New("a node needs a NATS connection")
	}
	maxWhole := min(cmp.Or(cfg.MaxMessage, protocol.DefaultMaxMessage), maxMaxWhole)
	cfg, err := cfg.resolve()
	if err != nil {
		return nil, err
	}
	n := &Node{
		cfg: cfg, nc: nc, id: rand.Text(), started: time.Now(), maxWhole: maxWhole, attempts: newAttempts(cfg, maxWhole), jobs: new(jobs), flow: new(link.Flow),
		admission: admission.New(admission.Config{Slots: cfg.Slots, Queue: cfg.Queue, Retained: cfg.MaxRetained,
			SlotMemory: cfg.Limits.Memory, RetainedMemory: cfg.RetainedMemory}),
	}
	if n.subjects, err = protocol.NewSubjects(cfg.Prefix); err != nil {
		return nil, err
	}
	n.executions = &executions{nc: nc, subjects: n.subjects, onRequest: n.onRequest, open: map[*retained]*nats.Subscription{}, keep: maxRecent}
	n.subscriptions = n.newSubscriptions()
	n.draining, n.drain = withFault(context.Background(), admission.ErrDraining)
	n.aborted, n.abort = withFault(context.Background(), errAborted)
	transport, err := egress.NewTransport(cfg.Egress.PublicOnly, cfg.Egress.Allow)
	if err != nil {
		return nil, err
	}
	packages, err := bundlePackages(cfg.Packages)
	if err != nil {
		return nil, err
	}
	if err := n.startPool(packages); err != nil {
		return nil, fmt.Errorf("starting a child process: %w", err)
	}
	n.packages = reportPackages(cfg, packages)
	if n.telemetry, err = newTelemetry(cfg, n.Status); err != nil {
		n.pool.Close()
		n.telemetry.close()
		return nil, err
	}
	n.executionConfig = &execution.Config{
		Pool: n.pool, Transport: transport, Tracer: n.telemetry.tracer,
		Bounds:  pipe.Bounds{Response: cfg.MaxResponse, Console: cfg.MaxConsole, Calls: cfg.MaxCalls, Handles: cfg.MaxHandles},
		Inbound: transit.NewBudget(cfg.MaxTransit/2, cfg.MaxMessage), Outbound: transit.NewBudget(cfg.MaxTransit/2, cfg.MaxMessage),
		MaxInFlight: cfg.MaxInFlight, MaxWaiting: maxWaitingSteps,
	}
	if cfg.Queue == 0 {
		n.executionConfig.MaxWaiting = 0
	}
	stopListening, err := n.listen()
	n.stop = sync.OnceFunc(func() {
		n.finishJobs()
		stopListening()
		n.flush()
		n.abort()
		n.pool.Close()
		transport.CloseIdleConnections()
		n.telemetry.close()
	})
	if err != nil {
		n.stop()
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

func (n *Node) startPool(packages *pool.Packages) (err error) {
	var ready pipe.Ready
	n.pool, ready, err = pool.Start(pool.Config{
		Path:      n.cfg.ChildPath,
		Settings:  pipe.Settings{Memory: n.cfg.Limits.Memory, MaxMemory: n.cfg.MaxLimits.Memory, Seccomp: !n.cfg.SandboxOff},
		MaxRecord: n.cfg.MaxMessage + pipe.Slack, Spares: n.cfg.Spares, ForksPerTemplate: n.cfg.ForksPerTemplate, Packages: packages,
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

// Ready returns nil if the node can be given jobs, and otherwise why not. A busy node
// is ready. One that cannot start a child, or is refused a subscription, is not, and keeps trying.
func (n *Node) Ready() error {
	switch {
	case n.draining.Err() != nil:
		return errors.New("the node is shutting down")
	case !n.nc.IsConnected():
		return errors.New("the node is not connected to NATS")
	}
	if err := n.pool.Err(); err != nil {
		return fmt.Errorf("the node cannot start a child process: %w", err)
	}
	return n.subscriptions.err()
}

// Status describes the node and its load.
func (n *Node) Status() protocol.NodeStatus {
	busy, queued := n.admission.Load()
	status := protocol.NodeStatus{
		ID: n.id, Name: n.cfg.Name, Version: Version(), Engine: n.engine, Sandbox: n.sandbox, Packages: n.packages,
		Uptime: time.Since(n.started), Draining: n.draining.Err() != nil,
		Limits: n.cfg.Limits, MaxCalls: n.cfg.MaxCalls,
		Slots: n.cfg.Slots, Busy: busy, QueueLimit: n.cfg.Queue, Queued: queued,
		RetainLimit: n.cfg.MaxRetained, Retained: n.executions.count(), Children: n.pool.Size(),
		RetainedMemoryLimit: n.cfg.RetainedMemory, RetainedMemory: n.admission.RetainedMemory(),
	}
	if err := n.Ready(); err != nil {
		status.Unready = err.Error()
	}
	return status
}

// Shutdown stops taking jobs, hands queued ones back to their callers, closes
// retained executions, and waits for running jobs. If ctx ends first, it tells
// their callers WORKER_LOST and returns ctx's error. Either way every child is
// gone when it returns, and the connection is left open. It may be called twice.
func (n *Node) Shutdown(ctx context.Context) error {
	defer context.AfterFunc(ctx, n.abort)()
	n.stop()
	if n.cutShort.Load() {
		return ctx.Err()
	}
	return nil
}

// finishJobs takes no more jobs, and waits for those that run.
func (n *Node) finishJobs() {
	n.admission.Drain()
	n.drain()
	n.executions.drain()
	// While the jobs finish, other requests are still served. Nothing that opens from here on can start a job.
	n.attempts.wait()
	n.attempts.shutOut()
	n.attempts.wait()
	n.executions.close()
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
