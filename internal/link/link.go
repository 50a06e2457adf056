// Package link carries a job's messages, whatever their size, exactly once and in order.
//
// Small messages are pushed over a [protocol.Link]. A large one is only announced there, and its
// receiver fetches the value in fragments, once it has the memory and as fast as the network
// delivers. So nothing large is ever queued in NATS, and other packets pass it.
//
// The package does no I/O and reads no clock.
package link

import (
	"math"
	"slices"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
)

const (
	// MaxPush bounds what a link has pushed and not had acknowledged, and so the size of a message that is pushed.
	MaxPush = 32 << 10
	// MaxBurst is how many packets of transfers an owner must be able to queue, for none to be dropped.
	MaxBurst = 2*maxWants + 16
	// envelope is the most that a message's encoding adds to its Size.
	envelope = 256
	// maxTransfer bounds the time that one value may take, however steadily it comes.
	maxTransfer = 15 * time.Minute
)

// Config describes one end of a link.
type Config struct {
	// Flow is that of the NATS connection. Peer is the other end's subject, whose stem names its connection.
	Flow *Flow
	Peer string
	// MaxPacket returns the largest message that fits one NATS message, which a move to another server may change.
	MaxPacket func() int
	// Bound is the largest message that may come in fragments, or zero for none. A caller's counts from when the node's first message agrees.
	Bound int
	// OnNode says that this is a node's end. Only a node may leave an announced value waiting, or withdraw one.
	OnNode bool
}

// Link is one end of the conversation between a caller and a node. Its owner calls [Link.Flush] after
// any other method, and again at the time that Flush returns. It is not safe for concurrent use, and must be closed.
type Link struct {
	cfg      Config
	numbered *protocol.Link
	// bound is the largest message that the peer may announce. Zero means that it knows no fragments.
	bound int
	// maxPacket is the last reading of ours, lowered to the peer's.
	maxPacket, peerMaxPacket int
	// pushed is what the flow has been told of numbered's backlog.
	pushed int

	// queue waits behind out, since a large value holds back the messages that follow it.
	queue []queued
	out   *outgoing
	// whenAcked is for large messages that had to be pushed.
	whenAcked []func()
	in        *incoming
	// sent and received count the values that have been announced.
	sent, received int
	fault          *protocol.Fault
}

type queued struct {
	protocol.Message
	// done, if set, is called once the link has no more use for the message.
	done func()
}

// New starts a link.
func New(cfg Config, now time.Time) *Link {
	l := &Link{cfg: cfg, numbered: protocol.NewLink(0, now), peerMaxPacket: math.MaxInt}
	if cfg.OnNode {
		l.bound = cfg.Bound
	}
	l.readMaxPacket()
	return l
}

func (l *Link) readMaxPacket() int {
	l.maxPacket = min(l.cfg.MaxPacket(), l.peerMaxPacket)
	l.numbered.SetBound(l.maxPacket)
	return l.maxPacket
}

// Send queues a message. done, if set, is called once the link has no more use for it.
func (l *Link) Send(m protocol.Message, done func()) {
	switch {
	case l.bound == 0 && done != nil:
		l.numbered.Send(m)
		l.whenAcked = append(l.whenAcked, done)
	case l.bound == 0, isControl(m.Kind), done == nil && l.claimNextPush(&m):
		l.numbered.Send(m)
	default:
		l.queue = append(l.queue, queued{m, done})
	}
}

// SendSoon queues a message that may wait a few milliseconds to share a packet.
func (l *Link) SendSoon(m protocol.Message, now time.Time) {
	if l.bound == 0 || l.claimNextPush(&m) {
		l.numbered.SendSoon(m, now)
	} else {
		l.queue = append(l.queue, queued{Message: m})
	}
}

// isControl reports whether a message may pass others. Taking such a message twice does no harm.
func isControl(kind protocol.Kind) bool {
	return kind == protocol.KindCancel || kind == protocol.KindTaken
}

func (l *Link) claimNextPush(m *protocol.Message) bool {
	return l.out == nil && len(l.queue) == 0 && l.claimPush(m.Size())
}

// claimPush reports whether a message may be pushed, and if so counts it against the flow at once, before other links ask.
func (l *Link) claimPush(size int) bool {
	if l.numbered.Backlog()+size > MaxPush {
		return false
	}
	if size <= min(alwaysPushed, l.maxPacket) {
		return true
	}
	l.reportPushed(l.numbered.Backlog())
	if size > l.readMaxPacket() || !l.cfg.Flow.mayPush(size) {
		return false
	}
	l.reportPushed(l.pushed + size)
	return true
}

func (l *Link) reportPushed(backlog int) {
	if backlog != l.pushed {
		l.cfg.Flow.pushed.Add(int64(backlog - l.pushed))
		l.pushed = backlog
	}
}

// Receive takes a packet from the other end, and returns the messages that are next in order.
// Without accept, it leaves those that were pushed for the peer to send again, and acts only on a cancel or a taken.
func (l *Link) Receive(p *protocol.Packet, accept bool, now time.Time) []protocol.Message {
	var messages []protocol.Message
	if !accept && len(p.Messages) > 0 {
		l.numbered.Receive(&protocol.Packet{Ack: p.Ack}, now)
		messages = slices.DeleteFunc(p.Messages, func(m protocol.Message) bool { return !isControl(m.Kind) })
	} else {
		messages = l.numbered.Receive(p, now)
	}
	switch {
	case p.Want != nil && l.out != nil:
		l.out.onWant(*p.Want, now)
	case p.Fragment != nil && l.in != nil && l.in.onFragment(*p.Fragment, p.Data, now):
		return append(l.sift(messages), l.assembled()...)
	}
	return l.sift(messages)
}

// sift deals with the messages that are the link's own, and returns the rest.
func (l *Link) sift(messages []protocol.Message) []protocol.Message {
	rest := messages[:0]
	for _, m := range messages {
		switch {
		case m.ValueSize != 0:
			l.onAnnounced(m)
		case m.Kind == protocol.KindTaken && l.out != nil && m.ID == l.sent:
			l.endOutgoing()
		case m.Kind == protocol.KindWithdrawn && !l.cfg.OnNode:
			l.Drop()
		case m.Kind == protocol.KindStarted && !l.cfg.OnNode:
			l.bound = max(min(l.cfg.Bound, m.MaxFragmented), 0)
			if m.MaxMessage > 0 {
				l.peerMaxPacket = m.MaxMessage
			}
			l.readMaxPacket()
			rest = append(rest, m)
		case m.Kind != protocol.KindTaken:
			rest = append(rest, m)
		}
	}
	return rest
}

// Flush publishes whatever is due, and returns when to call it next.
func (l *Link) Flush(now time.Time, publish func(packet []byte)) (next time.Time) {
	l.sendQueued(now)
	next = l.numbered.Flush(now, publish)
	backlog := l.numbered.Backlog()
	l.reportPushed(backlog)
	if backlog == 0 {
		l.callWhenAcked()
	}
	if l.out != nil && len(l.out.wants) > 0 {
		l.out.serve(l.readMaxPacket(), publish)
	}
	if l.in != nil && l.in.fetching() {
		if probeAt := l.in.ask(l.readMaxPacket(), now, publish); probeAt.Before(next) {
			next = probeAt
		}
	}
	return next
}

func (l *Link) callWhenAcked() {
	for _, done := range l.whenAcked {
		done()
	}
	l.whenAcked = nil
}

// Silent reports whether the other end has been quiet for longer than [protocol.Silence].
func (l *Link) Silent(now time.Time) bool { return l.numbered.Silent(now) }

// Fault says why the link cannot go on although the other end is heard, or is nil.
func (l *Link) Fault(now time.Time) *protocol.Fault {
	switch {
	case l.fault != nil:
		return l.fault
	case l.in != nil && l.in.fetching():
		return l.in.progress.fault(len(l.in.data), now)
	case l.out != nil && l.cfg.OnNode:
		return l.out.progress.fault(len(l.out.data), now)
	}
	return nil
}

// progress is when a transfer began, and when it last got further.
type progress struct{ began, last time.Time }

func (p progress) fault(size int, now time.Time) *protocol.Fault {
	const stalled = "the transfer of a value of %s %s %s; send less at a time; the call log says what took effect"
	const advice = "check the network"
	switch {
	case now.Sub(p.last) >= protocol.Silence:
		return protocol.WorkerLost.Faultf(stalled, format.Size(int64(size)), "stood still for", protocol.Silence).WithOperator(advice)
	case now.Sub(p.began) >= maxTransfer:
		return protocol.WorkerLost.Faultf(stalled, format.Size(int64(size)), "was not over in", maxTransfer).WithOperator(advice)
	}
	return nil
}

// Transferring reports whether a value is announced and not yet taken.
func (l *Link) Transferring() bool { return l.out != nil }

// Backlog is how many bytes the other end has yet to acknowledge, leaving out messages that
// were sent with a done function. It is zero only if the other end has everything.
func (l *Link) Backlog() int {
	backlog := l.numbered.Backlog()
	for i := range l.queue {
		if backlog += envelope; l.queue[i].done == nil {
			backlog += l.queue[i].Size()
		}
	}
	if l.out != nil {
		if backlog += envelope; len(l.out.done) == 0 {
			backlog += len(l.out.data)
		}
	}
	return backlog
}

// Close gives back all that the link holds.
func (l *Link) Close() {
	l.Drop()
	if l.out != nil {
		l.endOutgoing()
	}
	for _, q := range l.queue {
		q.finish()
	}
	l.queue = nil
	l.callWhenAcked()
	l.reportPushed(0)
}

func (q queued) finish() {
	if q.done != nil {
		q.done()
	}
}
