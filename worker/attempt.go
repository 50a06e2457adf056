package worker

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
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
	bound          int
	// inbox can hold an answer to every call in flight, each in a packet of its own.
	inbox chan []byte
	// stopped is the fault with which an operator has ended the job.
	stopped atomic.Pointer[protocol.Fault]

	link   *protocol.Link
	wake   alarm.Alarm
	caller callerState
	// started says that the caller has been told that the job runs here, and confirmed that it has agreed.
	started, confirmed bool
	// paused says that the caller has cancelled a durable run in order to go on later.
	paused bool
}

func newAttempt(nc *nats.Conn, reply, subject string, bound, maxInFlight int) *attempt {
	return &attempt{nc: nc, reply: reply, subject: subject, bound: bound, inbox: make(chan []byte, 2*maxInFlight+16), link: protocol.NewLink(bound, time.Now())}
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
func (a *attempt) Send(m message.Message)     { a.link.Send(m.Envelope()) }
func (a *attempt) SendSoon(m message.Message) { a.link.SendSoon(m.Envelope(), time.Now()) }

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
	case a.caller != callerWaiting:
		return errCancelled
	}
	return a.stopped.Load()
}

func (a *attempt) Flush(now time.Time) (time.Time, *protocol.Fault) {
	if !a.callerGone() && a.link.Silent(now) {
		a.caller = callerSilent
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
		a.notify(refusal(protocol.TooLarge("after a change of NATS server, a message", len(packet), protocol.MessageBound(a.bound, a.nc.MaxPayload()))))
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
	if !accept {
		p.Seq = 0
	}
	envelopes := a.link.Receive(&p, time.Now())
	for i := range envelopes {
		switch m := message.Open(&envelopes[i]).(type) {
		case message.Answer:
			answers = append(answers, m)
		case message.Confirm:
			a.confirmed = true
		case message.Cancel:
			a.caller, a.paused = max(a.caller, callerCancelled), m.Paused
		}
	}
	return answers
}

// start tells the caller that its job runs here. With confirm, it also asks whether the caller has chosen this attempt.
func (a *attempt) start(started message.Started, confirm bool) {
	a.started = true
	a.SendSoon(started)
	if confirm {
		a.Send(message.Confirm{})
	}
}

// wait is something that a job waits for, outside its step.
type wait struct {
	// The wait is over when done is closed or, with confirmation, when the caller has confirmed.
	done         <-chan struct{}
	confirmation bool
	// late is the fault at the deadline, if there is one.
	deadline time.Time
	late     *protocol.Fault
}

// await keeps the link alive until the wait is over. Otherwise it returns the fault
// that ends the job: the attempt's own, the cause of ctx ending, or the wait's.
func (a *attempt) await(ctx context.Context, w wait) *protocol.Fault {
	for {
		now := time.Now()
		switch {
		case a.fault() != nil:
			return a.fault()
		case isClosed(w.done), w.confirmation && a.confirmed:
			return nil
		case ctx.Err() != nil:
			return execution.CauseOf(ctx)
		case w.late != nil && !now.Before(w.deadline):
			return w.late
		}
		next, fault := a.Flush(now)
		if fault != nil {
			return fault
		}
		if w.late != nil && w.deadline.Before(next) {
			next = w.deadline
		}
		a.wake.Set(next, now)
		select {
		case packet := <-a.inbox:
			a.Receive(packet, true)
		case <-w.done:
		case <-a.wake.C:
		case <-ctx.Done():
		}
	}
}

// awaitTurn waits for a channel to be closed, telling the caller that its job is queued if it has to wait.
func (a *attempt) awaitTurn(ctx context.Context, turn <-chan struct{}, arrived time.Time, limit time.Duration) *protocol.Fault {
	if isClosed(turn) {
		return a.fault()
	}
	a.notify(&protocol.Packet{Notice: protocol.NoticeQueued})
	return a.await(ctx, wait{done: turn, deadline: arrived.Add(limit), late: protocol.QueueOverflow.Faultf(
		"the job waited %s for its turn; try again later, add nodes, or raise --slots or --queue-wait", limit)})
}

var errUnconfirmed = protocol.Cancelled.Faultf("the caller did not confirm the job")

// awaitConfirmation waits for the caller's answer to a confirm message.
func (a *attempt) awaitConfirmation(ctx context.Context) *protocol.Fault {
	return a.await(ctx, wait{confirmation: true, deadline: time.Now().Add(protocol.Silence), late: errUnconfirmed})
}

// finish sends the result, and returns how many bytes the caller has yet to acknowledge.
func (a *attempt) finish(result message.Result) (backlog int) {
	a.Send(result)
	_, _ = a.Flush(time.Now())
	return a.link.Backlog()
}

// linger resends the last messages until the caller has them, for at most a silence, or
// briefly once aborted is closed. It reports whether it gave up a caller that may still want them.
func (a *attempt) linger(aborted <-chan struct{}) (gaveUp bool) {
	deadline := time.Now().Add(protocol.Silence)
	for now := time.Now(); a.link.Backlog() > 0 && now.Before(deadline); now = time.Now() {
		next, _ := a.Flush(now)
		if a.callerGone() {
			break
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
