package client

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// cancelWait is how long a cancelled job waits for its last logs.
const cancelWait = 500 * time.Millisecond

// exchange is the caller's side of one request. It runs on the caller's goroutine.
type exchange struct {
	client   *Client
	dispatch dispatch
	host     *host

	// attempt is the one attempt that the caller is bound to. Only its calls are
	// performed, so a job that two nodes started has its effects once.
	attempt string
	link    *protocol.Link

	// cancelled is set once the caller has given up, and waits until giveUpAt for the node's last word.
	cancelled *protocol.Fault
	giveUpAt  time.Time

	done  bool
	fault *protocol.Fault
}

// do takes a request to its outcome.
func (c *Client) do(ctx context.Context, request *protocol.Request, h *host) (*Result, error) {
	ctx, span := c.startRequestSpan(ctx, request.Action)
	reply, inbox, stopListening := c.listen()
	defer stopListening()

	request.Credential, request.MaxMessage = c.cfg.Credential, c.bound()
	x := &exchange{client: c, host: h, dispatch: dispatch{
		client: c, offer: nats.Msg{Reply: reply, Header: traceHeader(ctx), Data: protocol.Encode(nil, request)},
		home: c.subjects.Run(), isRun: request.Action == protocol.ActionRun, lastWord: time.Now(),
	}}
	if !x.dispatch.isRun {
		x.dispatch.home = c.subjects.Execution(request.ExecutionID)
	}
	h.open(ctx, c)
	defer h.cancel() // even if OnEvent panics
	switch size := len(x.dispatch.offer.Data); {
	case size > request.MaxMessage:
		x.fault = protocol.TooLarge("the request", size, request.MaxMessage)
	case ctx.Err() != nil:
		x.fault = cancelledBy(ctx)
	case c.isClosed():
		x.fault = errClosed()
	default:
		x.run(ctx, inbox)
	}
	x.dispatch.dismissAllBut("")
	c.dismiss(x.attempt) // which also acknowledges the result
	result := h.close()

	endSpan(span, x.fault)
	if x.fault != nil {
		return result, x.fault
	}
	return result, nil
}

func (c *Client) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

func errClosed() *protocol.Fault { return protocol.Cancelled.Faultf("the client was closed") }

func cancelledBy(ctx context.Context) *protocol.Fault {
	return protocol.Cancelled.Faultf("the caller gave up: %v", context.Cause(ctx)).Wrapping(ctx.Err())
}

func (x *exchange) run(ctx context.Context, inbox <-chan *nats.Msg) {
	var alarm alarm.Alarm
	ctxDone, clientClosed := ctx.Done(), x.client.closed
	for !x.done {
		// Packets that wait here are not the node's silence, whatever kept this goroutine from them.
		for n := len(inbox); n > 0 && !x.done; n-- {
			x.onMessage(<-inbox)
		}
		if x.done {
			return
		}
		now := time.Now()
		next := x.advance(now)
		if x.done {
			return
		}
		alarm.Set(next, now)
		select {
		case m := <-inbox:
			x.onMessage(m)
		case <-x.host.finished:
			if len(x.host.calls) > 1 {
				runtime.Gosched() // answers that are nearly ready can share a packet
			}
			for _, answer := range x.host.collect() {
				x.link.Send(answer)
			}
		case <-alarm.C:
		case <-ctxDone:
			ctxDone = nil
			x.cancel(cancelledBy(ctx))
		case <-clientClosed:
			x.end(errClosed())
		}
	}
}

// advance sends what is due, and returns when more will be.
func (x *exchange) advance(now time.Time) time.Time {
	if x.link == nil {
		next, fault := x.dispatch.advance(now)
		if fault != nil {
			x.end(fault)
		}
		return next
	}
	next := x.link.Flush(now, func(packet []byte) {
		if errors.Is(x.client.tell(x.attempt, packet), nats.ErrMaxPayload) {
			x.end(protocol.TooLarge("after a change of NATS server, an answer", len(packet), x.client.bound()))
		}
	})
	switch {
	case x.done:
	case x.cancelled != nil && !now.Before(x.giveUpAt):
		x.end(x.cancelled)
	case x.cancelled != nil && x.giveUpAt.Before(next):
		next = x.giveUpAt
	case x.client.nc.IsClosed():
		x.end(protocol.WorkerLost.Faultf("the NATS connection closed during the job; the call log says what took effect"))
	case x.link.Silent(now):
		x.end(protocol.WorkerLost.Faultf("the node has been silent for %s; the call log says what took effect", protocol.Silence))
	}
	return next
}

func (x *exchange) end(fault *protocol.Fault) {
	if x.done, x.fault = true, fault; x.cancelled != nil {
		x.fault = x.cancelled
	}
}

func (x *exchange) cancel(fault *protocol.Fault) {
	if x.link == nil {
		x.end(fault)
		return
	}
	x.cancelled, x.giveUpAt = fault, time.Now().Add(cancelWait)
	x.link.Send(protocol.Message{Kind: protocol.KindCancel})
}

func (x *exchange) onMessage(m *nats.Msg) {
	now := time.Now()
	var p protocol.Packet
	switch {
	case len(m.Data) == 0:
		if x.link == nil && m.Header.Get("Status") == "503" {
			x.dispatch.onAbsence(now)
		}
		return
	case x.link != nil && m.Reply != x.attempt:
		x.client.dismiss(m.Reply)
		return
	case protocol.Decode(m.Data, &p) != nil:
		return
	case p.Notice == protocol.NoticeRefused && p.Fault != nil:
		x.end(p.Fault)
		return
	case x.link == nil && !x.onOfferAnswered(m.Reply, &p, now):
		return
	}
	messages := x.link.Receive(&p, now)
	// Calls that arrive together with the result are ones that the run has abandoned.
	over := len(messages) > 0 && messages[len(messages)-1].Kind == protocol.KindResult
	for i := range messages {
		switch m := &messages[i]; m.Kind {
		case protocol.KindStarted:
			x.link.SetBound(x.host.start(m))
		case protocol.KindConfirm:
			if x.cancelled == nil && x.host.ctx.Err() == nil {
				x.link.Send(protocol.Message{Kind: protocol.KindConfirm})
			}
		case protocol.KindResult:
			x.onResult(m)
			return
		default:
			x.host.handle(m, over)
		}
	}
}

// onOfferAnswered takes a packet that comes before the caller is bound, and reports whether it bound the caller.
func (x *exchange) onOfferAnswered(attempt string, p *protocol.Packet, now time.Time) bool {
	d := &x.dispatch
	switch {
	case p.Notice == protocol.NoticeDone && !d.isRun:
		x.end(nil)
	case p.Notice == protocol.NoticeFull:
		d.onFull(attempt, p.Fault, now)
	case !x.client.subjects.IsAttempt(attempt):
	case p.Seq == 0:
		if d.onQueued(attempt, now); p.Notice == "" { // a heartbeat, which wants one in return
			_ = x.client.tell(attempt, protocol.Encode(nil, &protocol.Packet{}))
		}
	default:
		x.attempt, x.link = attempt, protocol.NewLink(x.client.bound(), now)
		d.dismissAllBut(attempt)
		return true
	}
	return false
}

func (x *exchange) onResult(m *protocol.Message) {
	switch {
	case m.Fault != nil:
		x.end(m.Fault)
	case !json.Valid(m.Value):
		x.end(protocol.WorkerCrashed.Faultf("the child process returned a result that is not JSON"))
	default:
		// A job that finished before its cancellation arrived has succeeded, and its caller must learn any execution id.
		x.done = true
		x.host.result.Value, x.host.result.ExecutionID, x.host.result.Handles = m.Value, m.ExecutionID, m.Handles
	}
}
