// Package broker embeds a NATS server that is set up for Paddock: on loopback
// unless told otherwise, and with a max_payload that fits the message bound.
//
// Without a configuration file it asks for no credentials, and whoever can
// connect can run code. deploy/nats.conf defines caller and worker roles.
package broker

import (
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// routeTimeout bounds the wait for the cluster listener, the only one that the
	// server opens in the background.
	routeTimeout = 10 * time.Second
	// handshakeTimeout is long, since within a process only a starved machine can delay a handshake.
	handshakeTimeout = time.Minute
)

// Broker is a running NATS server.
type Broker struct {
	server    *server.Server
	inProcess bool
	close     sync.Once
}

// Start starts a broker, and returns once it accepts connections. Routes to
// other servers form in the background.
func Start(cfg Config) (*Broker, error) {
	opts, err := cfg.serverOptions()
	if err == nil && cfg.JetStream != "" {
		err = prepareJetStream(cfg.JetStream, opts)
	}
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	s, err := server.NewServer(opts)
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	log := newServerLog(cfg.Logger)
	s.SetLogger(log, opts.Debug, false)
	b := &Broker{server: s, inProcess: opts.DontListen}

	clustered := opts.Cluster.Port != 0
	s.Start()
	// The server's own ReadyForConnections polls every 25 ms and does not return early on failure.
	for deadline := time.Now().Add(routeTimeout); clustered && s.ClusterAddr() == nil && log.failure() == nil; {
		if time.Now().After(deadline) {
			log.Fatalf("the cluster listener did not open within %v", routeTimeout)
		}
		time.Sleep(time.Millisecond)
	}
	if err := log.failure(); err != nil {
		b.Close()
		return nil, fmt.Errorf("broker: %w", err)
	}
	return b, nil
}

// URL is where clients connect, or empty with [Config.InProcess].
func (b *Broker) URL() string {
	if b.inProcess {
		return ""
	}
	return b.server.ClientURL()
}

// ClusterURL is what other brokers list in [Cluster.Routes], or empty outside a cluster.
func (b *Broker) ClusterURL() string {
	addr := b.server.ClusterAddr()
	if addr == nil {
		return ""
	}
	return "nats://" + addr.String()
}

// Connect opens a connection that uses no socket. It needs the same credentials
// as any other. The caller closes it.
func (b *Broker) Connect(opts ...nats.Option) (*nats.Conn, error) {
	// A closed broker never comes back, so there is nothing to reconnect to.
	defaults := []nats.Option{nats.InProcessServer(pipeDialer{b.server}), nats.NoReconnect(), nats.Timeout(handshakeTimeout)}
	nc, err := nats.Connect("", append(defaults, opts...)...)
	if err != nil {
		return nil, fmt.Errorf("broker: connecting in process: %w", err)
	}
	return nc, nil
}

// Close drops every connection, and returns once the ports are free. It may be called twice.
func (b *Broker) Close() {
	b.close.Do(func() {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	})
}
