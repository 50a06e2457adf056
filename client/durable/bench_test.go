package durable_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
)

// echoes makes calls, in sequence or at once. The last, which is its own tool, is there to be asked about.
func echoes(calls int, atOnce bool) client.Request {
	code := `for (let n = 1; n < %d; n++) await t.echo({ n });`
	if atOnce {
		code = `await Promise.all(Array.from({ length: %d - 1 }, (_, n) => t.echo({ n })));`
	}
	echo := func(_ context.Context, in struct {
		N int `json:"n"`
	}) (int, error) {
		return in.N, nil
	}
	return client.Request{
		Code:      fmt.Sprintf(code+`return t.last({ n: 1 })`, calls),
		Providers: []client.Provider{{Name: "t", Tools: []client.Tool{client.Func("echo", "", echo), client.Func("last", "", echo)}}},
	}
}

func counting(store durable.Store, appends *atomic.Int64) durable.Store {
	return hookedStore{store, func(data []byte, next func([]byte) (string, error)) (string, error) {
		appends.Add(1)
		return next(data)
	}}
}

func TestConcurrentCallsShareCommits(t *testing.T) {
	r := newRig(t)
	var appends atomic.Int64
	r.got(r.runner(durable.Config{Store: counting(r.store, &appends)}).Run(t.Context(), "run", durable.Request{Request: echoes(500, true)})).is("1")
	if appends.Load() >= 500 { // alone, each call takes two
		t.Errorf("500 calls took %d commits", appends.Load())
	}
}

// BenchmarkRun times a run of writes: not durable; live, up to a pause at its last call; and resumed from there.
func BenchmarkRun(b *testing.B) {
	for _, shape := range []struct {
		calls  int
		atOnce bool
	}{{1, false}, {100, false}, {1000, false}, {10000, false}, {100, true}, {10000, true}} {
		name, request := fmt.Sprintf("calls=%d,atOnce=%t", shape.calls, shape.atOnce), echoes(shape.calls, shape.atOnce)
		b.Run(name+"/plain", func(b *testing.B) {
			for fleet := testkit.Must(node())(b); b.Loop(); {
				testkit.Must(fleet.Execute(b.Context(), request))(b)
			}
		})
		for _, store := range []string{"dir", "nats"} {
			b.Run(name+"/"+store, func(b *testing.B) {
				r := newRig(b)
				if store == "nats" {
					r.store = jetStream(b, connect(b, broker.Config{InProcess: true, JetStream: b.TempDir()}))
				}
				var appends atomic.Int64
				r.Runner = r.runner(durable.Config{Store: counting(r.store, &appends)})
				var live, replay, commits float64
				for b.Loop() {
					appends.Store(0)
					start := b.Elapsed()
					r.got(r.Run(b.Context(), "run", durable.Request{Request: request, Ask: []string{"t.last"}})).waits(durable.Approval, shape.calls)
					live, commits = live+(b.Elapsed()-start).Seconds(), commits+float64(appends.Load())
					r.approve()
					start = b.Elapsed()
					r.got(r.Run(b.Context(), "run", durable.Request{Request: request})).is("1")
					replay += (b.Elapsed() - start).Seconds()
					if err := r.Delete(b.Context(), "run"); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(1e3*live/float64(b.N), "live-ms")
				b.ReportMetric(1e3*replay/float64(b.N), "replay-ms")
				b.ReportMetric(commits/float64(b.N), "commits")
			})
		}
	}
}
