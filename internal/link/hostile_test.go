package link_test

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/internal/link"
	"github.com/paddock/paddock/protocol"
)

// victim is a node's end, whose peer is the test.
type victim struct {
	*link.Link
	t   *testing.T
	now time.Time
	seq uint64
}

func newVictim(t *testing.T) *victim {
	cfg := link.Config{Flow: new(link.Flow), MaxPacket: func() int { return 1 << 20 }, Bound: bound, OnNode: true}
	return &victim{Link: link.New(cfg, epoch), t: t, now: epoch}
}

func (v *victim) announce(size int) {
	v.seq++
	v.Receive(&protocol.Packet{Seq: v.seq, Messages: []protocol.Message{{Kind: protocol.KindAnswer, ValueSize: size}}}, true, v.now)
	v.Accept(v.now)
}

func (v *victim) flush() (packets []protocol.Packet) {
	v.Flush(v.now, func(data []byte) {
		packets = append(packets, protocol.Packet{})
		if err := protocol.Decode(data, &packets[len(packets)-1]); err != nil {
			v.t.Fatal(err)
		}
	})
	return packets
}

// awaitFault keeps the link alive, with a call of each for every want, and returns how long it lasted.
func (v *victim) awaitFault(text string, each func(want protocol.Range)) time.Duration {
	v.t.Helper()
	for ; v.Fault(v.now) == nil && v.now.Sub(epoch) < time.Hour; v.now = v.now.Add(protocol.Heartbeat) {
		v.Receive(&protocol.Packet{}, true, v.now)
		for _, p := range v.flush() {
			if p.Want != nil {
				each(*p.Want)
			}
		}
	}
	if fault := v.Fault(v.now); fault == nil || !strings.Contains(fault.Message, text) {
		v.t.Fatalf("got %v, want a fault with %q", fault, text)
	}
	return v.now.Sub(epoch)
}

func TestHugeAnnouncementIsRefused(t *testing.T) {
	for size, code := range map[int]protocol.Code{bound + 1<<10: protocol.PayloadTooLarge, math.MaxInt: protocol.PayloadTooLarge, -1: protocol.WorkerLost} {
		v := newVictim(t)
		v.announce(size)
		if fault := v.Fault(v.now); fault == nil || !errors.Is(fault, code) {
			t.Errorf("announcing %d bytes gave %v, want %s", size, fault, code)
		}
	}
	v := newVictim(t)
	v.announce(1 << 20)
	v.announce(1 << 20)
	v.awaitFault("out of turn", nil)
}

func TestUnfinishedValueEndsInTime(t *testing.T) {
	answer := func(v *victim, size func(wanted int) int) func(protocol.Range) {
		return func(want protocol.Range) {
			v.Receive(&protocol.Packet{Fragment: &want, Data: noise[:size(want.Size)]}, true, v.now)
		}
	}
	for name, c := range map[string]struct {
		size  func(wanted int) int
		fault string
		after time.Duration
	}{
		"empty fragments":    {func(int) int { return 0 }, "stood still", protocol.Silence},
		"overlong fragments": {func(wanted int) int { return wanted + 1 }, "stood still", protocol.Silence},
		"a trickle":          {func(wanted int) int { return min(wanted, 1) }, "was not over in", 15 * time.Minute},
	} {
		v := newVictim(t)
		v.announce(1 << 20)
		if lasted := v.awaitFault(c.fault, answer(v, c.size)); lasted != c.after {
			t.Errorf("%s: lasted %s, want %s", name, lasted, c.after)
		}
	}

	v := newVictim(t)
	v.Send(protocol.Message{Kind: protocol.KindResult, Value: noise}, nil)
	if lasted := v.awaitFault("stood still", nil); lasted != protocol.Silence {
		t.Errorf("a value that was never fetched was kept for %s", lasted)
	}
}

func TestSenderServesABoundedAmount(t *testing.T) {
	const size = 100 << 10
	v := newVictim(t)
	v.Send(protocol.Message{Kind: protocol.KindResult, Value: noise[:size]}, nil)
	v.flush()
	served := func(want protocol.Range, times int) (bytes int) {
		for range times {
			v.Receive(&protocol.Packet{Want: &want}, true, v.now)
			for _, p := range v.flush() {
				bytes += len(p.Data)
			}
		}
		return bytes
	}
	for _, want := range []protocol.Range{
		{Value: 2, Size: 1}, {Value: 1, Offset: -1, Size: 1}, {Value: 1, Size: -1}, {Value: 1, Offset: size, Size: 1}, {Value: 1, Offset: 1, Size: math.MaxInt},
	} {
		if bytes := served(want, 1); bytes != 0 {
			t.Errorf("%+v was answered with %d bytes", want, bytes)
		}
	}
	if bytes := served(protocol.Range{Value: 1, Size: size}, 500); bytes < size || bytes > 10*size+4<<20 {
		t.Errorf("%d bytes were served of a value of %d", bytes, size)
	}
}

func TestATakenPassesAnswersThatAreNotAccepted(t *testing.T) {
	v := newVictim(t)
	v.Send(protocol.Message{Kind: protocol.KindCall, Value: noise}, nil)
	v.flush()
	for i, m := range []protocol.Message{{Kind: protocol.KindAnswer}, {Kind: protocol.KindTaken, ID: 1}} {
		if got := v.Receive(&protocol.Packet{Seq: uint64(i + 1), Messages: []protocol.Message{m}}, false, v.now); len(got) > 0 {
			t.Errorf("%+v was accepted", got)
		}
	}
	if v.Transferring() {
		t.Error("the value is still kept")
	}
}
