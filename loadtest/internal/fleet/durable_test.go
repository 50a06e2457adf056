package fleet_test

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/internal/testshop"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/loadtest/internal/proc"
	"github.com/paddock/paddock/protocol"
)

// durableRig is three servers with JetStream, one node, and a shop. Its callers are the paddock command.
type durableRig struct {
	*rig
	shop       testshop.Shop
	node       *fleet.Node
	store, mcp string
}

func onBothStores(t *testing.T, test func(*testing.T, *durableRig)) {
	t.Parallel()
	for _, store := range []string{"dir", "nats"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			r := &durableRig{store: store}
			if store == "dir" {
				r.store = t.TempDir()
			}
			f := testkit.Must(fleet.Start(fleet.Config{Binary: testbin.Path(t), Brokers: 3, JetStream: t.TempDir()}))(t)
			t.Cleanup(f.Close)
			r.rig, r.mcp = &rig{f, t}, r.shop.Serve(t)
			r.node = r.addNode(0)
			test(t, r)
		})
	}
}

type command struct {
	*exec.Cmd
	t              testing.TB
	stdout, stderr bytes.Buffer
	exited         <-chan error
}

func (r *durableRig) start(args ...string) *command {
	r.t.Helper()
	var servers []string
	for _, b := range r.Brokers {
		servers = append(servers, b.URL)
	}
	args = append(args, "--json", "--store", r.store, "--server", strings.Join(servers, ","))
	c := &command{t: r.t, Cmd: exec.CommandContext(r.t.Context(), testbin.Path(r.t), args...)}
	c.Env, c.Stdout, c.Stderr = fleet.Environ(), &c.stdout, &c.stderr
	c.exited = testkit.Must(fleet.Spawn(c.Cmd))(r.t)
	return c
}

func (c *command) exits(status int, text string) *command {
	c.t.Helper()
	var err error
	select {
	case err = <-c.exited:
	case <-time.After(2 * testkit.Patience):
		c.t.Fatalf("%q did not exit", c.Args[1:3])
	}
	if c.ProcessState.ExitCode() != status || !strings.Contains(c.stdout.String(), text) {
		c.t.Fatalf("%q ended with %v, want %d and %s:\n%s%s", c.Args[1:3], err, status, text, &c.stdout, &c.stderr)
	}
	return c
}

// streamLeader is the server whose loss hurts the store most.
func (r *durableRig) streamLeader() *fleet.Broker {
	if r.store == "nats" {
		stream := testkit.Must(testkit.Must(jetstream.New(r.connect(0)))(r.t).Stream(r.t.Context(), "PADDOCK_RUNS"))(r.t)
		for i, b := range r.Brokers {
			if r.connect(i).ConnectedServerName() == stream.CachedInfo().Cluster.Leader {
				return b
			}
		}
		r.t.Fatal("the stream has no leader")
	}
	return r.Brokers[0]
}

func TestFourRefundsSurviveFourKills(t *testing.T) {
	if !proc.Available() {
		t.Skip("finding a node's children needs /proc")
	}
	onBothStores(t, func(t *testing.T, r *durableRig) {
		holds := []*testshop.Hold{r.shop.Hold(1), r.shop.Hold(2), r.shop.Hold(3), r.shop.Hold(4)}
		caller := r.start("run", "--durable", "refunds", r.mcp, "-e", testshop.Loop)
		for i, kill := range []func(){
			func() {
				children := proc.WithRole(r.node.PID(), "child")
				if len(slices.DeleteFunc(children, func(pid int) bool { return !proc.KillChild(r.node.PID(), pid) })) == 0 {
					t.Fatal("no child was killed")
				}
			},
			func() { r.addNode(1); r.node.Kill() },
			func() { r.streamLeader().Kill() },
			func() { _ = caller.Process.Kill(); caller.exits(-1, "") },
		} {
			holds[i].Await(t)
			kill()
			holds[i].Release()
		}

		var paused struct{ Waiting []map[string]any }
		err := json.Unmarshal(r.start("runs", "resume", "refunds", r.mcp).exits(4, `"code":"PAUSED"`).stdout.Bytes(), &paused)
		if err != nil || len(paused.Waiting) != 1 || paused.Waiting[0]["call"] != 4.0 || paused.Waiting[0]["reason"] != "unknown" {
			t.Fatalf("these wait: %v (%v)", paused.Waiting, err)
		}
		r.shop.Want(t, 1, 2, 3, 4)
		r.start("runs", "resolve", "refunds", "4", "--value", `{"id": "re_4"}`).exits(0, `"ok":true`)
		r.start("run", "--durable", "refunds", r.mcp, "-e", testshop.Loop).exits(0, `"value":["re_1","re_2","re_3","re_4"]`)
		r.shop.Want(t, 1, 2, 3, 4)
	})
}

func TestThreeProcessesResumeAtOnce(t *testing.T) {
	onBothStores(t, func(t *testing.T, r *durableRig) {
		r.start("run", "--durable", "refunds", "--ask", "writes", r.mcp, "-e", testshop.Together).exits(4, `{"call":4,"provider":"pay","tool":"refund"`)
		r.addCaller(0).awaitNodes("the slot to be free", func(nodes map[string]protocol.NodeStatus) bool {
			for _, node := range nodes {
				return node.Busy == 0 && node.Retained == 0
			}
			return false
		})
		r.start("runs", "approve", "refunds", "2", "4").exits(0, `"ok":true`)
		r.start("runs", "deny", "refunds", "--reason", "too old").exits(0, `"call":3`)
		r.shop.Want(t)
		resume := func() *command { return r.start("runs", "resume", "refunds", r.mcp) }
		for _, c := range []*command{resume(), resume(), resume()} {
			c.exits(0, `too old","re_3"]`)
		}
		r.shop.Want(t, 1, 3)
	})
}

// A node gives up a caller that is silent, as one is whose machine sleeps. The run must not take that for its end.
func TestAStoppedCallerGoesOnWhenItWakes(t *testing.T) {
	t.Parallel()
	r := &durableRig{rig: newRig(t, fleet.StockMaxPayload), store: t.TempDir()}
	r.node, r.mcp = r.addNode(0), r.shop.Serve(t)
	hold := r.shop.Hold(2)
	caller := r.start("run", "--durable", "refunds", r.mcp, "-e", testshop.Loop)
	hold.Await(t)
	_ = caller.Process.Signal(syscall.SIGSTOP)
	r.addCaller(0).awaitNodes("the node to give the caller up", func(nodes map[string]protocol.NodeStatus) bool {
		for _, node := range nodes {
			return node.Busy == 0
		}
		return false
	})
	hold.Release()
	_ = caller.Process.Signal(syscall.SIGCONT)
	caller.exits(0, `"value":["re_1","re_2","re_3","re_4"]`)
	r.shop.Want(t, 1, 2, 3, 4)
}
