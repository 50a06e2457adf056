// Package local runs a whole Paddock inside the calling process: a broker that
// opens no port, a node, and a client. It is fit for production on one machine:
// programs run in child processes with the same sandbox and limits as on any node.
//
// It gives up three things that a fleet has. The node shares the application's
// process, so a crash of either ends both. It cannot scale beyond the machine.
// And its templates and helpers run the application's package initialisers, unless
// [worker.Config.ChildPath] names a paddock binary.
package local

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/worker"
)

// Config configures the parts. The zero value works. A prefix or message bound
// set on either part applies to both.
type Config struct {
	// Worker's Logger defaults to warnings and errors on standard error.
	Worker worker.Config
	Client client.Config
}

// Paddock is a client with its own broker and node.
type Paddock struct {
	*client.Client

	broker *broker.Broker
	nc     *nats.Conn
	node   *worker.Node
}

// Start returns a Paddock that is ready to execute programs. The caller closes it.
func Start(cfg Config) (_ *Paddock, err error) {
	cfg.Worker.Prefix = cmp.Or(cfg.Worker.Prefix, cfg.Client.Prefix)
	cfg.Client.Prefix = cfg.Worker.Prefix
	cfg.Worker.MaxMessage = cmp.Or(cfg.Worker.MaxMessage, cfg.Client.MaxMessage)
	cfg.Client.MaxMessage = cmp.Or(cfg.Client.MaxMessage, cfg.Worker.MaxMessage)
	if cfg.Worker.Logger == nil {
		cfg.Worker.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	}
	if err := cfg.Worker.Validate(); err != nil {
		return nil, err
	}

	p := new(Paddock)
	defer func() {
		if err != nil {
			p.Close()
		}
	}()
	if p.broker, err = broker.Start(broker.Config{InProcess: true, Logger: cfg.Worker.Logger}); err != nil {
		return nil, err
	}
	if p.nc, err = p.broker.Connect(); err != nil {
		return nil, err
	}
	if p.node, err = worker.Start(p.nc, cfg.Worker); err != nil {
		return nil, err
	}
	if p.Client, err = client.New(p.nc, cfg.Client); err != nil {
		return nil, err
	}
	return p, nil
}

// Close ends running jobs with CANCELLED, and stops every child. It may be called twice.
func (p *Paddock) Close() {
	if p.Client != nil {
		p.Client.Close()
	}
	if p.node != nil {
		noGrace, cancel := context.WithCancel(context.Background())
		cancel()
		_ = p.node.Shutdown(noGrace) // it fails only to say that there was no grace
	}
	if p.nc != nil {
		p.nc.Close()
	}
	if p.broker != nil {
		p.broker.Close()
	}
}
