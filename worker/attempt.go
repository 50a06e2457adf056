package worker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
	"github.com/paddock/paddock/worker/internal/transit"
)

// abortLinger is how long a node whose grace is over keeps trying to say so.
const abortLinger = 500 * time.Millisecond

// callerState is what an attempt knows of its caller.
type callerState int

const (
	callerWaiting callerState = iota
	// callerCancelled still wants the last logs and the result.
	callerCancelled
	// callerLeft has closed the attempt, and callerSilent has not been heard for too long. Neither is sent anything.
	callerLeft
	callerSilent
)

// attempt is the node's end of the link for one request, and the [execution.Caller]
// of its step. One goroutine owns it. Others may only deliver and stop.
type attempt struct {
	nc *nats.Conn
	// reply is the caller's subject for this request, and subject is ours.
	reply, subject string
	// bound is the job's message bound, which is maxFragmented or, if the caller knows no fragments, maxWhole.
	bound, maxWhole, maxFragmented int
	// inbox can hold an answer to every call in flight, each in a packet of its own, and a transfer's packets.
	inbox chan []byte
	// stopped is the fault with which an operator has ended the job.
	stopped atomic.Pointer[protocol.Fault]

	link   *link.Link
	wake   alarm.Alarm
	caller callerState
	// started says that the caller has been told that the job runs here, and confirmed that it has agreed.
	started, confirmed bool
	// paused says that the caller has cancelled a durable run in order to go on later.
	paused bool
	// finished says that the result has been sent, and broken why the link was given up although the caller was heard.
	finished bool
	broken   *protocol.Fault

	// arriving holds the caller's large value, from its announcement until the child has read it.
	inbound  *transit.Budget
	arriving *transit.Reservation
	// body is the rest of a partial request, once that has come.
	body []byte
}

// newAttempt returns an attempt, which must be closed once it has been served.
func (n *Node) newAttempt(r *request) *attempt {
	lower := func(ours, theirs int) int { return min(ours, max(cmp.Or(theirs, ours), 1<<10)) }
	a := &attempt{
		nc: n.nc, reply: r.reply, subject: n.subjects.Attempts(n.id) + rand.Text(), inbox: make(chan []byte, 2*n.cfg.MaxInFlight+link.MaxBurst),
		maxWhole: lower(protocol.MessageBound(n.maxWhole, n.nc.MaxPayload()), r.MaxMessage), inbound: n.executionConfig.Inbound,
	}
	if r.MaxFragmented > 0 {
		a.maxFragmented = lower(n.cfg.MaxMessage, r.MaxFragmented)
	}
	a.bound = cmp.Or(a.maxFragmented, a.maxWhole)
	a.link = link.New(link.Config{Flow: n.flow, Peer: r.reply, MaxPacket: a.maxPacket, Bound: a.maxFragmented, OnNode: true}, r.arrived)
	return a
}

func (a *attempt) maxPacket() int { return protocol.MessageBound(a.maxWhole, a.nc.MaxPayload()) }

func (a *attempt) close() {
	a.link.Close()
	a.arriving.Release()
}

// deliver never blocks. The caller sends a packet again if it is dropped.
func (a *attempt) deliver(packet []byte) {
	select {
	case a.inbox <- packet:
	default:
	}
}

// stop ends the job with a fault.
func (a *attempt) stop(fault *protocol.Fault) {
	a.stopped.Store(fault)
	a.deliver(nil) // to wake the owner
}

func (a *attempt) MaxMessage() int            { return a.bound }
func (a *attempt) Confirmed() bool            { return a.confirmed }
func (a *attempt) Packets() <-chan []byte     { return a.inbox }
func (a *attempt) Send(m message.Message)     { a.link.Send(m.Envelope(), nil) }
func (a *attempt) SendSoon(m message.Message) { a.link.SendSoon(m.Envelope(), time.Now()) }

func (a *attempt) SendLarge(m message.Message, reservation *transit.Reservation) {
	if reservation == nil {
		a.Send(m)
	} else {
		a.link.Send(m.Envelope(), reservation.Release)
	}
}

func (a *attempt) Consumed() {
	if a.link.Take() {
		a.arriving.Release()
		a.arriving = nil
	}
}

// acceptLarge fetches a value that the caller has announced, as soon as the node has room for it.
func (a *attempt) acceptLarge(now time.Time) {
	size := a.link.Announced()
	if size == 0 || !a.started || a.finished {
		return
	}
	if size > transit.Small && a.arriving == nil {
		a.arriving = a.inbound.New()
		a.arriving.Ask(size, func() { a.deliver(nil) })
	}
	if a.arriving == nil || a.arriving.Granted() {
		a.link.Accept(now)
	}
}

func (a *attempt) AwaitsRoom() bool { return a.arriving != nil && !a.arriving.Granted() }

func (a *attempt) callerGone() bool { return a.caller == callerLeft || a.caller == callerSilent }

var (
	errCancelled = protocol.Cancelled.Faultf("the caller cancelled the job")
	errPaused    = protocol.Paused.Faultf("the run waits for a decision")
)

// fault is why the job must not go on, or nil.
func (a *attempt) fault() *protocol.Fault {
	switch {
	case a.paused:
		return errPaused
	case a.broken != nil:
		return a.broken
	case a.caller != callerWaiting:
		return errCancelled
	}
	return a.stopped.Load()
}

func (a *attempt) Flush(now time.Time) (time.Time, *protocol.Fault) {
	switch {
	case a.callerGone():
	case a.link.Silent(now):
		a.caller = callerSilent
	case a.link.Fault(now) != nil:
		a.caller, a.broken = callerSilent, a.link.Fault(now)
	default:
		a.acceptLarge(now)
	}
	return a.link.Flush(now, a.publish), a.fault()
}

func (a *attempt) publish(packet []byte) {
	// While the connection is down, resends would only pile up in its buffer.
	if a.callerGone() || !a.nc.IsConnected() {
		return
	}
	// The link makes up for any other failure.
	if errors.Is(a.nc.PublishRequest(a.reply, a.subject, packet), nats.ErrMaxPayload) {
		a.notify(refusal(protocol.TooLarge("after a change of NATS server, a message", len(packet), a.maxPacket())))
	}
}

func (a *attempt) notify(p *protocol.Packet) { notify(a.nc, a.reply, a.subject, p) }

func (a *attempt) Receive(packet []byte, accept bool) (answers []message.Answer) {
	var p protocol.Packet
	if protocol.Decode(packet, &p) != nil {
		return nil
	}
	if p.Notice == protocol.NoticeClose {
		a.caller = callerLeft
		return nil
	}
	envelopes := a.link.Receive(&p, accept, time.Now())
	for i := range envelopes {
		switch m := message.Open(&envelopes[i]).(type) {
		case message.Answer:
			answers = append(answers, m)
		case message.Confirm:
			a.confirmed = true
		case message.Request:
			if a.body == nil {
				a.body = m.Body
			}
		case message.Cancel:
			a.caller, a.paused = max(a.caller, callerCancelled), m.Paused
		}
	}
	return answers
}

// start tells the caller that its job runs here. With confirm, it also asks whether the caller has chosen this attempt.
func (a *attempt) start(started message.Started, confirm bool) {
	a.started = true
	started.MaxMessage, started.MaxFragmented = a.maxWhole, a.maxFragmented
	a.SendSoon(started)
	if confirm {
		a.Send(message.Confirm{})
	}
}

// withdrawCalls keeps the result from waiting behind large calls, which the caller would then perform for a job that is over.
func (a *attempt) withdrawCalls() {
	a.link.Withdraw(func(m *protocol.Message) (protocol.Message, bool) {
		call, isCall := message.Open(m).(message.Call)
		return call.Record(protocol.CallNotStarted).Envelope(), isCall
	})
}

// finish sends the result, and returns how many bytes without a reservation the caller has yet to acknowledge.
func (a *attempt) finish(outcome execution.Outcome) (backlog int) {
	a.finished, a.body = true, nil
	a.link.Drop()
	a.arriving.Release()
	a.SendLarge(outcome.Result, outcome.Reservation)
	_, _ = a.Flush(time.Now())
	return a.link.Backlog()
}

// linger resends the last messages until the caller has them, for at most a silence beyond any transfer, or
// briefly once aborted is closed. It reports whether it gave up a caller that may still want them.
func (a *attempt) linger(aborted <-chan struct{}) (gaveUp bool) {
	deadline := time.Now().Add(protocol.Silence)
	for now := time.Now(); a.link.Backlog() > 0 && now.Before(deadline); now = time.Now() {
		next, _ := a.Flush(now)
		if a.callerGone() {
			break
		}
		if a.link.Transferring() && aborted != nil {
			deadline = now.Add(protocol.Silence)
		}
		if deadline.Before(next) {
			next = deadline
		}
		a.wake.Set(next, now)
		select {
		case packet := <-a.inbox:
			a.Receive(packet, true)
		case <-a.wake.C:
		case <-aborted:
			deadline, aborted = time.Now().Add(abortLinger), nil
		}
	}
	return a.link.Backlog() > 0 && a.caller != callerLeft && aborted != nil
}

func refusal(fault *protocol.Fault) *protocol.Packet {
	return &protocol.Packet{Notice: protocol.NoticeRefused, Fault: fault}
}

// notify sends a notice. attempt is empty if none was opened, which PublishRequest would not allow.
func notify(nc *nats.Conn, reply, attempt string, p *protocol.Packet) {
	_ = nc.PublishMsg(&nats.Msg{Subject: reply, Reply: attempt, Data: protocol.Encode(nil, p)}) // a lost notice makes the caller ask again
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
