package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/pipe"
	"github.com/paddock/paddock/worker/internal/pool"
)

const authorizeTimeout = 3 * time.Second

// serve takes one request from authorisation to its last acknowledgement. e is
// the execution on whose subject it came, and t its turn there.
func (n *Node) serve(x *exchange, request *protocol.Request, e *execution, t *turn) {
	action := request.Action
	span := n.telemetry.startRequest(x, action)
	identity, fault := n.authorize(x.ctx, request.Credential)
	span.identify(identity)

	// A request that starts has a result. One that does not has a notice.
	var result *protocol.Message
	notice := &protocol.Packet{Notice: protocol.NoticeDone}
	switch {
	case fault != nil:
		notice = refusal(fault)
	case action == protocol.ActionRun && e == nil && !x.onStatus:
		result, notice = n.serveRun(x, request)
	case action == protocol.ActionInvoke && e != nil && e.is(request.ExecutionID):
		result, notice = e.serveInvoke(x, request, t)
	case action == protocol.ActionRelease && e != nil && e.is(request.ExecutionID):
		if fault := e.release(x.reply); fault != nil {
			notice = refusal(fault)
		}
	case action == protocol.ActionStatus && x.onStatus:
		notice.Status = new(n.Status())
	case e != nil && !e.is(request.ExecutionID):
		notice = refusal(protocol.ExecutionNotFound.Faultf("no execution has this id"))
	default:
		notice = refusal(protocol.InvalidRequest.Faultf("action %q is not served on this subject", format.Clip(string(action), 40)))
	}
	t.leave()

	if result == nil {
		n.stopDeduplicating(x)
		// A caller that has left or fallen silent has cancelled nothing: if it is there, it offers the job again.
		switch {
		case x.gone:
			span.decline(declinedWithdrawn)
		case notice.Notice == protocol.NoticeFull:
			x.notify(notice)
			span.decline(declineReason(notice.Fault))
		default:
			x.notify(notice)
			span.end(notice.Fault)
		}
		return
	}
	if result.Fault == errAborted {
		n.cutShort.Store(true)
	}
	span.end(result.Fault)
	x.linger()
}

func (n *Node) authorize(ctx context.Context, credential string) (identity string, fault *protocol.Fault) {
	if n.cfg.Authorize == nil {
		return "", nil
	}
	defer func() {
		if recover() != nil {
			n.cfg.Logger.Error("the authorize hook panicked") // its value may hold the credential
			fault = protocol.Unauthorized.Faultf("the node could not check the credential")
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, authorizeTimeout)
	defer cancel()
	identity, err := n.cfg.Authorize(ctx, credential)
	if err != nil {
		return "", protocol.Unauthorized.Faultf("%s", format.Clip(err.Error(), 512))
	}
	return identity, nil
}

func (n *Node) checkRun(x *exchange, request *protocol.Request) (protocol.Limits, *protocol.Fault) {
	program := request.Program
	switch {
	case program == nil:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("the request has no program")
	case x.size > x.bound:
		return protocol.Limits{}, protocol.TooLarge("the request", x.size, x.bound)
	case program.Outbound == protocol.OutboundNative && n.cfg.Egress.Off:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("native outbound access is disabled on this node (--egress=off); use the caller mode")
	}
	if fault := program.Validate(); fault != nil {
		return protocol.Limits{}, fault
	}
	return n.cfg.limitsFor(request.Limits, n.cfg.Limits)
}

// weight is how many slots a job with this memory limit counts for.
func (n *Node) weight(memory int64) int { return int((memory-1)/n.cfg.Limits.Memory + 1) }

// serveRun returns the result that it has sent, or else the notice to send.
func (n *Node) serveRun(x *exchange, request *protocol.Request) (*protocol.Message, *protocol.Packet) {
	limits, fault := n.checkRun(x, request)
	if fault != nil {
		return nil, refusal(fault)
	}
	program := request.Program
	ticket, fault := n.admission.enter(n.weight(limits.Memory), program.Retain, !x.offeredIdle)
	if fault != nil {
		return nil, &protocol.Packet{Notice: protocol.NoticeFull, Fault: fault}
	}
	arrived := time.Now()
	if fault := x.awaitClosed(n.draining, ticket.granted, arrived.Add(n.cfg.QueueWait)); fault != nil {
		n.admission.leave(ticket)
		if fault == errDraining {
			return nil, &protocol.Packet{Notice: protocol.NoticeFull, Fault: fault}
		}
		return nil, refusal(fault)
	}
	n.telemetry.waited(time.Since(arrived))

	x.start(program.Retain || program.Outbound == protocol.OutboundNative)
	child, fault := n.takeChild(x, limits.Memory)
	if fault != nil {
		n.admission.leave(ticket)
		return x.finish(protocol.Message{Fault: fault}), nil
	}
	j := &job{x: x, child: child, limits: limits, outbound: program.Outbound, retain: program.Retain}
	request.Program = nil // the exchange outlives its need of the code
	result, usable := j.run(n.aborted, &pipe.Job{Program: program})
	if len(result.Handles) > 0 {
		// The caller must be bound to this attempt, or nobody would ever learn the id.
		if fault := x.awaitConfirmation(n.aborted); fault != nil {
			result, usable = protocol.Message{Fault: fault}, false
		} else {
			result.ExecutionID = n.retain(child, limits, program.Outbound, ticket.retain)
			ticket.retain, child = 0, nil
		}
	}
	// The child and the slot are free before the caller hears, so that its next job finds them so.
	if child != nil && usable {
		n.pool.Return(child)
	}
	n.admission.leave(ticket)
	sent := x.finish(result)
	if child != nil && !usable {
		child.Discard()
	}
	return sent, nil
}

// takeChild returns a child for a job that has started.
func (n *Node) takeChild(x *exchange, memory int64) (*pool.Child, *protocol.Fault) {
	child := n.pool.Take(memory)
	if child != nil {
		return child, nil
	}
	ctx, cancel := context.WithCancel(n.aborted)
	defer cancel()
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		child, err = n.pool.Await(ctx, memory)
	}()
	fault := x.await(n.aborted, done, func() bool { return isClosed(done) }, time.Time{}, nil)
	cancel()
	<-done
	switch {
	case fault != nil && err == nil:
		child.Discard()
	case fault == nil && err != nil:
		n.cfg.Logger.Error("cannot start a child", "error", err)
		fault = protocol.WorkerCrashed.Faultf("the node could not start a child process, so nothing ran; its log says why")
	}
	return child, fault
}

// start tells the caller that its job has a slot. With confirm, it also asks for the caller's word.
func (x *exchange) start(confirm bool) {
	x.hold(0)
	x.sendSoon(protocol.Message{Kind: protocol.KindStarted, MaxMessage: x.bound, Trace: traceparent(x.ctx)})
	if confirm {
		x.send(protocol.Message{Kind: protocol.KindConfirm})
	}
}

// finish sends the result.
func (x *exchange) finish(result protocol.Message) *protocol.Message {
	result.Kind = protocol.KindResult
	x.send(result)
	x.flush(time.Now(), time.Time{})
	return &protocol.Message{Fault: result.Fault}
}
