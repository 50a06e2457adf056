// Package driver takes a durable run as far as it can go, for the process that has its lease.
//
// Two rules keep an effect from happening twice. The start of a write is stored before its
// handler runs, and whatever enters the program is stored before the program sees it.
//
// A driver runs on the caller's goroutine, and so do OnEvent and the approval policy.
// Jobs, handlers and the journal's writer have their own, so none of them waits for that code.
package driver

import (
	"context"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// firstBackoff is the wait before the second retry. It doubles up to maxBackoff.
const firstBackoff, maxBackoff = 250 * time.Millisecond, 4 * time.Second

// Config is a run whose lease has just been taken.
type Config struct {
	Caller bridge.Caller
	// State is changed as records are added, before they are stored.
	State *journal.State
	// Writer is closed by [Run].
	Writer     *journal.Writer
	Retries    int
	MaxJournal int64
	// Missing has the providers and names of the tools that the run started with, and that Caller lacks.
	Missing map[[2]string]bool

	NeedsApproval func(context.Context, client.ToolCall) bool
	OnEvent       func(client.Event)
}

// Report is what a driver knows beyond the journal.
type Report struct {
	// Fault is why the run has not succeeded.
	Fault *protocol.Fault
	// Panics has those of this process's handlers, by the call's number.
	Panics map[int]*client.PanicError
}

type driver struct {
	Config
	// ctx ends when the caller gives up. gaveUp is its channel, until that has been noticed.
	ctx    context.Context
	gaveUp <-chan struct{}
	wake   alarm.Alarm

	// added counts the records given to the writer, and flushed those that it has been asked to store.
	added, flushed int
	// deferred has what is to happen once records are stored, in order.
	deferred []deferred
	// renewed is when the lease was last known to be ours.
	renewed time.Time
	// deliverable counts the outcomes that are stored.
	deliverable int
	clock       clock
	// allowance is the microseconds that timers may still advance while some call waits for a decision.
	allowance int64

	calls
	// attempt is the current job, or nil between jobs.
	attempt *attempt
	// halted is set once the run must stop short of its end.
	halted *ending

	panics    map[int]*client.PanicError
	performed []message.Record
}

type deferred struct {
	stored int
	action func()
}

// ending is how a driver leaves a run.
type ending struct {
	state string
	value []byte
	fault *protocol.Fault
	idle  bool
}

// Run drives a run until it ends, pauses or cannot go on, and releases its lease.
func Run(ctx context.Context, cfg Config) (report Report) {
	ctx, endTrace := cfg.Caller.Trace(ctx, cfg.State.Run.RunID)
	d := &driver{Config: cfg, ctx: ctx, gaveUp: ctx.Done(), deliverable: len(cfg.State.Outcomes), panics: map[int]*client.PanicError{}}
	d.initCalls(ctx)
	defer func() { endTrace(report.Fault, d.performed) }()
	defer d.stopHandlers()

	closed := false
	defer func() {
		if !closed { // OnEvent or the policy has panicked
			d.Writer.Add(journal.Record{Release: &journal.Release{State: journal.Interrupted}})
			d.Writer.Close(ctx.Done())
		}
	}()
	d.onStored()
	end := d.conclude(d.runAttempts())
	d.record(journal.Record{Release: &journal.Release{State: end.state, Idle: end.idle, Value: journal.Text(end.value), Fault: journal.NewFault(end.fault)}})
	status := d.Writer.Close(ctx.Done())
	closed = true
	d.take(status)
	if status.Fault != nil && (end.fault == nil || end.fault.Code != protocol.StoreFailed) {
		end.fault = status.Fault
	}
	return Report{Fault: end.fault, Panics: d.panics}
}

// runAttempts runs the program until a job ends by the program's own doing, or the run is halted.
func (d *driver) runAttempts() message.Result {
	backoff := time.Duration(0)
	for retries := 0; ; retries++ {
		result, a := d.runAttempt()
		if d.halted != nil {
			return result
		}
		fault := result.Fault
		lost := fault != nil && (fault.Code == protocol.WorkerLost || fault.Code == protocol.WorkerCrashed)
		// A fleet that has just lost a node may be full or empty for a moment.
		if retries == d.Retries || !lost && (retries == 0 || fault == nil || !fault.Retryable()) {
			d.judge(result, a)
			return result
		}
		for until := time.Now().Add(backoff); d.halted == nil && time.Now().Before(until); {
			d.wait(until, nil)
		}
		backoff = min(max(2*backoff, firstBackoff), maxBackoff)
	}
}

// halt stops the run, and leaves it in a state. The first reason stands.
func (d *driver) halt(state string, fault *protocol.Fault) {
	if d.halted == nil {
		d.halted = &ending{state: state, fault: fault}
	}
}

// wait starts what can be started, and then deals with the next thing that happens.
func (d *driver) wait(until time.Time, news <-chan struct{}) {
	d.startCalls()
	if n := len(d.deferred); n > 0 && d.deferred[n-1].stored > d.flushed {
		d.flushed = d.added
		d.Writer.Flush()
	}
	d.wake.Set(until, time.Now())
	select {
	case <-news:
	case <-d.wake.C:
	case <-d.Writer.Changed():
		d.onStored()
	case ended := <-d.ended:
		d.onEnded(ended)
		for range len(d.ended) {
			d.onEnded(<-d.ended)
		}
	case <-d.gaveUp:
		d.gaveUp = nil
		d.onGivenUp()
	}
}

func (d *driver) onGivenUp() {
	d.halt(journal.Interrupted, protocol.Cancelled.Faultf("the caller gave up: %v; resume the run to go on", context.Cause(d.ctx)).Wrapping(d.ctx.Err()))
}

// record adds to the journal. It is stored with the next commit.
func (d *driver) record(r journal.Record) {
	if err := d.State.Apply(r); err != nil {
		// Only a node that breaks the protocol can bring this about, and the journal must stay readable.
		d.halt(journal.Blocked, protocol.WorkerCrashed.Faultf("the node sent what cannot be recorded: a commit that %v", err))
		return
	}
	d.added = d.Writer.Add(r)
}

// whenStored runs an action once all that has been recorded is stored. It must follow a record.
func (d *driver) whenStored(action func()) {
	d.deferred = append(d.deferred, deferred{d.added, action})
}

func (d *driver) onStored() {
	status := d.Writer.Status()
	switch {
	case status.Fault != nil:
		d.halt(journal.Interrupted, status.Fault)
	case status.Size >= d.MaxJournal:
		d.halt(journal.Blocked, Full(d.State.Run.ID, d.MaxJournal))
	}
	d.take(status)
	for _, decision := range status.Decisions {
		if c := d.open[decision.Call]; c != nil && (d.attempt != nil && d.attempt.live || d.finishing) {
			d.consider(c)
		}
	}
}

// take catches up with the writer.
func (d *driver) take(status journal.Status) {
	d.renewed = status.Renewed
	for _, decision := range status.Decisions {
		_ = d.State.Apply(journal.Record{Decision: decision}) // it is about a call that we stored
	}
	for len(d.deferred) > 0 && d.deferred[0].stored <= status.Stored {
		action := d.deferred[0].action
		d.deferred = d.deferred[1:]
		action()
	}
}

// hasLease reports whether no other process can have taken the run. The wall clock counts a machine's sleep.
func (d *driver) hasLease() bool {
	return max(time.Since(d.renewed), time.Since(d.renewed.Round(0))) < d.State.Lease.Duration
}

func (d *driver) show(event client.Event) {
	if d.OnEvent != nil {
		event.RunID = d.State.Run.RunID
		d.OnEvent(event)
	}
}

// Full reports a journal that has reached its bound.
func Full(id string, bound int64) *protocol.Fault {
	return protocol.JournalFull.Faultf("the journal of run %s has reached its bound of %s; have tools return less", id, format.Size(bound)).
		WithOperator("resume it with a higher MaxJournal (--max-journal)")
}
