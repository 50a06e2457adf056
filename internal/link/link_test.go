package link_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock/paddock/protocol"
)

func wantDelivered(t *testing.T, e *end, want ...protocol.Message) {
	t.Helper()
	same := func(a, b protocol.Message) bool {
		return a.Kind == b.Kind && a.ID == b.ID && a.Tool == b.Tool && a.Text == b.Text && bytes.Equal(a.Value, b.Value)
	}
	if !slices.EqualFunc(e.delivered, want, same) {
		t.Fatalf("the %d messages that were delivered are not the %d that were sent", len(e.delivered), len(want))
	}
}

// TestValuesArriveWholeOnceAndInOrder sends messages of every size both ways, for several jobs, over a path that
// may be slow, loses, repeats and reorders packets, goes dark for five seconds, and then takes smaller packets.
func TestValuesArriveWholeOnceAndInOrder(t *testing.T) {
	for seed := range uint64(120) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			n := newNetwork(t, seed)
			random := n.random
			n.maxPacket, n.rate, n.latency = 64<<10<<random.IntN(5), 200_000<<random.IntN(10), time.Duration(1+random.IntN(40))*time.Millisecond
			for range 1 + random.IntN(3) {
				n.join()
			}
			if seed%3 > 0 {
				n.loss, n.repeats, n.jitter = random.Float64()*0.1, random.Float64()*0.2, time.Duration(random.IntN(3))*time.Millisecond
			}
			sent, unreleased := map[*end][]protocol.Message{}, 0
			for id := range 30 {
				e := n.ends[random.IntN(len(n.ends))]
				m := n.call(id, random.IntN(2<<random.IntN(20)))
				switch random.IntN(6) {
				case 0: // large, with no value to announce
					m.Text, m.Value = string(m.Value), nil
					e.send(m, nil)
				case 1:
					e.SendSoon(m, n.now)
					e.next = n.now
				case 2:
					e.peer.readyAt = n.now.Add(time.Duration(random.IntN(2000)) * time.Millisecond)
					e.send(m, nil)
				default:
					unreleased++
					e.send(m, func() { unreleased-- })
				}
				sent[e] = append(sent[e], m)
				n.runFor(time.Duration(random.IntN(3)) * time.Millisecond)
			}
			last := n.call(30, 1<<20)
			e := n.ends[random.IntN(len(n.ends))]
			e.send(last, nil)
			sent[e] = append(sent[e], last)

			before := e.side.sent
			n.runUntil(func() bool { return e.side.sent > before+300<<10 })
			n.darkFrom, n.darkUntil = n.now, n.now.Add(5*time.Second)
			n.maxPacket = max(n.maxPacket>>random.IntN(5), 40<<10)
			n.runUntil(n.settled)
			for _, e := range n.ends {
				wantDelivered(t, e.peer, sent[e]...)
			}
			if unreleased != 0 {
				t.Errorf("%d messages were not released exactly once", unreleased)
			}
		})
	}
}

// The figures here are of a simulated clock, so they hold on any machine.
func TestASlowPathCarriesEachByteOnceAndStaysResponsive(t *testing.T) {
	for _, c := range []struct {
		rate, jobs, size int
		latency, outage  time.Duration
	}{
		{rate: 50_000, jobs: 1, size: 1 << 20, latency: 100 * time.Millisecond},
		{rate: 500_000, jobs: 1, size: 3 << 20, latency: time.Millisecond},
		{rate: 500_000, jobs: 1, size: 3 << 20, latency: 20 * time.Millisecond, outage: 5 * time.Second},
		{rate: 1_000_000, jobs: 4, size: 3 << 20, latency: 40 * time.Millisecond},
		{rate: 1_000_000, jobs: 64, size: 200 << 10, latency: 5 * time.Millisecond},
		{rate: 1_000_000, jobs: 64, size: 30 << 10, latency: 5 * time.Millisecond},
		{rate: 10_000_000, jobs: 4, size: 7 << 20, latency: 50 * time.Millisecond},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			n := newNetwork(t, 1)
			n.rate, n.latency = c.rate, c.latency
			var nodes []*end
			for range c.jobs {
				_, node := n.join()
				nodes = append(nodes, node)
			}
			for _, node := range nodes {
				node.send(n.call(1, c.size), nil)
			}
			n.darkFrom, n.darkUntil = n.now.Add(time.Second), n.now.Add(time.Second+c.outage)
			took := n.runUntil(n.settled) - c.outage

			payload := c.jobs * c.size
			least := time.Duration(payload) * time.Second / time.Duration(c.rate)
			if n.node.sent > payload*11/10 {
				t.Errorf("%d bytes were sent for %d", n.node.sent, payload)
			}
			if took > least*5/4+time.Second {
				t.Errorf("took %s, where the path needs %s", took, least)
			}
			if n.node.worstWait > protocol.Heartbeat/2 {
				t.Errorf("a packet waited %s behind fragments", n.node.worstWait)
			}
		})
	}
}

func TestAValueMayWaitForRoomAsLongAsItsNodeIsHeard(t *testing.T) {
	n := newNetwork(t, 1)
	caller, node := n.join()
	node.readyAt = n.now.Add(6 * protocol.Silence)
	large, after, cancel := n.call(1, 1<<20), n.call(2, 1), protocol.Message{Kind: protocol.KindCancel}
	caller.send(large, nil)
	caller.send(after, nil)
	n.runFor(5 * protocol.Silence)
	if n.caller.sent > 10<<10 || node.Announced() != 1<<20 {
		t.Errorf("%d bytes came before the node had room for the %d announced", n.caller.sent, node.Announced())
	}
	caller.send(cancel, nil)
	n.runUntil(n.settled)
	wantDelivered(t, node, cancel, large, after)
}

// Wherever a withdrawal meets a transfer, the caller gets either the call or what stands in for it.
func TestAWithdrawnCallIsNeverDelivered(t *testing.T) {
	record := protocol.Message{Kind: protocol.KindRecord}
	outcomes := map[string]int{}
	for steps := range 160 {
		n := newNetwork(t, 1)
		caller, node := n.join()
		call, result := n.call(1, 100<<10), protocol.Message{Kind: protocol.KindResult, Value: noise[:50<<10]}
		// A log goes in one batch with the call, and is kept.
		var logs []protocol.Message
		if steps%2 == 1 {
			logs = append(logs, protocol.Message{Kind: protocol.KindLog, Text: string(noise[:40<<10])})
			node.send(logs[0], nil)
		}
		node.send(call, nil)
		for range 1 + steps/2 {
			n.step()
		}
		withdrawn := false
		node.Withdraw(func(m *protocol.Message) (protocol.Message, bool) {
			withdrawn = withdrawn || m.Kind == protocol.KindCall
			return record, m.Kind == protocol.KindCall
		})
		node.send(result, nil)
		n.runUntil(n.settled)
		if outcomes[fmt.Sprint(withdrawn, len(logs))]++; withdrawn {
			call = record
		}
		wantDelivered(t, caller, append(logs, call, result)...)
	}
	if len(outcomes) != 4 {
		t.Errorf("not every outcome was met: %v", outcomes)
	}
}
