package worker_test

import (
	"cmp"
	"errors"
	"log/slog"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
)

// cable dials for one NATS connection, and can be cut while the broker and everyone else go on.
type cable struct {
	mu       sync.Mutex
	conn     net.Conn
	mendedAt time.Time
	// detour, if set, is where the cable leads, whatever is dialled.
	detour string
}

func (c *cable) Dial(network, address string) (conn net.Conn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Now().Before(c.mendedAt) {
		return nil, errors.New("the cable is cut")
	}
	c.conn, err = net.Dial(network, cmp.Or(c.detour, address))
	return c.conn, err
}

func (c *cable) cut(outage time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.mendedAt = time.Now().Add(outage)
	c.conn.Close()
}

func (r *rig) connectByCable() (*nats.Conn, *cable) {
	c := &cable{}
	nc := testkit.Must(nats.Connect(r.broker.URL(), nats.SetCustomDialer(c), nats.Timeout(testkit.Patience), nats.MaxReconnects(-1), nats.ReconnectWait(20*time.Millisecond),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))(r.t)
	r.t.Cleanup(nc.Close)
	return nc, c
}

// joinByCables gives the rig a node and a client, each on a cable of its own. It returns the node's connection and cable, or else the client's.
func (r *rig) joinByCables(cfg worker.Config, ofNode bool) (*nats.Conn, *cable) {
	cfg.Spares, cfg.Logger = 1, slog.New(slog.DiscardHandler)
	nodeConn, nodeCable := r.connectByCable()
	r.node = testkit.Must(worker.Start(nodeConn, cfg))(r.t)
	r.t.Cleanup(func() { _ = r.node.Shutdown(r.t.Context()) })
	clientConn, clientCable := r.connectByCable()
	r.Client = testkit.Must(client.New(clientConn, client.Config{}))(r.t)
	r.t.Cleanup(r.Close)
	if ofNode {
		return nodeConn, nodeCable
	}
	return clientConn, clientCable
}

func TestAnOutageAtEitherEndLosesNothing(t *testing.T) {
	t.Parallel()
	// The two fleets share one wait.
	var checks []func()
	for _, cutNode := range []bool{true, false} {
		r := newRig(t, worker.Config{Prefix: "unused", Spares: worker.None})
		_, weak := r.joinByCables(worker.Config{Slots: 2, QueueWait: noHurry}, cutNode)

		e := r.retainEvaluator()
		invocationGate, invocation := e.hold(t.Context())
		inLine := e.startInLine(t.Context(), "return ++count")
		runGate, run := r.occupy(client.Request{})
		notices := r.watch("paddock.v1.inbox.>")
		queued := r.start(client.Request{Code: "t.echo(1)"})
		notices.awaitPacket("a place in the queue", hasNotice(protocol.NoticeQueued))
		weak.cut(5 * time.Second)
		close(invocationGate.open)
		close(runGate.open)
		checks = append(checks, func() {
			(<-invocation).wantValue(t, `"opened"`)
			(<-run).wantValue(t, `"opened"`)
			(<-inLine).wantValue(t, "1")
			(<-queued).wantValue(t, "1")
			e.eval("return count").wantValue(t, "1")
		})
	}
	for _, wantOutcomes := range checks {
		wantOutcomes()
	}
}

func TestAMoveToAServerWithALowerMaxPayloadLosesNothing(t *testing.T) {
	t.Parallel()
	for _, moveNode := range []bool{true, false} {
		r := &rig{t: t, broker: testkit.Must(broker.Start(broker.Config{Cluster: broker.Cluster{Name: "mixed"}}))(t)}
		t.Cleanup(r.broker.Close)
		small := testkit.Must(broker.Start(broker.Config{MaxMessage: 32 << 10, Cluster: broker.Cluster{Name: "mixed", Routes: []string{r.broker.ClusterURL()}}}))(t)
		t.Cleanup(small.Close)
		moved, movedCable := r.joinByCables(worker.Config{}, moveNode)

		g := newGate()
		run := r.start(client.Request{Code: `await t.wait(); return (await t.echo("x".repeat(1e6))).length`, Providers: g.providers()})
		<-g.entered
		movedCable.mu.Lock()
		movedCable.detour = strings.TrimPrefix(small.URL(), "nats://")
		movedCable.mu.Unlock()
		movedCable.cut(0)
		testkit.Until(t, "the move", func() bool { return moved.ConnectedUrl() != "" && moved.MaxPayload() < 1e5 })
		close(g.open)
		(<-run).wantValue(t, "1000000")
	}
}
