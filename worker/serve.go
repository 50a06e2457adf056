package worker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/execution"
)

// request is a request as it arrived. The goroutine of its attempt owns it.
type request struct {
	protocol.Request
	// subject is where it came, and reply where it is answered.
	subject, reply string
	header         nats.Header
	size           int
	arrived        time.Time
	// partial says that its body is still with the caller.
	partial bool
	// target is the execution on whose subject it came, and turn is a step's place there.
	target *retained
	turn   *execution.Turn
	// identity is set once it has been authorised.
	identity string
}

// resolveAction replaces the actions that exist only so that older nodes refuse them.
func (r *request) resolveAction() {
	r.partial = r.Action == protocol.ActionLarge && r.MaxFragmented > 0
	switch {
	case r.Action == protocol.ActionExtended, r.partial && r.Program != nil:
		r.Action = protocol.ActionRun
	case r.partial:
		r.Action = protocol.ActionInvoke
	}
}

func (r *request) isJob() bool {
	return r.Action == protocol.ActionRun || r.Action == protocol.ActionInvoke
}

// wholeSize is what the request counts against the message bound.
func (r *request) wholeSize() int {
	if r.partial {
		return r.size + min(max(r.Size, 0), 1<<50)
	}
	return r.size
}

// response is how a request ends: with the outcome of a job, a fault, or the notices that answer it.
type response struct {
	execution.Outcome
	// handBack says that the fault is this node's alone, and that another may run the job.
	handBack bool
	// startErr is why no child could be started, for the log.
	startErr error
	notices  []*protocol.Packet
}

func refuse(fault *protocol.Fault) response {
	return response{Outcome: execution.Outcome{Result: message.Result{Fault: fault}}}
}

func handBack(fault *protocol.Fault) response {
	return response{Outcome: refuse(fault).Outcome, handBack: true}
}

// serve takes one request from authorisation to its last acknowledgement. Exporters
// and loggers may block, so the span ends and the request is logged only after that.
func (n *Node) serve(a *attempt, r *request) {
	ctx, span := n.telemetry.startRequest(n.aborted, r)
	out := n.route(ctx, a, r)
	r.turn.Leave()
	if !a.started {
		n.attempts.allowRepeat(a)
	}
	switch {
	case a.started:
		n.telemetry.count(r.Action, out.Fault)
		n.conclude(a, r, out.Outcome)
	case a.callerGone():
		// It has cancelled nothing: if it is there, it offers the job again.
		span.decline(declinedWithdrawn)
		return
	case out.handBack:
		a.notify(&protocol.Packet{Notice: protocol.NoticeFull, Fault: out.Fault})
		span.decline(declineReason(out.Fault))
		if out.startErr != nil {
			n.cfg.Logger.Warn("handed a job back", "runId", r.RunID, "error", out.startErr)
		}
		return
	case out.Fault != nil:
		n.telemetry.count(r.Action, out.Fault)
		a.notify(refusal(out.Fault))
	default:
		for _, notice := range out.notices {
			a.notify(notice)
		}
	}
	if r.Action == protocol.ActionCancel && (len(out.notices) == 0 || len(out.notices[0].Jobs) == 0) {
		r.RunID = "" // it names no job here, and may be a secret that was pasted by mistake
	}
	span.end(out.Outcome)
}

// conclude sends a job's result, and sees that it arrives.
func (n *Node) conclude(a *attempt, r *request, outcome execution.Outcome) {
	if outcome.Fault == errAborted {
		n.cutShort.Store(true)
	}
	// A durable run's journal must have the calls that its program made.
	if r.Durable == nil {
		a.withdrawCalls()
	}
	n.attempts.hold(a, a.finish(outcome))
	if a.linger(n.aborted.Done()) {
		n.attempts.giveUp(a)
		cause := cmp.Or(a.broken, errGaveUp)
		a.notify(refusal(cause))
		n.cfg.Logger.Warn("gave up a silent caller", "runId", r.RunID, "error", cause)
	}
}

// route authorises a request, and serves it if it came on its action's subject.
func (n *Node) route(ctx context.Context, a *attempt, r *request) response {
	if fault := r.checkRunID(); fault != nil {
		return refuse(fault)
	}
	if r.Action == protocol.ActionJobs || r.Action == protocol.ActionCancel {
		// The caller cannot count the nodes, so it is told to wait for this one's hook.
		a.notify(&protocol.Packet{Notice: protocol.NoticeQueued})
	}
	if fault := n.authorize(ctx, r); fault != nil {
		return refuse(fault)
	}
	toAll := r.subject == n.subjects.Status()
	switch {
	case r.target != nil && !r.target.is(r.ExecutionID):
		return refuse(protocol.ExecutionNotFound.Faultf("no execution has this id"))
	case r.Action == protocol.ActionRun && r.target == nil && !toAll:
		return n.asJob(ctx, a, r, n.serveRun)
	case r.isJob() && r.target != nil:
		return n.asJob(ctx, a, r, n.serveStep)
	case r.Action == protocol.ActionRelease && r.target != nil:
		if fault := r.target.release(a.reply); fault != nil {
			return refuse(fault)
		}
		return response{notices: []*protocol.Packet{{Notice: protocol.NoticeDone}}}
	case r.Action == protocol.ActionStatus && toAll:
		return response{notices: []*protocol.Packet{{Notice: protocol.NoticeDone, Status: new(n.Status())}}}
	case r.Action == protocol.ActionJobs && toAll:
		return n.describe(n.jobs.list(), a.maxPacket())
	case r.Action == protocol.ActionCancel && toAll:
		return n.describe(n.jobs.cancel(r.RunID), a.maxPacket())
	}
	return refuse(protocol.InvalidRequest.Faultf("action %q is not served on this subject", format.Clip(string(r.Action), 40)))
}

// checkRunID makes sure that the request's run id is safe to show, and names a job that has none.
func (r *request) checkRunID() *protocol.Fault {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	switch {
	case len(r.RunID) > 64 || strings.Trim(r.RunID, allowed) != "":
		r.RunID = ""
		return protocol.InvalidRequest.Faultf("a run id has at most 64 letters, digits, - and _")
	case r.RunID == "" && r.isJob():
		// Every node that is offered the job finds the same name.
		sum := sha256.Sum256([]byte(r.reply))
		r.RunID = "run_" + hex.EncodeToString(sum[:13])
	}
	return nil
}
