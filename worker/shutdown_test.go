package worker_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// startShutdown returns once the node is draining.
func (r *rig) startShutdown(ctx context.Context) <-chan error {
	r.t.Helper()
	done := make(chan error, 1)
	go func() { done <- r.node.Shutdown(ctx) }()
	testkit.Until(r.t, "the node to stop being ready", func() bool { return r.node.Ready() != nil })
	return done
}

func TestShutdownFinishesWhatRunsAndClosesExecutions(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	idle, busy, released := r.retainEvaluator(), r.retainEvaluator(), r.retainEvaluator()
	invocationGate, invocation := busy.hold(t.Context())
	waiting := busy.startInLine(t.Context(), "1")
	_, doomed := released.hold(t.Context())
	runGate, run := r.occupy(client.Request{})
	stopped := r.startShutdown(t.Context())

	testkit.Until(t, "the idle execution to close", func() bool { return r.node.Status().Retained == 2 })
	idle.eval("1").wantFault(t, protocol.ExecutionNotFound, "shut down")
	r.run(client.Request{Code: "1"}).wantFault(t, protocol.NoWorkers, "no node listens")
	if nodes := testkit.Must(r.Nodes(t.Context()))(t); !nodes[0].Draining || nodes[0].Busy != 3 {
		t.Errorf("the status is %+v", nodes[0])
	}
	testkit.Must(0, r.Release(t.Context(), released.handle.ExecutionID))(t)
	(<-doomed).wantFault(t, protocol.Cancelled, "released")

	close(invocationGate.open)
	(<-invocation).wantValue(t, `"opened"`)
	(<-waiting).wantFault(t, protocol.ExecutionNotFound, "shut down")
	close(runGate.open)
	(<-run).wantValue(t, `"opened"`)
	testkit.Must(0, errors.Join(<-stopped, r.node.Shutdown(t.Context())))(t)
}

func TestShutdownHandsBackTheQueue(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 1, QueueWait: time.Hour})
	g, running := r.occupy(client.Request{})
	queued := r.offer(fleetSubjects.Run(), &protocol.Request{Action: protocol.ActionRun, Program: &protocol.Program{Code: "1"}})
	queued.awaitPacket("a place in the queue", hasNotice(protocol.NoticeQueued))
	stopped := r.startShutdown(t.Context())
	queued.awaitPacket("the job to come back", hasNotice(protocol.NoticeFull))
	close(g.open)
	(<-running).wantValue(t, `"opened"`)
	testkit.Must(0, <-stopped)(t)
}

func TestAJobThatIsHandedBackJoinsAnotherQueue(t *testing.T) {
	t.Parallel()
	cfg := worker.Config{Slots: 1, QueueWait: time.Hour}
	r := newRig(t, cfg)
	r.occupy(client.Request{})
	other := r.addNode(cfg)
	g, _ := r.occupy(client.Request{})
	// Both nodes are busy, so the job stays in whichever queue it first joins.
	queued := r.start(client.Request{Code: "t.echo(1)"})
	testkit.Until(t, "a queued job", func() bool { return r.node.Status().Queued+other.Status().Queued > 0 })
	r.startShutdown(t.Context())
	testkit.Until(t, "the job to be on the other node alone", func() bool { return r.node.Status().Queued == 0 && other.Status().Queued == 1 })
	close(g.open)
	(<-queued).wantValue(t, "1")
}

func TestTheEndOfTheGraceLosesWhatRunsAndLeavesNothing(t *testing.T) {
	t.Cleanup(testkit.NoLeaks(t))
	r := newRig(t, worker.Config{})
	r.retainEvaluator()
	_, invocation := r.retainEvaluator().hold(t.Context())
	_, run := r.occupy(client.Request{Code: "console.log('so far'); await t.wait()"})
	grace, end := context.WithCancel(t.Context())
	end()
	if err := r.node.Shutdown(grace); !errors.Is(err, context.Canceled) {
		t.Errorf("Shutdown returned %v", err)
	}
	(<-invocation).wantFault(t, protocol.WorkerLost, "shut down")
	o := (<-run).wantFault(t, protocol.WorkerLost, "shut down")
	if o.wantLogs(t, "so far"); o.statuses()[protocol.CallUnknown] != 1 {
		t.Errorf("the call log is %v", o.Calls)
	}
	if left := processes(t); len(left) > 0 {
		t.Errorf("processes %v are left", left)
	}
}

func TestANodeIsReadyOnlyWhileConnected(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 1})
	r.occupy(client.Request{})
	testkit.Must(0, r.node.Ready())(t)
	r.broker.Close()
	testkit.Until(t, "the node to notice", func() bool { return r.node.Ready() != nil })
}
