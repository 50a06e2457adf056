package corpus

import (
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

func TestBoundsHold(t *testing.T) {
	const tooLarge = "PAYLOAD_TOO_LARGE: .*--max-message"
	judge(t, slices.Concat(
		each(program{ends: tooLarge},
			"result", `return "x".repeat(4 * MiB)`,
			"result that is large only as UTF-8", `return "€".repeat(1.5 * MiB)`,
			"result that is large only when escaped", `return "\0".repeat(MiB)`,
			"result of bytes", `return new Uint8Array(3.5 * MiB)`,
			"tool input", `await tools.record("x".repeat(4 * MiB))`,
			"tool name", `await tools["x".repeat(5 * MiB)]()`,
			"tool answer", `await tools.text(4 * MiB)`,
		),
		each(program{outbound: protocol.OutboundCaller, ends: tooLarge},
			"fetch body through the caller", `await fetch("http://allowed.test", {method: "POST", body: new Uint8Array(4 * MiB)})`,
			"fetch answer through the caller", `await fetch("http://allowed.test/?size=" + 5 * MiB)`,
		),
		each(program{outbound: protocol.OutboundNative, ends: tooLarge},
			"native fetch body", `await fetch(SERVER, {method: "POST", body: new Uint8Array(4 * MiB)})`,
			"native fetch header", `await fetch(SERVER, {headers: {x: "x".repeat(4 * MiB)}})`,
		),
		each(program{ends: "PROGRAM_ERROR", check: faultIsBounded},
			"thrown message", `throw new Error("€".repeat(2 * MiB))`,
			"thrown name", `throw Object.assign(new Error(), {name: "x".repeat(5 * MiB)})`,
			"thrown string", `throw "x".repeat(5 * MiB)`,
			"thrown from a function with a long name", `const name = "f".repeat(MiB), o = {[name](n) { if (n) o[name](n - 1); else throw new Error() }}; o[name](8)`,
		),
		each(program{ends: "OK", check: consoleIsBounded},
			"one long log", `console.log("€".repeat(2 * MiB))`,
			"many logs", `for (let i = 0; i < 1e4; i++) console.log("line".repeat(20), i)`,
			"many empty logs", `for (let i = 0; i < 3e5; i++) console.log("")`,
		),
		each(program{node: worker.Config{MaxCalls: 100}, ends: "CALL_LIMIT: .*--max-calls", check: callsAtMost(101)},
			"calls in turn", `for (let i = 0; i < 1000; i++) await tools.nothing()`,
			"calls at once", `await Promise.all(Array.from({length: 1000}, () => tools.nothing()))`,
			"calls past the limit, caught", `for (;;) try { await tools.nothing() } catch {}`,
			"refused calls", `for (let i = 0; i < 1000; i++) await tools.undeclared().catch(() => {})`,
		),
		[]program{
			{name: "result just within", code: `return "x".repeat(4 * MiB - 2)`, ends: `OK "xxx`},
			{name: "result past the response limit", node: worker.Config{MaxResponse: 1024}, code: `return "x".repeat(1024)`, ends: "PAYLOAD_TOO_LARGE: .*--max-response"},
			{name: "native fetch answer", outbound: protocol.OutboundNative, code: `await fetch(SERVER + "/?size=" + 5 * MiB)`, ends: tooLarge, connects: true},
			{name: "native fetches", outbound: protocol.OutboundNative, node: worker.Config{MaxCalls: 10}, code: `for (let i = 0; i < 100; i++) await fetch(SERVER)`,
				ends: "CALL_LIMIT", connects: true, check: callsAtMost(11)},
			{name: "handles", retain: true, code: `return Array.from({length: 10001}, (_, i) => () => i)`, ends: "PAYLOAD_TOO_LARGE: .*--max-handles"},
			{name: "random bytes", code: `crypto.getRandomValues(new Uint8Array(65537))`, ends: "PROGRAM_ERROR: QuotaExceededError"},
			{name: "calls in flight", limits: protocol.Limits{WallTimeout: time.Second}, ends: "TIMEOUT",
				code: `await Promise.all(Array.from({length: 500}, () => tools.hold()))`,
				check: func(t *testing.T, seen *observation) {
					if seen.held > 64 {
						t.Errorf("%d handlers ran at once", seen.held)
					}
				}},
		},
	))
}

func faultIsBounded(t *testing.T, seen *observation) {
	if len(seen.ending) > protocol.DefaultMaxMessage || !utf8.ValidString(seen.ending) {
		t.Errorf("the fault has %d bytes, or is cut inside a character", len(seen.ending))
	}
}

func consoleIsBounded(t *testing.T, seen *observation) {
	const bound, notice = 256 << 10, 200
	var all strings.Builder
	for _, log := range seen.Logs {
		all.WriteString(log.Text)
	}
	if text := all.String(); len(text) > bound+notice || !utf8.ValidString(text) || !strings.Contains(text[max(0, len(text)-notice):], "truncated") {
		t.Errorf("the console has %d bytes in %d lines, and ends with %q", len(text), len(seen.Logs), text[max(0, len(text)-notice):])
	}
}

func callsAtMost(n int) func(*testing.T, *observation) {
	return func(t *testing.T, seen *observation) {
		if len(seen.Calls) > n {
			t.Errorf("the caller saw %d calls", len(seen.Calls))
		}
	}
}

func TestLimitsHoldForHandles(t *testing.T) {
	for _, c := range []struct {
		name, function, ends string
		limits               protocol.Limits
		survives             bool
	}{
		{name: "answer", function: `() => "x".repeat(4 * MiB)`, ends: "PAYLOAD_TOO_LARGE", survives: true},
		{name: "handles that add up", function: `() => Array.from({length: 4000}, (_, i) => () => i)`, ends: "PAYLOAD_TOO_LARGE: .*--max-handles", survives: true},
		{name: "memory that adds up", function: `() => (globalThis.kept ??= []).push(new Array(MiB).fill(1.5))`, ends: "MEMORY_LIMIT"},
		{name: "loop", function: `() => { for (;;); }`, ends: "TIMEOUT", limits: runClock},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, worker.Config{})
			seen := r.run(t, program{code: "return {f: " + c.function + "}", retain: true})
			handle, err := seen.Handle("/f")
			if err != nil {
				t.Fatal(seen.ending, err)
			}
			peak := watchGrowth(r.idle)
			last := "OK"
			for i := 0; i < 100 && strings.HasPrefix(last, "OK"); i++ {
				last = ending(r.Invoke(t.Context(), client.Invocation{Handle: handle, Limits: c.limits}))
			}
			if growth := peak(); !matches(c.ends, last) || growth > growthBound(memoryLimit) {
				t.Errorf("grew by %d MiB: %s", growth/mib, format.Clip(last, 200))
			}
			if c.survives {
				if err := r.Release(t.Context(), handle.ExecutionID); err != nil {
					t.Error(err)
				}
			}
			if !testkit.Eventually(func() bool { return gone(seen.pid) }) {
				t.Error("its child is still there")
			}
			r.requireServing(t)
		})
	}
}
