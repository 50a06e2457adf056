package fleet_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
)

const (
	kb, mb = 1000, 1000 * 1000
	// nodeAllowance is what docs/deploy.md gives the node itself, in MiB, for its default --max-transit.
	nodeAllowance = 128 + 2*128
)

// bulk is the provider t, whose tools give and take large values.
var bulk = func() []client.Provider {
	text := sync.OnceValue(func() []byte { return bytes.Repeat([]byte("x"), 33<<20) })
	rows := sync.OnceValue(func() []byte {
		list := []byte("[")
		for i := 0; len(list) < 31*mb; i++ {
			list = fmt.Appendf(list, `{"id":%d,"name":"customer %[1]d","city":"Malmö","total":%d.5,"paid":true},`, i, i%1000)
		}
		return list
	})
	size := func(input json.RawMessage) (n int) {
		_ = json.Unmarshal(input, &n)
		return n
	}
	return []client.Provider{{Name: "t", Tools: []client.Tool{
		{Name: "bytes", Handler: func(_ context.Context, input json.RawMessage) (any, error) { return text()[:size(input)], nil }},
		{Name: "length", Handler: func(_ context.Context, input json.RawMessage) (any, error) { return len(input) - 2, nil }},
		{Name: "rows", Handler: func(_ context.Context, input json.RawMessage) (any, error) {
			end := size(input) + bytes.IndexByte(rows()[size(input):], '}')
			return json.RawMessage(append(rows()[:end+1:end+1], ']')), nil
		}},
	}}}
}()

// pair is a node and a caller on a stock server, each behind a relay of its own.
type pair struct {
	*caller
	nc               *nats.Conn
	node             *fleet.Node
	broker           *fleet.Broker
	ofCaller, ofNode *fleet.Relay
}

// newPair takes the rates of the two links, where zero is full speed.
func newPair(t testing.TB, callerRate, nodeRate int) *pair {
	t.Helper()
	f := testkit.Must(fleet.Start(fleet.Config{Binary: testbin.Path(t), MaxPayloads: []int{fleet.StockMaxPayload}, JetStream: t.TempDir()}))(t)
	t.Cleanup(f.Close)
	p := &pair{broker: f.Brokers[0], ofCaller: testkit.Must(f.Brokers[0].NewRelay(callerRate))(t), ofNode: testkit.Must(f.Brokers[0].NewRelay(nodeRate))(t)}
	t.Cleanup(p.ofCaller.Close)
	t.Cleanup(p.ofNode.Close)
	p.node = (&rig{f, t}).addNodeWith(fleet.NodeConfig{Through: p.ofNode, Args: []string{"--slots=16"}})
	// These are the pings of the paddock command.
	p.nc = testkit.Must((&fleet.Broker{URL: p.ofCaller.URL}).Connect(nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3)))(t)
	t.Cleanup(p.nc.Close)
	p.caller = &caller{testkit.Must(client.New(p.nc, client.Config{}))(t), t}
	t.Cleanup(p.Close)
	return p
}

func (p *pair) code(format string, args ...any) outcome {
	return p.run(client.Request{Code: fmt.Sprintf(format, args...), Providers: bulk})
}

// overhead is the bytes on the busier link for each of the payload.
func (p *pair) overhead(payload int) float64 {
	return float64(max(p.ofCaller.Carried(), p.ofNode.Carried())) / float64(payload)
}

func (p *pair) wantNoWaste(payload int) {
	p.t.Helper()
	if p.ofCaller.Connections()+p.ofNode.Connections() > 2 || strings.Contains(p.broker.Log(), "Slow Consumer") {
		p.t.Errorf("a connection was dropped:\n%s", p.broker.Log())
	}
	if overhead := p.overhead(payload); overhead > 1.1 {
		p.t.Errorf("%.2f times the payload was sent", overhead)
	}
}

func (p *pair) awaitBytes(count int) {
	p.t.Helper()
	testkit.Until(p.t, "a transfer to be under way", func() bool { return p.ofCaller.Carried() > count })
}

func TestAValueIsBoundedByTheNodeAndNotByMaxPayload(t *testing.T) {
	t.Parallel()
	const stock, bound = fleet.StockMaxPayload, 3 << 20
	for name, payloads := range map[string][]int{"lower for the caller": {20 << 10, stock}, "lower for the node": {stock, 20 << 10}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, payloads...)
			node, c := r.addNode(1, "--max-message=3MiB"), r.addCaller(0)
			run := func(code string) outcome { return c.run(client.Request{Code: code, Providers: bulk}) }
			handle := c.run(client.Request{Code: "return (text, size) => 'x'.repeat(size || text.length / 1e5)", RetainHandles: true}).handle(t, "")

			for what, send := range map[string]func(size int) outcome{
				"program": func(size int) outcome { return run("1 //" + strings.Repeat("x", size)) },
				"module": func(size int) outcome {
					return c.run(client.Request{Code: "import m from 'm'; m.length", Modules: map[string]string{"m": "export default '" + strings.Repeat("x", size) + "'"}})
				},
				"result": func(size int) outcome { return run(fmt.Sprintf("'x'.repeat(%d)", size)) },
				"call":   func(size int) outcome { return run(fmt.Sprintf("t.length('x'.repeat(%d))", size)) },
				"answer": func(size int) outcome { return run(fmt.Sprintf("(await t.bytes(%d)).length", size)) },
				"invocation": func(size int) outcome {
					return c.invoke(client.Invocation{Handle: handle, Args: []any{strings.Repeat("x", size), 0}})
				},
				"invocation result": func(size int) outcome { return c.invoke(client.Invocation{Handle: handle, Args: []any{"", size}}) },
			} {
				if o := send(bound - 512); o.err != nil {
					t.Errorf("%s just under the bound: %v", what, o.err)
				}
				if err := send(bound + 1).err; !errors.Is(err, protocol.PayloadTooLarge) || !strings.Contains(err.Error(), "limit of 3 MiB") {
					t.Errorf("%s over the bound: %v", what, err)
				}
			}
			if strings.Contains(node.Log(), "lost the broker") {
				t.Error("a message cost the node its connection")
			}
		})
	}
}

func TestRowsOf23MBCrossAStockServer(t *testing.T) {
	t.Parallel()
	p := newPair(t, 0, 0)
	p.code("const rows = await t.rows(23e6); return [rows.length > 25e4, rows.every((r, i) => r.id === i && r.city === 'Malmö')]").wantValue(t, "[true,true]")
	p.wantNoWaste(23 * mb)
	p.code("await t.bytes(33 << 20)").wantFault(t, protocol.PayloadTooLarge, "is 33 MiB, over the limit of 32 MiB")
}

// crowds are many large values at once. Each job returns or logs how many bytes it has moved.
var crowds = []struct {
	name       string
	jobs, each int
	code       string
}{
	{"answers", 16, 64 * 3500 * kb, "(await Promise.all(Array.from({length: 64}, () => t.bytes(35e5).then((b) => b.length)))).reduce((a, b) => a + b)"},
	// A program holds its inputs until they are sent, so it cannot make as many at once.
	{"inputs", 16, 16 * 3500 * kb, "const x = 'x'.repeat(35e5); (await Promise.all(Array.from({length: 16}, () => t.length(x)))).reduce((a, b) => a + b)"},
	{"results", 32, 3 * mb, "'x'.repeat(3e6)"},
	{"programs", 16, 16 * mb, "await new Promise((wake) => setTimeout(wake, 1000)); 16e6 //" + strings.Repeat("x", 16*mb)},
	{"largest", 16, 2 * 33 * mb, "(await t.bytes(33e6)).length + await t.length('x'.repeat(33e6))"},
}

func (p *pair) runCrowd(jobs, each int, code string) {
	for _, o := range startAll(jobs, func(int) outcome { return p.code("%s", code) })() {
		if o.err != nil || string(o.Value) != fmt.Sprint(each) && len(o.Value) != each+2 {
			p.t.Fatalf("got %.20s, %v", o.Value, o.err)
		}
	}
}

// The crowds keep the cores busy, so they do not run beside other tests.
func TestACrowdOfLargeValuesIsHeldBack(t *testing.T) {
	if testkit.Race {
		t.Skip("the race detector makes gigabytes too slow, and the node is built without it")
	}
	for _, crowd := range crowds {
		t.Run(crowd.name, func(t *testing.T) {
			p := newPair(t, 0, 0)
			p.runCrowd(crowd.jobs, crowd.each, crowd.code)
			p.wantNoWaste(crowd.jobs * crowd.each)
			if peak := proc.PeakResident(p.node.PID()); peak > nodeAllowance {
				t.Errorf("the node grew to %.0f MiB", peak)
			}
		})
	}
}

func TestAResultCrossesASlowLink(t *testing.T) {
	t.Parallel()
	for name, rates := range map[string][2]int{"of the caller": {500 * kb, 0}, "of the node": {0, 500 * kb}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, rates[0], rates[1])
			p.code("'x'.repeat(3e6)").wantValue(t, `"`+strings.Repeat("x", 3*mb)+`"`)
			p.wantNoWaste(3 * mb)
		})
	}
}

const fourAnswers = "(await Promise.all([1, 2, 3, 4].map(() => t.bytes(3e6)))).map((b) => b.length)"

func TestASmallJobPassesLargeAnswersOnASlowLink(t *testing.T) {
	t.Parallel()
	p := newPair(t, mb, 0)
	large := startAll(1, func(int) outcome { return p.code(fourAnswers) })
	p.awaitBytes(mb)
	p.code("(await t.bytes(10)).length").wantValue(t, "10")
	if p.ofCaller.Carried() > 12*mb {
		t.Error("the small job waited for the large one")
	}
	large()[0].wantValue(t, "[3000000,3000000,3000000,3000000]")
	p.wantNoWaste(12 * mb)
}

func TestOnlyWhatAnOutageLostIsSentAgain(t *testing.T) {
	t.Parallel()
	p := newPair(t, 4*mb, 0)
	job := startAll(1, func(int) outcome { return p.code("t.length('x'.repeat((await t.bytes(6e6)).length))") })
	for i, relay := range []*fleet.Relay{p.ofCaller, p.ofNode, p.ofCaller, p.ofNode} {
		p.awaitBytes((1 + 3*i) * mb)
		relay.Cut()
	}
	job()[0].wantValue(t, "6000000")
	if overhead := p.overhead(12 * mb); overhead > 1.2 {
		t.Errorf("%.2f times the payload was sent", overhead)
	}
}

func TestAJobEndsWithoutWaitingForItsTransfers(t *testing.T) {
	t.Parallel()
	p := newPair(t, 200*kb, 0)
	ctx, cancel := context.WithCancel(t.Context())
	job := startAll(1, func(int) outcome {
		result, err := p.Execute(ctx, client.Request{Code: "await t.bytes(30e6)", Providers: bulk})
		return outcome{result, err}
	})
	p.awaitBytes(100 * kb)
	cancel()
	job()[0].wantFault(t, protocol.Cancelled, "")
	p.awaitNodes("the slot to be free", func(nodes map[string]protocol.NodeStatus) bool {
		for _, node := range nodes {
			return node.Busy == 0
		}
		return false
	})

	// A call that has not crossed by the deadline is not performed afterwards.
	o := p.run(client.Request{Code: "await t.length('x'.repeat(30e6))", Providers: bulk, Limits: protocol.Limits{WallTimeout: 3 * time.Second}})
	if o.wantFault(t, protocol.Timeout, ""); len(o.Calls) > 0 && o.Calls[0].Status != protocol.CallNotStarted {
		t.Errorf("the call is %s", o.Calls[0].Status)
	}
	if p.ofCaller.Carried() > 20*mb {
		t.Error("a transfer went on after its job")
	}
}

// The commit of the answer takes several leases, during which a second runner waits to take over.
func TestAJournalCrossesASlowLink(t *testing.T) {
	t.Parallel()
	p := newPair(t, mb, 0)
	newRunner := func(nc *nats.Conn) *durable.Runner {
		store := testkit.Must(durable.OpenJetStream(t.Context(), nc, durable.JetStreamConfig{}))(t)
		return testkit.Must(durable.New(p.Client, durable.Config{Store: store, Lease: 2 * time.Second}))(t)
	}
	direct := testkit.Must(p.broker.Connect())(t)
	t.Cleanup(direct.Close)
	runners := []*durable.Runner{newRunner(p.nc), newRunner(direct)}
	request := durable.Request{Request: client.Request{Code: "(await t.bytes(3e6)).length", Providers: bulk}}
	errs := make(chan error)
	for _, runner := range runners {
		go func() {
			result, err := runner.Run(t.Context(), "slow", request)
			if err == nil && string(result.Value) != "3000000" {
				err = fmt.Errorf("the value is %s", result.Value)
			}
			errs <- err
		}()
		p.awaitBytes(500 * kb)
	}
	if err := errors.Join(<-errs, <-errs); err != nil {
		t.Fatal(err)
	}
	p.wantNoWaste(3*mb + 4*mb) // the journal has bytes as base64
}
