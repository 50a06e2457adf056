package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	"github.com/paddock/paddock/worker/internal/execution"
)

func (n *Node) serveInvoke(ctx context.Context, a *attempt, r *request, j *job) response {
	e := r.target
	r.Limits.Memory = 0
	limits, fault := n.cfg.limitsFor(r.Limits, e.limits)
	switch {
	case fault != nil:
		return refuse(fault)
	case e.Lifetime().Err() != nil:
		return refuse(execution.CauseOf(e.Lifetime()))
	case r.wholeSize() > a.bound:
		return refuse(protocol.TooLarge("the invocation", r.wholeSize(), a.bound))
	case r.turn == nil:
		return refuse(protocol.QueueOverflow.Faultf("too many invocations wait for this execution; try again later"))
	}
	if fault := a.awaitTurn(e.Lifetime(), r.turn.Ready(), r.arrived, n.cfg.QueueWait); fault != nil {
		return refuse(fault)
	}
	ticket, fault := n.admission.Enter(admission.Job{Memory: limits.Memory, MayWait: true})
	if fault == admission.ErrDraining {
		fault = execution.ClosedFault(reasonShutdown)
	}
	if fault != nil {
		return refuse(fault)
	}
	defer ticket.Leave()
	if fault := a.awaitTurn(e.Lifetime(), ticket.Granted(), r.arrived, n.cfg.QueueWait); fault != nil {
		return refuse(fault)
	}
	n.telemetry.waited(time.Since(r.arrived))

	// A request that its caller has given up on must not change the execution's state.
	n.start(ctx, a, r, true)
	if fault := a.awaitConfirmation(e.Lifetime()); fault != nil {
		return refuse(fault)
	}
	if fault := a.awaitBody(e.Lifetime(), r, limits); fault != nil {
		return refuse(fault)
	}
	args := r.Args
	r.Args = nil // the attempt outlives its need of them
	outcome := n.runStep(ctx, j, e.Execution, execution.Step{RunID: r.RunID, Caller: a, Limits: limits, Handle: r.Handle, Args: args})
	if outcome.Fault == nil {
		outcome.ExecutionID = e.id
	}
	return response{Outcome: outcome}
}
