package main

import (
	"cmp"
	"context"
	"log/slog"

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
)

const defaultListen = "127.0.0.1:4222"

type brokerCommand struct {
	Listen        address      `placeholder:"HOST:PORT" help:"Where clients connect. Default: 127.0.0.1:4222, or what --config says."`
	Config        string       `placeholder:"FILE" help:"A nats-server configuration, for credentials, roles and TLS."`
	MaxMessage    units.Size   `placeholder:"SIZE" help:"The message that max_payload makes room for. Default: 4MiB."`
	JetStream     string       `name:"jetstream" placeholder:"DIR" help:"Turn JetStream on, for durable runs with --store nats, and keep its data here."`
	ClusterName   string       `placeholder:"NAME" help:"The same on every member of a cluster. Default: paddock."`
	ClusterListen address      `placeholder:"HOST:PORT" help:"Where other members connect."`
	Routes        []string     `placeholder:"URL" help:"Other members' cluster listeners."`
	Service       serviceFlags `embed:"" group:"service"`
}

func (*brokerCommand) Help() string {
	return `Without --config it asks for no credentials, and whoever can connect can run code.

Examples:

    paddock broker
    paddock broker --config deploy/nats.conf --listen 0.0.0.0:4222
    paddock broker --listen :4223 --cluster-listen :6223 --routes 127.0.0.1:6222`
}

func (c *brokerCommand) Run(parsed *kong.Context) error {
	logger := c.Service.Log.logger()
	config := broker.Config{
		Listen:     string(c.Listen),
		MaxMessage: int(c.MaxMessage),
		ConfigFile: c.Config,
		JetStream:  c.JetStream,
		Cluster:    broker.Cluster{Name: c.ClusterName, Listen: string(c.ClusterListen), Routes: c.Routes},
		Logger:     logger,
	}
	if c.Config == "" {
		config.Listen = cmp.Or(config.Listen, defaultListen)
		warnOfUnknownVariables(parsed, logger) // A configuration file may read any variable.
	}
	if err := config.Validate(); err != nil {
		return usage(err)
	}
	if done, err := c.Service.prepare(); done {
		return err
	}
	var undo cleanup
	defer undo.run()
	stopping, _ := signals()
	if _, err := startBroker(&undo, config, logger); err != nil {
		return logFailure(logger, err)
	}
	c.Service.Admin = cmp.Or(c.Service.Admin, adminOff)
	if err := c.Service.observe(stopping, &undo, "paddock-broker", stopping.Err, logger); err != nil {
		return logFailure(logger, err)
	}
	leaveACoreFree()
	<-stopping.Done()
	logger.Info("shutting down")
	return nil
}

func startBroker(undo *cleanup, config broker.Config, logger *slog.Logger) (*broker.Broker, error) {
	b, err := broker.Start(config)
	if err != nil {
		return nil, err
	}
	undo.add(b.Close)
	addresses := []any{"url", b.URL()}
	if cluster := b.ClusterURL(); cluster != "" {
		addresses = append(addresses, "cluster", redact(cluster))
	}
	logger.Info("broker listening", addresses...)
	return b, nil
}

type devCommand struct {
	Listen    address     `placeholder:"HOST:PORT" help:"Where clients connect. Default: 127.0.0.1:4222."`
	JetStream string      `name:"jetstream" placeholder:"DIR" help:"Turn JetStream on, for durable runs with --store nats, and keep its data here."`
	Worker    workerFlags `embed:""`
}

func (*devCommand) Help() string {
	return `The broker asks for no credentials, and whoever can connect can run code.

Example:

    paddock dev
    paddock run --server nats://127.0.0.1:4222 -e 'return 1 + 1'`
}

func (c *devCommand) Run(parsed *kong.Context) error {
	logger := c.Worker.Service.Log.logger()
	node, err := c.Worker.config(logger)
	if err != nil {
		return err
	}
	config := broker.Config{Listen: cmp.Or(string(c.Listen), defaultListen), MaxMessage: node.MaxMessage, JetStream: c.JetStream, Logger: logger}
	if err := config.Validate(); err != nil {
		return usage(err)
	}
	return c.Worker.run(parsed, node, func(_ context.Context, undo *cleanup) (*nats.Conn, error) {
		b, err := startBroker(undo, config, logger)
		if err != nil {
			return nil, err
		}
		return b.Connect(nats.Name("paddock worker"))
	})
}
