package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/client/internal/host"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

const (
	// cancelWait is how long a cancelled job waits for its last logs.
	cancelWait = 500 * time.Millisecond
	// catchUp is how long a process that has been paused listens before it blames the node for the silence.
	catchUp = 3 * time.Second
)

// job is the caller's side of a request that a node has started. One goroutine
// owns it, and runs none of the application's code, so heartbeats never stop.
type job struct {
	conn    *connection
	mailbox *mailbox
	host    host.Peer
	// attempt is the one attempt that the caller is bound to. Only its calls are
	// performed, so a job that two nodes started has its effects once.
	attempt string
	link    *link.Link
	// body is what a large request left out of its offer, until the node asks for it.
	body []byte
	// onStarted takes the node's first message.
	onStarted func(message.Started)
	// session is the id of the job's session, until the node says that it has ended.
	session string

	// lastTurn is when the loop last ran. After a long gap, the node's silence does not count until listenUntil.
	lastTurn, listenUntil time.Time
	// cancelled is set once the caller has given up, and waits until giveUpAt for the node's last messages.
	cancelled *protocol.Fault
	giveUpAt  time.Time
	// result is set when the job is over.
	result *message.Result
}

// follow serves the job from its first packet to its result.
func (j *job) follow(ctx context.Context, first *protocol.Packet) message.Result {
	defer j.conn.dismiss(j.attempt) // which also acknowledges the result
	var wake alarm.Alarm
	ctxDone := ctx.Done()
	j.lastTurn = time.Now()
	j.link = link.New(link.Config{Flow: &j.conn.flow, Peer: j.attempt, MaxPacket: j.conn.maxPacket, Bound: j.conn.maxMessage}, j.lastTurn)
	defer j.link.Close()
	j.onPacket(ctx, first)
	for {
		// Packets that wait here are not the node's silence.
		for n := len(j.mailbox.messages); n > 0 && j.result == nil; n-- {
			j.onMessage(ctx, <-j.mailbox.messages)
		}
		if now := time.Now(); j.result == nil {
			wake.Set(j.flush(now), now)
		}
		if j.result != nil {
			return *j.result
		}
		select {
		case m := <-j.mailbox.messages:
			j.onMessage(ctx, m)
		case <-j.host.Finished():
			for _, answer := range j.host.Collect() {
				j.link.Send(answer.Envelope(), nil)
			}
		case <-wake.C:
		case <-ctxDone:
			ctxDone = nil
			j.cancelled = bridge.CancelledBy(ctx)
			j.giveUpAt = time.Now().Add(cancelWait)
			j.link.Send(message.Cancel{Paused: errors.Is(context.Cause(ctx), protocol.Paused)}.Envelope(), nil)
		case <-j.conn.closed:
			j.fail(errClosed())
		}
	}
}

// flush sends what is due, fails the job if it is hopeless, and returns when to be called again.
func (j *job) flush(now time.Time) time.Time {
	if now.Sub(j.lastTurn) > 2*protocol.Heartbeat {
		j.listenUntil = now.Add(catchUp)
	}
	j.lastTurn = now
	j.link.Accept(now)
	next := j.link.Flush(now, func(packet []byte) {
		if errors.Is(j.conn.tell(j.attempt, packet), nats.ErrMaxPayload) {
			j.fail(protocol.TooLarge("after a change of NATS server, an answer", len(packet), j.conn.maxPacket()))
		}
	})
	switch {
	case j.result != nil:
	case j.cancelled != nil && !now.Before(j.giveUpAt):
		j.fail(j.cancelled)
	case j.cancelled != nil && j.giveUpAt.Before(next):
		next = j.giveUpAt
	case j.conn.nc.IsClosed():
		j.fail(protocol.WorkerLost.Faultf("the NATS connection closed during the job; the call log says what took effect"))
	case now.Before(j.listenUntil):
	case j.link.Silent(now):
		j.fail(protocol.WorkerLost.Faultf("the node has been silent for %s; the call log says what took effect", protocol.Silence))
	case j.link.Fault(now) != nil:
		j.fail(j.link.Fault(now))
	}
	return next
}

// fail ends the job. Once the caller has given up, that is the fault, whatever else went wrong.
func (j *job) fail(fault *protocol.Fault) {
	j.result = &message.Result{Fault: cmp.Or(j.cancelled, fault), ExecutionID: j.session}
	if j.session != "" && j.result.Fault.Code == protocol.WorkerLost {
		j.result.Fault = protocol.WorkerLost.Faultf("%s; if the node is gone, so are the session and its variables", fault.Message).
			WithOperator(fault.Operator)
	}
}

func (j *job) onMessage(ctx context.Context, m *nats.Msg) {
	var p protocol.Packet
	switch {
	case len(m.Data) == 0: // a 503 for an earlier offer
	case m.Reply != j.attempt:
		j.conn.dismiss(m.Reply)
	case protocol.Decode(m.Data, &p) != nil:
	case p.Notice == protocol.NoticeRefused && p.Fault != nil:
		j.fail(p.Fault)
	default:
		j.onPacket(ctx, &p)
	}
}

func (j *job) onPacket(ctx context.Context, p *protocol.Packet) {
	envelopes := j.link.Receive(p, true, time.Now())
	j.link.Take()
	over := len(envelopes) > 0 && envelopes[len(envelopes)-1].Kind == protocol.KindResult
	for i := range envelopes {
		m := message.Open(&envelopes[i])
		j.host.Receive(m, over)
		switch m := m.(type) {
		case message.Started:
			j.session = m.ExecutionID
			j.onStarted(m)
		case message.Request:
			j.link.Send(message.Request{Body: j.body}.Envelope(), nil)
			j.body = nil
		case message.Confirm:
			if ctx.Err() == nil {
				j.link.Send(m.Envelope(), nil)
			}
		case message.Result:
			j.onResult(m)
			return
		}
	}
}

func (j *job) onResult(result message.Result) {
	if j.session != "" && result.ExecutionID == "" {
		j.session = ""
		if j.cancelled != nil {
			j.cancelled.Message += "; the session has ended and its variables are gone"
		}
	}
	switch {
	case result.Fault != nil && j.cancelled != nil:
		j.fail(j.cancelled)
	case result.Fault == nil && !json.Valid(result.Value):
		j.fail(protocol.WorkerCrashed.Faultf("the child process returned a result that is not JSON"))
	default:
		// A job that finished before its cancellation arrived has succeeded, and its caller must learn any execution id.
		j.result = &result
	}
}

// causedBy links a fault to the call whose error the program did not catch. Only a panic
// is wrapped: a handler's own error might match a code, such as NO_WORKERS, that says that nothing ran.
func causedBy(fault *protocol.Fault, entry host.Entry) *protocol.Fault {
	fault.Call, fault.ToolCode = entry.Number, entry.ErrorCode
	if entry.Panic != nil {
		return fault.Wrapping((*PanicError)(entry.Panic))
	}
	return fault
}

func errClosed() *protocol.Fault {
	return protocol.Cancelled.Faultf("the client was closed").Wrapping(bridge.ErrClosed)
}
