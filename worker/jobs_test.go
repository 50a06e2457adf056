package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestOperatorsListAndCancelJobs(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Name: "n1", Slots: 1, Authorize: func(ctx context.Context, credential string) (string, error) {
		if worker.ActionFromContext(ctx) == protocol.ActionCancel && credential != "operator" {
			return "", errors.New("only operators cancel")
		}
		return credential, nil
	}})
	alice, operator := r.as("alice"), r.as("operator")
	if jobs, err := operator.Jobs(t.Context()); jobs == nil || len(jobs) > 0 || err != nil {
		t.Errorf("an idle fleet lists %v, %v", jobs, err)
	}

	g := newGate()
	providers := g.providers()
	providers[0].Dispatch = func(ctx context.Context, _ string, input json.RawMessage) (any, error) {
		return providers[0].Tools[1].Handler(ctx, input)
	}
	running := alice.start(client.Request{Providers: providers, Code: `
		console.log("so far"); const held = new Uint8Array(20e6).fill(1);
		await Promise.all([t.wait("private"), t.wait(), t["private" + held.length]()])`})
	for range 3 {
		g.awaitEntry(t, running)
	}
	queued := alice.enqueue(client.Request{Code: "t.echo(1)"})

	jobs := testkit.Must(operator.Jobs(t.Context()))(t)
	if len(jobs) != 2 || jobs[0].Queued || !jobs[1].Queued || jobs[0].Node != "n1" || jobs[0].Identity != "alice" ||
		!slices.Equal(jobs[0].WaitingFor, []string{"t.?", "t.wait"}) || strings.Contains(fmt.Sprint(jobs), "private") {
		t.Fatalf("the jobs are %+v", jobs)
	}
	if runtime.GOOS == "linux" && (jobs[0].CPU == 0 || jobs[0].Memory < 10e6) {
		t.Errorf("the running job has used %s and %d bytes", jobs[0].CPU, jobs[0].Memory)
	}
	if err := alice.Cancel(t.Context(), jobs[0].RunID); !errors.Is(err, protocol.Unauthorized) {
		t.Errorf("the hook's refusal gave %v", err)
	}

	testkit.Must(0, operator.Cancel(t.Context(), jobs[1].RunID))(t)
	if o := (<-queued).wantFault(t, protocol.Cancelled, "operator"); o.RunID != jobs[1].RunID || len(o.Calls) > 0 {
		t.Errorf("the queued job was %s, and called %v", o.RunID, o.Calls)
	}
	testkit.Must(0, operator.Cancel(t.Context(), jobs[0].RunID))(t)
	o := (<-running).wantFault(t, protocol.Cancelled, "operator")
	o.wantLogs(t, "so far")
	if o.RunID != jobs[0].RunID || o.statuses()[protocol.CallUnknown] != 3 {
		t.Errorf("the running job was %s, and called %v", o.RunID, o.Calls)
	}
	for id, want := range map[string]protocol.Code{o.RunID: protocol.ExecutionNotFound, "": protocol.InvalidRequest, "a\x1b[2Jb": protocol.InvalidRequest} {
		if err := operator.Cancel(t.Context(), id); !errors.Is(err, want) {
			t.Errorf("cancelling %q gave %v", id, err)
		}
	}
}

func TestAJobThatWasCancelledOnItsWayDoesNotStart(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	_ = r.Cancel(t.Context(), "late")
	w := r.offer(fleetSubjects.Run(), &protocol.Request{Action: protocol.ActionRun, RunID: "late", Program: &protocol.Program{Code: "1"}})
	if p := w.awaitPacket("an answer", func(*protocol.Packet) bool { return true }); p.Fault == nil || p.Fault.Code != protocol.Cancelled {
		t.Errorf("it was answered with %+v", p)
	}
}

func TestCancellingAnInvocationClosesItsExecution(t *testing.T) {
	t.Parallel()
	e := newRig(t, worker.Config{}).retainEvaluator()
	_, running := e.hold(t.Context())
	jobs := testkit.Must(e.Jobs(t.Context()))(t)
	if len(jobs) != 1 || jobs[0].Action != protocol.ActionInvoke || strings.Contains(fmt.Sprint(jobs), e.handle.ExecutionID) {
		t.Fatalf("the jobs are %+v", jobs)
	}
	testkit.Must(0, e.Cancel(t.Context(), jobs[0].RunID))(t)
	(<-running).wantFault(t, protocol.Cancelled, "operator")
	e.eval("1").wantFault(t, protocol.ExecutionNotFound, "CANCELLED")
}

func TestASlowHookIsWaitedFor(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Authorize: func(ctx context.Context, _ string) (string, error) {
		if worker.ActionFromContext(ctx) != protocol.ActionRun {
			time.Sleep(time.Second) // longer than a caller waits for nodes that say nothing
		}
		return "", nil
	}})
	_, running := r.occupy(client.Request{})
	r.addNode(worker.Config{})
	jobs := testkit.Must(r.Jobs(t.Context()))(t)
	if len(jobs) != 1 {
		t.Fatalf("the jobs are %+v", jobs)
	}
	testkit.Must(0, r.Cancel(t.Context(), jobs[0].RunID))(t)
	(<-running).wantFault(t, protocol.Cancelled, "operator")
}
