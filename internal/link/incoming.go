package link

import (
	"slices"
	"strings"
	"time"

	"github.com/paddock/paddock/protocol"
)

const (
	// maxWants bounds the wants that one transfer has open.
	maxWants = 32
	// minProbe is the shortest silence after which a transfer looks for a loss.
	minProbe = 50 * time.Millisecond
)

// incoming is a value that the peer has announced. It waits to be accepted, is fetched, and then waits to be taken.
//
// NATS keeps the order of what it does not lose, so a fragment proves the loss of any that was wanted before it.
// Nothing else does: in a silence the receiver sends a probe, a want of no bytes. So a slow link never carries a byte twice.
type incoming struct {
	number int
	head   protocol.Message
	// data is set once the value is accepted, and transfer until it is whole.
	data     []byte
	transfer *transfer
	whole    bool
	missing  int

	// The bytes from next on have never been wanted, and those of lost must be wanted again.
	next int
	lost []protocol.Range
	// open has the unanswered wants, oldest first.
	open   []want
	serial int
	// peerFragment is the most that the peer has been seen to put in one fragment, if it ever cut one short.
	peerFragment int

	probeAt    time.Time
	probeDelay time.Duration
	progress   progress
}

type want struct {
	protocol.Range
	mark
}

func (l *Link) onAnnounced(head protocol.Message) {
	l.received++
	// A batch is larger than the one message that it may hold, or than several small ones.
	switch limit := max(l.bound+envelope, maxBatch) + envelope; {
	case l.in != nil || l.bound == 0 || head.ValueSize < 0:
		l.fault = protocol.WorkerLost.Faultf("the other end broke the protocol, by announcing a value out of turn; the call log says what took effect")
	case head.ValueSize > limit:
		l.fault = protocol.TooLarge("an announced value", head.ValueSize, l.bound)
	default:
		l.in = &incoming{number: l.received, head: head, missing: head.ValueSize}
	}
}

// Announced returns the size of a value that waits for [Link.Accept], or zero.
func (l *Link) Announced() int {
	if l.in == nil || l.in.data != nil || l.in.whole {
		return 0
	}
	return l.in.missing
}

// Accept starts to fetch the value that is announced, if there is one.
func (l *Link) Accept(now time.Time) {
	if l.Announced() == 0 {
		return
	}
	in, stem := l.in, l.cfg.Peer[:strings.LastIndexByte(l.cfg.Peer, '.')+1]
	in.data, in.transfer = make([]byte, in.missing), l.cfg.Flow.begin(stem, now)
	in.progress = progress{now, now}
	in.heard(now)
}

// Take tells the peer that a value which [Link.Receive] has returned is used up, and reports whether there was one. Until then, no more comes.
func (l *Link) Take() bool {
	if l.in == nil || !l.in.whole {
		return false
	}
	l.numbered.Send(protocol.Message{Kind: protocol.KindTaken, ID: l.in.number})
	l.in = nil
	return true
}

// Drop forgets any value that the peer has announced.
func (l *Link) Drop() {
	if l.in != nil && l.in.fetching() {
		l.in.transfer.end()
	}
	l.in = nil
}

// assembled returns the messages of a value that has just become whole.
func (l *Link) assembled() []protocol.Message {
	messages, err := unpack(l.in.head, l.in.data)
	l.in.transfer.end()
	l.in = &incoming{number: l.in.number, whole: true}
	if err != nil {
		l.fault = protocol.WorkerLost.Faultf("the other end broke the protocol, with a %v; the call log says what took effect", err)
		return nil
	}
	return messages
}

// unpack returns the messages that an announcement and its value stand for.
func unpack(head protocol.Message, value []byte) ([]protocol.Message, error) {
	if head.Kind != protocol.KindBatch {
		head.Value, head.ValueSize = value, 0
		return []protocol.Message{head}, nil
	}
	var batch protocol.Packet
	err := protocol.Decode(value, &batch)
	return batch.Messages, err
}

func (in *incoming) fetching() bool { return in.transfer != nil }

func (in *incoming) heard(now time.Time) {
	in.probeDelay = min(max(3*in.transfer.roundTrip, minProbe), protocol.Heartbeat/2)
	in.probeAt = now.Add(in.probeDelay)
}

// onFragment reports whether the fragment has made the value whole.
func (in *incoming) onFragment(fragment protocol.Range, data []byte, now time.Time) bool {
	i := slices.IndexFunc(in.open, func(w want) bool { return w.Serial == fragment.Serial })
	if i < 0 || fragment.Value != in.number || len(data) > in.open[i].Size || len(data) == 0 && in.open[i].Size > 0 {
		return false
	}
	answered, lostBefore := in.open[i], len(in.lost)
	for _, earlier := range in.open[:i] {
		if earlier.Size > 0 {
			in.lost = append(in.lost, earlier.Range)
		}
	}
	in.open = slices.Delete(in.open, 0, i+1)
	if len(in.lost) > lostBefore {
		in.transfer.onLoss()
	}
	if n := len(data); n > 0 {
		in.missing -= copy(in.data[answered.Offset:], data)
		in.progress.last = now
		in.transfer.onDelivered(n, answered.mark, now)
		if n < answered.Size {
			in.peerFragment = n
			in.lost = append(in.lost, protocol.Range{Offset: answered.Offset + n, Size: answered.Size - n})
		}
	}
	in.heard(now)
	return in.missing == 0
}

// ask publishes the wants that the window allows, and returns when a probe is due.
func (in *incoming) ask(maxPacket int, now time.Time, publish func([]byte)) time.Time {
	window, size, mark := in.transfer.allowance(now)
	if size = min(size, maxPacket); in.peerFragment > 0 {
		size = min(size, in.peerFragment)
	}
	send := func(part protocol.Range) {
		in.serial++
		part.Value, part.Serial = in.number, in.serial
		in.open = append(in.open, want{part, mark})
		publish(protocol.Encode(nil, &protocol.Packet{Want: &part}))
	}
	wanted := 0
	for _, w := range in.open {
		wanted += w.Size
	}
	for len(in.open) < maxWants && (wanted == 0 || wanted+size <= window) {
		part := in.nextPart(size)
		if part.Size == 0 {
			break
		}
		send(part)
		wanted += part.Size
	}
	if !now.Before(in.probeAt) {
		send(protocol.Range{})
		in.probeDelay = min(2*in.probeDelay, protocol.Heartbeat/2)
		in.probeAt = now.Add(in.probeDelay)
	}
	return in.probeAt
}

// nextPart takes up to size bytes that are still to be wanted.
func (in *incoming) nextPart(size int) protocol.Range {
	if len(in.lost) == 0 {
		part := protocol.Range{Offset: in.next, Size: min(size, len(in.data)-in.next)}
		in.next += part.Size
		return part
	}
	first := &in.lost[0]
	part := protocol.Range{Offset: first.Offset, Size: min(size, first.Size)}
	first.Offset += part.Size
	first.Size -= part.Size
	if first.Size == 0 {
		in.lost = in.lost[1:]
	}
	return part
}
