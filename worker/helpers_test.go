package worker_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// noHurry is a time limit that no job reaches, even on a busy machine under the race detector.
const noHurry = 3 * time.Minute

// someLimit doubles a time limit until it suffices, since no short one does on every machine.
func someLimit(t testing.TB, what string, suffices func(limit time.Duration) bool) {
	t.Helper()
	for limit := time.Second; !suffices(limit); limit *= 2 {
		if limit >= 16*time.Second {
			t.Fatalf("even %s is too little for %s", limit, what)
		}
	}
}

// rig is a broker on loopback, one node and one client, each with its own connection.
type rig struct {
	*client.Client
	t      testing.TB
	broker *broker.Broker
	node   *worker.Node
}

func newRig(t testing.TB, cfg worker.Config) *rig {
	t.Helper()
	r := &rig{t: t, broker: testkit.Must(broker.Start(broker.Config{}))(t)}
	t.Cleanup(r.broker.Close)
	r.node = r.addNode(cfg)
	r.Client = r.addClient(client.Config{})
	return r
}

func (r *rig) connect() *nats.Conn {
	nc := testkit.Must(nats.Connect(r.broker.URL(), nats.Timeout(testkit.Patience)))(r.t)
	r.t.Cleanup(nc.Close)
	return nc
}

func (r *rig) addNode(cfg worker.Config) *worker.Node {
	r.t.Helper()
	if cfg.Logger == nil {
		cfg.Logger = slog.New(slog.DiscardHandler)
	}
	if cfg.Spares == 0 {
		cfg.Spares = 1
	}
	// Only the limits that a test sets itself should ever pass.
	cfg.Limits.Timeout, cfg.QueueWait = cmp.Or(cfg.Limits.Timeout, noHurry), cmp.Or(cfg.QueueWait, noHurry)
	node := testkit.Must(worker.Start(r.connect(), cfg))(r.t)
	r.t.Cleanup(func() {
		noGrace, cancel := context.WithCancel(context.Background())
		cancel()
		_ = node.Shutdown(noGrace)
	})
	return node
}

func (r *rig) addClient(cfg client.Config) *client.Client {
	c := testkit.Must(client.New(r.connect(), cfg))(r.t)
	r.t.Cleanup(c.Close)
	return c
}

// handlers makes the provider t, with echo and the given tools.
func handlers(tools map[string]client.Handler) []client.Provider {
	p := client.Provider{Name: "t", Tools: []client.Tool{{Name: "echo", Handler: func(_ context.Context, in json.RawMessage) (any, error) { return in, nil }}}}
	for name, handler := range tools {
		p.Tools = append(p.Tools, client.Tool{Name: name, Handler: handler})
	}
	return []client.Provider{p}
}

// gate is a tool that reports each call and answers once it is opened.
type gate struct{ entered, open chan struct{} }

func newGate() *gate { return &gate{make(chan struct{}, 1024), make(chan struct{})} }

func (g *gate) providers() []client.Provider {
	return handlers(map[string]client.Handler{"wait": func(ctx context.Context, _ json.RawMessage) (any, error) {
		g.entered <- struct{}{}
		select {
		case <-g.open:
			return "opened", nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}})
}

type outcome struct {
	*client.Result
	err error
}

func (r *rig) run(request client.Request) outcome {
	if request.Providers == nil {
		request.Providers = handlers(nil)
	}
	result, err := r.Execute(r.t.Context(), request)
	return outcome{result, err}
}

func (r *rig) start(request client.Request) <-chan outcome {
	done := make(chan outcome, 1)
	go func() { done <- r.run(request) }()
	return done
}

func (o outcome) wantValue(t testing.TB, want string) outcome {
	t.Helper()
	if o.err != nil || string(o.Value) != want {
		t.Fatalf("got %s, %v; want %s", format.Clip(string(o.Value), 300), o.err, want)
	}
	return o
}

func (o outcome) wantFault(t testing.TB, code protocol.Code, text string) outcome {
	t.Helper()
	if !errors.Is(o.err, code) || !strings.Contains(o.err.Error(), text) {
		t.Fatalf("got %s, %v; want %s with %q", format.Clip(string(o.Value), 300), o.err, code, text)
	}
	return o
}

func (o outcome) wantLogs(t testing.TB, want ...string) {
	t.Helper()
	var got []string
	for _, line := range o.Logs {
		got = append(got, line.Text)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("logs are %q, want %q", got, want)
	}
}

func (o outcome) statuses() map[protocol.CallStatus]int {
	counts := map[protocol.CallStatus]int{}
	for _, call := range o.Calls {
		counts[call.Status]++
	}
	return counts
}

// processes lists this process's children, zombies included, with the names that the kernel has for them.
// A test that uses it must not be parallel.
func processes(t testing.TB) map[int]string {
	stats, _ := filepath.Glob("/proc/[0-9]*/stat")
	if len(stats) == 0 {
		t.Skip("finding children needs /proc")
	}
	names := map[int]string{}
	for _, path := range stats {
		data, _ := os.ReadFile(path)
		pid, rest, _ := strings.Cut(string(data), " (")
		end := strings.LastIndexByte(rest, ')')
		if fields := strings.Fields(rest[end+1:]); len(fields) > 1 && fields[1] == strconv.Itoa(os.Getpid()) {
			names[testkit.Must(strconv.Atoi(pid))(t)] = rest[:end]
		}
	}
	return names
}

func pidsWhere(t testing.TB, matches func(pid int, name string) bool) (pids []int) {
	for pid, name := range processes(t) {
		if matches(pid, name) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func childPIDs(t testing.TB) []int {
	return pidsWhere(t, func(_ int, name string) bool { return name == "paddock-child" })
}

// templatePIDs also lists a child that has only just been forked. The kernel cuts a name at 15 bytes.
func templatePIDs(t testing.TB) []int {
	return pidsWhere(t, func(_ int, name string) bool { return name == "paddock-template"[:15] })
}

func helperPIDs(t testing.TB) []int {
	return pidsWhere(t, func(pid int, _ string) bool {
		arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.HasPrefix(string(arguments), "paddock-helper\x00")
	})
}

// only waits until list has exactly one process.
func only(t testing.TB, list func(testing.TB) []int) int {
	t.Helper()
	var pids []int
	testkit.Until(t, "exactly one process of its role", func() bool { pids = list(t); return len(pids) == 1 })
	return pids[0]
}

// awaitReaped waits until the node has collected a process.
func awaitReaped(t testing.TB, pid int) {
	t.Helper()
	testkit.Until(t, "a process to be reaped", func() bool { return processes(t)[pid] == "" })
}
