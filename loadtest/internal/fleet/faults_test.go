package fleet_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
)

// ledger is the tool t.note, which counts its calls by input. One call is held
// until a fault has been caused, so that the fault always lands inside a job.
type ledger struct {
	holdAt          int
	reached, resume chan struct{}

	mu     sync.Mutex
	total  int
	counts map[string]int
}

func newLedger(holdAt int) *ledger {
	return &ledger{holdAt: holdAt, reached: make(chan struct{}), resume: make(chan struct{}), counts: map[string]int{}}
}

func (l *ledger) providers() []client.Provider {
	return tool("note", func(ctx context.Context, key json.RawMessage) (any, error) {
		l.mu.Lock()
		l.counts[string(key)]++
		l.total++
		hold := l.total == l.holdAt
		l.mu.Unlock()
		if hold {
			close(l.reached)
			select {
			case <-l.resume:
			case <-ctx.Done():
			}
		}
		return key, nil
	})
}

func (l *ledger) during(t *testing.T, fault func()) {
	t.Helper()
	receive(t, "the load to be under way", l.reached)
	fault()
	close(l.resume)
}

func (l *ledger) wantEachOnce(t *testing.T, keys int) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.counts) != keys || l.total != keys {
		t.Errorf("handlers ran %d times for %d different calls, want %d of each", l.total, len(l.counts), keys)
	}
}

const loadRuns = 200

// underLoad causes a fault amid 200 runs of three calls each, and wants no run lost and no call repeated.
// At most atOnce runs are open at a time.
func underLoad(t *testing.T, callers []*caller, atOnce int, fault func()) {
	t.Helper()
	calls, open := newLedger(loadRuns), make(chan struct{}, atOnce)
	wait := startAll(loadRuns, func(i int) outcome {
		open <- struct{}{}
		defer func() { <-open }()
		return callers[i%len(callers)].run(client.Request{Providers: calls.providers(), Code: fmt.Sprintf(`
			const first = await t.note("%d a");
			console.log("between");
			return [first, ...await Promise.all([t.note("%[1]d b"), t.note("%[1]d c")])].join()`, i)})
	})
	calls.during(t, fault)
	for i, o := range wait() {
		if o.wantValue(t, fmt.Sprintf(`"%d a,%[1]d b,%[1]d c"`, i)); len(o.Logs) != 1 || len(o.Calls) != 3 {
			t.Errorf("run %d has logs %v and calls %v", i, o.Logs, o.Calls)
		}
	}
	calls.wantEachOnce(t, 3*loadRuns)
}

// roomy lets a node queue the whole load.
var roomy = []string{"--slots=8", "--queue=256"}

func TestKillingAServerLosesNoRun(t *testing.T) {
	t.Parallel()
	for name, atOnce := range map[string]int{"all runs at once": loadRuns, "a stream of runs": 12} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCluster(t)
			moved := r.addNode(0, roomy...)
			r.addNode(1, roomy...)
			underLoad(t, []*caller{r.addCaller(0), r.addCaller(2)}, atOnce, r.Brokers[0].Kill)
			testkit.Until(t, "the node's log to tell of its move", func() bool { return strings.Contains(moved.Log(), "reconnected to the broker") })
		})
	}
}

func TestRestartingALoneServerLosesNoRun(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		outage time.Duration
		atOnce int
	}{"at once": {0, 12}, "after 5 s": {5 * time.Second, loadRuns}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, fleet.StockMaxPayload)
			r.addNode(0, roomy...)
			r.addNode(0, roomy...)
			early := r.addCaller(0)
			var late func() []outcome
			underLoad(t, []*caller{early, r.addCaller(0)}, c.atOnce, func() {
				r.Brokers[0].Kill()
				late = startAll(4, func(int) outcome { return early.run(client.Request{Code: "t.echo(1)", Providers: echo}) })
				time.Sleep(c.outage)
				if err := r.Brokers[0].Restart(); err != nil {
					t.Fatal(err)
				}
			})
			for _, o := range late() {
				o.wantValue(t, "1") // sent while there was no server
			}
		})
	}
}

func TestKillingANodeLosesItsJobsAndLeavesNoProcess(t *testing.T) {
	t.Parallel()
	needProc(t)
	r := newCluster(t)
	node := r.addNode(1, "--slots=2")
	c, g := r.addCaller(0), newGate()
	handle := c.run(client.Request{Code: "return () => 1", RetainHandles: true}).handle(t, "")
	// One child is stopped, one waits for a tool, and one spins: only the second would notice that its pipe has closed.
	testkit.Until(t, "the retained child to be stopped", func() bool {
		return slices.ContainsFunc(proc.Children(node.PID()), func(pid int) bool { return proc.State(pid) == "T" })
	})
	running := startAll(2, func(i int) outcome {
		request := g.request()
		if i == 1 {
			request.Code = "t.wait(); await new Promise(resolve => setTimeout(resolve, 1)); for (;;);"
		}
		return c.run(request)
	})
	g.await(t, 2)
	queued := startAll(1, func(int) outcome { return c.run(client.Request{Code: "1"}) })
	c.awaitNodes("a queued job", func(nodes map[string]protocol.NodeStatus) bool {
		for _, status := range nodes {
			return status.Queued == 1
		}
		return false
	})
	for role, least := range map[proc.Role]int{proc.Child: 3, proc.Template: 1, proc.Helper: 1} {
		pids := proc.WithRole(node.PID(), role)
		if len(pids) < least {
			t.Fatalf("the node's processes of role %s are %v", role, pids)
		}
	}
	all := proc.Children(node.PID())

	node.Kill()
	awaitDeath(t, all)
	r.addNode(2)
	queued()[0].wantValue(t, "1") // it had not started, so it moves
	c.invoke(client.Invocation{Handle: handle}).wantFault(t, protocol.ExecutionNotFound, "no node holds")
	for _, o := range running() {
		if o.wantFault(t, protocol.WorkerLost, "silent"); len(o.Calls) != 1 || o.Calls[0].Status != protocol.CallUnknown {
			t.Errorf("the call log is %v, want one call of unknown outcome", o.Calls)
		}
	}
}

func TestKillingACallerFreesItsSlot(t *testing.T) {
	t.Parallel()
	needProc(t)
	r := newCluster(t)
	node := r.addNode(1, "--name=only", "--slots=1", "--queue=0", "--spares=0", "--wall-timeout=1h")
	process, line := role{Server: r.Brokers[2].URL, Code: "await t.hang()"}.start(t)
	if line != "hanging" {
		t.Fatal(line)
	}
	c := r.addCaller(0)
	c.run(client.Request{Code: "1"}).wantFault(t, protocol.QueueOverflow, "full")
	children := proc.WithRole(node.PID(), proc.Child)
	if len(children) != 1 {
		t.Fatalf("the node's children are %v", children)
	}

	if err := process.Kill(); err != nil {
		t.Fatal(err)
	}
	c.awaitNodes("a free slot", func(nodes map[string]protocol.NodeStatus) bool { return nodes["only"].Busy == 0 })
	awaitDeath(t, children)
	c.run(client.Request{Code: "1"}).wantValue(t, "1")
}

func TestTerminatingANodeUnderLoadFailsNoRun(t *testing.T) {
	t.Parallel()
	for name, atOnce := range map[string]int{"all runs at once": loadRuns, "a stream of runs": 12} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCluster(t)
			leaving := r.addNode(0, roomy...)
			callers, g := []*caller{r.addCaller(0), r.addCaller(2)}, newGate()
			slow := startAll(1, func(int) outcome { return callers[0].run(g.request()) })
			g.await(t, 1)
			r.addNode(1, roomy...)
			underLoad(t, callers, atOnce, func() { leaving.Signal(syscall.SIGTERM) })
			testkit.Until(t, "the node to heed the signal", func() bool { status, _ := get(t, leaving.AdminURL()+"/readyz"); return status != http.StatusOK })

			// It stays alive, and says that it is not ready, for the sake of the job that it had begun.
			for path, want := range map[string]int{"/healthz": http.StatusOK, "/readyz": http.StatusServiceUnavailable} {
				if status, _ := get(t, leaving.AdminURL()+path); status != want {
					t.Errorf("%s answers %d, want %d", path, status, want)
				}
			}
			close(g.open)
			slow()[0].wantValue(t, `"opened"`)
			if err := leaving.Wait(); err != nil {
				t.Errorf("the node ended with %v", err)
			}
		})
	}
}

func TestTheGraceEndsWithItsTimeOrASecondSignal(t *testing.T) {
	t.Parallel()
	r := newCluster(t)
	for grace, signals := range map[string]int{"100ms": 1, "1h": 2} {
		node := r.addNode(1, "--grace="+grace)
		c, g := r.addCaller(0), newGate()
		slow := startAll(1, func(int) outcome { return c.run(g.request()) })
		g.await(t, 1)
		for range signals {
			node.Signal(syscall.SIGTERM)
			testkit.Until(t, "the node to heed the signal", func() bool { return strings.Contains(node.Log(), "shutting down") })
		}
		slow()[0].wantFault(t, protocol.WorkerLost, "the node shut down")
		testkit.Until(t, "the node to exit", func() bool { return !node.Running() })
	}
}
