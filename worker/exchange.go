package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/protocol"
)

// farewell is how long a node whose grace is over keeps trying to say so.
const farewell = 500 * time.Millisecond

// exchange is the node's side of one attempt at a request. One goroutine owns it.
type exchange struct {
	node *Node
	// group counts this exchange for the node's shutdown.
	group *sync.WaitGroup
	// reply is the caller's subject for this job, and attempt is ours.
	reply, attempt string
	// offeredIdle says that the request came to the idle group, so that it must not be queued.
	offeredIdle bool
	onStatus    bool
	size        int
	// bound is the message bound that both ends can keep.
	bound int
	// ctx carries the request's span.
	ctx  context.Context
	link *protocol.Link
	// inbox has room for an answer to every call in flight, each in a packet of its own.
	inbox chan []byte
	alarm alarm.Alarm
	held  int

	// confirmed says that the caller has bound itself to this attempt.
	confirmed bool
	cancelled bool
	// gone says that the caller has closed the exchange or fallen silent.
	gone bool
}

func (n *Node) newExchange(m *nats.Msg, request *protocol.Request) *exchange {
	bound := protocol.MessageBound(n.cfg.MaxMessage, n.nc.MaxPayload())
	bound = min(bound, max(cmp.Or(request.MaxMessage, bound), 1<<10))
	return &exchange{
		node: n, reply: m.Reply, attempt: n.subjects.Attempts(n.id) + rand.Text(),
		offeredIdle: m.Subject == n.subjects.Idle(), onStatus: m.Subject == n.subjects.Status(),
		size: len(m.Data), bound: bound, ctx: remoteContext(m.Header),
		link: protocol.NewLink(bound, time.Now()), inbox: make(chan []byte, 2*n.cfg.MaxInFlight+16),
	}
}

// hold sets how many bytes this exchange counts for in the node's budget.
func (x *exchange) hold(bytes int) {
	x.node.held.Add(int64(bytes - x.held))
	x.held = bytes
}

func (x *exchange) notify(p *protocol.Packet) { x.node.notify(x.reply, x.attempt, p) }

func (x *exchange) send(m protocol.Message)     { x.link.Send(m) }
func (x *exchange) sendSoon(m protocol.Message) { x.link.SendSoon(m, time.Now()) }

// flush publishes what is due, and sets the alarm for the link's next need or for wake, if that is sooner.
func (x *exchange) flush(now, wake time.Time) {
	x.gone = x.gone || x.link.Silent(now)
	next := x.link.Flush(now, func(packet []byte) {
		// While the connection is down, resends would only pile up in its buffer.
		if x.gone || !x.node.nc.IsConnected() {
			return
		}
		// The link makes up for any other failure.
		if errors.Is(x.node.nc.PublishRequest(x.reply, x.attempt, packet), nats.ErrMaxPayload) {
			x.notify(refusal(protocol.TooLarge("after a change of NATS server, a message", len(packet), protocol.MessageBound(x.bound, x.node.nc.MaxPayload()))))
		}
	})
	if !wake.IsZero() && wake.Before(next) {
		next = wake
	}
	x.alarm.Set(next, now)
}

// receive takes a packet, notes what it says about the exchange, and returns its
// messages. With accept false, the caller is heard but has to send them again.
func (x *exchange) receive(data []byte, accept bool) []protocol.Message {
	var p protocol.Packet
	if protocol.Decode(data, &p) != nil {
		return nil
	}
	if p.Notice == protocol.NoticeClose {
		x.gone = true
		return nil
	}
	if !accept {
		p.Seq = 0
	}
	messages := x.link.Receive(&p, time.Now())
	for i := range messages {
		x.confirmed = x.confirmed || messages[i].Kind == protocol.KindConfirm
		x.cancelled = x.cancelled || messages[i].Kind == protocol.KindCancel
	}
	return messages
}

var (
	errCancelled = protocol.Cancelled.Faultf("the caller cancelled the job")
	errAborted   = protocol.WorkerLost.Faultf("the node shut down before the job finished; the call log says what took effect")
)

// await keeps the exchange alive until ready returns true, and then returns nil.
// ready is asked again whenever a packet arrives or wake fires. Otherwise await
// returns the fault that ends the wait: the caller's leaving, the cause of ctx
// ending, or late at the deadline.
func (x *exchange) await(ctx context.Context, wake <-chan struct{}, ready func() bool, deadline time.Time, late *protocol.Fault) *protocol.Fault {
	for {
		now := time.Now()
		switch {
		case x.gone || x.cancelled:
			return errCancelled
		case ready():
			return nil
		case ctx.Err() != nil:
			return causeOf(ctx)
		case !deadline.IsZero() && !now.Before(deadline):
			return late
		}
		if x.flush(now, deadline); x.gone {
			continue
		}
		select {
		case data := <-x.inbox:
			x.receive(data, true)
		case <-wake:
		case <-x.alarm.C:
		case <-ctx.Done():
		}
	}
}

// awaitClosed waits for a channel to be closed, telling the caller that its job is queued if it has to wait.
func (x *exchange) awaitClosed(ctx context.Context, c <-chan struct{}, deadline time.Time) *protocol.Fault {
	if isClosed(c) {
		return nil
	}
	x.notify(&protocol.Packet{Notice: protocol.NoticeQueued})
	return x.await(ctx, c, func() bool { return isClosed(c) }, deadline, protocol.QueueOverflow.Faultf(
		"the job waited %s for its turn; try again later, add nodes, or raise --slots or --queue-wait", x.node.cfg.QueueWait))
}

// awaitConfirmation waits for the caller's answer to a confirm message.
func (x *exchange) awaitConfirmation(ctx context.Context) *protocol.Fault {
	return x.await(ctx, nil, func() bool { return x.confirmed }, time.Now().Add(protocol.Silence),
		protocol.Cancelled.Faultf("the caller did not confirm the job"))
}

// linger resends the last messages until the caller has them, or for as long as a silence.
func (x *exchange) linger() {
	x.hold(x.link.Backlog())
	deadline, aborted := time.Now().Add(protocol.Silence), x.node.aborted.Done()
	for now := time.Now(); !x.gone && x.link.Backlog() > 0 && now.Before(deadline); now = time.Now() {
		x.flush(now, deadline)
		select {
		case data := <-x.inbox:
			x.receive(data, true)
		case <-x.alarm.C:
		case <-aborted:
			deadline, aborted = now.Add(farewell), nil
		}
	}
}

// causeOf returns the fault that a context was cancelled with.
func causeOf(ctx context.Context) *protocol.Fault {
	fault, _ := errors.AsType[*protocol.Fault](context.Cause(ctx))
	return fault
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
