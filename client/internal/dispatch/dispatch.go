// Package dispatch finds a node for a request. It is a state machine that does no
// I/O and reads no clock: its owner reports what nodes said, calls [Dispatch.Advance],
// and publishes the offers that this returns, until a node starts the job.
package dispatch

import (
	"iter"
	"maps"
	"time"

	"github.com/paddock/paddock/protocol"
)

const (
	// An unanswered offer is made again after offerRetry, and a refused one after refusalRetry.
	// Otherwise the delay doubles from minBackoff to maxBackoff.
	offerRetry   = 250 * time.Millisecond
	refusalRetry = 5 * time.Millisecond
	minBackoff   = 5 * time.Millisecond
	maxBackoff   = 200 * time.Millisecond
	// reconnectPoll is how often a connection that is down is looked at.
	reconnectPoll = 20 * time.Millisecond

	// The search ends after noAnswer of silence, or noNodes of hearing that nobody listens.
	noAnswer = 5 * time.Second
	noNodes  = time.Second
	// noExecution replaces noNodes for an execution, whose node may be reconnecting.
	noExecution = 3 * time.Second
	// queuedSilence is how long a queued attempt may miss its heartbeats before the job is offered afresh.
	queuedSilence = 2500 * time.Millisecond

	// A queue group picks at random, so one full node says little about the others. The fleet
	// counts as full after maxRefusals, fewer for a large request, or after fullPatience.
	maxRefusals      = 12
	maxLargeRefusals = 4
	fullPatience     = 2 * time.Second
	largeRequest     = 64 << 10
	// maxOverloadRefusals is enough once a like job has found the fleet full, since refusing costs a node too.
	maxOverloadRefusals = 2

	// maxQueued bounds the attempts that a job remembers.
	maxQueued = 16
)

// State is what the search last learnt.
type State string

// The states. A search starts in Searching, and can go from any state to any other.
const (
	// Searching means that no node has the job or has ruled it out. It is offered at home.
	Searching State = "searching"
	// Absent means that nobody listened at home. It is offered there, less and less often.
	Absent State = "absent"
	// Refused means that a node was full. It is offered to the idle group and at home in turn.
	Refused State = "refused"
	// Queued means that a node holds it in its queue. It is offered to the idle group, which may start it sooner.
	Queued State = "queued"
)

// Target is where an offer goes.
type Target int

// The targets.
const (
	Nowhere Target = iota
	// Home is the run group, or the subject of the request's execution.
	Home
	// Idle is the group of nodes with a free slot.
	Idle
)

// Request is what the search needs to know of a request.
type Request struct {
	// Subject names its home in faults.
	Subject string
	// Pinned says that only the node that holds its execution can serve it.
	Pinned bool
	// Session says that its execution is one.
	Session bool
	// Size is its encoded size.
	Size   int
	Retain bool
	Memory int64
}

// Connection is the state of the caller's connection.
type Connection struct {
	Connected, Closed bool
	// Changed is when it last went down or came back.
	Changed time.Time
	// Denied is the server's last error, if that was a refused permission.
	Denied error
}

// Dispatch is the search for one request. It is not safe for concurrent use.
type Dispatch struct {
	request Request
	fleet   *Fleet
	state   State

	lastOffer Target
	nextOffer time.Time
	backoff   time.Duration

	// lastAnswer is when a node last queued or refused the job, or the search began.
	lastAnswer time.Time
	// noVerdictBefore puts off giving up, while nodes may be reconnecting or recovering.
	noVerdictBefore time.Time

	// queued has the attempts that wait on nodes, and when each was last heard.
	queued map[string]time.Time
	// refusals are those since the job was last queued.
	refusals refusals
	// handedBack is the reason of the last node that could not run jobs, and tooOld that of the last that did not know the request.
	handedBack, tooOld *protocol.Fault
}

type refusals struct {
	count int
	first time.Time
	last  *protocol.Fault
}

// New starts a search.
func New(fleet *Fleet, request Request, now time.Time) *Dispatch {
	return &Dispatch{request: request, fleet: fleet, state: Searching, lastAnswer: now}
}

// State returns the current state.
func (d *Dispatch) State() State { return d.state }

// Attempts lists the attempts that wait on nodes, which the owner dismisses when the search ends.
func (d *Dispatch) Attempts() iter.Seq[string] { return maps.Keys(d.queued) }

// Advance returns where to offer the request now and when to be called again, or else the fault that ends the search.
func (d *Dispatch) Advance(now time.Time, conn Connection) (offer Target, next time.Time, fault *protocol.Fault) {
	if !d.nextOffer.IsZero() && now.Sub(d.nextOffer) > queuedSilence {
		d.lastAnswer = now // the caller was paused, and the fleet is not to blame
	}
	d.dropSilentAttempts(now)
	d.allowForOutage(now, conn)
	if d.searchedEnough(now) {
		d.fleet.foundFull(d.request.need(), now)
	}
	if fault := d.verdict(now, conn); fault != nil {
		return Nowhere, now, fault
	}
	if now.Before(d.nextOffer) {
		return Nowhere, d.nextOffer, nil
	}
	delay := reconnectPoll
	if conn.Connected {
		offer, delay = d.choose(now)
	}
	if offer != Nowhere {
		d.lastOffer = offer
	}
	d.nextOffer = now.Add(delay)
	return offer, d.nextOffer, nil
}

// choose returns the next offer, and how long to wait for its answer.
func (d *Dispatch) choose(now time.Time) (Target, time.Duration) {
	mayUseIdle := !d.request.Pinned && !d.fleet.noneIdle(now)
	switch {
	case d.state == Queued && mayUseIdle:
		return Idle, d.forSize(d.growBackoff())
	case d.state == Queued:
		d.backoff = maxBackoff
		return Nowhere, maxBackoff
	case d.state == Refused && mayUseIdle && d.lastOffer == Home:
		return Idle, d.forSize(offerRetry)
	}
	return Home, d.forSize(offerRetry)
}

// NoResponders takes the server's report that nobody listens where the last offer went.
func (d *Dispatch) NoResponders(now time.Time) {
	if d.lastOffer == Idle {
		d.fleet.foundNoneIdle(now)
	}
	if d.state == Queued {
		return
	}
	if d.lastOffer == Home {
		d.state = Absent
	}
	d.retry(now)
}

// Waiting takes an attempt's notice or heartbeat, which says that it is alive and has not started.
func (d *Dispatch) Waiting(attempt string, now time.Time) {
	if d.state != Queued {
		d.state = Queued
		d.queued = map[string]time.Time{}
		d.refusals = refusals{}
		d.backoff = 0
		d.nextOffer = now.Add(minBackoff)
	}
	if _, known := d.queued[attempt]; known || len(d.queued) < maxQueued {
		d.queued[attempt] = now
	}
	d.lastAnswer = now
}

// Declined takes a node's notice that it will not run the job, though another may.
func (d *Dispatch) Declined(attempt string, fault *protocol.Fault, now time.Time) {
	if _, wasQueued := d.queued[attempt]; wasQueued {
		// The search starts its time afresh, because a late 503 from the idle group could be mistaken for one from home.
		delete(d.queued, attempt)
		d.backoff = 0
		d.lastAnswer = now
	}
	switch {
	case len(d.queued) > 0:
	case fault != nil && fault.Code == protocol.QueueOverflow:
		d.onFull(fault, now)
	default:
		// A node that is shutting down, or cannot start a child, says nothing about the others. It may also recover.
		if d.handedBack == nil {
			d.postponeVerdict(d.lastAnswer.Add(noAnswer))
		}
		d.state = Searching
		d.handedBack = fault
		d.retry(now)
	}
}

// TooOld takes the refusal of a node that does not know the request, though another may. From now on, the offer has this size.
func (d *Dispatch) TooOld(attempt string, reason *protocol.Fault, size int, now time.Time) {
	d.Declined(attempt, reason, now)
	d.tooOld, d.request.Size = reason, size
}

func (d *Dispatch) onFull(fault *protocol.Fault, now time.Time) {
	d.state = Refused
	d.lastAnswer = now
	d.refusals.count++
	d.refusals.last = fault
	if d.refusals.count > 1 {
		d.retry(now)
		return
	}
	d.refusals.first = now
	d.nextOffer = now
}

func (d *Dispatch) dropSilentAttempts(now time.Time) {
	if d.state != Queued {
		return
	}
	maps.DeleteFunc(d.queued, func(_ string, heard time.Time) bool { return now.Sub(heard) > queuedSilence })
	if len(d.queued) == 0 {
		d.state = Searching
		d.postponeVerdict(d.lastAnswer.Add(protocol.Silence))
	}
}

// allowForOutage gives nodes time to reconnect after the caller's own connection has been down.
func (d *Dispatch) allowForOutage(now time.Time, conn Connection) {
	outage := conn.Changed
	if !conn.Connected {
		outage = now
	}
	until, most := outage.Add(noAnswer), d.lastAnswer.Add(protocol.Silence+noAnswer)
	if until.After(most) {
		until = most
	}
	d.postponeVerdict(until)
}

func (d *Dispatch) postponeVerdict(t time.Time) {
	if t.After(d.noVerdictBefore) {
		d.noVerdictBefore = t
	}
}

// retry sets the next offer after one that was answered and came to nothing.
func (d *Dispatch) retry(now time.Time) {
	delay := refusalRetry
	if d.refusals.count == 0 {
		delay = d.growBackoff()
	}
	d.nextOffer = now.Add(d.forSize(delay))
}

func (d *Dispatch) growBackoff() time.Duration {
	d.backoff = min(max(2*d.backoff, minBackoff), maxBackoff)
	return d.backoff
}

// forSize stretches a delay for a large request, which is costly to repeat.
func (d *Dispatch) forSize(delay time.Duration) time.Duration {
	return delay + time.Duration(d.request.Size>>18)*25*time.Millisecond
}
