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
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// accepted is the packet that ended a search: a job's first, or the notice that a release is done.
type accepted struct {
	attempt string
	packet  *protocol.Packet
	// body is what the node may ask for, if the request is large.
	body []byte
}

// offered is a request as it is published. Of a large one that is only the head, until a node turns out to be too old for that.
type offered struct {
	request    *protocol.Request
	data, body []byte
	// size is that of the whole.
	size    int
	partial bool
}

func newOffered(request *protocol.Request) *offered {
	o := &offered{request: request}
	limit := min(link.MaxPush, request.MaxMessage)
	if leastSize(request) <= limit {
		if o.data = protocol.Encode(nil, request); len(o.data) <= limit {
			o.size = len(o.data)
			return o
		}
	}
	head := *request
	head.Action, head.Args, o.body = protocol.ActionLarge, nil, request.Args
	if p := request.Program; p != nil {
		head.Program = &protocol.Program{Outbound: p.Outbound, Retain: p.Retain, Session: p.Session}
		o.body = protocol.Encode(make([]byte, 0, leastSize(request)+link.MaxPush), p)
	}
	head.Size = len(o.body)
	o.data = protocol.Encode(nil, &head)
	o.size, o.partial = len(o.data)+len(o.body), true
	return o
}

// leastSize spares a large request from being encoded only to be measured.
func leastSize(request *protocol.Request) int {
	size := len(request.Args)
	if p := request.Program; p != nil {
		size += len(p.Code) + len(p.Input)
		for _, text := range p.Modules {
			size += len(text)
		}
	}
	return size
}

// onOldNode takes the refusal of a node that does not know the offer's action, and returns what to report if no other serves it.
// That is nil if the request can be offered whole.
func (o *offered) onOldNode() *protocol.Fault {
	switch {
	case o.partial && o.size > o.request.MaxMessage:
		return protocol.PayloadTooLarge.Faultf("the request is %s, and the nodes that answered are too old to take more than %s; send less",
			format.Size(int64(o.size)), format.Size(int64(o.request.MaxMessage))).
			WithOperator("upgrade the nodes to this release of Paddock")
	case o.partial:
		o.data, o.partial = protocol.Encode(nil, o.request), false
		return nil
	}
	return protocol.NoWorkers.Faultf("the nodes that answered are too old for this request").
		WithOperator("upgrade them to this release of Paddock")
}

// offer publishes a request, as often and wherever dispatch says, until a node accepts it.
func (c *connection) offer(ctx context.Context, box *mailbox, request *protocol.Request, header nats.Header) (winner accepted, fault *protocol.Fault) {
	o := newOffered(request)
	if o.size > c.maxMessage {
		return accepted{}, protocol.TooLarge("the request", o.size, c.maxMessage)
	}
	wanted := dispatch.Request{Subject: c.subjects.Run(), Size: len(o.data), Memory: request.Limits.Memory}
	if p := request.Program; p != nil {
		wanted.Retain, wanted.Session = p.Retain || p.Session, p.Session
	}
	if request.ExecutionID != "" {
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
			if winner, fault = c.onAnswer(search, o, <-box.messages); winner.packet != nil || fault != nil {
				return winner, fault
			}
		}
		now := time.Now()
		target, next, hopeless := search.Advance(now, c.state())
		if hopeless != nil {
			return accepted{}, hopeless
		}
		if target != dispatch.Nowhere {
			offer := nats.Msg{Subject: wanted.Subject, Reply: box.subject, Header: header, Data: o.data}
			if target == dispatch.Idle {
				offer.Subject = c.subjects.Idle()
			}
			// The next offer makes up for any other failure.
			if errors.Is(c.nc.PublishMsg(&offer), nats.ErrMaxPayload) {
				return accepted{}, protocol.TooLarge("the request", len(o.data), c.maxPacket())
			}
		}
		wake.Set(next, now)
		select {
		case m := <-box.messages:
			if winner, fault = c.onAnswer(search, o, m); winner.packet != nil || fault != nil {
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
func (c *connection) onAnswer(search *dispatch.Dispatch, o *offered, m *nats.Msg) (accepted, *protocol.Fault) {
	now, p := time.Now(), new(protocol.Packet)
	switch {
	case len(m.Data) == 0 && m.Header.Get("Status") == "503":
		search.NoResponders(now)
	case protocol.Decode(m.Data, p) != nil:
	case p.Notice == protocol.NoticeRefused && p.Fault != nil && (o.body != nil || o.request.Action == protocol.ActionExtended) && isUnknownAction(p.Fault):
		reason := o.onOldNode()
		search.TooOld(m.Reply, reason, len(o.data), now)
	case p.Notice == protocol.NoticeRefused && p.Fault != nil:
		return accepted{}, p.Fault
	case p.Notice == protocol.NoticeDone && o.request.Action == protocol.ActionRelease:
		return accepted{packet: p}, nil
	case p.Notice == protocol.NoticeFull:
		search.Declined(m.Reply, p.Fault, now)
	case message.IsRewritten(m.Reply):
		return accepted{}, message.Rewritten()
	case !c.subjects.IsAttempt(m.Reply):
	case p.Seq > 0:
		return accepted{m.Reply, p, o.body}, nil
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
