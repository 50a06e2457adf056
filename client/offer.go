package client

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client/internal/bridge"
	"github.com/paddock/paddock/client/internal/dispatch"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// accepted is the packet that ended a search: a job's first, or the notice that a release is done.
type accepted struct {
	attempt string
	packet  *protocol.Packet
}

// offer publishes a request, as often and wherever dispatch says, until a node accepts it.
func (c *connection) offer(ctx context.Context, box *mailbox, request *protocol.Request, header nats.Header) (winner accepted, fault *protocol.Fault) {
	data := protocol.Encode(nil, request)
	if len(data) > request.MaxMessage {
		return accepted{}, protocol.TooLarge("the request", len(data), request.MaxMessage)
	}
	wanted := dispatch.Request{Subject: c.subjects.Run(), Size: len(data), Memory: request.Limits.Memory}
	if request.Program != nil {
		wanted.Retain = request.Program.Retain
	} else {
		wanted.Subject, wanted.Pinned = c.subjects.Execution(request.ExecutionID), true
	}
	search := dispatch.New(&c.fleet, wanted, time.Now())
	defer func() {
		for attempt := range search.Attempts() {
			if attempt != winner.attempt {
				c.dismiss(attempt)
			}
		}
	}()

	var wake alarm.Alarm
	for ctx.Err() == nil {
		// Answers that wait here are not the fleet's silence.
		for range len(box.messages) {
			if winner, fault = c.onAnswer(search, request.Action, <-box.messages); winner.packet != nil || fault != nil {
				return winner, fault
			}
		}
		now := time.Now()
		target, next, hopeless := search.Advance(now, c.state())
		if hopeless != nil {
			return accepted{}, hopeless
		}
		if target != dispatch.Nowhere {
			offer := nats.Msg{Subject: wanted.Subject, Reply: box.subject, Header: header, Data: data}
			if target == dispatch.Idle {
				offer.Subject = c.subjects.Idle()
			}
			// The next offer makes up for any other failure.
			if errors.Is(c.nc.PublishMsg(&offer), nats.ErrMaxPayload) {
				return accepted{}, protocol.TooLarge("the request", len(data), c.bound())
			}
		}
		wake.Set(next, now)
		select {
		case m := <-box.messages:
			if winner, fault = c.onAnswer(search, request.Action, m); winner.packet != nil || fault != nil {
				return winner, fault
			}
		case <-wake.C:
		case <-ctx.Done():
		case <-c.closed:
			return accepted{}, errClosed()
		}
	}
	return accepted{}, bridge.CancelledBy(ctx)
}

// onAnswer tells the search what a message says, unless the message ends it.
func (c *connection) onAnswer(search *dispatch.Dispatch, action protocol.Action, m *nats.Msg) (accepted, *protocol.Fault) {
	now, p := time.Now(), new(protocol.Packet)
	switch {
	case len(m.Data) == 0 && m.Header.Get("Status") == "503":
		search.NoResponders(now)
	case protocol.Decode(m.Data, p) != nil:
	case p.Notice == protocol.NoticeRefused && p.Fault != nil && action == protocol.ActionDurable && isUnknownAction(p.Fault):
		search.Declined(m.Reply, dispatch.ErrOldNode, now)
	case p.Notice == protocol.NoticeRefused && p.Fault != nil:
		return accepted{}, p.Fault
	case p.Notice == protocol.NoticeDone && action == protocol.ActionRelease:
		return accepted{packet: p}, nil
	case p.Notice == protocol.NoticeFull:
		search.Declined(m.Reply, p.Fault, now)
	case !c.subjects.IsAttempt(m.Reply):
	case p.Seq > 0:
		return accepted{m.Reply, p}, nil
	default:
		search.Waiting(m.Reply, now)
		if p.Notice == "" { // a heartbeat, which wants one in return
			_ = c.tell(m.Reply, protocol.Encode(nil, &protocol.Packet{}))
		}
	}
	return accepted{}, nil
}

// isUnknownAction recognises the refusal of a node that is older than the request's action.
func isUnknownAction(fault *protocol.Fault) bool {
	return fault.Code == protocol.InvalidRequest && strings.HasSuffix(fault.Message, "is not served on this subject")
}
