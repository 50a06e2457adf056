package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	"github.com/paddock/paddock/worker/internal/execution"
)

// checkStep returns the limits of an invocation, or of a session's further program.
func (n *Node) checkStep(r *request, bound int) (protocol.Limits, *protocol.Fault) {
	e := r.target
	switch {
	case r.Action == protocol.ActionInvoke && r.wholeSize() > bound:
		return protocol.Limits{}, protocol.TooLarge("the invocation", r.wholeSize(), bound)
	case r.Action == protocol.ActionInvoke:
		r.Program, r.Limits.Memory = nil, 0
		return n.cfg.limitsFor(r.Limits, e.limits)
	case !e.session || r.Program == nil || !r.Program.Session:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("this execution is no session, so it takes no further program; invoke its handles, or start a new session")
	case r.Limits.Memory != 0 && r.Limits.Memory != e.limits.Memory:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("the session's memory is fixed at %s; ask for none, or start a new session", format.Size(e.limits.Memory))
	}
	return n.checkRun(r, bound, e.limits)
}

// serveStep serves a job that goes on with a retained execution.
func (n *Node) serveStep(ctx context.Context, a *attempt, r *request, j *job) response {
	e := r.target
	limits, fault := n.checkStep(r, a.bound)
	switch {
	case fault != nil:
		return refuse(fault)
	case e.Lifetime().Err() != nil:
		return refuse(execution.CauseOf(e.Lifetime()))
	case r.turn == nil:
		return refuse(protocol.QueueOverflow.Faultf("too many jobs wait for this execution, which runs one at a time; try again later"))
	}
	fault = a.awaitTurn(e.Lifetime(), r.turn.Ready(), r.arrived, n.cfg.QueueWait, func() *protocol.Fault {
		return protocol.QueueOverflow.Faultf("this execution runs one job at a time, and an earlier one was still running after %s; "+
			"try again once that has ended", n.cfg.QueueWait).
			WithOperator("raise --queue-wait")
	})
	if fault != nil {
		return refuse(fault)
	}
	ticket, fault := n.admission.Enter(admission.Job{Memory: limits.Memory, Holding: e.holding, WorstCase: worstCase(limits.Memory), MayWait: true})
	if fault == admission.ErrDraining {
		fault = execution.ClosedFault(reasonShutdown, e.session)
	}
	if fault != nil {
		return refuse(fault)
	}
	defer ticket.Leave()
	if fault := a.awaitTurn(e.Lifetime(), ticket.Granted(), r.arrived, n.cfg.QueueWait, ticket.LacksMemory); fault != nil {
		return refuse(fault)
	}
	n.telemetry.waited(time.Since(r.arrived))
	return n.takeStep(ctx, a, r, j, limits, false)
}

// takeStep runs a job that has its turn at a retained execution, and its slot. first says that the job has made the execution.
func (n *Node) takeStep(ctx context.Context, a *attempt, r *request, j *job, limits protocol.Limits, first bool) (out response) {
	e := r.target
	// A request that its caller has given up on must not change the execution's state.
	n.start(ctx, a, r, true)
	if out.Fault = a.awaitConfirmation(e.Lifetime()); out.Fault == nil {
		out.Fault = a.awaitBody(e.Lifetime(), r, limits)
	}
	step := execution.Step{RunID: r.RunID, Caller: a, Limits: limits, Program: r.Program, Handle: r.Handle, Args: r.Args}
	r.Program, r.Args = nil, nil // the attempt outlives its need of them
	if out.Fault == nil {
		out.Outcome = n.runStep(ctx, j, e.Execution, step)
	} else if first {
		e.Close("its first program never started")
	}
	if e.session && e.Lifetime().Err() == nil || !e.session && out.Fault == nil {
		out.ExecutionID = e.id
	}
	return out
}
