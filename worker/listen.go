package worker

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/protocol"
)

// listen subscribes to the node's subjects. The function that it returns waits
// for the node to have left its groups, which it does on draining, and unsubscribes.
func (n *Node) listen() (stop func(), err error) {
	var subs []*nats.Subscription
	var member sync.WaitGroup
	stop = func() {
		member.Wait()
		for _, sub := range subs {
			_ = sub.Unsubscribe()
		}
	}
	before := n.nc.LastError()
	for subject, handler := range map[string]nats.MsgHandler{n.subjects.Attempts(n.id) + "*": n.onPacket, n.subjects.Status(): n.onOffer} {
		sub, err := n.nc.Subscribe(subject, handler)
		if err != nil {
			return stop, fmt.Errorf("subscribing to %s: %w", subject, err)
		}
		// Every job's packets share a subscription.
		_ = sub.SetPendingLimits(nats.DefaultSubPendingMsgsLimit, 256<<20)
		subs = append(subs, sub)
	}
	run := &group{nc: n.nc, subject: n.subjects.Run(), handler: n.onOffer}
	idle := &group{nc: n.nc, subject: n.subjects.Idle(), handler: n.onOffer}
	if err := run.set(true); err != nil {
		return stop, fmt.Errorf("joining the queue group: %w", err)
	}
	member.Go(func() { n.keepMembership(run, idle) })
	n.flush()
	// A denied subscription is reported only in this way.
	if err := n.nc.LastError(); errors.Is(err, nats.ErrPermissionViolation) && !errors.Is(err, before) {
		return stop, fmt.Errorf("the NATS user may not act as a worker: %w", err)
	}
	return stop, nil
}

// The rest of this file runs in subscription callbacks. It must not block, since NATS drops the messages of a slow subscriber.

func (n *Node) onOffer(m *nats.Msg) { n.onRequest(m, nil) }

// onRequest opens an attempt. target is the execution on whose subject the request came, if any.
func (n *Node) onRequest(m *nats.Msg, target *retained) {
	// An attempt's own heartbeats and resends answer a repeat.
	if !n.subjects.IsInbox(m.Reply) || n.attempts.isRepeat(m.Reply) {
		return
	}
	r := &request{subject: m.Subject, reply: m.Reply, header: m.Header, size: len(m.Data), target: target, arrived: time.Now()}
	if err := protocol.Decode(m.Data, &r.Request); err != nil {
		notify(n.nc, m.Reply, "", refusal(protocol.InvalidRequest.Faultf("%v", err)))
		return
	}
	if r.Action == protocol.ActionDurable {
		r.Action, r.Durable = protocol.ActionRun, cmp.Or(r.Durable, new(protocol.Durable))
	}
	bound := protocol.MessageBound(n.cfg.MaxMessage, n.nc.MaxPayload())
	bound = min(bound, max(cmp.Or(r.MaxMessage, bound), 1<<10))
	a := newAttempt(n.nc, m.Reply, n.subjects.Attempts(n.id)+rand.Text(), bound, n.cfg.MaxInFlight)
	if fault := n.attempts.open(a, r.size); fault != nil {
		n.telemetry.countDeclined(declineReason(fault))
		notify(n.nc, m.Reply, "", &protocol.Packet{Notice: protocol.NoticeFull, Fault: fault})
		return
	}
	// Taking the turn here keeps invocations in their order of arrival.
	if target != nil && r.Action == protocol.ActionInvoke {
		r.turn = target.Join()
	}
	go func() {
		defer n.attempts.close(a)
		n.serve(a, r)
	}()
}

var errGaveUp = protocol.WorkerLost.Faultf("the node gave the job up, because its caller was paused or cut off for %s; "+
	"the call log says what took effect", protocol.Silence)

func (n *Node) onPacket(m *nats.Msg) {
	a, givenUpReply := n.attempts.find(m.Subject)
	var p protocol.Packet
	switch {
	case len(m.Data) == 0: // a 503, which does not prove that the caller is gone
	case a != nil:
		a.deliver(m.Data)
	case givenUpReply != "" && protocol.Decode(m.Data, &p) == nil && p.Notice != protocol.NoticeClose:
		notify(n.nc, givenUpReply, m.Subject, refusal(errGaveUp))
	}
}
