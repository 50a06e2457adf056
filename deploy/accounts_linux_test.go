package deploy

import (
	"errors"
	"os/exec"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/client/durable"
	"github.com/paddock/paddock/internal/testbin"
	"github.com/paddock/paddock/internal/testkit"
	"github.com/paddock/paddock/protocol"
)

func setAccountPasswords(t *testing.T) {
	t.Setenv("PADDOCK_BILLING_PASSWORD", passwords["billing"])
	t.Setenv("PADDOCK_SUPPORT_PASSWORD", passwords["support"])
	t.Setenv("PADDOCK_WORKER_PASSWORD", workerPassword)
}

func startAccounts(t *testing.T, cfg broker.Config) *broker.Broker {
	t.Helper()
	setAccountPasswords(t)
	cfg.ConfigFile, cfg.Listen = "accounts.conf", "127.0.0.1:0"
	b := testkit.Must(broker.Start(cfg))(t)
	t.Cleanup(b.Close)
	return b
}

func TestJobsCrossAccounts(t *testing.T) {
	near := startAccounts(t, broker.Config{Cluster: broker.Cluster{Listen: "127.0.0.1:0"}})
	far := startAccounts(t, broker.Config{Cluster: broker.Cluster{Routes: []string{near.ClusterURL()}}})
	billing := logIn(t, near, "billing")

	// It is the server's word that nobody listens that makes NO_WORKERS quick.
	if _, err := billing.Request("paddock.v1.run", nil, testkit.Patience); !errors.Is(err, nats.ErrNoResponders) {
		t.Errorf("a request with no node: %v", err)
	}
	c := testkit.Must(client.New(billing, client.Config{}))(t)
	defer c.Close()
	if _, err := c.Execute(t.Context(), client.Request{Code: "1"}); !errors.Is(err, protocol.NoWorkers) {
		t.Errorf("a job with no node: %v", err)
	}

	node := exec.Command(testbin.Path(t), "worker", "--server", near.URL(), "--user=worker", "--admin=off", "--spares=1", "--egress=off")
	node.Env = []string{"PADDOCK_PASSWORD=" + workerPassword}
	startNode(t, node)

	// Support, which has no permissions to hold it back, listens to everything while billing works.
	support := logIn(t, near, "support")
	overheard := testkit.Must(support.SubscribeSync(">"))(t)
	must(support.Flush())
	runJobs(t, billing)
	must(support.Flush())
	if m, err := overheard.NextMsg(time.Millisecond); err == nil {
		t.Errorf("another account received a message on %s", m.Subject)
	}
	support.Close()

	// The other account works too, and from another member of the cluster.
	support = logIn(t, far, "support")
	c = testkit.Must(client.New(support, client.Config{}))(t)
	defer c.Close()
	testkit.Until(t, "the node to be known across the cluster", func() bool {
		nodes, _ := c.Nodes(t.Context())
		return len(nodes) == 1
	})
	runJobs(t, support)
}

func TestEachAccountKeepsItsOwnJournals(t *testing.T) {
	b := startAccounts(t, broker.Config{JetStream: t.TempDir()})
	billing, support := logIn(t, b, "billing"), logIn(t, b, "support")
	testkit.Must(durable.OpenJetStream(t.Context(), billing, durable.JetStreamConfig{}))(t)
	testkit.Must(billing.Request("paddock.v1.runs.x", nil, testkit.Patience))(t)
	if _, err := testkit.Must(support.JetStream())(t).StreamInfo("PADDOCK_RUNS"); !errors.Is(err, nats.ErrStreamNotFound) {
		t.Errorf("another account looks for the stream: %v", err)
	}
	testkit.Must(durable.OpenJetStream(t.Context(), support, durable.JetStreamConfig{}))(t)
}

func TestAccountsNeedEveryPassword(t *testing.T) {
	for _, variable := range []string{"PADDOCK_BILLING_PASSWORD", "PADDOCK_SUPPORT_PASSWORD", "PADDOCK_WORKER_PASSWORD"} {
		setAccountPasswords(t)
		t.Setenv(variable, "")
		if err := (broker.Config{ConfigFile: "accounts.conf"}).Validate(); err == nil {
			t.Errorf("accounts.conf is valid with %s empty", variable)
		}
	}
}
