package worker_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// occupy starts a job that holds its slots until the gate is opened.
func (r *rig) occupy(request client.Request) (*gate, <-chan outcome) {
	r.t.Helper()
	g := newGate()
	request.Code, request.Providers = cmp.Or(request.Code, "return t.wait()"), g.providers()
	done := r.start(request)
	g.awaitEntry(r.t, done)
	return g, done
}

// enqueue starts a job, and returns once it waits in the node's queue.
func (r *rig) enqueue(request client.Request) <-chan outcome {
	r.t.Helper()
	before := r.node.Status().Queued
	done := r.start(request)
	testkit.Until(r.t, "the job to be queued", func() bool { return r.node.Status().Queued > before })
	return done
}

func awaitIdle(t testing.TB, nodes ...*worker.Node) {
	t.Helper()
	for _, node := range nodes {
		testkit.Until(t, "the node to have no jobs", func() bool { s := node.Status(); return s.Busy+s.Queued == 0 })
	}
}

func TestAJobThatTwoNodesStartHasItsEffectsOnce(t *testing.T) {
	t.Parallel()
	// Each node lets a request in only when the other has its copy.
	var arrivals atomic.Int64
	both := make(chan struct{})
	cfg := worker.Config{Authorize: func(ctx context.Context, _ string) (string, error) {
		if arrivals.Add(1) == 2 {
			close(both)
		}
		select {
		case <-both:
		case <-ctx.Done():
		}
		return "", nil
	}}
	r, site := newRig(t, cfg), newCountingSite(t)
	nodes := []*worker.Node{r.node, r.addNode(cfg)}
	repeater := r.connect()
	first := testkit.Must(repeater.SubscribeSync(fleetSubjects.Run()))(t)
	testkit.Must(0, repeater.Flush())(t)

	var effects atomic.Int64
	done := r.start(client.Request{
		Code:      fmt.Sprintf("await Promise.all([t.act(), fetch(%q)]); return () => 1", site.URL),
		Providers: handlers(map[string]client.Handler{"act": func(context.Context, json.RawMessage) (any, error) { return effects.Add(1), nil }}),
		Outbound:  protocol.OutboundNative, RetainHandles: true,
	})
	offer := testkit.Must(first.NextMsg(testkit.Patience))(t)
	testkit.Must(0, first.Unsubscribe())(t)
	repeat := func() {
		for range 40 {
			testkit.Must(0, repeater.PublishMsg(&nats.Msg{Subject: offer.Subject, Reply: offer.Reply, Data: offer.Data}))(t)
		}
	}
	repeat()
	(<-done).wantValue(t, "null")
	awaitIdle(t, nodes...)

	// A copy may also arrive after Execute has returned.
	before := arrivals.Load()
	testkit.Until(t, "a late copy to be let in", func() bool { repeat(); return arrivals.Load() > before })
	testkit.Must(0, repeater.Flush())(t)
	awaitIdle(t, nodes...)
	if retained := nodes[0].Status().Retained + nodes[1].Status().Retained; before < 2 || effects.Load() != 1 || site.hits.Load() != 1 || retained != 1 {
		t.Errorf("%d attempts made %d calls, %d fetches and %d executions", before, effects.Load(), site.hits.Load(), retained)
	}
}

func TestThreeThingsWaitForTheCallersWord(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testing.T, *rig) (offer func() *tap, effects func() string){
		"a native fetch": func(t *testing.T, r *rig) (func() *tap, func() string) {
			site := newCountingSite(t)
			program := &protocol.Program{Code: fmt.Sprintf("const done = fetch(%q); console.log('asked'); (await done).ok", site.URL), Outbound: protocol.OutboundNative}
			return func() *tap { return r.offerProgram(program) }, func() string { return fmt.Sprint(site.hits.Load()) }
		},
		"retaining": func(_ *testing.T, r *rig) (func() *tap, func() string) {
			program := &protocol.Program{Code: "console.log('asked'); return () => 1", Retain: true}
			return func() *tap { return r.offerProgram(program) }, func() string { return fmt.Sprint(r.node.Status().Retained) }
		},
		"an invocation": func(_ *testing.T, r *rig) (func() *tap, func() string) {
			e := r.retainEvaluator()
			request := &protocol.Request{Action: protocol.ActionInvoke, ExecutionID: e.handle.ExecutionID, Handle: e.handle.ID, Args: []byte(`["count++"]`)}
			return func() *tap { return r.offer(fleetSubjects.Execution(request.ExecutionID), request) }, func() string { return string(e.eval("return count").Value) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, worker.Config{})
			offer, effects := prepare(t, r)

			unconfirmed := offer()
			unconfirmed.awaitPacket("a second with nothing new to say", isHeartbeat)
			unconfirmed.dismiss()
			awaitIdle(t, r.node)
			if got := effects(); got != "0" {
				t.Fatalf("an attempt that was never confirmed had %s effects", got)
			}

			confirmed := offer()
			confirmed.awaitPacket("the question", hasKind(protocol.KindConfirm))
			confirmed.confirm()
			confirmed.awaitPacket("the result", hasKind(protocol.KindResult))
			confirmed.dismiss()
			if got := effects(); got != "1" {
				t.Fatalf("a confirmed attempt had %s effects", got)
			}
		})
	}
}

// offerProgram returns once the program has logged something.
func (r *rig) offerProgram(program *protocol.Program) *tap {
	w := r.offer(fleetSubjects.Run(), &protocol.Request{Action: protocol.ActionRun, Program: program})
	w.awaitPacket("the program's log", hasKind(protocol.KindLog))
	return w
}

func TestAnUnacknowledgedResultIsSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	w := r.offer(fleetSubjects.Run(), &protocol.Request{Action: protocol.ActionRun, Program: &protocol.Program{Code: "1"}})
	first := w.awaitPacket("the result, with no word from the caller", hasKind(protocol.KindResult))
	if busy := r.node.Status().Busy; busy != 0 {
		t.Errorf("%d slots wait for an acknowledgement", busy)
	}
	if again := w.awaitPacket("its repetition", hasKind(protocol.KindResult)); again.Seq != first.Seq {
		t.Errorf("packet %d came again as %d", first.Seq, again.Seq)
	}
	w.dismiss()
}

func TestTheSubjectAloneGrantsNothing(t *testing.T) {
	t.Parallel()
	e := newRig(t, worker.Config{}).retainEvaluator()
	for _, action := range []protocol.Action{protocol.ActionInvoke, protocol.ActionRelease} {
		w := e.offer(fleetSubjects.Execution(e.handle.ExecutionID), &protocol.Request{Action: action, ExecutionID: "guess", Handle: e.handle.ID, Args: []byte(`["count++"]`)})
		if p := w.awaitPacket("an answer", func(*protocol.Packet) bool { return true }); p.Fault == nil || p.Fault.Code != protocol.ExecutionNotFound {
			t.Errorf("%s was answered with %+v", action, p)
		}
	}
	e.eval("return count").wantValue(t, "0")
}

func TestTheQueueIsFirstComeFirstServedAndBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 1, Queue: 3})
	g, running := r.occupy(client.Request{})
	var order atomic.Int64
	request := client.Request{Code: "t.place()", Providers: handlers(map[string]client.Handler{
		"place": func(context.Context, json.RawMessage) (any, error) { return order.Add(1), nil },
	})}
	first := r.enqueue(request)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var leaver sync.WaitGroup
	leaver.Go(func() { _, _ = r.Execute(ctx, request) })
	testkit.Until(t, "the second job to be queued", func() bool { return r.node.Status().Queued == 2 })
	second := r.enqueue(request)
	r.run(request).wantFault(t, protocol.QueueOverflow, "a queue of 3")

	cancel()
	leaver.Wait()
	testkit.Until(t, "the cancelled job to give up its place", func() bool { return r.node.Status().Queued == 2 })
	third := r.enqueue(request)
	close(g.open)
	<-running
	for i, done := range []<-chan outcome{first, second, third} {
		(<-done).wantValue(t, fmt.Sprint(i+1))
	}
}

func TestALargerRequestCountsForMore(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 4, Queue: worker.None, Limits: protocol.Limits{Memory: 32 << 20}})
	needing := func(mib int64) client.Request {
		return client.Request{Code: "return t.wait()", Limits: protocol.Limits{Memory: mib << 20}}
	}
	for mib, slots := range map[int64]int{16: 1, 33: 2, 96: 3, 512: 4} {
		g, running := r.occupy(needing(mib))
		if busy := r.node.Status().Busy; busy != slots {
			t.Errorf("a job of %d MiB takes %d slots, want %d", mib, busy, slots)
		}
		r.run(needing(int64(32*(4-slots)+16))).wantFault(t, protocol.QueueOverflow, "full")
		close(g.open)
		(<-running).wantValue(t, `"opened"`)
	}
}

func TestAQueuedJobMovesToANodeThatBecomesFree(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Slots: 1, QueueWait: time.Hour})
	r.occupy(client.Request{})
	queued := r.enqueue(client.Request{Code: "t.echo(1)"})
	r.addNode(worker.Config{})
	(<-queued).wantValue(t, "1")
	testkit.Until(t, "the first node to drop it", func() bool { return r.node.Status().Queued == 0 })
}

func TestAJobFindsTheNodeWithRoomToRetain(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{MaxRetained: worker.None})
	r.addNode(worker.Config{})
	// Each offer picks a node at random, so one job in 4,096 is refused twelve times.
	refused := 0
	for range 100 {
		if r.run(client.Request{Code: "1", RetainHandles: true}).err != nil {
			refused++
			// A client that has found the fleet full gives its next jobs fewer offers.
			r.Client = r.addClient(client.Config{})
		}
	}
	if refused > 2 {
		t.Errorf("%d of 100 jobs were refused", refused)
	}
}

func TestSilenceIsNoWorkers(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Prefix: "elsewhere"})
	// A listener that never answers keeps the server from saying that nobody is there.
	offers := r.watch(fleetSubjects.Run()).sub
	r.run(client.Request{Code: "1"}).wantFault(t, protocol.NoWorkers, "within 5s")
	if count, _, _ := offers.Pending(); count < 2 {
		t.Errorf("the job was offered %d times", count)
	}
	(&rig{t: t, Client: r.addClient(client.Config{Prefix: "elsewhere"})}).run(client.Request{Code: "1"}).wantValue(t, "1")
}

func TestAClosedClientOffersNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	nc := r.connect()
	closed := &rig{t: t, Client: testkit.Must(client.New(nc, client.Config{}))(t)}
	closed.Close()
	closed.run(client.Request{Code: "t.echo(1)"}).wantFault(t, protocol.Cancelled, "closed")
	if sent := nc.Stats().OutMsgs; sent != 0 {
		t.Errorf("it published %d messages", sent)
	}
}
