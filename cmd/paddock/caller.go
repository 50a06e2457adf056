package main

import (
	"context"
	"log/slog"
	"slices"

	"github.com/alecthomas/kong"

	"github.com/paddock/paddock/client"
	"github.com/paddock/paddock/cmd/paddock/internal/natsconn"
	"github.com/paddock/paddock/cmd/paddock/internal/telemetry"
	"github.com/paddock/paddock/protocol"
	"github.com/paddock/paddock/worker"
	"github.com/paddock/paddock/worker/local"
)

// callerFlags make a client.
type callerFlags struct {
	NATS       natsconn.Flags `embed:""`
	Fleet      fleetFlags     `embed:""`
	Credential string         `placeholder:"SECRET" help:"The token for nodes that have a --token-file."`
	Inbox      string         `placeholder:"NAME" help:"The name in this caller's reply subjects, to which NATS permissions can confine it. Default: the NATS user."`
}

func (f callerFlags) config() client.Config {
	return client.Config{Prefix: f.Fleet.Prefix, Credential: f.Credential, Inbox: f.Inbox, MaxMessage: int(f.Fleet.MaxMessage)}
}

// cleanup undoes a command's set-up, last step first.
type cleanup []func()

func (c *cleanup) add(step func()) { *c = append(*c, step) }

func (c *cleanup) run() {
	for _, step := range slices.Backward(*c) {
		step()
	}
}

func startTelemetry(ctx context.Context, undo *cleanup, config telemetry.Config) (*telemetry.Telemetry, error) {
	config.Version = worker.Version()
	t, err := telemetry.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	undo.add(t.Close)
	return t, nil
}

// dial returns a client of the fleet that the flags name.
func (f callerFlags) dial(ctx context.Context, undo *cleanup, logger *slog.Logger) (*client.Client, error) {
	dialer, err := f.NATS.Dialer()
	if err != nil {
		return nil, usage(err)
	}
	if _, err := startTelemetry(ctx, undo, telemetry.Config{Service: "paddock", Logger: logger}); err != nil {
		return nil, err
	}
	nc, err := dialer.Dial(ctx, "paddock caller", logger)
	if err != nil {
		return nil, err
	}
	undo.add(nc.Close)
	c, err := client.New(nc, f.config())
	if err != nil {
		return nil, usage(err)
	}
	undo.add(c.Close)
	return c, nil
}

// executorFlags choose where programs run: on a fleet, or on a node in this process.
type executorFlags struct {
	Outbound protocol.Outbound `enum:"disabled,native" default:"disabled" placeholder:"disabled|native" help:"Whether the node performs a program's fetches. Default: disabled."`
	Limits   limitFlags        `embed:"" group:"job"`
	Caller   callerFlags       `embed:"" group:"nats"`
	Node     nodeFlags         `embed:"" group:"node"`
}

// open returns a client. tune adjusts the embedded node, if there is one.
func (f executorFlags) open(ctx context.Context, undo *cleanup, logger *slog.Logger, tune func(*worker.Config)) (*client.Client, error) {
	if f.Caller.NATS.Remote() {
		return f.Caller.dial(ctx, undo, logger)
	}
	if natsconn.EnvironmentURL() != "" {
		logger.Warn("NATS_URL is set, but programs run on an embedded node; to use that fleet, add --server $NATS_URL")
	}
	// The job's limits are the node's defaults, so the child that waits for it has the right heap.
	config, err := f.Node.config(f.Caller.Fleet, f.Limits, logger)
	if err != nil {
		return nil, err
	}
	if tune != nil {
		tune(&config)
	}
	if _, err := startTelemetry(ctx, undo, telemetry.Config{Service: "paddock", Logger: logger}); err != nil {
		return nil, err
	}
	embedded, err := local.Start(local.Config{Worker: config, Client: f.Caller.config()})
	if err != nil {
		return nil, err
	}
	undo.add(embedded.Close)
	return embedded.Client, nil
}

// checkPlacement refuses a typed flag that would be ignored. Variables are
// exempt, since one environment may serve several commands.
func (f executorFlags) checkPlacement(parsed *kong.Context) error {
	remote := f.Caller.NATS.Remote()
	for _, element := range parsed.Path {
		flag := element.Flag
		switch {
		case flag == nil || flag.Group == nil:
		case remote && flag.Group.Key == "node":
			return usagef("--%s configures the embedded node, and --server or --context means that there is none; give it to `paddock worker`", flag.Name)
		case !remote && flag.Group.Key == "nats" && !slices.Contains([]string{"server", "context", "prefix", "max-message", "inbox"}, flag.Name):
			return usagef("--%s is for reaching a fleet; add --server URL, or leave it out to run here", flag.Name)
		}
	}
	return nil
}
