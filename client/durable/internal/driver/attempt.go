package driver

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable/internal/journal"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

const (
	// grace is how long the reads that a program leaves behind get to finish, as in a run that is not durable.
	grace = 2 * time.Second
	// patience is how far a program's timers advance while calls wait for approval. It lets staggered calls pause
	// together, and leaves most of any usual timeout, which would have the program retry a call that has yet to run.
	patience = 500 * time.Millisecond
)

// attempt is one job. It replays the journal, and is then live.
type attempt struct {
	relay *relay
	// started says that a node has the job, and over that its result has come.
	started, over, live bool
	// sent counts the outcomes given to the job.
	sent int
	replay

	// idle is what the program last said of its wait, until the next outcome is recorded.
	idle *message.Idle
	// returned is when the program did.
	returned time.Time
}

// runAttempt runs one job to its end.
func (d *driver) runAttempt() (message.Result, *attempt) {
	a := &attempt{relay: newRelay(), replay: newReplay(d.State)}
	if d.halted != nil {
		return message.Result{}, a
	}
	ctx, cancel := context.WithCancelCause(d.ctx)
	defer cancel(nil)
	request := protocol.Request{
		RunID: d.State.Run.RunID, Program: d.Caller.Program(), Limits: protocol.Limits(d.State.Lease.Limits),
		Durable: &protocol.Durable{Seed: d.State.Run.Seed, Origin: d.State.Origin},
	}
	go func() { a.relay.end(d.Caller.Attempt(ctx, request, a.relay)) }()

	d.attempt = a
	defer func() { d.attempt, d.clock = nil, clock{} }()
	for {
		messages, over, result := a.relay.take()
		a.over = over
		for _, m := range messages {
			d.onMessage(a, m)
		}
		if result != nil {
			if result.Fault != nil && d.ctx.Err() != nil {
				d.onGivenUp()
			}
			return *result, a
		}
		next := d.whileIdle(a)
		d.deliver(a)
		if d.halted != nil {
			cancel(d.halted.fault)
		}
		d.wait(next, a.relay.news)
	}
}

func (d *driver) onMessage(a *attempt, m message.Message) {
	if record, ok := m.(message.Record); ok && record.Provider == "" {
		return // a random value is no call to the user
	}
	switch m := m.(type) {
	case message.Started:
		a.started = true
		d.perform, d.bound = d.Caller.Performer(d.State.Run.RunID, m)
		d.maxInFlight = max(m.MaxInFlight, 1)
		if a.isEmpty() && !d.State.Torn {
			d.goLive(a)
		}
	case message.Idle:
		d.onIdle(a, m)
	case message.Abort:
		d.onAbort(m.ID, a.live)
	case message.Call, message.Record, message.Log:
		if a.live {
			d.onNew(m)
		} else if fault := d.onReplayed(a, m); fault != nil {
			d.halt(journal.Blocked, fault)
		}
	}
}

func (d *driver) onIdle(a *attempt, idle message.Idle) {
	if !a.live && d.halted == nil {
		caughtUp, fault := a.onIdle(idle)
		if fault != nil {
			d.halt(journal.Blocked, fault)
		} else if caughtUp {
			d.goLive(a)
		}
	}
	if a.live && idle.Answers == len(d.State.Outcomes) {
		a.idle, d.clock.idleSince = &idle, time.Now()
	}
}

// goLive follows a replay that has matched its journal.
func (d *driver) goLive(a *attempt) {
	a.live, d.clock = true, clock{last: time.Now()}
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		d.consider(d.open[id])
	}
	for _, m := range a.early {
		d.onNew(m)
	}
	if d.State.Torn && d.halted == nil {
		d.record(journal.Record{Checked: true})
	}
}

// onNew records what the program does for the first time.
func (d *driver) onNew(m message.Message) {
	switch m := m.(type) {
	case message.Log:
		line := journal.Log{Level: journal.Text(m.Level), Text: journal.Text(m.Text)}
		d.record(journal.Record{Log: &line})
		d.whenStored(func() { d.show(client.Event{Log: new(client.Log(line))}) })
	case message.Record:
		d.record(journal.Record{Call: new(unsent(m))})
		d.showEnded(d.State.Numbered[len(d.State.Numbered)-1])
	case message.Call:
		d.onCall(m)
	case message.Abort:
		d.onAbort(m.ID, true)
	}
}

// deliver gives the job the outcomes that have been stored.
func (d *driver) deliver(a *attempt) {
	if !a.started || d.halted != nil || a.sent == d.deliverable {
		return
	}
	var answers []message.Answer
	for ; a.sent < d.deliverable; a.sent++ {
		answer := d.State.Outcomes[a.sent].Answer()
		if size := answer.Size(); size > d.bound {
			d.halt(journal.Blocked, protocol.TooLarge("an answer in the journal", size, d.bound))
			return
		}
		answers = append(answers, answer)
	}
	a.relay.send(answers)
}

// whileIdle fires the timers of a program that waits, or pauses it. It returns when to be called again.
func (d *driver) whileIdle(a *attempt) time.Time {
	now := time.Now()
	later := now.Add(time.Hour)
	if a.idle == nil || a.over || d.halted != nil {
		return later
	}
	var due time.Time
	waiting := d.anyHeld()
	if a.idle.Sleep > 0 && (!waiting || a.idle.Sleep <= d.allowance) {
		due = d.clock.idleSince.Add(time.Duration(a.idle.Sleep) * time.Microsecond)
	}
	if waiting && d.underWay == 0 && due.IsZero() {
		d.halted = &ending{state: journal.Waiting, fault: Paused(d.State), idle: true}
		return later
	}
	// A program that has returned has only timers that are due within its grace. It takes the tick after the last for the end.
	if a.idle.Returned && a.idle.Sleep == 0 && !waiting && d.writes == 0 {
		if a.returned.IsZero() {
			a.returned = now
		}
		due = a.returned.Add(grace)
	}
	switch {
	case due.IsZero():
		return later
	case now.Before(due):
		return due
	}
	d.enter(&journal.Outcome{})
	return later
}

// enter records an outcome, which the program is given once it is stored.
func (d *driver) enter(outcome *journal.Outcome) {
	stamp := d.clock.stamp(time.Now())
	if d.anyHeld() {
		stamp.Waited = min(stamp.Waited, d.allowance)
		stamp.Busy = min(stamp.Busy, d.allowance-stamp.Waited)
		d.allowance -= stamp.Waited + stamp.Busy
	}
	outcome.Clock = stamp
	d.record(journal.Record{Outcome: outcome})
	count := len(d.State.Outcomes)
	d.whenStored(func() { d.deliverable = count })
	if d.attempt != nil {
		d.attempt.idle = nil
	}
}
