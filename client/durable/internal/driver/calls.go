package driver

import (
	"context"
	"strings"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/ask"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// phase is how far this process has taken a call.
type phase int

const (
	// held calls wait for a decision, or for the replay to end.
	held phase = iota
	// queued calls wait their turn, and starting ones for their start to be stored.
	queued
	starting
	running
)

// call is a call that the program has made, and that has no outcome.
type call struct {
	*journal.CallState
	request message.Call
	phase   phase
	// valid says that the call names a tool and passes its schema. One that does not can have no effect.
	valid, readOnly, repeatable bool
	// aborted says that the program has withdrawn the fetch.
	aborted bool
	cancel  context.CancelFunc
}

// ended is a handler's outcome.
type ended struct {
	*call
	outcome host.Outcome
	status  protocol.CallStatus
	took    time.Duration
	// cut says that its context had ended.
	cut      bool
	warnings []string
}

// calls outlive the job that made them.
type calls struct {
	open map[int]*call
	// queue has the queued calls, and ready the starting ones whose start is stored. Both may also hold calls that have moved on.
	queue, ready []*call
	// underWay counts the calls that are not held, writes those of them that are not read-only, and inFlight those that are past the queue.
	underWay, writes, inFlight int
	// finishing says that the program has ended, so that only approved calls start.
	finishing bool

	// These are the latest job's.
	perform            host.Performer
	bound, maxInFlight int

	// handlers is the parent of every handler's context. It outlasts the caller's, so that a write can finish.
	handlers     context.Context
	stopHandlers context.CancelFunc
	ended        chan ended
}

func (c *calls) initCalls(ctx context.Context) {
	c.open, c.ended = map[int]*call{}, make(chan ended, 64)
	c.handlers, c.stopHandlers = context.WithCancel(context.WithoutCancel(ctx))
}

func (c *calls) move(call *call, to phase) {
	for _, step := range [...]struct {
		phase phase
		by    int
	}{{call.phase, -1}, {to, 1}} {
		if step.phase != held {
			c.underWay += step.by
		}
		if step.phase != held && !call.readOnly {
			c.writes += step.by
		}
		if step.phase > queued {
			c.inFlight += step.by
		}
	}
	call.phase = to
}

// anyHeld reports, of a program that is live, whether some call waits for a decision.
func (c *calls) anyHeld() bool { return len(c.open) > c.underWay }

func (c *calls) anyInDoubt() bool {
	for _, call := range c.open {
		if call.Waits == journal.InDoubt {
			return true
		}
	}
	return false
}

func (d *driver) newCall(request message.Call) *call {
	c := &call{request: request, valid: !request.IsRandom() && d.Caller.Accepts(d.ctx, request), readOnly: true, repeatable: true}
	if c.valid {
		notes := d.Caller.Describe("", 0, request).(client.ToolCall).Tool.Annotations
		c.readOnly, c.repeatable = notes.ReadOnly, notes.ReadOnly || notes.Idempotent
	}
	return c
}

// onCall takes a call that is new.
func (d *driver) onCall(request message.Call) {
	c, record := d.newCall(request), journal.NewCall(request)
	// A tool that the run has lost is no mistake of the program's. The call waits for providers that have it.
	lost := d.Missing[[2]string{request.Provider, request.Tool}] || d.Missing[[2]string{request.Provider, strings.TrimSuffix(request.Tool, host.RawSuffix)}]
	record.Repeatable = c.repeatable && (c.valid || !lost)
	if !d.anyHeld() {
		d.allowance = patience.Microseconds()
	}
	d.record(journal.Record{Call: &record})
	if c.CallState = d.State.Call(request.ID); c.CallState != nil && c.Outcome == nil && d.open[c.ID] == nil {
		d.open[c.ID] = c
		d.consider(c)
	}
}

// reopen takes a call that is replayed.
func (d *driver) reopen(recorded *journal.CallState, request message.Call) {
	if recorded.Outcome == nil && d.open[recorded.ID] == nil {
		c := d.newCall(request)
		c.CallState, d.open[recorded.ID] = recorded, c
	}
}

func (d *driver) onAbort(id int, live bool) {
	c := d.open[id]
	switch {
	case c == nil && !live:
		d.attempt.early = append(d.attempt.early, message.Abort{ID: id})
	case c == nil || c.request.HTTP == nil:
	case c.phase == running:
		c.aborted = true
		c.cancel()
	default:
		c.aborted = true
		d.withdraw(c)
		if live {
			d.consider(c)
		}
	}
}

// consider decides what becomes of a held call.
func (d *driver) consider(c *call) {
	switch {
	case c.phase != held || d.halted != nil:
	case c.Verdict != nil:
		d.settle(c, verdictOutcome(c.CallState))
	case c.aborted:
		d.settle(c, unperformed(c, "aborted"))
	case c.Waits != "":
	case c.request.IsRandom():
		d.settle(c, ended{outcome: host.Outcome{Answer: message.Answer{Value: c.request.Value}}, status: protocol.CallOK})
	case !c.valid && (c.Approved || !c.Repeatable):
		d.halt(journal.Blocked, protocol.InvalidRequest.Faultf("%s is next, and the providers have no tool that accepts it", describeRecorded(c.CallState, "")).
			WithOperator("resume the run with the providers that it started with"))
	case !c.repeatable && c.Starts > 0:
		d.doubt(c)
	case !c.Approved && d.needsApproval(c):
		d.record(journal.Record{Ask: c.ID})
	case !c.repeatable && d.State.Torn && !c.DecidedAfterTear:
		d.doubt(c)
	default:
		d.move(c, queued)
		d.queue = append(d.queue, c)
	}
}

// doubt also stops the timers at once, since a timeout would have the program repeat the call.
func (d *driver) doubt(c *call) {
	d.record(journal.Record{Doubt: c.ID})
	d.allowance = 0
}

func (d *driver) needsApproval(c *call) bool {
	if !c.valid || len(d.State.Ask) == 0 && d.NeedsApproval == nil {
		return false
	}
	call := d.Caller.Describe(d.State.Run.RunID, c.Number, c.request).(client.ToolCall)
	return ask.Match(d.State.Ask, call.Provider, call.Tool.Name, c.readOnly) || d.NeedsApproval != nil && d.NeedsApproval(d.ctx, call)
}

// startCalls starts the calls whose turn has come.
func (d *driver) startCalls() {
	if d.attempt != nil && d.attempt.over {
		return
	}
	for len(d.queue) > 0 && d.inFlight < d.maxInFlight && d.halted == nil {
		c := d.queue[0]
		d.queue = d.queue[1:]
		if c.phase != queued {
			continue
		}
		d.move(c, starting)
		d.record(journal.Record{Start: c.ID})
		ready := func() {
			if c.phase == starting && d.halted == nil {
				d.show(client.Event{CallStarted: new(started(c.CallState))})
				d.ready = append(d.ready, c)
			}
		}
		if c.readOnly {
			ready()
		} else {
			d.whenStored(ready)
		}
	}
	// A process that was stalled must not act until its next commit has shown that the run is still its own.
	for len(d.ready) > 0 && d.hasLease() && d.halted == nil && d.ctx.Err() == nil {
		if c := d.ready[0]; c.phase == starting {
			d.launch(c)
		}
		d.ready = d.ready[1:]
	}
}

func (d *driver) launch(c *call) {
	d.move(c, running)
	var ctx context.Context
	ctx, c.cancel = context.WithCancel(d.handlers)
	performed := &host.Call{Call: c.request, Number: c.Number}
	go performed.Perform(ctx, d.perform, func(outcome host.Outcome, status protocol.CallStatus, took time.Duration) {
		select {
		case d.ended <- ended{c, outcome, status, took, ctx.Err() != nil, performed.Warnings()}:
		case <-d.handlers.Done():
		}
	})
}

// withdraw holds a call whose handler has not run.
func (d *driver) withdraw(c *call) {
	if c.phase == starting {
		d.record(journal.Record{Unstart: c.ID})
	}
	d.move(c, held)
}

func (d *driver) onEnded(e ended) {
	c := e.call
	c.cancel()
	d.move(c, held)
	d.performed = append(d.performed, message.Record{Provider: c.Provider, Tool: c.Tool, Status: e.status, Elapsed: e.took})
	if e.outcome.Panic != nil {
		d.panics[c.Number] = (*client.PanicError)(e.outcome.Panic)
	}
	for _, text := range e.warnings {
		if text := journal.Text(text); !d.State.Warned[text] {
			d.record(journal.Record{Warning: text})
			d.whenStored(func() { d.show(client.Event{Log: &client.Log{Level: "warn", Text: text}}) })
		}
	}
	// The program must never be told that a tool failed when it was only this process that stopped.
	stopped := e.cut && e.outcome.Answer.Error != nil
	switch {
	case c.aborted:
		d.settle(c, e)
	case stopped && (e.status == protocol.CallNotStarted || e.status == protocol.CallRefused):
		d.record(journal.Record{Unstart: c.ID})
	case !c.repeatable && (stopped || e.status == protocol.CallUnknown):
		d.doubt(c)
	case !stopped:
		d.settle(c, e)
	}
}

// settle records a held call's outcome.
func (d *driver) settle(c *call, e ended) {
	outcome := journal.NewOutcome(e.outcome.Answer, e.status)
	if size := outcome.Answer().Size(); size > d.bound {
		outcome = journal.NewOutcome(message.Answer{Error: &protocol.CallError{Message: protocol.TooLarge("the answer", size, d.bound).Message, TooLarge: true}}, e.status)
	}
	outcome.Call, outcome.HTTPStatus, outcome.Took = c.ID, e.outcome.HTTPStatus, e.took
	delete(d.open, c.ID)
	d.enter(outcome)
	d.showEnded(c.CallState)
}

func (d *driver) showEnded(c *journal.CallState) {
	if d.OnEvent != nil && c.Number != 0 {
		d.whenStored(func() {
			entry := Entry(c)
			entry.Panic = d.panics[c.Number]
			d.show(client.Event{CallEnded: &entry})
		})
	}
}

func failure(status protocol.CallStatus, code, text string) ended {
	return ended{outcome: host.Outcome{Answer: message.Answer{Error: &protocol.CallError{Code: code, Message: text}}}, status: status}
}

// unperformed is the outcome of a call that nobody wants any more.
func unperformed(c *call, why string) ended {
	if c.Starts > 0 {
		return failure(protocol.CallUnknown, "", why)
	}
	return failure(protocol.CallNotStarted, "", why)
}
