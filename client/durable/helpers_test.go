package durable_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

// node serves every test that does not disturb it.
var node = sync.OnceValues(func() (*local.Paddock, error) {
	return local.Start(local.Config{Worker: worker.Config{Slots: 64}})
})

// rig is a runner on a directory, and a shop.
type rig struct {
	testshop.Shop
	*durable.Runner
	t     testing.TB
	dir   string
	store durable.Store
}

func newRig(t testing.TB) *rig {
	r := &rig{t: t, dir: t.TempDir()}
	r.store = testkit.Must(durable.OpenDir(r.dir))(t)
	r.Runner = r.runner(durable.Config{})
	return r
}

// runner is another process's, on the same store unless it names one.
func (r *rig) runner(cfg durable.Config) *durable.Runner {
	if cfg.Store == nil {
		cfg.Store = r.store
	}
	return testkit.Must(durable.New(testkit.Must(node())(r.t).Client, cfg))(r.t)
}

func (r *rig) request(code string, ask ...string) durable.Request {
	return durable.Request{Request: client.Request{Code: code, Providers: r.Providers()}, Ask: ask}
}

func (r *rig) run(code string, ask ...string) outcome {
	return r.got(r.Run(r.t.Context(), "run", r.request(code, ask...)))
}

func (r *rig) resume() outcome { return r.got(r.Resume(r.t.Context(), "run", r.request(""))) }

func (r *rig) decide(verdict durable.Verdict, calls ...int) error {
	_, err := r.Decide(r.t.Context(), "run", durable.Decision{Verdict: verdict, By: "tester", Reason: "no"}, calls...)
	return err
}

func (r *rig) approve(calls ...int) {
	r.t.Helper()
	if err := r.decide(durable.Approve, calls...); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) inspect() *durable.Detail {
	r.t.Helper()
	return testkit.Must(r.Inspect(r.t.Context(), "run"))(r.t)
}

func (r *rig) journal() string {
	return string(testkit.Must(os.ReadFile(filepath.Join(r.dir, "run.journal")))(r.t))
}

func (r *rig) setJournal(text string) {
	if err := os.WriteFile(filepath.Join(r.dir, "run.journal"), []byte(text), 0o600); err != nil {
		r.t.Fatal(err)
	}
}

// background starts a run, and returns a function that waits for it.
func (r *rig) background(ctx context.Context, runner *durable.Runner, request durable.Request) func() outcome {
	done := make(chan outcome, 1)
	go func() { done <- r.got(runner.Run(ctx, "run", request)) }()
	return func() outcome { return <-done }
}

type outcome struct {
	t testing.TB
	*durable.Result
	err error
}

func (r *rig) got(result *durable.Result, err error) outcome { return outcome{r.t, result, err} }

func (o outcome) is(value string) outcome {
	o.t.Helper()
	if o.err != nil || string(o.Value) != value {
		o.t.Fatalf("got %s and %v, want %s", o.Value, o.err, value)
	}
	return o
}

func (o outcome) fails(code protocol.Code, texts ...string) outcome {
	o.t.Helper()
	wantFault(o.t, o.err, code, texts...)
	return o
}

// waits wants a pause on exactly these calls.
func (o outcome) waits(reason durable.Reason, calls ...int) outcome {
	o.t.Helper()
	same := len(o.fails(protocol.Paused).Waiting) == len(calls)
	for i := 0; same && i < len(calls); i++ {
		same = o.Waiting[i].Number == calls[i] && o.Waiting[i].Reason == reason
	}
	if !same {
		o.t.Fatalf("these wait: %+v; want %v for %s", o.Waiting, calls, reason)
	}
	return o
}

func wantFault(t testing.TB, err error, code protocol.Code, texts ...string) {
	t.Helper()
	if !errors.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Fatalf("%q lacks %q", err, text)
		}
	}
}

// hookedStore lets a test stand between a runner and its appends.
type hookedStore struct {
	durable.Store
	append func(data []byte, next func([]byte) (string, error)) (string, error)
}

func (s hookedStore) Append(ctx context.Context, id, version string, data []byte) (string, error) {
	return s.append(data, func(data []byte) (string, error) { return s.Store.Append(ctx, id, version, data) })
}

func connect(t testing.TB, cfg broker.Config) *nats.Conn {
	t.Helper()
	b := testkit.Must(broker.Start(cfg))(t)
	t.Cleanup(b.Close)
	nc := testkit.Must(b.Connect())(t)
	t.Cleanup(nc.Close)
	return nc
}

func jetStream(t testing.TB, nc *nats.Conn) durable.Store {
	t.Helper()
	return testkit.Must(durable.OpenJetStream(t.Context(), nc, durable.JetStreamConfig{}))(t)
}
