// Package execution owns one child process, from its first program to its death.
// A plain run is an execution of one step. A retained execution takes further
// steps, one at a time, until it is closed: invocations and, if it is a session, programs.
//
// The package knows nothing of NATS. It treats all that the child sends as hostile.
package execution

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
	"github.com/paddock/paddock/worker/internal/transit"
)

// freezeDelay is how long a retained child may be idle before it is stopped outright.
const freezeDelay = 100 * time.Millisecond

// Config is what all of a node's executions share.
type Config struct {
	// Pool ends a child that is done, and replaces it.
	Pool *pool.Pool
	// Bounds are each step's budgets. Its Message comes from the step's caller.
	Bounds      pipe.Bounds
	MaxInFlight int
	// MaxWaiting bounds the steps that wait for their turn at one execution.
	MaxWaiting int
	// Inbound bounds large values on their way to children, and Outbound those that come from them.
	Inbound, Outbound *transit.Budget
	// Transport and Tracer serve native fetches.
	Transport http.RoundTripper
	Tracer    trace.Tracer
}

// Caller is whoever a step works for. The step uses it from one goroutine.
type Caller interface {
	// MaxMessage is the message bound that both ends can keep.
	MaxMessage() int
	// Send queues a message. SendSoon queues one that may wait a few milliseconds to share a packet.
	Send(message.Message)
	SendSoon(message.Message)
	// SendLarge is Send, and releases the reservation once the message has left the node.
	SendLarge(message.Message, *transit.Reservation)
	// Consumed says that the child has read all that has come, so a large value may follow.
	Consumed()
	// Flush sends what is due. It returns when to call it next, or the fault that ends the step.
	Flush(now time.Time) (time.Time, *protocol.Fault)
	// Packets delivers input for Receive.
	Packets() <-chan []byte
	// Receive returns a packet's answers. Without accept there are none, and they come again later.
	Receive(packet []byte, accept bool) []message.Answer
	// AwaitsRoom reports whether a value of the caller's waits for the node to have room.
	AwaitsRoom() bool
	// Confirmed reports whether the caller has chosen this attempt, so that it may have effects.
	Confirmed() bool
}

// Step is a piece of work for an execution.
type Step struct {
	RunID  string
	Caller Caller
	Limits protocol.Limits
	// Program is set for the first step, and may be for a session's later ones. Any other calls Handle with Args.
	Program *protocol.Program
	Durable *protocol.Durable
	Handle  int
	Args    []byte
}

// Outcome is how a step ended.
type Outcome struct {
	message.Result
	// Reservation holds a large result, and must be released.
	Reservation *transit.Reservation
	// Crash says how the child died, and Violation how it broke the protocol. Neither holds a program's text.
	Crash, Violation string
}

type state int

const (
	// fresh is a child that has not had a program.
	fresh state = iota
	running
	// finished is a child whose program is over and returned no handles.
	finished
	// idle is a child that holds handles or variables, and frozen is one that has also been stopped.
	idle
	frozen
	closed
)

// Execution is a child and what its program was granted. It is safe for concurrent use.
type Execution struct {
	cfg   *Config
	child *pool.Child
	line  line
	// lifetime ends when the execution closes, with an EXECUTION_NOT_FOUND fault that says why.
	lifetime context.Context
	end      context.CancelCauseFunc

	mu    sync.Mutex
	state state
	grant grant
	// current is the step that is running.
	current *step
	// closeAfter, if set, is the reason to close as soon as that step ends.
	closeAfter string
	// retention is nil until the execution is retained.
	retention *retention
}

// grant is what the latest program's request allowed, which holds for invocations too.
type grant struct {
	providers []protocol.Provider
	outbound  protocol.Outbound
	handles   bool
	session   bool
}

// Retention is how an execution is kept.
type Retention struct {
	Session bool
	// IdleLimit is how long it lives without a step.
	IdleLimit time.Duration
	// OnIdle is told what it holds between steps, and must not use the execution. OnClose is called once, when it closes.
	OnIdle  func(pool.Footprint)
	OnClose func()
}

type retention struct {
	Retention
	idleSince      time.Time
	freeze, expire *time.Timer
}

// New takes over a child. The execution must be closed.
func New(cfg *Config, child *pool.Child) *Execution {
	e := &Execution{cfg: cfg, child: child, line: line{limit: cfg.MaxWaiting}}
	e.lifetime, e.end = context.WithCancelCause(context.Background())
	return e
}

// Lifetime ends when the execution closes. Its cause is the fault for a step that comes too late.
func (e *Execution) Lifetime() context.Context { return e.lifetime }

// Join returns a place among the steps that wait, or nil if there are too many.
func (e *Execution) Join() *Turn { return e.line.join() }

// Run runs a step to its end, which the fault that cancels ctx may bring about.
// A step after the first must have its [Turn]. One that leaves the child unfit closes the execution.
func (e *Execution) Run(ctx context.Context, spec Step) Outcome {
	s := e.begin(spec)
	if s == nil {
		return Outcome{Result: message.Result{Fault: CauseOf(e.lifetime)}}
	}
	// Any later use of spec would keep its program in memory for the whole step.
	outcome, orderly := s.run(ctx, &pipe.Job{Program: spec.Program, Durable: spec.Durable, Handle: spec.Handle, Args: spec.Args})

	e.mu.Lock()
	e.current = nil
	reason, wasReleased := e.closeAfter, e.state == closed
	switch {
	case e.state == closed:
		if !orderly {
			outcome = Outcome{Result: message.Result{Fault: protocol.Cancelled.Faultf("the execution was released while this job ran")}, Reservation: outcome.Reservation}
		}
	case !orderly:
		reason = unfit(outcome.Fault, s.session)
	case e.retention == nil && len(outcome.Handles) == 0:
		e.state = finished
	default:
		e.becomeIdle()
	}
	e.mu.Unlock()
	if reason != "" {
		e.Close(reason)
	}
	if s.session && (reason != "" || wasReleased) {
		outcome.Fault = tellOfEnd(outcome.Fault, s.caller, cmp.Or(reason, "it was released"))
	}
	return outcome
}

// unfit says why a step has cost its execution's life.
func unfit(fault *protocol.Fault, session bool) string {
	what := "an invocation"
	if session {
		what = "a program"
	}
	switch {
	case fault == nil:
		return what + " went on running after it had returned"
	case session && fault.Code != protocol.MemoryLimit && fault.Code != protocol.WorkerCrashed:
		return "a program would not stop when it was interrupted"
	}
	return what + " ended with " + string(fault.Code)
}

// tellOfEnd has the step in which a session ends say so: in its fault, or else in a warning.
func tellOfEnd(fault *protocol.Fault, caller Caller, reason string) *protocol.Fault {
	note := "the session has ended and its variables are gone, because " + reason
	if fault == nil {
		caller.SendSoon(message.Log{Level: "warn", Text: "[" + note + "]"})
		return nil
	}
	told := *fault
	told.Message += "; " + note
	return &told
}

// begin returns nil if the execution is closed.
func (e *Execution) begin(spec Step) *step {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch e.state {
	case closed:
		return nil
	case frozen:
		e.child.Thaw()
	}
	if p := spec.Program; p != nil {
		e.grant = grant{providers: p.Providers, outbound: p.Outbound, handles: p.Retain, session: p.Session}
	}
	e.state = running
	e.current = newStep(e.cfg, e.child, e.grant, spec)
	return e.current
}

// becomeIdle needs the lock.
func (e *Execution) becomeIdle() {
	e.state = idle
	if r := e.retention; r != nil {
		r.idleSince = time.Now()
		r.freeze.Reset(freezeDelay)
		r.expire.Reset(r.IdleLimit)
		r.OnIdle(e.child.Footprint())
	}
}

// Retain keeps an execution whose first step returned handles, or a session before its first step.
func (e *Execution) Retain(how Retention) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.retention = &retention{
		Retention: how, idleSince: time.Now(),
		freeze: time.AfterFunc(freezeDelay, e.freeze), expire: time.AfterFunc(how.IdleLimit, e.expire),
	}
	if e.state == idle {
		how.OnIdle(e.child.Footprint())
	}
	go func() {
		select {
		case <-e.child.Exited():
			e.CloseWhenIdle("its child process died")
		case <-e.lifetime.Done():
		}
	}()
}

func (e *Execution) freeze() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.state == idle {
		e.state = frozen
		e.child.Freeze()
		e.retention.OnIdle(e.child.Footprint()) // only now can it no longer grow
	}
}

func (e *Execution) expire() {
	e.mu.Lock()
	switch {
	case e.state == running || time.Since(e.retention.idleSince) < e.retention.IdleLimit:
		e.mu.Unlock() // the end of a step sets the timer again
	case !e.line.empty():
		e.retention.expire.Reset(freezeDelay)
		e.mu.Unlock()
	default:
		e.closeAndUnlock(wasIdle + e.retention.IdleLimit.String())
	}
}

// Close ends the execution and any step that is running, and reports whether it was still open.
// reason completes "the execution is closed: ...".
func (e *Execution) Close(reason string) (wasOpen bool) {
	e.mu.Lock()
	return e.closeAndUnlock(reason)
}

// CloseWhenIdle is [Execution.Close], once any step that is running has ended.
func (e *Execution) CloseWhenIdle(reason string) {
	e.mu.Lock()
	if e.state != running {
		e.closeAndUnlock(reason)
		return
	}
	e.closeAfter = reason
	e.mu.Unlock()
}

// closeAndUnlock gives up the lock before it calls out, so the execution's lock is never held while its owner's is taken.
func (e *Execution) closeAndUnlock(reason string) (wasOpen bool) {
	was, r := e.state, e.retention
	e.state = closed
	e.mu.Unlock()
	if was == closed {
		return false
	}
	if was == fresh || was == finished {
		e.cfg.Pool.Retire(e.child)
	} else {
		e.child.Discard()
	}
	if r != nil {
		r.freeze.Stop()
		r.expire.Stop()
		r.OnClose()
	}
	e.end(ClosedFault(reason, r != nil && r.Session))
	return true
}

const wasIdle = "it was idle for "

// ClosedFault is the fault for a step that comes after an execution has closed.
func ClosedFault(reason string, session bool) *protocol.Fault {
	advice := ""
	if strings.HasPrefix(reason, wasIdle) {
		advice = "raise --retain-idle"
	}
	if session {
		return protocol.ExecutionNotFound.Faultf("the session has ended and its variables are gone, because %s; nothing ran, so start a new session", reason).
			WithOperator(advice)
	}
	return protocol.ExecutionNotFound.Faultf("the execution is closed: %s; "+
		"running its program again creates a new one, and repeats that program's calls", reason).WithOperator(advice)
}

// CauseOf waits for a context to end, and returns the fault that it was cancelled with.
func CauseOf(ctx context.Context) *protocol.Fault {
	<-ctx.Done()
	fault, _ := errors.AsType[*protocol.Fault](context.Cause(ctx))
	return fault
}

// Progress is what a running step has used, and what it waits for. See [protocol.JobStatus].
type Progress struct {
	CPU        time.Duration
	Memory     int64
	WaitingFor []string
}

// Progress describes the step that is running, if any.
func (e *Execution) Progress() Progress {
	e.mu.Lock()
	s, providers := e.current, e.grant.providers
	e.mu.Unlock()
	if s == nil {
		return Progress{}
	}
	return Progress{CPU: max(e.child.CPU()-s.clock.cpuAtStart, 0), Memory: e.child.Growth(), WaitingFor: s.calls.inFlight.names(providers)}
}
