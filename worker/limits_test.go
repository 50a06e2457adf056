package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestFaultsKeepLogsAndSpareTheNextJob(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None})
	var timedOut outcome
	someLimit(t, "a program to log a line", func(limit time.Duration) bool {
		timedOut = r.run(client.Request{Code: `console.log("before"); for (;;);`, Limits: protocol.Limits{Timeout: limit}})
		return len(timedOut.wantFault(t, protocol.Timeout, "--timeout").Logs) > 0
	})
	timedOut.wantLogs(t, "before")
	r.run(client.Request{Code: `console.log("before"); for (const a = []; ;) a.push({n: a.length})`, Limits: protocol.Limits{Memory: 32 << 20}}).
		wantFault(t, protocol.MemoryLimit, "32 MiB").wantLogs(t, "before")

	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGABRT, syscall.SIGSEGV} {
		testkit.Until(t, "earlier children to go", func() bool { return len(childPIDs(t)) == 0 })
		g, bystander := newGate(), newGate()
		victim := r.start(client.Request{Code: `console.log("before"); await t.wait()`, Providers: g.providers()})
		g.awaitEntry(t, victim)
		pid := childPIDs(t)[0]
		other := r.start(client.Request{Code: `return t.wait()`, Providers: bystander.providers()})
		bystander.awaitEntry(t, other)
		if err := syscall.Kill(pid, signal); err != nil {
			t.Fatal(err)
		}
		crashed := (<-victim).wantFault(t, protocol.WorkerCrashed, "child process")
		if crashed.wantLogs(t, "before"); crashed.Calls[0].Status != protocol.CallUnknown {
			t.Errorf("the call log is %+v", crashed.Calls)
		}
		close(bystander.open)
		(<-other).wantValue(t, `"opened"`)
	}
	r.run(client.Request{Code: `return t.echo(1)`}).wantValue(t, "1")
}

func TestDeadSparesAreReplaced(t *testing.T) {
	r := newRig(t, worker.Config{Spares: 2})
	testkit.Until(t, "two spares", func() bool { return len(childPIDs(t)) == 2 })
	old := childPIDs(t)
	for _, pid := range old {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	testkit.Until(t, "two new spares", func() bool {
		now := childPIDs(t)
		return len(now) == 2 && !slices.Contains(old, now[0]) && !slices.Contains(old, now[1])
	})
	r.run(client.Request{Code: `1`}).wantValue(t, "1")
}

func TestNoChildRunsASecondProgram(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None, RunsPerChild: 3})
	for range 3 {
		g, running := r.occupy(client.Request{Code: `const seen = typeof left; globalThis.left = 1; await t.wait(); return seen`})
		pid := only(t, childPIDs)
		close(g.open)
		(<-running).wantValue(t, `"undefined"`)
		awaitReaped(t, pid)
	}
}

func TestRunClock(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{Limits: protocol.Limits{Timeout: time.Second}})
	never := newGate().providers()
	sleeping := r.start(client.Request{Code: `await new Promise(r => setTimeout(r, 1e6))`})
	wall := r.start(client.Request{Code: `await t.wait()`, Providers: never, Limits: protocol.Limits{Timeout: noHurry, WallTimeout: time.Second}})
	var free outcome
	someLimit(t, "a program that only waits for a tool", func(limit time.Duration) bool {
		free = r.run(client.Request{Code: `return t.slow()`, Limits: protocol.Limits{Timeout: limit}, Providers: handlers(map[string]client.Handler{
			"slow": func(context.Context, json.RawMessage) (any, error) {
				time.Sleep(limit * 3 / 2) // the passing of time is what is under test
				return 1, nil
			},
		})})
		return !errors.Is(free.err, protocol.Timeout)
	})
	free.wantValue(t, "1")
	(<-sleeping).wantFault(t, protocol.Timeout, "--timeout")
	(<-wall).wantFault(t, protocol.Timeout, "--wall-timeout")
	r.run(client.Request{Code: `setTimeout(() => { for (;;); }, 50); await t.wait()`, Providers: never}).wantFault(t, protocol.Timeout, "--timeout")
}

func TestRequestLimitsAreCapped(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	for want, limits := range map[string]protocol.Limits{
		"--max-timeout": {Timeout: time.Hour}, "--max-wall-timeout": {WallTimeout: 2 * time.Hour}, "--max-memory": {Memory: 2 << 30},
		"negative": {Timeout: -1}, "too little": {Memory: 128},
	} {
		r.run(client.Request{Code: "1", Limits: limits}).wantFault(t, protocol.InvalidRequest, want)
	}
}

func TestPayloadBounds(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{MaxMessage: 64 << 10, MaxResponse: 1 << 10, MaxConsole: 100, MaxCalls: 5})
	big := handlers(map[string]client.Handler{"big": func(context.Context, json.RawMessage) (any, error) { return strings.Repeat("x", 64<<10), nil }})
	for code, want := range map[string]string{
		"//" + strings.Repeat("x", 64<<10): "the request is",
		"//" + strings.Repeat("x", 5<<20):  "the request is",
		`"x".repeat(1023)`:                 "--max-response",
		`t.echo("x".repeat(65536))`:        "the input of t.echo is",
		`t.big()`:                          "t.big ran, but its result is",
	} {
		r.run(client.Request{Code: code, Providers: big}).wantFault(t, protocol.PayloadTooLarge, want)
	}
	r.run(client.Request{Code: `"x".repeat(1022)`}).wantValue(t, `"`+strings.Repeat("x", 1022)+`"`)
	r.run(client.Request{Code: `return t.big().catch(() => "caught")`, Providers: big}).wantValue(t, `"caught"`)
	r.run(client.Request{Code: `console.log("é".repeat(60)); console.log("more")`}).wantValue(t, "null").
		wantLogs(t, strings.Repeat("é", 48)+"…", "[console output truncated at 100 bytes; log less]")
	r.run(client.Request{Code: `for (let i = 0; i < 5; i++) await t.echo(i); return 5`}).wantValue(t, "5")
	if got := r.run(client.Request{Code: `for (;;) await t.echo().catch(() => {})`}).wantFault(t, protocol.CallLimit, "--max-calls"); len(got.Calls) != 5 {
		t.Errorf("%d calls were made", len(got.Calls))
	}
}

func TestCallsBeyondTheWindowWaitTheirTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{})
	var running, most atomic.Int32
	full := make(chan struct{})
	r.run(client.Request{
		Code: `return (await Promise.all(Array.from({length: 300}, (_, i) => t.count(i)))).every((n, i) => n === i)`,
		Providers: handlers(map[string]client.Handler{"count": func(_ context.Context, in json.RawMessage) (any, error) {
			defer running.Add(-1)
			if n := running.Add(1); n > 64 {
				most.Store(n)
			} else if n == 64 && most.CompareAndSwap(0, 64) {
				close(full)
			}
			<-full
			return in, nil
		}}),
	}).wantValue(t, "true")
	if most.Load() != 64 {
		t.Errorf("%d calls ran at once", most.Load())
	}
	// More than the node's credit. The memory is for the race detector's shadow, in a child that has one.
	r.run(client.Request{Limits: protocol.Limits{Memory: 1 << 30}, Code: `const s = "x".repeat(3e6); return (await Promise.all(Array.from({length: 12}, () => t.echo(s).then(r => r === s)))).join()`}).
		wantValue(t, `"`+strings.Repeat("true,", 11)+`true"`)
}

func TestCallsLeftBehindAreMarked(t *testing.T) {
	t.Parallel()
	r := newRig(t, worker.Config{MaxInFlight: 2})
	stuck := r.start(client.Request{Code: `for (let i = 0; i < 5; i++) t.wait(); return "done"`, Providers: newGate().providers()})
	spinning := r.start(client.Request{Code: `t.echo().then(() => { for (;;); }); return "done"`})
	if got := r.run(client.Request{Code: `t.echo(1); throw 1`}).wantFault(t, protocol.ProgramError, "1").statuses(); got[protocol.CallNotStarted] != 1 {
		t.Errorf("after a throw: %v", got)
	}
	if got := (<-stuck).wantValue(t, `"done"`).statuses(); got[protocol.CallUnknown] != 2 || got[protocol.CallNotStarted] != 3 {
		t.Errorf("after the grace: %v", got)
	}
	(<-spinning).wantValue(t, `"done"`)
}

func TestCancellationReachesChildAndHandlers(t *testing.T) {
	r := newRig(t, worker.Config{Spares: worker.None})
	ctx, cancel := context.WithCancel(t.Context())
	handlerEnded := make(chan struct{})
	result, err := r.Execute(ctx, client.Request{
		Code: `console.log("before"); t.block(); await t.echo(); for (;;);`,
		Providers: handlers(map[string]client.Handler{"block": func(ctx context.Context, _ json.RawMessage) (any, error) {
			defer close(handlerEnded)
			cancel()
			<-ctx.Done()
			return nil, ctx.Err()
		}}),
	})
	outcome{result, err}.wantFault(t, protocol.Cancelled, "canceled").wantLogs(t, "before")
	<-handlerEnded
	testkit.Until(t, "the child to go", func() bool { return len(childPIDs(t)) == 0 && r.node.Status().Busy == 0 })
}
