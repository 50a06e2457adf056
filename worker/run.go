package worker

import (
	"context"
	"time"

	"github.com/paddock/paddock/internal/message"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker/internal/admission"
	"github.com/paddock/paddock/worker/internal/execution"
)

// A job gives back its child, its slot and its turn before its caller hears the result, so that the next job finds them free.

// asJob serves a request while operators can see it and cancel it.
func (n *Node) asJob(ctx context.Context, a *attempt, r *request, serve func(context.Context, *attempt, *request, *job) response) response {
	j := &job{runID: r.RunID, identity: r.identity, action: r.Action, arrived: r.arrived, stop: a.stop}
	if fault := n.jobs.add(j); fault != nil {
		return refuse(fault)
	}
	defer n.jobs.remove(j)
	return serve(ctx, a, r, j)
}

func retains(p *protocol.Program) bool { return p.Retain || p.Session }

// checkRun returns the limits of a program, whose request need not give those in defaults.
func (n *Node) checkRun(r *request, bound int, defaults protocol.Limits) (protocol.Limits, *protocol.Fault) {
	switch {
	case r.Program == nil:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("the request has no program")
	case r.wholeSize() > bound:
		return protocol.Limits{}, protocol.TooLarge("the request", r.wholeSize(), bound)
	case r.Durable != nil && (retains(r.Program) || r.Program.Outbound == protocol.OutboundNative || len(r.Durable.Seed) != 32):
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("a durable run needs a seed of 32 bytes, and cannot retain handles, be in a session or fetch natively")
	case r.Program.Outbound == protocol.OutboundNative && n.cfg.Egress.Off:
		return protocol.Limits{}, protocol.InvalidRequest.Faultf("native outbound access is disabled on this node").
			WithOperator("use the caller mode, or start the node without --egress=off")
	}
	if fault := r.Program.Validate(); fault != nil && !r.partial {
		return protocol.Limits{}, fault
	}
	return n.cfg.limitsFor(r.Limits, defaults)
}

func (n *Node) serveRun(ctx context.Context, a *attempt, r *request, j *job) response {
	limits, fault := n.checkRun(r, a.bound, n.cfg.Limits)
	if fault != nil {
		return refuse(fault)
	}
	// A request to the idle group is already queued elsewhere, or is looking for a free slot.
	ticket, fault := n.admission.Enter(admission.Job{
		Memory: limits.Memory, Retain: retains(r.Program), WorstCase: worstCase(limits.Memory), MayWait: r.subject != n.subjects.Idle(),
	})
	if fault != nil {
		return handBack(fault)
	}
	defer ticket.Leave()

	// Until the job has a child, its caller is not told that it has started, so it can still go to another node.
	fault = a.awaitTurn(n.draining, ticket.Granted(), r.arrived, n.cfg.QueueWait, ticket.LacksMemory)
	if fault != nil && fault.Code == protocol.NoWorkers {
		return handBack(fault)
	} else if fault != nil {
		return refuse(fault)
	}
	n.telemetry.waited(time.Since(r.arrived))
	e, failure := n.newExecution(a)
	if e == nil {
		return failure
	}
	if r.Program.Session {
		// It is retained from the start, so that its caller has the id however the first program ends.
		r.turn = e.Join()
		r.target = n.retain(e, limits, true, ticket)
		return n.takeStep(ctx, a, r, j, limits, true)
	}

	n.start(ctx, a, r, r.Program.Retain || r.Program.Outbound == protocol.OutboundNative)
	if fault := a.awaitBody(ctx, r, limits); fault != nil {
		e.Close("its run has ended")
		return refuse(fault)
	}
	program := r.Program
	r.Program = nil // the attempt outlives its need of the code
	outcome := n.runStep(ctx, j, e, execution.Step{RunID: r.RunID, Caller: a, Limits: limits, Program: program, Durable: r.Durable})
	if len(outcome.Handles) > 0 {
		// The caller must be bound to this attempt, or nobody would ever learn the id.
		if fault = a.awaitConfirmation(ctx); fault == nil {
			outcome.ExecutionID = n.retain(e, limits, false, ticket).id
			return response{Outcome: outcome}
		}
		outcome.Result = message.Result{Fault: fault}
	}
	e.Close("its run has ended")
	return response{Outcome: outcome}
}

var errNoChild = protocol.NoWorkers.Faultf("the node cannot start a child process").
	WithOperator("the node's log says why")

// newExecution takes a child from the pool, and keeps the attempt alive if one has to be started.
// Without an execution, it returns the response that ends the request.
func (n *Node) newExecution(a *attempt) (*execution.Execution, response) {
	child := n.pool.Take()
	if child != nil {
		return execution.New(n.executionConfig, child), response{}
	}
	ctx, cancel := context.WithCancel(context.Background())
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		child, err = n.pool.Await(ctx)
	}()
	fault := a.await(n.aborted, wait{done: done})
	cancel()
	<-done
	switch {
	case fault == nil && err == nil:
		return execution.New(n.executionConfig, child), response{}
	case fault == nil:
		failure := handBack(errNoChild)
		failure.startErr = err
		return nil, failure
	case err == nil:
		n.pool.Retire(child)
	}
	if n.aborted.Err() != nil {
		return nil, handBack(admission.ErrDraining)
	}
	return nil, refuse(fault)
}

func (n *Node) start(ctx context.Context, a *attempt, r *request, confirm bool) {
	n.attempts.hold(a, 0)
	started := message.Started{Trace: traceparent(ctx)}
	if r.Durable != nil {
		started.MaxInFlight = n.cfg.MaxInFlight
	}
	if r.target != nil && r.target.session {
		started.ExecutionID = r.target.id
	}
	a.start(started, confirm)
}

func (n *Node) runStep(ctx context.Context, j *job, e *execution.Execution, step execution.Step) execution.Outcome {
	j.running.Store(e)
	began := time.Now()
	outcome := e.Run(ctx, step)
	n.telemetry.ran(time.Since(began))
	return outcome
}
