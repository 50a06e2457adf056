package fleet_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/protocol"
)

func TestShortJobsFindTheFreeNode(t *testing.T) {
	t.Parallel()
	for name, queue := range map[string]string{"the busy node queues": "--queue=64", "the busy node refuses": "--queue=0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newCluster(t)
			// The busy node shares the caller's server, and would hold a job in its queue for longer than the test lasts.
			r.addNode(0, "--name=busy", "--slots=2", queue, "--queue-wait=1h")
			c, g := r.addCaller(0), newGate()
			slow := startAll(2, func(int) outcome { return c.run(g.request()) })
			g.await(t, 2)
			// With slots to spare it never leaves the idle group, so that no job has to find it by chance.
			r.addNode(2, "--name=free", "--slots=16")
			c.awaitNodes("both nodes", func(nodes map[string]protocol.NodeStatus) bool { return len(nodes) == 2 })

			for range 10 {
				for i, o := range startAll(4, func(i int) outcome {
					return c.runUnlessStuck(client.Request{Code: fmt.Sprintf("t.echo(%d)", i), Providers: echo})
				})() {
					o.wantValue(t, fmt.Sprint(i))
				}
			}
			c.awaitNodes("the busy node to drop the offers that lost", func(nodes map[string]protocol.NodeStatus) bool {
				return nodes["busy"].Busy == 2 && nodes["busy"].Queued == 0
			})
			close(g.open)
			for _, o := range slow() {
				o.wantValue(t, `"opened"`)
			}
		})
	}
}

func TestAFullFleetRefusesWithoutWaiting(t *testing.T) {
	t.Parallel()
	r := newCluster(t)
	c, g := r.addCaller(0), newGate()
	for i, name := range []string{"a", "b"} {
		r.addNode(i+1, "--name="+name, "--slots=1", "--queue=1", "--queue-wait=1h")
	}
	// The last place in a queue is found by chance, so these jobs try until they have it.
	held := startAll(4, func(int) outcome {
		for {
			if o := c.run(g.request()); !errors.Is(o.err, protocol.QueueOverflow) {
				return o
			}
		}
	})
	g.await(t, 2)
	c.awaitNodes("two full queues", func(nodes map[string]protocol.NodeStatus) bool {
		return nodes["a"].Queued == 1 && nodes["b"].Queued == 1
	})

	// A refusal that waited for the queue would take an hour, and one that waited for silence would be NO_WORKERS.
	for _, o := range startAll(8, func(int) outcome { return c.runUnlessStuck(g.request()) })() {
		if o.wantFault(t, protocol.QueueOverflow, "the node is full"); len(o.Calls) > 0 {
			t.Errorf("a refused job made calls: %v", o.Calls)
		}
	}
	close(g.open)
	for _, o := range held() {
		o.wantValue(t, `"opened"`)
	}
}

func TestNoNodeIsNoWorkers(t *testing.T) {
	t.Parallel()
	r := newCluster(t)
	c := r.addCaller(0)
	// "no node listens" comes from the server's 503, and not from a time-out.
	c.run(client.Request{Code: "1"}).wantFault(t, protocol.NoWorkers, "no node listens")

	node := r.addNode(1)
	c.run(client.Request{Code: "1"}).wantValue(t, "1")
	if err := node.Terminate(); err != nil {
		t.Fatal(err)
	}
	c.run(client.Request{Code: "1"}).wantFault(t, protocol.NoWorkers, "no node listens")
}
