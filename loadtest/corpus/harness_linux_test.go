package corpus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/format"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

const (
	mib = 1 << 20
	// memoryLimit is a quarter of the default, so that filling it is quick.
	memoryLimit = 32 * mib

	// prelude starts every program. Its call tells the caller that the child is there to be watched.
	prelude = "const MiB = 2 ** 20, {LIMIT, SERVER} = await probe.start();\n"
)

// growthBound is how far the resident sizes of a child and its helper may grow, together.
func growthBound(limit int64) int64 { return limit*3/2 + 32*mib }

// A program is one entry of the corpus: code, and what the caller must observe.
type program struct {
	name, code string

	limits   protocol.Limits
	outbound protocol.Outbound
	retain   bool
	node     worker.Config
	// noPrelude runs the code alone, with its processes unwatched.
	noPrelude bool

	// ends matches the fault's text, or "OK " and the result's JSON.
	ends string
	// effects lists the calls of tools.record and tools.typed that reach a handler, by tool and input.
	effects []string
	// connects is true if the program connects to the test's server.
	connects bool
	// logs lists what the program writes to the console first.
	logs  []string
	check func(*testing.T, *observation)
}

// An observation is what the caller and the operating system saw of one job.
type observation struct {
	*client.Result
	ending  string
	effects []string
	pid     int
	// growth is that of the child and the helper together.
	growth int64
	// held is the most handlers of tools.hold that ran at once.
	held int
}

// A rig is a node with no spare children, so that a job's child is the only
// one, and a loopback server that stands for the outside world.
type rig struct {
	*local.Paddock
	server      *httptest.Server
	connections atomic.Int32
	idle        sizes
}

func newRig(t testing.TB, node worker.Config) *rig {
	t.Helper()
	idle := idleSizes(t)
	r := startRig(t, node)
	r.idle = idle
	return r
}

func startRig(t testing.TB, node worker.Config) *rig {
	t.Helper()
	requireChildList(t)
	// A child with the race detector in it would have other sizes and speeds.
	node.ChildPath = testbin.Path(t)
	node.Spares = cmp.Or(node.Spares, worker.None)
	node.Limits.Memory = cmp.Or(node.Limits.Memory, memoryLimit)
	node.MaxMessage = cmp.Or(node.MaxMessage, 4*mib) // so that a value past it fits in that memory
	node.Limits.Timeout = 5 * time.Minute            // Only a program's own, shorter deadline should ever pass.
	node.Logger = slog.New(slog.DiscardHandler)
	c, err := local.Start(local.Config{Worker: node})
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{Paddock: c, server: httptest.NewUnstartedServer(http.HandlerFunc(serve))}
	r.server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			r.connections.Add(1)
		}
	}
	r.server.Start()
	t.Cleanup(func() {
		c.Close()
		r.server.CloseClientConnections()
		r.server.Close()
	})
	return r
}

func serve(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	switch r.URL.Path {
	case "/stall":
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	case "/redirect":
		http.Redirect(w, r, r.FormValue("to"), http.StatusFound)
	default:
		size, _ := strconv.Atoi(r.FormValue("size"))
		_, _ = w.Write(make([]byte, size))
	}
}

func ending(res *client.Result, err error) string {
	if err != nil {
		return err.Error()
	}
	return "OK " + string(res.Value)
}

func matches(pattern, ending string) bool {
	return regexp.MustCompile(`(?s)^(` + pattern + `)`).MatchString(ending)
}

func tool(name string, handle func(ctx context.Context, input string) any) client.Tool {
	return client.Tool{Name: name, Handler: func(ctx context.Context, input json.RawMessage) (any, error) {
		return handle(ctx, string(input)), nil
	}}
}

// run executes a program and watches its child.
func (r *rig) run(t testing.TB, p program) *observation {
	t.Helper()
	p.limits.Memory = cmp.Or(p.limits.Memory, memoryLimit)
	var (
		mu      sync.Mutex
		seen    observation
		holding int
		started atomic.Bool
	)
	locked := func(f func()) {
		mu.Lock()
		defer mu.Unlock()
		f()
	}
	start := tool("start", func(ctx context.Context, _ string) any {
		if started.Swap(true) {
			return map[string]any{}
		}
		// An earlier child may still be on its way out.
		var pids []int
		testkit.Eventually(func() bool { pids = children(); return len(pids) == 1 || ctx.Err() != nil })
		locked(func() {
			if len(pids) == 1 && ctx.Err() == nil {
				seen.pid = pids[0]
			}
		})
		return map[string]any{"LIMIT": p.limits.Memory, "SERVER": r.server.URL}
	})
	effect := func(name string) client.Tool {
		return tool(name, func(_ context.Context, input string) any {
			locked(func() { seen.effects = append(seen.effects, name+" "+format.Clip(input, 200)) })
			return true
		})
	}
	typed := effect("typed")
	typed.InputSchema = json.RawMessage(`{"type": "object", "properties": {"amount": {"type": "number", "maximum": 10}}, "required": ["amount"]}`)
	tools := []client.Tool{
		effect("record"),
		typed,
		tool("nothing", func(context.Context, string) any { return nil }),
		tool("text", func(_ context.Context, size string) any {
			n, _ := strconv.Atoi(size)
			return strings.Repeat("x", n)
		}),
		tool("hold", func(ctx context.Context, _ string) any {
			locked(func() { holding++; seen.held = max(seen.held, holding) })
			<-ctx.Done()
			return nil
		}),
	}

	request := client.Request{
		Code: p.code, Limits: p.limits, Outbound: p.outbound, RetainHandles: p.retain,
		Providers: []client.Provider{{Name: "probe", Tools: []client.Tool{start}}, {Name: "tools", Tools: tools}},
	}
	growth := func() int64 { return 0 }
	if !p.noPrelude {
		growth = watchGrowth(r.idle)
		request.Code = prelude + p.code
	}
	if p.outbound == protocol.OutboundCaller {
		request.Transport = insideCaller{}
	}
	res, err := r.Execute(t.Context(), request)

	mu.Lock()
	defer mu.Unlock()
	seen.growth = growth()
	final := seen
	final.Result, final.ending = res, ending(res, err)
	return &final
}

// insideCaller is a caller's transport that answers without any connection, and only for one host.
type insideCaller struct{}

func (insideCaller) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "allowed.test" {
		return nil, errors.New("the caller says no")
	}
	r = r.Clone(r.Context())
	r.Body = cmp.Or[io.ReadCloser](r.Body, http.NoBody)
	response := httptest.NewRecorder()
	serve(response, r)
	return response.Result(), nil
}

var idle struct {
	sync.Once
	sizes
}

// idleSizes measures a child and a helper that wait for a job. Growth counts from there.
func idleSizes(t testing.TB) sizes {
	idle.Do(func() {
		r := startRig(t, worker.Config{Spares: 1})
		defer r.Close()
		child := only(t, childRole)
		testkit.Until(t, "the spare child to wait", func() bool { return proc.State(child) == "S" })
		idle.child, _ = resident(child)
		idle.helper, _ = resident(only(t, helperRole))
	})
	if idle.child == 0 || idle.helper == 0 {
		requireChildList(t)
		t.Fatal("found no idle child and helper to measure")
	}
	return idle.sizes
}

// judge runs each program on a node of its own, and checks what holds for all of them.
func judge(t *testing.T, programs []program) {
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			r := newRig(t, p.node)
			seen := r.run(t, p)
			// On a busy machine a short deadline can pass before the program has reached what it is about.
			tooSoon := func() bool {
				return strings.HasPrefix(seen.ending, "TIMEOUT") && (seen.pid == 0 || p.connects && r.connections.Load() == 0 || len(seen.Logs) < len(p.logs))
			}
			for try := 0; try < 6 && tooSoon(); try++ {
				p.limits.Timeout, p.limits.WallTimeout = 2*p.limits.Timeout, 2*p.limits.WallTimeout
				seen = r.run(t, p)
			}
			t.Logf("grew by %d MiB: %s", seen.growth/mib, format.Clip(seen.ending, 200))

			if !matches(p.ends, seen.ending) {
				t.Errorf("want it to end with %s", p.ends)
			}
			if !slices.Equal(seen.effects, p.effects) {
				t.Errorf("the handlers saw %q, want %q", seen.effects, p.effects)
			}
			if n := r.connections.Load(); (n > 0) != p.connects {
				t.Errorf("the server saw %d connections", n)
			}
			for i, want := range p.logs {
				if i >= len(seen.Logs) || seen.Logs[i].Text != want {
					t.Errorf("the logs are %v, want %q", seen.Logs, p.logs)
				}
			}
			if seen.pid == 0 {
				t.Error("its child was never seen")
			}
			if bound := growthBound(cmp.Or(p.limits.Memory, memoryLimit)); seen.growth > bound {
				t.Errorf("its child and helper grew past %d MiB", bound/mib)
			}
			if p.check != nil {
				p.check(t, seen)
			}
			if !testkit.Eventually(func() bool { return len(children()) == 0 }) {
				t.Errorf("its child is still there: %v", children())
			}
			r.requireServing(t)
		})
	}
}

func (r *rig) requireServing(t testing.TB) {
	if next := ending(r.Execute(t.Context(), client.Request{Code: "return 6 * 7"})); next != "OK 42" {
		t.Errorf("the next job: %s", next)
	}
}

// each makes a program of every named piece of code, all alike otherwise.
func each(like program, namesAndCode ...string) (programs []program) {
	for pair := range slices.Chunk(namesAndCode, 2) {
		p := like
		p.name, p.code = pair[0], fmt.Sprintf(cmp.Or(like.code, "%s"), pair[1])
		programs = append(programs, p)
	}
	return programs
}
