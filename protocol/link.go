package protocol

import (
	"slices"
	"time"
)

// The timing of a link.
const (
	// Heartbeat is the longest that either end stays quiet.
	Heartbeat = time.Second
	// Silence is how long either end waits for a packet before it gives the other up.
	Silence = 10 * time.Second

	// ackDelay lets an acknowledgement ride on the next packet, up to ackBytes received.
	ackDelay = 50 * time.Millisecond
	ackBytes = 1 << 20
	// lazyDelay lets messages that nobody waits for share a packet.
	lazyDelay = 5 * time.Millisecond
	// A packet is sent again after twice the usual round trip and at least resendDelay,
	// doubling up to Heartbeat, plus resendPerMiB for what is in flight.
	resendDelay  = 250 * time.Millisecond
	resendPerMiB = 50 * time.Millisecond
	// window bounds the bytes in flight. It stays well under the 64 MiB at which NATS drops a slow subscriber's messages.
	window = 8 << 20
	// envelope is the most that a message's encoding adds to its Size.
	envelope = 256
	// packetTarget is where batching stops paying.
	packetTarget = 256 << 10
)

// Link is one end of the conversation between a caller and a node. It delivers messages exactly once and in
// order over a channel that loses, repeats and reorders packets.
//
// It does no I/O and reads no clock. Its owner calls [Link.Flush] after sending
// or receiving, and again at the time that Flush returns. It is not safe for
// concurrent use.
type Link struct {
	target int

	queue    []Message
	queued   int // bytes
	sendAt   time.Time
	lastSeq  uint64
	unacked  [][]byte // encoded packets, the last of which is lastSeq
	inFlight int      // bytes
	resendAt time.Time
	backoff  time.Duration
	lastSent time.Time
	// roundTrip is smoothed from one packet at a time: the one numbered timed, first sent at timedAt.
	roundTrip time.Duration
	timed     uint64
	timedAt   time.Time

	received  uint64
	owed      int // bytes received and not yet acknowledged
	ackAt     time.Time
	lastHeard time.Time
}

// NewLink starts a link on which no message's Size exceeds bound.
func NewLink(bound int, now time.Time) *Link {
	return &Link{target: min(bound, packetTarget), lastSent: now, lastHeard: now, backoff: resendDelay}
}

// SetBound changes the bound, as when the other end has told its own.
func (l *Link) SetBound(bound int) { l.target = min(bound, packetTarget) }

// Send queues a message for the next flush, whatever time that is given.
func (l *Link) Send(m Message) { l.enqueue(m, time.Time{}) }

// SendSoon queues a message that may wait a few milliseconds to share a packet.
func (l *Link) SendSoon(m Message, now time.Time) { l.enqueue(m, now.Add(lazyDelay)) }

func (l *Link) enqueue(m Message, due time.Time) {
	if len(l.queue) == 0 || due.Before(l.sendAt) {
		l.sendAt = due
	}
	l.queue = append(l.queue, m)
	l.queued += m.Size() + envelope
}

// Receive takes a packet from the other end, and returns its messages if they are the next in order.
func (l *Link) Receive(p *Packet, now time.Time) []Message {
	l.lastHeard = now
	acked := l.lastSeq - uint64(len(l.unacked))
	if p.Ack > acked && p.Ack <= l.lastSeq {
		for _, data := range l.unacked[:p.Ack-acked] {
			l.inFlight -= len(data)
		}
		l.unacked = slices.Delete(l.unacked, 0, int(p.Ack-acked))
		if l.timed != 0 && p.Ack >= l.timed {
			// After a loss this is too long, which only delays a resend, and by at most a heartbeat.
			sample := now.Sub(l.timedAt)
			l.roundTrip, l.timed = max(sample, (l.roundTrip+sample)/2), 0
		}
		l.backoff = min(max(2*l.roundTrip, resendDelay), Heartbeat)
		l.armResend(now)
	}
	if p.Seq == 0 {
		return nil
	}
	if l.ackAt.IsZero() {
		l.ackAt = now.Add(ackDelay)
	}
	if p.Seq != l.received+1 {
		return nil // a repeat, or after a gap: the sender goes back to the gap
	}
	l.received++
	for i := range p.Messages {
		l.owed += p.Messages[i].Size() + envelope
	}
	if l.owed >= ackBytes {
		l.ackAt = now
	}
	return p.Messages
}

// Flush publishes whatever is due, and returns when to call it next.
func (l *Link) Flush(now time.Time, publish func(packet []byte)) (next time.Time) {
	if len(l.unacked) > 0 && !now.Before(l.resendAt) {
		for _, data := range l.unacked {
			publish(data)
		}
		l.backoff = min(2*l.backoff, Heartbeat)
		l.armResend(now)
	}
	for l.canSend() && !now.Before(l.sendAt) {
		publish(l.number(now))
	}
	if !now.Before(l.ackOrHeartbeatAt()) {
		publish(Encode(nil, l.stamp(&Packet{}, now)))
	}

	next = l.ackOrHeartbeatAt()
	if len(l.unacked) > 0 && l.resendAt.Before(next) {
		next = l.resendAt
	}
	if l.canSend() && l.sendAt.Before(next) {
		next = l.sendAt
	}
	return next
}

func (l *Link) canSend() bool { return len(l.queue) > 0 && l.inFlight < window }

func (l *Link) ackOrHeartbeatAt() time.Time {
	heartbeat := l.lastSent.Add(Heartbeat)
	if !l.ackAt.IsZero() && l.ackAt.Before(heartbeat) {
		return l.ackAt
	}
	return heartbeat
}

// number turns the head of the queue into the next packet.
func (l *Link) number(now time.Time) []byte {
	count, size := 0, 0
	for count < min(len(l.queue), MaxBatch) {
		cost := l.queue[count].Size() + envelope
		if count > 0 && size+cost > l.target {
			break
		}
		count, size = count+1, size+cost
	}
	l.lastSeq++
	if l.timed == 0 {
		l.timed, l.timedAt = l.lastSeq, now
	}
	data := Encode(make([]byte, 0, size), l.stamp(&Packet{Seq: l.lastSeq, Messages: l.queue[:count]}, now))
	clear(l.queue[:count])
	if count == len(l.queue) {
		l.queue = l.queue[:0]
	} else {
		l.queue = l.queue[count:]
	}
	l.queued -= size
	l.unacked = append(l.unacked, data)
	l.inFlight += len(data)
	if len(l.unacked) == 1 {
		l.armResend(now)
	}
	return data
}

func (l *Link) stamp(p *Packet, now time.Time) *Packet {
	p.Ack = l.received
	l.lastSent, l.ackAt, l.owed = now, time.Time{}, 0
	return p
}

func (l *Link) armResend(now time.Time) {
	l.resendAt = now.Add(l.backoff + time.Duration(l.inFlight>>20)*resendPerMiB)
}

// Silent reports whether the other end has been quiet for longer than [Silence].
func (l *Link) Silent(now time.Time) bool { return now.Sub(l.lastHeard) >= Silence }

// Backlog is how many bytes the other end has yet to acknowledge. Zero means that it has everything.
func (l *Link) Backlog() int { return l.queued + l.inFlight }
