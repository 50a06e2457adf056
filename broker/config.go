package broker

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/paddock/paddock/protocol"
)

const (
	loopback           = "127.0.0.1"
	defaultClusterName = "paddock"
	maxMaxMessage      = 256 << 20
)

// Config configures a broker. The zero value listens on a free loopback port.
// A field that is set overrides the configuration file.
type Config struct {
	// Listen is the HOST:PORT for clients. No host means loopback, and port 0 a
	// free port. Default: the configuration file's port, or else a free one.
	Listen string
	// InProcess opens no listener at all: only [Broker.Connect] reaches the broker.
	InProcess bool
	// MaxMessage is the message, in bytes and up to 256 MiB, that max_payload makes room
	// for. It matters only to older callers and nodes, which cannot send a message in
	// fragments. max_payload stops at the server's max_pending, which is 64 MiB by default.
	// Default: the configuration file's max_payload, or else 4 MiB.
	MaxMessage int
	// ConfigFile is the path of a nats-server configuration. Unlike a stock server,
	// the broker keeps a listener on loopback where the file names no host.
	ConfigFile string
	// JetStream is a directory in which to keep streams, and with them durable runs. Every write is
	// synced before it is acknowledged. In a cluster, each member needs one, and a route to another.
	// Default: no JetStream, unless the configuration file has it.
	JetStream string
	// Cluster joins the broker to others.
	Cluster Cluster
	// Logger receives the server's warnings and errors, and its notices at debug level.
	// Slow consumers, refused permissions and lapsed logins are warnings.
	// Default: nothing is logged.
	Logger *slog.Logger
}

// Cluster makes a broker one of several. Whoever can reach its listener can join
// and see every message, unless the configuration file asks routes for credentials.
type Cluster struct {
	// Name is the same on every member. Default: "paddock".
	Name string
	// Listen is the HOST:PORT for other members, read like [Config.Listen].
	// Default, given a name or routes: a free loopback port.
	Listen string
	// Routes lists other members' cluster listeners, as HOST:PORT or
	// nats://USER:PASSWORD@HOST:PORT. One that is up suffices to find the rest.
	Routes []string
}

// Validate checks the settings and the configuration file, without starting anything.
func (cfg Config) Validate() error {
	if _, err := cfg.serverOptions(); err != nil {
		return fmt.Errorf("broker: %w", err)
	}
	return nil
}

// prepare is serverOptions for a server that will run: it also makes JetStream's directory.
func (cfg Config) prepare() (*server.Options, error) {
	opts, err := cfg.serverOptions()
	if err == nil && cfg.JetStream != "" {
		err = prepareJetStream(cfg.JetStream, opts)
	}
	return opts, err
}

func (cfg Config) serverOptions() (*server.Options, error) {
	opts := &server.Options{}
	if cfg.ConfigFile != "" {
		var err error
		if opts, err = server.ProcessConfigFile(cfg.ConfigFile); err != nil {
			return nil, fmt.Errorf("reading the configuration %s: %w", cfg.ConfigFile, err)
		}
	}
	// Without NoLog, a reload could replace our logger with the server's own, which writes traces.
	opts.NoSigs, opts.NoLog = true, true
	opts.Port = cmp.Or(opts.Port, server.RANDOM_PORT)

	switch {
	case cfg.MaxMessage < 0 || cfg.MaxMessage > maxMaxMessage:
		return nil, fmt.Errorf("MaxMessage is %d; it must be from 0 to %d bytes", cfg.MaxMessage, maxMaxMessage)
	case cfg.MaxMessage > 0 || opts.MaxPayload == 0:
		wanted := int64(cmp.Or(cfg.MaxMessage, protocol.DefaultMaxMessage) + protocol.Overhead)
		opts.MaxPayload = int32(min(wanted, cmp.Or(opts.MaxPending, server.MAX_PENDING_SIZE)))
	}
	if cfg.Listen != "" {
		var err error
		if opts.Host, opts.Port, err = splitListen(cfg.Listen); err != nil {
			return nil, err
		}
	}
	if err := cfg.Cluster.apply(opts); err != nil {
		return nil, err
	}
	if cfg.JetStream != "" {
		opts.JetStream, opts.StoreDir, opts.SyncAlways = true, cfg.JetStream, true
		if opts.Cluster.Port != 0 && len(opts.Routes) == 0 {
			return nil, errors.New("with JetStream, every member of a cluster must list another's cluster listener (Routes, --routes)")
		}
	}
	if cfg.InProcess {
		if cfg.Listen != "" || opts.Cluster.Port != 0 {
			return nil, errors.New("InProcess opens no listener, so it cannot go with Listen or a cluster; drop one of them")
		}
		opts.DontListen = true
		opts.HTTPPort, opts.HTTPSPort, opts.ProfPort = 0, 0, 0
		opts.Gateway, opts.LeafNode.Port, opts.Websocket.Port, opts.MQTT.Port = server.GatewayOpts{}, 0, 0, 0
	}
	// The server reads an empty host as every interface, for each listener separately.
	for _, host := range []*string{
		&opts.Host, &opts.HTTPHost, &opts.Cluster.Host, &opts.Gateway.Host, &opts.LeafNode.Host, &opts.Websocket.Host, &opts.MQTT.Host,
	} {
		*host = cmp.Or(*host, loopback)
	}
	return opts, nil
}

func (c Cluster) apply(opts *server.Options) error {
	if c.Name == "" && c.Listen == "" && len(c.Routes) == 0 {
		return nil
	}
	opts.Cluster.Name = cmp.Or(c.Name, opts.Cluster.Name, defaultClusterName)
	opts.Cluster.Port = cmp.Or(opts.Cluster.Port, server.RANDOM_PORT)
	if c.Listen != "" {
		var err error
		if opts.Cluster.Host, opts.Cluster.Port, err = splitListen(c.Listen); err != nil {
			return fmt.Errorf("cluster: %w", err)
		}
	}
	if len(c.Routes) > 0 {
		opts.Routes = nil
	}
	for i, route := range c.Routes {
		if !strings.Contains(route, "://") {
			route = "nats://" + route
		}
		u, err := url.Parse(route)
		if err != nil || u.Hostname() == "" || u.Port() == "" {
			// The text is left out, since it may hold a password.
			return fmt.Errorf("cluster: route %d is neither HOST:PORT nor nats://HOST:PORT", i+1)
		}
		opts.Routes = append(opts.Routes, u)
	}
	return nil
}

func splitListen(address string) (host string, port int, err error) {
	host, digits, splitErr := net.SplitHostPort(address)
	number, parseErr := strconv.ParseUint(digits, 10, 16)
	if splitErr != nil || parseErr != nil {
		return "", 0, fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 127.0.0.1:4222", address)
	}
	return host, cmp.Or(int(number), server.RANDOM_PORT), nil
}
