// Package broker embeds a NATS server that is set up for Paddock: on loopback
// unless told otherwise, and with a log that holds no messages. It handles no signals.
//
// Without a configuration file it asks for no credentials, and whoever can
// connect can run code. deploy/nats.conf defines caller and worker roles.
package broker

import (
	"errors"
	"fmt"
	"strings"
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
	server *server.Server
	config *Config
	log    *serverLog
	close  sync.Once
}

// Start starts a broker, and returns once it accepts connections. Routes to
// other servers form in the background.
func Start(cfg Config) (*Broker, error) {
	opts, err := cfg.prepare()
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	s, err := server.NewServer(opts)
	if err != nil {
		return nil, fmt.Errorf("broker: %w", err)
	}
	log := newServerLog(cfg.Logger)
	log.debug.Store(opts.Debug)
	// Some warnings arrive as debug lines, so the server sends them all and the log chooses.
	s.SetLogger(log, cfg.Logger != nil, false)
	b := &Broker{server: s, config: &cfg, log: log}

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
	if b.config.InProcess {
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

// Reload reads [Config.ConfigFile] again and applies it to the running broker. The other
// fields of [Config] still override it. After an error, the old configuration stays in force.
func (b *Broker) Reload() error {
	if b.config.ConfigFile == "" {
		return errors.New("broker: there is no configuration file to reload; start with one (ConfigFile, --config)")
	}
	opts, err := b.config.prepare()
	if err != nil {
		return fmt.Errorf("broker: %w", err)
	}
	debug := opts.Debug
	err = b.server.ReloadOptions(opts)
	if errors.Is(err, server.ErrConfigReloadNotSupported) {
		// The server goes on to quote both values, which may hold passwords.
		setting, _, _ := strings.Cut(err.Error(), ":")
		return fmt.Errorf("broker: %s; undo that change, or restart the broker", setting)
	}
	if err != nil {
		return fmt.Errorf("broker: %w", err)
	}
	b.log.debug.Store(debug)
	return nil
}

// LameDuck stops the broker gradually, and returns once it has stopped. The broker refuses
// new connections, tells its clients to move, and after lame_duck_grace_period (10 s by
// default) closes those that remain, within lame_duck_duration. [Broker.Close] cuts it short.
// With [Config.InProcess] clients have nowhere to move, so it is the same as Close.
func (b *Broker) LameDuck() {
	if !b.config.InProcess {
		b.server.LameDuckShutdown()
		b.server.WaitForShutdown()
	}
	b.Close()
}

// Close drops every connection, and returns once the ports are free. It may be called twice.
func (b *Broker) Close() {
	b.close.Do(func() {
		b.server.Shutdown()
		b.server.WaitForShutdown()
	})
}
