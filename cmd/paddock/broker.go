package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/nats-io/nats.go"

	"github.com/paddock/paddock/broker"
	"github.com/paddock/paddock/cmd/paddock/internal/natsconn"
	"github.com/paddock/paddock/cmd/paddock/internal/report"
	"github.com/paddock/paddock/cmd/paddock/internal/units"
)

const defaultListen = "127.0.0.1:4222"

type brokerCommand struct {
	Listen        address      `placeholder:"HOST:PORT" help:"Where clients connect. Default: 127.0.0.1:4222, or what --config says."`
	Config        string       `placeholder:"FILE" help:"A nats-server configuration, for credentials, roles and TLS."`
	MaxMessage    units.Size   `placeholder:"SIZE" help:"The message that max_payload makes room for, which matters only to older callers and nodes. Default: 4MiB."`
	JetStream     string       `name:"jetstream" placeholder:"DIR" help:"Turn JetStream on, for durable runs with --store nats, and keep its data here."`
	ClusterName   string       `placeholder:"NAME" help:"The same on every member of a cluster. Default: paddock."`
	ClusterListen address      `placeholder:"HOST:PORT" help:"Where other members connect."`
	Routes        []string     `placeholder:"URL" help:"Other members' cluster listeners."`
	Service       serviceFlags `embed:"" group:"service"`
}

func (*brokerCommand) Help() string {
	return `Without --config it asks for no credentials, and whoever can connect can run code. ` +
		`SIGHUP reloads --config. SIGUSR2 starts lame duck mode, in which clients move to other members before the broker exits.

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
	return logFailure(logger, c.serve(&undo, config))
}

// serve runs a broker until it is stopped, and answers the signals that nats-server does.
func (c *brokerCommand) serve(undo *cleanup, config broker.Config) error {
	logger := config.Logger
	stopping, _ := signals()
	received := make(chan os.Signal, 8)
	signal.Notify(received, syscall.SIGHUP, syscall.SIGUSR1, syscall.SIGUSR2)
	b, err := startBroker(undo, config, logger)
	if err != nil {
		return err
	}
	serving, stopServing := context.WithCancelCause(stopping)
	defer stopServing(nil)
	c.Service.Admin = cmp.Or(c.Service.Admin, adminOff)
	if err := c.Service.observe(stopping, undo, "paddock-broker", func() error { return context.Cause(serving) }, logger); err != nil {
		return err
	}
	leaveACoreFree()

	stopped := make(chan struct{})
	for {
		select {
		case <-stopping.Done():
			logger.Info("shutting down")
			return nil
		case <-stopped:
			logger.Info("lame duck mode has ended")
			return nil
		case sig := <-received:
			switch {
			case sig == syscall.SIGHUP:
				reload(b, logger)
			case sig == syscall.SIGUSR1:
				logger.Info("there is no log file to reopen; the log goes to standard error")
			case serving.Err() == nil:
				stopServing(errors.New("the broker is in lame duck mode"))
				logger.Info("entering lame duck mode; SIGTERM stops the broker at once")
				go func() {
					b.LameDuck()
					close(stopped)
				}()
			}
		}
	}
}

func reload(b *broker.Broker, logger *slog.Logger) {
	if err := b.Reload(); err != nil {
		logger.Error("cannot reload; the old configuration stays", "error", err)
		return
	}
	logger.Info("reloaded the configuration")
}

func startBroker(undo *cleanup, config broker.Config, logger *slog.Logger) (*broker.Broker, error) {
	b, err := broker.Start(config)
	if err != nil {
		return nil, err
	}
	undo.add(b.Close)
	addresses := []any{"url", b.URL()}
	if cluster := b.ClusterURL(); cluster != "" {
		addresses = append(addresses, "cluster", report.Redact(cluster))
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
	return `The broker asks for no credentials, and whoever can connect can run code. ` +
		`--max-message also sets its max_payload, up to 64MiB, which matters only to older callers and nodes.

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
		return b.Connect(append(natsconn.LogEvents(logger), nats.Name("paddock worker"))...)
	})
}
