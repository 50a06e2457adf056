package link_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/protocol"
)

const bound = 32 << 20

var epoch = time.Unix(0, 0)

// network simulates the path between a caller's connection and a node's. Each end is flushed only when its contract says so.
type network struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time

	maxPacket int
	// rate is in bytes a second, for each direction. Jitter reorders packets.
	rate            int
	latency, jitter time.Duration
	loss, repeats   float64
	// Whatever is sent or would arrive in the outage is lost.
	darkFrom, darkUntil time.Time

	caller, node side
	ends         []*end
	flying       []flying
}

// side is one connection, and what it sends.
type side struct {
	flow      link.Flow
	busyUntil time.Time
	sent      int
	// worstWait is the longest that a packet has queued.
	worstWait time.Duration
}

type flying struct {
	arrival time.Time
	to      *end
	data    []byte
}

type end struct {
	*link.Link
	side *side
	peer *end
	next time.Time
	// A node that has no room, or a child that is busy, accepts and takes nothing before readyAt.
	readyAt   time.Time
	delivered []protocol.Message
}

func newNetwork(t *testing.T, seed uint64) *network {
	return &network{t: t, random: rand.New(rand.NewPCG(seed, 1)), now: epoch, maxPacket: 1 << 20, rate: 1 << 30, latency: time.Millisecond}
}

// join starts a job, and returns its two ends once they have agreed on a bound.
func (n *network) join() (caller, node *end) {
	open := func(s *side) *end {
		cfg := link.Config{Flow: &s.flow, Peer: "peer.job", MaxPacket: func() int { return n.maxPacket }, Bound: bound, OnNode: s == &n.node}
		e := &end{Link: link.New(cfg, n.now), side: s}
		n.t.Cleanup(e.Close)
		return e
	}
	caller, node = open(&n.caller), open(&n.node)
	caller.peer, node.peer = node, caller
	n.ends = append(n.ends, caller, node)
	node.send(protocol.Message{Kind: protocol.KindStarted, MaxFragmented: bound}, nil)
	n.runUntil(func() bool { return len(caller.delivered) > 0 })
	caller.delivered = nil
	return caller, node
}

func (e *end) send(m protocol.Message, done func()) {
	e.Send(m, done)
	e.next = epoch
}

// runUntil returns how long it took.
func (n *network) runUntil(holds func() bool) time.Duration {
	n.t.Helper()
	start := n.now
	for !holds() {
		if n.now.Sub(start) > 10*time.Minute {
			n.t.Fatal("the exchange never settled")
		}
		n.step()
	}
	return n.now.Sub(start)
}

func (n *network) runFor(d time.Duration) {
	n.t.Helper()
	until := n.now.Add(d)
	n.runUntil(func() bool { return !n.now.Before(until) })
}

func (n *network) settled() bool {
	return !slices.ContainsFunc(n.ends, func(e *end) bool { return e.Backlog() > 0 })
}

// step moves the clock to the next event, and deals with that.
func (n *network) step() {
	n.t.Helper()
	e := slices.MinFunc(n.ends, func(a, b *end) int { return a.next.Compare(b.next) })
	if len(n.flying) == 0 || e.next.Before(n.flying[0].arrival) {
		n.now = later(n.now, e.next)
	} else {
		f := n.flying[0]
		n.flying, n.now, e = n.flying[1:], f.arrival, f.to
		var p protocol.Packet
		if err := protocol.Decode(f.data, &p); err != nil {
			n.t.Fatal(err)
		}
		e.delivered = append(e.delivered, e.Receive(&p, true, n.now)...)
	}
	if !n.now.Before(e.readyAt) {
		e.Take()
		e.Accept(n.now)
	}
	e.next = e.Flush(n.now, func(packet []byte) { n.publish(e, packet) })
	if n.now.Before(e.readyAt) && e.readyAt.Before(e.next) {
		e.next = e.readyAt
	}
	if fault := e.Fault(n.now); fault != nil || e.Silent(n.now) {
		n.t.Fatalf("at %s the link was given up, with the fault %v", n.now.Sub(epoch), fault)
	}
}

func (n *network) publish(from *end, packet []byte) {
	if len(packet) > n.maxPacket+protocol.Overhead/2 {
		n.t.Fatalf("a packet of %d bytes, where %d fit", len(packet), n.maxPacket)
	}
	if n.isDark(n.now) {
		return
	}
	s := from.side
	s.sent += len(packet)
	s.worstWait = max(s.worstWait, s.busyUntil.Sub(n.now))
	s.busyUntil = later(s.busyUntil, n.now).Add(time.Duration(len(packet)) * time.Second / time.Duration(n.rate))
	for copies := n.random.Float64() >= n.loss; copies; copies = n.random.Float64() < n.repeats {
		f := flying{s.busyUntil.Add(n.latency + time.Duration(n.random.Int64N(int64(n.jitter)+1))), from.peer, packet}
		if !n.isDark(f.arrival) {
			i, _ := slices.BinarySearchFunc(n.flying, f.arrival.Add(1), func(f flying, t time.Time) int { return f.arrival.Compare(t) })
			n.flying = slices.Insert(n.flying, i, f)
		}
	}
}

func (n *network) isDark(t time.Time) bool { return !t.Before(n.darkFrom) && t.Before(n.darkUntil) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// noise is cut into values, so that a fragment in the wrong place shows.
var noise = func() []byte {
	data := make([]byte, 8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

func (n *network) call(id, size int) protocol.Message {
	offset := n.random.IntN(len(noise) - size)
	return protocol.Message{Kind: protocol.KindCall, ID: id, Tool: "tool", Value: noise[offset : offset+size]}
}
