package fleet_test

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/protocol"
)

// rig is a fleet that ends with its test.
type rig struct {
	*fleet.Fleet
	t testing.TB
}

// newCluster starts three servers with the stock max_payload.
func newCluster(t testing.TB) *rig {
	return newRig(t, slices.Repeat([]int{fleet.StockMaxPayload}, 3)...)
}

func newRig(t testing.TB, maxPayloads ...int) *rig {
	t.Helper()
	f := testkit.Must(fleet.Start(fleet.Config{Binary: testbin.Path(t), Brokers: len(maxPayloads), MaxPayloads: maxPayloads}))(t)
	t.Cleanup(f.Close)
	return &rig{f, t}
}

func (r *rig) addNode(broker int, args ...string) *fleet.Node {
	r.t.Helper()
	return r.addNodeWith(fleet.NodeConfig{Broker: broker, Args: args})
}

func (r *rig) addNodeWith(cfg fleet.NodeConfig) *fleet.Node {
	r.t.Helper()
	cfg.Env = append(cfg.Env, "PADDOCK_SPARES=1", "PADDOCK_SLOTS=4", "PADDOCK_TIMEOUT=3min", "PADDOCK_QUEUE_WAIT=3min")
	node := testkit.Must(r.AddNode(cfg))(r.t)
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("log of node %d:\n%s", node.PID(), format.Clip(node.Log(), 4000))
		}
	})
	return node
}

func (r *rig) connect(broker int) *nats.Conn {
	r.t.Helper()
	nc := testkit.Must(r.Brokers[broker].Connect(nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(r.t) // the default prints
	r.t.Cleanup(nc.Close)
	return nc
}

// caller is a client in the test's process.
type caller struct {
	*client.Client
	t testing.TB
}

func (r *rig) addCaller(broker int) *caller { return r.addCallerWith(broker, client.Config{}) }

func (r *rig) addCallerWith(broker int, cfg client.Config) *caller {
	r.t.Helper()
	c := testkit.Must(client.New(r.connect(broker), cfg))(r.t)
	r.t.Cleanup(c.Close)
	return &caller{c, r.t}
}

type outcome struct {
	*client.Result
	err error
}

func (c *caller) run(request client.Request) outcome {
	result, err := c.Execute(c.t.Context(), request)
	return outcome{result, err}
}

// runUnlessStuck is for a job that, if all is not well, would wait for longer than the test lasts.
func (c *caller) runUnlessStuck(request client.Request) outcome {
	ctx, cancel := context.WithTimeout(c.t.Context(), testkit.Patience)
	defer cancel()
	result, err := c.Execute(ctx, request)
	return outcome{result, err}
}

func (c *caller) invoke(invocation client.Invocation) outcome {
	result, err := c.Invoke(c.t.Context(), invocation)
	return outcome{result, err}
}

// startAll runs count jobs at once, and returns a function that waits for their outcomes.
func startAll(count int, job func(i int) outcome) func() []outcome {
	outcomes := make([]outcome, count)
	var running sync.WaitGroup
	for i := range count {
		running.Go(func() { outcomes[i] = job(i) })
	}
	return func() []outcome {
		running.Wait()
		return outcomes
	}
}

// awaitNodes polls the fleet's status until it holds.
func (c *caller) awaitNodes(what string, holds func(byName map[string]protocol.NodeStatus) bool) {
	c.t.Helper()
	testkit.Until(c.t, what, func() bool {
		nodes, _ := c.Nodes(c.t.Context())
		byName := map[string]protocol.NodeStatus{}
		for _, node := range nodes {
			byName[node.Name] = node
		}
		return len(nodes) > 0 && holds(byName)
	})
}

func (o outcome) wantValue(t testing.TB, want string) outcome {
	t.Helper()
	if o.err != nil || string(o.Value) != want {
		t.Fatalf("got %s, %v; want %s", format.Clip(string(o.Value), 200), o.err, want)
	}
	return o
}

func (o outcome) wantFault(t testing.TB, code protocol.Code, text string) outcome {
	t.Helper()
	if !errors.Is(o.err, code) || !strings.Contains(o.err.Error(), text) {
		t.Fatalf("got %s, %v; want %s with %q", format.Clip(string(o.Value), 200), o.err, code, text)
	}
	return o
}

func (o outcome) handle(t testing.TB, pointer string) client.Handle {
	t.Helper()
	return testkit.Must(testkit.Must(o.Result, o.err)(t).Handle(pointer))(t)
}

// tool makes the provider t, with one tool.
func tool(name string, handler client.Handler) []client.Provider {
	return []client.Provider{{Name: "t", Tools: []client.Tool{{Name: name, Handler: handler}}}}
}

var echo = tool("echo", func(_ context.Context, input json.RawMessage) (any, error) { return input, nil })

// gate is the tool t.wait, which reports each call and answers once it is opened.
type gate struct{ entered, open chan struct{} }

func newGate() *gate { return &gate{make(chan struct{}, 1024), make(chan struct{})} }

func (g *gate) request() client.Request {
	return client.Request{Code: "return t.wait()", Providers: tool("wait", func(ctx context.Context, _ json.RawMessage) (any, error) {
		g.entered <- struct{}{}
		select {
		case <-g.open:
			return "opened", nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})}
}

func receive[T any](t testing.TB, what string, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(testkit.Patience):
		t.Fatalf("still waiting for %s", what)
	}
	return value
}

func (g *gate) await(t testing.TB, calls int) {
	t.Helper()
	for range calls {
		receive(t, "a job to reach its tool", g.entered)
	}
}
