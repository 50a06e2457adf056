package worker

import (
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
)

// This file runs in subscription callbacks. It must not block, since NATS drops the messages of a slow subscriber.

func (n *Node) onOffer(m *nats.Msg) { n.onRequest(m, nil) }

// onRequest opens an attempt. target is the execution on whose subject the request came, if any.
func (n *Node) onRequest(m *nats.Msg, target *retained) {
	if message.IsRewritten(m.Reply) {
		n.warnOfImport.Do(func() { go n.cfg.Logger.Warn("refused a request", "error", message.Rewritten()) })
		notify(n.nc, m.Reply, "", refusal(message.Rewritten()))
	}
	// An attempt's own heartbeats and resends answer a repeat.
	if !n.subjects.IsInbox(m.Reply) || n.attempts.isRepeat(m.Reply) {
		return
	}
	r := &request{subject: m.Subject, reply: m.Reply, header: m.Header, size: len(m.Data), target: target, arrived: time.Now()}
	if err := protocol.Decode(m.Data, &r.Request); err != nil {
		notify(n.nc, m.Reply, "", refusal(protocol.InvalidRequest.Faultf("%v", err)))
		return
	}
	r.resolveAction()
	a := n.newAttempt(r)
	if fault := n.attempts.open(a, r.size); fault != nil {
		n.telemetry.countDeclined(declineReason(fault))
		notify(n.nc, m.Reply, "", &protocol.Packet{Notice: protocol.NoticeFull, Fault: fault})
		return
	}
	// Taking the turn here keeps an execution's steps in their order of arrival.
	if target != nil && r.isJob() {
		r.turn = target.Join()
	}
	go func() {
		defer n.attempts.close(a)
		defer a.close()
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
