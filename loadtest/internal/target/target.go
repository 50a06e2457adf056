// Package target is the fleet under test, with a client on it.
package target

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/internal/alarm"
	"github.com/paddock/paddock/loadtest/internal/fleet"
	"github.com/paddock/paddock/protocol"
)

// Spec describes a fleet to start on loopback.
type Spec struct {
	Binary string
	// Brokers and Nodes default to 1.
	Brokers, Nodes int
	// JetStream is as in [fleet.Config].
	JetStream string
	// WorkerFlags go to every node. Of two that disagree, the later prevails.
	WorkerFlags []string
	// Client must agree with WorkerFlags on the prefix and the credential.
	Client client.Config
}

// With returns the spec with default worker flags, which its own override.
func (s Spec) With(flags ...string) Spec {
	s.WorkerFlags = append(flags, s.WorkerFlags...)
	return s
}

// Target is a fleet that answers.
type Target struct {
	Client *client.Client
	Conn   *nats.Conn
	// Status is what each node said at the start.
	Status []protocol.NodeStatus
	// Brokers and Nodes are empty for a fleet that runs elsewhere.
	Brokers []*fleet.Broker
	Nodes   []*fleet.Node

	fleet *fleet.Fleet
}

// Start starts a fleet, and connects to its first broker.
func Start(ctx context.Context, spec Spec) (_ *Target, err error) {
	t := &Target{}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	if t.fleet, err = fleet.Start(fleet.Config{Binary: spec.Binary, Brokers: spec.Brokers, JetStream: spec.JetStream}); err != nil {
		return nil, err
	}
	t.Brokers = t.fleet.Brokers
	for i := range max(spec.Nodes, 1) {
		node, err := t.fleet.AddNode(fleet.NodeConfig{Broker: i % len(t.Brokers), Args: spec.WorkerFlags})
		if err != nil {
			return nil, err
		}
		t.Nodes = append(t.Nodes, node)
	}
	if t.Conn, err = t.Brokers[0].Connect(); err != nil {
		return nil, err
	}
	return t, t.greet(ctx, spec.Client)
}

// Dial connects to a fleet that runs elsewhere.
func Dial(ctx context.Context, url string, cfg client.Config, options ...nats.Option) (*Target, error) {
	nc, err := nats.Connect(url, append(options, nats.MaxReconnects(-1), nats.ReconnectWait(100*time.Millisecond))...)
	if err != nil {
		return nil, fmt.Errorf("connecting to --server: %w", err)
	}
	t := &Target{Conn: nc}
	if err := t.greet(ctx, cfg); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// greet asks more than once, since on a busy machine a node's answer can come too late to be counted.
func (t *Target) greet(ctx context.Context, cfg client.Config) (err error) {
	if t.Client, err = client.New(t.Conn, cfg); err != nil {
		return err
	}
	for range 20 {
		if t.Status, err = t.Client.Nodes(ctx); len(t.Status) >= len(t.Nodes) {
			return err
		}
		if err := alarm.Sleep(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("only %d of %d nodes answer", len(t.Status), len(t.Nodes))
}

// String describes the fleet by its first node.
func (t *Target) String() string {
	s := t.Status[0]
	return fmt.Sprintf("%d x node (paddock %s, %s, sandbox %s, %d slots, queue %d)", len(t.Status), s.Version, s.Engine, s.Sandbox, s.Slots, s.QueueLimit)
}

// Close disconnects, and ends any processes that [Start] started.
func (t *Target) Close() {
	if t.Client != nil {
		t.Client.Close()
	}
	if t.Conn != nil {
		t.Conn.Close()
	}
	if t.fleet != nil {
		t.fleet.Close()
	}
}
