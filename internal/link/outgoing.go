package link

import (
	"time"

	"github.com/paddock/paddock/protocol"
)

const (
	// maxBatch bounds the messages that travel as one value, which saves a round trip for each.
	maxBatch = 1 << 20
	// maxServed is how many times over a value may be fetched. A peer cannot make a sender work without end.
	maxServed = 8
)

// outgoing is a value that has been announced. The sender only answers wants, until the value is taken.
type outgoing struct {
	number int
	// head is the announcement, and data the value.
	head protocol.Message
	data []byte
	done []func()

	wants []protocol.Range
	// served counts the bytes sent, and reached is the end of the furthest.
	served, reached int
	progress        progress
}

// sendQueued pushes the messages that may be pushed now, and announces the first that may not.
func (l *Link) sendQueued(now time.Time) {
	for l.out == nil && len(l.queue) > 0 {
		count := 1
		if first := l.queue[0]; l.claimPush(first.Size()) {
			l.numbered.Send(first.Message)
			first.finish()
		} else {
			count = l.announce(now)
		}
		clear(l.queue[:count])
		l.queue = l.queue[count:]
	}
}

// announce makes a value of the first messages in the queue, and returns how many.
func (l *Link) announce(now time.Time) int {
	l.sent++
	out := &outgoing{number: l.sent, progress: progress{now, now}}
	var batch []protocol.Message
	size := 0
	for _, q := range l.queue[:min(len(l.queue), protocol.MaxBatch)] {
		cost := q.Size() + envelope
		if len(batch) > 0 && size+cost > maxBatch {
			break
		}
		batch, size = append(batch, q.Message), size+cost
		if q.done != nil {
			out.done = append(out.done, q.done)
		}
	}
	// A lone message's value is sent from where it is.
	out.head, out.data = batch[0], batch[0].Value
	out.head.Value = nil
	if len(batch) > 1 || len(out.data) == 0 || out.head.Size() > min(alwaysPushed, l.maxPacket) {
		out.head = protocol.Message{Kind: protocol.KindBatch}
		out.data = protocol.Encode(make([]byte, 0, size), &protocol.Packet{Messages: batch})
	}
	out.head.ValueSize = len(out.data)
	l.numbered.Send(out.head)
	l.out = out
	return len(batch)
}

func (o *outgoing) onWant(want protocol.Range, now time.Time) {
	valid := want.Value == o.number && want.Offset >= 0 && want.Size >= 0 && want.Offset <= len(o.data) && want.Size <= len(o.data)-want.Offset
	if !valid || len(o.wants) >= 2*maxWants || o.served > maxServed*len(o.data)+maxWindow {
		return
	}
	o.wants = append(o.wants, want)
	if want.Size > 0 {
		o.progress.last = now
	}
}

func (o *outgoing) serve(maxPacket int, publish func([]byte)) {
	for _, fragment := range o.wants {
		fragment.Size = min(fragment.Size, maxPacket, maxFragment)
		end := fragment.Offset + fragment.Size
		o.served, o.reached = o.served+fragment.Size, max(o.reached, end)
		publish(protocol.Encode(make([]byte, 0, fragment.Size+envelope), &protocol.Packet{Fragment: &fragment, Data: o.data[fragment.Offset:end]}))
	}
	o.wants = o.wants[:0]
}

func (l *Link) endOutgoing() {
	for _, done := range l.out.done {
		done()
	}
	l.out = nil
}

// Withdraw takes back messages that the other end cannot have received yet. replace returns what to send
// in a message's place, or false to keep it.
func (l *Link) Withdraw(replace func(*protocol.Message) (protocol.Message, bool)) {
	for i, q := range l.queue {
		if m, ok := replace(&q.Message); ok {
			q.finish()
			l.queue[i] = queued{Message: m}
		}
	}
	if l.out == nil || l.out.reached == len(l.out.data) {
		return
	}
	var again []queued
	withdrawn := false
	messages, _ := unpack(l.out.head, l.out.data) // a batch of ours can be decoded
	for _, m := range messages {
		if other, ok := replace(&m); ok {
			m, withdrawn = other, true
		}
		again = append(again, queued{Message: m})
	}
	if withdrawn {
		l.endOutgoing()
		l.numbered.Send(protocol.Message{Kind: protocol.KindWithdrawn})
		l.queue = append(again, l.queue...)
	}
}
