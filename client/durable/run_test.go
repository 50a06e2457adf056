package durable_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

const fourRefunds = `["re_1","re_2","re_3","re_4"]`

func TestTheSameIDNeverStartsASecondRun(t *testing.T) {
	r := newRig(t)
	first := r.run(testshop.Loop).is(fourRefunds)
	if again := r.run(testshop.Loop).is(fourRefunds); again.RunID != first.RunID || len(again.Calls) != 4 {
		t.Errorf("the stored outcome is %+v", again.Result)
	}
	if other := r.run(`return pay.refund({ order: 9 })`).fails(protocol.InvalidRequest, "another program"); other.Value != nil || other.Calls != nil {
		t.Errorf("another program is given %+v", other.Result)
	}
	r.Want(t, 1, 2, 3, 4)
}

func TestAFailureIsStoredToo(t *testing.T) {
	r := newRig(t)
	for range 2 {
		got := r.run("await pay.refund({ order: 1 });\nnull.x").fails(protocol.ProgramError, "TypeError")
		if fault, _ := errors.AsType[*protocol.Fault](got.err); fault.Line != 2 || r.inspect().State != durable.Failed {
			t.Errorf("got %+v", fault)
		}
	}
	r.Want(t, 1)
}

func TestCallsPauseTogetherAndAreDecidedApart(t *testing.T) {
	r := newRig(t)
	var shown []string
	request := r.request(testshop.Together, "writes")
	request.OnEvent = func(event client.Event) {
		if event.Log != nil {
			shown = append(shown, event.Log.Text)
		} else if event.CallEnded != nil {
			shown = append(shown, event.CallEnded.Tool)
		}
	}
	run := func() outcome { return r.got(r.Run(t.Context(), "run", request)) }
	run().waits(durable.Approval, 2, 3, 4)
	request.Ask = nil // the run remembers
	run().waits(durable.Approval, 2, 3, 4)
	r.approve(2)
	r.Want(t)
	run().waits(durable.Approval, 3, 4)
	if err := errors.Join(r.decide(durable.Deny, 3), r.decide(durable.Approve)); err != nil || r.inspect().State != durable.Ready {
		t.Fatal(err, r.inspect().State)
	}
	got := run()
	if got.err != nil || !strings.HasPrefix(string(got.Value), `["re_1","DENIED: `) || !strings.HasSuffix(string(got.Value), `no","re_3"]`) {
		t.Fatalf("got %s and %v", got.Value, got.err)
	}
	r.Want(t, 1, 3)
	if want := []string{"orders", "refunding 3", "refund", "refund", "refund"}; !slices.Equal(shown, want) || len(got.Logs) != 1 {
		t.Errorf("the events were %q, and the logs %v", shown, got.Logs)
	}
	if d := r.inspect().History[1].Decisions; len(d) != 1 || d[0].By != "tester" || d[0].Time.IsZero() {
		t.Errorf("the approval is recorded as %+v", d)
	}
}

func TestNoCatchSeesAPause(t *testing.T) {
	r := newRig(t)
	r.run(`try { await pay.refund({ order: 1, note: "ask" }) } catch { console.log("caught") } finally { console.log("finally") }`, "pay.*").waits(durable.Approval, 1)
	if logs := r.inspect().Logs; len(logs) > 0 {
		t.Errorf("the program went on: %v", logs)
	}
}

func TestAnApprovalIsForOneCall(t *testing.T) {
	r := newRig(t)
	r.run(`for (const _ of [1, 2]) await pay.refund({ order: 7 })`, "pay.refund").waits(durable.Approval, 1)
	r.approve()
	r.resume().waits(durable.Approval, 2)
	r.Want(t, 7)
}

func TestAnUnawaitedCallStillWaits(t *testing.T) {
	r := newRig(t)
	r.run(`pay.refund({ order: 1 }); return "done"`, "writes").waits(durable.Approval, 1)
	r.approve()
	r.resume().is(`"done"`)
	r.Want(t, 1)
}

// retrying is how a model guards a call. Beside it, a read outlasts the timeout, and a heartbeat never ends.
const retrying = `const beat = setInterval(() => pay.orders(), 100);
const refund = async () => {
	for (;;) try {
		return await Promise.race([pay.refund({ order: 1 }), new Promise((_, fail) => setTimeout(fail, 4000))]);
	} catch { console.log("timed out") }
};
const [{ id }] = await Promise.all([refund(), slow.read()]);
clearInterval(beat);
return id`

func TestNoTimeoutFiresWhileACallWaits(t *testing.T) {
	for _, reason := range []durable.Reason{durable.Approval, durable.Unknown} {
		t.Run(string(reason), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			read := client.Func("read", "", func(context.Context, struct{}) (int, error) { time.Sleep(4500 * time.Millisecond); return 1, nil })
			read.Annotations.ReadOnly = true
			request, decision := r.request(retrying, "pay.refund"), durable.Decision{Verdict: durable.Approve, By: "tester"}
			request.Providers = append(request.Providers, client.Provider{Name: "slow", Tools: []client.Tool{read}})
			if reason == durable.Unknown {
				request.Ask, decision.Verdict, decision.Value = nil, durable.Succeed, []byte(`{"id": "re_1"}`)
				refund := &request.Providers[0].Tools[1]
				pay := refund.Handler
				refund.Handler = func(ctx context.Context, input json.RawMessage) (any, error) {
					_, _ = pay(ctx, input)
					return nil, client.ErrOutcomeUnknown
				}
			}
			if logs := r.got(r.Run(t.Context(), "run", request)).waits(reason, 1).Logs; len(logs) > 0 {
				t.Errorf("the program saw the wait: %v", logs)
			}
			testkit.Must(r.Decide(t.Context(), "run", decision, 1))(t)
			r.got(r.Run(t.Context(), "run", request)).is(`"re_1"`)
			r.Want(t, 1)
		})
	}
}

func TestStaggeredCallsPauseTogether(t *testing.T) {
	newRig(t).run(`const later = new Promise((done) => setTimeout(done, 100)).then(() => pay.refund({ order: 2 }));
		await Promise.all([pay.refund({ order: 1 }), later])`, "writes").waits(durable.Approval, 1, 2)
}

func TestWorkBehindATimerIsJournalledAfterAReturn(t *testing.T) {
	const code = `[1, 2].forEach(async (order) => { await new Promise((done) => setTimeout(done, 20 * order)); await pay.refund({ order }) });
		setInterval(() => {}, 1); return "saved"`
	r := newRig(t)
	r.run(code).is(`"saved"`)
	r.Want(t, 1, 2)

	r = newRig(t)
	r.run(code, "writes").waits(durable.Approval, 1, 2)
	r.approve()
	r.resume().is(`"saved"`)
	r.Want(t, 1, 2)
}

func TestARunKeepsItsInput(t *testing.T) {
	r := newRig(t)
	request := r.request(`await pay.refund(input); return input.order`, "writes")
	request.Input = map[string]int{"order": 7}
	r.got(r.Run(t.Context(), "run", request)).waits(durable.Approval, 1)
	request.Input = map[string]int{"order": 8}
	if _, err := r.Run(t.Context(), "run", request); err == nil || errors.Is(err, protocol.Paused) {
		t.Errorf("another input under the same id gave %v", err)
	}
	r.approve()
	r.resume().is("7")
	r.Want(t, 7)
}

func TestALostToolBlocksTheRunUntilItIsBack(t *testing.T) {
	r := newRig(t)
	r.run(`await pay.refund({ order: 1 }); return (await pay.orders()).orders`, "writes").waits(durable.Approval, 1)
	r.approve()
	request := r.request("")
	request.Providers[0].Tools = request.Providers[0].Tools[1:]
	if got := r.got(r.Resume(t.Context(), "run", request)).fails(protocol.InvalidRequest, "pay.orders"); got.State != durable.Blocked {
		t.Errorf("the run is %s", got.State)
	}
	r.resume().is("[1,2,3]")
	r.Want(t, 1)
}

func TestARunGoesOnUnderANodesHigherLimits(t *testing.T) {
	small := testkit.Must(local.Start(local.Config{Worker: worker.Config{MaxCalls: 3, MaxResponse: 1 << 10}}))(t)
	defer small.Close()
	for code, program := range map[protocol.Code]string{
		protocol.CallLimit:       `await pay.orders(); await pay.orders(); for (const order of [1, 2]) await pay.refund({ order }); return "x".repeat(2000)`,
		protocol.PayloadTooLarge: `for (const order of [1, 2]) await pay.refund({ order }); return "x".repeat(2000)`,
	} {
		r := newRig(t)
		for range 2 {
			r.got(testkit.Must(durable.New(small.Client, durable.Config{Store: r.store}))(t).Run(t.Context(), "run", r.request(program))).fails(code)
		}
		r.resume().is(`"` + strings.Repeat("x", 2000) + `"`)
		r.Want(t, 1, 2)
	}
}

func TestAPolicySeesTheInputAndCannotBeShed(t *testing.T) {
	r := newRig(t)
	request := r.request(testshop.Loop)
	request.NeedsApproval = func(_ context.Context, call client.ToolCall) bool {
		return strings.Contains(string(call.Input), `"order":3`)
	}
	r.got(r.Run(t.Context(), "run", request)).waits(durable.Approval, 3)
	r.approve()
	r.resume().fails(protocol.InvalidRequest, "approval policy")
	r.got(r.Run(t.Context(), "run", request)).is(fourRefunds)
}

func TestOfSeveralAtOnceOneProceeds(t *testing.T) {
	r := newRig(t)
	var waits []func() outcome
	for range 6 {
		waits = append(waits, r.background(t.Context(), r.runner(durable.Config{}), r.request(testshop.Loop)))
	}
	for _, wait := range waits {
		wait().is(fourRefunds)
	}
	r.Want(t, 1, 2, 3, 4)
}

func TestAStalledCallerCannotWriteAfterwards(t *testing.T) {
	// It stalls just before, or just after, the commit that lets the second refund start.
	for _, stored := range []bool{false, true} {
		r := newRig(t)
		stalled, wake := make(chan struct{}), make(chan struct{})
		var once sync.Once
		slow := hookedStore{r.store, func(data []byte, next func([]byte) (string, error)) (version string, err error) {
			if stored {
				version, err = next(data)
			}
			if strings.Contains(string(data), `order\":2`) {
				once.Do(func() { close(stalled); <-wake })
			}
			if !stored {
				version, err = next(data)
			}
			return version, err
		}}
		first := r.background(t.Context(), r.runner(durable.Config{Store: slow, Lease: 200 * time.Millisecond}), r.request(testshop.Loop))
		<-stalled
		if stored {
			r.resume().waits(durable.Unknown, 2)
			if err := r.decide(durable.Again, 2); err != nil {
				t.Fatal(err)
			}
		}
		r.resume().is(fourRefunds)
		close(wake)
		first().fails(protocol.RunBusy)
		r.Want(t, 1, 2, 3, 4)
	}
}

func TestACallInDoubtTakesEachVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		decision durable.Decision
		value    string
		refunds  []int
	}{
		"value": {durable.Decision{Verdict: durable.Succeed, Value: []byte(`{"id": "by hand"}`)}, `"by hand"`, []int{1}},
		"error": {durable.Decision{Verdict: durable.Fail, Reason: "declined"}, `true`, []int{1}},
		"again": {durable.Decision{Verdict: durable.Again}, `"re_1"`, []int{1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			ctx, giveUp := context.WithCancel(t.Context())
			hold := r.Hold(1)
			first := r.background(ctx, r.Runner, r.request(`return pay.refund({ order: 1 }).then((r) => r.id, (e) => e.message.includes("declined"))`))
			hold.Await(t)
			giveUp()
			first().fails(protocol.Cancelled)
			r.resume().waits(durable.Unknown, 1)
			wantFault(t, r.decide(durable.Approve, 1), protocol.NotWaiting, "may have taken effect")
			c.decision.By = "tester"
			testkit.Must(r.Decide(t.Context(), "run", c.decision, 1))(t)
			r.resume().is(c.value)
			r.Want(t, c.refunds...)
		})
	}
}

func TestAHandlerCanSayThatItDoesNotKnow(t *testing.T) {
	r := newRig(t)
	send := client.Func("send", "", func(context.Context, struct{}) (any, error) { return nil, client.ErrOutcomeUnknown })
	request := durable.Request{Request: client.Request{
		Code: `await mail.send().catch(() => mail.send())`, Providers: []client.Provider{{Name: "mail", Tools: []client.Tool{send}}},
	}}
	if got := r.got(r.Run(t.Context(), "run", request)).waits(durable.Unknown, 1); len(got.Calls) != 1 {
		t.Errorf("the program tried again: %+v", got.Calls)
	}
}

func TestAProgramSeesOnlyWhatIsStored(t *testing.T) {
	r := newRig(t)
	seen := make(chan struct{})
	next := client.Func("next", "", func(context.Context, struct{}) (int, error) { close(seen); return 1, nil })
	next.Annotations.ReadOnly = true // so it waits for no commit of its own
	slow := hookedStore{r.store, func(data []byte, store func([]byte) (string, error)) (string, error) {
		if strings.Contains(string(data), "re_1") {
			select {
			case <-seen:
				t.Error("the program went on before the refund's outcome was stored")
			case <-time.After(200 * time.Millisecond):
			}
		}
		return store(data)
	}}
	request := r.request(`await pay.refund({ order: 1 }); return t.next()`)
	request.Providers = append(request.Providers, client.Provider{Name: "t", Tools: []client.Tool{next}})
	r.got(r.runner(durable.Config{Store: slow}).Run(t.Context(), "run", request)).is("1")
}

func TestAnIdempotentCallIsRepeatedWithItsKey(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	keys := make(chan string, 2)
	put := client.Func("put", "", func(call context.Context, _ struct{}) (int, error) {
		id, _ := client.CallIDFromContext(call)
		if keys <- id.Key(); len(keys) == 1 {
			giveUp()
			<-call.Done()
		}
		return 1, call.Err()
	})
	put.Annotations.Idempotent = true
	request := durable.Request{Request: client.Request{Code: `return kv.put()`, Providers: []client.Provider{{Name: "kv", Tools: []client.Tool{put}}}}}
	r.got(r.Run(ctx, "run", request)).fails(protocol.Cancelled)
	r.got(r.Run(t.Context(), "run", request)).is("1")
	if first, second := <-keys, <-keys; first != second {
		t.Errorf("the keys are %s and %s", first, second)
	}
}

func TestReplayedTimersDoNotWait(t *testing.T) {
	r := newRig(t)
	r.run(`const start = Date.now(); await new Promise((done) => setTimeout(done, 1200)); await pay.refund({ order: 1 }); return Date.now() - start >= 1200`,
		"writes").waits(durable.Approval, 1)
	r.approve()
	// A timer that waited again would use up this run clock.
	request := r.request("")
	request.Limits.Timeout = 1100 * time.Millisecond
	r.got(r.Resume(t.Context(), "run", request)).is("true")
}

func TestGarbageCollectionCannotBeObserved(t *testing.T) {
	newRig(t).run(`let finalized = 0;
		const registry = new FinalizationRegistry(() => finalized++), refs = [];
		for (let i = 0; i < 100; i++) { const o = {}; refs.push(new WeakRef(o)); registry.register(o, i); }
		for (let i = 0; i < 40; i++) { await pay.orders(); globalThis.junk = new Array(1e6).fill(i); }
		return [refs.filter((ref) => ref.deref()).length, finalized]`).is("[100,0]")
}

func TestRunsDoNotShareRandomness(t *testing.T) {
	const code = `return [Math.random(), crypto.randomUUID()]`
	if a, b := newRig(t).run(code), newRig(t).run(code); a.err != nil || string(a.Value) == string(b.Value) {
		t.Errorf("got %s and %s (%v)", a.Value, b.Value, a.err)
	}
}

func TestFetchesAreRecordedAndCanWait(t *testing.T) {
	r := newRig(t)
	var requests atomic.Int32
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		fmt.Fprintf(w, "%s %d\xff", body, requests.Add(1))
	}))
	defer web.Close()
	request := r.request(fmt.Sprintf(`const first = await (await fetch(%q)).text();
		return (await fetch(%[1]q, { method: "POST", body: first })).text()`, web.URL), "writes")
	request.Outbound, request.Transport = protocol.OutboundCaller, web.Client().Transport
	r.got(r.Run(t.Context(), "run", request)).waits(durable.Approval, 2)
	r.approve()
	r.got(r.Run(t.Context(), "run", request)).is(`" 1� 2�"`)
}

func TestARunOutOfTimeGoesOnUnderOtherLimits(t *testing.T) {
	r := newRig(t)
	request := r.request(`await pay.refund({ order: 1 }); await new Promise((done) => setTimeout(done, 1500)); return 1`)
	request.Limits.Timeout = time.Second
	r.got(r.Run(t.Context(), "run", request)).fails(protocol.Timeout)
	r.resume().fails(protocol.Timeout)
	request.Limits.Timeout = time.Minute
	r.got(r.Run(t.Context(), "run", request)).is("1")
	r.Want(t, 1)
}

func TestAnOperatorsCancelIsFinal(t *testing.T) {
	r := newRig(t)
	fleet := testkit.Must(local.Start(local.Config{}))(t)
	defer fleet.Close()
	started := make(chan string, 1)
	request := r.request(`console.log("started"); await new Promise((done) => setTimeout(done, 25_000)); await pay.refund({ order: 1 })`)
	request.OnEvent = func(event client.Event) { started <- event.RunID }
	wait := r.background(t.Context(), testkit.Must(durable.New(fleet.Client, durable.Config{Store: r.store}))(t), request)
	runID := <-started
	wantFault(t, r.Delete(t.Context(), "run"), protocol.RunBusy, runID)
	if err := fleet.Cancel(t.Context(), runID); err != nil {
		t.Fatal(err)
	}
	wait().fails(protocol.Cancelled)
	r.resume().fails(protocol.Cancelled)
	r.Want(t)
}

func TestFinishedRunsExpireAndWaitingOnesOnlyIfTold(t *testing.T) {
	r := newRig(t)
	brief := r.runner(durable.Config{Retention: time.Millisecond})
	limited := r.request(testshop.Loop, "writes")
	limited.MaxWait = time.Millisecond
	r.got(brief.Run(t.Context(), "waits", r.request(testshop.Loop, "writes"))).waits(durable.Approval, 1)
	_, _ = r.Run(t.Context(), "run", limited)
	r.got(brief.Run(t.Context(), "done", r.request("1"))).is("1")
	testkit.Until(t, "one run to expire and one to be given up", func() bool {
		runs := testkit.Must(r.List(t.Context()))(t)
		return len(runs) == 2 && runs[0].State == durable.Waiting && runs[1].State == durable.Failed
	})
	wantFault(t, r.decide(durable.Approve, 1), protocol.NotWaiting)
	r.resume().fails(protocol.Timeout, "--max-wait")
}

func TestWatchFindsWhatWaitsAndWhatWasLeft(t *testing.T) {
	r := newRig(t)
	r.Runner = r.runner(durable.Config{Lease: 100 * time.Millisecond})
	r.run(testshop.Loop, "pay.refund").waits(durable.Approval, 1)
	// A journal that ends with its first commit is that of a caller who died.
	first, _, _ := strings.Cut(r.journal(), "\n")
	r.setJournal(first + "\n")
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Patience)
	defer cancel()
	for run, err := range r.Watch(ctx) {
		switch {
		case err != nil:
			t.Fatal(err)
		case run.State == durable.Waiting:
			r.approve()
		case run.State == durable.Ready, run.State == durable.Interrupted:
			r.resume()
		case run.State == durable.Succeeded:
			cancel()
		}
	}
	r.Want(t, 1, 2, 3, 4)
}
