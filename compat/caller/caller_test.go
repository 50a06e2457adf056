//go:build compat

// Package caller is an application of the released API. The gate builds this one
// file against each tree and gives it a fleet, so it may use only what was released.
package caller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
)

const patience = 30 * time.Second

func connect(t *testing.T) *client.Client {
	t.Helper()
	return connectWith(t, client.Config{Credential: os.Getenv("PADDOCK_CREDENTIAL")})
}

func connectWith(t *testing.T, config client.Config) *client.Client {
	t.Helper()
	server := os.Getenv("PADDOCK_SERVER")
	if server == "" {
		t.Fatal("there is no fleet to call; run `task compat`")
	}
	nc, err := nats.Connect(server, nats.UserInfo(os.Getenv("PADDOCK_USER"), os.Getenv("PADDOCK_PASSWORD")))
	must(t, err)
	t.Cleanup(nc.Close)
	c, err := client.New(nc, config)
	must(t, err)
	t.Cleanup(c.Close)
	return c
}

// bounded returns a context that ends a job which would otherwise hang.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

func faultOf(t *testing.T, err error, want protocol.Code) *protocol.Fault {
	t.Helper()
	fault, ok := errors.AsType[*protocol.Fault](err)
	if !ok || fault.Code != want {
		t.Fatalf("got the error %v, want %s", err, want)
	}
	return fault
}

func await(t *testing.T, what string, signal <-chan struct{}) {
	t.Helper()
	select {
	case <-signal:
	case <-time.After(patience):
		t.Fatalf("still waiting for %s", what)
	}
}

// awaitStatus polls the only node. Nodes itself waits for stragglers, which paces the loop.
func awaitStatus(t *testing.T, c *client.Client, what string, holds func(protocol.NodeStatus) bool) protocol.NodeStatus {
	t.Helper()
	var nodes []protocol.NodeStatus
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		var err error
		nodes, err = c.Nodes(t.Context())
		must(t, err)
		if len(nodes) == 1 && holds(nodes[0]) {
			return nodes[0]
		}
	}
	t.Fatalf("still waiting for %s; the last status was %+v", what, nodes)
	return protocol.NodeStatus{}
}

func logs(result *client.Result) (lines []string) {
	for _, log := range result.Logs {
		lines = append(lines, log.Level+" "+log.Text)
	}
	return lines
}

func calls(result *client.Result) (lines []string) {
	for _, call := range result.Calls {
		lines = append(lines, fmt.Sprintf("%s.%s(%s) %s", call.Provider, call.Tool, call.Input, call.Status))
	}
	return lines
}

func provide(tools ...client.Tool) []client.Provider {
	return []client.Provider{{Name: "app", Tools: tools}}
}

var echo = client.Tool{Name: "echo", Handler: func(_ context.Context, input json.RawMessage) (any, error) { return input, nil }}

// hang returns a tool that answers only when its job ends, and the signals of its one call.
func hang() (tool client.Tool, started, ended chan struct{}) {
	started = make(chan struct{})
	ended = make(chan struct{})
	return client.Tool{Name: "hang", Handler: func(ctx context.Context, _ json.RawMessage) (any, error) {
		close(started)
		<-ctx.Done()
		close(ended)
		return nil, ctx.Err()
	}}, started, ended
}

func TestValueAndLogs(t *testing.T) {
	result, err := connect(t).Execute(bounded(t), client.Request{
		Code:    `import {n} from "lib.js"; console.log("one", 1); console.warn("two"); return {n, list: ["é", null, true]}`,
		Modules: map[string]string{"lib.js": `export const n = 42`},
	})
	must(t, err)
	equal(t, "value", string(result.Value), `{"n":42,"list":["é",null,true]}`)
	equal(t, "logs", logs(result), []string{"log one 1", "warn two"})
}

func TestProgramError(t *testing.T) {
	result, err := connect(t).Execute(bounded(t), client.Request{
		Code:    `import {fail} from "lib.js"; console.log("before"); fail()`,
		Modules: map[string]string{"lib.js": "export function fail() {\n  throw new RangeError('too far')\n}"},
	})
	fault := faultOf(t, err, protocol.ProgramError)
	equal(t, "error", fault.Name+": "+fault.Message, "RangeError: too far")
	equal(t, "position", fmt.Sprintf("%s:%d:%d", fault.Module, fault.Line, fault.Column), "lib.js:2:9")
	equal(t, "the stack names the function", strings.Contains(fault.Stack, "fail"), true)
	equal(t, "logs", logs(result), []string{"log before"})
}

// Each of these programs would succeed if the node did not learn of its limit.
func TestLimits(t *testing.T) {
	c := connect(t)
	const sleep = `await new Promise(resolve => setTimeout(resolve, 5000))`
	_, err := c.Execute(bounded(t), client.Request{Code: sleep, Limits: protocol.Limits{Timeout: 50 * time.Millisecond}})
	_ = faultOf(t, err, protocol.Timeout)
	_, err = c.Execute(bounded(t), client.Request{Code: sleep, Limits: protocol.Limits{WallTimeout: 50 * time.Millisecond}})
	_ = faultOf(t, err, protocol.Timeout)
	_, err = c.Execute(bounded(t), client.Request{
		Code:   `return Array.from({length: 50}, () => new Array(100_000).fill(0.5)).length`,
		Limits: protocol.Limits{Memory: 8 << 20},
	})
	_ = faultOf(t, err, protocol.MemoryLimit)

	small := connectWith(t, client.Config{Credential: os.Getenv("PADDOCK_CREDENTIAL"), MaxMessage: 4096})
	_, err = small.Execute(bounded(t), client.Request{Code: `return "x".repeat(8192)`})
	_ = faultOf(t, err, protocol.PayloadTooLarge)
	large := client.Tool{Name: "large", Handler: func(context.Context, json.RawMessage) (any, error) { return make([]byte, 8192), nil }}
	_, err = small.Execute(bounded(t), client.Request{Code: `await app.large()`, Providers: provide(large)})
	_ = faultOf(t, err, protocol.PayloadTooLarge)
}

func TestRefusal(t *testing.T) {
	_, err := connectWith(t, client.Config{Credential: "wrong"}).Execute(bounded(t), client.Request{Code: `return 1`})
	_ = faultOf(t, err, protocol.Unauthorized)
}

func TestTools(t *testing.T) {
	bytes := client.Tool{Name: "bytes", Handler: func(context.Context, json.RawMessage) (any, error) { return []byte{0, 128, 255}, nil }}
	fail := client.Tool{Name: "fail", Handler: func(context.Context, json.RawMessage) (any, error) {
		return nil, &client.ToolError{Message: "sold out", Code: "NO_STOCK", Data: map[string]int{"left": 0}}
	}}
	result, err := connect(t).Execute(bounded(t), client.Request{
		Code: `const echoed = await app.echo({a: [1]});
			const bytes = await app.bytes();
			const error = await app.fail().catch(e => [e.message, e.code, e.data]);
			return [Object.keys(app).sort(), echoed, bytes instanceof Uint8Array, [...bytes], error]`,
		Providers: provide(echo, bytes, fail),
	})
	must(t, err)
	equal(t, "value", string(result.Value), `[["bytes","echo","fail"],{"a":[1]},true,[0,128,255],["sold out","NO_STOCK",{"left":0}]]`)
	equal(t, "calls", calls(result), []string{`app.echo({"a":[1]}) ok`, "app.bytes() ok", "app.fail() error"})
}

// A sender stops at 8 MiB that are unacknowledged, so this ends only if each end reads the other's acknowledgements.
func TestAcknowledgements(t *testing.T) {
	result, err := connect(t).Execute(bounded(t), client.Request{
		Code:      `let n = 0; for (let i = 0; i < 12; i++) n += (await app.echo("x".repeat(1e6))).length; return n`,
		Providers: provide(echo),
	})
	must(t, err)
	equal(t, "value", string(result.Value), "12000000")
}

func TestFetch(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // A short body shows in the answer.
		w.Header().Set("X-Answer", r.Header.Get("X-Question"))
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, "%s %s %s", r.Method, r.URL.Path, body)
	}))
	defer web.Close()
	code := fmt.Sprintf(`const r = await fetch(%q, {method: "PUT", headers: {"X-Question": "why"}, body: "sent"});
		return [r.status, r.statusText, r.headers.get("X-Answer"), await r.text()]`, web.URL+"/path")
	for _, request := range []client.Request{
		{Code: code, Outbound: protocol.OutboundCaller, Transport: web.Client().Transport},
		{Code: code, Outbound: protocol.OutboundNative},
	} {
		t.Run(string(request.Outbound), func(t *testing.T) {
			result, err := connect(t).Execute(bounded(t), request)
			must(t, err)
			equal(t, "value", string(result.Value), `[201,"Created","why","PUT /path sent"]`)
			equal(t, "calls", calls(result), []string{"fetch.PUT(" + web.URL + "/path) ok"})
			equal(t, "the call has a duration", len(result.Calls) == 1 && result.Calls[0].Duration > 0, true)
		})
	}
}

func TestHandles(t *testing.T) {
	c := connect(t)
	result, err := c.Execute(bounded(t), client.Request{
		Code:          `let sum = 0; return {name: "counter", add: async n => sum += await app.echo(n)}`,
		Providers:     provide(echo),
		RetainHandles: true,
	})
	must(t, err)
	equal(t, "value", string(result.Value), `{"name":"counter","add":null}`)
	handle, err := result.Handle("/add")
	must(t, err)
	awaitStatus(t, c, "one retained execution", func(s protocol.NodeStatus) bool { return s.Retained == 1 })

	add := client.Invocation{Handle: handle, Args: []any{5}, Providers: provide(echo)}
	for _, want := range []string{"5", "10"} {
		result, err := c.Invoke(bounded(t), add)
		must(t, err)
		equal(t, "sum", string(result.Value), want)
	}
	must(t, c.Release(bounded(t), handle.ExecutionID))
	_, err = c.Invoke(bounded(t), add)
	_ = faultOf(t, err, protocol.ExecutionNotFound)
}

func TestCancellation(t *testing.T) {
	c := connect(t)
	ctx, cancel := context.WithCancel(bounded(t))
	defer cancel()
	tool, started, ended := hang()
	go func() {
		select {
		case <-started:
			cancel()
		case <-ctx.Done():
		}
	}()
	result, err := c.Execute(ctx, client.Request{Code: `console.log("waiting"); await app.hang()`, Providers: provide(tool)})
	_ = faultOf(t, err, protocol.Cancelled)
	equal(t, "logs", logs(result), []string{"log waiting"})
	equal(t, "calls", calls(result), []string{"app.hang() unknown"})
	await(t, "the handler's context to end", ended)
	// The client reports a cancellation whatever the node does, so only the node can say that it stopped.
	awaitStatus(t, c, "the node to free the slot", func(s protocol.NodeStatus) bool { return s.Busy == 0 })
}

// The node is filled first, because a count of zero looks the same as a field that was not understood.
func TestStatusOfAFullNode(t *testing.T) {
	c := connect(t)
	ctx, cancel := context.WithCancel(bounded(t))
	defer cancel()
	const slots, queue = 2, 1
	outcomes := make(chan error, slots+queue)
	for i := range slots + queue {
		tool, started, _ := hang()
		go func() {
			_, err := c.Execute(ctx, client.Request{Code: `await app.hang()`, Providers: provide(tool)})
			outcomes <- err
		}()
		if i < slots {
			await(t, "a job to start", started)
		}
	}
	s := awaitStatus(t, c, "a job to queue", func(s protocol.NodeStatus) bool { return s.Queued == queue })
	equal(t, "name", s.Name, "compat")
	equal(t, "slots, busy, queue limit and retain limit", []int{s.Slots, s.Busy, s.QueueLimit, s.RetainLimit}, []int{slots, slots, queue, 5})
	if s.ID == "" || s.Version == "" || s.Engine == "" || s.Sandbox == "" || s.Uptime <= 0 || s.Children < slots || s.Draining {
		t.Errorf("a field of the status is missing or wrong: %+v", s)
	}

	_, err := c.Execute(ctx, client.Request{Code: `return 1`})
	_ = faultOf(t, err, protocol.QueueOverflow)
	cancel()
	for range slots + queue {
		_ = faultOf(t, <-outcomes, protocol.Cancelled)
	}
}

// The release sends a request whole, in one NATS message, and its nodes take no other kind.
func TestLargeRequests(t *testing.T) {
	c := connect(t)
	text := strings.Repeat("x", 3<<20)
	result, err := c.Execute(bounded(t), client.Request{Code: `const text = "` + text + `"; return {same: s => s === text && s}`, RetainHandles: true})
	must(t, err)
	handle, err := result.Handle("/same")
	must(t, err)
	result, err = c.Invoke(bounded(t), client.Invocation{Handle: handle, Args: []any{text}})
	must(t, err)
	equal(t, "the size of the value", len(result.Value), len(text)+2)
	must(t, c.Release(bounded(t), handle.ExecutionID))
}

// With a released caller or node, the released bound holds.
func TestReleasedBound(t *testing.T) {
	c := connect(t)
	large := client.Tool{Name: "large", Handler: func(context.Context, json.RawMessage) (any, error) { return make([]byte, 5<<20), nil }}
	for _, code := range []string{`return "x".repeat(5 << 20)`, `await app.echo("x".repeat(5 << 20))`, `await app.large()`} {
		_, err := c.Execute(bounded(t), client.Request{Code: code, Providers: provide(echo, large)})
		_ = faultOf(t, err, protocol.PayloadTooLarge)
	}
}
