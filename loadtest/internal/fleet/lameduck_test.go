package fleet_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/testkit"
)

func TestLeavingALameDuckLosesNoRun(t *testing.T) {
	t.Parallel()
	r := newCluster(t)
	node := r.addNode(0, roomy...)
	// This caller moves as docs/operations.md tells an application to.
	nc := testkit.Must(r.Brokers[0].Connect(nats.LameDuckModeHandler(func(nc *nats.Conn) {
		if len(nc.Servers()) > 1 {
			_ = nc.ForceReconnect()
		}
	})))(t)
	defer nc.Close()
	moving := testkit.Must(client.New(nc, client.Config{}))(t)
	defer moving.Close()

	underLoad(t, []*caller{{moving, t}, r.addCaller(2)}, 12, func() {
		r.Brokers[0].Signal(syscall.SIGUSR2)
		testkit.Until(t, "the node and the caller to move", func() bool {
			return strings.Contains(node.Log(), "reconnected to the broker") && nc.Stats().Reconnects > 0
		})
	})
	if log := node.Log(); !strings.Contains(log, "moving to another") || strings.Contains(log, "lost the broker") {
		t.Error("the node waited for the broker to close its connection")
	}
	if err := r.Brokers[0].Terminate(); err != nil {
		t.Errorf("the broker ended with %v", err)
	}
}
