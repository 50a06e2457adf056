// Package fleet runs brokers and nodes as processes of a paddock binary, on
// loopback, so that tests and load runs can kill, terminate and restart them.
//
// It writes no files but JetStream's. On Linux its processes die with the one that started them.
package fleet

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/internal/ports"
	"github.com/paddock/paddock/protocol"
)

// StockMaxPayload is the max_payload of a nats-server that sets none.
const StockMaxPayload = 1 << 20

// Config describes the brokers of a fleet.
type Config struct {
	// Binary is the path of the paddock command.
	Binary string
	// Brokers is how many servers to start. More than one form a cluster. Default: 1.
	Brokers int
	// MaxPayloads is each broker's max_payload. A broker that it does not reach has the default of paddock broker.
	MaxPayloads []int
	// JetStream, if set, is a directory under which each broker keeps its streams.
	JetStream string
}

// Fleet is a set of running brokers, and the nodes that have been added.
type Fleet struct {
	// Brokers does not change after [Start].
	Brokers []*Broker

	binary    string
	ports     ports.Set
	mu        sync.Mutex
	processes []*Process
}

// Broker is a NATS server. It keeps its ports when it is restarted.
type Broker struct {
	*Process
	// URL is where clients connect.
	URL string
}

// Node is a paddock worker.
type Node struct{ *Process }

// AdminURL is the base of /healthz, /readyz and /metrics. A restart changes it.
func (n *Node) AdminURL() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return "http://" + n.admin
}

// Start starts the brokers, and returns once each can reach every other.
func Start(cfg Config) (*Fleet, error) {
	count := max(cfg.Brokers, 1)
	f := &Fleet{binary: cfg.Binary}
	addresses, err := f.ports.Reserve(2 * count)
	if err != nil {
		f.Close()
		return nil, err
	}
	routes := addresses[count:]
	for i, address := range addresses[:count] {
		args := []string{"broker", "--log-format=json", "--listen", address}
		if i < len(cfg.MaxPayloads) {
			args = append(args, "--max-message", strconv.Itoa(cfg.MaxPayloads[i]-protocol.Overhead))
		}
		if cfg.JetStream != "" {
			args = append(args, "--jetstream", filepath.Join(cfg.JetStream, strconv.Itoa(i)))
		}
		if count > 1 {
			args = append(args, "--cluster-listen", routes[i], "--routes", strings.Join(slices.Delete(slices.Clone(routes), i, i+1), ","))
		}
		b := &Broker{URL: "nats://" + address, Process: &Process{args: args, readyLine: "broker listening"}}
		b.settle = func() error { return f.awaitRoutes(b) }
		if err := f.launch(b.Process); err != nil {
			f.Close()
			return nil, err
		}
		f.Brokers = append(f.Brokers, b)
	}
	return f, nil
}

// NodeConfig describes one node.
type NodeConfig struct {
	// Broker is the index of the server that it connects to first. It learns of the others from that one.
	Broker int
	// Through, if set, is a relay to that server.
	Through *Relay
	// Args are further flags of paddock worker, and Env further variables, as NAME=VALUE.
	Args, Env []string
}

// AddNode starts a node, and returns once it takes jobs through every broker.
func (f *Fleet) AddNode(cfg NodeConfig) (*Node, error) {
	if cfg.Broker < 0 || cfg.Broker >= len(f.Brokers) {
		return nil, fmt.Errorf("there is no broker %d; the fleet has %d, counted from 0", cfg.Broker, len(f.Brokers))
	}
	url := f.Brokers[cfg.Broker].URL
	if cfg.Through != nil {
		url = cfg.Through.URL
	}
	args := append([]string{"worker", "--log-format=json", "--admin=127.0.0.1:0", "--server", url}, cfg.Args...)
	node := &Node{&Process{args: args, env: cfg.Env, readyLine: "worker ready"}}
	// A route keeps order, so a request that has crossed it follows the news of the node's subscriptions.
	node.settle = func() error { return f.awaitRoutes(f.Brokers[cfg.Broker]) }
	if err := f.launch(node.Process); err != nil {
		return nil, err
	}
	return node, nil
}

func (f *Fleet) launch(p *Process) error {
	p.binary = f.binary
	if err := p.start(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.processes = append(f.processes, p)
	return nil
}

// Close kills every process and waits for it. It may be called twice.
func (f *Fleet) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range slices.Backward(f.processes) {
		p.Kill()
	}
	f.ports.Release()
}

// Connect opens a connection that starts at this broker and reconnects, to any
// of its cluster, as the paddock command's do. The caller closes it.
func (b *Broker) Connect(options ...nats.Option) (*nats.Conn, error) {
	return nats.Connect(b.URL, append([]nats.Option{
		nats.Timeout(startTimeout), nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond), nats.ReconnectJitter(50*time.Millisecond, 0),
	}, options...)...)
}

// awaitRoutes returns once a request from a broker has been answered from each other one that runs.
func (f *Fleet) awaitRoutes(from *Broker) error {
	for _, to := range f.Brokers {
		if to != from && to.Running() {
			if err := awaitRoute(from, to); err != nil {
				return fmt.Errorf("no route to %s: %w", to.URL, err)
			}
		}
	}
	return nil
}

func awaitRoute(from, to *Broker) error {
	near, err := from.Connect()
	if err != nil {
		return err
	}
	defer near.Close()
	far, err := to.Connect()
	if err != nil {
		return err
	}
	defer far.Close()
	subject := nats.NewInbox()
	if _, err := far.Subscribe(subject, func(m *nats.Msg) { _ = m.Respond(nil) }); err != nil {
		return err
	}
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(5 * time.Millisecond) {
		if _, err := near.Request(subject, nil, 200*time.Millisecond); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
